//! What must not leave a lane: the files that were copied into it, and what `setup` changed.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;

/// A shorter file, such as `{}`, equals another by chance.
const TELLING: u64 = 8;
/// In place of a blob id.
const DELETED: &str = "deleted";
const FOLDER: &str = "folder";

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

impl Private {
    pub(super) fn file(repo: &Repo, lane: &str) -> PathBuf {
        repo.own.lane(lane).join("private.json")
    }

    /// Here `setup` also has what it deleted, and the repositories that it made.
    pub(super) fn read(repo: &Repo, lane: &Lane) -> Result<Option<Self>> {
        files::read_json(&Self::file(repo, &lane.name))
    }

    pub(super) fn blobs_only(mut self) -> Self {
        self.setup.retain(|(_, id)| id != DELETED && id != FOLDER);
        self
    }

    /// An entry is never dropped: the lane's commits outlast a worktree that is made anew.
    pub(super) fn save(mut self, repo: &Repo, lane: &Lane) -> Result<()> {
        fn once<T: Ord>(items: &mut Vec<T>) {
            items.sort();
            items.dedup();
        }
        once(&mut self.paths);
        once(&mut self.blobs);
        once(&mut self.setup);
        files::write(&Self::file(repo, &lane.name), serde_json::to_vec(&self)?)
    }

    /// `paths`: files of the checkout that are about to be copied.
    pub(super) fn add_copies(&mut self, repo: &Repo, lane: &Lane, paths: &[String]) -> Result<()> {
        let is_telling = |path: &&String| {
            // A link may lead to anything.
            let file = repo.checkout().join(path);
            file.is_file() && files::size(&file) >= TELLING && File::open(file).is_ok()
        };
        let telling: Vec<_> = paths.iter().filter(is_telling).cloned().collect();
        if !telling.is_empty() {
            // A `.env` is often no more than the `.env.example` beside it.
            let committed = Git::at(&lane.worktree).blobs_of("HEAD")?;
            let ids = repo.git.hash_files(&telling)?;
            self.blobs
                .extend(telling.into_iter().zip(ids).filter(|(_, id)| !committed.contains(id)));
        }
        self.paths.extend_from_slice(paths);
        Ok(())
    }

    pub(super) fn add_setup(&mut self, git: &Git, changes: Vec<String>) -> Result<()> {
        let ids = identify(git, &changes)?;
        self.setup.extend(changes.into_iter().zip(ids));
        Ok(())
    }

    /// The first of the worktree's `changes` that is a placed file or a copy of one, with that file.
    pub fn leak(&self, git: &Git, changes: &[String]) -> Result<Option<(String, String)>> {
        if self.paths.is_empty() {
            return Ok(None);
        }
        let leak = |(path, id): (&String, String)| {
            let original = self.blobs.iter().find(|blob| blob.1 == id).map(|blob| &blob.0);
            let itself = self.paths.iter().find(|placed| *placed == path && id != DELETED);
            Some((path.clone(), itself.or(original)?.clone()))
        };
        Ok(changes.iter().zip(identify(git, changes)?).find_map(leak))
    }
}

/// Parts a worktree's uncommitted `changes` into those that are just as `setup` left them, and the others.
pub fn split(repo: &Repo, lane: &Lane, changes: Vec<String>) -> Result<(Vec<String>, Vec<String>)> {
    if changes.is_empty() {
        return Ok(Default::default());
    }
    let setup = Private::read(repo, lane)?.unwrap_or_default().setup;
    let touched: HashSet<_> = setup.iter().map(|entry| &entry.0).collect();
    let paths: Vec<_> = changes.iter().filter(|path| touched.contains(path)).cloned().collect();
    let (git, left) = (Git::at(&lane.worktree), BTreeSet::from_iter(setup.iter().cloned()));
    let names = paths.iter().flat_map(|path| [format!(":0:{path}"), format!("HEAD:{path}")]);
    let (ids, stored) = (identify(&git, &paths)?, git.blob_ids(&Vec::from_iter(names))?);
    let mut setups = HashSet::new();
    for ((path, id), stored) in paths.into_iter().zip(ids).zip(stored.chunks(2)) {
        // The index may hold a third version, which is somebody's work.
        let is_spare = stored[0] == stored[1] || stored[0].as_ref().is_none_or(|blob| blob.0 == id);
        if is_spare && left.contains(&(path.clone(), id)) {
            setups.insert(path);
        }
    }
    Ok(changes.into_iter().partition(|path| setups.contains(path)))
}

/// The blob id that each path would be committed with, or what stands in for one.
fn identify(git: &Git, paths: &[String]) -> Result<Vec<String>> {
    let kinds: Vec<_> =
        paths.iter().map(|path| git.folder.join(path).symlink_metadata().ok()).collect();
    let plain =
        paths.iter().zip(&kinds).filter(|(_, kind)| kind.as_ref().is_some_and(|it| it.is_file()));
    let mut ids = git.hash_files(&Vec::from_iter(plain.map(|(path, _)| path.clone())))?.into_iter();
    let identify = |(path, kind): (&String, Option<std::fs::Metadata>)| match kind {
        None => Ok(DELETED.into()),
        Some(kind) if kind.is_file() => Ok(ids.next().unwrap_or_default()),
        Some(kind) if kind.is_symlink() => git.hash_link(path),
        Some(_) => Ok(FOLDER.into()),
    };
    paths.iter().zip(kinds).map(identify).collect()
}
