//! What runs inside every agent turn: record one signal, count tokens, and ask for a hand-over note in time.

use std::fs;

use serde::{Deserialize, Serialize};

use crate::agent::{Agent, Hook};
use crate::error::{Context, Error, Result};
use crate::kit;
use crate::lane::{Chat, ChatKey, Signal, Time, Usage};
use crate::repo::{Env, Folder};
use crate::store::Store;
use crate::sys::{self, files};

/// In herdlane's folder: the signals that came while the store could not take them.
const WAITING: &str = "signals";

#[derive(Serialize, Deserialize)]
struct Received {
    chat: ChatKey,
    at: Time,
    hook: Hook,
}

/// Returns what the hook prints. `at_tokens`: the context at which to ask for a note.
pub fn hear(env: &Env, own: &Folder, at_tokens: u64, input: &[u8]) -> Result<Option<String>> {
    let (agent, at) = (env.agents.of_chats(), sys::now());
    let worker = env.worker_of.as_deref().map(ChatKey::worker);
    let (Some(chat), true) = (
        worker.or(env.pane.as_deref().map(ChatKey::coordinator)),
        files::is_there(&own.store_file())?,
    ) else {
        return Ok(None);
    };
    let hook = agent.hear(input, at).context(format_args!("a signal of {chat} cannot be read"));
    let hook = hook.inspect_err(|error| {
        _ = own.store().and_then(|store| store.log("", None, "alert", &error.cause))
    })?;
    let Some(received) = hook.map(|hook| Received { chat, at, hook }) else { return Ok(None) };
    let recorded = own.store().and_then(|store| {
        catch_up(env, own, &store)?;
        record(agent, own, &store, &received, at_tokens)
    });
    // Without its signal, the end of a turn would look like a person's Esc.
    let asks = recorded.or_else(|error| {
        tracing::warn!(%error, "a signal has to wait");
        let file = own.path().join(WAITING).join(format!("{at:015}-{}.json", std::process::id()));
        files::write(&file, serde_json::to_vec(&received)?).map(|()| false)
    })?;
    let request = if env.worker_of.is_some() {
        kit::LANE_NOTE_REQUEST
    } else {
        kit::COORDINATOR_NOTE_REQUEST
    };
    Ok(asks.then(|| agent.answer(&received.hook, request)))
}

/// Records the signals that had to wait, oldest first.
pub fn catch_up(env: &Env, own: &Folder, store: &Store) -> Result<()> {
    let mut waiting: Vec<_> =
        files::list(&own.path().join(WAITING))?.iter().map(|entry| entry.path()).collect();
    waiting.retain(|file| file.extension().is_some_and(|extension| extension == "json"));
    waiting.sort();
    for file in waiting {
        let _turn = own.take_turn(WAITING)?;
        let unreadable = |error: Error| error.next("make it readable, or delete it");
        let Some(bytes) = files::read(&file, usize::MAX - 1).map_err(unreadable)? else { continue };
        match serde_json::from_slice(&bytes) {
            Ok(received) => _ = record(env.agents.of_chats(), own, store, &received, 0)?,
            // It will never be readable, and must not hold up the signals behind it.
            Err(error) => {
                let name = file.display();
                let text = format!(
                    "dropped the damaged signal {name}: {error}; if a lane stands still, `herdlane send` moves it on"
                );
                store.log("", None, "alert", &text)?;
            }
        }
        fs::remove_file(file)?;
    }
    Ok(())
}

/// True if it is time to ask for a note.
fn record(
    agent: &dyn Agent,
    own: &Folder,
    store: &Store,
    received: &Received,
    at_tokens: u64,
) -> Result<bool> {
    let Received { chat: key, at, hook } = received;
    let usage_key = key.usage(&hook.session);
    let known = store.get(&usage_key)?.unwrap_or(Usage { began_at: *at, ..Usage::default() });
    let mut usage = Usage { transcript: hook.transcript.clone(), ..known };
    agent.count(&mut usage);
    // The model reads an answer to these two before its next step.
    let can_ask =
        matches!(hook.signal, Signal::ToolUsed | Signal::Prompted { .. }) && at_tokens > 0;
    let (mut asks, mut is_news) = (false, hook.signal != Signal::ToolUsed);
    store.atomically(|| {
        store.put(&usage_key, &usage)?;
        store.update_or_add(key, |chat: &mut Chat| {
            is_news |= chat.question.is_some();
            chat.hear(&hook.session, hook.signal.clone(), *at);
            if chat.session == hook.session {
                chat.expect_compaction(hook.compacts_at);
                chat.measure(usage.context);
                asks = can_ask && chat.ask_for_note(at_tokens);
            }
        })
    })?;
    if is_news {
        own.wake_watchers();
    }
    Ok(asks)
}
