//! What the fake Claude Code really runs: tools and command hooks.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use nix::sys::signal::{Signal, killpg};
use regex::Regex;
use serde_json::{Value, json};

use super::claude::{Claude, Halt};
use super::ui::Dialog;
use super::{draw, merged};
use crate::support::model::unique_id;
use crate::support::scratch::{command, pid, write};
use crate::support::{items, text};

/// A running command. It ends, with all it started, if the agent ends first.
pub struct Shell {
    id: String,
    line: String,
    child: Child,
    stdout: File,
    stderr: File,
}

impl Shell {
    fn start(mut command: Command, line: &str, input: &str) -> io::Result<Self> {
        let [mut stdin, stdout, stderr] =
            [tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?];
        stdin.write_all(input.as_bytes())?;
        stdin.rewind()?;
        let child = command
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?)
            .process_group(0)
            .spawn()?;
        Ok(Self { id: unique_id()[..8].into(), line: line.into(), child, stdout, stderr })
    }

    fn exit_code(&mut self) -> Option<i32> {
        Some(self.child.try_wait().ok()??.code().unwrap_or(137))
    }

    /// As the Stop hook lists it.
    pub fn task(&self) -> Value {
        json!({ "id": self.id, "type": "shell", "status": "running", "description": self.line, "command": self.line })
    }
}

impl Drop for Shell {
    fn drop(&mut self) {
        if self.exit_code().is_none() {
            let _ = killpg(pid(self.child.id()), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}

fn content(mut file: &File) -> String {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes)).unwrap();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

impl Claude {
    /// Waits for a command, and returns its exit code, standard output and standard error.
    fn finish(&mut self, shell: io::Result<Shell>) -> Result<(i32, String, String), Halt> {
        let mut shell = match shell {
            Ok(shell) => shell,
            Err(error) => return Ok((127, String::new(), error.to_string())),
        };
        loop {
            if let Some(code) = shell.exit_code() {
                return Ok((code, content(&shell.stdout), content(&shell.stderr)));
            }
            self.pause(Duration::from_millis(3))?;
        }
    }

    /// Runs an event's hooks and gives the model their context. Returns the reason if one blocks.
    pub fn hook(
        &mut self,
        event: &str,
        subject: &str,
        fields: Value,
    ) -> Result<Option<String>, Halt> {
        let mut payload = json!({
            "session_id": self.chat.id, "transcript_path": self.chat.transcript, "cwd": self.setup.cwd, "hook_event_name": event,
        });
        if !event.starts_with("Session") {
            payload = merged(
                payload,
                json!({ "prompt_id": self.prompt_id, "permission_mode": self.setup.permission_mode }),
            );
        }
        if !event.starts_with("Session") && event != "UserPromptSubmit" {
            payload = merged(
                payload,
                json!({ "model": self.model, "context_window": { "context_window_size": 1_000_000 } }),
            );
        }
        let payload = format!("{}\n", merged(payload, fields));
        let mut blocked = None;
        for command in self.hook_commands(event, subject) {
            let (code, stdout, stderr) = self.finish(Shell::start(command, event, &payload))?;
            let answer: Value = serde_json::from_str(&stdout).unwrap_or_default();
            let specific = &answer["hookSpecificOutput"];
            if code == 2 {
                blocked = Some(stderr);
            } else if answer["decision"] == "block" {
                blocked = Some(text(&answer["reason"]).into());
            } else if let Some(context) = specific["additionalContext"]
                .as_str()
                .filter(|_| specific["hookEventName"] == event)
            {
                self.chat.remind(&format!("{event} hook additional context: {context}"));
            } else if code == 0
                && !answer.is_object()
                && !stdout.is_empty()
                && matches!(event, "SessionStart" | "UserPromptSubmit")
            {
                self.chat.remind(&format!("{event} hook success: {stdout}"));
            }
        }
        Ok(blocked)
    }

    fn hook_commands(&self, event: &str, subject: &str) -> Vec<Command> {
        let applies = |group: &&Value| match text(&group["matcher"]) {
            "" | "*" => true,
            matcher => {
                subject.is_empty()
                    || Regex::new(&format!("^(?:{matcher})$"))
                        .is_ok_and(|matcher| matcher.is_match(subject))
            }
        };
        let mut commands = Vec::new();
        for source in
            self.setup.hooks.iter().chain(self.chat.skill_hooks.iter().map(|(_, hooks)| hooks))
        {
            for hook in items(&source.events[event])
                .iter()
                .filter(applies)
                .flat_map(|group| items(&group["hooks"]))
            {
                // With `args`, a hook runs without a shell.
                let argv: Vec<_> = match hook.get("args") {
                    Some(args) => {
                        [&hook["command"]].into_iter().chain(items(args)).map(text).collect()
                    }
                    None => vec!["sh", "-c", text(&hook["command"])],
                };
                let mut command = command(argv[0], &self.setup.env, &self.setup.cwd);
                command.args(&argv[1..]).env("CLAUDE_PROJECT_DIR", &self.setup.cwd);
                command.envs(source.plugin.iter().map(|root| ("CLAUDE_PLUGIN_ROOT", root)));
                commands.push(command);
            }
        }
        commands
    }

    pub fn use_tool(&mut self, call: &Value) -> Result<(), Halt> {
        let (name, input) = (text(&call["name"]), &call["input"]);
        let about = json!({ "tool_name": name, "tool_input": input });
        self.ui().history.push(draw::said(name));
        let forbids = |rule: &String| {
            let start = rule.strip_prefix("Bash(").and_then(|rule| rule.strip_suffix(":*)"));
            let mut commands = text(&input["command"]).split(['&', ';']);
            start.is_some_and(|start| commands.any(|it| it.trim().starts_with(start)))
        };
        let tools = self.setup.flags.tools.as_ref();
        let outcome = match name {
            _ if tools.is_some_and(|tools| !tools.split(',').any(|tool| tool == name)) => {
                Err(format!("No such tool available: {name}"))
            }
            "Read" => {
                std::fs::read_to_string(text(&input["file_path"])).map_err(|it| it.to_string())
            }
            "Bash" if self.setup.flags.disallowed_tools.iter().any(forbids) => {
                self.denials.push(about.clone());
                Err("Permission to use Bash has been denied.".into())
            }
            "Bash" => self.bash(input)?,
            "Write" => self.write_file(input, &about)?,
            "AskUserQuestion" => {
                let question = &input["questions"][0];
                let chosen = self.ask_leave(&about, Dialog::Question(question.clone()))?;
                let answer = |at: usize| {
                    format!(
                        "User has answered: {}={}",
                        question["question"], question["options"][at]["label"]
                    )
                };
                chosen.map(answer).ok_or_else(|| "Nobody can answer.".into())
            }
            _ => Err(format!("No such tool available: {name}")),
        };
        let (Ok(output) | Err(output)) = &outcome;
        let result = json!({ "type": "tool_result", "tool_use_id": call["id"], "content": output, "is_error": outcome.is_err() });
        self.add_user(json!([result]), false);
        if outcome.is_ok() {
            self.hook(
                "PostToolUse",
                name,
                merged(
                    about,
                    json!({ "tool_use_id": call["id"], "tool_response": { "stdout": output } }),
                ),
            )?;
        }
        Ok(())
    }

    /// Opens a tool's dialog; Esc ends the turn. Print mode has nobody to ask.
    fn ask_leave(&mut self, about: &Value, dialog: Dialog) -> Result<Option<usize>, Halt> {
        if self.setup.flags.print {
            self.denials.push(about.clone());
            return Ok(None);
        }
        self.hook("PermissionRequest", text(&about["tool_name"]), about.clone())?;
        self.ask(dialog)?.map(Some).ok_or(Halt::Interrupted)
    }

    fn write_file(&mut self, input: &Value, about: &Value) -> Result<Result<String, String>, Halt> {
        let path = self.setup.cwd.join(text(&input["file_path"]));
        let mode = self.setup.permission_mode.as_str();
        let rule = path.strip_prefix(&self.setup.cwd).map(|it| format!("Edit(./{})", it.display()));
        if !(mode == "bypassPermissions"
            || rule.is_ok_and(|rule| self.setup.flags.allowed_tools.contains(&rule))
            || mode == "acceptEdits" && path.starts_with(&self.setup.cwd))
        {
            match self.ask_leave(about, Dialog::Permission(path.display().to_string()))? {
                Some(0 | 1) => {}
                Some(_) => return Err(Halt::Interrupted),
                None => return Ok(Err("Permission to write was not granted.".into())),
            }
        }
        write(&path, text(&input["content"]));
        Ok(Ok(format!("File created successfully at: {}", path.display())))
    }

    fn bash(&mut self, input: &Value) -> Result<Result<String, String>, Halt> {
        let line = text(&input["command"]);
        let bins: String =
            self.setup.plugins.iter().map(|plugin| format!(":{}/bin", plugin.display())).collect();
        let mut bash = command("bash", &self.setup.env, &self.setup.cwd);
        bash.args(["-c", line]).env("PATH", format!("{}{bins}", self.setup.env["PATH"]));
        bash.env("CLAUDECODE", "1")
            .env("CLAUDE_CODE_SESSION_ID", &self.chat.id)
            .env("CLAUDE_PID", self.ui().pid.to_string());
        match Shell::start(bash, line, "") {
            Ok(shell) if input["run_in_background"] == true => {
                let started = format!("Command running in background with ID: {}", shell.id);
                self.shells.push(shell);
                self.ui().shells = self.shells.len();
                Ok(Ok(started))
            }
            shell => {
                let (code, stdout, stderr) = self.finish(shell)?;
                let output = format!("{stdout}\n{stderr}").trim().to_owned();
                Ok(if code == 0 { Ok(output) } else { Err(format!("Exit code {code}\n{output}")) })
            }
        }
    }

    /// The prompt that announces a background shell that has ended.
    pub fn finished_shell(&mut self) -> Option<String> {
        let (at, code) = self
            .shells
            .iter_mut()
            .enumerate()
            .find_map(|(at, shell)| Some((at, shell.exit_code()?)))?;
        let Shell { id, line, .. } = &self.shells.remove(at);
        self.ui().shells = self.shells.len();
        let summary = format!(
            "<summary>Background command \"{line}\" completed (exit code {code})</summary>"
        );
        Some(format!(
            "<task-notification>\n<task-id>{id}</task-id>\n<status>completed</status>\n{summary}\n</task-notification>"
        ))
    }
}
