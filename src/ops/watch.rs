//! The watcher: observe, decide, act, and sleep until something may have changed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use tokio::task::{Id, JoinSet};

use super::alerts::Herald;
use super::last_look::Publisher;
use super::pulse::{POLL, Pulse};
use super::record::record;
use super::{Observer, Repo, coordinator, dispatch, land, remove, review, sidebar};
use crate::error::{Error, Result};
use crate::lane::{Run, SECOND, Time, Why};
use crate::schedule::{self, Action, Decision, Snapshot};
use crate::store::{Event, Store};
use crate::sys::process::Will;
use crate::sys::wake::{Bell, Signals};
use crate::sys::{self, Lock, files};

/// How often the pulse is felt, and how often everything is looked at whatever it says.
const GLANCE: Time = 150;
const PASS: Time = 30 * SECOND;

#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    OnePass,
    /// Under `--headless` in the foreground, where a script waits for the exit code.
    WhileMoving,
    ToTheEnd,
}

#[derive(Debug, PartialEq)]
pub enum Ending {
    AllMerged,
    /// Nothing can move without a person.
    Stuck,
    OnePass,
    Signalled,
}

/// Who a job is for. Each has one job at a time.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Subject {
    Lane(String),
    Merge(String),
    Forge,
    Coordinator,
}

struct Watcher<'a> {
    observer: Observer,
    store: Store,
    herald: Herald,
    publisher: Publisher,
    jobs: JoinSet<Result<()>>,
    subjects: HashMap<Id, Subject>,
    /// Until when a subject whose job failed is left alone.
    resting: HashMap<Subject, Time>,
    stay: Stay,
    /// Under `--once`: who has had their job.
    served: Option<HashSet<Subject>>,
    last_error: Option<Error>,
    last_event: i64,
    show: &'a mut dyn FnMut(&Event),
}

pub fn take_board(repo: &Repo, board: &str) -> Result<Lock> {
    let path = repo.watcher_lock(board);
    let taken = || {
        Error::new(format!(
            "{board} already has a watcher (pid {})",
            Lock::holder(&path).unwrap_or_default()
        ))
        .next("see `herdlane status`")
    };
    let lock = Lock::take(&path)?.ok_or_else(taken)?;
    lock.set_note(&std::process::id().to_string())?;
    Ok(lock)
}

/// The caller holds the board's lock. `show` gets each new line of the history.
pub fn watch(repo: Repo, board: &str, stay: Stay, show: &mut dyn FnMut(&Event)) -> Result<Ending> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let store = repo.store()?;
    let _if_killed = Will::make(&[&repo.env.exe, &"unwatched", &"--", &repo.checkout(), &board])?;
    let mut watcher = Watcher {
        last_event: store.last_event()?,
        observer: Observer::new(repo, board.into()),
        store,
        herald: Herald::default(),
        publisher: Publisher::default(),
        jobs: JoinSet::new(),
        subjects: HashMap::new(),
        resting: HashMap::new(),
        stay,
        served: (stay == Stay::OnePass).then(HashSet::new),
        last_error: None,
        show,
    };
    let ending = runtime.block_on(watcher.run());
    // Short jobs get to end. A long one, such as a gate, dies with this process and is done again by the next.
    runtime.shutdown_timeout(Duration::from_secs(2));
    if ending != Ok(Ending::AllMerged) {
        let _ = sidebar::mark_unwatched(&watcher.observer.repo, board);
    }
    watcher.show_events()?;
    ending
}

impl Watcher<'_> {
    async fn run(&mut self) -> Result<Ending> {
        let repo = self.observer.repo.clone();
        let mut signals = Signals::catch()?;
        let mut bell =
            Bell::listen(&repo.home().join("bells").join(files::name_for(&self.observer.board)))?;
        let mut pulse = Pulse::default();
        loop {
            pulse.mark();
            let until = match self.pass() {
                Ok((snapshot, decision)) => {
                    self.last_error = None;
                    if let Some(ending) = self.ending(&snapshot, &decision) {
                        return Ok(ending);
                    }
                    if pulse.follow(&repo, &snapshot) {
                        continue;
                    }
                    let times = [
                        decision.until,
                        self.herald.due,
                        self.publisher.due,
                        Some(snapshot.now + PASS),
                    ];
                    times
                        .into_iter()
                        .flatten()
                        .chain(self.resting.values().copied())
                        .min()
                        .unwrap_or_default()
                }
                Err(error) if self.served.is_some() || !repo.common.exists() => return Err(error),
                Err(error) => {
                    self.complain(error);
                    sys::now() + 2 * POLL
                }
            };
            if self.subjects.is_empty() {
                sys::release_memory();
            }
            loop {
                let nap = Duration::from_millis((until - sys::now()).clamp(0, GLANCE) as u64);
                tokio::select! {
                    biased;
                    () = signals.caught() => return Ok(Ending::Signalled),
                    Some(ended) = self.jobs.join_next_with_id() => break self.reap(ended),
                    () = bell.rung() => break,
                    () = tokio::time::sleep(nap) => {}
                }
                if sys::now() >= until || pulse.has_changed(&repo) {
                    break;
                }
            }
        }
    }

    fn pass(&mut self) -> Result<(Snapshot, Decision)> {
        self.observer.repo.reload_config()?;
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
            if let Some(served) = &self.served {
                decision.actions.retain(|action| !served.contains(&subject(action)));
            }
            if record(&self.observer.repo, &self.store, &snapshot, &decision.actions)? {
                continue;
            }
            self.resting.retain(|_, until| snapshot.now < *until);
            for action in &decision.actions {
                // Closing an agent's pane blocks herdr for most of a second, so launches go first.
                if matches!(action, Action::Clean(_)) && self.is_launching(&snapshot) {
                    continue;
                }
                let (repo, action) = (self.observer.repo.clone(), action.clone());
                let board = self.observer.board.clone();
                self.spawn(subject(&action), move || match action {
                    Action::Dispatch(run) => dispatch::dispatch(&repo, &run),
                    Action::Land(run) => Lock::take(&repo.merge_lock())?
                        .map_or(Ok(()), |lock| land::land(&repo, lock, &run)),
                    Action::Survey => review::survey(&repo, &board),
                    Action::Clean(lane) => match remove::lane(&repo, &lane, &|_| false, false)? {
                        removal if removal.postponed => {
                            Err(Error::new("lanes are removed once herdr answers again"))
                        }
                        _ => Ok(()),
                    },
                    Action::Begin { .. } | Action::Record { .. } => Ok(()),
                });
            }
            self.herald.announce(&self.observer.repo, &self.store, &snapshot, &decision)?;
            let (has_news, later) = coordinator::has_news(&self.store, &self.observer.board)?;
            decision.wake_at(later);
            if self.served.is_none() && has_news {
                let (repo, board) = (self.observer.repo.clone(), self.observer.board.clone());
                self.spawn(Subject::Coordinator, move || coordinator::attend(&repo, &board));
            }
            self.show_events()?;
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

    fn is_launching(&self, snapshot: &Snapshot) -> bool {
        let begins = |run: &&Run| run.order.is_some_and(|order| order.why == Why::Begin);
        let has_job = |run: &Run| {
            self.subjects.values().any(|subject| *subject == Subject::Lane(run.lane.clone()))
        };
        snapshot.runs.iter().filter(begins).any(has_job)
    }

    fn spawn(&mut self, subject: Subject, job: impl FnOnce() -> Result<()> + Send + 'static) {
        let rivals = |other: &Subject| {
            *other == subject || matches!((other, &subject), (Subject::Merge(_), Subject::Merge(_)))
        };
        if !self.resting.contains_key(&subject) && !self.subjects.values().any(rivals) {
            if let Some(served) = &mut self.served {
                served.insert(subject.clone());
            }
            self.subjects.insert(self.jobs.spawn_blocking(job).id(), subject);
        }
    }

    fn reap(&mut self, ended: Result<(Id, Result<()>), tokio::task::JoinError>) {
        let (id, result) = ended.unwrap_or_else(|panic| (panic.id(), Err(panic.into())));
        let Some(subject) = self.subjects.remove(&id) else { return };
        if result.is_err() || subject == Subject::Coordinator {
            self.resting.insert(subject, sys::now() + 2 * POLL);
        }
        if let Err(error) = result {
            self.complain(error);
        }
    }

    fn ending(&self, snapshot: &Snapshot, decision: &Decision) -> Option<Ending> {
        if self.subjects.values().any(|subject| *subject != Subject::Coordinator)
            || (self.served.is_none() && !decision.actions.is_empty())
        {
            return None;
        }
        if decision.all_merged() {
            if self.subjects.is_empty() {
                coordinator::take_leave(&self.observer.repo, &self.store, snapshot);
            }
            return self.subjects.is_empty().then_some(Ending::AllMerged);
        }
        let others_work =
            snapshot.merging.is_some() || snapshot.seen.values().any(|seen| seen.job.is_some());
        match self.stay {
            Stay::OnePass => Some(Ending::OnePass),
            Stay::WhileMoving => (!decision.moves() && !others_work).then_some(Ending::Stuck),
            Stay::ToTheEnd => None,
        }
    }

    /// The watcher outlasts a half-saved board or a full disk, and says each thing once.
    fn complain(&mut self, error: Error) {
        if self.last_error.as_ref() != Some(&error) {
            let logged = self
                .store
                .log(&self.observer.board, None, "alert", &error.to_string())
                .and_then(|()| self.show_events());
            if logged.is_err() {
                (self.show)(&Event {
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

    fn show_events(&mut self) -> Result<()> {
        for event in self.store.events_after(&self.observer.board, self.last_event)? {
            self.last_event = event.id;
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
        Action::Land(run) => Subject::Merge(run.key()),
        Action::Survey => Subject::Forge,
    }
}
