//! The names of a run's lane and branch.

use crate::error::{Error, Result};
use crate::lane::{Lane, Watch};
use crate::repo::Repo;
use crate::store::Store;
use crate::text;
use crate::workspace::branch;

/// A lane and a branch that no other run has. `on_base`: the branch is one for people to merge.
pub fn choose(
    repo: &Repo,
    store: &Store,
    plan: &str,
    stub: &str,
    on_base: bool,
) -> Result<(String, String)> {
    let lanes = store.all::<Lane>()?.into_iter();
    let (mut names, mut branches): (Vec<_>, Vec<_>) =
        lanes.map(|lane| (lane.name, lane.branch)).unzip();
    // A run that has only just started has chosen its lane, and not yet recorded it.
    for (board, watch) in store.starting_with::<Watch>("")? {
        if let Some(tasks) = watch.tasks
            && board != plan
            && repo.own.is_watched(&board)?
        {
            names.push(tasks.lane);
            branches.push(tasks.branch);
        }
    }
    let lane = unused(&lane_stem(stub), &names);
    let stem =
        if on_base { format!("feat/{stub}") } else { branch::name(&repo.git.refs()?, &lane) };
    let branch = unused(&stem, &branches);
    require_usable(repo, &branch)?;
    Ok((lane, branch))
}

/// As close to the stub as a lane's name can be.
fn lane_stem(stub: &str) -> String {
    let stem =
        stub.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let lead = if stem.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "plan-" };
    format!("{:.26}", format!("{lead}{stem}"))
}

fn unused(stem: &str, taken: &[String]) -> String {
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    let mut names = std::iter::once(stem.into()).chain(numbered);
    names.find(|name| !taken.contains(name)).unwrap_or_default()
}

fn require_usable(repo: &Repo, branch: &str) -> Result<()> {
    if !repo.git.is_branch_name(branch)? {
        return Err(Error::new(format!("git allows no branch named {branch}"))
            .next("give the plan another `stub` in its header, or another file name"));
    }
    if let Some(other) = repo.git.refs()?.in_the_way_of(branch) {
        return Err(Error::new(format!(
            "git cannot make {branch} while there is a branch {other}"
        ))
        .next(format!("rename it with `git branch -m {} NAME`", text::quoted(other))));
    }
    match repo.checkouts()?.iter().find(|listed| listed.branch.as_deref() == Some(branch)) {
        Some(listed) => {
            Err(Error::new(format!("{branch} is checked out in {}", listed.path.display()))
                .next("rename that branch, or remove that worktree"))
        }
        None => Ok(()),
    }
}
