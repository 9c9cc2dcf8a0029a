//! The board that `tasks run` makes of a plan: its lane, where that is cut from, and where it lands.

use super::naming;
use crate::config::Merge;
use crate::document::tasks::InjectionMode;
use crate::error::{Error, Result};
use crate::history::proof;
use crate::lane::{Lane, MINUTE, Run, TaskBoard, Time, Watch};
use crate::plans::tasks::{Tracker, own_branch};
use crate::repo::Repo;
use crate::store::Store;

pub struct Options {
    pub merge: Option<Merge>,
    pub permission_mode: Option<String>,
    pub inject: Option<InjectionMode>,
    /// For tasks that name no model and no agent.
    pub model: Option<String>,
    /// On the base too, the result goes straight to the branch.
    pub any_branch: bool,
    /// How long to wait for checks. Zero: not at all.
    pub ci_timeout: Option<Time>,
    pub ci_attempts: Option<u32>,
}

pub const CI_TIMEOUT: Time = 20 * MINUTE;
const CI_ATTEMPTS: u32 = 2;

/// `begun`: a run that is under way. What the options do not name stays as that has it.
pub fn choose(
    repo: &Repo,
    store: &Store,
    tracker: &Tracker,
    begun: Option<&Run>,
    options: &Options,
) -> Result<Watch> {
    let refs = repo.git.refs()?;
    let base =
        repo.under(&Watch { merge: Some(Merge::Ask), ..Watch::default() }).base(&refs)?.branch;
    let mut watch = begun.map_or(Ok(Watch::default()), |run| store.watch(&run.board))?;
    let mut tasks =
        watch.tasks.take().map_or_else(|| new_board(repo, store, tracker, &base), Ok)?;
    let mut merge = options.merge;
    if let Some((run, gone)) = begun.zip(own_branch::missing(repo, &watch)?) {
        tasks.from = successor(repo, run)?.ok_or_else(|| own_branch::stranded(run, &gone))?;
        // Nobody has asked for this run to reach the base by itself.
        merge = merge.or(Some(Merge::Ask));
    }
    if watch.merge.is_none() || merge.is_some() || options.any_branch {
        let merge = merge.unwrap_or(repo.config.merge);
        // Tasks on a branch of the user's own need nobody's word to reach it. The merge mode is about the base.
        let lands_on_own_branch =
            if tasks.from == base { options.any_branch } else { merge == Merge::Ask };
        watch.base = lands_on_own_branch.then(|| tasks.from.clone());
        watch.merge = Some(if lands_on_own_branch { Merge::Auto } else { merge });
        tasks.follows = !lands_on_own_branch && tasks.from != base;
    }
    tasks.model = options.model.clone().unwrap_or(tasks.model);
    tasks.inject = options.inject.or(tasks.inject);
    tasks.ci_timeout = options.ci_timeout.or(tasks.ci_timeout);
    let ci_attempts = options.ci_attempts.or(watch.max_repairs).unwrap_or(CI_ATTEMPTS);
    Ok(Watch {
        max_repairs: (watch.merge == Some(Merge::Pr)).then_some(ci_attempts),
        permission_mode: options.permission_mode.clone().or(watch.permission_mode),
        tasks: Some(tasks),
        contact: Default::default(),
        ..watch
    })
}

/// The checkout's branch, if it has all that the lane was cut from. Any other would get a deleted branch's commits.
fn successor(repo: &Repo, run: &Run) -> Result<Option<String>> {
    let head = repo.git.head()?;
    let fork = run.fork.as_ref();
    let has_fork = fork.map_or(Ok(true), |fork| proof::is_on_base(repo, &[], fork, &head))?;
    Ok(repo.git.current_branch()?.filter(|_| has_fork))
}

fn new_board(repo: &Repo, store: &Store, tracker: &Tracker, base: &str) -> Result<TaskBoard> {
    let (git, plan) = (&repo.git, &tracker.plan.source.file);
    let detached =
        || Error::new("the checkout is on no branch").next("switch to one with `git switch`");
    let from = git.current_branch()?.ok_or_else(detached)?;
    if let Some(branch) = tracker.branch_missing_from(repo, &git.head()?)? {
        return Err(Error::new(format!(
            "the ticked tasks were run on {branch}, which {from} lacks"
        ))
        .next(format!("switch to {branch}, or delete it and the ticks")));
    }
    if let Some(kept) = store.all::<Lane>()?.iter().find(|lane| lane.board == *plan) {
        let why = kept.kept.as_ref().map_or("it has not been cleaned up", |kept| &kept.why);
        return Err(Error::new(format!(
            "lane {} of this plan's last run is still there: {why}",
            kept.name
        ))
        .next("see to that, then `herdlane clean`"));
    }
    let (lane, branch) = naming::choose(repo, store, plan, &tracker.stub, from == base)?;
    if let Some(tip) = git.commit(&format!("refs/heads/{branch}"))?
        && !git.is_ancestor(&tip, "HEAD")?
    {
        return Err(Error::new(format!("{branch} has commits that {from} lacks"))
            .next("merge, rename or delete that branch, then run the plan again"));
    }
    Ok(TaskBoard { lane, branch, from, ..TaskBoard::default() })
}
