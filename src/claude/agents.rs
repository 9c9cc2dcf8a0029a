//! The agents that `--agent` can name.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use serde_yaml::Value;

use crate::document::{MAX_BYTES, Source, yaml};
use crate::sys::files;

const BUILT_IN: [&str; 4] = ["claude", "general-purpose", "Explore", "Plan"];

/// By name, whether the definition sets its own effort.
pub struct Agents(HashMap<String, bool>);

impl Agents {
    /// The user's and the project's; the project's win.
    pub fn find(claude_home: &Path, project: &Path) -> Self {
        let mut agents = Self(BUILT_IN.iter().map(|&name| (name.into(), false)).collect());
        agents.add(&claude_home.join("agents"), 0);
        agents.add(&project.join(".claude/agents"), 0);
        agents
    }

    fn add(&mut self, folder: &Path, depth: usize) {
        for path in fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()) {
            // Links can make folders endless.
            if path.is_dir() && depth < 4 {
                self.add(&path, depth + 1);
            } else if path.extension().is_some_and(|extension| extension == "md") {
                self.0.extend(definition(&path));
            }
        }
    }

    /// A plugin's agents are not looked for.
    pub fn has(&self, name: &str) -> bool {
        name.contains(':') || self.0.contains_key(name)
    }

    pub fn sets_effort(&self, name: &str) -> bool {
        self.0.get(name) == Some(&true)
    }
}

fn definition(path: &Path) -> Option<(String, bool)> {
    let source = Source::decode("", &files::read(path, MAX_BYTES).ok()??).ok()?;
    let front = source.text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    // Line by line, since descriptions are often not valid YAML.
    let field = |key: &str| {
        let line = front.clone().find(|line| line.starts_with(&format!("{key}:")))?;
        yaml::parse::<Value>(line).ok()?.get(key).filter(|value| !value.is_null()).cloned()
    };
    let name = field("name").and_then(|name| name.as_str().map(String::from));
    Some((name.or(path.file_stem()?.to_str().map(Into::into))?, field("effort").is_some()))
}
