//! Moving the base to a commit, without touching what the user has not committed.

use std::collections::HashSet;
use std::fs;

use super::Repo;
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::{Docs, SECOND};
use crate::schedule::Base;
use crate::sys::files;
use crate::text;

/// `docs`: the documentation branch that `to` brings along.
pub fn base(repo: &Repo, base: &Base, to: &str, docs: Option<&Docs>) -> Result<()> {
    // git's list has the wrong folder for a submodule's checkout, and for one with a separate git folder.
    if repo.git.current_branch()?.as_ref() == Some(&base.branch) {
        return Checkout { git: &repo.git, from: &base.commit, to, docs }.advance();
    }
    let worktrees = repo.checkouts()?;
    match worktrees.iter().find(|listed| listed.branch.as_ref() == Some(&base.branch)) {
        Some(listed) if listed.prunable => Err(Error::new(format!(
            "{} is checked out in {}, which is gone",
            base.branch,
            listed.path.display()
        ))
        .next("bring it back, or run `git worktree prune`")),
        Some(listed) => {
            Checkout { git: &Git::at(&listed.path), from: &base.commit, to, docs }.advance()
        }
        None => {
            repo.take_turn("worktrees").and_then(|_turn| repo.git.advance_branch(&base.branch, to))
        }
    }
}

struct Checkout<'a> {
    git: &'a Git,
    from: &'a str,
    to: &'a str,
    docs: Option<&'a Docs>,
}

/// An uncommitted file that can give way with no byte lost, and what puts it back.
struct Adoption {
    path: String,
    index_entry: String,
    /// Set where the file itself is replaced.
    bytes: Option<Vec<u8>>,
}

impl Checkout<'_> {
    /// Looks first: a refused `git merge` would still lock the user's index and set `ORIG_HEAD`, at every retry.
    fn advance(&self) -> Result<()> {
        let git = self.git;
        // An editor's `git status` has the index for a moment.
        git.await_index(2 * SECOND)?;
        let edited: HashSet<String> = git.status()?.changes.into_iter().collect();
        let mut in_the_way =
            if edited.is_empty() { Vec::new() } else { git.changed(self.from, self.to)? };
        // A merge moves only a submodule's pointer, never its files.
        in_the_way.retain(|path| edited.contains(path) && !git.folder.join(path).is_dir());
        let (mut adopted, mut kept) = (Vec::new(), Vec::new());
        for path in in_the_way {
            match self.adoption(&path)? {
                Some(adoption) => adopted.push(adoption),
                None => kept.push(path),
            }
        }
        if !kept.is_empty() {
            return Err(Error::new(format!(
                "it would overwrite your uncommitted {} in {}",
                text::some(&kept),
                git.folder.display()
            ))
            .next("commit that, or move it away"));
        }
        let moved = adopted
            .iter()
            .try_for_each(|file| git.take_file(self.to, &file.path, file.bytes.is_some()))
            .and_then(|()| git.fast_forward(self.to));
        // Left staged, a plan's ticks could be committed without the work that they stand for.
        for file in adopted.iter().filter(|_| moved.is_err()) {
            file.bytes
                .iter()
                .try_for_each(|old| files::write(&git.folder.join(&file.path), old))?;
            git.set_index_entry(&file.path, &file.index_entry)?;
        }
        moved
    }

    fn adoption(&self, path: &str) -> Result<Option<Adoption>> {
        let (git, file) = (self.git, self.git.folder.join(path));
        if !file.symlink_metadata().is_ok_and(|meta| meta.is_file()) {
            return Ok(None);
        }
        let blob = |place: &str| git.blob_id(place, path);
        let (incoming, staged) = (blob(self.to)?, blob(":0")?);
        let docs = self.docs.filter(|docs| docs.files.iter().any(|file| file == path));
        let saved = docs.map(|docs| blob(&docs.commit)).transpose()?.flatten();
        let working = Some(git.store_file(path)?);
        let staged_elsewhere_too = [&blob(self.from)?, &incoming, &working].contains(&&staged)
            || (saved.is_some() && staged == saved);
        let replace = match () {
            () if incoming.is_none() || !staged_elsewhere_too => return Ok(None),
            () if working == incoming => false,
            // The documentation branch has the user's version, and the merge builds on it.
            () if working == saved => true,
            // The merge brings only what the user had; their later edits, such as the ports, stay as edits.
            () if incoming == saved => false,
            () => return Ok(None),
        };
        Ok(Some(Adoption {
            path: path.into(),
            index_entry: git.index_entry(path)?,
            bytes: replace.then(|| fs::read(&file)).transpose()?,
        }))
    }
}
