//! The keys under which runs, chats and their usage are stored.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Time;

macro_rules! keys {
    ($($(#[$doc:meta])* $name:ident),*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

keys!(
    /// Sorts a lane's runs by their start.
    RunKey,
    /// Names a chat by whose it is, so it outlasts a hand-over.
    ChatKey,
    /// One session of such a chat.
    UsageKey
);

impl RunKey {
    pub fn new(lane: &str, started_at: Time) -> Self {
        Self(format!("{lane}@{started_at:015}"))
    }
}

impl ChatKey {
    pub fn worker(lane: &str) -> Self {
        Self(lane.into())
    }

    /// No lane's name has a space.
    pub fn coordinator(pane: &str) -> Self {
        Self(format!("pane {pane}"))
    }

    pub fn usage(&self, session: &str) -> UsageKey {
        UsageKey(format!("{self}@{session}"))
    }
}
