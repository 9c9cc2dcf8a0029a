//! Which commits and changes are a finished row's own.

use std::collections::HashSet;

use super::combine::{Combined, combine};
use super::proof;
use crate::commit::CommitId;
use crate::error::Result;
use crate::lane::{Lane, Run, SECOND};
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;

pub struct Span {
    /// The row, after those of its lane that were opened again and land with it.
    pub runs: Vec<Run>,
    pub finish: CommitId,
    /// What the finish may build on: the base, the lane's earlier rows, documents, and the branch that it was cut from.
    pub known: Vec<CommitId>,
    /// The commit that the lane would have without this work.
    pub before: CommitId,
    /// The commits that are neither known nor the row's own, newest first.
    pub carried: Vec<CommitId>,
}

/// `run`, after the rows that land with it.
pub fn landing_with(store: &Store, run: &Run) -> Result<Vec<Run>> {
    let mut runs = store.runs(&run.lane)?;
    runs.retain(|other| other.started_at < run.started_at && other.open().is_some());
    runs.push(run.clone());
    Ok(runs)
}

/// The commits of `finish` that the base has once had, that are from before `run` began, or that were made in another
/// lane or in the user's checkout. `base`: its ref.
fn foreign(
    repo: &Repo,
    store: &Store,
    run: &Run,
    finish: &str,
    known: &[CommitId],
    base: &str,
) -> Result<Vec<CommitId>> {
    let (git, tips) = (&repo.git, repo.git.former_tips(base)?);
    let known: Vec<&str> = known.iter().map(|commit| &**commit).collect();
    let mut older: Vec<&str> =
        known.iter().copied().chain(tips.iter().map(String::as_str)).collect();
    let mut since_start = older.clone();
    since_start.extend(run.fork.as_deref());
    // A worktree that was adopted is meant to be built on, and so is a lane's own earlier work, which its ticks show.
    let Lane { branch: own, made, .. } = store.existing(&*run.lane)?;
    if let Some(fork) = run.fork.as_ref().filter(|_| made)
        && !git.written(fork, &older)?.contains(&run.plan)
    {
        older.push(fork);
    }
    let (lanes, users) = (store.all::<Lane>()?, git.current_branch()?);
    let others = lanes.iter().map(|lane| &*lane.branch).chain(users.as_deref());
    let mut elsewhere = git.made_on(&others.filter(|branch| *branch != own).collect::<Vec<_>>())?;
    elsewhere.extend(git.borrowed(finish, &since_start, &own, run.started_at / SECOND)?);

    // What people push to its pull request is meant for it.
    if let Some(pull) = &run.submission.pull {
        git.commits(&pull.head, &known)?.iter().for_each(|commit| _ = elsewhere.remove(commit));
    }

    let new: HashSet<_> = git.commits(finish, &older)?.into_iter().collect();
    let mut commits = git.commits(finish, &known)?;
    commits.retain(|commit| !new.contains(commit) || elsewhere.contains(commit));
    Ok(commits)
}

impl Span {
    pub fn of(
        repo: &Repo,
        store: &Store,
        run: &Run,
        finish: &CommitId,
        base: &Base,
    ) -> Result<Self> {
        let (git, watch, runs) = (&repo.git, store.watch(&run.board)?, landing_with(store, run)?);
        let (reference, base) = (&base.reference, &base.commit);
        let mut known = vec![base.clone()];
        known.extend(proof::squashed(repo, store, &run.lane, finish, base)?);
        let earlier = store.runs(&run.lane)?.into_iter().rev();
        let mut earlier = earlier.filter(|other| other.started_at < runs[0].started_at);
        known.extend(earlier.find_map(|other| Some(other.finished()?.commit.clone())));
        if let Some(docs) = watch.docs {
            known.extend(git.commit(&docs.commit)?);
        }
        // That branch may have followed the lane since, so only what it had at the start counts.
        if let Some((tasks, fork)) = watch.tasks.zip(runs[0].fork.as_ref())
            && let Some(from) = git.commit(&format!("refs/heads/{}", tasks.from))?
        {
            known.extend(git.merge_base(fork, &from)?);
        }
        let foreign = foreign(repo, store, &runs[0], finish, &known, reference)?;
        let carried = git.unpicked(&foreign, base)?;
        // The base has them all in another form, as after `git pull --rebase`.
        if carried.is_empty() {
            known.extend(foreign.into_iter().next());
        }
        let mut before = git.merge_base(base, finish)?.unwrap_or(base.clone());
        for other in &known[1..] {
            let Some(shared) = git.merge_base(other, finish)? else { continue };
            if git.is_ancestor(&before, &shared)? {
                before = shared;
            } else if !git.is_ancestor(&shared, &before)? {
                let tree = match combine(repo, &before, &shared)? {
                    Combined::Tree(tree) => tree,
                    // The lane has settled the conflict, and that is part of its work.
                    Combined::Conflict(_) => git.merge_tree(&before, &shared)?.tree,
                };
                before = git.scratch_commit(&tree, &[&before, &shared])?;
            }
        }
        Ok(Self { runs, finish: finish.clone(), known, before, carried })
    }

    pub fn known(&self) -> Vec<&str> {
        self.known.iter().map(|commit| &**commit).collect()
    }

    /// The lane's commit when this work began.
    pub fn fork(&self) -> Option<&CommitId> {
        self.runs[0].fork.as_ref()
    }
}
