//! The repository that a command works on: the user's checkout, its config and boards, and herdlane's own folder.

mod boards;
mod checkout;
mod env;
mod folder;
mod kept;

pub use checkout::Repo;
pub use env::Env;
pub use folder::Folder;
pub use kept::DISPLACED;
