//! `claude -p`: its flags, and the JSON lines that it prints. The prompt goes to stdin.

use serde::Deserialize;
use serde_json::Value;

use super::launch;
use super::program::{PROGRAM, SKILL};
use super::transcript::Tokens;
use crate::agent::batch::{Assignment, Batch, Ending, Output};
use crate::agent::setup::Setup;
use crate::document::tasks::Routing;
use crate::error::Result;
use crate::lane::{Failure, Time};
use crate::text;

/// For runs whose work herdlane commits. A denial holds in every permission mode.
const NO_COMMITS: [&str; 4] =
    ["--disallowedTools", "Bash(git commit:*)", "Bash(git push:*)", "Bash(git stash:*)"];

/// The commit under review must not bring settings, hooks or servers to its own reviewer.
const READ_ONLY: [&str; 7] = [
    "--setting-sources",
    "user",
    "--strict-mcp-config",
    "--allowedTools",
    "Skill",
    "--tools",
    "Read,Grep,Glob,Skill",
];

pub fn batch(
    setup: &Setup,
    assignment: Assignment,
    routing: &Routing,
    input: &str,
) -> Result<Batch> {
    // Only the stream shows progress, and every answer where there are several.
    let own = [PROGRAM, "-p", "--output-format", "stream-json", "--verbose"].map(String::from);
    let (routing, mut input) = (routing_flags(routing), input.to_string());
    let mut setup = setup.clone();
    // The lane's own settings are in use by its chat.
    if let (Assignment::Review, Some(lane)) = (assignment, &mut setup.lane) {
        lane.folder.push("review");
    }
    let mut words = [&own[..], &launch::flags(&setup, false)?, &routing].concat();
    if let Assignment::Write(paths) = assignment {
        words.push("--allowedTools".into());
        words.extend(paths.iter().map(|path| format!("Edit(./{path})")));
    }
    match assignment {
        Assignment::Row => {
            input = format!(
                "{SKILL}implement this lane. Nobody reads along, and this run approves nothing. The brief:\n\n{input}"
            )
        }
        Assignment::Review => words.extend(READ_ONLY.map(String::from)),
        Assignment::Task | Assignment::Write(_) => words.extend(NO_COMMITS.map(String::from)),
    }
    Ok(Batch { words, input, routing: routing.join(" ") })
}

fn routing_flags(routing: &Routing) -> Vec<String> {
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

/// The last line of a turn.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Conclusion {
    session_id: String,
    result: String,
    total_cost_usd: Option<f64>,
    is_error: bool,
    subtype: String,
    api_error_status: Option<u16>,
    errors: Vec<String>,
    permission_denials: Vec<Value>,
    usage: Tokens,
}

/// `None` for a line that is no event, such as a warning.
pub fn output(line: &str, now: Time) -> Option<Output> {
    let event: Value = serde_json::from_str(line).ok()?;
    if event["type"].as_str()? == "result" {
        return Some(Output::Ended(Conclusion::deserialize(&event).ok()?.ending(now)));
    }
    let blocks = event["message"]["content"].as_array().into_iter().flatten();
    let calls = blocks.filter(|block| block["type"] == "tool_use");
    Some(Output::Doing(calls.map(|block| call(&block["name"], &block["input"])).collect()))
}

fn call(tool: &Value, input: &Value) -> String {
    let keys = ["command", "file_path", "pattern", "url", "description"];
    let subject = keys.iter().find_map(|key| input[key].as_str()).unwrap_or_default();
    text::line(&format!("{} {subject}", tool.as_str().unwrap_or_default()), 100)
}

impl Conclusion {
    fn ending(self, now: Time) -> Ending {
        Ending {
            failure: self.is_error.then(|| self.failure(now)),
            over_budget: self.subtype == "error_max_budget_usd",
            denials: self.denials(),
            tokens: self.usage.total(),
            cost: self.total_cost_usd,
            session: self.session_id,
            answer: self.result,
        }
    }

    fn failure(&self, now: Time) -> Failure {
        let kind = match self.api_error_status {
            Some(429) => "rate_limit",
            Some(500..) => "server_error",
            _ => "",
        };
        let message = text::line(&format!("{} {}", self.result, self.errors.join(" ")), 500);
        Failure { fault: super::hook::fault(kind, &self.result, now), message }
    }

    fn denials(&self) -> Option<String> {
        let denials = self.permission_denials.iter();
        let mut denied: Vec<_> =
            denials.map(|it| call(&it["tool_name"], &it["tool_input"])).collect();
        denied.dedup();
        (!denied.is_empty()).then(|| {
            format!("denied: {}; allow it, or set agent.permission_mode", text::some(&denied))
        })
    }
}
