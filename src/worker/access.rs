//! All that delivering a prompt needs of one lane, besides its panes. The simulation brings its own.

use std::path::Path;

use crate::agent::Setup;
use crate::error::Result;
use crate::lane::{Chat, Event, Lane, Run, Time};

pub trait LaneAccess {
    fn lane(&self) -> Result<Lane>;

    fn change_lane(&self, change: &dyn Fn(&mut Lane)) -> Result<()>;

    fn apply(&self, run: &Run, event: Event) -> Result<()>;

    fn chat(&self) -> Result<Option<Chat>>;

    fn forget_chat(&self) -> Result<()>;

    fn has_batch_worker(&self) -> Result<bool>;

    /// Makes the worktree, unless it is there.
    fn prepare(&self) -> Result<()>;

    /// Brings the base into the worktree. Returns `Event::Prepared`.
    fn take_in(&self, run: &Run) -> Result<Event>;

    fn setup(&self) -> Result<Setup>;

    /// Starts a batch worker for this prompt in no pane, and returns once it has begun.
    fn start_detached(&self, prompt: Time) -> Result<()>;

    /// Puts the lane under its repository in the sidebar. Nothing else hangs on that, so it may fail.
    fn group(&self, socket: &Path);
}
