//! `#[test]` and its relatives.

use super::Versions;
use super::code::{
    Code, Quoted, Syntax, is_word, line_end, short_string, through, through_unescaped,
};
use super::outline::{Block, Found, Kind, Language, Outline, Skip, braces, in_folder};

pub const RUST: Language = Language {
    extensions: &["rs"],
    finds: |_, _| Found::Yes,
    syntax: Syntax { openers: [*b"\"'/", [0; 3]], quoted },
    sign: "test",
    outline,
    asserts: |_, _, word| {
        word.contains("assert") || ["panic", "unwrap_err", "expect_err"].contains(&word)
    },
};

fn quoted(bytes: &[u8], at: usize) -> Option<Quoted> {
    match bytes[at..] {
        [b'/', b'/', ..] => Some(Quoted::Comment(line_end(bytes, at))),
        [b'/', b'*', ..] => {
            let (mut depth, mut end) = (1, at + 2);
            while depth > 0 && end < bytes.len() {
                let (deeper, step) = match bytes[end..] {
                    [b'/', b'*', ..] => (1, 2),
                    [b'*', b'/', ..] => (-1, 2),
                    _ => (0, 1),
                };
                (depth, end) = (depth + deeper, end + step);
            }
            Some(Quoted::Comment(end))
        }
        [b'"', ..] => {
            let hashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'#').count();
            Some(Quoted::Text(if bytes[..at - hashes].ends_with(b"r") {
                through(bytes, at + 1, &[b"\"", &bytes[at - hashes..at]].concat())
            } else {
                through_unescaped(bytes, at + 1, b"\"")
            }))
        }
        // Any other apostrophe begins a lifetime.
        [b'\'', b'\\' | 0x80.., ..] | [b'\'', _, b'\'', ..] => short_string(bytes, at),
        _ => None,
    }
}

fn outline<'a>(code: &Code<'a>, _: &str) -> Outline<'a> {
    let mut outline = Outline::default();
    let mut at = 0;
    for start in code.all("#[") {
        if start < at {
            continue;
        }
        at = start;
        let (mut is_test, mut skip) = (false, Skip::Never);
        while code.masked(at..at + 2) == b"#[" {
            let end = code.past(at + 2, |byte| is_word(byte) || byte == b':');
            let (name, close) = (code.word_before(end), code.close(at + 1));
            is_test |= name.ends_with("test") || ["test_case", "quickcheck"].contains(&name);
            skip = skip.max(match name {
                "ignore" => Skip::Always,
                "cfg" => only_with(code.source(end..close)),
                "cfg_attr"
                    if code.has(end..close, " ignore") || code.has(end..close, ",ignore") =>
                {
                    Skip::when(code.source(end..close))
                }
                _ => Skip::Never,
            });
            at = code.past_space(close + 1);
        }
        if !is_test && skip == Skip::Never {
            continue;
        }
        let item = code.words(at..code.line(at).end).find(|(_, word)| ["fn", "mod"].contains(word));
        if let Some((keyword, word)) = item
            && (is_test || word == "mod")
            && let Some(body) = braces(code, keyword)
        {
            let name = code.word(code.past_space(keyword + word.len()));
            let kind = if word == "fn" { Kind::Test } else { Kind::Group };
            at = body.start;
            outline.blocks.push(Block { kind, name, body, skip, ..Block::default() });
        }
    }
    // A project's own macro, such as `parse_test!(name, …)`.
    for at in code.all("test!(") {
        let first = code.past_space(at + 6);
        let name = code.word(first);
        if !name.is_empty() && code.byte(first + name.len()) == b',' {
            let body = first + name.len()..code.close(at + 5).max(first + name.len());
            outline.blocks.push(Block { name, body, ..Block::default() });
        }
    }
    for at in code.all("#![cfg(") {
        let skip = only_with(code.source(at + 6..code.close(at + 2)));
        outline.skip_calls.push((at, Some(skip)));
    }
    outline
}

/// What a `cfg` leaves of a test on the systems where a gate runs.
fn only_with(condition: &str) -> Skip {
    let condition = condition.replace([' ', '\n'], "");
    let words = || condition.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    if ["any()", "false", "FALSE", "not(test)"].iter().any(|never| condition.contains(never)) {
        Skip::Always
    } else if let Some((_, negated)) = condition.split_once("not(") {
        Skip::when(negated)
    } else if words().all(|word| ["test", "unix", "all", "any"].contains(&word)) {
        Skip::Never
    } else {
        Skip::Sometimes
    }
}

/// Modules of tests whose `mod name;` is gone or switched off, while their file stays.
pub fn dropped_modules(files: &[Versions]) -> Vec<String> {
    let mut dropped = Vec::new();
    for file in files.iter().filter(|file| file.path.ends_with(".rs") && !file.after.is_empty()) {
        let declared = |text| modules(text, file.path);
        // Most files declare no module, and are not worth masking for this.
        let may_declare = memchr::memmem::find_iter(file.before.as_bytes(), "mod ")
            .any(|at| file.before[at..].lines().next().is_some_and(|line| line.ends_with(';')));
        if !may_declare {
            continue;
        }
        let after = declared(file.after);
        for (name, is_of_tests) in declared(file.before) {
            let is_removed = |other: &Versions| {
                let stem = other.path.trim_end_matches(".rs").trim_end_matches("/mod");
                other.after.is_empty() && stem.rsplit('/').next() == Some(name)
            };
            if is_of_tests && !after.iter().any(|it| it.0 == name) && !files.iter().any(is_removed)
            {
                dropped.push(format!("“{name}” in {}", file.path));
            }
        }
    }
    dropped
}

/// The modules that a file declares and builds, and whether each seems to be one of tests.
fn modules<'a>(text: &'a str, path: &str) -> Vec<(&'a str, bool)> {
    let code = Code::new(text, &RUST.syntax);
    let module = |at: usize| {
        let name = code.word(at + 4);
        let above = code.source(code.line(code.line(at).start.saturating_sub(1))).trim();
        let is_off = above.strip_prefix("#[cfg").is_some_and(|it| only_with(it) == Skip::Always);
        let is_helper = ["common", "support", "util", "helper"].iter().any(|it| name.contains(it));
        let is_of_tests =
            name.contains("test") || above == "#[cfg(test)]" || in_folder(path, &["tests"]);
        (code.byte(at + 4 + name.len()) == b';' && !is_off)
            .then_some((name, is_of_tests && !is_helper))
    };
    code.all("mod ").filter_map(module).collect()
}
