//! Giving the outbox to the `notify` commands. Each has a thread of its own, so none holds up the watcher or another.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::outbox;
use crate::error::{Error, Result};
use crate::lane::{MINUTE, Outbox, Pending, SECOND, Time};
use crate::repo::Repo;
use crate::store::Store;
use crate::sys::{self, process};
use crate::text;

/// For one run of a command.
const LIMIT: Duration = Duration::from_secs(30);
/// The age from which a notice is given up when it fails.
const GIVE_UP: Time = 24 * 60 * MINUTE;

/// A command, and whether it has taken all that it was given.
type Outcome = (String, bool);

pub struct Notifier {
    repo: Repo,
    board: String,
    commands: HashMap<String, Attempts>,
    outcomes: (Sender<Outcome>, Receiver<Outcome>),
}

#[derive(Default)]
struct Attempts {
    is_running: bool,
    failures: u32,
    retry_at: Time,
}

impl Notifier {
    pub fn new(repo: Repo, board: &str) -> Self {
        Self { repo, board: board.into(), commands: HashMap::new(), outcomes: mpsc::channel() }
    }

    /// Starts the commands that are owed something. Returns when the next of the others is due.
    pub fn send(&mut self, store: &Store) -> Result<Option<Time>> {
        while let Ok(outcome) = self.outcomes.1.try_recv() {
            self.reap(outcome);
        }
        let watch = store.watch(&self.board)?;
        let commands = outbox::commands(&watch);
        let (outbox, mut due) = (outbox::collect(store, &self.board, commands)?, Vec::new());
        for (number, command) in (1..).zip(commands) {
            let attempts = self.commands.entry(command.clone()).or_default();
            let owed: Vec<Pending> = outbox.owed_to(command).cloned().collect();
            if attempts.is_running || owed.is_empty() {
                continue;
            }
            if sys::now() < attempts.retry_at {
                due.push(attempts.retry_at);
                continue;
            }
            attempts.is_running = true;
            let (repo, board, command) = (self.repo.clone(), self.board.clone(), command.clone());
            let outcomes = self.outcomes.0.clone();
            thread::spawn(move || {
                let taken = deliver(&repo, &board, number, &command, &owed) == Ok(true);
                let _ = outcomes.send((command, taken));
                repo.own.wake_watchers();
            });
        }
        Ok(due.into_iter().min())
    }

    fn reap(&mut self, (command, taken): Outcome) {
        let failures = if taken { 0 } else { self.commands[&command].failures + 1 };
        let pause = if taken { 0 } else { (SECOND << failures.min(9)).min(5 * MINUTE) };
        let retry_at = sys::now() + pause;
        self.commands.insert(command, Attempts { is_running: false, failures, retry_at });
    }

    pub fn is_done(&self, store: &Store) -> bool {
        !matches!(store.get::<Outbox>(&*self.board), Ok(Some(outbox)) if !outbox.pending.is_empty())
    }

    /// Before the watcher ends: lets running commands finish, and gives each one more try.
    pub fn finish(&mut self, store: &Store) -> Result<()> {
        // Opening the store would bring back the folder of a repository that is gone.
        if !self.repo.common.exists() {
            return Ok(());
        }
        self.wait();
        self.commands.values_mut().for_each(|attempts| attempts.retry_at = 0);
        self.send(store)?;
        self.wait();
        let watch = store.watch(&self.board)?;
        match outbox::collect(store, &self.board, outbox::commands(&watch))?.pending.len() {
            0 => Ok(()),
            left => {
                let (left, run) = (text::count(left, "notification"), watch.command(&self.board));
                store.log(&self.board, None, "note", &format!("{left} left; `{run}` tries again"))
            }
        }
    }

    fn wait(&mut self) {
        let deadline = sys::now() + LIMIT.as_millis() as Time + SECOND;
        while self.commands.values().any(|attempts| attempts.is_running) {
            let left = Duration::from_millis((deadline - sys::now()).max(0) as u64);
            let Ok(outcome) = self.outcomes.1.recv_timeout(left) else { return };
            self.reap(outcome);
        }
    }
}

/// True if it has taken them all. It goes on after a failure, since a server may refuse just one.
/// A command can hold a password, so the log has only its number.
fn deliver(repo: &Repo, board: &str, number: u32, command: &str, owed: &[Pending]) -> Result<bool> {
    let (store, mut taken) = (repo.own.store()?, true);
    let note = |what: String| store.log(board, None, "note", &format!("notify {number} {what}"));
    for pending in owed {
        let (failure, mut is_news) = (run(repo, board, command, pending).err(), false);
        let gives_up = failure.is_some() && sys::now() - pending.notice.at > GIVE_UP;
        taken &= failure.is_none();
        store.update(board, |outbox: &mut Outbox| {
            if failure.is_none() || gives_up {
                outbox.tick_off(pending.id, command);
            }
            if taken {
                outbox.failing.remove(command);
            } else {
                is_news = outbox.failing.insert(command.into());
            }
        })?;
        match failure {
            Some(_) if gives_up => note(format!("has given up on: {}", pending.notice.text))?,
            Some(error) if is_news => note(format!("has failed, and is tried again: {error}"))?,
            _ => {}
        }
    }
    Ok(taken)
}

/// Agents' text reaches the command only as data, and never at the start, where `-` or `@` would mean something.
fn run(
    repo: &Repo,
    board: &str,
    command: &str,
    Pending { id, notice, .. }: &Pending,
) -> Result<()> {
    let status = format!("herdlane status {}", text::quoted(board));
    let next = match notice.next.as_deref().map(|next| text::line(next, 1000)) {
        Some(next) if next.contains("herdlane ") => next,
        Some(next) => format!("{next}; see {status}"),
        None => status,
    };
    let (checkout, said) = (repo.checkout(), text::plain(&notice.text));
    let project = checkout.file_name().unwrap_or_default().display();
    let lane = notice.lane.as_ref().map(|lane| format!("{lane} ")).unwrap_or_default();
    let headline = text::line(&format!("herdlane ({project}): {lane}{said}"), 600);
    let event = json!({
        "id": id, "at": notice.at, "kind": notice.kind, "checkout": checkout.to_string_lossy(),
        "board": board, "lane": notice.lane, "state": notice.state, "text": said, "next": next,
    });
    let mut shell = process::command("/bin/sh", checkout);
    shell.args(["-c", command]).env("HERDLANE_TEXT", format!("{headline}\nNext: {next}"));
    let output = process::output_within(&mut shell, format!("{event}\n").as_bytes(), LIMIT)?;
    let complaint = text::tail(&String::from_utf8_lossy(&output.stderr), 1);
    match process::code(output.status) {
        0 => Ok(()),
        code if complaint.is_empty() => Err(Error::new(format!("exit code {code}"))),
        code => Err(Error::new(format!("exit code {code}: {complaint}"))),
    }
}
