//! Takes typed values out of the YAML, and finds the line of each key for messages.

use std::ops::{Range, RangeInclusive};

use serde_yaml::Value as Yaml;

use crate::document::words::{ascii_dashes, is_one_of, quoted, repo_path};
use crate::document::{Language, Problem, Source, read_model, yaml};

/// How many unknown keys of one mapping are reported.
const MAX_WARNINGS: usize = 50;

/// The keys of one mapping that have not been read yet.
pub struct Mapping<'a> {
    source: &'a Source,
    /// `agent.` in that section; empty at the root.
    prefix: String,
    /// Where its keys start in the text.
    start: usize,
    entries: Vec<(String, Yaml)>,
    /// Its own keys, and those of its sections with their prefix.
    known: Vec<String>,
    warnings: Vec<Problem>,
}

/// `maxLanes`, `max-lanes` and `MAX_LANES` are one key.
fn letters(key: &str) -> Vec<char> {
    key.chars().filter(|c| !matches!(c, '_' | '-' | ' ')).flat_map(char::to_lowercase).collect()
}

/// Where a key stands; the YAML library keeps no positions. Of the places where it could, the
/// least indented is the root's own, and the first is that of the section that starts at `section`.
pub fn key_span(source: &Source, section: Option<usize>, key: &str) -> Option<Range<usize>> {
    let (text, wanted) = (&source.text[section.unwrap_or(0)..], letters(key));
    let offset = |part: &str| part.as_ptr().addr() - source.text.as_ptr().addr();
    let places = text.split(['\n', '\r']).filter_map(|line| {
        let names =
            line.split('#').next()?.split(['{', ',']).filter_map(|part| part.split_once(':'));
        let mut names = names.map(|(name, _)| name.trim().trim_matches(['"', '\'']));
        let name = names.find(|name| name.len() <= 2 * key.len() && letters(name) == wanted)?;
        let indent = if section.is_none() { offset(name) - offset(line) } else { 0 };
        Some((indent, name != key, offset(name), name.len()))
    });
    places.min().map(|(_, _, at, length)| at..at + length)
}

impl<'a> Mapping<'a> {
    pub fn root(source: &'a Source) -> Result<Self, Problem> {
        let value = yaml::parse(&source.text).map_err(|error| {
            let line = error.location().map_or(1, |location| location.line());
            // These two look like spaces.
            let step = match &source.text[source.line_span(line)] {
                _ if source.text.contains(":\u{a0}") => {
                    "replace the no-break space after a colon by a plain one"
                }
                text if text.trim_start_matches(' ').starts_with('\t') => {
                    "indent with spaces, not tabs"
                }
                _ => "correct it, or put the value in quotes",
            };
            let message = format!("this is not valid YAML: {error}; {step}");
            Problem { line, ..Problem::in_file(&source.file, "bad-config", message) }
        })?;
        Self::new(source, String::new(), 0, value).ok_or_else(|| {
            Problem::in_file(
                &source.file,
                "bad-config",
                "the file holds no keys; write lines such as `merge: ask`",
            )
        })
    }

    fn new(source: &'a Source, prefix: String, start: usize, value: Yaml) -> Option<Self> {
        let entries = match value {
            Yaml::Null => Vec::new(),
            Yaml::Mapping(entries) => entries
                .into_iter()
                .map(|(key, value)| (Value(key).text().unwrap_or_default(), value))
                .collect(),
            _ => return None,
        };
        Some(Self { source, prefix, start, entries, known: Vec::new(), warnings: Vec::new() })
    }

    fn span(&self, key: &str) -> Range<usize> {
        let section = (!self.prefix.is_empty()).then_some(self.start);
        key_span(self.source, section, key).unwrap_or(self.start..self.start)
    }

    fn error(&self, key: &str, cause: &str) -> Problem {
        let message =
            format!("{} cannot be used: {cause}", quoted(&format!("{}{key}", self.prefix)));
        self.source.error(self.span(key), "bad-config", message)
    }

    /// The key as typed and its value, unless it is missing or null.
    fn take(&mut self, key: &str) -> Result<Option<(String, Yaml)>, Problem> {
        self.known.push(key.into());
        let wanted = letters(key);
        let found: Vec<_> =
            self.entries.extract_if(.., |(typed, _)| letters(typed) == wanted).collect();
        match found.get(1) {
            Some((again, _)) => Err(self.error(again, "it is set twice; keep one")),
            None => Ok(found.into_iter().find(|(_, value)| !value.is_null())),
        }
    }

    pub fn read<T>(
        &mut self,
        key: &str,
        into: &mut T,
        read: impl Fn(&Value) -> Result<T, String>,
    ) -> Result<(), Problem> {
        if let Some((typed, value)) = self.take(key)? {
            *into = read(&Value(value)).map_err(|cause| self.error(&typed, &cause))?;
        }
        Ok(())
    }

    pub fn section(
        &mut self,
        key: &str,
        read: impl FnOnce(&mut Self) -> Result<(), Problem>,
    ) -> Result<(), Problem> {
        let (start, typed, value) = match self.take(key)? {
            Some((typed, value)) => (self.span(&typed).end, typed, value),
            None => (0, key.into(), Yaml::Null),
        };
        let mut section = Self::new(self.source, format!("{key}."), start, value)
            .ok_or_else(|| self.error(&typed, "it takes keys of its own; indent them under it"))?;
        read(&mut section)?;
        self.known.extend(section.known.iter().map(|inner| format!("{key}.{inner}")));
        self.warnings.extend(section.warnings());
        Ok(())
    }

    /// One for each key that was never read, here or in a section.
    pub fn warnings(mut self) -> Vec<Problem> {
        for (key, _) in self.entries.iter().take(MAX_WARNINGS) {
            let typed: Vec<_> = letters(key).into_iter().take(40).collect();
            let distance = |known: &&String| {
                let inner = known.rsplit('.').next().unwrap_or(known);
                let to = |word| strsim::generic_levenshtein(&typed, &letters(word));
                to(known).min(to(inner))
            };
            let nearest = self.known.iter().min_by_key(distance).map_or("", String::as_str);
            let nearest = match nearest.split_once('.') {
                Some((section, inner)) => format!("`{inner}`, indented under `{section}:`"),
                None => format!("`{}{nearest}`", self.prefix),
            };
            let message = format!(
                "the key {} is unknown and ignored; the nearest known key is {nearest}",
                quoted(&format!("{}{key}", self.prefix))
            );
            self.warnings.push(self.source.error(self.span(key), "unknown-key", message).warning());
        }
        self.warnings.sort_by_key(|warning| warning.span.start);
        self.warnings
    }
}

/// A key's value. Each reading's `Err` says what to write instead.
pub struct Value(Yaml);

fn scalar(value: &Yaml) -> Result<String, String> {
    match value {
        Yaml::String(text) => Ok(text.clone()),
        Yaml::Bool(value) => Ok(value.to_string()),
        Yaml::Number(number) if !number.is_f64() => Ok(number.to_string()),
        Yaml::Sequence(_) => Err("write one value, not a list".into()),
        // YAML would turn `1.10` into 1.1, and `echo a: b` into a mapping.
        _ => Err("YAML does not read this value as text; put it in quotes".into()),
    }
}

fn inside_repository(path: &str) -> Result<String, String> {
    repo_path(path).filter(|_| !path.starts_with(['/', '~'])).ok_or_else(|| {
        format!("{} is outside the repository; write a path from its root", quoted(path))
    })
}

impl Value {
    pub fn text(&self) -> Result<String, String> {
        let text = scalar(&self.0)?;
        match text.trim() {
            "" => Err("it is empty; give it a value, or remove the key".into()),
            text if text.contains(char::is_control) => Err("write it on one line".into()),
            text => Ok(text.into()),
        }
    }

    pub fn list(&self) -> Result<Vec<String>, String> {
        match &self.0 {
            Yaml::Sequence(items) => {
                items.iter().filter(|item| !item.is_null()).map(scalar).collect()
            }
            Yaml::String(text) if text.trim().is_empty() => Ok(Vec::new()),
            // As a command, `false` would fail every time.
            Yaml::Bool(false) => Err("write `[]` for none".into()),
            one => Ok(vec![scalar(one)?]),
        }
    }

    pub fn switch(&self) -> Result<bool, String> {
        match self.text() {
            Ok(text) if is_one_of(&text, &["true", "yes", "on"]) => Ok(true),
            Ok(text) if is_one_of(&text, &["false", "no", "off"]) => Ok(false),
            _ => Err("write true or false".into()),
        }
    }

    pub fn number(&self, least: u32) -> Result<u32, String> {
        let number = self.text().ok().and_then(|text| text.replace('_', "").parse().ok());
        number
            .filter(|&number| number >= least)
            .ok_or_else(|| format!("write a whole number from {least} to {}", u32::MAX))
    }

    pub fn seconds(&self) -> Result<u64, String> {
        self.number(1).map(u64::from)
    }

    pub fn ports(&self) -> Result<RangeInclusive<u16>, String> {
        let text = ascii_dashes(&self.list().unwrap_or_default().join("-")).replace("..", "-");
        let (first, last) = text.split_once('-').unwrap_or((&text, &text));
        match (first.trim().parse(), last.trim().parse()) {
            (Ok(first), Ok(last)) if 0 < first && first <= last => Ok(first..=last),
            _ => Err("write a range within 1 to 65535, lowest first, such as 4100-4999".into()),
        }
    }

    pub fn branch(&self) -> Result<String, String> {
        let name = self.text()?;
        let refused = name.starts_with('-')
            || name.contains([' ', '~', '^', ':', '?', '*', '[', '\\'])
            || name.contains("..")
            || name.contains("@{");
        if refused { Err("write the name of a branch, such as main".into()) } else { Ok(name) }
    }

    pub fn path(&self) -> Result<String, String> {
        inside_repository(&self.text()?).map(|path| if path.is_empty() { ".".into() } else { path })
    }

    pub fn folders(&self) -> Result<Vec<String>, String> {
        let folder = |typed: &String| match inside_repository(typed)? {
            path if path.is_empty() => {
                Err("it names the whole worktree; name folders in it".into())
            }
            path => Ok(path),
        };
        self.list()?.iter().map(folder).collect()
    }

    pub fn language(&self) -> Result<Language, String> {
        match self.text() {
            Ok(text) if is_one_of(&text, &["en", "english", "englisch"]) => Ok(Language::En),
            Ok(text) if is_one_of(&text, &["de", "german", "deutsch"]) => Ok(Language::De),
            _ => Err("write en or de".into()),
        }
    }

    pub fn model(&self) -> Result<String, String> {
        model(&self.text()?)
    }
}

pub fn model(typed: &str) -> Result<String, String> {
    read_model(typed)?.ok_or_else(|| "name a model, or remove the key".into())
}

/// Claude Code's own spelling. A mode that a later release adds passes as it is.
pub fn permission_mode(typed: &str) -> Result<String, String> {
    const MODES: [&str; 7] =
        ["acceptEdits", "auto", "bypassPermissions", "default", "dontAsk", "manual", "plan"];
    match MODES.iter().find(|mode| letters(mode) == letters(typed)) {
        Some(mode) => Ok((*mode).into()),
        None if !typed.is_empty() && typed.chars().all(|c| c.is_ascii_alphabetic()) => {
            Ok(typed.into())
        }
        None => Err("write a permission mode, such as acceptEdits".into()),
    }
}
