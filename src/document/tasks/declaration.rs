//! The `{key=value}` group that ends a task line, and which of its values apply to a run.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::markup::Line;
use crate::document::{Problem, Source};

/// Each key, with the values that it takes.
const KEYS: [(&str, &str); 6] = [
    ("agent", "the name of a file in .claude/agents, without .md or quotes"),
    ("model", "opus, sonnet, haiku, fable or a full name such as claude-opus-5"),
    ("effort", "low, medium, high, xhigh or max"),
    ("budget", "dollars above zero such as 0.50, with up to six digits each side of the point"),
    ("tools", "tool names with commas and no spaces, such as Read,Grep"),
    ("skills", "skill names with commas and no spaces"),
];

/// The usable values of a declaration.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Declaration {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effort: Option<String>,
    /// Dollars, without trailing zeros.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub budget: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skills: Option<Vec<String>>,
}

/// What a task's run is started with.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Routing<'a> {
    pub agent: Option<&'a str>,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub budget: Option<&'a str>,
    pub tools: Option<&'a [String]>,
    /// Declared keys that give way to the agent's definition.
    pub outranked: Vec<&'static str>,
}

/// A task's text and the inside of its declaration.
pub fn split(text: &str) -> (&str, Option<&str>) {
    match last_group(text) {
        Some((before, group)) if keys(group).any(|key| takes(key).is_some()) => {
            (before, Some(group))
        }
        _ => (text, None),
    }
}

/// Whether the text ends in a group that only its letter case keeps from being a declaration.
pub fn is_miscased(text: &str) -> bool {
    last_group(text).is_some_and(|it| keys(it.1).any(|key| takes(&key.to_lowercase()).is_some()))
}

fn last_group(text: &str) -> Option<(&str, &str)> {
    let (before, group) = text.strip_suffix('}')?.rsplit_once('{')?;
    (!before.is_empty() && !group.contains('}')).then(|| (before.trim_end(), group))
}

fn keys(group: &str) -> impl Iterator<Item = &str> {
    group.split_whitespace().filter_map(|token| Some(token.split_once('=')?.0))
}

fn takes(key: &str) -> Option<&'static str> {
    KEYS.iter().find(|known| known.0 == key).map(|known| known.1)
}

impl Declaration {
    /// The declaration and its unknown keys.
    pub(super) fn read(
        source: &Source,
        line: Line,
        group: &str,
        found: &mut Vec<Problem>,
    ) -> (Self, BTreeMap<String, String>) {
        let mut extras = BTreeMap::new();
        let (mut declaration, mut seen) = (Self::default(), HashSet::new());
        for token in group.split_whitespace() {
            let problem = |code, message: String| source.error(line.span(), code, message);
            let Some((key, value)) = token.split_once('=').filter(|pair| !pair.0.is_empty()) else {
                let message = format!("{token:?} is not key=value and is ignored; remove it");
                found.push(problem("stray-token", message).warning());
                continue;
            };
            if !seen.insert(key) {
                let message = format!("{token:?} repeats a key and is ignored; keep one value");
                found.push(problem("duplicate-key", message).warning());
            } else if let Some(expected) = takes(key) {
                if !declaration.set(key, value) {
                    let message = format!("{key} cannot be {value:?}; write {expected}");
                    found.push(problem("unusable-value", message));
                }
            } else {
                extras.insert(key.into(), value.into());
            }
        }
        (declaration, extras)
    }

    /// Stores the value of a known key, and says whether it was usable.
    fn set(&mut self, key: &str, value: &str) -> bool {
        fn store<T>(slot: &mut Option<T>, value: Option<T>) -> bool {
            *slot = value;
            slot.is_some()
        }
        let valid = |valid: bool| valid.then(|| value.to_owned());
        match key {
            "agent" => store(&mut self.agent, valid(is_name(value))),
            "model" => store(&mut self.model, valid(is_model(value))),
            "effort" => store(&mut self.effort, valid(is_effort(value))),
            "budget" => store(&mut self.budget, budget(value)),
            "tools" => store(&mut self.tools, list(value, is_tool)),
            _ => store(&mut self.skills, list(value, is_name)),
        }
    }

    pub(super) fn routing(&self, agent_sets_effort: bool) -> Routing<'_> {
        let mut routing = Routing {
            agent: self.agent.as_deref(),
            model: self.model.as_deref(),
            effort: self.effort.as_deref(),
            budget: self.budget.as_deref(),
            tools: self.tools.as_deref(),
            outranked: Vec::new(),
        };
        if routing.agent.is_some() {
            let outranked = [
                routing.model.take().map(|_| "model"),
                routing.effort.take_if(|_| agent_sets_effort).map(|_| "effort"),
                routing.tools.take().map(|_| "tools"),
            ];
            routing.outranked.extend(outranked.into_iter().flatten());
        }
        routing
    }
}

impl fmt::Display for Declaration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [tools, skills] = [&self.tools, &self.skills].map(|it| Some(it.as_ref()?.join(",")));
        let values = [&self.agent, &self.model, &self.effort, &self.budget, &tools, &skills];
        let pairs = KEYS.iter().zip(values);
        let pairs =
            pairs.filter_map(|((key, _), value)| Some(format!("{key}={}", value.as_ref()?)));
        f.write_str(&pairs.collect::<Vec<_>>().join(" "))
    }
}

/// Letters, digits and, after the first character, those of `others`. So never a flag.
pub fn is_word(text: &str, others: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// A plugin's agents and skills are named `plugin:name`.
fn is_name(text: &str) -> bool {
    text.split(':').all(|part| is_word(part, "_-"))
}

fn is_tool(text: &str) -> bool {
    is_word(text, "_-") && text.starts_with(|c: char| c.is_ascii_alphabetic())
}

fn is_model(text: &str) -> bool {
    matches!(text, "opus" | "sonnet" | "haiku" | "fable")
        || text.strip_prefix("claude-").is_some_and(|rest| is_word(rest, ".-"))
}

fn is_effort(text: &str) -> bool {
    matches!(text, "low" | "medium" | "high" | "xhigh" | "max")
}

fn budget(text: &str) -> Option<String> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, "0"));
    let digits = |it: &str| (1..=6).contains(&it.len()) && it.bytes().all(|b| b.is_ascii_digit());
    if !digits(whole) || !digits(fraction) || (whole != "0" && whole.starts_with('0')) {
        return None;
    }
    match fraction.trim_end_matches('0') {
        "" => (whole != "0").then(|| whole.into()),
        fraction => Some(format!("{whole}.{fraction}")),
    }
}

fn list(text: &str, valid: fn(&str) -> bool) -> Option<Vec<String>> {
    let mut seen = HashSet::new();
    let names = text.split(',').filter(|name| seen.insert(*name));
    names.map(|name| valid(name).then(|| name.into())).collect()
}
