//! `.herdlane.yaml`: every key is optional.

mod edit;
mod reader;
mod terms;
#[cfg(test)]
mod tests;

use std::fmt;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::document::{Heading, Headings, Language, Problem, Source};
pub use edit::with_value;
use reader::{Mapping, Value};
pub use reader::{model, permission_mode};
pub use terms::Terms;

pub const FILE: &str = ".herdlane.yaml";

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    pub base: Option<String>,
    pub merge: Merge,
    pub squash: bool,
    pub pr_poll_s: u64,
    pub max_lanes: usize,
    pub ports: RangeInclusive<u16>,
    pub worktrees: String,
    pub setup: Vec<String>,
    pub gate: Vec<String>,
    pub gate_timeout_s: u64,
    pub probe_timeout_s: u64,
    pub max_repairs: u32,
    pub review: Option<Reviewer>,
    pub notify: Vec<String>,
    /// Further ignored folders that clean-up may delete.
    pub disposable: Vec<String>,
    pub agent: AgentSettings,
    pub handover: Handover,
    pub plans: Plans,
    pub response_language: Option<String>,
    pub models: Models,
    pub headings: Headings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Merge {
    #[default]
    Ask,
    Auto,
    Pr,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reviewer {
    pub model: Option<String>,
    /// A program in place of the agent, unless empty.
    pub command: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AgentSettings {
    /// A batch worker in place of an agent, unless empty.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub permission_mode: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Handover {
    pub at_tokens: u64,
    pub idle_timeout_s: u64,
    pub clear_timeout_s: u64,
    pub work_timeout_s: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Plans {
    /// From the repository root, with no `/` at either end.
    pub directory: String,
    pub language: Language,
    pub board_pattern: String,
    pub board_file: String,
    pub board_term: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Models {
    pub implement: String,
    pub plan: String,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            base: None,
            merge: Merge::Ask,
            squash: false,
            pr_poll_s: 15,
            max_lanes: 4,
            ports: 4100..=4999,
            worktrees: "../{repo}.lanes".into(),
            setup: Vec::new(),
            gate: Vec::new(),
            gate_timeout_s: 3600,
            probe_timeout_s: 30,
            max_repairs: 3,
            review: None,
            notify: Vec::new(),
            disposable: Vec::new(),
            agent: AgentSettings::default(),
            handover: Handover {
                at_tokens: 150_000,
                idle_timeout_s: 900,
                clear_timeout_s: 60,
                work_timeout_s: 60,
            },
            plans: Plans {
                directory: "docs/plans".into(),
                language: Language::En,
                board_pattern: "*".into(),
                board_file: "board.md".into(),
                board_term: "board".into(),
            },
            response_language: None,
            models: Models { implement: "claude-sonnet-5".into(), plan: "claude-opus-5".into() },
            headings: Headings::default(),
        }
    }
}

impl Config {
    /// The config, and a warning for each unknown key. A bad value is an error.
    pub fn parse(source: &Source) -> Result<(Self, Vec<Problem>), Problem> {
        let mut config = Self::default();
        let mut root = Mapping::root(source)?;
        root.read("base", &mut config.base, |value| value.branch().map(Some))?;
        root.read("merge", &mut config.merge, |value| value.text()?.parse())?;
        root.read("squash", &mut config.squash, Value::switch)?;
        root.read("pr_poll_s", &mut config.pr_poll_s, Value::seconds)?;
        root.read("max_lanes", &mut config.max_lanes, |value| Ok(value.number(1)? as usize))?;
        root.read("ports", &mut config.ports, Value::ports)?;
        root.read("worktrees", &mut config.worktrees, Value::text)?;
        root.read("setup", &mut config.setup, Value::list)?;
        root.read("gate", &mut config.gate, Value::list)?;
        root.read("probe_timeout_s", &mut config.probe_timeout_s, Value::seconds)?;
        root.read("gate_timeout_s", &mut config.gate_timeout_s, Value::seconds)?;
        root.read("max_repairs", &mut config.max_repairs, |value| value.number(0))?;
        root.read("notify", &mut config.notify, Value::list)?;
        root.read("disposable", &mut config.disposable, Value::folders)?;
        root.read("response_language", &mut config.response_language, |value| {
            value.text().map(Some)
        })?;
        root.section("agent", |keys| {
            let agent = &mut config.agent;
            keys.read("command", &mut agent.command, Value::list)?;
            keys.read("args", &mut agent.args, Value::list)?;
            keys.read("permission_mode", &mut agent.permission_mode, |value| {
                permission_mode(&value.text()?).map(Some)
            })
        })?;
        let mut reviewer = Reviewer::default();
        root.section("review", |keys| {
            keys.read("model", &mut reviewer.model, |value| value.model().map(Some))?;
            keys.read("command", &mut reviewer.command, Value::list)
        })?;
        config.review = (reviewer != Reviewer::default()).then_some(reviewer);
        root.section("handover", |keys| {
            let handover = &mut config.handover;
            keys.read("at_tokens", &mut handover.at_tokens, |value| {
                value.number(0).map(u64::from)
            })?;
            keys.read("idle_timeout_s", &mut handover.idle_timeout_s, Value::seconds)?;
            keys.read("clear_timeout_s", &mut handover.clear_timeout_s, Value::seconds)?;
            keys.read("work_timeout_s", &mut handover.work_timeout_s, Value::seconds)
        })?;
        root.section("plans", |keys| {
            let plans = &mut config.plans;
            keys.read("directory", &mut plans.directory, Value::path)?;
            keys.read("language", &mut plans.language, Value::language)?;
            keys.read("board_pattern", &mut plans.board_pattern, Value::text)?;
            keys.read("board_file", &mut plans.board_file, Value::path)?;
            keys.read("board_term", &mut plans.board_term, Value::text)
        })?;
        root.section("models", |keys| {
            keys.read("implement", &mut config.models.implement, Value::model)?;
            keys.read("plan", &mut config.models.plan, Value::model)
        })?;
        root.section("headings", |keys| {
            Heading::ALL.iter().try_for_each(|&heading| {
                keys.read(heading.key(), config.headings.own_mut(heading), |value| {
                    value.text().map(Some)
                })
            })
        })?;
        Ok((config, root.warnings()))
    }
}

impl Plans {
    /// The path from the repository's root of something in the plans' folder.
    pub fn inside(&self, path: &str) -> String {
        if self.directory == "." { path.into() } else { format!("{}/{path}", self.directory) }
    }

    pub fn board_in(&self, folder: &str) -> String {
        self.inside(&format!("{folder}/{}", self.board_file))
    }
}

impl fmt::Display for Merge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Ask => "ask",
            Self::Auto => "auto",
            Self::Pr => "pr",
        })
    }
}

impl FromStr for Merge {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let named = |merge: &Self| merge.to_string().eq_ignore_ascii_case(text);
        [Self::Ask, Self::Auto, Self::Pr]
            .into_iter()
            .find(named)
            .ok_or_else(|| "write ask, auto or pr".into())
    }
}
