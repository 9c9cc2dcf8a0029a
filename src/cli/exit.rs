//! Exit codes. clap gives 2 for wrong usage.

pub const DONE: u8 = 0;
/// Or aborted.
pub const FAILED: u8 = 1;
