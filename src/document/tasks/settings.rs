//! The keys of `.rafa/config.yaml` that bear on a run. Others are passed over.

use serde::{Deserialize, Deserializer};

use super::{InjectionMode, Prerequisite, Tag};
use crate::document::{Problem, Source, yaml};
use crate::text::quoted;

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(deserialize_with = "or_default")]
    plan: Folder,
    #[serde(deserialize_with = "or_default")]
    specs: Folder,
    #[serde(deserialize_with = "or_default")]
    pub prerequisites: Tiers,
    #[serde(deserialize_with = "or_default")]
    pub release: Releasing,
}

#[derive(Debug, Default, Deserialize)]
struct Folder {
    dir: Option<String>,
    inject: Option<InjectionMode>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Tiers {
    #[serde(deserialize_with = "or_default")]
    pub required: Vec<Item>,
    #[serde(deserialize_with = "or_default")]
    pub optional: Vec<Item>,
}

#[derive(Debug, Deserialize)]
pub struct Item {
    #[serde(alias = "lsp")]
    tool: Option<String>,
    env: Option<String>,
    service: Option<String>,
    probe: Option<String>,
    reason: Option<String>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Releasing {
    /// `None` for `auto`.
    #[serde(deserialize_with = "switch")]
    pub enabled: Option<bool>,
    pub version_file: Option<String>,
    pub changelog: Option<String>,
    pub heading: Option<String>,
}

/// A section whose keys are all commented out is null.
fn or_default<'de, T: Default + Deserialize<'de>, D: Deserializer<'de>>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

fn switch<'de, D: Deserializer<'de>>(from: D) -> Result<Option<bool>, D::Error> {
    match serde_yaml::Value::deserialize(from)? {
        serde_yaml::Value::Bool(on) => Ok(Some(on)),
        value if value.is_null() || value == "auto" => Ok(None),
        _ => Err(serde::de::Error::custom("`enabled` is true, false or auto")),
    }
}

impl Settings {
    pub const FILE: &str = ".rafa/config.yaml";

    pub fn read(source: &Source) -> Result<Self, Problem> {
        yaml::parse::<Option<Self>>(&source.text).map(Option::unwrap_or_default).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line());
            let message = format!("{error}; correct it");
            Problem { line, ..Problem::in_file(&source.file, "bad-config", message) }
        })
    }

    pub fn plan_dir(&self) -> &str {
        self.plan.dir.as_deref().unwrap_or(".rafa/plans")
    }

    pub fn specs_dir(&self) -> &str {
        self.specs.dir.as_deref().unwrap_or(".rafa/specs")
    }

    pub fn inject(&self) -> InjectionMode {
        self.plan.inject.unwrap_or_default()
    }
}

impl Item {
    /// Without a probe, a tool must be on the PATH and a variable set. A service is then a reminder.
    pub fn prerequisite(&self) -> Prerequisite {
        let tool = self.tool.as_ref().map(|name| format!("command -v {}", quoted(name)));
        let env = self.env.as_ref().map(|name| format!("test -n \"$(printenv {})\"", quoted(name)));
        let name = [&self.tool, &self.env, &self.service, &self.probe].into_iter().flatten().next();
        let reason = self.reason.as_ref().map(|reason| format!(" ({reason})"));
        Prerequisite {
            line: 0,
            tag: Tag::Auto,
            text: name.into_iter().chain(&reason).map(String::as_str).collect(),
            probe: self.probe.clone().or(tool).or(env),
            span: 0..0,
        }
    }
}
