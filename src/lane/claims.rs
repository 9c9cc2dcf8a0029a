//! A row's written paths and serial markers.

use std::cell::RefCell;
use std::collections::HashMap;

use globset::{GlobBuilder, GlobMatcher, GlobSetBuilder};
use serde::{Deserialize, Serialize};

use crate::document::{PhaseId, Plan, same_approval};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    pub writes: Vec<String>,
    pub markers: Vec<String>,
    /// The dependencies table leaves out one of the phases.
    pub unknown: bool,
}

impl Claims {
    pub fn of(plan: &Plan, phases: &[PhaseId]) -> Self {
        let mut claims = Self::default();
        for phase in phases {
            match plan.phase(phase).and_then(|phase| phase.entry.as_ref()) {
                Some(entry) => {
                    claims.writes.extend(entry.writes.iter().cloned());
                    claims.markers.extend(entry.markers.iter().cloned());
                }
                None => claims.unknown = true,
            }
        }
        claims
    }

    /// For a row of which nothing is known: it meets every row that writes anything.
    pub fn everything() -> Self {
        Self { writes: vec!["**".into()], markers: Vec::new(), unknown: true }
    }

    /// The marker or path on which the two meet.
    pub fn meets<'a>(&'a self, other: &Self) -> Option<&'a str> {
        // Too many to compare pair by pair. When unsure, they meet.
        for (own, theirs) in [(&self.markers, &other.markers), (&self.writes, &other.writes)] {
            if own.len() * theirs.len() > 250_000 {
                return own.first().map(String::as_str);
            }
        }
        let marker = self
            .markers
            .iter()
            .find(|own| other.markers.iter().any(|theirs| same_approval(own, theirs)));
        marker
            .or_else(|| {
                self.writes
                    .iter()
                    .find(|own| other.writes.iter().any(|theirs| overlap(own, theirs)))
            })
            .map(String::as_str)
    }

    /// Tells whether a file lies within the declared writes. Each glob is compiled once.
    pub fn coverage(&self) -> impl Fn(&str) -> bool + '_ {
        let mut globs = GlobSetBuilder::new();
        let wild = self.writes.iter().filter(|claim| claim.contains(['*', '?', '[', '{']));
        for pattern in wild.flat_map(|claim| [claim.clone(), format!("{claim}/**")]) {
            let glob =
                GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build();
            glob.into_iter().for_each(|glob| _ = globs.add(glob));
        }
        let globs = globs.build().unwrap_or_default();
        move |file| {
            let lies_under = |claim: &String| {
                file.split_at_checked(claim.len()).is_some_and(|(start, rest)| {
                    start.eq_ignore_ascii_case(claim) && (rest.is_empty() || rest.starts_with('/'))
                })
            };
            self.writes.iter().any(lies_under) || globs.is_match(file)
        }
    }
}

/// Whether some file could lie under both. A path covers everything below it; when unsure, they overlap.
pub fn overlap(one: &str, other: &str) -> bool {
    let spans_folders =
        |part: &str| part.contains("**") || part.matches('{').count() != part.matches('}').count();
    let mut parts = one
        .split('/')
        .zip(other.split('/'))
        .take_while(|(own, theirs)| !spans_folders(own) && !spans_folders(theirs));
    parts.all(|(own, theirs)| parts_overlap(own, theirs))
}

/// Whether a name fits a glob. One that is no valid glob may fit anything.
fn matches(glob: &str, name: &str) -> bool {
    thread_local! {
        // Compiling costs far more than matching, and one glob meets many names.
        static COMPILED: RefCell<HashMap<String, Option<GlobMatcher>>> = RefCell::default();
    }
    COMPILED.with_borrow_mut(|compiled| {
        if compiled.len() > 1000 {
            compiled.clear();
        }
        let compile =
            || Some(GlobBuilder::new(glob).case_insensitive(true).build().ok()?.compile_matcher());
        compiled
            .entry(glob.into())
            .or_insert_with(compile)
            .as_ref()
            .is_none_or(|glob| glob.is_match(name))
    })
}

fn parts_overlap(one: &str, other: &str) -> bool {
    const WILD: [char; 6] = ['*', '?', '[', ']', '{', '}'];
    // On macOS, names that differ in case are one file. Brackets are often a route's own, as in `[id]`.
    match (
        one.split_once(WILD).zip(one.rsplit_once(WILD)),
        other.split_once(WILD).zip(other.rsplit_once(WILD)),
    ) {
        _ if one.eq_ignore_ascii_case(other) => true,
        (None, None) => false,
        (Some(_), None) => matches(one, other),
        (None, Some(_)) => matches(other, one),
        (Some(((start, _), (_, end))), Some(((their_start, _), (_, their_end)))) => {
            (start.starts_with(their_start) || their_start.starts_with(start))
                && (end.ends_with(their_end) || their_end.ends_with(end))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::overlap;

    #[test]
    fn paths_are_compared_by_component() {
        let meeting = [
            ("src/api", "src/api/index.ts"),
            ("src/*/index.ts", "src/api"),
            ("src/**/x.ts", "src/web/a"),
            ("app/[id]/page.tsx", "app/[id]/page.tsx"),
            ("a*.ts", "*b.ts"),
            ("src/{a,b/c}", "src/b"),
            ("README.md", "readme.md"),
        ];
        let apart = [
            ("src/api", "src/api2"),
            ("src/*.ts", "src/web/a.ts"),
            ("*.md", "*.ts"),
            ("db/**", "src"),
            ("{a,b}/x", "c/x"),
        ];
        for (pairs, expected) in [(&meeting[..], true), (&apart[..], false)] {
            for (one, other) in pairs {
                assert_eq!(
                    (overlap(one, other), overlap(other, one)),
                    (expected, expected),
                    "{one} and {other}"
                );
            }
        }
    }
}
