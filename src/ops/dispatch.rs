//! Carrying out a run's order: get the worktree ready, then launch a worker or prompt the one that is there.

use super::keyboard::{Keyboard, Message};
use super::launch::Launcher;
use super::{Repo, docs_branch, panes, prepare};
use crate::claude::transcript;
use crate::error::{Error, Result};
use crate::handover::Timeouts;
use crate::herdr::Herdr;
use crate::lane::{
    Chat, Dispatched, Lane, Look, Order, Run, SECOND, Watch, Why, Worker, WorkerKind,
};
use crate::store::Store;
use crate::sys::{self, Lock};

/// Does nothing if the run is no longer as `expected`. A failure that will not pass by itself fails the row.
pub fn dispatch(repo: &Repo, expected: &Run) -> Result<()> {
    let Some(job) = Lock::take(&repo.job_lock(&expected.lane))? else { return Ok(()) };
    job.set_note("")?;
    let (store, key) = (repo.store()?, expected.key());
    let (true, Some(order), Some(lane)) =
        (store.get(&key)?.as_ref() == Some(expected), expected.order, store.get(&expected.lane)?)
    else {
        return Ok(());
    };
    let watch: Watch = store.get(&expected.board)?.unwrap_or_default();
    let mut dispatch = Dispatch {
        repo: &repo.under(&watch),
        store: &store,
        job: &job,
        watch,
        lane,
        run: expected.clone(),
        order,
        missed: false,
    };
    let outcome = dispatch.carry_out();
    let herdr_is_down =
        || dispatch.watch.socket.as_ref().is_some_and(|socket| Herdr::at(socket).is_down());
    let attempt = match outcome {
        Ok(true) => Dispatched::Done,
        Ok(false) => Dispatched::Later,
        Err(_) if herdr_is_down() => Dispatched::Later,
        Err(error) if dispatch.missed => Dispatched::Missed(error.to_string()),
        Err(error) => Dispatched::Failed(error.to_string()),
    };
    store.update(&key, |run: &mut Run| run.attempted(order, attempt, sys::now()))?;
    Ok(())
}

struct Dispatch<'a> {
    repo: &'a Repo,
    store: &'a Store,
    job: &'a Lock,
    watch: Watch,
    lane: Lane,
    run: Run,
    order: Order,
    /// A line was not delivered, or a launch was cut short.
    missed: bool,
}

impl Dispatch<'_> {
    /// False if the order has to wait.
    fn carry_out(&mut self) -> Result<bool> {
        let worker = panes::worker(self.repo, &self.lane);
        let launch = self.lane.launch.clone().unwrap_or_default();
        let chat: Option<Chat> = self.store.get(&self.lane.name)?;
        if launch.order == self.order.at {
            // An earlier attempt launched a worker for this very order.
            let prompted = chat.as_ref().is_some_and(|chat| chat.prompted_at >= launch.at);
            if launch.began || prompted || matches!(worker, Worker::Agent { restarted: false, .. })
            {
                return Ok(true);
            }
            if sys::now() < launch.at + 3 * SECOND {
                return Ok(false);
            }
        }
        if matches!(worker, Worker::Batch | Worker::Unknown(_)) {
            return Ok(false);
        }
        self.ready_worktree()?;

        let kind = match (&self.repo.config.agent.command[..], &self.watch.socket) {
            _ if self.run.is_tasks => WorkerKind::Command,
            ([_, ..], _) => WorkerKind::Command,
            (_, None) => WorkerKind::Print,
            (_, Some(_)) => WorkerKind::Interactive,
        };
        let mut vacated = false;
        if let Worker::Agent { restarted, .. } = worker {
            let Ok(keyboard) = &mut panes::keyboard(self.repo, &self.lane) else {
                return Ok(false);
            };
            let id = Some(format!("{}:{}", self.run.key(), self.order.at));
            self.store.update(&self.run.key(), |run: &mut Run| run.typed_for = self.order.at)?;
            // `/model` would change the user's default, so another model means another process.
            if kind == launch.kind
                && launch.model == self.run.model
                && !restarted
                && !matches!(self.order.why, Why::Resume | Why::Relaunch)
            {
                return self.prompt(keyboard, id);
            }
            vacated = keyboard.exit(id).unwrap_or(false);
            if !vacated {
                let Ok(open) = panes::closable(self.repo, &self.lane, false) else {
                    return Ok(false);
                };
                open.last().map(|pane| keyboard.eyes.herdr.close_pane(pane)).transpose()?;
            }
        }

        let launched = self.launch(kind, chat.as_ref(), vacated);
        // herdr can go and come back between two looks at a launch, and a kill, which the shell reports, is no wrong flag.
        self.missed = launched.as_ref().is_err_and(|error| {
            error.cause.to_lowercase().contains("killed")
                || panes::worker(self.repo, &self.lane).excuses_launch()
        });
        launched.map(|()| true)
    }

    /// In the lane's `chat`, where that is this row's and the order needs no fresh one.
    fn launch(&mut self, kind: WorkerKind, chat: Option<&Chat>, vacated: bool) -> Result<()> {
        let has_history = |chat: &&Chat| {
            chat.prompted_at >= self.run.started_at || chat.started_at >= self.run.started_at
        };
        let session = chat.filter(has_history).map(|chat| chat.session.as_str());
        let resume = session.filter(|session| {
            !self.order.why.needs_fresh_chat()
                && transcript::find(&self.repo.env.claude_home, session).is_some()
        });
        let line = if resume.is_some() { self.line(self.order.why) } else { self.line(Why::Begin) };
        if line.is_some() {
            self.store.update(&self.run.key(), |run: &mut Run| {
                run.told_at = sys::now().max(self.order.at)
            })?;
        }
        let mut launcher = Launcher {
            repo: self.repo,
            store: self.store,
            lane: &mut self.lane,
            run: &self.run,
            order: self.order.at,
            vacated,
        };
        let herdr = self.watch.socket.as_ref().map(Herdr::at);
        match herdr.as_ref().filter(|_| kind == WorkerKind::Interactive) {
            Some(herdr) => launcher.agent(herdr, resume, line.as_deref()),
            None => launcher.batch(herdr.as_ref(), kind),
        }
    }

    fn ready_worktree(&mut self) -> Result<()> {
        let (repo, store) = (self.repo, self.store);
        let base = repo.current_base()?;
        prepare::lane(repo, store, self.job, &mut self.lane, &base)?;
        if self.run.fork.is_some() && self.order.why != Why::Repair {
            return Ok(());
        }
        super::review::take_in(repo, store, &self.lane, &self.run)?;
        let mut current = prepare::take_in(repo, store, &self.lane, base.name(), &base.commit)?;
        if let Some(docs) = docs_branch::pending(repo, &self.watch, &store.all()?, &base)?
            && !prepare::take_in(repo, store, &self.lane, &docs.branch, &docs.commit)?
        {
            return Err(Error::new(format!("{} does not merge into the lane", docs.branch))
                .next("merge it there by hand"));
        }
        current |= self.run.fork.is_some();
        let head = crate::git::Git::at(&self.lane.worktree).head()?;
        let behind = format!(
            "The lane could not take in {0} by itself. First run `git merge {0}`, resolve the conflicts and commit.",
            base.name()
        );
        self.run = store.update(&self.run.key(), |run: &mut Run| {
            run.tries.head = head.clone();
            run.fork.get_or_insert(head);
            run.feedback = run.feedback.take().or((!current).then_some(behind));
        })?;
        Ok(())
    }

    fn prompt(&mut self, keyboard: &mut Keyboard, id: Option<String>) -> Result<bool> {
        let line = self.line(self.order.why).unwrap_or_default();
        self.store.update(&self.run.key(), |run: &mut Run| {
            if run.told_at < self.order.at {
                run.told_at = sys::now().max(self.order.at);
            }
        })?;
        let timeouts = Timeouts::brief(&self.repo.config.handover, 2 * SECOND);
        let Err(error) = keyboard.deliver(
            &Message { id, line: &line, fresh: self.order.why.needs_fresh_chat() },
            timeouts,
        ) else {
            return Ok(true);
        };
        self.missed = true;
        // What a person or a crash has put in the way is no failure: the order waits, and goes on where it stopped.
        match keyboard.eyes.look() {
            Look::Agent(reading) if keyboard.holds_own_text(&reading.input) => Err(error),
            Look::Agent(reading) if reading.obstacle().is_none() && !reading.is_running() => {
                Err(error)
            }
            _ => Ok(false),
        }
    }

    /// Commands, because they are short, and `brief` has the rest.
    fn line(&self, why: Why) -> Option<String> {
        let go_on = |because| Some(format!("/herdlane:continue {because}"));
        match why {
            Why::Begin | Why::Renew => Some(format!(
                "/herdlane:implement lane {}, {}",
                self.run.lane,
                crate::text::line(&self.run.label(), 80)
            )),
            Why::Repair => go_on("your row was sent back"),
            Why::Nudge => go_on("your row is not finished"),
            Why::Retry => go_on("after an API error"),
            Why::Resume => go_on("you were restarted"),
            Why::Relaunch => None,
        }
    }
}
