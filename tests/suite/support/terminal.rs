//! A program on a pseudo-terminal, and the screen that a person would see.

use std::fs::File;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Mutex};
use std::thread;

use nix::libc;
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};

use super::{World, pid, wait_for};

pub struct Terminal {
    child: Child,
    master: File,
    /// With every byte that it was fed.
    parser: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
}

impl World {
    /// Runs a shell line in the repository, on a terminal of its own.
    pub fn terminal(&self, line: &str, columns: u16, rows: u16) -> Terminal {
        let size = Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).unwrap();
        // Unlike the originals, copies are closed when another test starts a program.
        let (master, slave) =
            (File::from(pty.master.try_clone().unwrap()), || pty.slave.try_clone().unwrap());
        let mut command = self.scratch.command("sh");
        command.args(["-c", line]).current_dir(&self.repo).env("TERM", "xterm-256color");
        command.stdin(slave()).stdout(slave()).stderr(slave());
        // SAFETY: both calls are async-signal-safe.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            })
        };
        let (rows, columns) = (rows.try_into().unwrap(), columns.try_into().unwrap());
        let parser = Arc::new(Mutex::new((vt100::Parser::new(rows, columns, 0), Vec::new())));
        let (mut output, fed) = (master.try_clone().unwrap(), parser.clone());
        thread::spawn(move || {
            let mut buffer = [0; 8192];
            while let Ok(count @ 1..) = output.read(&mut buffer) {
                let mut fed = fed.lock().unwrap();
                fed.0.process(&buffer[..count]);
                fed.1.extend(&buffer[..count]);
            }
        });
        Terminal { child: command.spawn().unwrap(), master, parser }
    }
}

impl Terminal {
    pub fn screen(&self) -> String {
        let parser = self.parser.lock().unwrap();
        let screen = parser.0.screen();
        screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n")
    }

    pub fn bytes(&self) -> String {
        String::from_utf8_lossy(&self.parser.lock().unwrap().1).into()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        wait_for(&format!("{text:?} on the terminal"), || {
            self.screen().contains(text).then_some(())
        });
    }

    #[track_caller]
    pub fn hides(&self, text: &str) {
        wait_for(&format!("{text:?} to go"), || (!self.screen().contains(text)).then_some(()));
    }

    pub fn press(&self, keys: &str) {
        (&self.master).write_all(keys.as_bytes()).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill(pid(self.child.id()), signal).unwrap();
    }

    /// Waits for the program's end, and for the terminal to be as it was.
    #[track_caller]
    pub fn ends(&mut self) -> ExitStatus {
        let status = wait_for("the program to end", || self.child.try_wait().unwrap());
        wait_for("the screen to be restored", || {
            let parser = self.parser.lock().unwrap();
            let screen = parser.0.screen();
            (!screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste())
                .then_some(())
        });
        let modes = tcgetattr(&self.master).unwrap().local_flags;
        assert!(modes.contains(LocalFlags::ICANON | LocalFlags::ECHO));
        status
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- terminal\n{}", self.screen());
        }
    }
}
