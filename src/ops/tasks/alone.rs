//! `tasks run`: one plan on the checkout's own branch, and then its way to the base.

use super::runner::{Options, Runner};
use super::{Tell, pull};
use crate::config::Merge;
use crate::error::{Context, Error, Result};
use crate::lane::{Lane, Run};
use crate::ops::gate::{self, Draft};
use crate::ops::review::{self, Upstream};
use crate::ops::{Repo, advance, proof};
use crate::sys::Lock;

/// On the base, the plan gets a branch of its own unless it may `stay`.
pub fn run(repo: &Repo, path: &str, stay: bool, options: Options, tell: Tell) -> Result<()> {
    let (store, git) = (&repo.store()?, &repo.git);
    git.require_version()?;
    if let Some(run) = store.all::<Run>()?.iter().find(|run| run.is_live() && run.plan == path) {
        return Err(Error::new(format!("lane {} is at work on {path}", run.lane))
            .next("see `herdlane status`"));
    }
    if let Some(lane) = &repo.lane_here {
        return Err(Error::new(format!("this is the worktree of lane {}", lane.name))
            .next(format!("run the plan from {}", repo.checkout().display())));
    }
    let mut runner = Runner::new(repo, store, path, None, options, tell)?;
    let (tracker, base) = (runner.tracker()?, repo.current_base()?);
    if let Some(branch) = tracker.branch_missing_from(repo, &git.head()?)? {
        return Err(Error::new(format!(
            "the ticked tasks were run on {branch}, which {} lacks",
            runner.branch
        ))
        .next(format!("switch to {branch}, or delete it and the ticks")));
    }
    let (leaves, has_work) =
        (!stay && runner.branch == base.branch, runner.next(&tracker).is_some());
    if leaves && !has_work {
        runner.prepare()?;
        tell("every task is ticked");
        return Ok(());
    }
    if has_work && git.is_merging()? {
        return Err(Error::new("a merge is in progress").next("finish or abort it first"));
    }
    if repo.config.merge == Merge::Pr {
        review::greet(repo)?.iter().for_each(|warning| tell(warning));
    }
    runner.prepare()?;
    if has_work {
        git.require_identity()?;
        if leaves {
            runner.branch_off()?;
        }
        runner.tracker()?.write(repo, store, &Default::default())?;
    }
    let outcome = runner.work(None).and_then(|()| runner.wrap_up());
    runner.list_bugs();
    outcome
}

impl Runner<'_> {
    /// The new branch starts where the checkout is, so no file changes.
    fn branch_off(&mut self) -> Result<()> {
        let own = format!("feat/{}", self.stub);
        if let Some(tip) = self.git.commit(&format!("refs/heads/{own}"))?
            && !self.git.is_ancestor(&tip, "HEAD")?
        {
            return Err(Error::new(format!("{own} has commits that {} lacks", self.branch))
                .next("switch to it or to a new branch, then run the plan again"));
        }
        self.git.run(["switch", "--quiet", "--no-track", "--force-create", &own])?;
        self.tell(format_args!("on the branch {own}; {} stays as it is", self.branch));
        self.branch = own;
        Ok(())
    }

    fn wrap_up(&self) -> Result<()> {
        let (repo, branch) = (self.repo, &*self.branch);
        if repo.config.merge == Merge::Pr {
            Upstream::of(repo)?.ask(&[])?;
        }
        let base = repo.current_base()?;
        if branch == base.branch {
            self.release()?;
            self.tell(format_args!("every task is done, on {branch}"));
        } else if proof::is_on_base(repo, &[], &self.git.head()?, &base.commit)? {
            self.tell(format_args!("every task is done, and {} has all of it", base.name()));
        } else if repo.config.merge == Merge::Pr {
            pull::see_through(self)?;
        } else if repo.config.merge == Merge::Auto {
            self.land()?;
        } else {
            self.take_in(&base)?;
            self.release()?;
            self.tell(format_args!(
                "every task is done; merge {branch} into {}, or run this again with --merge auto or pr",
                base.name()
            ));
        }
        Ok(())
    }

    /// Through the same gate and the same lock as a board's rows.
    fn land(&self) -> Result<()> {
        let (repo, branch, mut repairs) = (self.repo, &self.branch, 0);
        let lane = Lane { name: "_tasks".into(), branch: branch.into(), ..Lane::default() };
        loop {
            let base = repo.current_base()?;
            self.take_in(&base)?;
            let lock = Lock::wait(&repo.merge_lock())?;
            lock.set_note("")?;
            if repo.current_base()? != base {
                continue;
            }
            self.release()?;
            let head = self.git.head()?;
            let (parents, message) = match repo.config.squash {
                true => {
                    (vec![&*base.commit], self.git.messages(&head, &[&base.commit])?.join("\n"))
                }
                false => (vec![&*base.commit, &*head], format!("Merge branch '{branch}'")),
            };
            let draft =
                Draft { tree: &self.git.tree(&head)?, parents: &parents, message: Some(&message) };
            match gate::pass(repo, &lane, &draft)? {
                Ok(_) if repo.current_base()? != base => {}
                Ok(commit) => {
                    advance::base(repo, &base, &commit, None).context("the merge waits")?;
                    repo.ring();
                    self.tell(format_args!("{branch} is merged into {}", base.name()));
                    return Ok(());
                }
                Err(failure) if repairs == repo.config.max_repairs => {
                    return Err(Error::new(format!("the gate fails: {failure}"))
                        .next("fix it and commit, then run the plan again"));
                }
                Err(failure) => {
                    drop(lock);
                    repairs += 1;
                    self.repair(&format!("The gate failed.\n{failure}"))?;
                }
            }
        }
    }
}
