//! The fake Claude Code, from the call of `claude.sh` to its exit: chats, commands and print mode.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use std::{mem, thread};

use nix::sys::signal::kill;
use serde_json::{Value, json};

use super::chat::Chat;
use super::setup::{Flags, Setup};
use super::tools::Shell;
use super::turn::command_of;
use super::ui::{Dialog, Submitted, Ui};
use super::{Shared, TICK, draw, lock, merged, read_json};
use crate::support::model::unique_id;
use crate::support::scratch::pid;
use crate::support::text;

/// Why work ends early.
pub enum Halt {
    Interrupted,
    OverBudget,
    Failed(String),
    /// With the reason that SessionEnd gets.
    Exit(&'static str),
    Killed,
}

pub struct Claude {
    pub shared: Arc<Shared>,
    pub setup: Setup,
    pub chat: Chat,
    pub model: String,
    pub prompt_id: String,
    pub shells: Vec<Shell>,
    pub denials: Vec<Value>,
    pub api_error: Option<u16>,
    ui: Arc<Mutex<Ui>>,
    stdout: File,
    published: Value,
}

/// Serves one call of `claude.sh`, which left its arguments in the folder `call`.
pub fn run(shared: Arc<Shared>, call: String) -> io::Result<()> {
    let call = Path::new(&call);
    let words = |name| {
        fs::read_to_string(call.join(name))
            .map(|all| all.split_terminator('\0').map(String::from).collect())
    };
    let (mut argv, env): (Vec<String>, Vec<String>) = (words("argv")?, words("env")?);
    let env = env
        .iter()
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect();
    let (id, cwd) = (argv.remove(0).parse().unwrap(), PathBuf::from(argv.remove(0)));
    // The script exits when this closes, so it stays open until the exit code is written.
    let stdout = File::options().write(true).open(call.join("stdout"))?;
    let copy = stdout.try_clone()?;
    let outcome = Flags::read(&argv)
        .and_then(|flags| Setup::new(flags, &shared.home, cwd, env))
        .and_then(|setup| {
            let mut claude =
                Claude::new(shared, setup, Ui { pid: id, argv, ..Ui::default() }, copy)?;
            if claude.setup.flags.version {
                claude.print("2.1.358 (Claude Code)");
                Ok(true)
            } else if claude.setup.flags.print {
                claude.print_mode(fs::read_to_string(call.join("stdin")).unwrap_or_default())
            } else {
                claude.interactive()
            }
        });
    if let Err(message) = &outcome {
        fs::write(call.join("stderr"), format!("{message}\n"))?;
    }
    fs::write(call.join("code"), if outcome == Ok(true) { "0" } else { "1" })
}

impl Claude {
    fn new(shared: Arc<Shared>, setup: Setup, mut ui: Ui, stdout: File) -> Result<Self, String> {
        let flags = &setup.flags;
        let id = flags.resume.clone().or(flags.session_id.clone()).unwrap_or_else(unique_id);
        let chat = Chat::open(&shared.home, &setup.cwd, id);
        match (&flags.resume, chat.messages.is_empty()) {
            (Some(id), true) => return Err(format!("No conversation found with session ID: {id}")),
            (None, false) => {
                return Err(format!("Error: Session ID {} is already in use.", chat.id));
            }
            _ => {}
        }
        let last_model = chat.messages.iter().rev().find_map(|message| message["model"].as_str());
        let model = setup.model()?.unwrap_or(last_model.unwrap_or("claude-opus-5-6").into());
        ui.title.clone_from(&flags.name);
        let ui = Arc::new(Mutex::new(ui));
        Ok(Self {
            shared,
            setup,
            chat,
            model,
            ui,
            stdout,
            prompt_id: unique_id(),
            shells: Vec::new(),
            denials: Vec::new(),
            api_error: None,
            published: Value::Null,
        })
    }

    pub fn ui(&self) -> MutexGuard<'_, Ui> {
        lock(&self.ui)
    }

    fn print(&self, line: impl ToString) {
        // Nobody may be listening any more.
        let _ = writeln!(&self.stdout, "{}", line.to_string());
    }

    pub fn stream(&self, event: Value) {
        if self.setup.flags.output_format == "stream-json" {
            self.print(merged(event, json!({ "session_id": self.chat.id })));
        }
    }

    fn print_mode(&mut self, stdin: String) -> Result<bool, String> {
        let prompt = format!("{}\n{stdin}", self.setup.flags.prompt.as_deref().unwrap_or_default());
        if prompt.trim().is_empty() {
            return Err("Error: Input must be provided either through stdin or as a prompt argument when using --print".into());
        }
        self.stream(json!({ "type": "system", "subtype": "init", "cwd": self.setup.cwd, "model": self.model }));
        let outcome = self.begin_chat(None).and_then(|()| self.prompt(prompt.trim()));
        let ending = match outcome {
            Ok(answer) => {
                json!({ "result": answer, "is_error": false, "terminal_reason": "completed" })
            }
            Err(Halt::Failed(message)) => {
                json!({ "result": message, "api_error_status": self.api_error })
            }
            Err(Halt::OverBudget) => json!({
                "subtype": "error_max_budget_usd", "terminal_reason": "budget_exhausted",
                "errors": [format!("Reached maximum budget (${})", self.setup.flags.max_budget_usd.unwrap_or_default())],
            }),
            Err(_) => return Ok(false),
        };
        let result = json!({
            "type": "result", "subtype": "success", "is_error": true, "session_id": self.chat.id,
            "num_turns": self.chat.messages.iter().filter(|message| message["role"] == "assistant").count(),
            "total_cost_usd": self.chat.cost(), "modelUsage": self.chat.model_usage(&self.model), "permission_denials": self.denials,
            "usage": { "input_tokens": self.chat.tokens("input_tokens"), "output_tokens": self.chat.tokens("output_tokens") },
        });
        let result = merged(result, ending);
        self.print(if self.setup.flags.output_format == "text" {
            text(&result["result"]).into()
        } else {
            result.to_string()
        });
        // A background shell keeps it alive.
        while !self.shells.is_empty() && self.pause(TICK).is_ok() {
            self.finished_shell();
        }
        self.end_chat("other");
        Ok(result["is_error"] == false)
    }

    fn interactive(&mut self) -> Result<bool, String> {
        let id = self.setup.env.get("HERDR_PANE_ID");
        match lock(&self.shared.herdr).panes.iter_mut().find(|pane| Some(&pane.id) == id) {
            Some(pane) => pane.attach(self.ui.clone()),
            None => return Err("the fake Claude Code needs a pane, or --print".into()),
        }
        if let Err(Halt::Exit(reason)) = self.converse() {
            if self.ui().session.is_some() {
                self.ui().hung_up = false;
                self.end_chat(reason);
            }
            let _ = fs::remove_file(self.status_file());
            self.ui().left_cleanly = true;
        }
        self.ui().ended = true;
        Ok(true)
    }

    fn converse(&mut self) -> Result<(), Halt> {
        let (file, project) =
            (self.shared.home.join(".claude.json"), self.setup.project.display().to_string());
        if read_json(&file)["projects"][&project]["hasTrustDialogAccepted"] != true {
            let noun = if self.setup.cwd == self.setup.project { "folder" } else { "repository" };
            if self.ask(Dialog::Trust(project.clone(), noun))?.unwrap_or(0) == 0 {
                return Err(Halt::Exit("other"));
            }
            let mut state = read_json(&file);
            state["projects"][&project] = json!({ "hasTrustDialogAccepted": true });
            fs::write(file, state.to_string()).unwrap();
        }
        self.begin_chat(None)?;
        let first =
            self.setup.flags.prompt.take().map(|text| Submitted { text, wholly_pasted: false });
        self.ui().queue.extend(first);
        loop {
            let next = self.ui().queue.pop_front();
            let outcome = match next {
                Some(submitted) => self.submitted(&submitted),
                None => match self.finished_shell() {
                    Some(notification) => self.prompt(&notification).map(drop),
                    None => self.pause(TICK),
                },
            };
            let mut ui = self.ui();
            (ui.busy, ui.interrupted) = (false, false);
            match outcome {
                Err(Halt::Failed(message)) => {
                    ui.history.push(draw::notice(&message));
                    ui.placeholder = "Send a message to try again";
                }
                Ok(()) | Err(Halt::Interrupted) => {}
                Err(end) => return Err(end),
            }
        }
    }

    fn begin_chat(&mut self, source: Option<&str>) -> Result<(), Halt> {
        let model = source.is_none().then_some(&self.model);
        let source =
            source.unwrap_or(if self.setup.flags.resume.is_some() { "resume" } else { "startup" });
        self.hook("SessionStart", source, json!({ "source": source, "model": model }))?;
        let mut ui = self.ui();
        ui.history = draw::banner(&self.model, &self.setup.cwd.to_string_lossy());
        ui.session = Some(self.chat.id.clone());
        Ok(())
    }

    fn end_chat(&mut self, reason: &str) {
        let _ = self.hook("SessionEnd", reason, json!({ "reason": reason }));
        let cost = json!({ "type": "cost-state", "totalCostUSD": self.chat.cost(), "modelUsage": self.chat.model_usage(&self.model) });
        self.chat.record(&self.shared, cost);
    }

    pub fn add_user(&mut self, content: Value, is_meta: bool) {
        let message = json!({ "role": "user", "content": content });
        self.chat.add(
            &self.shared,
            message,
            json!({ "promptId": self.prompt_id, "isMeta": is_meta.then_some(true) }),
        );
    }

    fn submitted(&mut self, Submitted { text, wholly_pasted }: &Submitted) -> Result<(), Halt> {
        let faults = self.shared.faults();
        match command_of(text).map(|(name, _)| name) {
            Some("clear") if faults.drop_clear => {}
            Some("clear") => {
                self.end_chat("clear");
                self.chat = Chat::open(&self.shared.home, &self.setup.cwd, unique_id());
                let tags = [
                    "<command-name>/clear</command-name>",
                    "<command-message>clear</command-message>",
                    "<command-args></command-args>",
                ];
                self.add_user(json!(tags.join("\n            ")), false);
                self.begin_chat(Some("clear"))?;
            }
            Some("exit") => return Err(Halt::Exit("prompt_input_exit")),
            Some("model") => _ = self.ask(Dialog::Model)?,
            None if faults.ignore_pasted_prose && *wholly_pasted && text.chars().count() >= 20 => {
                self.ui().history.extend([
                    draw::echo(text),
                    draw::said("You pasted some text. What should I do with it?"),
                ]);
            }
            _ => {
                self.pause(faults.start_late)?;
                self.prompt(text)?;
            }
        }
        Ok(())
    }

    /// Shows a dialog until a key closes it. Returns the chosen option, or nothing after Esc.
    pub fn ask(&mut self, dialog: Dialog) -> Result<Option<usize>, Halt> {
        let mut ui = self.ui();
        (ui.dialog, ui.selected) = (Some(dialog), 0);
        drop(ui);
        while self.ui().dialog.is_some() {
            self.pause(TICK)?;
        }
        let ui = self.ui();
        Ok(ui.confirmed.then_some(ui.selected))
    }

    /// Every wait goes through here, so that Esc, a kill and the status file are never missed.
    pub fn pause(&mut self, time: Duration) -> Result<(), Halt> {
        let end = Instant::now() + time;
        loop {
            let mut ui = self.ui();
            if self.shared.is_over() || kill(pid(ui.pid), None).is_err() {
                return Err(Halt::Killed);
            } else if ui.hung_up {
                return Err(Halt::Exit("other"));
            } else if mem::take(&mut ui.interrupted) {
                return Err(Halt::Interrupted);
            }
            drop(ui);
            self.publish_status();
            match end.checked_duration_since(Instant::now()) {
                Some(left) => thread::sleep(left.min(TICK)),
                None => return Ok(()),
            }
        }
    }

    fn status_file(&self) -> PathBuf {
        self.shared.home.join(format!(".claude/sessions/{}.json", self.ui().pid))
    }

    fn publish_status(&mut self) {
        let file = self.status_file();
        let ui = lock(&self.ui);
        let (status, waiting_for) = match ui.dialog {
            Some(Dialog::Permission(_)) => ("waiting", Some("permission prompt")),
            Some(Dialog::Question(_)) => ("waiting", Some("input needed")),
            Some(_) => ("waiting", Some("dialog open")),
            None if ui.busy => ("busy", None),
            None if ui.shells > 0 => ("shell", None),
            None => ("idle", None),
        };
        let shown =
            ui.session.is_some() && !self.setup.flags.print && !self.shared.faults().no_status_file;
        let state = json!(shown.then(|| json!({
            "pid": ui.pid, "sessionId": ui.session, "cwd": self.setup.cwd, "kind": "interactive", "version": "2.1.358",
            "status": status, "waitingFor": waiting_for,
        })));
        if state == mem::replace(&mut self.published, state.clone()) {
            return;
        }
        // The world may be going away.
        let _ = if shown {
            let state = merged(
                state,
                json!({ "statusUpdatedAt": jiff::Timestamp::now().as_millisecond() }),
            );
            let draft = file.with_extension("new");
            fs::create_dir_all(file.parent().unwrap())
                .and_then(|()| fs::write(&draft, state.to_string()))
                .and_then(|()| fs::rename(&draft, &file))
        } else {
            fs::remove_file(file)
        };
    }
}
