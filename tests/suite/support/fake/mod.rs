//! herdr 0.8.2 and Claude Code in threads of the test, quirks included. `likeness/` holds them to the real ones.

mod chat;
mod claude;
mod draw;
mod methods;
mod pane;
mod setup;
mod tools;
mod turn;
mod ui;

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::sys::stat::Mode;
use serde_json::{Value, json};

use super::model::Model;
use super::panes::OWN_ID;
use super::scratch::{Env, Scratch};
use super::{text, wait_for};
use methods::Herdr;

const TICK: Duration = Duration::from_millis(10);

/// Switches for what goes wrong. All are off at first.
#[derive(Clone, Default)]
pub struct Faults {
    /// Claude Code misses this many Enters; `usize::MAX` for all.
    pub drop_enters: usize,
    /// `/clear` leaves the box and does nothing.
    pub drop_clear: bool,
    /// A submitted prompt shows no sign of work for this long.
    pub start_late: Duration,
    /// Prose that arrives wholly as one paste of 20 or more characters never reaches the model.
    pub ignore_pasted_prose: bool,
    /// A shell swallows the first character of its first line, as a question in its rc file does.
    pub eat_first_key: bool,
    /// Screens to show instead of the true ones, by pane id.
    pub screens: HashMap<String, String>,
    /// Statuses to report instead of the true ones, by pane id.
    pub statuses: HashMap<String, String>,
    pub no_status_file: bool,
    pub no_transcript: bool,
    /// As without herdr's Claude Code integration.
    pub no_session_ids: bool,
    /// Agents are listed as this kind.
    pub agent_kind: Option<String>,
    /// A later version and protocol, and an unknown field in every object.
    pub newer_version: bool,
    /// No request is carried out until this is `None` again.
    pub outage: Option<Outage>,
    /// How long a new agent reads `unknown`. The default is 0.3 s; herdr takes over 3 s.
    pub settle: Option<Duration>,
    /// Once this many requests have changed something, the process whose id is in `~/watcher` is killed unanswered.
    pub fatal_change: Option<usize>,
}

#[derive(Clone, Copy)]
pub enum Outage {
    Garbage,
    HangUp,
    /// Keeps the connection open, and hangs up when the outage ends.
    Silence,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub at: Instant,
    pub method: String,
    pub params: Value,
}

/// Locks are taken in this order: `herdr`, a pane's `Ui`, `faults`.
struct Shared {
    home: PathBuf,
    env: Env,
    model: Arc<Model>,
    herdr: Mutex<Herdr>,
    faults: Mutex<Faults>,
    calls: Mutex<Vec<Call>>,
    over: AtomicBool,
}

impl Shared {
    fn faults(&self) -> Faults {
        lock(&self.faults).clone()
    }

    fn is_over(&self) -> bool {
        self.over.load(Ordering::Relaxed)
    }
}

pub struct Fake {
    shared: Arc<Shared>,
    socket: PathBuf,
    queue: File,
}

impl Fake {
    pub(super) fn new(scratch: &mut Scratch, model: Arc<Model>) -> Self {
        let socket = scratch.socket();
        scratch.set("HERDR_SOCKET_PATH", socket.display().to_string());
        scratch.install(
            "claude",
            concat!(env!("CARGO_MANIFEST_DIR"), "/tests/suite/support/fake/claude.sh"),
        );
        let queue = scratch.home.join(".fake-claude/queue");
        fs::create_dir(queue.parent().unwrap()).unwrap();
        nix::unistd::mkfifo(&queue, Mode::S_IRWXU).unwrap();
        // Open for writing too, so that the pipe never ends between two callers.
        let queue = File::options().read(true).write(true).open(queue).unwrap();
        let shared = Arc::new(Shared {
            home: scratch.home.clone(),
            env: scratch.env.clone(),
            model,
            herdr: Mutex::default(),
            faults: Mutex::default(),
            calls: Mutex::default(),
            over: AtomicBool::new(false),
        });
        let listener = UnixListener::bind(&socket).unwrap();
        serve(
            &shared,
            std::iter::from_fn(move || listener.accept().ok()),
            |shared, (stream, _)| exchange(&shared, &stream),
        );
        serve(
            &shared,
            BufReader::new(queue.try_clone().unwrap()).lines().map_while(Result::ok),
            claude::run,
        );
        let ticking = shared.clone();
        thread::spawn(move || {
            while !ticking.is_over() {
                lock(&ticking.herdr).refresh(&ticking);
                thread::sleep(TICK);
            }
        });
        Self { shared, socket, queue }
    }

    pub(super) fn faults(&self) -> MutexGuard<'_, Faults> {
        lock(&self.shared.faults)
    }

    pub(super) fn calls(&self) -> Vec<Call> {
        lock(&self.shared.calls).clone()
    }

    /// The listener lives on under a name that nobody knows.
    fn parked_socket(&self) -> PathBuf {
        self.socket.with_extension("off")
    }

    pub(super) fn stop(&self) {
        fs::rename(&self.socket, self.parked_socket()).unwrap();
        let agents: Vec<_> =
            lock(&self.shared.herdr).panes.iter_mut().filter_map(pane::Pane::hang_up).collect();
        wait_for("the agents to end", || agents.iter().all(|ui| lock(ui).ended).then_some(()));
    }

    pub(super) fn start(&self) {
        lock(&self.shared.herdr).restore(&self.shared);
        fs::rename(self.parked_socket(), &self.socket).unwrap();
    }

    pub(super) fn shut_down(&self) {
        self.shared.over.store(true, Ordering::Relaxed);
        lock(&self.shared.herdr).panes.clear();
        // Wake the threads that wait for a caller.
        let _ = UnixStream::connect(&self.socket)
            .or_else(|_| UnixStream::connect(self.parked_socket()));
        let _ = writeln!(&self.queue);
    }
}

/// Handles each caller in a thread of its own. An error only means that the caller went away.
fn serve<T: Send + 'static>(
    shared: &Arc<Shared>,
    callers: impl Iterator<Item = T> + Send + 'static,
    handle: fn(Arc<Shared>, T) -> io::Result<()>,
) {
    let shared = shared.clone();
    thread::spawn(move || {
        for caller in callers.take_while(|_| !shared.is_over()) {
            let shared = shared.clone();
            thread::spawn(move || handle(shared, caller).ok());
        }
    });
}

fn exchange(shared: &Shared, mut stream: &UnixStream) -> io::Result<()> {
    let mut line = String::new();
    BufReader::new(stream).read_line(&mut line)?;
    let request: Value = serde_json::from_str(&line)?;
    let (id, method, params) = (&request["id"], text(&request["method"]), &request["params"]);
    if id != OWN_ID {
        lock(&shared.calls).push(Call {
            at: Instant::now(),
            method: method.into(),
            params: params.clone(),
        });
    }
    let faults = shared.faults();
    if let Some(outage) = faults.outage {
        while matches!(shared.faults().outage, Some(Outage::Silence)) && !shared.is_over() {
            thread::sleep(TICK);
        }
        return stream.write_all(if matches!(outage, Outage::Garbage) {
            b"{\"id\":\xff<garbage\n"
        } else {
            b""
        });
    }
    let outcome = if id.is_string() && params.is_object() {
        lock(&shared.herdr).call(shared, method, params)
    } else {
        Err(methods::error("invalid_request", "invalid request: missing field `id` or `params`"))
    };
    let changes = [".create", ".open", ".close", ".start", ".send_input", ".send_keys"];
    if outcome.is_ok() && changes.iter().any(|verb| method.ends_with(verb)) {
        let fatal = &mut lock(&shared.faults).fatal_change;
        if *fatal == Some(1) {
            let watcher = fs::read_to_string(shared.home.join("watcher"))?;
            kill(super::pid(watcher.trim().parse().unwrap()), Signal::SIGKILL)?;
        }
        *fatal = fatal.filter(|&left| left > 1).map(|left| left - 1);
    }
    let mut reply = match outcome {
        Ok(result) => json!({ "id": id, "result": result }),
        Err(error) => json!({ "id": id, "error": error }),
    };
    if faults.newer_version {
        add_unknown_fields(&mut reply);
    }
    stream.write_all(format!("{reply}\n").as_bytes())
}

fn add_unknown_fields(value: &mut Value) {
    match value {
        Value::Array(list) => list.iter_mut().for_each(add_unknown_fields),
        Value::Object(fields) => {
            fields
                .iter_mut()
                .filter(|(name, _)| *name != "tokens")
                .for_each(|(_, field)| add_unknown_fields(field));
            fields.insert("added_later".into(), json!({ "count": 1 }));
        }
        _ => {}
    }
}

/// A thread that panicked must not hide the evidence from the others.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A JSON file, or null.
pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap_or_default()).unwrap_or_default()
}

/// `base` with the fields of `more`. A null removes a field, as herdr leaves out what is not set.
fn merged(mut base: Value, more: Value) -> Value {
    let fields = base.as_object_mut().unwrap();
    fields.extend(more.as_object().cloned().unwrap_or_default());
    fields.retain(|_, value| !value.is_null());
    base
}

fn env_of(object: &Value) -> Env {
    object
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, value)| (name.clone(), text(value).to_owned()))
        .collect()
}
