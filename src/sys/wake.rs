//! Wake-ups between processes, through named pipes. They carry no facts: whoever wakes looks again.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use nix::errno::Errno;
use nix::sys::stat::Mode;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

use crate::error::{Context, Result};

/// Wakes everyone who listens in `folder`.
pub fn wake_all(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let pipe =
            File::options().write(true).custom_flags(nix::libc::O_NONBLOCK).open(entry.path());
        let _ = pipe.and_then(|mut pipe| pipe.write_all(b"!"));
    }
}

pub struct Listener {
    pipe: pipe::Receiver,
    /// Without a writer the pipe would read as closed.
    _open: pipe::Sender,
}

impl Listener {
    pub fn listen(path: &Path) -> Result<Self> {
        super::files::make_parent(path)?;
        match nix::unistd::mkfifo(path, Mode::S_IRUSR | Mode::S_IWUSR) {
            Ok(()) | Err(Errno::EEXIST) => {}
            Err(error) => {
                return Err(error).context(format_args!("cannot make {}", path.display()));
            }
        }
        let options = pipe::OpenOptions::new();
        Ok(Self { pipe: options.open_receiver(path)?, _open: options.open_sender(path)? })
    }

    pub async fn woken(&mut self) {
        let _ = self.pipe.read(&mut [0; 4096]).await;
    }
}

/// The signals that ask a process to end.
pub struct Signals(UnixStream);

impl Signals {
    pub fn catch() -> Result<Self> {
        let (read, write) = std::os::unix::net::UnixStream::pair()?;
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::low_level::pipe::register(signal, write.try_clone()?)?;
        }
        read.set_nonblocking(true)?;
        Ok(Self(UnixStream::from_std(read)?))
    }

    pub async fn caught(&mut self) {
        let _ = self.0.read(&mut [0; 8]).await;
    }
}
