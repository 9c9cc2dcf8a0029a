//! The chat that runs `/orchestrate`: woken only for judgement, and handed over when it has grown long.

use super::outbox;
use crate::agent::Line;
use crate::error::Result;
use crate::handover::{MAX_LINE, Timeouts};
use crate::lane::{Alert, Chat, ChatKey, Coordinator, Look, SECOND, Time, Watch};
use crate::pane::{Keyboard, Machine, Message, aborted};
use crate::repo::Repo;
use crate::schedule::Snapshot;
use crate::store::Store;
use crate::{sys, text};

fn chat(store: &Store, coordinator: &Coordinator) -> Result<Chat> {
    let chat: Option<Chat> = store.get(&ChatKey::coordinator(&coordinator.pane))?;
    Ok(chat.filter(|chat| chat.session == coordinator.session).unwrap_or_default())
}

/// What the coordinator is to hear now. A turn that failed has dealt with nothing, so after its pause all is said again.
fn news<'a>(
    store: &Store,
    board: &str,
    watch: &'a Watch,
    chat: &Chat,
) -> Result<Vec<(&'a String, &'a Alert)>> {
    // Where `notify` does not reach the person, the coordinator is the one to tell them.
    let passes_on = !outbox::reaches_person(store, board, watch)?;
    let concerns = |alert: &Alert| alert.logged && (passes_on || !alert.for_person);
    let is_due = |alert: &Alert| chat.retry_at().map_or(!alert.told, |at| sys::now() >= at);
    Ok(watch.alerts.iter().filter(|(_, alert)| concerns(alert) && is_due(alert)).collect())
}

/// Whether `attend` has something to do, and when a pause after an API error ends.
pub fn has_news(store: &Store, board: &str) -> Result<(bool, Option<Time>)> {
    let watch: Watch = store.watch(board)?;
    let Some(coordinator) = &watch.coordinator else { return Ok((false, None)) };
    let chat = chat(store, coordinator)?;
    let later = chat.retry_at().filter(|&at| sys::now() < at);
    Ok((chat.handover_note().is_some() || !news(store, board, &watch, &chat)?.is_empty(), later))
}

/// Does nothing while the coordinator works or a person types there; what gathers meanwhile goes into one line.
pub fn attend(repo: &Repo, board: &str) -> Result<()> {
    let store = repo.own.store()?;
    let watch: Watch = store.watch(board)?;
    let Some((coordinator, socket)) = watch.coordinator.as_ref().zip(watch.socket.as_ref()) else {
        return Ok(());
    };
    let Ok(mut keyboard) = Keyboard::take(&repo.env, socket, &coordinator.pane) else {
        return Ok(());
    };
    let renewal = format!("renew:{}", coordinator.session);
    let set = |new: Option<Coordinator>| {
        store.update(board, |watch: &mut Watch| {
            if watch.coordinator.as_ref() == Some(coordinator) {
                watch.coordinator = new;
            }
        })
    };
    let Look::Agent(reading) = keyboard.reader.look() else { return Ok(()) };
    if reading.session.as_ref().is_some_and(|session| *session != coordinator.session)
        && !keyboard.has_begun(&renewal)
    {
        // The pane has gone on to other work. `/orchestrate` signs up again.
        return set(None).map(drop);
    }
    if reading.is_running()
        || (reading.obstacle().is_some() && !keyboard.holds_own_text(&reading.input))
    {
        return Ok(());
    }
    let chat = chat(&store, coordinator)?;
    if chat.handover_note().is_some() {
        let line = repo.env.agent().say(Line::Orchestrate(board));
        return match keyboard.deliver(
            &Message { id: Some(renewal), line: &line, fresh: true },
            Timeouts::short(&repo.config.handover, 3 * SECOND),
        ) {
            Ok(()) => {
                let session = keyboard.reader.session();
                set(session.map(|session| Coordinator { session, ..coordinator.clone() }))?;
                store.log(board, None, "note", "the coordinator has a fresh chat")
            }
            Err(error) => set(None)
                .and_then(|_| aborted::announce(Some(repo), socket, &mut keyboard, &error, &line)),
        };
    }
    wake(repo, &store, board, &news(&store, board, &watch, &chat)?, chat.retry_at(), &mut keyboard)
}

/// Says it all in one line. `retry_at` makes the line after a failed turn a new message.
fn wake(
    repo: &Repo,
    store: &Store,
    board: &str,
    untold: &[(&String, &Alert)],
    retry_at: Option<Time>,
    keyboard: &mut Keyboard,
) -> Result<()> {
    let Some(newest) = untold.iter().map(|(_, alert)| alert.since).max() else { return Ok(()) };
    let summaries: Vec<&str> = untold.iter().map(|(_, alert)| alert.summary.as_str()).collect();
    let line = text::line(
        &format!(
            "herdlane: {}. See herdlane status {}",
            text::some(&summaries),
            text::quoted(board)
        ),
        MAX_LINE,
    );
    keyboard.deliver(
        &Message {
            id: Some(format!("wake:{newest}:{retry_at:?}:{line}")),
            line: &line,
            fresh: false,
        },
        Timeouts::short(&repo.config.handover, SECOND),
    )?;
    let told = |watch: &mut Watch| {
        for (key, said) in untold {
            watch
                .alerts
                .get_mut(*key)
                .into_iter()
                .for_each(|alert| alert.told |= alert.identity == said.identity);
        }
    };
    store.update(board, told).map(drop)
}

/// The watcher's last word. It is in the history too, so a pane that cannot take it is no error.
pub fn say_goodbye(repo: &Repo, store: &Store, snapshot: &Snapshot) {
    let (board, watch) = (snapshot.path(), &snapshot.watch);
    let _ = store.log(board, None, "note", "every row is merged");
    let Some((coordinator, socket)) = watch.coordinator.as_ref().zip(watch.socket.as_ref()) else {
        return;
    };
    let _ = store.update(board, |watch: &mut Watch| watch.coordinator = None);
    let line = text::line(&format!("herdlane: every row of {board} is merged."), MAX_LINE);
    if let Ok(mut keyboard) = Keyboard::take(&repo.env, socket, &coordinator.pane)
        && keyboard.reader.session().as_ref() == Some(&coordinator.session)
    {
        let _ = keyboard.deliver(
            &Message { id: None, line: &line, fresh: false },
            Timeouts::short(&repo.config.handover, 2 * SECOND),
        );
    }
}
