//! What git says of each lane.

use std::collections::{BTreeSet, HashMap};

use super::Repo;
use super::shelf::Shelf;
use crate::error::{Error, Result};
use crate::git::{Git, Refs, Status};
use crate::lane::{Edit, Lane, Run, Time, Work};
use crate::schedule::{Base, Plans};
use crate::sys;

pub struct Request<'a> {
    pub lane: &'a Lane,
    /// Its live runs, oldest first.
    pub runs: Vec<&'a Run>,
    /// Since when its worker has rested with the row unfinished.
    pub rest: Option<Time>,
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
pub struct Workbench(HashMap<String, Known>);

struct Known {
    base: String,
    plans: Vec<String>,
    tree: String,
    work: Work,
    /// The rest during which the worktree was last looked at.
    rest: Option<Time>,
}

impl Known {
    /// One look serves a whole rest, unless the worktree alone decides whether the row is finished.
    fn is_due(&self, request: &Request) -> bool {
        let tidy = || Work { uncommitted: Some(Vec::new()), astray: false, ..self.work.clone() };
        let decides = || request.runs.last().is_some_and(|run| tidy().lacks(run).is_none());
        request.inspect || (request.rest.is_some() && (request.rest != self.rest || decides()))
    }
}

impl Workbench {
    pub fn look(
        &mut self,
        repo: &Repo,
        shelf: &mut Shelf,
        refs: &Refs,
        base: &Base,
        plans: &Plans,
        requests: &[Request],
    ) -> Result<Vec<Result<Work, String>>> {
        let (mut earlier, mut moved) = (std::mem::take(&mut self.0), Vec::new());
        for request in requests {
            let Some(head) = refs.branch(&request.lane.branch) else { continue };
            let holds = |known: &Known| {
                known.work.head == head
                    && known.base == base.commit
                    && known.plans.iter().eq(request.plans())
            };
            match earlier.get(&request.lane.name).is_some_and(holds) {
                true => self.0.extend(earlier.remove_entry(&request.lane.name)),
                false => moved.push((request, head)),
            }
        }
        self.read_commits(repo, shelf, base, plans, &moved)?;
        // Where only the base has moved, the last look at the worktree holds. After a commit it is renewed.
        earlier.retain(|name, old| match self.0.get_mut(name) {
            Some(new) if new.work.head == old.work.head => {
                (new.work.uncommitted, new.work.astray, new.rest) =
                    (old.work.uncommitted.take(), old.work.astray, old.rest);
                false
            }
            _ => old.work.uncommitted.is_some(),
        });

        let statuses = sys::map_parallel(requests, |request| {
            let lane = request.lane;
            let is_due = |known: &&Known| known.is_due(request) || earlier.contains_key(&lane.name);
            let known = self.0.get(&lane.name).filter(|_| lane.prepared).filter(is_due)?;
            Some(
                worktree(lane)
                    .and_then(|git| git.status_at(&lane.branch, &known.work.head, &known.tree)),
            )
        });
        let work = |(request, status): (&Request, Option<Result<Status>>)| {
            let Lane { name, branch, .. } = request.lane;
            let known =
                self.0.get_mut(name).ok_or_else(|| format!("there is no branch {branch}"))?;
            if let Some(status) = status {
                known.rest = None;
                let status = status.map_err(|error| error.cause)?;
                known.work.astray = status.branch.as_ref() != Some(branch);
                (known.work.uncommitted, known.rest) = (Some(status.changes), request.rest);
            }
            Ok(known.work.clone())
        };
        Ok(requests.iter().zip(statuses).map(work).collect())
    }

    /// `moved`: lanes with their last commits.
    fn read_commits(
        &mut self,
        repo: &Repo,
        shelf: &mut Shelf,
        base: &Base,
        plans: &Plans,
        moved: &[(&Request, &str)],
    ) -> Result<()> {
        let heads: Vec<&str> = moved.iter().map(|lane| lane.1).collect();
        let forks = repo.git.forks(&base.commit, &heads)?;
        let (mut versions, mut paths) = (Vec::new(), Vec::new());
        for ((request, head), fork) in moved.iter().zip(&forks) {
            let edited = fork.changed.iter().filter(|path| plans.contains_key(*path));
            let own: BTreeSet<&String> = edited.chain(request.plans()).collect();
            versions
                .extend(own.iter().flat_map(|path| [(&*fork.commit, path.as_str()), (head, path)]));
            paths.push(own);
        }
        let mut found = shelf.get(&versions)?.into_iter();
        for ((&(request, head), fork), paths) in moved.iter().zip(&forks).zip(paths) {
            let edit = |path: &String| Edit {
                path: path.clone(),
                before: found.next().flatten().and_then(Result::ok),
                after: found.next().flatten().map_or_else(
                    || Err(format!("{path} is missing from the lane's last commit")),
                    |plan| plan.map_err(|problem| problem.to_string()),
                ),
            };
            let work = Work {
                head: head.into(),
                ahead: fork.ahead,
                behind: fork.behind,
                changed: fork.changed.clone(),
                edits: paths.into_iter().map(edit).collect(),
                ..Work::default()
            };
            let (base, plans, tree) =
                (base.commit.clone(), request.plans().cloned().collect(), fork.tree.clone());
            self.0.insert(request.lane.name.clone(), Known { base, plans, tree, work, rest: None });
        }
        Ok(())
    }
}

/// Without its `.git` file, git would answer for whatever repository lies around the folder.
pub fn worktree(lane: &Lane) -> Result<Git> {
    match lane.worktree.join(".git").exists() {
        true => Ok(Git::at(&lane.worktree)),
        false => Err(Error::new(format!("the worktree {} is gone", lane.worktree.display()))),
    }
}
