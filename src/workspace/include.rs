//! Copying the files that `.worktreeinclude` names, and keeping what herdlane places out of commits.

use std::fs;
use std::io::Write;

use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::repo::Repo;
use crate::sys::files;
use crate::text;

pub const FILE: &str = ".worktreeinclude";

/// A file that is already there stays as it is.
pub fn copy(repo: &Repo, to: &Git) -> Result<()> {
    let patterns = repo.checkout().join(FILE);
    if !files::is_there(&patterns)? {
        return Ok(());
    }
    let mut paths = repo.git.untracked_matching(&patterns)?;
    paths.retain(|path| {
        let target = to.folder.join(path);
        // A folder that is a link in the lane would lead the copy out of it.
        !path.ends_with('/')
            && target.symlink_metadata().is_err()
            && files::resolve(&target).starts_with(&to.folder)
    });
    exclude(repo, to, &paths)?;
    for path in paths {
        let (source, target) = (repo.checkout().join(&path), to.folder.join(&path));
        let copy = |_| match source.is_symlink() {
            true => std::os::unix::fs::symlink(files::resolve(&source), &target),
            false => fs::copy(&source, &target).map(drop),
        };
        files::make_parent(&target).and_then(copy).context(format_args!("cannot copy {path}"))?;
    }
    Ok(())
}

/// Makes git ignore these paths of `git`'s worktree.
pub fn exclude(repo: &Repo, git: &Git, paths: &[String]) -> Result<()> {
    let _turn = repo.own.take_turn("exclude")?;
    let literal = |path: &String| {
        path.chars()
            .flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    let lines: String =
        git.unignored(paths)?.iter().map(|path| format!("\n/{}\n", literal(path))).collect();
    if lines.is_empty() {
        return Ok(());
    }
    files::append(&repo.common.join("info/exclude"))?.write_all(lines.as_bytes())?;
    match &git.unignored(paths)?[..] {
        [] => Ok(()),
        bare => Err(Error::new(format!(".gitignore lets git commit {}", text::some(bare)))
            .next(format!("ignore it, or take it out of {FILE}"))),
    }
}
