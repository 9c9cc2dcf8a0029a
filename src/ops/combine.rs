//! Merging two commits away from every checkout.

use super::{Repo, shelf};
use crate::document::{Plan, Source, ticks};
use crate::error::Result;
use crate::git::Conflict;
use crate::lane::Watch;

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

/// The version on a documentation branch that one side started from. The other side has added the same
/// document without that history, by a squash or by the user's own commit.
fn documented(repo: &Repo, path: &str, sides: [&str; 2]) -> Result<Option<String>> {
    let all = repo.reading_store()?.all::<Watch>()?.into_iter().filter_map(|watch| watch.docs);
    for docs in all.filter(|docs| docs.files.iter().any(|file| file == path)) {
        for side in sides {
            // git may have collected a branch that was given up.
            if let Ok(Some(shared)) = repo.git.merge_base(&docs.commit, side)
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
