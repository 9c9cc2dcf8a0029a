//! Building the commit that the base is to move to, away from every checkout.

use super::combine::{Combined, combine};
use super::gate::{self, Draft};
use super::shelf::Shelf;
use super::tasks::rows;
use super::{Repo, proof};
use crate::error::{Error, Result};
use crate::lane::{Docs, Lane, Run};
use crate::schedule::Base;
use crate::store::Store;

/// What was built, or feedback for the lane.
pub type Built<T = String> = Result<Result<T, String>>;

/// One row, to be merged into one commit of the base.
pub struct Merging<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    lane: Lane,
    base: &'a Base,
}

impl<'a> Merging<'a> {
    pub fn new(repo: &'a Repo, store: &'a Store, run: &'a Run, base: &'a Base) -> Result<Self> {
        Ok(Self { repo, store, run, lane: store.get(&run.lane)?.unwrap_or_default(), base })
    }

    /// The commit, past the user's hooks and the gate. `docs`: documents that it is to bring along.
    pub fn commit(&self, finish: &str, docs: Option<&Docs>) -> Built {
        let (git, run, base) = (&self.repo.git, self.run, &*self.base.commit);
        let mut tip = finish.to_string();
        // The documents may have been committed again since the row began.
        if let Some(docs) = docs
            && !git.is_ancestor(&docs.commit, finish)?
        {
            let message = format!("Merge branch '{}' into {}", docs.branch, self.lane.branch);
            tip = match combine(self.repo, finish, &docs.commit)? {
                Combined::Tree(tree) => {
                    git.commit_tree(&tree, &[finish, &docs.commit], &message)?
                }
                Combined::Conflict(paths) => return Ok(Err(conflict(&docs.branch, &paths))),
            };
        }
        let (ours, mut tree) = match self.merge(&tip)? {
            Ok(merged) => merged,
            Err(feedback) => return Ok(Err(feedback)),
        };
        if let Some(release) = rows::release(self.repo, self.store, run, &tree, [&tip, base])? {
            (tree, tip) = (git.tree(&release)?, release);
        }
        let row = format!("{} of {}", run.label(), run.plan);
        let (parents, message) = match self.repo.config.squash {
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
        self.gate(&Draft { tree: &tree, parents: &parents, message: Some(&message) })
    }

    /// The merged tree, for a merge that someone else will make.
    pub fn rehearse(&self, tip: &str, gated: bool) -> Built {
        match self.merge(tip)?.map(|(_, tree)| tree) {
            Ok(tree) if gated => {
                let draft =
                    Draft { tree: &tree, parents: &[&self.base.commit, tip], message: None };
                Ok(self.gate(&draft)?.and(Ok(tree)))
            }
            other => Ok(other),
        }
    }

    /// The commit that stood in for the base, and the merged tree.
    fn merge(&self, tip: &str) -> Built<(String, String)> {
        let (repo, base, name) = (self.repo, &self.base.commit, self.base.name());
        let squashed = proof::squashed(repo, self.store, &self.run.lane, tip, base)?;
        let ours = proof::graft(repo, base, squashed.as_deref())?;
        let is_done = |tree: &str| match self.run.is_tasks {
            true => rows::is_done(repo, self.store, self.run),
            false => is_done_in(repo, self.run, tree),
        };
        let tree = match combine(repo, &ours, tip)? {
            Combined::Tree(tree) => tree,
            Combined::Conflict(paths) => return Ok(Err(conflict(name, &paths))),
        };
        Ok(match &self.unresolved(&tree)?[..] {
            [] if is_done(&tree)? => Ok((ours, tree)),
            [] => Err(format!(
                "Merged with {name}, your phases have open boxes. Run `git merge {name}` and do them."
            )),
            paths => Err(format!(
                "The lane has committed conflict markers. Resolve the conflicts, test and commit.{}",
                list(paths)
            )),
        })
    }

    /// The files with new conflict markers. In one that nobody else has changed they are text, such as a test's input.
    fn unresolved(&self, tree: &str) -> Result<Vec<String>> {
        let (git, base, review) = (&self.repo.git, &self.base.commit, &self.run.review);
        let mut marked = git.newly_marked(base, tree)?;
        if marked.is_empty() {
            return Ok(marked);
        }
        let oldest = self.store.runs(&self.run.lane)?.into_iter().find(Run::is_live);
        let Some(fork) = oldest.and_then(|run| run.fork) else { return Ok(marked) };
        let mut contested = git.changed(&git.merge_base(&fork, base)?.unwrap_or(fork), base)?;
        if let Some((offer, pull)) = review.offer.as_ref().zip(review.pull.as_ref()) {
            // Other people's commits may not have been fetched.
            contested.extend(git.changed(&offer.finish, &pull.head).unwrap_or_default());
        }
        marked.retain(|path| contested.contains(path));
        Ok(marked)
    }

    /// A failure that the base has by itself is an error, so the merge waits and no agent is troubled.
    fn gate(&self, draft: &Draft) -> Built {
        let (repo, name, base) = (self.repo, self.base.name(), &self.base.commit);
        let failure = match gate::pass(repo, &self.lane, draft)? {
            Err(failure) => failure,
            passed => return Ok(passed),
        };
        let Some(how) = gate::fails_alike(repo, &self.lane, base, &failure)? else {
            return Ok(Err(format!(
                "The gate failed on the lane merged with {name}. Fix it and commit.\n{failure}"
            )));
        };
        self.store.update(&self.run.key(), |run: &mut Run| run.red_base = Some(base.clone()))?;
        Err(Error::new(format!("{name} fails the gate without this lane too: {how}")).next(
            format!("fix {name}, or ask for that with `herdlane send {} TEXT`", self.run.lane),
        ))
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

/// Whether `commit`, or a tree, has every box of the run ticked or moved on.
pub fn is_done_in(repo: &Repo, run: &Run, commit: &str) -> Result<bool> {
    if run.is_tasks {
        return rows::has_landed(repo, &repo.reading_store()?, run, commit);
    }
    let plan = Shelf::new(&repo.git, &repo.config.headings).one(commit, &run.plan)?;
    Ok(plan
        .and_then(Result::ok)
        .is_some_and(|plan| run.phases.iter().all(|phase| plan.is_done(phase))))
}
