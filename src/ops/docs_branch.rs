//! `run --docs-branch`: lanes start from a plan or board that the base does not have yet.

use std::path::Path;

use super::Repo;
use super::shelf::Shelf;
use crate::document::{Plan, ticks};
use crate::error::{Error, Result};
use crate::lane::{Docs, Run, Watch};
use crate::schedule::{Base, Snapshot};
use crate::sys;

/// The documentation branch, until a row that started from it has landed.
pub fn pending(repo: &Repo, watch: &Watch, runs: &[Run], base: &Base) -> Result<Option<Docs>> {
    let Some(docs) = &watch.docs else { return Ok(None) };
    let mut shelf = Shelf::new(&repo.git, &repo.config.headings);
    // A squash hides the commit from the history, but not the ticks of the row that brought it.
    for run in runs
        .iter()
        .filter(|run| run.board == docs.board && run.started_at >= docs.at && run.finish.is_some())
    {
        let plan =
            if run.is_live() { shelf.one(&base.commit, &run.plan)? } else { return Ok(None) };
        if plan
            .and_then(Result::ok)
            .is_some_and(|plan| run.phases.iter().all(|phase| plan.is_done(phase)))
        {
            return Ok(None);
        }
    }
    Ok(Some(docs.clone())
        .filter(|docs| repo.git.is_ancestor(&docs.commit, &base.commit) == Ok(false)))
}

/// The board's plans that say something else in the checkout than where lanes would start. Ticks do not count.
pub fn differing(repo: &Repo, snapshot: &Snapshot) -> Result<Vec<String>> {
    let linked: std::collections::BTreeSet<&String> =
        snapshot.board.rows.iter().filter_map(|row| row.plan.as_ref()).collect();
    let mut paths = Vec::new();
    for path in linked {
        let Ok(Some(source)) = repo.source(path) else { continue };
        let differs = |known: &Plan| {
            known.source.text != source.text
                && !ticks::blank(known).lines().eq(ticks::blank(&Plan::parse(
                    source.clone(),
                    &repo.config.headings,
                ))
                .lines())
        };
        if snapshot.plan(path).is_none_or(differs) {
            paths.push(path.clone());
        }
    }
    Ok(paths)
}

/// Commits the documents on their own branch. The user's checkout, index and branch stay as they are.
pub fn commit(repo: &Repo, snapshot: &Snapshot) -> Result<Option<Docs>> {
    let (git, base, board) = (&repo.git, &snapshot.base, snapshot.path());
    let earlier = pending(repo, &snapshot.watch, &snapshot.runs, base)?;
    let parent = earlier.as_ref().map_or(&base.commit, |docs| &docs.commit);
    let mut files = differing(repo, snapshot)?;
    // A checkout that has not seen the base's latest version of a plan would undo it.
    for path in &files {
        if let [Some(on_base), known] =
            &git.blob_ids(&[format!("{}:{path}", base.commit), format!("HEAD:{path}")])?[..]
            && known.as_ref() != Some(on_base)
            && !git.is_ancestor(&base.commit, "HEAD")?
        {
            return Err(Error::new(format!("{path} differs both here and on {}", base.name()))
                .next(format!("merge {} into your branch first", base.name())));
        }
    }
    if git.blob_ids(&[format!("{parent}:{board}")])? == [None] {
        files.push(board.into());
    }
    if files.is_empty() {
        return Ok(earlier);
    }
    let blobs = files
        .iter()
        .map(|path| Ok((path.clone(), git.store_file(path)?)))
        .collect::<Result<Vec<_>>>()?;
    let commit = git.commit_tree(
        &git.tree_with(parent, &blobs)?,
        &[parent],
        &format!("Add {}", crate::text::some(&files)),
    )?;
    let branch = match &earlier {
        Some(docs) => docs.branch.clone(),
        None => {
            let folder = Path::new(board)
                .parent()
                .and_then(Path::file_name)
                .unwrap_or("board".as_ref())
                .to_string_lossy();
            let name: String =
                folder.chars().map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
            let refs = git.refs()?;
            let mut names = (1..)
                .map(|n| if n == 1 { format!("docs/{name}") } else { format!("docs/{name}-{n}") });
            names.find(|name| refs.branch(name).is_none()).unwrap_or_default()
        }
    };
    git.set_branch(&branch, earlier.as_ref().map(|docs| docs.commit.as_str()), &commit)?;
    files.extend(earlier.into_iter().flat_map(|docs| docs.files));
    Ok(Some(Docs { board: board.into(), branch, commit, files, at: sys::now() }))
}
