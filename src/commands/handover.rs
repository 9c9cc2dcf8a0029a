//! `herdlane handover`: one pane, one line, a log, and an abort that is seen.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};
use crate::handover::{Handover, Timeouts};
use crate::pane::aborted::{self, by_hand};
use crate::pane::{Keyboard, Message};
use crate::repo::{Env, Repo};
use crate::sys::files;
use crate::text;

pub struct Started<'a> {
    socket: &'a Path,
    keyboard: Keyboard<'a>,
    handover: Handover,
    line: &'a str,
    log: File,
}

fn write(log: &mut File, line: &str) {
    let _ = writeln!(
        log,
        "{} {}",
        jiff::ZonedDateTime::now().strftime("%F %T%.3f"),
        text::line(line, 2000)
    );
}

/// Takes the pane. From here on no other hand-over can clear it.
pub fn start<'a>(env: &'a Env, pane: &str, line: &'a str, log: &Path) -> Result<Started<'a>> {
    // A folder made for the log must not leave the checkout dirty.
    if let Some(folder) = log.parent().filter(|folder| !folder.exists()) {
        files::write(&folder.join(".gitignore"), "*\n")?;
    }
    let mut log = files::append(log)?;
    let begun = Keyboard::take(env, &env.socket, pane).and_then(|mut keyboard| {
        let handover = keyboard.begin(&Message { id: None, line, fresh: true })?;
        Ok((keyboard, handover))
    });
    let (keyboard, handover) =
        begun.inspect_err(|error| write(&mut log, &format!("not started: {error}")))?;
    write(&mut log, &format!("pid {} holds pane {pane}", std::process::id()));
    Ok(Started { socket: &env.socket, keyboard, handover, line, log })
}

impl Started<'_> {
    /// `repo`: where an abort is recorded for `status` and `log`.
    pub fn finish(mut self, timeouts: Timeouts, repo: Option<&Repo>) -> Result<()> {
        let result = self.keyboard.finish(&mut self.handover, self.line, timeouts, &mut |step| {
            write(&mut self.log, step)
        });
        let pane = self.keyboard.reader.pane.clone();
        let Err(error) = result else {
            write(&mut self.log, "delivered: the new chat has the line");
            aborted::unmark(self.socket, &pane);
            return Ok(());
        };
        write(&mut self.log, &format!("aborted: {error}"));
        write(&mut self.log, &by_hand(&pane, self.line));
        if let Err(unseen) =
            aborted::announce(repo, self.socket, &mut self.keyboard, &error, self.line)
        {
            write(&mut self.log, &format!("notice failed: {unseen}"));
        }
        Err(Error::new(format!("hand-over aborted: {error}")).next(by_hand(&pane, self.line)))
    }
}
