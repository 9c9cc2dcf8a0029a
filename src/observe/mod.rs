//! Making the snapshot that `schedule::decide` works on.

mod documents;
mod observer;
mod reverts;
mod trace;
mod work;

pub use observer::{Depth, Observer};
