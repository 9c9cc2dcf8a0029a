//! What git says of each lane.

use std::collections::{BTreeSet, HashMap};

use crate::commit::CommitId;
use crate::error::Result;
use crate::git::{Refs, Status};
use crate::lane::{Edit, Lane, Run, Time, Work};
use crate::plans::cache::PlanCache;
use crate::repo::Repo;
use crate::schedule::{Base, Plans};
use crate::sys;
use crate::workspace::{private, worktree};

pub struct Request<'a> {
    pub lane: &'a Lane,
    /// Its live runs, oldest first.
    pub runs: Vec<&'a Run>,
    /// Since when its worker has been idle with the row unfinished.
    pub idle_since: Option<Time>,
    /// Look at the worktree even if no decision hangs on it.
    pub inspect: bool,
}

impl Request<'_> {
    fn plans(&self) -> impl Iterator<Item = &String> {
        self.runs.iter().map(|run| &run.plan)
    }
}

/// Remembers, by lane, what follows from two commits alone, and what was last seen in the worktree.
#[derive(Default)]
pub struct WorkCache(HashMap<String, Known>);

struct Known {
    base: CommitId,
    plans: Vec<String>,
    tree: String,
    work: Work,
    /// That of the request for which the worktree was last read.
    idle_since: Option<Time>,
}

impl Known {
    /// An idle worker changes no files, so the worktree is read once each time that it stops.
    /// It is read at every pass only while nothing but its files keeps the row from being finished.
    fn is_due(&self, request: &Request) -> bool {
        let tidy = || Work { uncommitted: Some(Vec::new()), astray: false, ..self.work.clone() };
        let decides = || request.runs.last().is_some_and(|run| tidy().lacks(run).is_none());
        request.inspect
            || (request.idle_since.is_some()
                && (request.idle_since != self.idle_since || decides()))
    }
}

impl WorkCache {
    pub fn look(
        &mut self,
        repo: &Repo,
        cache: &mut PlanCache,
        refs: &Refs,
        base: &Base,
        plans: &Plans,
        requests: &[Request],
    ) -> Result<Vec<Result<Work, String>>> {
        let (mut earlier, mut moved) = (std::mem::take(&mut self.0), Vec::new());
        for request in requests {
            let Some(head) = refs.branch(&request.lane.branch) else { continue };
            let holds = |known: &Known| {
                known.work.head == *head
                    && known.base == base.commit
                    && known.plans.iter().eq(request.plans())
            };
            match earlier.get(&request.lane.name).is_some_and(holds) {
                true => self.0.extend(earlier.remove_entry(&request.lane.name)),
                false => moved.push((request, head)),
            }
        }
        self.read_commits(repo, cache, base, plans, &moved)?;
        // Where only the base has moved, the last look at the worktree holds. After a commit it is renewed.
        earlier.retain(|name, old| match self.0.get_mut(name) {
            Some(new) if new.work.head == old.work.head => {
                (new.work.uncommitted, new.work.astray, new.idle_since) =
                    (old.work.uncommitted.take(), old.work.astray, old.idle_since);
                false
            }
            _ => old.work.uncommitted.is_some(),
        });

        let statuses = sys::map_parallel(requests, |request| {
            let lane = request.lane;
            let is_due = |known: &&Known| known.is_due(request) || earlier.contains_key(&lane.name);
            let known = self.0.get(&lane.name).filter(|_| lane.prepared).filter(is_due)?;
            Some(
                worktree::of(lane)
                    .and_then(|git| git.status_at(&lane.branch, &known.work.head, &known.tree))
                    .and_then(|status| {
                        Ok(Status {
                            changes: private::split(repo, lane, status.changes)?.1,
                            ..status
                        })
                    }),
            )
        });
        let work = |(request, status): (&Request, Option<Result<Status>>)| {
            let Lane { name, branch, .. } = request.lane;
            let known =
                self.0.get_mut(name).ok_or_else(|| format!("there is no branch {branch}"))?;
            if let Some(status) = status {
                known.idle_since = None;
                let status = status.map_err(|error| error.cause)?;
                known.work.astray = status.branch.as_ref() != Some(branch);
                (known.work.uncommitted, known.idle_since) =
                    (Some(status.changes), request.idle_since);
            }
            Ok(known.work.clone())
        };
        Ok(requests.iter().zip(statuses).map(work).collect())
    }

    /// `moved`: lanes with their last commits.
    fn read_commits(
        &mut self,
        repo: &Repo,
        cache: &mut PlanCache,
        base: &Base,
        plans: &Plans,
        moved: &[(&Request, &CommitId)],
    ) -> Result<()> {
        let heads: Vec<&str> = moved.iter().map(|lane| &**lane.1).collect();
        let forks = repo.git.forks(&base.commit, &heads)?;
        let (mut versions, mut paths) = (Vec::new(), Vec::new());
        for ((request, head), fork) in moved.iter().zip(&forks) {
            let edited = fork.changed.iter().filter(|path| plans.contains_key(*path));
            let own: BTreeSet<&String> = edited.chain(request.plans()).collect();
            versions.extend(
                own.iter().flat_map(|path| [(&*fork.commit, path.as_str()), (&***head, path)]),
            );
            paths.push(own);
        }
        let mut found = cache.get(&versions)?.into_iter();
        for ((&(request, head), fork), paths) in moved.iter().zip(&forks).zip(paths) {
            let edit = |path: &String| Edit {
                path: path.clone(),
                before: found.next().flatten().and_then(Result::ok),
                after: found.next().flatten().map_or_else(
                    || Err(format!("{path} is missing from the lane's last commit")),
                    |plan| plan.map_err(|problem| problem.to_string()),
                ),
            };
            let mut rewritten = Vec::new();
            let finishes = request.runs.iter().filter_map(|run| run.finish());
            for finish in finishes.filter(|finish| *finish != head) {
                rewritten.extend((!repo.git.reaches(head, finish)?).then(|| finish.clone()));
            }
            let work = Work {
                head: head.clone(),
                rewritten,
                ahead: fork.ahead,
                behind: fork.behind,
                changed: fork.changed.clone(),
                edits: paths.into_iter().map(edit).collect(),
                ..Work::default()
            };
            let (base, plans, tree) =
                (base.commit.clone(), request.plans().cloned().collect(), fork.tree.clone());
            self.0.insert(
                request.lane.name.clone(),
                Known { base, plans, tree, work, idle_since: None },
            );
        }
        Ok(())
    }
}
