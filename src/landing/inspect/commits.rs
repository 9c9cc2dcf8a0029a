//! Whether the row's commits hold what is not its own to land.

use std::collections::HashSet;

use super::evidence::{Evidence, finding};
use crate::error::Result;
use crate::git::Change;
use crate::lane::{Finding, FindingKind};
use crate::text;
use crate::workspace::placed;

pub fn private_files(evidence: &Evidence) -> Result<Vec<Finding>> {
    let Evidence { repo, span, base, .. } = evidence;
    let (git, private) = (&repo.git, placed::private(repo, &evidence.lane)?);
    let mut held = Vec::new();
    if !private.paths.is_empty() {
        let (written, objects) =
            (git.written(&span.finish, &span.known())?, git.objects(&span.finish, &span.known())?);
        for path in private.paths.iter().filter(|path| written.contains(*path)) {
            // The person may have committed it since.
            held.extend(git.blob_id(&base.commit, path)?.is_none().then(|| path.clone()));
        }
        let copies = private
            .blobs
            .iter()
            .filter(|(path, id)| objects.contains(id) && !written.contains(path));
        held.extend(copies.map(|(path, _)| format!("a copy of {path}")));
    }
    let secret = (!held.is_empty()).then(|| Finding {
        binding: true,
        ..Finding::new(
            FindingKind::PrivateFile,
            format!("a commit holds {}, which came from your checkout", text::some(&held)),
        )
    });

    let undeclared: HashSet<&str> = evidence.undeclared().into_iter().collect();
    let is_setups = |change: &&Change| {
        undeclared.contains(&*change.path)
            && private
                .setup
                .iter()
                .any(|(path, id)| *path == change.path && Some(id) == change.blobs[1].as_ref())
    };
    let made = evidence.changes.iter().filter(is_setups);
    let made: Vec<_> = made.map(|it| format!("{} has only what `setup` wrote", it.path)).collect();
    Ok(secret.into_iter().chain(finding(FindingKind::PrivateFile, &made)).collect())
}

pub fn foreign_commits(evidence: &Evidence) -> Result<Vec<Finding>> {
    Ok(finding(FindingKind::ForeignCommits, &[carried(evidence)?, undone(evidence)?].concat()))
}

/// Commits that the row has not made.
fn carried(evidence: &Evidence) -> Result<Vec<String>> {
    let Evidence { repo, span, base, .. } = evidence;
    if span.carried.is_empty() {
        return Ok(Vec::new());
    }
    let (named, base) = (text::some(&repo.git.describe(&span.carried)?), base.name());
    Ok(vec![format!("it brings {named}, which this row did not make and {base} does not have")])
}

/// What the base has gained or lost since the row began and the lane has taken in by history, but not by content.
fn undone(evidence: &Evidence) -> Result<Vec<String>> {
    let Evidence { repo, span, base, .. } = evidence;
    let git = &repo.git;
    let Some(fork) = span.fork().filter(|fork| **fork != span.before) else {
        return Ok(Vec::new());
    };
    // git may have collected a commit that the lane has rebased away.
    let Some(fork) = git.commit(fork)? else { return Ok(Vec::new()) };
    // A start that the lane still builds on and the base has dropped is among the carried commits.
    if git.is_ancestor(&fork, &span.finish)? && !git.is_ancestor(&fork, &span.before)? {
        return Ok(Vec::new());
    }
    let side = |commit: &str| git.scratch_commit(commit, &[&fork]);
    let again = git.merge_tree(&side(&span.before)?, &side(&span.finish)?)?;
    let mut paths = git.changed(&span.finish, &again.tree)?;
    let own: HashSet<&str> = evidence.paths().collect();
    paths.retain(|path| own.contains(&**path) && !evidence.plans.contains_key(path));
    // Lines that both sides have changed are the lane's to settle.
    for conflict in &again.conflicts {
        if paths.contains(&conflict.path) && !git.drops_more(conflict)? {
            paths.retain(|path| *path != conflict.path);
        }
    }
    let text = format!(
        "it undoes what has changed on {} meanwhile, in {}",
        base.name(),
        text::some(&paths)
    );
    Ok(Vec::from_iter((!paths.is_empty()).then_some(text)))
}

pub fn broken_tree(evidence: &Evidence) -> Result<Vec<Finding>> {
    let Evidence { repo, span, .. } = evidence;
    let mut marked = repo.git.newly_marked(&span.before, &span.finish)?;
    if marked.iter().any(|path| may_quote_markers(path)) {
        let contested = contested(evidence)?;
        marked.retain(|path| !may_quote_markers(path) || contested.contains(path));
    }
    let mut causes: Vec<_> =
        marked.iter().map(|path| format!("{path} has conflict markers")).collect();
    let links: Vec<_> = evidence.changes.iter().filter(|change| change.is_new_link).collect();
    if !links.is_empty() {
        let declared = repo.git.submodules(&span.finish)?;
        let stray = links.iter().filter(|link| !declared.contains(&link.path));
        causes.extend(
            stray.map(|link| format!("{} points to a repository that is no submodule", link.path)),
        );
    }
    Ok(finding(FindingKind::BrokenTree, &causes))
}

/// A test's input or a manual can show a conflict.
fn may_quote_markers(path: &str) -> bool {
    let path = path.to_lowercase();
    let mut words = path.split(['/', '.', '_', '-']);
    words.any(|word| {
        ["test", "tests", "testdata", "spec", "fixture", "fixtures", "doc", "docs", "md", "rst"]
            .contains(&word)
    })
}

/// The files that others have changed since the row began.
fn contested(evidence: &Evidence) -> Result<Vec<String>> {
    let Evidence { repo, span, base, run, .. } = evidence;
    let git = &repo.git;
    let start = span.fork().map(|fork| git.merge_base(fork, &base.commit)).transpose()?.flatten();
    let mut paths = git.changed(start.as_ref().unwrap_or(&span.before), &base.commit)?;
    // Other people's commits on a pull request may not have been fetched.
    if let Some((offer, pull)) = run.submission.offer.as_ref().zip(run.submission.pull.as_ref())
        && git.commit(&pull.head)?.is_some()
    {
        paths.extend(git.changed(&offer.finish, &pull.head)?);
    }
    Ok(paths)
}
