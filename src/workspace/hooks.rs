//! Making the user's hooks run in a lane. git looks for a relative `core.hooksPath` in each worktree anew.

use std::path::{Component, Path, PathBuf};

use crate::error::Result;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;

const CONFIG: &str = "hooks.config";

pub enum Hooks {
    /// Every worktree finds the same folder.
    Shared,
    /// A folder of the checkout. Such hooks may find the project from their own path, so a lane needs its own.
    Inside(PathBuf),
    /// In the git directory, or beside the checkout.
    Outside(PathBuf),
}

impl Hooks {
    pub fn of(repo: &Repo) -> Result<Self> {
        let path = repo.git.config("core.hooksPath")?.unwrap_or_default();
        if path.is_empty() || path.starts_with(['/', '~', '%']) {
            return Ok(Self::Shared);
        }
        let parts = || Path::new(&path).components().filter(|part| *part != Component::CurDir);
        let is_plain = |part| matches!(part, Component::Normal(name) if name != ".git");
        let is_inside = parts().next().is_some() && parts().all(is_plain);
        Ok(if is_inside { Self::Inside(parts().collect()) } else { Self::Outside(path.into()) })
    }

    /// The files of the hooks' folder that no new worktree has.
    pub fn untracked(&self, repo: &Repo) -> Result<Vec<String>> {
        let Self::Inside(folder) = self else { return Ok(Vec::new()) };
        repo.git.untracked_in(folder)
    }

    /// Points the lane's branch at the checkout's hooks if it has none of its own, as when they are in a submodule.
    pub fn link(&self, repo: &Repo, lane: &Lane) -> Result<()> {
        let folder = match self {
            Self::Outside(folder) => folder,
            Self::Inside(folder) if !lane.worktree.join(folder).exists() => folder,
            _ => return Ok(()),
        };
        let folder = files::resolve(&repo.checkout().join(folder));
        if !folder.is_dir() {
            return Ok(());
        }
        let file = repo.own.lane(&lane.name).join(CONFIG);
        let _turn = repo.own.take_turn("config")?;
        repo.git.set_config_in(&file, "core.hooksPath", &folder)?;
        repo.git.set_config_in(&repo.common.join("config"), &include_key(lane), &file)
    }
}

/// Takes back what `link` did.
pub fn unlink(repo: &Repo, lane: &Lane) -> Result<()> {
    let file = repo.own.lane(&lane.name).join(CONFIG);
    if files::is_there(&file)? {
        let _turn = repo.own.take_turn("config")?;
        repo.git.unset_config(&include_key(lane))?;
        std::fs::remove_file(file)?;
    }
    Ok(())
}

fn include_key(lane: &Lane) -> String {
    format!("includeIf.onbranch:{}.path", lane.branch)
}
