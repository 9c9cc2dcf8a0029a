//! One batch run of an agent, with its input on stdin, to its end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use crate::agent::{Agents, Assignment, Batch, Ending, Output};
use crate::document::MAX_BYTES;
use crate::document::Source;
use crate::document::tasks::{Report, Routing};
use crate::error::{Error, Result};
use crate::lane::{Chat, ChatKey, Fault, Lane, MINUTE, Run, SECOND, Signal, Time, Usage};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys;
use crate::sys::process::{self, OnDeath, Tethered};
use crate::text;

/// How long an agent that has given its answer may take to exit.
const GRACE: Time = 2 * SECOND;
/// How long one that has ended its turn without that answer may wait for a background command.
const PATIENCE: Time = 30 * MINUTE;
/// How much of a command's output is kept, from its end.
const KEPT: usize = MAX_BYTES / 8;
/// In the environment of an agent and all that it starts, with the pid of the herdlane that runs it.
const RUNNER: &str = "HERDLANE_RUNNER";

pub struct Child<'a> {
    pub repo: &'a Repo,
    /// `None` for a run in the user's checkout.
    pub lane: Option<&'a Lane>,
    pub assignment: Assignment<'a>,
    pub routing: &'a Routing<'a>,
    pub input: &'a str,
    /// Hears of progress, a line at a time.
    pub show: &'a dyn Fn(&str),
}

pub struct Ended {
    pub code: i32,
    /// The end of the plain text that it printed.
    pub output: String,
    pub ending: Option<Ending>,
    /// It has called a tool.
    has_worked: bool,
}

/// Ends what a dead runner's agent has left running. Its commands have process groups of their own.
pub fn sweep(folder: &Path, runner: u32) -> Result<()> {
    process::end(|| process::marked(folder, &[(RUNNER, runner.to_string())]))
}

fn relay(pipe: Option<impl Read + Send + 'static>, lines: SyncSender<String>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    thread::spawn(move || {
        let mut line = Vec::new();
        while pipe.by_ref().take(MAX_BYTES as u64).read_until(b'\n', &mut line).is_ok_and(|n| n > 0)
            && lines.send(String::from_utf8_lossy(&line).trim_end().into()).is_ok()
        {
            line.clear();
        }
    });
}

impl Child<'_> {
    /// With this herdlane on its PATH, and nothing of the chat that started us.
    fn command(&self, words: &[String], folder: &Path) -> Result<Command> {
        let env = &self.repo.env;
        let (program, args) =
            words.split_first().ok_or_else(|| Error::new("agent.command is empty"))?;
        let program = if program.contains('/') { folder.join(program) } else { program.into() };
        let path = env.exe.parent().into_iter().chain(env.path.iter().map(|it| &**it));
        let mut command = process::command(program, folder);
        command.args(args).env("PATH", std::env::join_paths(path)?);
        for name in Agents::CHAT_VARIABLES.iter().chain(&["HERDR_PANE_ID"]) {
            command.env_remove(name);
        }
        command.envs(self.lane.into_iter().flat_map(|lane| self.repo.worker_env(lane)));
        command.envs(self.routing.model.map(|model| ("HERDLANE_MODEL", model)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(command)
    }

    /// Whether no later turn counts, even if a background command keeps the agent alive.
    fn is_last(&self, turn: &Ending) -> bool {
        let has_report = || Report::read(&Source::new("", turn.answer.as_str())).body.is_ok();
        turn.failure.is_some() || (matches!(self.assignment, Assignment::Task) && has_report())
    }

    /// Whatever it leaves running in its process group ends with it.
    pub fn run(&self) -> Result<Ended> {
        self.run_while(&|| Ok(()))
    }

    /// The same, but it is ended once `is_wanted` fails, which is asked about once a second.
    pub fn run_while(&self, is_wanted: &dyn Fn() -> Result<()>) -> Result<Ended> {
        let (repo, agent) = (self.repo, self.repo.agent());
        let Batch { words, input, routing } =
            agent.batch(&repo.setup(self.lane), self.assignment, self.routing, self.input)?;
        match &self.routing.outranked[..] {
            _ if routing.is_empty() => {}
            [] => (self.show)(&routing),
            keys => (self.show)(&format!("{routing} (the agent outranks {})", keys.join(", "))),
        }
        let (folder, runner) = (
            self.lane.map_or(repo.checkout(), |lane| &lane.worktree),
            std::process::id().to_string(),
        );
        let _sweep = OnDeath::run(&[&repo.env.exe, &"sweep", &folder, &runner])?;
        let mut worker = Tethered::spawn(self.command(&words, folder)?.env(RUNNER, runner))?;
        let stdin = worker.child.stdin.take();
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (sender, lines) = mpsc::sync_channel(64);
        relay(worker.child.stdout.take(), sender.clone());
        relay(worker.child.stderr.take(), sender);

        let (mut heard, mut deadline) = (Heard::default(), Time::MAX);
        let mut asked_at = sys::now();
        let lingers = loop {
            if sys::now() >= asked_at + SECOND {
                asked_at = sys::now();
                is_wanted()?;
            }
            let line = match lines.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Disconnected) => break false,
                line => line.ok(),
            };
            if let Some(line) = line {
                let output = agent.output(&line, sys::now());
                heard.is_over |= heard.take(line, output, self);
            }
            // A process that it left behind may hold the pipes open.
            let runs = worker.child.try_wait()?.is_none();
            if heard.is_over || !runs {
                deadline = deadline.min(sys::now() + GRACE);
            }
            if sys::now() > heard.idle_since.map_or(deadline, |at| deadline.min(at + PATIENCE)) {
                break runs;
            }
        };
        let Heard { output, ending, has_worked, .. } = heard;
        let code = if lingers {
            worker.ask_to_end();
            worker.wait(&mut [], Duration::from_secs(5))?;
            ending.as_ref().is_some_and(|turn| turn.failure.is_some()).into()
        } else {
            process::code(worker.child.wait()?)
        };
        Ok(Ended { code, output: Vec::from(output).join("\n"), ending, has_worked })
    }
}

#[derive(Default)]
struct Heard {
    output: VecDeque<String>,
    size: usize,
    ending: Option<Ending>,
    has_worked: bool,
    is_over: bool,
    idle_since: Option<Time>,
}

impl Heard {
    /// True if the line ends the last turn.
    fn take(&mut self, line: String, output: Option<Output>, child: &Child) -> bool {
        match output {
            Some(_) if self.is_over => {}
            Some(Output::Doing(calls)) => {
                for call in calls {
                    (self.idle_since, self.has_worked) = (None, true);
                    (child.show)(&call);
                }
            }
            Some(Output::Ended(turn)) => {
                self.idle_since = Some(sys::now());
                return child.is_last(self.ending.insert(turn));
            }
            None => {
                (child.show)(&line);
                self.size += line.len() + 1;
                self.output.push_back(line);
                while self.size > KEPT && self.output.len() > 1 {
                    self.size -= self.output.pop_front().map_or(0, |old| old.len() + 1);
                }
            }
        }
        false
    }
}

impl Ended {
    /// Its last message, or why the run broke off.
    pub fn answer(&self) -> Result<&str, String> {
        match &self.ending {
            Some(turn) if turn.over_budget => Err("budget exceeded".into()),
            Some(Ending { failure: Some(failure), .. }) => Err(failure.message.clone()),
            _ if self.code != 0 => {
                Err(format!("the agent exited with {}: {}", self.code, text::tail(&self.output, 8)))
            }
            Some(turn) => Ok(&turn.answer),
            None => Ok(&self.output),
        }
    }

    /// Adds what it used to its lane's sum.
    pub fn book(&self, store: &Store, run: &Run) -> Result<()> {
        let Some(Ending { tokens, cost, session, .. }) = &self.ending else { return Ok(()) };
        let usage =
            Usage { began_at: run.started_at, tokens: *tokens, cost: *cost, ..Usage::default() };
        store.put(&ChatKey::worker(&run.lane).usage(session), &usage)
    }

    /// Books a worker's run. A usage limit or an overload goes into the lane's chat,
    /// so that supervision has the worker run again; that makes this true.
    pub fn record(&self, store: &Store, run: &Run) -> Result<bool> {
        let (Some(ending), key) = (&self.ending, ChatKey::worker(&run.lane)) else {
            return Ok(false);
        };
        self.book(store, run)?;
        let Some(failure) = ending.failure.clone().filter(|failure| failure.fault != Fault::Other)
        else {
            return store.delete::<Chat>(&key).map(|()| false);
        };
        let signals = [Signal::Prompted { personal: false }]
            .into_iter()
            .chain(self.has_worked.then_some(Signal::ToolUsed))
            .chain([Signal::Failed(failure)]);
        store.update_or_add(&key, |chat: &mut Chat| {
            signals.for_each(|signal| chat.hear("", signal, sys::now()))
        })?;
        Ok(true)
    }
}
