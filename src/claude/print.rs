//! `claude -p`: its flags, and the JSON lines that it prints. The prompt goes to stdin.

use serde::Deserialize;
use serde_json::Value;

use super::transcript::Tokens;
use crate::document::tasks::Routing;
use crate::lane::{Fault, Time};
use crate::text;

/// For runs whose work herdlane commits. A denial holds in every permission mode.
pub const NO_COMMITS: [&str; 4] =
    ["--disallowedTools", "Bash(git commit:*)", "Bash(git push:*)", "Bash(git stash:*)"];

/// Only the stream shows progress, and every answer where there are several.
pub fn flags(more: &[String], permission_mode: Option<&str>) -> Vec<String> {
    let own = ["-p", "--output-format", "stream-json", "--verbose"].into_iter();
    let mode = permission_mode.into_iter().flat_map(|mode| ["--permission-mode", mode]);
    own.chain(more.iter().map(String::as_str)).chain(mode).map(Into::into).collect()
}

pub fn routing_flags(routing: &Routing) -> Vec<String> {
    let tools = routing.tools.map(|tools| tools.join(","));
    let flags = [
        ("--agent", routing.agent),
        ("--model", routing.model),
        ("--effort", routing.effort),
        ("--max-budget-usd", routing.budget),
        ("--tools", tools.as_deref()),
    ];
    flags
        .iter()
        .filter_map(|&(flag, value)| Some([flag, value?]))
        .flatten()
        .map(Into::into)
        .collect()
}

/// Lets the agent write these files, given from the folder it runs in, without asking.
pub fn may_write(paths: &[&str]) -> Vec<String> {
    let rules = paths.iter().map(|path| format!("Edit(./{path})"));
    ["--allowedTools".into()].into_iter().chain(rules).collect()
}

pub enum Event {
    /// What the agent is doing, for a person.
    Doing(Vec<String>),
    Ended(Ending),
}

/// The end of a turn. A background command that ends later starts another.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Ending {
    pub session_id: String,
    pub result: String,
    pub total_cost_usd: Option<f64>,
    is_error: bool,
    subtype: String,
    api_error_status: Option<u16>,
    errors: Vec<String>,
    permission_denials: Vec<Value>,
    usage: Tokens,
}

impl Event {
    /// `None` for a line that is no event, such as a warning.
    pub fn parse(line: &str) -> Option<Self> {
        let event: Value = serde_json::from_str(line).ok()?;
        let blocks = event["message"]["content"].as_array().into_iter().flatten();
        Some(match event["type"].as_str()? {
            "result" => Self::Ended(Ending::deserialize(&event).ok()?),
            _ => Self::Doing(
                blocks
                    .filter(|block| block["type"] == "tool_use")
                    .map(|block| call(&block["name"], &block["input"]))
                    .collect(),
            ),
        })
    }
}

fn call(tool: &Value, input: &Value) -> String {
    let keys = ["command", "file_path", "pattern", "url", "description"];
    let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    text::line(&format!("{} {subject}", tool.as_str().unwrap_or_default()), 100)
}

impl Ending {
    pub fn tokens(&self) -> u64 {
        self.usage.total()
    }

    pub fn is_over_budget(&self) -> bool {
        self.subtype == "error_max_budget_usd"
    }

    /// Why the turn did not end by itself.
    pub fn error(&self) -> Option<String> {
        let said = [&self.result].into_iter().chain(&self.errors).map(String::as_str);
        self.is_error.then(|| text::line(&said.collect::<Vec<_>>().join(" "), 500))
    }

    pub fn fault(&self, now: Time) -> Option<Fault> {
        let kind = match self.api_error_status {
            Some(429) => "rate_limit",
            Some(500..) => "server_error",
            _ => "",
        };
        self.is_error.then(|| super::hook::fault(kind, &self.result, now))
    }

    /// Names the tools that were denied, if any.
    pub fn denials(&self) -> Option<String> {
        let denials = self.permission_denials.iter();
        let mut denied: Vec<_> =
            denials.map(|it| call(&it["tool_name"], &it["tool_input"])).collect();
        denied.dedup();
        (!denied.is_empty()).then(|| {
            format!("denied: {}; allow it, or set agent.permission_mode", text::some(&denied))
        })
    }

    /// The last message, the errors and the denials.
    pub fn words(&self) -> String {
        let said = [self.result.clone()].into_iter().chain(self.errors.clone());
        said.chain(self.denials().map(|it| format!("({it})"))).collect::<Vec<_>>().join("\n")
    }
}
