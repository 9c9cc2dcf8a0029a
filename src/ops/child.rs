//! One run of `claude -p` or of `agent.command`, with its input on stdin, to its end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::Duration;

use super::{Repo, hook};
use crate::claude::print::{Ending, Event};
use crate::claude::{self, launch};
use crate::document::MAX_BYTES;
use crate::error::{Error, Result};
use crate::lane::{MINUTE, Run, SECOND, Time, Usage};
use crate::store::Store;
use crate::sys::process::{self, Tethered, Will};
use crate::sys::{self, files};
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
    pub command: Command,
    pub input: &'a str,
    /// It prints Claude Code's events.
    pub is_claude: bool,
    /// An answer that contains this is the last, even if a background command keeps the agent alive.
    pub last_words: Option<&'a str>,
    pub log: &'a Path,
    pub show: &'a dyn Fn(&str),
}

pub struct Ended {
    pub code: i32,
    /// The end of what it printed besides events.
    pub output: String,
    pub ending: Option<Ending>,
}

pub fn require_agent(repo: &Repo) -> Result<()> {
    let is_claude = repo.config.agent.command.is_empty();
    match is_claude && process::find(claude::PROGRAM, &repo.env.path).is_none() {
        true => Err(Error::new("Claude Code (`claude`) is not on PATH").next(claude::INSTALL)),
        false => Ok(()),
    }
}

/// With this herdlane on its PATH, and nothing of the chat that started us.
pub fn command(repo: &Repo, words: &[String], folder: &Path) -> Result<Command> {
    let (program, args) =
        words.split_first().ok_or_else(|| Error::new("agent.command is empty"))?;
    let program = if program.contains('/') { folder.join(program) } else { program.into() };
    let path = repo.env.exe.parent().into_iter().chain(repo.env.path.iter().map(|it| &**it));
    let mut command = process::command(program, folder);
    command.args(args).env("PATH", std::env::join_paths(path)?);
    for name in launch::SESSION_VARIABLES {
        command.env_remove(name);
    }
    Ok(command)
}

/// Ends what a dead runner's agent has left running. Its commands have process groups of their own.
pub fn sweep(folder: &Path, runner: u32) {
    process::end(|| process::marked(folder, &[(RUNNER, runner.to_string())]));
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
    /// Whatever it leaves running in its process group ends with it.
    pub fn run(mut self) -> Result<Ended> {
        let mut log = files::append(self.log)?;
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let runner = std::process::id().to_string();
        let folder = self.command.get_current_dir().unwrap_or(self.repo.checkout());
        let _sweep = Will::make(&[&self.repo.env.exe, &"sweep", &folder, &runner])?;
        self.command.env(RUNNER, runner);
        let mut worker = Tethered::spawn(&mut self.command)?;
        let (stdin, input) = (worker.child.stdin.take(), self.input.to_owned());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (sender, lines) = mpsc::sync_channel(64);
        relay(worker.child.stdout.take(), sender.clone());
        relay(worker.child.stderr.take(), sender);

        let (mut heard, mut deadline) = (Heard::default(), Time::MAX);
        let lingers = loop {
            let line = match lines.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Disconnected) => break false,
                line => line.ok(),
            };
            for line in line.into_iter().flat_map(|line| heard.take(line, self.is_claude)) {
                let _ = writeln!(log, "{}", text::plain(&line));
                (self.show)(&line);
            }
            // A process that it left behind may hold the pipes open.
            let runs = worker.child.try_wait()?.is_none();
            let is_last = |turn: &Ending| {
                turn.error().is_some() || self.last_words.is_some_and(|it| turn.result.contains(it))
            };
            heard.is_over = heard.ending.as_ref().is_some_and(is_last);
            if heard.is_over || !runs {
                deadline = deadline.min(sys::now() + GRACE);
            }
            if sys::now() > heard.rests_since.map_or(deadline, |at| deadline.min(at + PATIENCE)) {
                break runs;
            }
        };
        let Heard { output, ending, .. } = heard;
        let code = if lingers {
            worker.ask_to_end();
            worker.wait(Some(Duration::from_secs(5)))?;
            ending.as_ref().and_then(Ending::error).is_some().into()
        } else {
            worker.wait(None)?.unwrap_or(1)
        };
        ending.iter().for_each(|turn| drop(writeln!(log, "{}", text::plain(&turn.words()))));
        Ok(Ended { code, output: Vec::from(output).join("\n"), ending })
    }
}

#[derive(Default)]
struct Heard {
    output: VecDeque<String>,
    size: usize,
    ending: Option<Ending>,
    /// No later turn counts.
    is_over: bool,
    rests_since: Option<Time>,
}

impl Heard {
    /// Returns what a person is to see of the line.
    fn take(&mut self, line: String, is_claude: bool) -> Vec<String> {
        match is_claude.then(|| Event::parse(&line)).flatten() {
            Some(_) if self.is_over => Vec::new(),
            Some(Event::Doing(calls)) => {
                self.rests_since = self.rests_since.filter(|_| calls.is_empty());
                calls
            }
            Some(Event::Ended(turn)) => {
                (self.ending, self.rests_since) = (Some(turn), Some(sys::now()));
                Vec::new()
            }
            None => {
                self.size += line.len() + 1;
                self.output.push_back(line.clone());
                while self.size > KEPT && self.output.len() > 1 {
                    self.size -= self.output.pop_front().map_or(0, |old| old.len() + 1);
                }
                vec![line]
            }
        }
    }
}

impl Ended {
    /// Adds what the run used to its lane's sum.
    pub fn count(&self, store: &Store, run: &Run) -> Result<()> {
        let Some(ending) = &self.ending else { return Ok(()) };
        let usage = Usage {
            began_at: run.started_at,
            tokens: ending.tokens(),
            cost: ending.total_cost_usd,
            ..Usage::default()
        };
        store.put(&hook::usage_key(&run.lane, &ending.session_id), &usage)
    }
}
