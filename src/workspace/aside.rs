//! Keeping for some days what a removed lane had that may not be rebuilt, and its repositories for good.

use std::fs;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::{ignored, private};
use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::{self, files, process};
use crate::text;

const DAYS: i64 = 7;

/// What one lane has left.
#[derive(Debug, Serialize)]
pub struct Aside {
    pub path: PathBuf,
    /// `None` if it holds a repository, and stays until a person deletes it.
    pub days_left: Option<i64>,
}

impl Aside {
    fn at(path: PathBuf) -> Result<Self> {
        let age = (sys::now() / 1000 - path.metadata()?.mtime()) / 86_400;
        Ok(Self { days_left: repositories(&path).is_empty().then_some((DAYS - age).max(0)), path })
    }

    /// Where it is, and for how long.
    pub fn place(&self) -> String {
        let path = self.path.display();
        match self.days_left {
            Some(days) => format!("{path}, for {}", text::count(days as usize, "day")),
            None => format!("{path}, until you delete it, since it holds a repository"),
        }
    }
}

pub fn list(repo: &Repo) -> Result<Vec<Aside>> {
    let mut paths: Vec<_> = files::list(&repo.own.aside())?.iter().map(|it| it.path()).collect();
    paths.retain(|path| path.is_dir() && !path.is_symlink());
    paths.sort();
    paths.into_iter().map(Aside::at).collect()
}

/// What is not to be deleted with the lane's worktree, from its root.
pub(super) fn wanted(repo: &Repo, lane: &Lane) -> Result<Vec<PathBuf>> {
    let git = Git::at(&lane.worktree);
    let mut paths = ignored_in(repo, &git)?;
    let (setups, _) = private::split(repo, lane, git.status()?.changes)?;
    paths
        .extend(setups.iter().filter(|path| path.ends_with('/')).map(|path| git.folder.join(path)));
    // A folder sorts before what it holds, and takes that along.
    paths.sort();
    paths.dedup_by(|later, earlier| later.starts_with(earlier));
    paths.iter().map(|path| Ok(path.strip_prefix(&git.folder)?.into())).collect()
}

fn ignored_in(repo: &Repo, git: &Git) -> Result<Vec<PathBuf>> {
    let found = ignored::sort(repo, git)?;
    let whole = found.build_like.iter().chain(&found.repositories);
    let mut paths: Vec<_> = whole.map(|entry| git.folder.join(entry)).collect();
    paths.retain(|path| !fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none()));
    for folder in found.rebuilt.iter().filter(|entry| entry.ends_with('/')) {
        paths.extend(repositories(&git.folder.join(folder)));
    }
    for link in git.gitlinks()? {
        let inner = Git::at(git.folder.join(link));
        if files::is_there(&inner.folder.join(".git"))? {
            paths.extend(ignored_in(repo, &inner)?);
        }
    }
    Ok(paths)
}

/// The outermost repositories at or below `folder`. One that cannot be read may hold any.
fn repositories(folder: &Path) -> Vec<PathBuf> {
    let (mut found, mut folders) = (Vec::new(), vec![folder.to_path_buf()]);
    while let Some(folder) = folders.pop() {
        let is_sign =
            |entry: &fs::DirEntry| entry.file_name() == ".git" || entry.file_name() == "HEAD";
        match files::list(&folder) {
            Ok(entries) if !(entries.iter().any(is_sign) && ignored::is_repository(&folder)) => {
                let inner =
                    entries.iter().filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir()));
                folders.extend(inner.map(fs::DirEntry::path));
            }
            _ => found.push(folder),
        }
    }
    found
}

/// Moves `paths` out of the lane's worktree, to a new folder.
pub(super) fn put(repo: &Repo, lane: &Lane, paths: &[PathBuf]) -> Result<Aside> {
    fs::create_dir_all(repo.own.aside())?;
    let prefix = format!("{}-", lane.name);
    let folder = tempfile::Builder::new().prefix(&prefix).tempdir_in(repo.own.aside())?.keep();
    for path in paths {
        move_to(&lane.worktree.join(path), &folder.join(path)).context(format_args!(
            "cannot move {} to {}",
            path.display(),
            folder.display()
        ))?;
    }
    Aside::at(folder)
}

fn move_to(from: &Path, to: &Path) -> Result<()> {
    let parent = files::make_parent(to)?;
    match fs::rename(from, to) {
        Err(error) if error.kind() == ErrorKind::CrossesDevices => {
            let (mut mv, hour) = (process::command("mv", parent), Duration::from_secs(3600));
            let moved = process::output(mv.arg(from).arg(to), b"", hour)?;
            let said = || Error::new(text::tail(&String::from_utf8_lossy(&moved.stderr), 3));
            moved.status.success().then_some(()).ok_or_else(said)
        }
        moved => Ok(moved?),
    }
}
