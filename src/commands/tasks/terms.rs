//! The board that `tasks run` makes of a plan: its lane, where that is cut from, and where it lands.

use crate::config::Merge;
use crate::document::tasks::InjectionMode;
use crate::error::{Error, Result};
use crate::lane::{Lane, TaskBoard, Time, Watch};
use crate::plans::tasks::Tracker;
use crate::repo::Repo;
use crate::store::Store;
use crate::workspace::branch;

pub struct Options {
    pub merge: Option<Merge>,
    pub permission_mode: Option<String>,
    pub inject: Option<InjectionMode>,
    /// For tasks that name no model and no agent.
    pub model: Option<String>,
    /// On the base too, the result goes straight to the branch.
    pub any_branch: bool,
    /// How long to wait for checks. Zero: not at all.
    pub ci_timeout: Time,
    pub ci_attempts: u32,
}

/// `begun`: the record of a run that is under way. What the options do not name stays as it has it.
pub fn choose(
    repo: &Repo,
    store: &Store,
    tracker: &Tracker,
    begun: Option<Watch>,
    options: &Options,
) -> Result<Watch> {
    let refs = repo.git.refs()?;
    let base =
        repo.under(&Watch { merge: Some(Merge::Ask), ..Watch::default() }).base(&refs)?.branch;
    let mut watch = begun.unwrap_or_default();
    let mut tasks =
        watch.tasks.take().map_or_else(|| new_board(repo, store, tracker, &base), Ok)?;
    if watch.merge.is_none() || options.merge.is_some() || options.any_branch {
        let merge = options.merge.unwrap_or(repo.config.merge);
        // Tasks on a branch of the user's own need nobody's word to reach it. The merge mode is about the base.
        let in_place = if tasks.from == base { options.any_branch } else { merge == Merge::Ask };
        watch.base = in_place.then(|| tasks.from.clone());
        watch.merge = Some(if in_place { Merge::Auto } else { merge });
        tasks.follows = !in_place && tasks.from != base;
    }
    tasks.model = options.model.clone().unwrap_or(tasks.model);
    tasks.inject = options.inject.or(tasks.inject);
    Ok(Watch {
        max_repairs: (watch.merge == Some(Merge::Pr)).then_some(options.ci_attempts),
        permission_mode: options.permission_mode.clone().or(watch.permission_mode),
        tasks: Some(tasks),
        contact: Default::default(),
        ..watch
    })
}

fn new_board(repo: &Repo, store: &Store, tracker: &Tracker, base: &str) -> Result<TaskBoard> {
    let git = &repo.git;
    let detached =
        || Error::new("the checkout is on no branch").next("switch to one with `git switch`");
    let from = git.current_branch()?.ok_or_else(detached)?;
    if let Some(branch) = tracker.branch_missing_from(repo, &git.head()?)? {
        return Err(Error::new(format!(
            "the ticked tasks were run on {branch}, which {from} lacks"
        ))
        .next(format!("switch to {branch}, or delete it and the ticks")));
    }
    let lanes = store.all::<Lane>()?;
    if let Some(kept) = lanes.iter().find(|lane| lane.board == tracker.plan.source.file) {
        let why = kept.kept.as_ref().map_or("it has not been cleaned up", |kept| &kept.why);
        return Err(Error::new(format!(
            "lane {} of this plan's last run is still there: {why}",
            kept.name
        ))
        .next("see to that, then `herdlane clean`"));
    }
    let lane = lane_name(&tracker.stub, &lanes);
    let branch = if from == base {
        format!("feat/{}", tracker.stub)
    } else {
        branch::name(&git.refs()?, &lane)
    };
    if let Some(tip) = git.commit(&format!("refs/heads/{branch}"))?
        && !git.is_ancestor(&tip, "HEAD")?
    {
        return Err(Error::new(format!("{branch} has commits that {from} lacks"))
            .next("merge, rename or delete that branch, then run the plan again"));
    }
    Ok(TaskBoard { lane, branch, from, ..TaskBoard::default() })
}

/// As close to the stub as a lane's name can be, and not that of any of `lanes`.
fn lane_name(stub: &str, lanes: &[Lane]) -> String {
    let stem =
        stub.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "-");
    let lead = if stem.starts_with(|c: char| c.is_ascii_lowercase()) { "" } else { "plan-" };
    let stem = format!("{:.26}", format!("{lead}{stem}"));
    let mut names =
        std::iter::once(stem.clone()).chain((2..).map(|number| format!("{stem}-{number}")));
    names.find(|name| lanes.iter().all(|lane| lane.name != *name)).unwrap_or_default()
}
