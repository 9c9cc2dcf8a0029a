//! JUnit 3 to 5, and TestNG.

use super::code::{Code, Quoted, Syntax, is_word, like_c, through_unescaped};
use super::outline::{
    Block, Found, Kind, Language, Outline, Skip, braces, in_folder, starts_with_any,
};

pub const JAVA: Language = Language {
    extensions: &["java"],
    finds: |path, stem| {
        let ends = ["Test", "Tests", "TestCase", "IT"].iter().any(|end| stem.ends_with(end));
        if path.contains("src/main/") {
            Found::No
        } else if ends || starts_with_any(stem, &["Test", "Abstract"]) && path.contains("test") {
            Found::Yes
        } else if in_folder(path, &["test", "tests"]) {
            Found::ByFolder
        } else {
            Found::No
        }
    },
    syntax: Syntax {
        openers: [*b"\"'/", [0; 3]],
        quoted: |bytes, at| match bytes[at..] {
            [b'"', b'"', b'"', ..] => {
                Some(Quoted::Text(through_unescaped(bytes, at + 3, b"\"\"\"")))
            }
            _ => like_c(bytes, at),
        },
    },
    sign: "Test",
    outline,
    asserts: |code, at, word| {
        let is_call = code.byte(at + word.len()) == b'(';
        word.starts_with("assert")
            || is_call && starts_with_any(word, &["verify", "fail", "expect", "andExpect"])
    },
};

fn outline<'a>(code: &Code<'a>, _: &str) -> Outline<'a> {
    let mut outline = Outline::default();
    let mut at = 0;
    for start in memchr::memchr_iter(b'@', &code.mask) {
        if start < at {
            continue;
        }
        at = start;
        let (mut is_test, mut skip, mut table) = (false, Skip::Never, None);
        while code.byte(at) == b'@' {
            let end = code.past(at + 1, |byte| is_word(byte) || byte == b'.');
            let (name, open) = (code.word_before(end), code.past_space(end));
            at = if code.byte(open) == b'(' { code.past_space(code.close(open) + 1) } else { open };
            if name.ends_with("Source") {
                table = memchr::memchr(b'{', code.masked(open..at)).map(|found| open + found);
            }
            // Projects make their own, such as `@RetryingTest`.
            is_test |= name.ends_with("Test") && !starts_with_any(name, &["Before", "After"])
                || ["TestFactory", "TestTemplate", "Theory", "Property"].contains(&name);
            skip = skip.max(match name {
                "Disabled" | "Ignore" => Skip::Always,
                "Test" if code.has(open..at, "enabled") && code.has(open..at, "false") => {
                    Skip::Always
                }
                _ if name.starts_with("Disabled") => Skip::when(code.source(open..at)),
                _ if name.starts_with("Enabled") => Skip::Sometimes,
                _ => Skip::Never,
            });
        }
        if !is_test && skip == Skip::Never {
            continue;
        }
        let end = code.past(at, |byte| !b"({;@".contains(&byte));
        let kind = if code.has(at..end, "class ") { Kind::Group } else { Kind::Test };
        if (kind == Kind::Group || is_test && !code.has(at..end, "private "))
            && let Some(body) = braces(code, end)
        {
            let name = code.word_before(at + code.masked(at..end).trim_ascii_end().len());
            at = body.start;
            outline.blocks.push(Block { kind, name, body, skip, table, ..Block::default() });
        }
    }
    if code.all("extends TestCase").next().is_some() && outline.blocks.is_empty() {
        for at in code.all("public void test") {
            let name = code.word(at + 12);
            outline.blocks.extend(braces(code, at).map(|body| Block {
                name,
                body,
                ..Block::default()
            }));
        }
    }
    for at in code.all("assume") {
        let open = at + code.word(at).len();
        let skip = match (code.word(at), code.word(open + 1)) {
            ("assumeTrue", "false") => Skip::Always,
            ("assumeFalse", _) => Skip::when(code.source(open..code.close(open))),
            ("assumeTrue" | "assumeThat" | "assumeNotNull", _) => Skip::Sometimes,
            _ => continue,
        };
        if code.byte(open) == b'(' {
            outline.skip_calls.push((at, Some(skip)));
        }
    }
    let aborts = code.all("new SkipException").chain(code.all("Assumptions.abort("));
    outline.skip_calls.extend(aborts.map(|at| (at, None)));
    outline
}
