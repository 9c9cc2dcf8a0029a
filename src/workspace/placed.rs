//! Which ignored files of a lane herdlane or `setup` made, so that they may go with it.
//! They can be many, so they stay out of the lane's record, which every pass reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::ignored;
use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;
use crate::sys::process::OnDeath;

/// Each file with a stamp that an edit would change.
pub type Placed = BTreeMap<String, Option<[i64; 4]>>;

const RECORD: &str = "placed.json";
/// Made at the moment that placing is killed.
const END: &str = "placed.end";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    placed: Placed,
    /// While files are being placed: those that were there and are not ours.
    others: Option<BTreeSet<String>>,
    private: Option<Private>,
}

/// What must not leave the lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Private {
    /// Every file that was copied from the user's checkout, from the worktree's root.
    pub paths: Vec<String>,
    /// Their paths and blob ids as placed, by which a copy is known. Not those that are trivial or committed anyway.
    pub blobs: Vec<(String, String)>,
    /// The tracked or unignored files that `setup` changed or made, with their blob ids as it left them.
    pub setup: Vec<(String, String)>,
}

/// Needs no worktree.
pub fn private(repo: &Repo, lane: &Lane) -> Result<Private> {
    let record: Record =
        files::read_json(&repo.own.lane(&lane.name).join(RECORD))?.unwrap_or_default();
    Ok(record.private.unwrap_or_else(|| {
        // An older record does not tell copies from what `setup` made, but only a copy has an original.
        let is_copy = |path: &String| repo.checkout().join(path).symlink_metadata().is_ok();
        Private { paths: record.placed.into_keys().filter(is_copy).collect(), ..Private::default() }
    }))
}

fn look(repo: &Repo, lane: &Lane) -> Result<Placed> {
    let paths = ignored::files(repo, &Git::at(&lane.worktree))?.into_iter();
    Ok(paths.map(|path| (path.clone(), files::stamp(&lane.worktree.join(path)))).collect())
}

/// No program can set this time back, as `cp -p` and `tar` do with the other.
fn changed_at(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|meta| (meta.ctime(), meta.ctime_nsec()))
}

pub fn of(repo: &Repo, lane: &Lane) -> Result<Placed> {
    let record: Record =
        files::read_json(&repo.own.lane(&lane.name).join(RECORD))?.unwrap_or_default();
    let (Some(others), Some(end)) =
        (record.others, changed_at(&repo.own.lane(&lane.name).join(END)))
    else {
        return Ok(record.placed);
    };
    // Placing was killed. What has come since may be a person's.
    let mut placed = look(repo, lane)?;
    placed.retain(|path, _| {
        !others.contains(path) && changed_at(&lane.worktree.join(path)).is_some_and(|at| at <= end)
    });
    Ok(placed)
}

/// Notes which ignored files `place` makes, also if it fails or is killed. Unless the worktree is `fresh`, a
/// person may have put files there, such as to make `setup` work, and those stay theirs.
pub fn noting(
    repo: &Repo,
    lane: &Lane,
    fresh: bool,
    place: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let save = |placed: &Placed, others: Option<&BTreeSet<String>>| {
        let record = Record { placed: placed.clone(), others: others.cloned(), private: None };
        files::write(&repo.own.lane(&lane.name).join(RECORD), serde_json::to_vec(&record)?)
    };
    let (known, before) =
        if fresh { Default::default() } else { (of(repo, lane)?, look(repo, lane)?) };
    let is_ours = |(path, stamp): &(String, _)| known.get(path) == Some(stamp);
    let others = before.into_iter().filter(|file| !is_ours(file)).map(|file| file.0).collect();

    let end = repo.own.lane(&lane.name).join(END);
    let _ = fs::remove_file(&end);
    let _if_killed = OnDeath::run(&[&"touch", &end])?;
    save(&known, Some(&others))?;
    let outcome = place();
    let mut placed = look(repo, lane)?;
    placed.retain(|path, _| !others.contains(path));
    save(&placed, None).and(outcome)
}
