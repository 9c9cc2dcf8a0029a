//! A pane of the fake herdr: a shell that really runs its lines, and what herdr makes of the agent in it.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Child;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{fs, mem, thread};

use nix::sys::signal::{Signal, kill, killpg};
use regex::Regex;
use serde_json::{Value, json};

use super::ui::{Dialog, Ui};
use super::{Shared, draw, lock, merged};
use crate::support::model::unique_id;
use crate::support::scratch::{Env, command, pid};

const ROWS: usize = 39;
const SETTLE: Duration = Duration::from_millis(300);
/// Above every system's highest pid, so that nothing real is ever signalled through it.
const SHELL_PID: u32 = 9_000_000;

/// Runs a line and notes the folder it ends in. No note means that the line ended the shell.
const SHELL: &str =
    r#"trap : INT; hl_line=$1 hl_note=$2; set --; command eval "$hl_line"; pwd -P >"$hl_note""#;

static STYLE: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;?]*[a-zA-Z]|\r").unwrap());

/// The line that the shell is running. It ends, with all it started, when its pane does.
struct Job {
    child: Child,
    line: String,
    note: PathBuf,
}

impl Drop for Job {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let _ = killpg(pid(self.child.id()), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

#[derive(Default, PartialEq)]
enum Launch {
    #[default]
    ByHand,
    Pending(Instant),
    /// Met a dialog, so it no longer times out.
    Blocked,
    Active,
}

#[derive(Default)]
pub struct Pane {
    pub id: String,
    pub workspace: String,
    pub tab: String,
    pub cwd: PathBuf,
    pub name: Option<String>,
    pub tokens: Value,
    /// Each source's `display_agent`; the newest shows.
    pub labels: Vec<(String, String)>,
    pub status: &'static str,
    terminal: String,
    env: Env,
    output: Arc<Mutex<Vec<u8>>>,
    /// What a killed agent left on the screen after the cursor.
    residue: String,
    typed: String,
    lines: VecDeque<String>,
    was_typed_in: bool,
    job: Option<Job>,
    agent: Option<(Arc<Mutex<Ui>>, Instant)>,
    launch: Launch,
    session: Option<String>,
    state_change: u64,
    hung_up: bool,
    /// After a restart an agent is listed as idle before its pane has a terminal again.
    resume_at: Option<Instant>,
}

impl Pane {
    pub fn new(shared: &Shared, workspace: &str, number: usize, cwd: &Path, env: Env) -> Self {
        let (id, tab) = (format!("{workspace}:p{number}"), format!("{workspace}:t{number}"));
        let mut pane =
            Self { id, tab, workspace: workspace.into(), cwd: cwd.into(), ..Self::default() };
        pane.open_terminal(shared, env);
        pane
    }

    fn open_terminal(&mut self, shared: &Shared, env: Env) {
        self.terminal = format!("term_{}", &unique_id()[24..]);
        self.status = "unknown";
        self.env = shared.env.clone();
        self.env.extend(env);
        let ids = [
            ("ENV", "1"),
            ("PANE_ID", &self.id),
            ("TAB_ID", &self.tab),
            ("WORKSPACE_ID", &self.workspace),
        ];
        self.env.extend(ids.map(|(name, value)| (format!("HERDR_{name}"), value.to_owned())));
        let rc = fs::read_to_string(shared.home.join(".pane-rc")).unwrap_or_default();
        if !rc.is_empty() {
            self.job = self.spawn(shared, rc).ok();
        }
    }

    /// herdr stops. Returns the agent, which needs a moment to end.
    pub fn hang_up(&mut self) -> Option<Arc<Mutex<Ui>>> {
        self.hung_up = true;
        let Some((ui, _)) = &self.agent else {
            self.job = None;
            return None;
        };
        lock(ui).hung_up = true;
        Some(ui.clone())
    }

    /// herdr is back, with ids, folder, name and session, and nothing else.
    pub fn restore(&mut self, shared: &Shared) {
        let Self { id, workspace, tab, cwd, name, session, launch, .. } = mem::take(self);
        *self = Self { id, workspace, tab, cwd, ..Self::default() };
        self.open_terminal(shared, Env::new());
        if let Some(id) = &session {
            self.lines.push_back(format!("claude --resume {id}"));
            (self.status, self.resume_at) = ("idle", Some(Instant::now() + SETTLE));
            (self.name, self.session, self.launch) = (name, session, launch);
        }
    }

    pub fn launch(&mut self, shared: &Shared, name: &str, argv: &[&str], timeout: Duration) {
        self.name = Some(name.into());
        self.launch = Launch::Pending(Instant::now() + timeout);
        self.input(shared, &shlex::try_join(argv.iter().copied()).unwrap(), true, &["enter"]);
    }

    /// Claude Code has started in this pane.
    pub fn attach(&mut self, ui: Arc<Mutex<Ui>>) {
        self.agent = Some((ui, Instant::now()));
    }

    pub fn is_agent(&self) -> bool {
        self.agent.is_some() || self.name.is_some() || self.session.is_some()
    }

    pub fn has_terminal(&self) -> bool {
        self.resume_at.is_none_or(|at| at <= Instant::now())
    }

    pub fn is_pending(&self) -> bool {
        matches!(self.launch, Launch::Pending(_) | Launch::Blocked)
    }

    pub fn is_free(&self) -> bool {
        !self.is_agent() && self.job.is_none() && self.lines.is_empty()
    }

    pub fn input(&mut self, shared: &Shared, text: &str, bracketed: bool, keys: &[&str]) {
        if let Some((ui, _)) = &self.agent {
            return lock(ui).input(shared, text, bracketed, keys);
        }
        let eaten = !mem::replace(&mut self.was_typed_in, true) && shared.faults().eat_first_key;
        for c in text.chars().skip(eaten.into()) {
            match c {
                '\r' | '\n' if !bracketed => self.lines.push_back(mem::take(&mut self.typed)),
                _ => self.typed.push(c),
            }
        }
        for key in keys {
            match (*key, &self.job) {
                ("enter", _) => self.lines.push_back(mem::take(&mut self.typed)),
                ("ctrl+c", Some(job)) => {
                    killpg(pid(job.child.id()), Signal::SIGINT).unwrap_or_default()
                }
                ("ctrl+c" | "ctrl+u", _) => self.typed.clear(),
                _ => {}
            }
        }
    }

    /// Moves on to the next line once the last has ended. False when the shell has exited.
    pub fn run_shell(&mut self, shared: &Shared) -> bool {
        if self.hung_up || !self.has_terminal() {
            return true;
        }
        if let Some(mut job) = self.job.take_if(|job| matches!(job.child.try_wait(), Ok(Some(_)))) {
            match fs::read_to_string(&job.note) {
                Ok(cwd) => self.cwd = cwd.trim_end().into(),
                Err(_) if job.child.wait().is_ok_and(|end| end.code().is_some()) => return false,
                // A signal came before the trap was set.
                Err(_) => {}
            }
            // The chat could not be resumed.
            if self.session.is_some() && self.agent.is_none() && self.lines.is_empty() {
                self.forget_agent();
            }
        }
        if self.job.is_none()
            && let Some(line) = self.lines.pop_front()
        {
            self.residue.clear();
            lock(&self.output).extend(format!("$ {line}\n").bytes());
            self.job = self.spawn(shared, line).ok();
        }
        true
    }

    fn spawn(&self, shared: &Shared, line: String) -> io::Result<Job> {
        let note = shared.home.join(".fake-claude").join(unique_id());
        let (mut reader, writer) = io::pipe()?;
        let mut shell = command("sh", &self.env, &self.cwd);
        shell.args(["-c", SHELL, "sh", &line]).arg(&note).process_group(0);
        let child = shell.stdout(writer.try_clone()?).stderr(writer).spawn()?;
        let output = self.output.clone();
        thread::spawn(move || {
            let mut chunk = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut chunk) {
                lock(&output).extend(&chunk[..count]);
            }
        });
        Ok(Job { child, line, note })
    }

    fn forget_agent(&mut self) {
        (self.agent, self.name, self.session) = (None, None, None);
        (self.launch, self.status) = (Launch::ByHand, "unknown");
    }

    pub fn watch_agent(&mut self, shared: &Shared, focused: bool, state_changes: &mut u64) {
        if self.hung_up {
            return;
        }
        if matches!(self.launch, Launch::Pending(deadline) if deadline < Instant::now()) {
            (self.name, self.launch) = (None, Launch::ByHand);
        }
        let Some((ui, since)) = self.agent.clone() else { return };
        let ui = lock(&ui);
        if kill(pid(ui.pid), None).is_err() {
            if !ui.left_cleanly {
                let screen = draw::screen(&ui);
                let (above, below) = screen.split_once(draw::EMPTY_CURSOR).unwrap_or((&screen, ""));
                *lock(&self.output) = format!("{above}Killed\n").into_bytes();
                self.residue = below.trim_start().into();
            }
            return self.forget_agent();
        }
        if ui.session.is_some() {
            // Only an agent that herdr launched keeps its name in a new chat.
            if self.launch == Launch::ByHand && self.session.is_some() && self.session != ui.session
            {
                self.name = None;
            }
            self.session.clone_from(&ui.session);
        }
        let settled = since.elapsed() >= shared.faults().settle.unwrap_or(SETTLE);
        let seen = if settled && ui.is_drawn() { detect(&ui).0 } else { "unknown" };
        match seen {
            "idle" if self.is_pending() => self.launch = Launch::Active,
            "blocked" if self.is_pending() => self.launch = Launch::Blocked,
            _ => {}
        }
        if seen != self.status.replace("done", "idle") {
            *state_changes += 1;
            self.state_change = *state_changes;
        }
        let unseen = seen == "idle" && !focused && matches!(self.status, "working" | "done");
        self.status = if unseen { "done" } else { seen };
    }

    pub fn info(&self, shared: &Shared, focused: &str) -> Value {
        let faults = shared.faults();
        let kind = faults.agent_kind.as_deref().unwrap_or("claude");
        let session = self.session.as_ref().filter(|_| !faults.no_session_ids);
        let info = json!({
            "pane_id": self.id, "terminal_id": self.terminal, "workspace_id": self.workspace, "tab_id": self.tab,
            "focused": self.workspace == focused && self.tab.ends_with(":t1"),
            "cwd": self.cwd, "foreground_cwd": self.cwd, "revision": 0,
            "agent_status": faults.statuses.get(&self.id).map_or(self.status, String::as_str),
        });
        let agent = json!({
            "tokens": self.tokens,
            "display_agent": self.labels.last().map(|(_, label)| label),
            "agent": (self.agent.is_some() || self.session.is_some()).then_some(kind),
            "agent_session": session.map(|id| json!({ "source": format!("herdr:{kind}"), "agent": kind, "kind": "id", "value": id })),
        });
        merged(info, agent)
    }

    pub fn agent_info(&self, shared: &Shared, focused: &str) -> Value {
        let agent = json!({
            "name": self.name,
            "state_change_seq": self.state_change,
            "launch_pending": self.is_pending().then_some(true),
            "interactive_ready": (self.launch == Launch::Active).then_some(true),
        });
        merged(self.info(shared, focused), agent)
    }

    pub fn explain(&self, shared: &Shared) -> Value {
        let (state, mut rule) =
            self.agent.as_ref().map_or(("unknown", ""), |(ui, _)| detect(&lock(ui)));
        if rule == "live_prompt_box" && !self.screen(shared).contains(draw::PROMPT) {
            rule = "osc_title_idle";
        }
        let rule = (!rule.is_empty()).then(|| json!({ "id": rule, "state": state }));
        json!({ "agent": "claude", "state": state, "matched_rule": rule, "evaluated_rules": [] })
    }

    fn screen(&self, shared: &Shared) -> String {
        if let Some(screen) = shared.faults().screens.remove(&self.id) {
            return screen;
        }
        if let Some(ui) = self.agent.as_ref().map(|(ui, _)| lock(ui)).filter(|ui| ui.is_drawn()) {
            return draw::screen(&ui);
        }
        let prompt = if self.job.is_none() { "$ " } else { "" };
        format!(
            "{}{prompt}{}{}",
            String::from_utf8_lossy(&lock(&self.output)),
            self.typed,
            self.residue
        )
    }

    pub fn read(&self, shared: &Shared, params: &Value) -> Value {
        let screen = self.screen(shared);
        let lines: Vec<_> = screen.lines().collect();
        let most = if params["source"] == "visible" { ROWS } else { 1000 };
        let wanted =
            params["lines"].as_u64().map_or(most.min(80), |count| most.min(count as usize));
        let shown = &lines[lines.len().saturating_sub(wanted)..];
        let (format, text) = if params["format"] == "ansi" {
            ("ansi", shown.join("\r\n"))
        } else {
            (
                "text",
                shown
                    .iter()
                    .map(|line| format!("{}\n", STYLE.replace_all(line, "").trim_end()))
                    .collect(),
            )
        };
        json!({
            "pane_id": self.id, "workspace_id": self.workspace, "tab_id": self.tab, "source": params["source"],
            "format": format, "text": text, "revision": 0, "truncated": shown.len() < lines.len(),
        })
    }

    pub fn process_info(&self) -> Value {
        let (id, argv) = match (&self.agent, &self.job) {
            (Some((ui, _)), _) => {
                let ui = lock(ui);
                (ui.pid, ui.argv.clone())
            }
            (_, Some(job)) => (job.child.id(), shlex::split(&job.line).unwrap_or_default()),
            _ => (SHELL_PID, vec!["/bin/bash".into()]),
        };
        let name = argv.first().and_then(|program| program.rsplit('/').next()).unwrap_or("sh");
        json!({
            "pane_id": self.id, "shell_pid": SHELL_PID, "foreground_process_group_id": id,
            "foreground_processes": [{ "pid": id, "name": name, "argv": argv, "cmdline": argv.join(" "), "cwd": self.cwd }],
        })
    }
}

/// The status that herdr reads off the screen, right or wrong, and the rule it names for it.
fn detect(ui: &Ui) -> (&'static str, &'static str) {
    match &ui.dialog {
        Some(Dialog::Model) => ("idle", "osc_title_idle"),
        Some(Dialog::Question(_)) if ui.title.is_some() => ("idle", "osc_title_idle"),
        Some(_) => ("blocked", "live_blocked_form"),
        None if ui.busy => ("working", "osc_title_working"),
        None if ui.shells > 0 && ui.draft.is_empty() => ("working", "background_shell_working"),
        None => ("idle", "live_prompt_box"),
    }
}
