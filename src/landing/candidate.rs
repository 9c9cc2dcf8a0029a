//! Building the commit that the base is to move to, away from every checkout.

use super::gate::{self, NewCommit};
use crate::commit::CommitId;
use crate::error::{Error, Kind, Result};
use crate::history::combine::{Combined, combine};
use crate::history::{proof, span};
use crate::lane::{Docs, Feedback, Lane, Run};
use crate::plans::docs_branch::persons_plan;
use crate::plans::done::is_done_in;
use crate::plans::tasks::release::Release;
use crate::plans::tasks::rows;
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;

/// What was built, or feedback for the lane.
pub type Built<T = CommitId> = Result<Result<T, Feedback>>;

/// One row, to be merged into one commit of the base.
pub struct Merging<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    lane: Lane,
    base: &'a Base,
}

/// A lane's commit merged with the base.
pub struct Merged {
    /// The lane's side, with its plan's release if one is due.
    pub tip: CommitId,
    pub tree: String,
    /// The commit that stood in for the base.
    ours: CommitId,
}

impl<'a> Merging<'a> {
    pub fn new(repo: &'a Repo, store: &'a Store, run: &'a Run, base: &'a Base) -> Result<Self> {
        Ok(Self { repo, store, run, lane: store.existing(&*run.lane)?, base })
    }

    /// The commit, past the user's hooks and the gate. `docs`: documents that it is to bring along.
    pub fn commit(&self, finish: &CommitId, docs: Option<&Docs>) -> Built {
        let (git, run, base) = (&self.repo.git, self.run, &*self.base.commit);
        let tip = match self.with_docs(finish, docs)? {
            Ok(tip) => tip,
            feedback => return Ok(feedback),
        };
        let Merged { tip, tree, ours } = match self.merge(&tip)? {
            Ok(merged) => merged,
            Err(feedback) => return Ok(Err(feedback)),
        };
        // A task plan that lands on the branch that it was cut from gives that one commit for each task.
        let lands_on_own_branch = self.store.watch(&run.board)?.base.is_some();
        if lands_on_own_branch && git.is_ancestor(base, &tip)? {
            return Ok(self
                .gate(&NewCommit { tree: &tree, parents: &[&tip], message: None })?
                .and(Ok(tip)));
        }
        let row = format!("{} of {}", run.label(), run.plan);
        let (parents, message) = match self.repo.config.squash && !lands_on_own_branch {
            // The lane's own words have passed the user's commit-msg hook, and its branch will go.
            true => {
                let known = [&*ours].into_iter().chain(docs.map(|docs| &*docs.commit));
                let mut parts = git.messages(finish, &known.collect::<Vec<_>>())?;
                parts.push(format!("Lane: {}, {row}", run.lane));
                let parts: Vec<_> = parts.iter().map(|part| part.trim()).collect();
                (vec![base], parts.join("\n\n"))
            }
            // Message linters pass git's own wording.
            false => (vec![base, &*tip], format!("Merge branch '{}' ({row})", self.lane.branch)),
        };
        self.gate(&NewCommit { tree: &tree, parents: &parents, message: Some(&message) })
    }

    /// The tree that the base would get, but for a task plan's release. Nothing is recorded, and no gate runs.
    pub fn preview(&self, finish: &CommitId, docs: Option<&Docs>) -> Built<String> {
        match self.with_docs(finish, docs)? {
            Ok(tip) => Ok(self.combine(&tip)?.map(|merged| merged.tree)),
            Err(feedback) => Ok(Err(feedback)),
        }
    }

    /// The documents may have been committed again since the row began.
    fn with_docs(&self, finish: &CommitId, docs: Option<&Docs>) -> Built {
        let git = &self.repo.git;
        let docs = match docs {
            Some(docs) if !git.is_ancestor(&docs.commit, finish)? => docs,
            _ => return Ok(Ok(finish.clone())),
        };
        let message = format!("Merge branch '{}' into {}", docs.branch, self.lane.branch);
        match combine(self.repo, finish, &docs.commit)? {
            Combined::Tree(tree) => {
                git.commit_tree(&tree, &[finish, &docs.commit], &message).map(Ok)
            }
            Combined::Conflict(paths) => Ok(Err(Feedback::Fix(conflict(&docs.branch, &paths)))),
        }
    }

    fn combine(&self, tip: &CommitId) -> Built<Merged> {
        let (repo, base) = (self.repo, &self.base.commit);
        let squashed = proof::squashed(repo, self.store, &self.run.lane, tip, base)?;
        let ours = proof::graft(repo, base, squashed.as_deref())?;
        Ok(match combine(repo, &ours, tip)? {
            Combined::Tree(tree) => Ok(Merged { tip: tip.clone(), tree, ours }),
            Combined::Conflict(paths) => Err(Feedback::Behind(conflict(self.base.name(), &paths))),
        })
    }

    /// For a merge that someone else will make.
    pub fn rehearse(&self, tip: &CommitId, gated: bool) -> Built<Merged> {
        match self.merge(tip)? {
            Ok(merged) if gated => {
                let parents = &[&*self.base.commit, &merged.tip];
                let passed =
                    self.gate(&NewCommit { tree: &merged.tree, parents, message: None })?;
                Ok(passed.and(Ok(merged)))
            }
            other => Ok(other),
        }
    }

    fn merge(&self, tip: &CommitId) -> Built<Merged> {
        let (repo, base, name) = (self.repo, &self.base.commit, self.base.name());
        let release = Release::of(repo, self.store, self.run)?;
        let tip =
            &release.as_ref().map_or(Ok(tip.clone()), |release| release.take_back(tip, base))?;
        let is_done = |tree: &str| match self.run.is_tasks {
            true => rows::is_done(repo, self.store, self.run),
            false => is_done_in(repo, self.run, tree),
        };
        let Merged { tree, ours, .. } = match self.combine(tip)? {
            Ok(merged) => merged,
            feedback => return Ok(feedback),
        };
        if !is_done(&tree)? {
            return Ok(Err(Feedback::Behind(format!(
                "Merged with {name}, your phases have open boxes. Run `git merge {name}` and do them."
            ))));
        }
        Ok(Ok(match release.map(|release| release.make(&tree, tip, base)).transpose()?.flatten() {
            Some(tip) => Merged { tree: repo.git.tree(&tip)?, tip, ours },
            None => Merged { tip: tip.clone(), tree, ours },
        }))
    }

    /// The `**Verify:**` commands of the rows that land, by the person's plan.
    fn verify(&self) -> Result<Vec<String>> {
        let Self { repo, store, run, base, .. } = *self;
        let mut commands = Vec::new();
        for run in span::landing_with(store, run)? {
            let plan = persons_plan(repo, store, &run, base)?;
            commands.extend(plan.iter().flat_map(|plan| plan.verify(&run.phases)));
        }
        Ok(commands)
    }

    /// A failure that the base has by itself is an error, so the merge waits and no agent is troubled.
    fn gate(&self, new: &NewCommit) -> Built {
        let (repo, name, base) = (self.repo, self.base.name(), &self.base.commit);
        let failure = match gate::pass(repo, &self.lane, new, &self.verify()?)? {
            Err(failure) => failure,
            Ok(commit) => return Ok(Ok(commit)),
        };
        let Some(how) = gate::fails_alike(repo, &self.lane, base, &failure)? else {
            return Ok(Err(Feedback::Fix(format!(
                "The gate failed on the lane merged with {name}. Fix it and commit.\n{failure}"
            ))));
        };
        Err(Error::new(format!("{name} fails the gate without this lane too: {how}"))
            .of_kind(Kind::RedBase)
            .next(format!(
                "fix {name}, or ask for that with `herdlane send {} TEXT`",
                self.run.lane
            )))
    }
}

fn list(paths: &[String]) -> String {
    paths.iter().take(100).map(|path| format!("\n- {path}")).collect()
}

fn conflict(branch: &str, paths: &[String]) -> String {
    let paths = list(paths);
    format!(
        "The lane conflicts with {branch}. Run `git merge {branch}`, resolve the conflicts, test and commit.{paths}"
    )
}
