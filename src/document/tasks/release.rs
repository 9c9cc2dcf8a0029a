//! Versions in manifests and lock files, and entries in a changelog. Every other byte stays.

use std::fmt;
use std::ops::Range;

use serde::Deserialize;
use toml::Spanned;

use super::markup::{self, Part, heading};
use super::{Change, Level};
use crate::document::words::single_spaced;
use crate::document::{Problem, Source};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Version([u32; 3]);

impl Version {
    pub fn bumped(self, level: Level) -> Self {
        let [major, minor, patch] = self.0;
        Self(match level {
            Level::None => self.0,
            Level::Patch => [major, minor, patch.saturating_add(1)],
            Level::Minor => [major, minor.saturating_add(1), 0],
            Level::Major => [major.saturating_add(1), 0, 0],
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0[0], self.0[1], self.0[2])
    }
}

/// A `package.json` or `Cargo.toml` that states a version.
pub struct Manifest {
    pub source: Source,
    pub version: Version,
    span: Range<usize>,
    /// The crate, unless the version is a whole workspace's.
    name: Option<String>,
}

#[derive(Deserialize)]
struct Cargo {
    package: Option<Package>,
    workspace: Option<Box<Cargo>>,
}

#[derive(Deserialize)]
struct Package {
    name: Option<String>,
    version: Option<Spanned<toml::Value>>,
    source: Option<String>,
}

impl Package {
    /// Between the quotes.
    fn span(&self) -> Option<Range<usize>> {
        let span = self.version.as_ref().filter(|it| it.get_ref().is_str())?.span();
        Some(span.start + 1..span.end - 1)
    }
}

/// Where the string at `pointer` stands. JSON values carry no position, so each likely place is tried.
fn json_span(text: &str, pointer: &str) -> Option<Range<usize>> {
    let read = |text: &str| {
        let json: serde_json::Value = serde_json::from_str(text).ok()?;
        Some(json.pointer(pointer)?.as_str()?.to_owned())
    };
    let value = read(text)?;
    let quoted = format!("\"{value}\"");
    let places = text.match_indices(&quoted).map(|(at, _)| at + 1..at + 1 + value.len());
    let is_it = |span: &Range<usize>| {
        read(&[&text[..span.start], &text[span.end..]].concat()).is_some_and(|it| it.is_empty())
    };
    places.take(64).find(is_it)
}

impl Manifest {
    /// `None` if it has no version.
    pub fn read(source: Source) -> Result<Option<Self>, Problem> {
        let broken = |error: &dyn fmt::Display| {
            let message = format!("its version cannot be read: {error}; correct the file");
            Problem::in_file(&source.file, "bad-version", message)
        };
        let found = if source.file.ends_with(".toml") {
            let cargo: Cargo = toml::from_str(&source.text).map_err(|error| broken(&error))?;
            let mut packages =
                cargo.package.into_iter().chain(cargo.workspace.and_then(|it| it.package));
            packages.find_map(|package| Some((package.span()?, package.name)))
        } else {
            serde_json::from_str::<serde::de::IgnoredAny>(&source.text)
                .map_err(|it| broken(&it))?;
            json_span(&source.text, "/version").map(|span| (span, None))
        };
        let Some((span, name)) = found else { return Ok(None) };
        let numbers: Option<Vec<u32>> =
            source.text[span.clone()].split('.').map(|part| part.parse().ok()).collect();
        match numbers.and_then(|numbers| numbers.try_into().ok()) {
            Some(numbers) => Ok(Some(Self { source, version: Version(numbers), span, name })),
            None => {
                let message = "only a version such as 1.2.3 can be raised; \
                               change it, or write `release: none` in the plan";
                Err(source.error(span, "bad-version", message))
            }
        }
    }

    pub fn with(&self, version: Version) -> Vec<u8> {
        self.source.splice(self.span.clone(), &version.to_string())
    }

    /// The lock file that repeats the version.
    pub fn lock_file(&self) -> Option<String> {
        let beside = |own, lock| Some(format!("{}{lock}", self.source.file.strip_suffix(own)?));
        beside("Cargo.toml", "Cargo.lock").or(beside("package.json", "package-lock.json"))
    }

    pub fn lock_with(&self, lock: &Source, version: Version) -> Vec<u8> {
        #[derive(Default, Deserialize)]
        struct Lock {
            package: Vec<Package>,
        }
        let packages = toml::from_str::<Lock>(&lock.text).unwrap_or_default().package;
        let own = packages.iter().filter(|package| {
            package.source.is_none() && (self.name.is_none() || package.name == self.name)
        });
        let in_json = ["/version", "/packages//version"].map(|at| json_span(&lock.text, at));
        let mut spans: Vec<_> = own.map(Package::span).chain(in_json).flatten().collect();
        spans.retain(|span| lock.text[span.clone()] == self.version.to_string());
        spans.sort_by_key(|span| std::cmp::Reverse(span.start));
        let mut text = lock.text.clone();
        spans.into_iter().for_each(|span| text.replace_range(span, &version.to_string()));
        lock.encode(&text)
    }
}

/// The notes that a user would notice, as a list, under their areas.
pub fn change_list(changes: &[&Change]) -> String {
    let mut areas = std::collections::BTreeMap::<_, String>::new();
    for change in changes.iter().filter(|change| change.level != Some(Level::None)) {
        let summary = single_spaced(change.summary.as_deref().unwrap_or_default());
        let area = change.area.as_deref().map(single_spaced);
        areas.entry(area).or_default().push_str(&format!("- {summary}\n"));
    }
    let section = |(area, list): (Option<String>, String)| match area {
        Some(area) => format!("### {area}\n\n{list}"),
        None => list,
    };
    crate::text::plain(&areas.into_iter().map(section).collect::<Vec<_>>().join("\n"))
}

/// The changelog with `entry` above the newest release, and below any `Unreleased` section.
pub fn with_entry(changelog: &Source, entry: &str) -> Vec<u8> {
    let (text, lines) = (&changelog.text, markup::lines(changelog));
    let is_release = |(level, title): (usize, &str)| {
        title.contains(|c: char| c.is_ascii_digit())
            || (level == 2 && !title.to_lowercase().contains("unreleased"))
    };
    let newest = markup::parts(&lines).find_map(|part| match part {
        Part::Line(line) if heading(line.text).is_some_and(is_release) => Some(line.start),
        _ => None,
    });
    let (span, entry) = match newest {
        Some(at) => (at..at, format!("{entry}\n")),
        None => (text.trim_end().len()..text.len(), format!("\n\n{entry}")),
    };
    changelog.splice(span, &if text.contains("\r\n") { entry.replace('\n', "\r\n") } else { entry })
}
