//! Starting children, and finding and ending processes.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::running::{self, End, Stream};
use crate::error::{Context, Error, Result};

/// Inherited from a git hook or alias, these would point a child at the wrong repository.
const GIT_PLACES: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
];

/// How much is kept of what a child says on stderr, from its end.
const COMPLAINTS: usize = 1 << 20;

/// Every child starts here.
pub fn command(program: impl AsRef<OsStr>, folder: &Path) -> Command {
    let mut command = Command::new(program);
    command.current_dir(folder).stdin(Stdio::null());
    for name in GIT_PLACES {
        command.env_remove(name);
    }
    command
}

pub fn find(program: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        path.metadata().is_ok_and(|meta| meta.is_file() && meta.permissions().mode() & 0o111 != 0)
    };
    folders.iter().map(|folder| folder.join(program)).find(runs)
}

/// Runs with `input` on stdin, for at most `limit`. In a group of its own, so that Ctrl-C does not stop it halfway.
pub fn output(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let began = Instant::now();
    let output = piped(command, input).process_group(0).spawn().and_then(|mut child| {
        let group = child.id();
        collect(&mut child, group, input, limit)
    });
    trace(command, began, &output);
    output
}

/// Like `output`, for what may hang on the network: it also ends when this process dies.
pub fn output_within(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let began = Instant::now();
    let output = Tethered::start(piped(command, input)).and_then(|mut tethered| {
        collect(&mut tethered.child, tethered.guard.id(), input, limit)
            .inspect(|_| tethered.release())
    });
    trace(command, began, &output);
    output
}

fn piped<'a>(command: &'a mut Command, input: &[u8]) -> &'a mut Command {
    let stdin = if input.is_empty() { Stdio::null() } else { Stdio::piped() };
    command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped())
}

fn collect(child: &mut Child, group: u32, input: &[u8], limit: Duration) -> io::Result<Output> {
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    let mut prints = |bytes: &[u8]| stdout.extend_from_slice(bytes);
    let mut complains = |bytes: &[u8]| {
        stderr.extend_from_slice(bytes);
        stderr.drain(..stderr.len().saturating_sub(COMPLAINTS));
    };
    let mut streams = [
        Stream::new(child.stdout.take(), &mut prints)?,
        Stream::new(child.stderr.take(), &mut complains)?,
    ];
    match running::attend(child, group, input, &mut streams, limit)? {
        End::Exited(status) => {
            streams.into_iter().try_for_each(|stream| stream.pass_on(Stdio::null()))?;
            Ok(Output { status, stdout, stderr })
        }
        End::Late => Err(io::Error::new(
            io::ErrorKind::TimedOut,
            format!("no answer within {}", crate::text::span(limit.as_millis() as i64)),
        )),
        End::Prompted => Err(io::Error::new(io::ErrorKind::Interrupted, running::PROMPTED)),
    }
}

/// Arguments after the first can hold a user's text or a URL with a password, so they are left out.
fn trace(command: &Command, began: Instant, output: &io::Result<Output>) {
    tracing::debug!(
        program = ?command.get_program(),
        verb = ?command.get_args().next().unwrap_or_default(),
        folder = ?command.get_current_dir(),
        took = ?began.elapsed(),
        code = ?output.as_ref().map(|output| code(output.status)),
        "ran"
    );
}

/// The first line of what a program says to `--version`.
pub fn version(program: &str, folders: &[PathBuf]) -> Result<String> {
    let path = find(program, folders).ok_or_else(|| Error::new("not on PATH"))?;
    let output =
        output_within(command(path, Path::new("/")).arg("--version"), b"", Duration::from_secs(20))
            .context("no answer to --version")?;
    let said =
        |bytes| crate::text::line(String::from_utf8_lossy(bytes).lines().next().unwrap_or(""), 200);
    match output.status.success() {
        true => Ok(said(&output.stdout)),
        false => Err(Error::new(format!("--version fails: {}", said(&output.stderr)))),
    }
}

/// Starts a child that outlives this process and its terminal.
pub fn detach(command: &mut Command) -> io::Result<Child> {
    // SAFETY: setsid is async-signal-safe and touches no memory.
    unsafe { command.pre_exec(|| nix::unistd::setsid().map(drop).map_err(Into::into)) }.spawn()
}

/// The exit code as a shell would give it.
pub fn code(status: ExitStatus) -> i32 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0))
}

/// A child in a process group that ends when this value is dropped, or this process dies in any way.
pub struct Tethered {
    pub child: Child,
    guard: Child,
}

impl Tethered {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let program = command.get_program().display().to_string();
        Self::start(command).context(format_args!("cannot run {program}"))
    }

    fn start(command: &mut Command) -> io::Result<Self> {
        let guard = guard("kill -s KILL 0").spawn()?;
        let child = command.process_group(guard.id() as i32).spawn()?;
        Ok(Self { child, guard })
    }

    /// Reads `streams` until the child ends. At `limit` its whole group is ended.
    pub fn wait(&mut self, streams: &mut [Stream], limit: Duration) -> Result<End> {
        Ok(running::attend(&mut self.child, self.guard.id(), b"", streams, limit)?)
    }

    pub fn ask_to_end(&self) {
        let _ = kill(Pid::from_raw(self.child.id() as i32), Signal::SIGTERM);
    }

    /// Lets whatever the child left in the background live on.
    pub fn release(mut self) {
        call_off(&mut self.guard);
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        let _ = self.guard.wait();
        let _ = self.child.wait();
    }
}

/// A command that runs when this process dies in any way, unless this value was dropped before.
pub struct OnDeath(Child);

impl OnDeath {
    pub fn run(words: &[&dyn AsRef<OsStr>]) -> Result<Self> {
        Ok(Self(guard(r#"exec "$@""#).arg("sh").args(words).current_dir("/").spawn()?))
    }
}

impl Drop for OnDeath {
    fn drop(&mut self) {
        call_off(&mut self.0);
        let _ = self.0.wait();
    }
}

/// A shell that reads a pipe which only this process holds open, and runs `script` if that closes without a line.
fn guard(script: &str) -> Command {
    let mut guard = Command::new("/bin/sh");
    guard.args(["-c", &format!("read _ || {script}")]).process_group(0);
    guard.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    guard
}

fn call_off(guard: &mut Child) {
    let _ = guard.stdin.as_mut().map(|stdin| stdin.write_all(b"\n"));
}

/// Where the list of processes cannot be read it comes back empty, and not with an error.
fn look_up(wanted: ProcessesToUpdate, details: ProcessRefreshKind) -> Result<System> {
    let mut system = System::new().context("cannot list the processes")?;
    system.refresh_processes_specifics(wanted, true, details);
    if system.processes().is_empty() {
        return Err(
            Error::new("cannot list the processes").next("see that /proc is mounted and readable")
        );
    }
    Ok(system)
}

/// The live processes that work inside `folder` and have all of `marks` in their environment.
pub fn marked(folder: &Path, marks: &[(&str, String)]) -> Result<Vec<i32>> {
    let marks: Vec<OsString> =
        marks.iter().map(|(name, value)| format!("{name}={value}").into()).collect();
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cwd(UpdateKind::Always)
        .with_environ(UpdateKind::Always);
    let system = look_up(ProcessesToUpdate::All, details)?;
    let ours = system.processes().values().filter(|process| {
        process.status() != ProcessStatus::Zombie
            && process.pid().as_u32() != std::process::id()
            && process.cwd().is_some_and(|cwd| cwd.starts_with(folder))
            && marks.iter().all(|mark| process.environ().contains(mark))
    });
    Ok(ours.map(|process| process.pid().as_u32() as i32).collect())
}

pub struct Running {
    /// Since 1970.
    pub started_s: i64,
    pub words: Vec<OsString>,
}

/// The live processes of this name that work inside `folder`, or do not show where.
pub fn named(name: &str, folder: &Path) -> Result<Vec<Running>> {
    let details = ProcessRefreshKind::nothing()
        .without_tasks()
        .with_cwd(UpdateKind::Always)
        .with_cmd(UpdateKind::Always);
    let system = look_up(ProcessesToUpdate::All, details)?;
    let found = system.processes().values().filter(|process| {
        process.status() != ProcessStatus::Zombie
            && process.name() == name
            && process.cwd().is_none_or(|cwd| cwd.starts_with(folder))
    });
    Ok(found
        .map(|it| Running { started_s: it.start_time() as i64, words: it.cmd().into() })
        .collect())
}

/// Whether the process was started with this variable.
pub fn has_variable(pid: i32, name: &str) -> Result<bool> {
    let (pid, start) = (sysinfo::Pid::from_u32(pid as u32), format!("{name}="));
    let details = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
    let system = look_up(ProcessesToUpdate::Some(&[pid]), details)?;
    let mut variables = system.process(pid).into_iter().flat_map(|process| process.environ());
    Ok(variables.any(|variable| variable.as_encoded_bytes().starts_with(start.as_bytes())))
}

/// Ends the processes that `list` names, first politely.
pub fn end(list: impl Fn() -> Result<Vec<i32>>) -> Result<()> {
    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let pids = list()?;
        // All are stopped first, or a script whose child ends before it would go on to its next line.
        for signal in [Signal::SIGSTOP, signal, Signal::SIGCONT] {
            pids.iter().for_each(|&pid| _ = kill(Pid::from_raw(pid), signal));
        }
        let all_ended = || list().map(|left| left.is_empty().then_some(()));
        if pids.is_empty() || super::poll(3000, 20, all_ended)?.is_some() {
            return Ok(());
        }
    }
    let left: Vec<String> = list()?.iter().map(i32::to_string).collect();
    Err(Error::new(format!("process {} cannot be ended", crate::text::some(&left))))
}
