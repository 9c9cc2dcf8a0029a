//! How herdr is set up, where its socket does not say.

use std::path::Path;

use super::Herdr;
use crate::error::{Context, Error, Result};
use crate::sys::files;

impl Herdr {
    /// The server's process.
    pub fn pid(&self) -> Option<i32> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().ok()?;
        let peer = async { tokio::net::UnixStream::connect(&self.socket).await?.peer_cred() };
        runtime.block_on(peer).ok()?.pid()
    }
}

/// Asking herdr would show one.
pub fn shows_toasts(config: &Path) -> Result<bool> {
    let bytes = files::read(config, 1 << 20)?.unwrap_or_default();
    let parsed = toml::from_str::<toml::Table>(&encoding_rs::UTF_8.decode(&bytes).0);
    let table = parsed.map_err(|error| Error::new(error.message())).context(config.display())?;
    let key = |name| table.get("ui")?.get("toast")?.get(name);
    Ok(match key("delivery") {
        Some(delivery) => delivery.as_str() != Some("off"),
        None => key("enabled").and_then(toml::Value::as_bool) == Some(true),
    })
}
