//! The agents that `--agent` can name.

use std::path::Path;

use serde_yaml::Value;

use super::program::FOLDER;
use crate::agent::batch::Profiles;
use crate::document::{MAX_BYTES, Source, yaml};
use crate::error::Result;
use crate::sys::files;

const BUILT_IN: [&str; 4] = ["claude", "general-purpose", "Explore", "Plan"];

/// The user's and the project's; the project's win.
pub fn find(home: &Path, project: &Path) -> Result<Profiles> {
    let mut profiles = Profiles(BUILT_IN.iter().map(|&name| (name.into(), false)).collect());
    for folder in [home, &project.join(FOLDER)] {
        add(&mut profiles, &folder.join("agents"), 0)?;
    }
    Ok(profiles)
}

fn add(profiles: &mut Profiles, folder: &Path, depth: usize) -> Result<()> {
    for path in files::list(folder)?.iter().map(|entry| entry.path()) {
        // Links can make folders endless.
        if path.is_dir() && depth < 4 {
            add(profiles, &path, depth + 1)?;
        } else if path.extension().is_some_and(|extension| extension == "md") {
            let bytes = files::read(&path, MAX_BYTES)?;
            profiles.0.extend(bytes.and_then(|bytes| definition(&path, &bytes)));
        }
    }
    Ok(())
}

fn definition(path: &Path, bytes: &[u8]) -> Option<(String, bool)> {
    let source = Source::decode("", bytes).ok()?;
    let front = source.text.lines().skip(1).take_while(|line| line.trim_end() != "---");
    // Line by line, since descriptions are often not valid YAML.
    let field = |key: &str| {
        let line = front.clone().find(|line| line.starts_with(&format!("{key}:")))?;
        yaml::parse::<Value>(line).ok()?.get(key).filter(|value| !value.is_null()).cloned()
    };
    let name = field("name").and_then(|name| name.as_str().map(String::from));
    Some((name.or(path.file_stem()?.to_str().map(Into::into))?, field("effort").is_some()))
}
