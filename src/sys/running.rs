//! Seeing a child to its end, or to its deadline. What it leaves in the background is not waited for.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::{FcntlArg, OFlag, fcntl};
use nix::libc;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;

pub const PROMPTED: &str = "asked for a passphrase or other input on the terminal, which it cannot use; \
    unlock the key in ssh-agent or gpg-agent first";

/// The most that a pipe holds.
const PIPE_SIZE: u64 = 1 << 20;
const STEP_MS: u8 = 50;

pub enum End {
    Exited(ExitStatus),
    Late,
    /// It has turned to the terminal, for which the system stops a background process group.
    Prompted,
}

/// One output of a child, and who hears it.
pub struct Stream<'a> {
    /// `None` once it has ended.
    pipe: Option<File>,
    hear: &'a mut dyn FnMut(&[u8]),
}

impl<'a> Stream<'a> {
    pub fn new(
        pipe: Option<impl Into<OwnedFd>>,
        hear: &'a mut dyn FnMut(&[u8]),
    ) -> io::Result<Self> {
        Ok(Self { pipe: pipe.map(unblocked).transpose()?, hear })
    }

    fn read(&mut self) -> io::Result<()> {
        let (Some(pipe), mut bytes) = (&self.pipe, Vec::new()) else { return Ok(()) };
        match pipe.take(PIPE_SIZE).read_to_end(&mut bytes) {
            Ok(count) if (count as u64) < PIPE_SIZE => self.pipe = None,
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        (self.hear)(&bytes);
        Ok(())
    }

    /// A background job that prints to a closed pipe is killed, so `cat` reads on for as long as one lives.
    pub fn pass_on(self, to: impl Into<Stdio>) -> io::Result<()> {
        let Some(pipe) = self.pipe else { return Ok(()) };
        fcntl(&pipe, FcntlArg::F_SETFL(OFlag::empty()))?;
        let mut cat = Command::new("/bin/sh");
        cat.args(["-c", "command -p cat"]).current_dir("/").process_group(0);
        let mut cat = cat.stdin(pipe).stdout(to).stderr(Stdio::null()).spawn()?;
        thread::spawn(move || cat.wait());
        Ok(())
    }
}

fn unblocked(pipe: impl Into<OwnedFd>) -> io::Result<File> {
    let pipe = File::from(pipe.into());
    fcntl(&pipe, FcntlArg::F_SETFL(OFlag::O_NONBLOCK))?;
    Ok(pipe)
}

/// Feeds `input` to the child and reads its `streams`. Unless it exits by itself, its process `group` is ended.
pub fn attend(
    child: &mut Child,
    group: u32,
    input: &[u8],
    streams: &mut [Stream],
    limit: Duration,
) -> io::Result<End> {
    let end = pump(child, input, streams, limit);
    if !matches!(end, Ok(End::Exited(_))) {
        end_group(child, Pid::from_raw(group as i32))?;
    }
    streams.iter_mut().try_for_each(Stream::read)?;
    end
}

fn pump(
    child: &mut Child,
    mut input: &[u8],
    streams: &mut [Stream],
    limit: Duration,
) -> io::Result<End> {
    let mut stdin = child.stdin.take().map(unblocked).transpose()?;
    let (began, mut nap) = (Instant::now(), Duration::from_micros(20));
    loop {
        if let Some(pipe) = &mut stdin {
            match pipe.write(input) {
                Ok(count) if count < input.len() => input = &input[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => stdin = None,
            }
        }
        streams.iter_mut().try_for_each(Stream::read)?;
        match child.try_wait()? {
            Some(status) => return Ok(End::Exited(status)),
            None if has_prompted(child) => return Ok(End::Prompted),
            None if began.elapsed() >= limit => return Ok(End::Late),
            None => {}
        }
        let outputs = streams.iter().filter_map(|stream| stream.pipe.as_ref());
        let mut open: Vec<_> = outputs
            .map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLIN))
            .chain(stdin.iter().map(|pipe| PollFd::new(pipe.as_fd(), PollFlags::POLLOUT)))
            .collect();
        // A child's pipes close a moment before it can be waited for.
        if open.is_empty() || poll(&mut open, STEP_MS).is_err() {
            thread::sleep(nap);
            nap = (nap * 3 / 2).min(Duration::from_millis(STEP_MS.into()));
        }
    }
}

fn has_prompted(child: &Child) -> bool {
    // SAFETY: zeroes are a valid `siginfo_t`, and `waitid` writes only to it. Without `WEXITED` it reaps nothing.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::waitid(libc::P_PID, child.id(), &mut info, libc::WSTOPPED | libc::WNOHANG) == 0
            && [libc::SIGTTIN, libc::SIGTTOU].contains(&info.si_status())
    }
}

/// First politely, so that git takes its lock files away.
fn end_group(child: &mut Child, group: Pid) -> io::Result<()> {
    let _ = killpg(group, Signal::SIGTERM);
    let _ = killpg(group, Signal::SIGCONT);
    let ended = super::poll(2000, 10, || child.try_wait());
    let _ = killpg(group, Signal::SIGKILL);
    // It may have left its group.
    ended.and_then(|_| child.kill()).and_then(|()| child.wait()).map(drop)
}
