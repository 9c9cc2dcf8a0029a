//! A lane's branch, among the branches that are already there.

use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::git::Refs;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::store::Store;
use crate::text;

/// The second serves where git cannot make the first, as beside a branch named `lane`.
pub const PREFIXES: [&str; 2] = ["lane/", "herdlane/"];

pub fn name(refs: &Refs, lane: &str) -> String {
    let [usual, fallback] = PREFIXES.map(|prefix| format!("{prefix}{lane}"));
    let falls_back = refs.branch(&fallback).is_some()
        || refs.in_the_way_of(&usual).is_some()
        || refs.is_in_the_way_on_a_remote(&usual);
    if refs.branch(&usual).is_none() && falls_back { fallback } else { usual }
}

/// Refuses to begin a lane on the commits of some earlier one, and tells of a namesake on the remote.
pub(super) fn require_fresh(
    repo: &Repo,
    store: &Store,
    lane: &Lane,
    start: &CommitId,
) -> Result<()> {
    let (refs, branch) = (repo.git.refs()?, &lane.branch);
    let (name, path) = (text::quoted(branch), text::quoted(&lane.worktree.to_string_lossy()));
    match (refs.branch(branch), refs.upstream(branch)) {
        (Some(tip), _) if !repo.git.is_ancestor(tip, start)? => {
            let old = text::quoted(&format!("old-{}-{}", lane.name, tip.short()));
            Err(Error::new(format!("{branch} is already there, with commits that the base lacks")).next(format!(
                "set it aside with `git branch -m {name} {old}`, or build on it with `git worktree add {path} {name}`"
            )))
        }
        (None, _) if let Some(other) = refs.in_the_way_of(branch) => {
            Err(Error::new(format!("git cannot make {branch} while there is a branch {other}"))
                .next(format!("rename it with `git branch -m {} NAME`", text::quoted(other))))
        }
        (None, Some(remote)) if !repo.git.is_ancestor(&remote, start)? => {
            let remote = remote.trim_start_matches("refs/remotes/");
            store.note_lane(lane, &format!("warning: {remote} has commits that the base lacks; the lane starts without them"))
        }
        _ => Ok(()),
    }
}
