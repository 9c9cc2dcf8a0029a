//! Asking the forge about the base and the pull requests.

use crate::commit::CommitId;
use crate::error::Result;
use crate::forge::{Forge, Trouble, Which};
use crate::lane::{Event, MINUTE, Run, Watch};
use crate::pull::{Contact, Outage, PullRequest};
use crate::repo::Repo;
use crate::schedule::Base;
use crate::store::Store;
use crate::sys;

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
    pub fn of(repo: &'a Repo, base: Base) -> Result<Self> {
        let (remote, branch) = repo.git.remote_of(&base.reference)?;
        let forge = Forge::at(repo.checkout(), &repo.git.remote_urls(&remote)?)?;
        Ok(Self { repo, forge, remote, branch, base })
    }

    /// The base's commit on the forge, and the pull requests. git is only called where the base has moved.
    pub fn ask(&self, wanted: &[Which]) -> Result<(CommitId, Vec<Option<PullRequest>>), Trouble> {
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

    pub fn has(&self, commit: &str) -> bool {
        matches!(self.repo.git.commit(commit), Ok(Some(_)))
    }

    pub fn fetch(&self, refspec: &str) -> Result<()> {
        let _turn = self.repo.own.take_turn("fetch")?;
        self.repo.git.fetch(&self.remote, refspec)
    }
}

/// Asks once for all of a board's pull requests and its base, and records the answer or the lack of one.
pub fn survey(repo: &Repo, board: &str) -> Result<()> {
    let store = &repo.own.store()?;
    let repo = &repo.under(&store.watch(board)?);
    let (mut runs, now) = (store.all::<Run>()?, sys::now());
    // The forge can move the base a moment before it says that the pull request is merged.
    let undecided =
        |run: &Run| run.landed_at().is_none_or(|at| run.submission.is_open() && now < at + MINUTE);
    runs.retain(|run| run.board == board && run.submission.pull.is_some() && undecided(run));
    let wanted: Vec<_> = runs
        .iter()
        .flat_map(|run| &run.submission.pull)
        .map(|pull| Which::Number(pull.number))
        .collect();
    let answer = repo
        .current_base()
        .and_then(|base| Upstream::of(repo, base))
        .map_err(Trouble::from)
        .and_then(|upstream| upstream.ask(&wanted));
    let (base, pulls) = match answer {
        Ok(answer) => answer,
        Err(trouble) => return note_outage(store, board, trouble),
    };
    store.atomically(|| {
        for (asked, pull) in runs.iter().zip(pulls) {
            // A push since the question makes the answer old.
            if store.get::<Run>(&asked.key())?.is_some_and(|run| run.submission == asked.submission)
            {
                store.apply(&asked.key(), Event::PullSeen(pull))?;
            }
        }
        let contact = Contact { at: sys::now(), base, outage: None };
        store.update(board, |watch: &mut Watch| watch.contact = contact).map(drop)
    })
}

pub fn note_outage(store: &Store, board: &str, trouble: Trouble) -> Result<()> {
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
pub fn greet(repo: &Repo) -> Result<Option<String>> {
    match Upstream::of(repo, repo.current_base()?)?.ask(&[]) {
        Ok(_) => Ok(None),
        Err(Trouble::Away(error)) => {
            Ok(Some(format!("{error}; lanes start from the base as it was last fetched")))
        }
        Err(Trouble::Refused(error)) => Err(error),
    }
}
