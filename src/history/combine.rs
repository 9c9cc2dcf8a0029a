//! Merging two commits away from every checkout.

use crate::commit::CommitId;
use crate::document::{Plan, Source, ticks};
use crate::error::Result;
use crate::git::Conflict;
use crate::lane::Watch;
use crate::repo::Repo;

pub enum Combined {
    Tree(String),
    /// The files, where git names any.
    Conflict(Vec<String>),
}

/// Conflicts that are only ticks in a plan resolve themselves.
pub fn combine(repo: &Repo, ours: &str, theirs: &str) -> Result<Combined> {
    let merged = repo.git.merge_tree(ours, theirs)?;
    if merged.clean {
        return Ok(Combined::Tree(merged.tree));
    }
    let (mut resolved, mut open) = (Vec::new(), Vec::new());
    for conflict in &merged.conflicts {
        let ancestor = match &conflict.sides[0] {
            None => documented(repo, &conflict.path, [ours, theirs])?,
            known => known.clone(),
        };
        match resolve_ticks(repo, conflict, &ancestor)? {
            Some(bytes) => resolved.push((conflict.path.clone(), repo.git.write_blob(&bytes)?)),
            None => open.push(conflict.path.clone()),
        }
    }
    if merged.structural || resolved.is_empty() || !open.is_empty() {
        return Ok(Combined::Conflict(open));
    }
    repo.git.tree_with(&merged.tree, &resolved).map(Combined::Tree)
}

/// A commit that holds both: one of them, or else their merge. `None` if they conflict.
/// `stand_in` is merged in place of `theirs`, where git must see past a squash.
pub fn join(
    repo: &Repo,
    ours: &CommitId,
    theirs: &CommitId,
    stand_in: &str,
    message: &str,
) -> Result<Option<CommitId>> {
    for (older, newer) in [(theirs, ours), (ours, theirs)] {
        if older == newer || repo.git.is_ancestor(older, newer)? {
            return Ok(Some(newer.clone()));
        }
    }
    match combine(repo, ours, stand_in)? {
        Combined::Tree(tree) => repo.git.commit_tree(&tree, &[ours, theirs], message).map(Some),
        Combined::Conflict(_) => Ok(None),
    }
}

/// The version on a documentation branch that one side started from. The other side has added the same
/// document without that history, by a squash or by the user's own commit.
fn documented(repo: &Repo, path: &str, sides: [&str; 2]) -> Result<Option<String>> {
    let all = repo.own.reading_store()?.all::<Watch>()?.into_iter().filter_map(|watch| watch.docs);
    for docs in all.filter(|docs| docs.files.iter().any(|file| file == path)) {
        for side in sides {
            // git may have collected a branch that was given up.
            if repo.git.commit(&docs.commit)?.is_some()
                && let Some(shared) = repo.git.merge_base(&docs.commit, side)?
                && let Some(blob) = repo.git.blob_id(&shared, path)?
            {
                return Ok(Some(blob));
            }
        }
    }
    Ok(None)
}

/// Merges the texts with every box open, then each box by itself.
fn resolve_ticks(
    repo: &Repo,
    conflict: &Conflict,
    ancestor: &Option<String>,
) -> Result<Option<Vec<u8>>> {
    let ([_, Some(ours), Some(theirs)], true) =
        (&conflict.sides, conflict.path.to_lowercase().ends_with(".md"))
    else {
        return Ok(None);
    };
    let ids: Vec<&str> = [ours, theirs].into_iter().chain(ancestor).map(String::as_str).collect();
    let plans = repo
        .git
        .blobs(&ids)?
        .iter()
        .map(|bytes| Plan::decode(&conflict.path, bytes, &repo.config.headings))
        .collect::<Result<Vec<_>, _>>();
    let Ok([ours, theirs, ancestor @ ..]) = plans.as_deref() else { return Ok(None) };
    let ancestor = ancestor.first();
    let text = repo.git.merge_texts(
        &ancestor.map(ticks::blank).unwrap_or_default(),
        &ticks::blank(ours),
        &ticks::blank(theirs),
    )?;
    let merged =
        text.map(|text| Plan::parse(Source::new(&conflict.path, text), &repo.config.headings));
    Ok(merged
        .and_then(|merged| ticks::restore(&merged, ancestor, ours, theirs))
        .map(|text| ours.source.encode(&text)))
}
