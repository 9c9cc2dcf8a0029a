//! All that reading and typing need of the world. The simulation brings its own.

use std::path::Path;

use crate::agent::Interactive;
use crate::error::Result;
use crate::herdr::{Herdr, Panes};
use crate::repo::Env;
use crate::sys::{Clock, Lock, files};

pub trait Machine: Clock {
    /// The herdr at this socket.
    fn panes(&self, socket: &Path) -> Box<dyn Panes + '_>;

    fn agent(&self) -> &dyn Interactive;

    /// `None` if someone else types there.
    fn lock_pane(&self, socket: &Path, pane: &str) -> Result<Option<Box<dyn PaneLock + '_>>>;

    /// The pane that this process runs in.
    fn own_pane(&self) -> Option<&str>;
}

/// Held until it is dropped. Its note stays for the next holder.
pub trait PaneLock {
    fn note(&self) -> Result<String>;
    fn set_note(&self, note: &str) -> Result<()>;
}

impl Clock for Env {}

impl Machine for Env {
    fn panes(&self, socket: &Path) -> Box<dyn Panes + '_> {
        Box::new(Herdr::at(socket))
    }

    fn agent(&self) -> &dyn Interactive {
        self.agents.in_panes()
    }

    fn lock_pane(&self, socket: &Path, pane: &str) -> Result<Option<Box<dyn PaneLock + '_>>> {
        let name = files::name_for(&format!("{}:{pane}", files::resolve(socket).display()));
        Ok(Lock::take(&self.machine_state.join("panes").join(name))?
            .map(|lock| Box::new(lock) as _))
    }

    fn own_pane(&self) -> Option<&str> {
        self.pane.as_deref()
    }
}

impl PaneLock for Lock {
    fn note(&self) -> Result<String> {
        self.note()
    }

    fn set_note(&self, note: &str) -> Result<()> {
        self.set_note(note)
    }
}
