//! herdr's socket: one JSON line out and one back, per connection. Knows nothing of git or of any agent.

mod calls;
mod display;
mod panes;
mod setup;

use std::fmt;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub use display::{Shown, Workspace};
pub use panes::{AgentPane, Foreground, Pane, Panes, Process, Session};
pub use setup::shows_toasts;

use crate::error::{Error, Kind, Result};

const OLDEST: [u32; 3] = [0, 8, 2];
/// A connect takes about 15 µs, and over 60 when herdr's thread runs before it returns.
const UNINTERRUPTED: Duration = Duration::from_micros(45);
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, PartialEq)]
pub struct Herdr {
    pub socket: PathBuf,
}

#[derive(Debug)]
pub enum Failure {
    Unreachable { socket: PathBuf, cause: String },
    Refused { method: &'static str, code: String, message: String },
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable { socket, cause } => {
                write!(f, "herdr does not answer at {}: {cause}", socket.display())
            }
            Self::Refused { method, message, .. } => write!(f, "herdr refused {method}: {message}"),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        let is_away = matches!(failure, Failure::Unreachable { .. });
        Self::new(failure).of_kind(if is_away { Kind::Undelivered } else { Kind::Other })
    }
}

impl Failure {
    pub fn is(&self, wanted: &str) -> bool {
        matches!(self, Self::Refused { code, .. } if code == wanted)
    }

    fn is_not_found(&self) -> bool {
        matches!(self, Self::Refused { code, .. } if code.ends_with("not_found"))
    }
}

pub type Reply<T> = Result<T, Failure>;

impl Herdr {
    pub fn at(socket: impl Into<PathBuf>) -> Self {
        Self { socket: socket.into() }
    }

    /// The part of the result that `pointer` names. Fields that a newer herdr adds are ignored.
    fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        params: Value,
        pointer: &str,
    ) -> Reply<T> {
        let unreachable =
            |cause: String| Failure::Unreachable { socket: self.socket.clone(), cause };
        // Built before connecting: herdr sleeps 100 ms if the request is not there at its first read.
        let request =
            format!("{}\n", json!({"id": "herdlane", "method": method, "params": params}));
        let exchange = || -> std::io::Result<Value> {
            let mut stream = self.connect()?;
            stream.write_all(request.as_bytes())?;
            // macOS refuses this once the peer has answered and closed; the read then cannot block.
            let _ = stream.set_read_timeout(Some(TIMEOUT));
            let mut line = String::new();
            BufReader::new(stream).read_line(&mut line)?;
            Ok(serde_json::from_str(&line)?)
        };
        let (began, reply) = (Instant::now(), exchange());
        let failure = reply.as_ref().map(|reply| &reply["error"]["code"]);
        tracing::trace!(method, took = ?began.elapsed(), ?failure, "asked herdr");
        let mut reply = reply.map_err(|error| unreachable(error.to_string()))?;
        if let Some(error) = reply.get("error") {
            let field = |name| error[name].as_str().unwrap_or_default().to_string();
            return Err(Failure::Refused {
                method,
                code: field("code"),
                message: field("message"),
            });
        }
        let part = reply.pointer_mut(&format!("/result{pointer}")).map(Value::take);
        part.and_then(|part| serde_json::from_value(part).ok())
            .ok_or_else(|| unreachable(format!("an unreadable reply to {method}")))
    }

    /// A slow connect means that herdr ran in between, found no request and is asleep. Another is quicker than waiting.
    fn connect(&self) -> std::io::Result<UnixStream> {
        for _ in 0..3 {
            let start = Instant::now();
            let stream = UnixStream::connect(&self.socket)?;
            if start.elapsed() < UNINTERRUPTED {
                return Ok(stream);
            }
        }
        UnixStream::connect(&self.socket)
    }

    fn tell(&self, method: &'static str, params: Value) -> Reply<()> {
        self.call::<Value>(method, params, "").map(drop)
    }

    /// The server's version, if it is new enough.
    pub fn require_version(&self) -> Result<String> {
        let version: String = self.call("ping", json!({}), "/version")?;
        if version.split(['.', '-', '+']).map_while(|part| part.parse::<u32>().ok()).lt(OLDEST) {
            return Err(Error::new(format!("herdr {version} is too old"))
                .next("update it to 0.8.2 or newer"));
        }
        Ok(version)
    }
}

/// Tells "not there" from "could not look".
fn found<T>(reply: Reply<T>) -> Reply<Option<T>> {
    match reply {
        Err(failure) if failure.is_not_found() => Ok(None),
        reply => reply.map(Some),
    }
}
