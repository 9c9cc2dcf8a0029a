//! One finished row and its pull request: push and open it, or hand its complaints back to the lane.

use super::upstream::{Upstream, note_outage};
use crate::commit::CommitId;
use crate::error::{Error, Result};
use crate::forge::{NewPull, Trouble, Which};
use crate::history::combine::{self, Combined};
use crate::history::proof;
use crate::landing::candidate::{Built, Merged, Merging};
use crate::landing::clearance::still_stands;
use crate::landing::send_back::send_back;
use crate::lane::{Event, Feedback, Lane, Run};
use crate::plans::cache::PlanCache;
use crate::plans::tasks::pull_text;
use crate::pull::{Answer, Offer, PullRequest, PullState, Step, Submission};
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;
use crate::sys;

/// The caller holds the merge lock. An error keeps the row waiting, and is tried again later.
pub fn offer(repo: &Repo, store: &Store, run: &Run, finish: &CommitId, base: Base) -> Result<()> {
    // A task plan that runs on the user's own branch is offered as that branch.
    let users =
        store.watch(&run.board)?.tasks.map(|tasks| tasks.from).filter(|from| *from != base.branch);
    let branch = &users.unwrap_or(store.existing::<Lane>(&run.lane)?.branch);
    let offering =
        Offering { repo, store, run, finish, branch, upstream: Upstream::of(repo, base)? };
    match offering.attempt() {
        Err(away @ Trouble::Away(_)) => note_outage(store, &run.board, away),
        outcome => Ok(outcome?),
    }
}

struct Offering<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    finish: &'a CommitId,
    branch: &'a str,
    upstream: Upstream<'a>,
}

impl Offering<'_> {
    fn attempt(&self) -> Result<(), Trouble> {
        let (git, upstream, run) = (&self.repo.git, &self.upstream, self.run);
        let found = upstream.ask(&[Which::Branch(self.branch)])?.1.pop().flatten();
        if self.repo.current_base()? != upstream.base {
            // The row may be on it by now. The next pass starts over.
            return Ok(());
        }
        let theirs = git.remote_tips(&upstream.remote, &[self.branch])?.remove(self.branch);
        if theirs.as_ref().is_some_and(|theirs| !upstream.has(theirs)) {
            upstream.fetch(&format!("refs/heads/{}", self.branch))?;
        }
        let found = found.map(|pull| theirs.iter().fold(pull, |pull, tip| pull.at(tip)));
        let own = found.clone().filter(|pull| has_pull(run, pull));
        let submission = Submission { pull: own, ..run.submission.clone() };
        match submission.next_step(self.finish, &upstream.base.commit, run.is_merge_wanted()) {
            Step::Leave => Ok(self.keep(submission)?),
            Step::Answer => self.answer(submission),
            Step::Push => self.push(theirs, found),
        }
    }

    /// `theirs`: the branch's commit on the remote. `found`: its newest pull request.
    fn push(&self, theirs: Option<CommitId>, found: Option<PullRequest>) -> Result<(), Trouble> {
        let (git, upstream, run) = (&self.repo.git, &self.upstream, self.run);
        let stale = theirs.as_deref().map(|theirs| self.is_spent(theirs, found.as_ref()));
        let (replacing, joining) = match stale.transpose()? {
            Some(true) => (theirs.as_deref(), None),
            _ => (None, theirs.as_ref()),
        };
        let tip = match self.build(joining)? {
            Ok(tip) => tip,
            Err(feedback) => return Ok(send_back(self.repo, self.store, run, feedback)?),
        };
        let current = self.store.apply(&run.key(), Event::PassedForPush(self.finish.clone()))?;
        // While the gate ran, the row may have been opened again.
        if !still_stands(self.repo, self.store, run)? {
            return Ok(());
        }
        if theirs.as_ref() != Some(&tip) {
            git.push(&upstream.remote, &tip, self.branch, replacing)?;
        }
        let pull = self.open(found)?.at(&tip);
        let note = format!("is pushed as {}: {}", tip.short(), pull.url);
        let (finish, base) = (self.finish.clone(), upstream.base.commit.clone());
        let offer = Some(Offer { finish, pushed: tip, base, at: sys::now() });
        self.keep(Submission { offer, pull: Some(pull), excused: false, ..current.submission })?;
        Ok(self.store.note_run(run, &note)?)
    }

    fn keep(&self, submission: Submission) -> Result<()> {
        self.store.apply(&self.run.key(), Event::Submitted(submission)).map(drop)
    }

    /// Whether the remote's branch only holds what is merged already, so that it may be replaced.
    fn is_spent(&self, theirs: &str, pull: Option<&PullRequest>) -> Result<bool> {
        let base = &self.upstream.base.commit;
        Ok(pull.is_some_and(|pull| pull.state == PullState::Merged && *pull.head == *theirs)
            || (!self.run.submission.is_open()
                && proof::is_on_base(self.repo, &self.store.runs(&self.run.lane)?, theirs, base)?))
    }

    /// The commit to push: the finish with other people's commits, mergeable and past the gate.
    fn build(&self, theirs: Option<&CommitId>) -> Built {
        let (repo, base) = (self.repo, &self.upstream.base);
        let tip = match theirs.map_or(Ok(Ok(self.finish.clone())), |theirs| self.join(theirs))? {
            Ok(tip) => tip,
            feedback => return Ok(feedback),
        };
        let gate = self.run.submission.gated.as_ref() != Some(self.finish);
        let Merged { tip, tree, .. } =
            match Merging::new(repo, self.store, self.run, base)?.rehearse(&tip, gate)? {
                Ok(merged) => merged,
                Err(feedback) => return Ok(Err(feedback)),
            };
        // The forge cannot settle ticks on neighbouring lines, nor see past a squash.
        let plain = repo.git.merge_tree(&base.commit, &tip)?;
        // Only a new commit has its checks run again.
        let is_stale = self.run.submission.excused && !repo.git.is_ancestor(&base.commit, &tip)?;
        if plain.clean && plain.tree == tree && !is_stale {
            return Ok(Ok(tip));
        }
        let message = format!("Merge {} into {}", base.name(), self.branch);
        repo.git.commit_tree(&tree, &[&tip, &base.commit], &message).map(Ok)
    }

    /// A commit that holds both the finish and the remote's branch.
    fn join(&self, theirs: &CommitId) -> Built {
        let (git, finish) = (&self.repo.git, self.finish);
        let name = format!("{}/{}", self.upstream.remote, self.branch);
        let shared = git.merge_base(theirs, finish)?;
        match &self.run.submission.offer {
            Some(offer) if offer.finish == *finish => return Ok(Ok(theirs.clone())),
            _ if shared.as_ref() == Some(finish) => return Ok(Ok(theirs.clone())),
            Some(offer)
                if git.is_ancestor(&offer.finish, finish)?
                    && !git.is_ancestor(&offer.finish, theirs)? =>
            {
                return Ok(Err(Feedback::Fix(format!(
                    "Someone has rewritten {name}. Rebase your own commits since {} onto {theirs}, so that nothing they dropped comes back, and test.",
                    offer.finish.short()
                ))));
            }
            _ if shared.as_ref() == Some(theirs) => return Ok(Ok(finish.clone())),
            Some(_) => {}
            None => {
                let older = |shared: &CommitId| {
                    let mut known = self.run.fork.iter().chain([&self.upstream.base.commit]);
                    known.any(|known| git.is_ancestor(shared, known) != Ok(false))
                };
                if shared.as_ref().is_none_or(older) {
                    return Err(Error::new(format!("{name} has commits that are not this row's"))
                        .next("merge, rename or delete that branch"));
                }
            }
        }
        match combine::combine(self.repo, finish, theirs)? {
            Combined::Tree(tree) => {
                git.commit_tree(&tree, &[finish, theirs], &format!("Merge {name}")).map(Ok)
            }
            Combined::Conflict(paths) => Ok(Err(Feedback::Fix(format!(
                "Someone has pushed to {name}, and that conflicts with the lane in {}. Run `git merge {theirs}`, resolve the conflicts, test and commit.",
                crate::text::some(&paths)
            )))),
        }
    }

    /// An open pull request keeps its words, which a person may have written, unless it was an earlier row's.
    fn open(&self, found: Option<PullRequest>) -> Result<PullRequest, Trouble> {
        let (git, run) = (&self.repo.git, self.run);
        let earlier = self.store.runs(&run.lane)?;
        let inherited = |pull: &PullRequest| {
            !has_pull(run, pull) && earlier.iter().any(|other| has_pull(other, pull))
        };
        if let Some(pull) = found.filter(|pull| pull.is_open() && !inherited(pull)) {
            return Ok(pull);
        }
        let (branch, base) = (self.branch, &self.upstream.branch);
        if run.is_tasks {
            let (title, body) = &pull_text::of(self.repo, self.store, run)?;
            let body = &format!("{body}{}", remarks(run));
            return self.upstream.forge.open(&NewPull { branch, base, title, body });
        }
        let plan = PlanCache::new(git, &self.repo.config.headings).one(self.finish, &run.plan)?;
        let plan = plan.and_then(Result::ok);
        let titles = run.phases.iter().filter_map(|id| Some(&*plan.as_ref()?.phase(id)?.title));
        let title =
            format!("{} ({}): {}", run.lane, run.label(), titles.collect::<Vec<_>>().join(", "));
        let messages = git.messages(self.finish, &[&self.upstream.base.commit])?;
        let subjects: Vec<_> =
            messages.iter().filter_map(|message| message.lines().next()).collect();
        let list: String = subjects.iter().map(|subject| format!("\n- {subject}")).collect();
        self.upstream.forge.open(&NewPull {
            branch,
            base,
            title: title.trim_end_matches([':', ' ']),
            body: &format!(
                "{} of `{}`, from lane `{}`.\n{list}{}",
                run.label(),
                run.plan,
                run.lane,
                remarks(run)
            ),
        })
    }

    /// Hands the pull request's complaints back to the lane, as far as they are the lane's.
    fn answer(&self, submission: Submission) -> Result<(), Trouble> {
        let (forge, base, now) = (&self.upstream.forge, &self.upstream.branch, sys::now());
        let has_failed = !submission.complaints(now).0.is_empty();
        let on_base = if has_failed { forge.failed_on(base)? } else { Vec::new() };
        let (checks, requests) = match submission.answer(&on_base, now) {
            Answer::Nothing => Default::default(),
            Answer::Repair { checks, requests } => (checks, requests),
            Answer::BaseFails(check) => {
                let why = format!("{base} fails the check “{}” without this lane too", check.name);
                self.store.apply(&self.run.key(), Event::Excused(submission))?;
                let next = format!(
                    "fix {base}, or ask for that with `herdlane send {} TEXT`",
                    self.run.lane
                );
                return Err(Error::new(why).next(next).into());
            }
        };
        let asked =
            requests.iter().map(|it| format!("{} asks for changes:\n\n{}", it.author, it.text));
        let parts: Vec<String> =
            checks.iter().map(|check| forge.explain(check)).chain(asked).collect();
        let url = submission.pull.as_ref().map_or("", |pull| &pull.url);
        let feedback = format!(
            "{}\n\nThat is from {url}. Fix it and commit; herdlane pushes.",
            parts.join("\n\n")
        );
        let mut answered = submission.clone();
        answered.answered.extend(requests.iter().map(|request| request.id.clone()));
        Ok(self.store.atomically(|| {
            if self
                .store
                .get::<Run>(&self.run.key())?
                .is_none_or(|run| run.finish() != self.run.finish())
            {
                return Ok(());
            }
            self.keep(answered)?;
            if parts.is_empty() {
                Ok(())
            } else {
                send_back(self.repo, self.store, self.run, Feedback::Fix(feedback))
            }
        })?)
    }
}

/// What inspection and the reviewer have said, for the pull request's text.
fn remarks(run: &Run) -> String {
    let findings: String = run.findings().iter().map(|finding| format!("\n- {finding}")).collect();
    let findings = Some(findings).filter(|list| !list.is_empty());
    let review = run.current_review().map(|review| format!("\n\n## Review\n\n{review}"));
    findings.map(|list| format!("\n\n## Findings\n{list}")).into_iter().chain(review).collect()
}

fn has_pull(run: &Run, pull: &PullRequest) -> bool {
    run.submission.pull.as_ref().is_some_and(|known| known.number == pull.number)
}
