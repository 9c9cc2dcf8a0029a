//! herdlane's own commits in a task plan's lane.

use super::runner::Runner;
use crate::error::{Error, Result};
use crate::workspace::{placed, private};

/// Commits all but placed files and `setup`'s changes, and concludes a merge. False if there was nothing.
pub fn work(runner: &Runner, message: &str) -> Result<bool> {
    let Runner { repo, lane, git, .. } = runner;
    let secrets = placed::private(repo, lane)?;
    // An agent may have staged one by force.
    let mut staged = git.status()?.changes;
    staged.retain(|path| secrets.paths.contains(path));
    git.unstage(&not_committed(runner, staged)?)?;

    let (setups, own) = private::split(repo, lane, git.status()?.changes)?;
    if let Some((path, placed)) = secrets.leak(git, &not_committed(runner, own)?)? {
        return Err(Error::new(match path == placed {
            true => format!("{path} comes from the user's checkout; let git ignore it again"),
            false => format!("{path} is a copy of the private {placed}; delete it"),
        }));
    }
    // The other side of a merge may have committed the very same change.
    let merged = if git.is_merging()? { git.changed("HEAD", "MERGE_HEAD")? } else { Vec::new() };
    git.commit_all(message, &Vec::from_iter(setups.into_iter().filter(|it| !merged.contains(it))))
}

/// Those of `paths` that neither side of the commit has yet.
fn not_committed(runner: &Runner, paths: Vec<String>) -> Result<Vec<String>> {
    let names =
        paths.iter().flat_map(|path| ["HEAD", "MERGE_HEAD"].map(|at| format!("{at}:{path}")));
    let blobs = runner.git.blob_ids(&Vec::from_iter(names))?;
    let new = paths.into_iter().zip(blobs.chunks(2)).filter(|(_, blobs)| *blobs == [None, None]);
    Ok(new.map(|(path, _)| path).collect())
}
