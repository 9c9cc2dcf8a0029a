//! Opening the repository for a command.

use super::out;
use crate::commands::lane::refuse_workers;
use crate::error::Result;
use crate::repo::{Env, Repo};

/// The repository, with the config's warnings shown.
pub fn open(env: Env) -> Result<Repo> {
    Repo::discover(env).inspect(|repo| repo.config_warnings.iter().for_each(out::warning))
}

/// The repository, for a command that a lane's worker may not give.
pub fn open_as_operator(env: Env, command: &str) -> Result<Repo> {
    open(env).and_then(|repo| refuse_workers(&repo, command).map(|()| repo))
}
