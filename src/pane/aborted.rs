//! A hand-over that was aborted must be seen, until someone has finished it by hand.

use std::path::Path;

use super::keyboard::Keyboard;
use super::reader::PaneReader;
use crate::error::{Error, Result};
use crate::herdr::Herdr;
use crate::lane::{Abort, Look};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys;

const SOURCE: &str = "herdlane-handover";

pub fn by_hand(pane: &str, line: &str) -> String {
    format!("by hand: type /clear in pane {pane}, then type: {line}")
}

pub fn unmark(socket: &Path, pane: &str) {
    let _ = Herdr::at(socket).label_pane(pane, SOURCE, None);
}

/// Toasts are off by default, so the abort also goes to the sidebar and the store.
pub fn announce(
    repo: Option<&Repo>,
    socket: &Path,
    keyboard: &mut Keyboard,
    error: &Error,
    line: &str,
) -> Result<()> {
    let session = keyboard.reader.session();
    let (herdr, pane) = (Herdr::at(socket), keyboard.reader.pane.as_str());
    let text = format!("{error}; {}", by_hand(pane, line));
    let recorded = repo.map(|repo| {
        let (store, text) = (repo.own.store()?, format!("hand-over aborted: {text}"));
        store.log("", None, "alert", &text)?;
        store.put(
            pane,
            &Abort {
                socket: herdr.socket.clone(),
                pane: pane.into(),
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
pub fn standing(repo: &Repo, store: &Store) -> Result<Vec<String>> {
    let stands = |abort: &Abort| {
        let stands = match PaneReader::new(&repo.env, &abort.socket, &abort.pane).look() {
            Look::Agent(reading) => reading.session == abort.session,
            Look::Unreadable(_) => return true,
            Look::NoAgent | Look::Foreign(_) => false,
        };
        if !stands {
            unmark(&abort.socket, &abort.pane);
            let _ = store.delete::<Abort>(&abort.pane);
        }
        stands
    };
    Ok(store.all::<Abort>()?.into_iter().filter(stands).map(|abort| abort.text).collect())
}
