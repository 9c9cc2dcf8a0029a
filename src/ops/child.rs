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
use crate::lane::{Run, SECOND, Time, Usage};
use crate::store::Store;
use crate::sys::process::{self, Tethered};
use crate::sys::{self, files};
use crate::text;

/// How long an agent that has given its answer may take to exit.
const GRACE: Time = 2 * SECOND;
/// How much of a command's output is kept, from its end.
const KEPT: usize = MAX_BYTES / 8;

pub struct Child<'a> {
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
        let mut worker = Tethered::spawn(&mut self.command)?;
        let (stdin, input) = (worker.child.stdin.take(), self.input.to_owned());
        thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
        let (sender, lines) = mpsc::sync_channel(64);
        relay(worker.child.stdout.take(), sender.clone());
        relay(worker.child.stderr.take(), sender);

        let (mut output, mut size, mut ending) = (VecDeque::new(), 0, None);
        let (mut answered, mut deadline) = (false, Time::MAX);
        // A process that it left behind may hold the pipes open.
        while sys::now() < deadline {
            let line = match lines.recv_timeout(Duration::from_millis(100)) {
                Err(RecvTimeoutError::Disconnected) => break,
                line => line.ok(),
            };
            let shown =
                match line.map(|line| (Event::parse(&line).filter(|_| self.is_claude), line)) {
                    None => Vec::new(),
                    Some((Some(Event::Doing(calls)), _)) => calls,
                    Some((Some(Event::Ended(_)), _)) if answered => Vec::new(),
                    Some((Some(Event::Ended(turn)), _)) => {
                        answered = self.last_words.is_some_and(|words| turn.result.contains(words));
                        let _ = writeln!(log, "{}", text::plain(&turn.words()));
                        ending = Some(turn);
                        Vec::new()
                    }
                    Some((None, line)) => {
                        size += line.len() + 1;
                        output.push_back(line.clone());
                        while size > KEPT && output.len() > 1 {
                            size -= output.pop_front().map_or(0, |old| old.len() + 1);
                        }
                        vec![line]
                    }
                };
            for line in shown.iter().map(|line| text::plain(line)) {
                let _ = writeln!(log, "{line}");
                (self.show)(&line);
            }
            if answered || worker.child.try_wait()?.is_some() {
                deadline = deadline.min(sys::now() + GRACE);
            }
        }
        if answered && worker.child.try_wait()?.is_none() {
            worker.ask_to_end();
        }
        let code = worker.wait(answered.then_some(Duration::from_secs(5)))?;
        let code = if answered { 0 } else { code.unwrap_or(1) };
        Ok(Ended { code, output: Vec::from(output).join("\n"), ending })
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
