//! `herdlane handover`: one pane, one line, a log, and an abort that is seen.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use super::keyboard::{Keyboard, Message};
use super::{Env, Repo};
use crate::error::{Error, Result};
use crate::handover::{Handover, Timeouts};
use crate::herdr::Herdr;
use crate::lane::{Abort, Look};
use crate::sys::{self, files};
use crate::text;

const SOURCE: &str = "herdlane-handover";

pub struct Started<'a> {
    keyboard: Keyboard,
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

fn by_hand(pane: &str, line: &str) -> String {
    format!("by hand: type /clear in pane {pane}, then type: {line}")
}

/// Takes the pane. From here on no other hand-over can clear it.
pub fn start<'a>(env: &Env, pane: &str, line: &'a str, log: &Path) -> Result<Started<'a>> {
    // A folder made for the log must not leave the checkout dirty.
    if let Some(folder) = log.parent().filter(|folder| !folder.exists()) {
        files::write(&folder.join(".gitignore"), "*\n")?;
    }
    let mut log = files::append(log)?;
    let begun = Keyboard::take(env, Herdr::at(&env.socket), pane).and_then(|mut keyboard| {
        let handover = keyboard.begin(&Message { id: None, line, fresh: true })?;
        Ok((keyboard, handover))
    });
    let (keyboard, handover) =
        begun.inspect_err(|error| write(&mut log, &format!("not started: {error}")))?;
    write(&mut log, &format!("pid {} holds pane {pane}", std::process::id()));
    Ok(Started { keyboard, handover, line, log })
}

impl Started<'_> {
    /// `repo`: where an abort is recorded for `status` and `log`.
    pub fn finish(mut self, timeouts: Timeouts, repo: Option<&Repo>) -> Result<()> {
        let result = self.keyboard.finish(&mut self.handover, self.line, timeouts, &mut |step| {
            write(&mut self.log, step)
        });
        let (herdr, pane) = (self.keyboard.eyes.herdr.clone(), self.keyboard.eyes.pane.clone());
        let Err(error) = result else {
            write(&mut self.log, "delivered: the new chat has the line");
            let _ = herdr.label_pane(&pane, SOURCE, None);
            return Ok(());
        };
        write(&mut self.log, &format!("aborted: {error}"));
        write(&mut self.log, &by_hand(&pane, self.line));
        if let Err(unseen) = announce_abort(repo, &mut self.keyboard, &error, self.line) {
            write(&mut self.log, &format!("notice failed: {unseen}"));
        }
        Err(Error::new(format!("hand-over aborted: {error}")).next(by_hand(&pane, self.line)))
    }
}

/// Toasts are off by default, so the abort also goes to the sidebar and the store.
pub(super) fn announce_abort(
    repo: Option<&Repo>,
    keyboard: &mut Keyboard,
    error: &Error,
    line: &str,
) -> Result<()> {
    let session = keyboard.eyes.session();
    let (herdr, pane) = (&keyboard.eyes.herdr, &keyboard.eyes.pane);
    let text = format!("{error}; {}", by_hand(pane, line));
    let recorded = repo.map(|repo| {
        let (store, text) = (repo.store()?, format!("hand-over aborted: {text}"));
        store.log("", None, "alert", &text)?;
        store.put(
            pane,
            &Abort {
                socket: herdr.socket.clone(),
                pane: pane.clone(),
                session,
                text,
                at: sys::now(),
            },
        )
    });
    herdr.notify("Hand-over aborted", &text)?;
    herdr.label_pane(pane, SOURCE, Some("hand-over aborted"))?;
    recorded.unwrap_or(Ok(()))
}

/// The aborts that nobody has finished by hand: the pane still shows the same chat.
pub fn standing_aborts(repo: &Repo, store: &crate::store::Store) -> Result<Vec<String>> {
    let stands = |abort: &Abort| {
        let herdr = Herdr::at(&abort.socket);
        let stands = match super::eyes::Eyes::new(&repo.env, herdr.clone(), &abort.pane).look() {
            Look::Agent(reading) => reading.session == abort.session,
            Look::Unreadable(_) => return true,
            Look::NoAgent | Look::Foreign(_) => false,
        };
        if !stands {
            let _ =
                (herdr.label_pane(&abort.pane, SOURCE, None), store.delete::<Abort>(&abort.pane));
        }
        stands
    };
    Ok(store.all::<Abort>()?.into_iter().filter(stands).map(|abort| abort.text).collect())
}
