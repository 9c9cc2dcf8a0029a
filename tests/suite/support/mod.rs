//! A throw-away world for one test: a home, a repository, a herdr and a scripted model.

mod api;
pub mod fake;
pub mod github;
pub mod http;
mod model;
mod panes;
pub mod project;
mod real;
mod scratch;
pub mod terminal;

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use serde_json::Value;

use fake::Fake;
use fake::{Call, Faults};
use model::Model;
pub use model::Request;
use real::Real;
use scratch::{Scratch, pid};

/// Long enough for a loaded machine. Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

enum Backend {
    Bare,
    Fake(Fake),
    Real(Real),
}

pub struct World {
    /// Holds the home, the repository and, by default, the lanes.
    pub root: PathBuf,
    pub home: PathBuf,
    pub repo: PathBuf,
    model: Arc<Model>,
    // Dropped in this order: a real world keeps its turn until its files are gone.
    scratch: Scratch,
    backend: Backend,
}

impl World {
    /// Real herdr and Claude Code where the environment names both, else the fakes.
    pub fn new() -> Self {
        if real::programs().is_some() { Self::real() } else { Self::fake() }
    }

    /// Panics unless the environment names both programs.
    #[track_caller]
    pub fn real() -> Self {
        let programs =
            real::programs().expect("this test needs HERDLANE_TEST_HERDR and HERDLANE_TEST_CLAUDE");
        Self::with(|scratch, model| Backend::Real(Real::new(&programs, scratch, model)))
    }

    pub fn fake() -> Self {
        Self::with(|scratch, model| Backend::Fake(Fake::new(scratch, model)))
    }

    /// Git only: no herdr and no `claude`.
    pub fn bare() -> Self {
        Self::with(|_, _| Backend::Bare)
    }

    fn with(backend: impl FnOnce(&mut Scratch, Arc<Model>) -> Backend) -> Self {
        let mut scratch = Scratch::new();
        let model = Arc::<Model>::default();
        let backend = backend(&mut scratch, model.clone());
        let (root, home) = (scratch.root.clone(), scratch.home.clone());
        let world = Self { repo: root.join("repo"), root, home, model, scratch, backend };
        world.git_in(&world.root, &["init", "-q", "-b", "main", "repo"]);
        world.commit("Start");
        world.set_trust(true);
        world.shell_rc("");
        if world.is_real() {
            world.start_herdr();
        }
        world
    }

    pub fn is_real(&self) -> bool {
        matches!(self.backend, Backend::Real(_))
    }

    /// Any program, in the repository, with nothing but the world's environment.
    pub fn plain_command(&self, program: &str) -> std::process::Command {
        scratch::command(program, &self.scratch.env, &self.repo)
    }

    pub fn command(&self, program: &str, args: &[&str]) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::from_std(self.plain_command(program));
        command.args(args).timeout(PATIENCE * 3);
        command
    }

    pub fn herdlane(&self, args: &[&str]) -> assert_cmd::Command {
        self.command("herdlane", args)
    }

    /// Starts herdlane in the background, in a process group of its own.
    pub fn spawn(&self, args: &[&str]) -> Background {
        let log = tempfile::Builder::new().prefix("spawn-").tempfile_in(&self.root).unwrap();
        let (file, log): (File, _) = log.keep().unwrap();
        let mut command = self.plain_command("herdlane");
        command.args(args).process_group(0);
        let child = command.stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
        Background { child, log }
    }

    /// Git's trimmed output. Panics if git fails.
    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        self.git_in(&self.repo, args)
    }

    #[track_caller]
    pub fn git_in(&self, folder: impl AsRef<Path>, args: &[&str]) -> String {
        let done = self.command("git", args).current_dir(self.repo.join(folder)).assert().success();
        String::from_utf8_lossy(&done.get_output().stdout).trim_end().to_owned()
    }

    /// Writes a file and its folders. A relative path starts at the repository.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        scratch::write(&self.repo.join(path), content);
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    /// Copies what a folder under `fixtures/` holds into the repository.
    pub fn copy_fixture(&self, folder: &str) {
        let from = format!("{}/fixtures/{folder}/.", env!("CARGO_MANIFEST_DIR"));
        self.command("cp", &["-R", &from, "."]).assert().success();
    }

    /// Commits everything in the repository and returns the commit's id.
    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// What `herdlane status --json` prints.
    #[track_caller]
    pub fn status(&self) -> Value {
        let done = self.herdlane(&["status", "--json"]).assert().success();
        serde_json::from_slice(&done.get_output().stdout).expect("status prints JSON")
    }

    /// Waits until the lane's first unmerged row, or else its last, is in `state`. Returns that row.
    #[track_caller]
    pub fn wait_state(&self, lane: &str, state: &str) -> Value {
        wait_for(&format!("lane {lane} to be {state}"), || {
            let status = self.status();
            let rows: Vec<_> =
                status["rows"].as_array()?.iter().filter(|row| row["lane"] == lane).collect();
            let current = *rows.iter().find(|row| row["state"] != "merged").or(rows.last())?;
            (current["state"] == state).then(|| current.clone())
        })
    }

    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) {
        wait_for(what, || holds().then_some(()));
    }

    /// Replaces the model's script: `[{"when": REGEX, "steps": [STEP, …]}, …]`.
    pub fn rules(&self, rules: Value) {
        self.model.set_rules(rules);
    }

    pub fn requests(&self) -> Vec<Request> {
        self.model.requests()
    }

    /// Waits for the request that opens a turn whose prompt contains `text`.
    #[track_caller]
    pub fn wait_prompt(&self, text: &str) -> Request {
        let found = || self.requests().into_iter().find(|request| request.prompt.contains(text));
        wait_for(&format!("the model to get {text:?}"), found)
    }

    /// The prompt of every turn so far.
    pub fn prompts(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .filter(|request| request.step == 0)
            .map(|request| request.prompt)
            .collect()
    }

    /// Makes Claude Code ask whether to trust the repository.
    pub fn distrust(&self) {
        self.set_trust(false);
    }

    fn set_trust(&self, trusted: bool) {
        let state = serde_json::json!({
            "hasCompletedOnboarding": true,
            "hasSeenAutoDefaultNudge": true,
            "projects": { self.repo.to_str().unwrap(): { "hasTrustDialogAccepted": trusted } },
        });
        self.write(self.home.join(".claude.json"), state.to_string());
    }

    /// What the shell of each new pane runs before its first prompt.
    pub fn shell_rc(&self, script: &str) {
        let path = shlex::try_quote(&self.scratch.env["PATH"]).unwrap();
        for name in [".bashrc", ".bash_profile"] {
            self.write(
                self.home.join(name),
                format!("export PATH={path}\nPS1='$ '\n. ~/.pane-rc\n"),
            );
        }
        self.write(self.home.join(".pane-rc"), script);
    }

    /// Changes the fake's fault switches, at any time.
    pub fn faults(&self, change: impl FnOnce(&mut Faults)) {
        change(&mut self.the_fake().faults());
    }

    /// Every call that the fake herdr got, except the test's own.
    pub fn calls(&self) -> Vec<Call> {
        self.the_fake().calls()
    }

    fn the_fake(&self) -> &Fake {
        match &self.backend {
            Backend::Fake(fake) => fake,
            _ => panic!("this test needs World::fake()"),
        }
    }

    /// Never panics: it runs while a test is unwinding.
    fn print_evidence(&self) {
        if let Backend::Fake(fake) = &self.backend {
            fake.faults().outage = None;
        }
        let panes = self.herdr("pane.list", serde_json::json!({})).unwrap_or_default();
        for pane in panes["panes"].as_array().into_iter().flatten() {
            let id = pane["pane_id"].as_str().unwrap_or_default();
            let screen = self.read_pane(id, "text").unwrap_or_default();
            let lines: Vec<_> = screen.lines().filter(|line| !line.trim().is_empty()).collect();
            eprintln!("--- pane {id}, {}\n{}", pane["agent_status"], lines.join("\n"));
        }
        eprintln!("--- model requests");
        for request in self.requests() {
            eprintln!("{request:?}");
        }
        for file in fs::read_dir(&self.root).into_iter().flatten().flatten() {
            if file.file_name().to_string_lossy().starts_with("spawn-") {
                eprintln!(
                    "--- background herdlane\n{}",
                    fs::read_to_string(file.path()).unwrap_or_default()
                );
            }
        }
        if let Ok(log) = self.herdlane(&["log"]).timeout(Duration::from_secs(10)).output() {
            eprintln!(
                "--- herdlane log\n{}",
                String::from_utf8_lossy(&[log.stdout, log.stderr].concat())
            );
        }
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if thread::panicking() {
            self.print_evidence();
        }
        if let Backend::Fake(fake) = &self.backend {
            fake.shut_down();
        }
    }
}

/// A herdlane process that runs beside the test. The world ends it at the latest.
pub struct Background {
    child: Child,
    log: PathBuf,
}

impl Background {
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill(pid(self.id()), signal).unwrap();
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn wait(&mut self) -> ExitStatus {
        wait_for("herdlane to end", || self.child.try_wait().unwrap())
    }

    /// Standard output and standard error so far.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap()).into_owned()
    }
}

/// Polls until `look` finds something, and fails the test if it never does.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(5), Duration::from_millis(100)),
        );
    }
}

/// A JSON string, or nothing.
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array's items, or none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
