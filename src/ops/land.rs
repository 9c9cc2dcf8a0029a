//! Landing one finished row: build the candidate away from the user's checkout, gate it, then move the base.

use std::time::Duration;

use super::combine::{self, Combined};
use super::shelf::Shelf;
use super::{Repo, ports, prepare, remove, review};
use crate::config::Merge;
use crate::error::{Error, Result};
use crate::git::{self, Git};
use crate::lane::{Candidate, Docs, Lane, Run, Setback, Watch};
use crate::schedule::Base;
use crate::store::Store;
use crate::sys::{self, Lock, files};
use crate::text;

/// Does nothing if the run is no longer as `expected`. What keeps it from landing is recorded with the run.
pub fn land(repo: &Repo, lock: Lock, expected: &Run) -> Result<()> {
    let (store, key) = (repo.store()?, expected.key());
    let (true, Some(finish)) = (store.get(&key)?.as_ref() == Some(expected), &expected.finish)
    else {
        return Ok(());
    };
    // While a blocked merge is only being retried, it goes on showing why it waits.
    lock.set_note(if expected.blocked.is_none() { &key } else { "" })?;
    let watch: Watch = store.get(&expected.board)?.unwrap_or_default();
    let landing = Landing {
        repo: &repo.under(&watch),
        store: &store,
        run: expected,
        finish,
        docs: watch.docs.as_ref(),
    };
    let outcome = match landing.repo.config.merge {
        Merge::Pr => review::offer(landing.repo, &store, expected, finish),
        Merge::Ask | Merge::Auto => landing.attempt(),
    };
    if let Err(error) = outcome {
        let blocked = Setback { why: error.to_string(), at: sys::now() };
        store.update(&key, |run: &mut Run| {
            run.blocked = Some(blocked).filter(|_| run.finish.is_some())
        })?;
    }
    lock.set_note("")?;
    drop(lock);
    repo.ring();
    Ok(())
}

/// Reopens `run` and every row that its lane has built on it. The lane's newest row gets the feedback.
pub fn send_back(repo: &Repo, store: &Store, run: &Run, feedback: &str) -> Result<()> {
    store.atomically(|| {
        let mut runs = store.runs(&run.lane)?;
        runs.retain(|other| other.is_live() && other.started_at >= run.started_at);
        if runs.first().is_none_or(|first| first.finish != run.finish) {
            return Ok(());
        }
        runs.iter_mut().for_each(Run::reopen);
        runs.last_mut()
            .into_iter()
            .for_each(|last| last.send_back(feedback.into(), repo.config.max_repairs));
        runs.iter().try_for_each(|run| store.put(&run.key(), run))?;
        store.log(
            &run.board,
            Some(&run.lane),
            "note",
            &format!("{} sent back: {}", run.label(), text::line(feedback, 300)),
        )
    })
}

/// What merging `commit` into the base would give, or feedback for the lane. The base stays where it is.
pub(super) fn rehearse(
    repo: &Repo,
    store: &Store,
    run: &Run,
    commit: &str,
    base: &Base,
    gated: bool,
) -> Result<Result<String, String>> {
    Landing { repo, store, run, finish: commit, docs: None }.build(base, gated)
}

struct Landing<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    finish: &'a str,
    docs: Option<&'a Docs>,
}

impl Landing<'_> {
    fn attempt(&self) -> Result<()> {
        let base = self.repo.current_base()?;
        let candidate = match self.run.candidate.as_ref() {
            Some(candidate) if candidate.base == base.commit => candidate.commit.clone(),
            Some(candidate)
                if self.repo.git.is_ancestor(&candidate.commit, &base.commit) == Ok(true)
                    && self.is_done_in(&base.commit)? =>
            {
                return Ok(());
            }
            _ => match self.build(&base, true)? {
                Ok(commit) => commit,
                Err(feedback) => return send_back(self.repo, self.store, self.run, &feedback),
            },
        };
        let recorded = self.store.update(&self.run.key(), |run: &mut Run| {
            if run.finish == self.run.finish {
                run.candidate =
                    Some(Candidate { base: base.commit.clone(), commit: candidate.clone() });
            }
        })?;
        // While the gate ran, the row may have been reopened or the base may have moved. The next pass starts over.
        if recorded.finish != self.run.finish || self.repo.current_base()? != base {
            return Ok(());
        }
        match self
            .repo
            .git
            .worktrees()?
            .iter()
            .find(|listed| listed.branch.as_ref() == Some(&base.branch))
        {
            Some(listed) => self.move_checkout(&Git::at(&listed.path), &base, &candidate)?,
            None => self.repo.git.advance_branch(&base.branch, &candidate)?,
        }
        self.store.log(
            &self.run.board,
            Some(&self.run.lane),
            "note",
            &format!("{} is on {} as {}", self.run.label(), base.branch, git::short(&candidate)),
        )
    }

    fn is_done_in(&self, commit: &str) -> Result<bool> {
        let plan =
            Shelf::new(&self.repo.git, &self.repo.config.headings).one(commit, &self.run.plan)?;
        Ok(plan
            .and_then(Result::ok)
            .is_some_and(|plan| self.run.phases.iter().all(|phase| plan.is_done(phase))))
    }

    /// The commit that the base is to move to, or feedback for the lane.
    fn build(&self, base: &Base, gated: bool) -> Result<Result<String, String>> {
        let (repo, git, name) = (self.repo, &self.repo.git, base.name());
        let landed = combine::squashed(repo, self.store, &self.run.lane, &base.commit)?;
        let ours =
            landed.map_or(Ok(base.commit.clone()), |landed| git.graft(&base.commit, &landed))?;
        let tree = match combine::combine(repo, &ours, self.finish)? {
            Combined::Tree(tree) => tree,
            Combined::Conflict(paths) => {
                let paths: String =
                    paths.iter().take(100).map(|path| format!("\n- {path}")).collect();
                return Ok(Err(format!(
                    "The lane conflicts with {name}. Run `git merge {name}`, resolve the conflicts, test and commit.{paths}"
                )));
            }
        };
        if !self.is_done_in(&tree)? {
            return Ok(Err(format!(
                "On {name}, your phases have boxes that the lane has not ticked. Run `git merge {name}` and do them."
            )));
        }
        let subject = format!("lane/{} ({} of {})", self.run.lane, self.run.label(), self.run.plan);
        let commit = match repo.config.squash {
            true => {
                let subjects: String = git
                    .subjects(&ours, self.finish)?
                    .iter()
                    .map(|subject| format!("\n- {subject}"))
                    .collect();
                git.commit_tree(&tree, &[&base.commit], &format!("Squash {subject}\n{subjects}"))?
            }
            false => {
                git.commit_tree(&tree, &[&base.commit, self.finish], &format!("Merge {subject}"))?
            }
        };
        Ok(match if gated { self.gate(&commit)? } else { None } {
            Some(failure) => Err(format!(
                "The gate failed on the lane merged with {name}. Fix it and commit.\n{failure}"
            )),
            None => Ok(commit),
        })
    }

    /// Runs `setup` and `gate` in a worktree of their own, and tells the first failure.
    fn gate(&self, commit: &str) -> Result<Option<String>> {
        let (repo, config) = (self.repo, &self.repo.config);
        if config.gate.is_empty() {
            return Ok(None);
        }
        let folder = remove::gate_folder(repo);
        remove::gate_worktree(repo)?;
        repo.take_turn("worktrees")
            .and_then(|_turn| prepare::add_worktree(repo, &folder, commit))?;
        let run = || {
            let git = Git::at(&folder);
            git.fill_worktree()?;
            prepare::include(repo, &git)?;
            // The lane's own port may be in use by its dev server.
            let lane: Lane = self.store.get(&self.run.lane)?.unwrap_or_default();
            let mut env = repo
                .worker_env(&Lane { port: Some(ports::lease(repo, &folder, None, &[])?), ..lane });
            env.insert("HERDLANE_GATE", "1".into());
            let (log, limit) = (
                repo.lane_file(&self.run.lane, "gate.log"),
                Duration::from_secs(config.gate_timeout_s),
            );
            let commands = config
                .setup
                .iter()
                .map(|command| (command, None))
                .chain(config.gate.iter().map(|command| (command, Some(limit))));
            let mut failures = commands
                .map(|(command, limit)| prepare::shell(command, &folder, &env, &log, limit));
            failures.find_map(Result::transpose).transpose()
        };
        let failure = run();
        remove::gate_worktree(repo).and(failure)
    }

    /// A checked-out base moves only by a fast-forward, which git refuses if it would touch an edit.
    fn move_checkout(&self, checkout: &Git, base: &Base, candidate: &str) -> Result<()> {
        let Err(refusal) = checkout.fast_forward(candidate) else { return Ok(()) };
        let changes = checkout.status()?.changes;
        let edited = |path: &String| {
            changes
                .iter()
                .any(|change| change == path || (change.ends_with('/') && path.starts_with(change)))
        };
        let mut in_the_way = checkout.changed(&base.commit, candidate)?;
        in_the_way
            .retain(|path| edited(path) && files::stamp(&checkout.folder.join(path)).is_some());
        let (mut adopted, mut kept) = (Vec::new(), Vec::new());
        for path in &in_the_way {
            match self.adoption(checkout, base, candidate, path)? {
                Some(write) => adopted.push((path, write)),
                None => kept.push(path),
            }
        }
        if !kept.is_empty() {
            let cause = format!(
                "it would overwrite your uncommitted {} in {}",
                text::some(&kept),
                checkout.folder.display()
            );
            return Err(Error::new(cause).next("commit that, or move it away"));
        }
        if adopted.is_empty() {
            return Err(refusal);
        }
        adopted
            .into_iter()
            .try_for_each(|(path, write)| checkout.take_file(candidate, path, write))?;
        checkout.fast_forward(candidate)
    }

    /// Whether a file that is in the way can give way with no byte lost, and if so, whether it is to be rewritten.
    fn adoption(
        &self,
        checkout: &Git,
        base: &Base,
        candidate: &str,
        path: &str,
    ) -> Result<Option<bool>> {
        if !checkout.folder.join(path).symlink_metadata()?.is_file() {
            return Ok(None);
        }
        let docs = self
            .docs
            .filter(|docs| docs.files.iter().any(|file| file == path))
            .map_or(candidate, |docs| &docs.commit);
        let ids = checkout.blob_ids(
            &[candidate, docs, &base.commit, ":0"].map(|place| format!("{place}:{path}")),
        )?;
        let [Some(incoming), saved, old, staged] =
            &ids.into_iter().map(|id| id.map(|id| id.0)).collect::<Vec<_>>()[..]
        else {
            return Ok(None);
        };
        let working = checkout.store_file(path)?;
        Ok(match () {
            () if ![old, saved, &Some(incoming.clone()), &Some(working.clone())]
                .contains(&staged) =>
            {
                None
            }
            () if working == *incoming => Some(false),
            // The documentation branch has the user's version, and the lane built on it.
            () if docs != candidate && Some(&working) == saved.as_ref() => Some(true),
            // The merge brings only what the user had; their later edits, such as the ports, stay as edits.
            () if docs != candidate && Some(incoming) == saved.as_ref() => Some(false),
            () => None,
        })
    }
}
