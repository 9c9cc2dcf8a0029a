//! `merge: pr`: hearing from the forge, and offering finished rows to it.

mod offer;

pub(super) use offer::offer;

use super::{Repo, prepare};
use crate::error::{Error, Result};
use crate::forge::{Forge, Trouble, Which};
use crate::lane::{Lane, MINUTE, Run, Watch};
use crate::pull::{Contact, Outage, PullRequest};
use crate::schedule::{Base, Snapshot};
use crate::store::Store;
use crate::{sys, text};

/// The remote that the base follows, and its repository on the forge.
pub struct Upstream<'a> {
    repo: &'a Repo,
    pub forge: Forge,
    pub remote: String,
    /// The base's name there.
    pub branch: String,
    /// As it stood when this value was made.
    pub base: Base,
}

impl<'a> Upstream<'a> {
    /// `repo` is under `merge: pr`.
    pub fn of(repo: &'a Repo) -> Result<Self> {
        let base = repo.current_base()?;
        let (remote, branch) = repo.git.remote_of(&base.reference)?;
        let forge = Forge::at(repo.checkout(), &repo.git.remote_urls(&remote)?)?;
        Ok(Self { repo, forge, remote, branch, base })
    }

    /// The base's commit on the forge, and the pull requests. git is only called where the base has moved.
    pub fn ask(&self, wanted: &[Which]) -> Result<(String, Vec<Option<PullRequest>>), Trouble> {
        let (tip, pulls) = self.forge.survey(&self.branch, wanted)?;
        let merged = pulls.iter().flatten().filter_map(|pull| pull.merge_commit.as_ref());
        if tip != self.base.commit || merged.into_iter().any(|commit| !self.has(commit)) {
            self.fetch(&format!("+refs/heads/{}:{}", self.branch, self.base.reference))
                .map_err(Trouble::Away)?;
        }
        for pull in pulls.iter().flatten().filter(|pull| !self.has(&pull.head)) {
            // Other people's commits. Without them a repair starts from less, and clean-up keeps more.
            let _ = self.fetch(&format!("refs/pull/{}/head", pull.number));
        }
        Ok((tip, pulls))
    }

    fn has(&self, commit: &str) -> bool {
        matches!(self.repo.git.commit(commit), Ok(Some(_)))
    }

    fn fetch(&self, refspec: &str) -> Result<()> {
        let _turn = self.repo.take_turn("fetch")?;
        self.repo.git.fetch(&self.remote, refspec)
    }
}

/// Asks once for all of a board's pull requests and its base, and records the answer or the lack of one.
pub fn survey(repo: &Repo, board: &str) -> Result<()> {
    let store = &repo.store()?;
    let repo = &repo.under(&store.get(board)?.unwrap_or_default());
    let (mut runs, now) = (store.all::<Run>()?, sys::now());
    // The forge can move the base a moment before it says that the pull request is merged.
    let undecided =
        |run: &Run| run.landed_at.is_none_or(|at| run.review.is_open() && now < at + MINUTE);
    runs.retain(|run| run.board == board && run.review.pull.is_some() && undecided(run));
    let wanted: Vec<_> = runs
        .iter()
        .flat_map(|run| &run.review.pull)
        .map(|pull| Which::Number(pull.number))
        .collect();
    let answer =
        Upstream::of(repo).map_err(Trouble::from).and_then(|upstream| upstream.ask(&wanted));
    let (base, pulls) = match answer {
        Ok(answer) => answer,
        Err(trouble) => return note_outage(store, board, trouble),
    };
    store.atomically(|| {
        for (asked, pull) in runs.iter().zip(pulls) {
            // A push since the question makes the answer old.
            if let Some(mut run) =
                store.get::<Run>(&asked.key())?.filter(|run| run.review == asked.review)
            {
                run.review.pull = pull;
                store.put(&run.key(), &run)?;
            }
        }
        let contact = Contact { at: sys::now(), base, outage: None };
        store.update(board, |watch: &mut Watch| watch.contact = contact).map(drop)
    })
}

fn note_outage(store: &Store, board: &str, trouble: Trouble) -> Result<()> {
    let (why, next) = match trouble {
        Trouble::Away(error) => (error.cause, None),
        Trouble::Refused(error) => {
            (error.cause, error.next.or(Some("see `gh auth status`".into())))
        }
    };
    let note = |watch: &mut Watch| {
        // The words for one outage change with every request id in them.
        let known = watch.contact.outage.take().filter(|known| known.next == next);
        let outage = known.unwrap_or(Outage { why, next, failures: 0 });
        watch.contact.outage = Some(Outage { failures: outage.failures + 1, ..outage });
        watch.contact.at = sys::now();
    };
    store.update(board, note).map(drop)
}

/// Before a run: fetches the base. A forge that is away gives a warning, one that refuses an error.
pub(super) fn greet(repo: &Repo) -> Result<Option<String>> {
    match Upstream::of(repo)?.ask(&[]) {
        Ok(_) => Ok(None),
        Err(Trouble::Away(error)) => {
            Ok(Some(format!("{error}; lanes start from the base as it was last fetched")))
        }
        Err(Trouble::Refused(error)) => Err(error),
    }
}

/// Reading commands never ask the forge, so without a watcher they say how old its answer is.
pub(super) fn staleness(repo: &Repo, snapshot: &Snapshot) -> Option<String> {
    let open = |run: &&Run| run.board == snapshot.path() && run.is_live() && run.review.is_open();
    let pushes = snapshot.runs.iter().filter(open).flat_map(|run| &run.review.offer);
    let seen = pushes.map(|offer| offer.at.max(snapshot.watch.contact.at)).min()?;
    (!repo.is_watched(snapshot.path())).then(|| {
        let age = text::span(snapshot.now - seen);
        format!("pull requests are shown as they were {age} ago; `herdlane run` asks again")
    })
}

/// Before a repair: brings what was added to the pull request into the lane. What fails here is met again at the push.
pub(super) fn take_in(repo: &Repo, store: &Store, lane: &Lane, run: &Run) -> Result<()> {
    match run.review.pull.as_ref().zip(run.review.offer.as_ref()) {
        Some((pull, offer)) if repo.git.is_ancestor(&offer.pushed, &pull.head) == Ok(true) => {
            prepare::take_in(repo, store, lane, &lane.branch, &pull.head).map(drop)
        }
        _ => Ok(()),
    }
}

/// Whether a merged pull request of one of `runs` has brought `commit` to `base`, by whatever method.
pub(super) fn has_merged(repo: &Repo, runs: &[Run], commit: &str, base: &str) -> bool {
    let holds = |older: &str, newer: &str| repo.git.is_ancestor(older, newer) == Ok(true);
    runs.iter().flat_map(|run| &run.review.pull).any(|pull| {
        pull.merge_commit
            .as_ref()
            .is_some_and(|merge| holds(merge, base) && holds(commit, &pull.head))
    })
}

/// `herdlane merge`: sees to it now that the row has an open pull request, and names that.
pub(super) fn request(repo: &Repo, store: &Store, run: &Run) -> Result<String> {
    // A base that has moved is fetched by one attempt and pushed against by the next.
    for _ in 0..3 {
        let lock = sys::Lock::wait(&repo.merge_lock())?;
        match store.get::<Run>(&run.key())? {
            Some(current) if current.merge_wanted && current.blocked.is_none() => {
                super::land::land(repo, lock, &current)?;
            }
            _ => break,
        }
    }
    let run = store.get::<Run>(&run.key())?.unwrap_or_default();
    let outage = store.get::<Watch>(&run.board)?.and_then(|watch| watch.contact.outage);
    let why = match (&run.review.pull, &run.blocked) {
        _ if run.finish.is_none() => {
            format!("it went back to its lane. {}", run.feedback.as_deref().unwrap_or_default())
        }
        (_, Some(blocked)) => blocked.why.clone(),
        (Some(pull), _) if !run.merge_wanted => {
            return Ok(format!("{} {} is in review; merge {}", run.lane, run.label(), pull.url));
        }
        _ => outage.map_or("the base keeps moving".into(), |outage| outage.why),
    };
    Err(Error::new(format!("{} is not pushed: {why}", run.label())))
}
