//! The watcher: observe, decide, act, and sleep until something may have changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use tokio::task::{Id, JoinSet};

use super::changes::{Changes, POLL};
use super::notify::Notifier;
use super::progress::{self, History};
use super::record::{keep_terms, record};
use super::{alerts, coordinator, outbox, sidebar};
use crate::error::{Error, Kind, Result};
use crate::landing::{inspect, land, pull_request};
use crate::lane::{Purpose, Run, RunKey, SECOND, Time};
use crate::observe::Observer;
use crate::pane::aborted;
use crate::repo::Repo;
use crate::report::last_look::Publisher;
use crate::review;
use crate::schedule::{self, Action, Decision, Snapshot};
use crate::store::{Entry, Store};
use crate::sys::process::OnDeath;
use crate::sys::wake::{Listener, Signals};
use crate::sys::{self, Lock};
use crate::worker::{self, signals};
use crate::workspace::remove;

/// How often cheap signs of a change are checked, and how often everything is looked at without one.
const CHECK: Time = 150;
const PASS: Time = 30 * SECOND;

#[derive(Clone, Copy)]
pub enum Stay<'a> {
    OnePass,
    /// Under `--headless` in the foreground, where a script waits for the exit code.
    WhileMoving,
    /// The same, but no longer than until this holds.
    Until(&'a dyn Fn(&Snapshot, &Decision) -> bool),
    ToTheEnd,
    /// Detached: also until the `notify` commands have taken everything.
    UntilNotified,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    AllMerged,
    /// Nothing can move without a person.
    Stuck,
    /// It has stayed for as long as it was to.
    Asked,
    Signalled,
}

/// Who a job is for. Each has one job at a time.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Lane(String),
    Inspection(RunKey),
    Review(RunKey),
    Merge(RunKey),
    Forge,
    Coordinator,
}

struct Watcher<'a> {
    observer: Observer,
    store: Store,
    history: History,
    publisher: Publisher,
    notifier: Notifier,
    jobs: JoinSet<Result<()>>,
    subjects: HashMap<Id, Subject>,
    /// Until when a subject whose job failed is left alone.
    paused: HashMap<Subject, Time>,
    stay: Stay<'a>,
    /// Under `--once`: who has had their job.
    served: HashSet<Subject>,
    last_error: Option<Error>,
    last_entry: i64,
    said_goodbye: bool,
    show: &'a mut dyn FnMut(&Entry),
}

pub fn take_board(repo: &Repo, board: &str) -> Result<Lock> {
    let path = repo.own.watcher_lock(board);
    let taken = || {
        Error::new(format!(
            "{board} already has a watcher (pid {})",
            Lock::holder(&path).ok().flatten().unwrap_or_default()
        ))
        .next("see `herdlane status`")
    };
    let lock = Lock::take(&path)?.ok_or_else(taken)?;
    lock.set_note(&std::process::id().to_string())?;
    Ok(lock)
}

/// The caller holds the board's lock. `show` gets each new line of the history.
pub fn watch(repo: Repo, board: &str, stay: Stay, show: &mut dyn FnMut(&Entry)) -> Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let store = repo.own.store()?;
    let _if_killed = OnDeath::run(&[&repo.env.exe, &"unwatched", &"--", &repo.checkout(), &board])?;
    let mut watcher = Watcher {
        last_entry: store.last_entry()?,
        notifier: Notifier::new(repo.clone(), board),
        observer: Observer::new(repo, board.into()),
        store,
        history: History::default(),
        publisher: Publisher::default(),
        jobs: JoinSet::new(),
        subjects: HashMap::new(),
        paused: HashMap::new(),
        stay,
        served: HashSet::new(),
        last_error: None,
        said_goodbye: false,
        show,
    };
    let ending = runtime.block_on(watcher.run());
    // Short jobs get to end. A long one, such as a gate, dies with this process and is done again by the next.
    runtime.shutdown_timeout(Duration::from_secs(2));
    if ending != Ok(Ending::AllMerged) {
        let _ = sidebar::mark_unwatched(&watcher.observer.repo, board);
    }
    if ending != Ok(Ending::Signalled) {
        let _ = watcher.notifier.finish(&watcher.store);
    }
    watcher.show_history()?;
    ending
}

impl Watcher<'_> {
    async fn run(&mut self) -> Result<Ending> {
        let repo = self.observer.repo.clone();
        let mut signals = Signals::catch()?;
        let mut wake_ups = Listener::listen(&repo.own.wake_pipe(&self.observer.board))?;
        let mut changes = Changes::default();
        self.notify();
        loop {
            changes.mark();
            let until = match self.pass() {
                Ok((snapshot, decision)) => {
                    self.last_error = None;
                    if let Some(ending) = self.ending(&snapshot, &decision) {
                        if !self.is_once() {
                            alerts::announce_last(&self.store, snapshot, &decision)?;
                        }
                        return Ok(ending);
                    }
                    if changes.follow(&repo, &snapshot) {
                        continue;
                    }
                    let times = [decision.until, self.publisher.due, Some(snapshot.now + PASS)];
                    times
                        .into_iter()
                        .flatten()
                        .chain(self.paused.values().copied())
                        .min()
                        .unwrap_or_default()
                }
                Err(error) if self.is_once() || !repo.common.exists() => return Err(error),
                // Waiting would not help, and would keep the newer version's watcher out.
                Err(error) if error.kind == Kind::StoreTooNew => return Err(error),
                Err(error) if error.kind == Kind::Stranded => return Err(error),
                Err(error) => {
                    self.complain(error);
                    sys::now() + 2 * POLL
                }
            };
            let until = self.notify().map_or(until, |due| due.min(until));
            if self.subjects.is_empty() {
                sys::release_memory();
            }
            loop {
                let nap = Duration::from_millis((until - sys::now()).clamp(0, CHECK) as u64);
                tokio::select! {
                    biased;
                    () = signals.caught() => return Ok(Ending::Signalled),
                    Some(ended) = self.jobs.join_next_with_id() => break self.reap(ended),
                    () = wake_ups.woken() => break,
                    () = tokio::time::sleep(nap) => {}
                }
                if sys::now() >= until || changes.has_changed(&repo) {
                    break;
                }
            }
        }
    }

    fn pass(&mut self) -> Result<(Snapshot, Decision)> {
        self.observer.repo.reload_config()?;
        signals::catch_up(&self.observer.repo.env, &self.observer.repo.own, &self.store)?;
        loop {
            let busy: BTreeSet<String> = self
                .subjects
                .values()
                .filter_map(|subject| {
                    if let Subject::Lane(lane) = subject { Some(lane.clone()) } else { None }
                })
                .collect();
            let depth = self.publisher.depth();
            let snapshot = self.observer.observe_under(&self.store, None, depth, &busy)?;
            let mut decision = schedule::decide(&snapshot);
            decision.actions.retain(|action| !self.served.contains(&subject(action)));
            if record(&self.observer.repo, &self.store, &snapshot, &decision.actions)? {
                continue;
            }
            self.paused.retain(|_, until| snapshot.now < *until);
            for action in &decision.actions {
                // Closing an agent's pane blocks herdr for most of a second, so launches go first.
                if matches!(action, Action::Clean(_)) && self.is_launching(&snapshot) {
                    continue;
                }
                tracing::debug!(?action, "acting");
                let (repo, action) = (self.observer.repo.clone(), action.clone());
                let board = self.observer.board.clone();
                self.spawn(subject(&action), move || match action {
                    Action::Dispatch(run) => worker::dispatch(&repo, &run),
                    Action::Inspect(run) => inspect::inspect(&repo, &run),
                    Action::Review(run) => review::review(&repo, &run),
                    Action::Land(run) => Lock::take(&repo.own.merge_lock())?
                        .map_or(Ok(()), |lock| land::land(&repo, lock, &run)),
                    Action::Survey => pull_request::survey(&repo, &board),
                    Action::Clean(lane) => match remove::lane(&repo, &lane, &|_| false, false)? {
                        removal if removal.postponed => {
                            Err(Error::new("lanes are removed once herdr answers again"))
                        }
                        _ => Ok(()),
                    },
                    Action::Begin { .. } | Action::Record { .. } => Ok(()),
                });
            }
            self.tell(&snapshot, &mut decision)?;
            keep_terms(&self.observer.repo, &self.store, &snapshot, &decision)?;
            let (has_news, later) = coordinator::has_news(&self.store, &self.observer.board)?;
            decision.wake_at(later);
            if !self.is_once() && has_news {
                let (repo, board) = (self.observer.repo.clone(), self.observer.board.clone());
                self.spawn(Subject::Coordinator, move || coordinator::attend(&repo, &board));
            }
            self.show_history()?;
            self.publisher.publish(
                &self.observer.repo,
                &self.store,
                &snapshot,
                &decision,
                depth,
            )?;
            return Ok((snapshot, decision));
        }
    }

    /// When to call it again.
    fn notify(&mut self) -> Option<Time> {
        let sent = self.notifier.send(&self.store);
        sent.inspect_err(|error| tracing::warn!(%error, "nobody is notified")).ok().flatten()
    }

    fn is_once(&self) -> bool {
        matches!(self.stay, Stay::OnePass)
    }

    fn tell(&mut self, snapshot: &Snapshot, decision: &mut Decision) -> Result<()> {
        let rows = decision.rows(snapshot);
        self.history.log_changes(&self.store, snapshot.path(), &rows)?;
        progress::keep_time(&self.store, snapshot, &rows)?;
        sidebar::decorate(snapshot, &rows);
        aborted::standing(&self.observer.repo, &self.store)?;
        outbox::note_end(&self.store, snapshot, decision)?;
        let alerts = schedule::alerts(snapshot, decision);
        decision.wake_at(alerts.due);
        alerts::announce(&self.store, snapshot, alerts)
    }

    fn is_launching(&self, snapshot: &Snapshot) -> bool {
        let begins =
            |run: &&Run| run.prompt().is_some_and(|prompt| prompt.purpose == Purpose::Begin);
        let has_job = |run: &Run| {
            self.subjects.values().any(|subject| *subject == Subject::Lane(run.lane.clone()))
        };
        snapshot.runs.iter().filter(begins).any(has_job)
    }

    fn spawn(&mut self, subject: Subject, job: impl FnOnce() -> Result<()> + Send + 'static) {
        let rivals = |other: &Subject| {
            *other == subject || matches!((other, &subject), (Subject::Merge(_), Subject::Merge(_)))
        };
        if !self.paused.contains_key(&subject) && !self.subjects.values().any(rivals) {
            if self.is_once() {
                self.served.insert(subject.clone());
            }
            self.subjects.insert(self.jobs.spawn_blocking(job).id(), subject);
        }
    }

    fn reap(&mut self, ended: Result<(Id, Result<()>), tokio::task::JoinError>) {
        let (id, result) = ended.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
        let Some(subject) = self.subjects.remove(&id) else { return };
        if result.is_err() || subject == Subject::Coordinator {
            self.paused.insert(subject, sys::now() + 2 * POLL);
        }
        if let Err(error) = result {
            self.complain(error);
        }
    }

    fn ending(&mut self, snapshot: &Snapshot, decision: &Decision) -> Option<Ending> {
        if self.subjects.values().any(|subject| *subject != Subject::Coordinator)
            || (!self.is_once() && !decision.actions.is_empty())
        {
            return None;
        }
        if decision.all_merged() {
            if self.subjects.is_empty() && !std::mem::replace(&mut self.said_goodbye, true) {
                coordinator::say_goodbye(&self.observer.repo, &self.store, snapshot);
            }
            let stays =
                matches!(self.stay, Stay::UntilNotified) && !self.notifier.is_done(&self.store);
            return (self.subjects.is_empty() && !stays).then_some(Ending::AllMerged);
        }
        self.said_goodbye = false;
        let others_work =
            snapshot.merging.is_some() || snapshot.seen.values().any(|seen| seen.job.is_some());
        match self.stay {
            Stay::OnePass => Some(Ending::Asked),
            Stay::Until(holds) if holds(snapshot, decision) => Some(Ending::Asked),
            Stay::WhileMoving | Stay::Until(_) => {
                (!decision.moves() && !others_work).then_some(Ending::Stuck)
            }
            Stay::ToTheEnd | Stay::UntilNotified => None,
        }
    }

    /// The watcher outlasts a half-saved board or a full disk, and says each thing once.
    fn complain(&mut self, error: Error) {
        tracing::warn!(%error, "the watcher goes on");
        if self.last_error.as_ref() != Some(&error) {
            let logged = self
                .store
                .log(&self.observer.board, None, "alert", &error.to_string())
                .and_then(|()| self.show_history());
            if logged.is_err() {
                (self.show)(&Entry {
                    id: 0,
                    at: sys::now(),
                    board: self.observer.board.clone(),
                    lane: None,
                    kind: "alert".into(),
                    text: error.to_string(),
                });
            }
            self.last_error = Some(error);
        }
    }

    fn show_history(&mut self) -> Result<()> {
        for event in self.store.history_after(&self.observer.board, self.last_entry)? {
            self.last_entry = event.id;
            (self.show)(&event);
        }
        Ok(())
    }
}

fn subject(action: &Action) -> Subject {
    match action {
        Action::Begin { run, .. } | Action::Dispatch(run) => Subject::Lane(run.lane.clone()),
        Action::Record { before, .. } => Subject::Lane(before.lane.clone()),
        Action::Clean(lane) => Subject::Lane(lane.clone()),
        Action::Inspect(run) => Subject::Inspection(run.key()),
        Action::Review(run) => Subject::Review(run.key()),
        Action::Land(run) => Subject::Merge(run.key()),
        Action::Survey => Subject::Forge,
    }
}
