//! One finished row and its pull request: push and open it, or hand its complaints back to the lane.

use super::{Upstream, note_outage};
use crate::error::{Error, Result};
use crate::forge::{Draft, Trouble, Which};
use crate::git::short;
use crate::lane::{Lane, Run};
use crate::ops::candidate::{Built, Merging};
use crate::ops::combine::{self, Combined};
use crate::ops::proof;
use crate::ops::shelf::Shelf;
use crate::ops::{Repo, land};
use crate::pull::{Offer, PullRequest, PullState, Review};
use crate::store::Store;
use crate::sys;

/// The caller holds the merge lock. An error keeps the row waiting, and is tried again later.
pub fn offer(repo: &Repo, store: &Store, run: &Run, finish: &str) -> Result<()> {
    let lane: Lane = store.get(&run.lane)?.unwrap_or_default();
    let offering =
        Offering { repo, store, run, finish, branch: &lane.branch, upstream: Upstream::of(repo)? };
    match offering.attempt() {
        Err(away @ Trouble::Away(_)) => note_outage(store, &run.board, away),
        outcome => Ok(outcome?),
    }
}

struct Offering<'a> {
    repo: &'a Repo,
    store: &'a Store,
    run: &'a Run,
    finish: &'a str,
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
        let review = Review { pull: own, ..run.review.clone() };
        let ended = review.pull.is_some() && !review.is_open();
        if ended && !run.merge_wanted {
            return Ok(self.keep(review)?);
        }
        if !review.needs_push(self.finish, &upstream.base.commit) {
            return self.hand_back(review);
        }

        let stale = theirs.as_deref().map(|theirs| self.is_spent(theirs, found.as_ref()));
        let (replacing, joining) = match stale.transpose()? {
            Some(true) => (theirs.as_deref(), None),
            _ => (None, theirs.as_deref()),
        };
        let tip = match self.build(joining)? {
            Ok(tip) => tip,
            Err(feedback) => return Ok(land::send_back(self.repo, self.store, run, &feedback)?),
        };
        let current = self.store.update(&run.key(), |run: &mut Run| {
            run.review.gated = Some(self.finish.into());
        })?;
        // While the gate ran, the row may have been opened again.
        if current.finish != run.finish {
            return Ok(());
        }
        if theirs.as_ref() != Some(&tip) {
            git.push(&upstream.remote, &tip, self.branch, replacing)?;
        }
        let pull = self.open(found)?.at(&tip);
        let event = format!("is pushed as {}: {}", short(&tip), pull.url);
        let (finish, base) = (self.finish.into(), upstream.base.commit.clone());
        let offer = Some(Offer { finish, pushed: tip, base, at: sys::now() });
        self.keep(Review { offer, pull: Some(pull), excused: false, ..current.review })?;
        Ok(self.store.note_run(run, &event)?)
    }

    fn keep(&self, review: Review) -> Result<()> {
        let keep =
            |run: &mut Run| (run.review, run.blocked, run.merge_wanted) = (review, None, false);
        self.store.update(&self.run.key(), keep).map(drop)
    }

    /// Whether the remote's branch only holds what is merged already, so that it may be replaced.
    fn is_spent(&self, theirs: &str, pull: Option<&PullRequest>) -> Result<bool> {
        let base = &self.upstream.base.commit;
        Ok(pull.is_some_and(|pull| pull.state == PullState::Merged && pull.head == theirs)
            || (!self.run.review.is_open()
                && proof::is_on_base(self.repo, &self.store.runs(&self.run.lane)?, theirs, base)?))
    }

    /// The commit to push: the finish with other people's commits, mergeable and past the gate.
    fn build(&self, theirs: Option<&str>) -> Built {
        let (repo, base) = (self.repo, &self.upstream.base);
        let tip = match theirs.map_or(Ok(Ok(self.finish.into())), |theirs| self.join(theirs))? {
            Ok(tip) => tip,
            feedback => return Ok(feedback),
        };
        let gate = self.run.review.gated != self.run.finish;
        let tree = match Merging::new(repo, self.store, self.run, base)?.rehearse(&tip, gate)? {
            Ok(tree) => tree,
            feedback => return Ok(feedback),
        };
        // The forge cannot settle ticks on neighbouring lines, nor see past a squash.
        let plain = repo.git.merge_tree(&base.commit, &tip)?;
        // Only a new commit has its checks run again.
        let is_stale = self.run.review.excused && !repo.git.is_ancestor(&base.commit, &tip)?;
        if plain.clean && plain.tree == tree && !is_stale {
            return Ok(Ok(tip));
        }
        let message = format!("Merge {} into {}", base.name(), self.branch);
        repo.git.commit_tree(&tree, &[&tip, &base.commit], &message).map(Ok)
    }

    /// A commit that holds both the finish and the remote's branch.
    fn join(&self, theirs: &str) -> Built {
        let (git, finish) = (&self.repo.git, self.finish);
        let name = format!("{}/{}", self.upstream.remote, self.branch);
        let shared = git.merge_base(theirs, finish)?;
        match &self.run.review.offer {
            Some(offer) if offer.finish == finish => return Ok(Ok(theirs.into())),
            _ if shared.as_deref() == Some(finish) => return Ok(Ok(theirs.into())),
            Some(offer)
                if git.is_ancestor(&offer.finish, finish)?
                    && !git.is_ancestor(&offer.finish, theirs)? =>
            {
                return Ok(Err(format!(
                    "Someone has rewritten {name}. Rebase your own commits since {} onto {theirs}, so that nothing they dropped comes back, and test.",
                    short(&offer.finish)
                )));
            }
            _ if shared.as_deref() == Some(theirs) => return Ok(Ok(finish.into())),
            Some(_) => {}
            None => {
                let older = |shared: &String| {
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
            Combined::Conflict(paths) => Ok(Err(format!(
                "Someone has pushed to {name}, and that conflicts with the lane in {}. Run `git merge {theirs}`, resolve the conflicts, test and commit.",
                crate::text::some(&paths)
            ))),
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
            let (title, body) = &crate::ops::tasks::rows::pull_words(self.repo, self.store, run)?;
            return self.upstream.forge.open(&Draft { branch, base, title, body });
        }
        let plan = Shelf::new(git, &self.repo.config.headings).one(self.finish, &run.plan)?;
        let plan = plan.and_then(Result::ok);
        let titles = run.phases.iter().filter_map(|id| Some(&*plan.as_ref()?.phase(id)?.title));
        let title =
            format!("{} ({}): {}", run.lane, run.label(), titles.collect::<Vec<_>>().join(", "));
        let messages = git.messages(self.finish, &[&self.upstream.base.commit])?;
        let subjects: Vec<_> =
            messages.iter().filter_map(|message| message.lines().next()).collect();
        let list: String = subjects.iter().map(|subject| format!("\n- {subject}")).collect();
        self.upstream.forge.open(&Draft {
            branch,
            base,
            title: title.trim_end_matches([':', ' ']),
            body: &format!("{} of `{}`, from lane `{}`.\n{list}", run.label(), run.plan, run.lane),
        })
    }

    fn hand_back(&self, mut review: Review) -> Result<(), Trouble> {
        let (forge, base) = (&self.upstream.forge, &self.upstream.branch);
        let (failed, requests) = review.complaints(sys::now());
        let on_base = if failed.is_empty() { Vec::new() } else { forge.failed_on(base)? };
        let (shared, own): (Vec<_>, Vec<_>) =
            failed.iter().partition(|check| on_base.iter().any(|other| other.name == check.name));
        if let ([check, ..], [], []) = (&shared[..], &own[..], &requests[..]) {
            let why = format!("{base} fails the check “{}” without this lane too", check.name);
            let review = Review { excused: true, ..review };
            self.store.update(&self.run.key(), |run: &mut Run| run.review = review)?;
            let next =
                format!("fix {base}, or ask for that with `herdlane send {} TEXT`", self.run.lane);
            return Err(Error::new(why).next(next).into());
        }
        let mut parts: Vec<String> = own.iter().map(|check| forge.explain(check)).collect();
        parts.extend(
            requests
                .iter()
                .map(|request| format!("{} asks for changes:\n\n{}", request.author, request.text)),
        );
        let answered: Vec<_> = requests.iter().map(|request| request.id.clone()).collect();
        review.answered.extend(answered);
        let url = review.pull.as_ref().map(|pull| pull.url.clone()).unwrap_or_default();
        let feedback = format!(
            "{}\n\nThat is from {url}. Fix it and commit; herdlane pushes.",
            parts.join("\n\n")
        );
        Ok(self.store.atomically(|| {
            let current = self.store.get::<Run>(&self.run.key())?;
            if current.is_none_or(|run| run.finish != self.run.finish) {
                return Ok(());
            }
            self.keep(review)?;
            if parts.is_empty() {
                Ok(())
            } else {
                land::send_back(self.repo, self.store, self.run, &feedback)
            }
        })?)
    }
}

fn has_pull(run: &Run, pull: &PullRequest) -> bool {
    run.review.pull.as_ref().is_some_and(|known| known.number == pull.number)
}
