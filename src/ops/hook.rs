//! What runs inside every agent turn: record one signal, count tokens, and ask for a hand-over note in time.

use std::path::Path;

use super::{Env, repo};
use crate::claude::hook::Payload;
use crate::claude::transcript;
use crate::error::Result;
use crate::kit;
use crate::lane::{Chat, Signal, Usage};
use crate::store::Store;
use crate::sys;

/// A lane's chat is kept under the lane's name, any other under this.
pub fn pane_key(pane: &str) -> String {
    format!("pane {pane}")
}

pub fn usage_key(owner: &str, session: &str) -> String {
    format!("{owner}@{session}")
}

/// Returns what the hook prints.
pub fn hear(env: &Env, common: &Path, at_tokens: u64, input: &[u8]) -> Result<Option<String>> {
    let (payload, now): (Payload, _) = (serde_json::from_slice(input)?, sys::now());
    let path = repo::store_path(common);
    let owner = env.worker_of.clone().or(env.pane.as_deref().map(pane_key));
    let (Some(owner), Some(signal), true) = (owner, payload.signal(now), path.exists()) else {
        return Ok(None);
    };
    let store = Store::open(&path)?;

    let key = usage_key(&owner, &payload.session_id);
    let known = store.get(&key)?.unwrap_or(Usage { began_at: now, ..Usage::default() });
    let mut usage = Usage { transcript: payload.transcript_path.clone(), ..known };
    transcript::catch_up(&mut usage);
    // The model reads an answer to these two before its next step.
    let can_ask = matches!(signal, Signal::ToolUsed | Signal::Prompted { .. }) && at_tokens > 0;
    let (mut asks, mut is_news) = (false, signal != Signal::ToolUsed);
    store.atomically(|| {
        store.put(&key, &usage)?;
        store.update(&owner, |chat: &mut Chat| {
            is_news |= chat.question.is_some();
            chat.hear(&payload.session_id, signal, now);
            if chat.session == payload.session_id {
                chat.compacts_at = Some(payload.compacts_at(chat.compacts_at, env.compact_window));
                chat.measure(usage.context);
                asks = can_ask && chat.ask_for_note(at_tokens);
            }
        })
    })?;
    if is_news {
        repo::ring(common);
    }
    Ok(asks.then(|| {
        payload.with_context(if env.worker_of.is_some() {
            kit::LANE_NOTE_REQUEST
        } else {
            kit::COORDINATOR_NOTE_REQUEST
        })
    }))
}
