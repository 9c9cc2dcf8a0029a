//! Which uncommitted files of a lane herdlane or `setup` made, so that they may go with it.
//! They can be many, so they stay out of the lane's record, which every pass reads.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use super::private::Private;
use super::{exclude, ignored, include, worktree};
use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::files;
use crate::sys::process::OnDeath;

/// Each file with a stamp that an edit would change.
pub(super) type Placed = BTreeMap<String, Option<[i64; 4]>>;

const RECORD: &str = "placed.json";
/// Made at the moment that placing is killed.
const END: &str = "placed.end";

#[derive(Default, Serialize, Deserialize)]
struct Record {
    placed: Placed,
    /// While files are being placed: those that were there and are not ours.
    others: Option<BTreeSet<String>>,
}

fn read(repo: &Repo, lane: &str) -> Result<Record> {
    Ok(files::read_json(&repo.own.lane(lane).join(RECORD))?.unwrap_or_default())
}

/// What must not leave the lane. Needs no worktree.
pub fn private(repo: &Repo, lane: &Lane) -> Result<Private> {
    known(repo, lane).map(Private::blobs_only)
}

fn known(repo: &Repo, lane: &Lane) -> Result<Private> {
    if let Some(private) = Private::read(repo, lane)? {
        return Ok(private);
    }
    // The record of release 0.1 does not tell copies from what `setup` made, but only a copy has an original.
    let is_copy = |path: &String| repo.checkout().join(path).symlink_metadata().is_ok();
    let paths = read(repo, &lane.name)?.placed.into_keys().filter(is_copy).collect();
    Ok(Private { paths, ..Private::default() })
}

/// The ignored files and those that `git status` lists, and the latter alone.
fn look(repo: &Repo, lane: &Lane) -> Result<(Placed, Vec<String>)> {
    let git = Git::at(&lane.worktree);
    let changes = git.status()?.changes;
    let paths = ignored::sort(repo, &git)?.files.into_iter().chain(changes.clone());
    let stamped = paths.map(|path| (path.clone(), files::stamp(&lane.worktree.join(path))));
    Ok((stamped.collect(), changes))
}

/// No program can set this time back, as `cp -p` and `tar` do with the other.
fn changed_at(path: &Path) -> Option<(i64, i64)> {
    path.symlink_metadata().ok().map(|meta| (meta.ctime(), meta.ctime_nsec()))
}

pub(super) fn of(repo: &Repo, lane: &Lane) -> Result<Placed> {
    let record = read(repo, &lane.name)?;
    let (Some(others), Some(end)) =
        (record.others, changed_at(&repo.own.lane(&lane.name).join(END)))
    else {
        return Ok(record.placed);
    };
    // Placing was killed. What has come since may be a person's.
    let (mut placed, _) = look(repo, lane)?;
    placed.retain(|path, _| {
        !others.contains(path) && changed_at(&lane.worktree.join(path)).is_some_and(|at| at <= end)
    });
    Ok(placed)
}

/// Notes the `copies` and which other files `place` makes, also if it fails or is killed. Unless the worktree is `fresh`, a
/// person may have put files there, such as to make `setup` work, and those stay theirs.
pub(super) fn noting(
    repo: &Repo,
    lane: &Lane,
    fresh: bool,
    copies: &[String],
    place: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let mut private = known(repo, lane)?;
    private.add_copies(repo, lane, copies)?;
    private.clone().save(repo, lane)?;
    let save = |placed: &Placed, others: Option<&BTreeSet<String>>| {
        let record = Record { placed: placed.clone(), others: others.cloned() };
        files::write(&repo.own.lane(&lane.name).join(RECORD), serde_json::to_vec(&record)?)
    };
    let (known, before) =
        if fresh { Default::default() } else { (of(repo, lane)?, look(repo, lane)?.0) };
    let is_ours = |(path, stamp): &(String, _)| known.get(path) == Some(stamp);
    let others = before.into_iter().filter(|file| !is_ours(file)).map(|file| file.0).collect();

    let end = repo.own.lane(&lane.name).join(END);
    let _ = fs::remove_file(&end);
    let _if_killed = OnDeath::run(&[&"touch", &end])?;
    save(&known, Some(&others))?;
    let outcome = place();
    let (mut placed, mut changes) = look(repo, lane)?;
    placed.retain(|path, _| !others.contains(path));
    changes.retain(|path| !others.contains(path));
    private.add_setup(&Git::at(&lane.worktree), changes)?;
    private.save(repo, lane)?;
    save(&placed, None).and(outcome)
}

/// Drops the records of lanes that are gone, and their lines in `info/exclude`. Returns the unmarked ones among those.
/// The caller holds the turn for "worktrees".
pub(super) fn forget_removed(repo: &Repo, store: &Store) -> Result<Vec<String>> {
    exclude::drop_orphans(repo)?;
    let (mut gone, mut unmarked, mut needed) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let lanes = repo.worktrees().strip_prefix(repo.checkout()).map(Path::to_path_buf).ok();
    for folder in files::list(&repo.own.lanes())? {
        let name = folder.file_name().display().to_string();
        // A lane whose record was lost may still be adopted.
        let is_alive = store.get::<Lane>(&*name)?.is_some_and(|lane| lane.made || lane.prepared)
            || files::is_there(&repo.worktrees().join(&name))?;
        let mut paths =
            Vec::from_iter(lanes.as_ref().map(|it| it.join(&name).display().to_string()));
        if !files::is_there(&Private::file(repo, &name))? {
            let placed = read(repo, &name)?.placed;
            // Only copies had lines.
            if !placed.is_empty() {
                paths
                    .extend(include::named(repo)?.into_iter().filter(|it| placed.contains_key(it)));
            }
        }
        if is_alive {
            needed.extend(paths);
        } else {
            unmarked.extend(paths);
            gone.extend([folder.path().join(RECORD), Private::file(repo, &name)]);
        }
    }
    let is_gate = |path: &str| {
        worktree::is_gate(repo, Path::new(path)) && !repo.checkout().join(path).exists()
    };
    let is_ours = |path: &str| is_gate(path) || unmarked.contains(path) && !needed.contains(path);
    let dropped = exclude::drop_unmarked(repo, is_ours)?;
    gone.iter().try_for_each(|file| files::if_found(fs::remove_file(file)).map(drop))?;
    Ok(dropped)
}
