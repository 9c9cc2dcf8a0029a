//! Copying untracked files from the user's checkout into a worktree, where git is to ignore them.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;

use super::exclude;
use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::repo::Repo;
use crate::sys::{files, modes};
use crate::text;

pub const FILE: &str = ".worktreeinclude";

/// With more copies than these, an ignored folder is excluded as a whole: git tries every pattern on every path.
const MANY: usize = 100;

/// The files that `.worktreeinclude` names.
pub fn named(repo: &Repo) -> Result<Vec<String>> {
    let patterns = repo.checkout().join(FILE);
    if files::is_there(&patterns)? {
        repo.git.untracked_matching(&patterns)
    } else {
        Ok(Vec::new())
    }
}

/// Those of `paths` that can be copied. A file that is already there stays as it is.
pub fn lacking(to: &Git, mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths.dedup();
    paths.retain(|path| {
        let target = to.folder.join(path);
        // A folder that is a link in the lane would lead the copy out of it.
        !path.ends_with('/')
            && target.symlink_metadata().is_err()
            && files::resolve(&target).starts_with(&to.folder)
    });
    paths
}

/// `paths`: as `lacking` gave them.
pub fn copy(repo: &Repo, to: &Git, paths: &[String]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    // Also what `.gitignore` names, since a lane can change that file.
    exclude::add(repo, &to.folder, &shortened(repo, paths)?)?;
    if let bare @ [_, ..] = &to.unignored(paths)?[..] {
        return Err(Error::new(format!(".gitignore lets git commit {}", text::some(bare)))
            .next(format!("ignore it, or take it out of {FILE}")));
    }
    for path in paths {
        copy_one(repo.checkout(), &to.folder, Path::new(path))
            .context(format_args!("cannot copy {path}"))?;
    }
    Ok(())
}

fn shortened(repo: &Repo, paths: &[String]) -> Result<Vec<String>> {
    let mut paths = paths.to_vec();
    if paths.len() > MANY {
        for folder in repo.git.ignored()?.into_iter().filter(|entry| entry.ends_with('/')) {
            if paths.iter().filter(|path| path.starts_with(&folder)).count() > MANY {
                paths.retain(|path| !path.starts_with(&folder));
                paths.push(folder);
            }
        }
    }
    Ok(paths)
}

/// A file may be guarded by nothing but its folders' modes.
fn copy_one(from: &Path, to: &Path, path: &Path) -> io::Result<()> {
    let (source, target) = (from.join(path), to.join(path));
    files::make_parent(&target)?;
    for folder in path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()) {
        modes::narrow(&to.join(folder), &from.join(folder))?;
    }
    if source.is_symlink() {
        return symlink(files::resolve(&source), &target);
    }
    let mut original = File::open(&source)?;
    let mut copy = File::options().write(true).create_new(true).mode(0o600).open(&target)?;
    io::copy(&mut original, &mut copy)?;
    fs::set_permissions(&target, modes::like(&original.metadata()?, &copy.metadata()?))
}
