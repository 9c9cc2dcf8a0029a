//! Moving the base, or another branch of the user's, to a commit, without touching what the user has not committed.

use std::collections::HashSet;
use std::fs;

use super::half_done;
use crate::document::{Board, Source};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::lane::{Docs, SECOND};
use crate::repo::Repo;
use crate::schedule::Base;
use crate::sys::files;
use crate::text;

/// `docs`: the documentation branch that `to` brings along.
pub fn branch(repo: &Repo, base: &Base, to: &str, docs: Option<&Docs>) -> Result<()> {
    let advance = |git: &Git| Checkout { repo, git, base, to, docs }.advance();
    // git's list has the wrong folder for a submodule's checkout, and for one with a separate git folder.
    if repo.git.current_branch()?.as_ref() == Some(&base.branch) {
        return advance(&repo.git);
    }
    let worktrees = repo.checkouts()?;
    match worktrees.iter().find(|listed| listed.branch.as_ref() == Some(&base.branch)) {
        Some(listed) if listed.prunable => Err(Error::new(format!(
            "{} is checked out in {}, which is gone",
            base.branch,
            listed.path.display()
        ))
        .next("bring it back, or run `git worktree prune`")),
        Some(listed) => advance(&Git::at(&listed.path)),
        None => repo
            .own
            .take_turn("worktrees")
            .and_then(|_turn| repo.git.advance_branch(&base.branch, to)),
    }
}

struct Checkout<'a> {
    repo: &'a Repo,
    git: &'a Git,
    base: &'a Base,
    to: &'a str,
    docs: Option<&'a Docs>,
}

/// An uncommitted file that can give way with no byte lost, and what puts it back.
struct Adoption {
    path: String,
    index_entry: String,
    old: Vec<u8>,
    new: Vec<u8>,
}

impl Checkout<'_> {
    /// Looks first: a refused `git merge` would still lock the user's index and set `ORIG_HEAD`, at every retry.
    fn advance(&self) -> Result<()> {
        let git = self.git;
        // A task plan moves its branch without the merge lock.
        let _alone = self.repo.own.take_turn("advance")?;
        half_done::take_back(self.repo, git)?;
        // An editor's `git status` has the index for a moment.
        git.await_index(2 * SECOND)?;
        let status = git.status()?;
        // That may have been the user's `git switch`.
        if status.branch.as_ref() != Some(&self.base.branch) {
            return Err(Error::new(format!(
                "{} has just left {}",
                git.folder.display(),
                self.base.branch
            )));
        }
        let edited: HashSet<String> = status.changes.into_iter().collect();
        let mut in_the_way =
            if edited.is_empty() { Vec::new() } else { git.changed(&self.base.commit, self.to)? };
        // A merge moves only a submodule's pointer, never its files.
        in_the_way.retain(|path| edited.contains(path) && !git.folder.join(path).is_dir());
        // A lane that starts now would write its port into the board.
        let _turn =
            (!in_the_way.is_empty()).then(|| self.repo.own.take_turn("board")).transpose()?;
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
        let adopt = |file: &Adoption| {
            git.stage_from(self.to, &file.path)?;
            files::write(&git.folder.join(&file.path), &file.new)
        };
        let moved = adopted
            .iter()
            .try_for_each(adopt)
            .and_then(|()| half_done::fast_forward(self.repo, git, &self.base.commit, self.to));
        // Left staged, a plan's ticks could be committed without the work that they stand for.
        for file in adopted.iter().filter(|_| moved.is_err()) {
            files::write(&git.folder.join(&file.path), &file.old)?;
            git.set_index_entry(&file.path, &file.index_entry)?;
        }
        moved
    }

    fn adoption(&self, path: &str) -> Result<Option<Adoption>> {
        let (git, file) = (self.git, self.git.folder.join(path));
        let blob = |place: &str| git.blob_id(place, path);
        let is_file = file.symlink_metadata().is_ok_and(|meta| meta.is_file());
        let (true, Some(incoming)) = (is_file, blob(self.to)?) else { return Ok(None) };
        let docs = self.docs.filter(|docs| docs.files.iter().any(|file| file == path));
        let saved = docs.map(|docs| blob(&docs.commit)).transpose()?.flatten();
        let (committed, staged, working) =
            (blob(&self.base.commit)?, blob(":0")?, git.store_file(path)?);
        // The versions that history keeps.
        let known: Vec<&String> = committed.iter().chain(&saved).chain([&incoming]).collect();
        if staged != committed && !staged.is_some_and(|id| id == working || known.contains(&&id)) {
            return Ok(None);
        }
        let old = fs::read(&file)?;
        let new = match saved.as_ref() {
            _ if working == incoming => Some(old.clone()),
            // The documentation branch has the user's version, and the merge builds on it.
            Some(saved) if *saved == working => Some(git.checked_out(&incoming, path)?),
            // The merge brings only what the user had; their later edits stay as edits.
            Some(saved) if *saved == incoming => Some(old.clone()),
            _ => self.carry_ports(path, &old, &known, &incoming)?,
        };
        let index_entry = git.index_entry(path)?;
        Ok(new.map(|new| Adoption { path: path.into(), index_entry, old, new }))
    }

    /// The `incoming` board with the ports of `bytes`, if they are all that it adds to a `known` version.
    fn carry_ports(
        &self,
        path: &str,
        bytes: &[u8],
        known: &[&String],
        incoming: &str,
    ) -> Result<Option<Vec<u8>>> {
        let parse = |bytes: &[u8]| {
            Source::decode(path, bytes)
                .ok()
                .map(|source| Board::parse(source, &self.repo.config.headings))
        };
        let Some(own) = parse(bytes).filter(|board| !board.rows.is_empty()) else {
            return Ok(None);
        };
        let with_ports = |blob: &str| -> Result<_> {
            Ok(parse(&self.git.checked_out(blob, path)?).map(|board| board.with_ports_of(&own)))
        };
        for blob in known {
            if with_ports(blob)?.as_deref() == Some(bytes) {
                return with_ports(incoming);
            }
        }
        Ok(None)
    }
}
