//! Reading panes, and typing into them.

pub mod aborted;
mod keyboard;
pub mod lane;
mod machine;
mod reader;

pub use keyboard::{Keyboard, Message};
pub use machine::{Machine, PaneLock};
pub use reader::PaneReader;
