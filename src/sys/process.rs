//! Starting children, and finding and ending processes.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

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

/// Runs to the end with `input` on stdin. In a group of its own, so that Ctrl-C does not stop it halfway.
pub fn output(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    let began = Instant::now();
    let output = run_with(command.process_group(0), input);
    trace(command, began, &output);
    output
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

fn run_with(command: &mut Command, input: &[u8]) -> io::Result<Output> {
    if input.is_empty() {
        return command.output();
    }
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    thread::scope(|scope| {
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        child.wait_with_output()
    })
}

/// Like `output`, for what may hang on the network: it ends at `limit`, or when this process dies.
pub fn output_within(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    let began = Instant::now();
    let output = run_within(command, input, limit);
    trace(command, began, &output);
    output
}

fn run_within(command: &mut Command, input: &[u8], limit: Duration) -> io::Result<Output> {
    // Files, because a daemon that the child leaves behind, such as ssh's, would hold a pipe open.
    let (mut stdin, stdout, stderr) =
        (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut tethered = Tethered::start(command)?;
    if tethered.wait(Some(limit)).map_err(|error| io::Error::other(error.cause))?.is_none() {
        let late = format!("no answer within {}", crate::text::span(limit.as_millis() as i64));
        return Err(io::Error::new(io::ErrorKind::TimedOut, late));
    }
    let status = tethered.child.wait()?;
    tethered.release();
    let read = |mut file: std::fs::File| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    };
    Ok(Output { status, stdout: read(stdout)?, stderr: read(stderr)? })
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

    /// The exit code, or `None` if the group was killed at the limit.
    pub fn wait(&mut self, limit: Option<Duration>) -> Result<Option<i32>> {
        let group = Pid::from_raw(self.guard.id() as i32);
        let (ended, end) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let timer = scope.spawn(move || {
                let late = limit.is_some_and(|limit| {
                    end.recv_timeout(limit) == Err(mpsc::RecvTimeoutError::Timeout)
                });
                late && killpg(group, Signal::SIGKILL).is_ok()
            });
            let status = self.child.wait();
            drop(ended);
            Ok((!timer.join().unwrap_or(false)).then_some(code(status?)))
        })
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
