//! Filling a board's outbox. A board with no `notify` command has none.

use crate::error::Result;
use crate::lane::{Notice, NoticeKind, Outbox, Watch};
use crate::schedule::{Decision, Snapshot};
use crate::store::Store;
use crate::text;

pub fn commands(watch: &Watch) -> &[String] {
    watch.terms.as_ref().map_or(&[], |terms| &terms.notify)
}

/// Whether some command is known or expected to work.
pub fn reaches_person(store: &Store, board: &str, watch: &Watch) -> Result<bool> {
    let outbox: Outbox = store.get(board)?.unwrap_or_default();
    Ok(commands(watch).iter().any(|command| !outbox.failing.contains(command)))
}

/// Takes in the alerts that anyone has logged since the last call, and then makes the change.
fn update(
    store: &Store,
    board: &str,
    commands: &[String],
    change: impl FnOnce(&mut Outbox) -> Result<()>,
) -> Result<Outbox> {
    store.atomically(|| {
        let known: Option<Outbox> = store.get(board)?;
        let mut outbox = known.clone().unwrap_or(Outbox::reading_from(store.last_entry()?));
        for entry in store.history_after(board, outbox.read_to)? {
            if entry.kind == "alert" {
                outbox.post_unless_recent(Notice::alert(entry.at, entry.lane, entry.text));
            }
        }
        change(&mut outbox)?;
        outbox.read_to = store.last_entry()?;
        outbox.tidy(commands);
        if known.as_ref() != Some(&outbox) {
            store.put(board, &outbox)?;
        }
        Ok(outbox)
    })
}

/// The outbox as it stands now.
pub fn collect(store: &Store, board: &str, commands: &[String]) -> Result<Outbox> {
    if !commands.is_empty() {
        return update(store, board, commands, |_| Ok(()));
    }
    if store.get::<Outbox>(board)?.is_some() {
        store.delete::<Outbox>(board)?;
    }
    Ok(Outbox::default())
}

/// Logs and posts a row's alert in one step, so that no crash can come between.
pub fn alert(store: &Store, snapshot: &Snapshot, notice: &Notice) -> Result<()> {
    let (board, commands) = (snapshot.path(), commands(&snapshot.watch));
    let log = || store.log(board, notice.lane.as_deref(), "alert", &notice.with_next());
    if commands.is_empty() {
        return log();
    }
    update(store, board, commands, |outbox| log().map(|()| outbox.post(notice.clone()))).map(drop)
}

/// Posts the board's end once, however often it is run after that.
pub fn note_end(store: &Store, snapshot: &Snapshot, decision: &Decision) -> Result<()> {
    let (board, commands) = (snapshot.path(), commands(&snapshot.watch));
    if commands.is_empty() {
        return Ok(());
    }
    let note = |outbox: &mut Outbox| {
        if !std::mem::replace(&mut outbox.ended, decision.all_merged()) && outbox.ended {
            outbox.post(Notice {
                kind: NoticeKind::End,
                next: Some(format!("herdlane summary {}", text::quoted(board))),
                ..Notice::alert(snapshot.now, None, format!("every row of {board} is merged"))
            });
        }
        Ok(())
    };
    update(store, board, commands, note).map(drop)
}
