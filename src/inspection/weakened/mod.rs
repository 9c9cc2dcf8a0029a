//! Finds tests that a change removed, skipped, narrowed or emptied.
//!
//! Each language outlines a file's tests. Those before and after are then paired over all files, so
//! that a move or a rename is no loss.

mod body;
mod code;
mod go;
mod java;
mod javascript;
mod outline;
mod python;
mod ruby;
mod rust;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use self::code::Code;
use self::outline::{Block, Found, Language, Skip};
use crate::text;

const LANGUAGES: [&Language; 6] =
    [&go::GO, &java::JAVA, &javascript::JAVASCRIPT, &python::PYTHON, &ruby::RUBY, &rust::RUST];

/// A text is empty where the file does not exist. A rename is one removal and one addition.
pub struct Versions<'a> {
    pub path: &'a str,
    pub before: &'a str,
    pub after: &'a str,
}

pub fn may_hold_tests(path: &str) -> bool {
    language(path).is_some()
}

/// One short line for each cause.
pub fn weakened(files: &[Versions]) -> Vec<String> {
    let read: Vec<_> = files.iter().filter_map(File::changed).collect();
    let (mut lost, mut fresh) = tests(&read);
    let pairs = pair(&mut lost, &mut fresh);

    let mut skipped = Vec::new();
    let mut narrowed = Vec::new();
    let mut emptied = Vec::new();
    for (old, new) in &pairs {
        if new.block.skip > old.block.skip || new.returns_at_once() && !old.returns_at_once() {
            skipped.push(new);
        } else if old.text() != new.text() && !new.asserts() && old.asserts() {
            emptied.extend(new.is_hollow(&old.calls().collect()).then_some(new));
        }
        narrowed.extend((new.block.focused && !old.block.focused).then_some(new));
    }
    // A test that was both renamed and edited has no pair, but may have had its mark before.
    let unpaired = |has: fn(&Test) -> bool| {
        fresh
            .iter()
            .filter(move |test| has(test))
            .skip(lost.iter().filter(|test| has(test)).count())
    };
    let joins_skipped = |test: &Test| test.block.inherits && test.file.had_skipped_group;
    skipped.extend(unpaired(|test| !test.runs()).filter(|test| !joins_skipped(test)));
    narrowed.extend(unpaired(|test| test.block.focused));

    let mut lines = Vec::from_iter(fewer(&read, &lost, &fresh, &pairs));
    let causes =
        [("newly skipped", skipped), ("narrowed to", narrowed), ("no assertions left", emptied)];
    for (cause, tests) in causes.iter().filter(|(_, tests)| !tests.is_empty()) {
        lines.push(format!("{cause}: {}", names(tests)));
    }
    let dropped = rust::dropped_modules(files);
    if !dropped.is_empty() {
        lines.push(format!("test module no longer built: {}", text::some(&dropped)));
    }
    lines.iter().map(|line| text::line(line, 400)).collect()
}

fn language(path: &str) -> Option<(&'static Language, Found)> {
    let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    let language = LANGUAGES.into_iter().find(|it| it.extensions.contains(&extension))?;
    Some((language, (language.finds)(path, stem))).filter(|(_, found)| *found != Found::No)
}

struct File<'a> {
    versions: &'a Versions<'a>,
    language: &'static Language,
    found: Found,
    before: Side<'a>,
    after: Side<'a>,
    had_skipped_group: bool,
}

struct Side<'a> {
    code: Code<'a>,
    /// Without those that the change left alone.
    tests: Vec<Block<'a>>,
}

impl<'a> File<'a> {
    fn changed(versions: &'a Versions<'a>) -> Option<Self> {
        let (language, found) = language(versions.path)?;
        let [mut before, mut after] = [versions.before, versions.after].map(|text| {
            let code =
                Code::new(if text.contains(language.sign) { text } else { "" }, &language.syntax);
            Side { tests: (language.outline)(&code, versions.path).tests(&code), code }
        });
        let had_skipped_group = before.tests.iter().any(|test| test.inherits);
        let is_same = |(old, new): &(&Block, &Block)| {
            (old.name, old.skip, old.focused) == (new.name, new.skip, new.focused)
                && before.code.source(old.body.clone()) == after.code.source(new.body.clone())
        };
        let (old, new) = (&before.tests, &after.tests);
        let head = old.iter().zip(new).take_while(is_same).count();
        let tail =
            old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(is_same).count();
        for tests in [&mut before.tests, &mut after.tests] {
            tests.truncate(tests.len() - tail);
            tests.drain(..head);
        }
        Some(Self { versions, language, found, before, after, had_skipped_group })
    }
}

#[derive(Clone, Copy)]
struct Test<'a> {
    file: &'a File<'a>,
    code: &'a Code<'a>,
    block: &'a Block<'a>,
}

impl Test<'_> {
    fn runs(&self) -> bool {
        self.block.skip != Skip::Always
    }
}

/// The changed tests as they were, and as they are.
fn tests<'a>(files: &'a [File<'a>]) -> (Vec<Test<'a>>, Vec<Test<'a>>) {
    let of = |file: &'a File<'a>, side: &'a Side<'a>| {
        side.tests.iter().map(move |block| Test { file, code: &side.code, block })
    };
    let names = |side: &'a Side<'a>| side.tests.iter().map(|test| test.name).collect::<Vec<_>>();
    let removed = files.iter().filter(|it| it.found == Found::Yes && it.versions.after.is_empty());
    let removed: HashSet<_> = removed.map(|file| names(&file.before)).collect();
    // A project that called it `cart.test.ts` does not find it as `cart.ts`.
    let is_hidden = |file: &'a File<'a>| {
        file.found == Found::ByFolder
            && file.versions.before.is_empty()
            && removed.contains(&names(&file.after))
    };
    (
        files.iter().flat_map(|file| of(file, &file.before)).collect(),
        files
            .iter()
            .filter(|file| !is_hidden(file))
            .flat_map(|file| of(file, &file.after))
            .collect(),
    )
}

type Pair<'a> = (Test<'a>, Test<'a>);

/// Takes out the tests that are on both sides, the surest matches first.
fn pair<'a>(lost: &mut Vec<Test<'a>>, fresh: &mut Vec<Test<'a>>) -> Vec<Pair<'a>> {
    let mut pairs = pair_by(lost, fresh, |test| (test.block.name, test.text()));
    pairs.extend(pair_by(lost, fresh, |test| (test.file.versions.path, test.block.name)));
    pairs.extend(pair_by(lost, fresh, |test| test.text().split_whitespace().collect::<String>()));
    pairs
}

fn pair_by<'a, K: Hash + Eq>(
    lost: &mut Vec<Test<'a>>,
    fresh: &mut Vec<Test<'a>>,
    key: impl Fn(&Test<'a>) -> K,
) -> Vec<Pair<'a>> {
    if lost.is_empty() || fresh.is_empty() {
        return Vec::new();
    }
    let mut waiting: HashMap<K, Vec<usize>> = HashMap::with_capacity(lost.len());
    for (index, test) in lost.iter().enumerate().rev() {
        waiting.entry(key(test)).or_default().push(index);
    }
    let (mut pairs, mut is_paired) = (Vec::new(), vec![false; lost.len()]);
    fresh.retain(|new| {
        let Some(indexes) = waiting.get_mut(&key(new)).filter(|it| !it.is_empty()) else {
            return true;
        };
        // Namesakes in different groups may differ in nothing but their marks.
        let last = indexes.len() - 1;
        let mut near = (0..=last).rev().take(20);
        let alike = near.find(|&at| lost[indexes[at]].block.skip == new.block.skip);
        let index = indexes.remove(alike.unwrap_or(last));
        is_paired[index] = true;
        pairs.push((lost[index], *new));
        false
    });
    let mut is_paired = is_paired.into_iter();
    lost.retain(|_| is_paired.next() == Some(false));
    pairs
}

/// The line for tests that are gone, unless new ones, a table or another test took their place.
fn fewer(files: &[File], lost: &[Test], fresh: &[Test], pairs: &[Pair]) -> Option<String> {
    let mut gone: Vec<_> = lost.iter().filter(|test| test.runs()).collect();
    if gone.is_empty() {
        return None;
    }
    let old_calls = gone.iter().flat_map(|test| test.calls()).collect();
    let (hollow, real): (Vec<&Test>, Vec<_>) =
        fresh.iter().filter(|test| test.runs()).partition(|test| test.is_hollow(&old_calls));
    let gained = real.len() + hollow.len().min(gone.iter().filter(|test| !test.asserts()).count());
    if gone.len() <= gained {
        return None;
    }

    let mut taken_over: HashSet<_> = real.iter().flat_map(|test| test.assertions()).collect();
    for (old, new) in pairs.iter().filter(|(old, new)| new.runs() && old.text() != new.text()) {
        let had: HashSet<_> = old.assertions().collect();
        taken_over.extend(new.assertions().filter(|line| !had.contains(line)));
    }
    let tables =
        files.iter().map(|file| body::table_values(file.versions.before, &file.after.code));
    let rows: HashSet<_> = tables.flatten().collect();
    let count = gone.len();
    gone.retain(|test| {
        let values = test.values();
        let in_rows = values.iter().filter(|value| rows.contains(*value)).count();
        let is_folded = in_rows > 0 && 4 * in_rows >= 3 * values.len();
        let is_merged = test.asserts() && test.assertions().all(|line| taken_over.contains(line));
        !is_folded && !is_merged
    });
    // A new table counts by its rows, where tests were lost. Those that it took over count once.
    let paths: HashSet<_> = gone.iter().map(|test| test.file.versions.path).collect();
    let near = real.iter().filter(|test| paths.contains(test.file.versions.path));
    let new_rows: usize = near.map(|test| test.more_rows()).sum();
    let old_rows: usize = lost.iter().map(Test::more_rows).sum();
    let taken = count - gone.len();
    let gained = gained.saturating_sub(taken.min(1))
        + new_rows.saturating_sub(old_rows + taken.saturating_sub(1));
    let fewer = gone.len().checked_sub(gained).filter(|&fewer| fewer > 0)?;
    Some(format!("{} fewer: {}", text::count(fewer, "test"), names(&gone)))
}

/// Such as `“adds tax”, “rounds” in cart.test.ts`.
fn names(tests: &[&Test]) -> String {
    let name = |test: &&Test| format!("“{}”", text::line(test.block.name, 50));
    let of_file = |tests: &[&Test]| {
        let names: Vec<_> = tests.iter().take(3).map(name).collect();
        let more = if tests.len() > 3 { ", …" } else { "" };
        format!("{}{more} in {}", names.join(", "), tests[0].file.versions.path)
    };
    let mut files = tests.chunk_by(|a, b| a.file.versions.path == b.file.versions.path);
    let shown: Vec<_> = files.by_ref().take(2).map(of_file).collect();
    match files.count() {
        0 => shown.join("; "),
        more => format!("{}; and in {}", shown.join("; "), text::count(more, "more file")),
    }
}
