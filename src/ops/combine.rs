//! Merging two commits away from every checkout, and proving that a commit's content is on the base.

use super::{Repo, shelf};
use crate::document::{Plan, Source, ticks};
use crate::error::Result;
use crate::git::Conflict;
use crate::lane::Run;
use crate::store::Store;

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
        match resolve_ticks(repo, conflict)? {
            Some(bytes) => resolved.push((conflict.path.clone(), repo.git.write_blob(&bytes)?)),
            None => open.push(conflict.path.clone()),
        }
    }
    if merged.structural || resolved.is_empty() || !open.is_empty() {
        return Ok(Combined::Conflict(open));
    }
    repo.git.tree_with(&merged.tree, &resolved).map(Combined::Tree)
}

/// Merges the texts with every box open, then each box by itself.
fn resolve_ticks(repo: &Repo, conflict: &Conflict) -> Result<Option<Vec<u8>>> {
    let ([ancestor, Some(ours), Some(theirs)], true) =
        (&conflict.sides, conflict.path.to_lowercase().ends_with(".md"))
    else {
        return Ok(None);
    };
    let ids: Vec<&str> = [ours, theirs].into_iter().chain(ancestor).map(String::as_str).collect();
    let plans = repo
        .git
        .blobs(&ids)?
        .iter()
        .map(|bytes| shelf::parse(&conflict.path, bytes, &repo.config.headings))
        .collect::<Result<Vec<_>, _>>();
    let Ok([ours, theirs, ancestor @ ..]) = plans.as_deref() else { return Ok(None) };
    let ancestor = ancestor.first().map(|plan| &**plan);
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

/// Whether everything that `commit` adds is on the base, or has been. Unsure means no.
pub fn is_on_base(repo: &Repo, runs: &[Run], commit: &str, base: &str) -> Result<bool> {
    let git = &repo.git;
    let own_merge = runs
        .iter()
        .filter(|run| run.finish.as_deref() == Some(commit))
        .filter_map(|run| run.candidate.as_ref());
    // git may have collected a candidate that never landed.
    Ok(git.is_ancestor(commit, base)?
        || own_merge
            .into_iter()
            .any(|candidate| git.is_ancestor(&candidate.commit, base) == Ok(true))
        || super::review::has_merged(repo, runs, commit, base)
        || git.adds_nothing(base, commit)?
        || git.has_same_patch(base, commit)?)
}

/// The lane's newest finish that the base holds, if its history does not show that.
pub fn squashed(repo: &Repo, store: &Store, lane: &str, base: &str) -> Result<Option<String>> {
    let runs = store.runs(lane)?;
    let Some(finish) =
        runs.iter().rev().filter(|run| !run.is_live()).find_map(|run| run.finish.as_ref())
    else {
        return Ok(None);
    };
    let hidden =
        repo.git.is_ancestor(finish, base) == Ok(false) && is_on_base(repo, &runs, finish, base)?;
    Ok(hidden.then(|| finish.clone()))
}
