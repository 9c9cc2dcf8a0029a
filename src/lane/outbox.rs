//! What the `notify` commands of one board have still to get.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{MINUTE, State, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outbox {
    /// The last entry of the event log that was looked at.
    pub read_to: i64,
    /// The board's end has been posted.
    pub ended: bool,
    pub pending: Vec<Pending>,
    /// The commands whose last attempt has failed.
    pub failing: BTreeSet<String>,
    last_id: u64,
    /// When each text was posted by `post_unless_recent`.
    recent: BTreeMap<String, Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pending {
    pub id: u64,
    pub notice: Notice,
    /// The commands that are done with it.
    done: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub at: Time,
    pub kind: NoticeKind,
    pub lane: Option<String>,
    pub state: Option<State>,
    pub text: String,
    /// What a person does about it.
    pub next: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoticeKind {
    Alert,
    End,
}

impl Notice {
    pub fn alert(at: Time, lane: Option<String>, text: String) -> Self {
        Self { at, kind: NoticeKind::Alert, lane, state: None, text, next: None }
    }

    pub fn with_next(&self) -> String {
        self.next
            .as_ref()
            .map_or_else(|| self.text.clone(), |next| format!("{}; {next}", self.text))
    }
}

impl Outbox {
    pub fn reading_from(entry: i64) -> Self {
        Self { read_to: entry, ..Self::default() }
    }

    pub fn post(&mut self, notice: Notice) {
        self.last_id += 1;
        self.pending.push(Pending { id: self.last_id, notice, done: BTreeSet::new() });
    }

    /// A job that keeps failing logs the same alert every few seconds.
    pub fn post_unless_recent(&mut self, notice: Notice) {
        self.recent.retain(|_, at| notice.at - *at < 60 * MINUTE);
        let key = format!("{:?} {}", notice.lane, notice.text);
        if let Entry::Vacant(entry) = self.recent.entry(key) {
            entry.insert(notice.at);
            self.post(notice);
        }
    }

    /// Oldest first.
    pub fn owed_to<'a>(&'a self, command: &'a str) -> impl Iterator<Item = &'a Pending> {
        self.pending.iter().filter(move |pending| !pending.done.contains(command))
    }

    pub fn tick_off(&mut self, id: u64, command: &str) {
        for pending in self.pending.iter_mut().filter(|pending| pending.id == id) {
            pending.done.insert(command.into());
        }
    }

    /// Forgets what none of these commands is owed.
    pub fn tidy(&mut self, commands: &[String]) {
        self.pending.retain(|it| commands.iter().any(|command| !it.done.contains(command)));
        self.failing.retain(|command| commands.contains(command));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alert_that_keeps_coming_is_posted_once_an_hour() {
        let mut outbox = Outbox::default();
        for (minute, text) in [(0, "a"), (1, "a"), (2, "b"), (59, "a"), (60, "a"), (61, "b")] {
            outbox.post_unless_recent(Notice::alert(minute * MINUTE, None, text.into()));
        }
        let posted: Vec<_> = outbox.pending.iter().map(|it| it.notice.at / MINUTE).collect();
        assert_eq!(posted, [0, 2, 60]);
    }
}
