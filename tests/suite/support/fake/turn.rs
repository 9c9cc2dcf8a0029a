//! One turn of the fake Claude Code, from the prompt to the Stop hook.

use std::mem;
use std::time::Duration;

use serde_json::json;

use super::claude::{Claude, Halt};
use super::draw;
use super::setup::Skill;
use super::tools::Shell;
use crate::support::model::{Step, unique_id};
use crate::support::text;

impl Claude {
    /// Runs a turn for a prompt or a skill, and returns the last message.
    pub fn prompt(&mut self, typed: &str) -> Result<String, Halt> {
        let mut skill = None;
        if let Some((name, arguments)) = command_of(typed) {
            let Some(found) = self.setup.skill(name) else {
                let message = format!("Unknown command: /{name}");
                self.ui().history.push(draw::notice(&message));
                return Ok(message);
            };
            skill = Some((found, arguments));
        }
        self.prompt_id = unique_id();
        self.ui().busy = true;
        self.ui().history.push(draw::echo(typed));
        if let Some(reason) = self.hook("UserPromptSubmit", "", json!({ "prompt": typed }))? {
            return Ok(reason);
        }
        match skill {
            Some((skill, arguments)) => self.expand(skill, arguments),
            None => self.add_user(json!(typed), false),
        }
        let before = self.chat.messages.len();
        let outcome = self.turn();
        // Esc before the first answer puts the prompt back in the box.
        if matches!(outcome, Err(Halt::Interrupted)) && self.chat.messages.len() == before {
            self.chat.messages.pop();
            let mut ui = self.ui();
            ui.history.pop();
            ui.draft.before.insert_str(0, typed);
        } else if matches!(outcome, Err(Halt::Interrupted)) {
            self.add_user(
                json!([{ "type": "text", "text": "[Request interrupted by user]" }]),
                false,
            );
            self.ui().history.push("  ⎿  Interrupted · What should Claude do instead?\n".into());
        }
        outcome
    }

    fn expand(&mut self, Skill { name, folder, body, hooks }: Skill, arguments: &str) {
        let mut tags = format!(
            "<command-message>{name}</command-message>\n<command-name>/{name}</command-name>"
        );
        if !arguments.is_empty() {
            tags.push_str(&format!("\n<command-args>{arguments}</command-args>"));
        }
        self.add_user(json!(tags), false);
        let body =
            body.replace("${CLAUDE_SESSION_ID}", &self.chat.id).replace("$ARGUMENTS", arguments);
        let expanded = format!("Base directory for this skill: {}\n\n{body}", folder.display());
        self.add_user(json!([{ "type": "text", "text": expanded }]), true);
        self.chat.skill_hooks.retain(|(used, _)| *used != name);
        self.chat.skill_hooks.push((name, hooks));
    }

    fn turn(&mut self) -> Result<String, Halt> {
        let mut continued = false;
        loop {
            self.pause(Duration::ZERO)?;
            let step = self.shared.model.answer(&self.model, &self.chat.id, &self.chat.messages);
            self.pause(step.delay())?;
            if let Some(status) = step.error {
                return self.fail(status, &step);
            }
            let reply = step.reply(&self.model);
            let block = reply["content"][0].clone();
            self.stream(json!({ "type": "assistant", "message": reply }));
            self.chat.add(&self.shared, reply, json!({}));
            if self.setup.flags.max_budget_usd.is_some_and(|budget| self.chat.cost() >= budget) {
                return Err(Halt::OverBudget);
            }
            if block["type"] == "tool_use" {
                self.use_tool(&block)?;
                continue;
            }
            let message = text(&block["text"]);
            self.ui().history.push(draw::said(message));
            let stop = json!({
                "stop_hook_active": mem::replace(&mut continued, true), "last_assistant_message": message,
                "background_tasks": self.shells.iter().map(Shell::task).collect::<Vec<_>>(), "session_crons": [],
            });
            match self.hook("Stop", "", stop)? {
                Some(reason) => {
                    self.add_user(json!(format!("Stop hook feedback:\n{reason}")), true)
                }
                None => {
                    self.chat.record(
                        &self.shared,
                        json!({ "type": "system", "subtype": "turn_duration" }),
                    );
                    return Ok(message.into());
                }
            }
        }
    }

    fn fail(&mut self, status: u16, step: &Step) -> Result<String, Halt> {
        self.api_error = Some(status);
        let body = step.error_body();
        let cause = text(&body["error"]["message"]);
        let (kind, message) = match status {
            429 => ("rate_limit", format!("API Error: Request rejected (429) · {cause}")),
            500.. => (
                "server_error",
                format!(
                    "API Error: {status} {cause}. This is a server-side issue, usually temporary."
                ),
            ),
            _ => ("unknown", format!("API Error: {status} {cause}")),
        };
        self.hook(
            "StopFailure",
            kind,
            json!({ "error": kind, "last_assistant_message": message, "permission_mode": null }),
        )?;
        Err(Halt::Failed(message))
    }
}

/// The name and arguments of a slash command. A path such as `/etc/hosts` is none.
pub fn command_of(typed: &str) -> Option<(&str, &str)> {
    let line = typed.trim_start().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    (!name.contains('/')).then_some((name, arguments.trim()))
}
