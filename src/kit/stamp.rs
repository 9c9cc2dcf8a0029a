//! A last line by which `init` tells its own files from those that someone has edited.

use serde::Serialize;

use crate::sys::files::hash;

const LEAD: &str = "<!-- herdlane init ";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Current,
    Missing,
    /// As an earlier release or config had it.
    Outdated,
    Edited,
    /// Edited, and the kit's text has changed since.
    EditedOutdated,
    /// Not written by `init`.
    Foreign,
}

/// Line ends and a byte order mark are no edit: git and editors change them.
fn fingerprint<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    let text = lines.map(str::trim_end).collect::<Vec<_>>().join("\n");
    format!("{LEAD}{:016x} -->", hash(text.trim_start_matches('\u{feff}').trim_end()))
}

pub fn stamped(text: &str) -> String {
    format!("{text}\n{}\n", fingerprint(text.lines()))
}

/// How a file stands to the text that the kit has for it.
pub fn standing(file: Option<&str>, text: &str) -> Standing {
    let Some(file) = file else { return Standing::Missing };
    let own = fingerprint(file.lines().filter(|line| !line.starts_with(LEAD)));
    let wanted = fingerprint(text.lines());
    match file.lines().rfind(|line| line.starts_with(LEAD)).map(str::trim_end) {
        _ if own == wanted => Standing::Current,
        None => Standing::Foreign,
        Some(stamp) if stamp == own => Standing::Outdated,
        Some(stamp) if stamp == wanted => Standing::Edited,
        Some(_) => Standing::EditedOutdated,
    }
}
