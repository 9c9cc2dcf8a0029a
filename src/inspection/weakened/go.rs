//! `go test`, with subtests and testify.

use super::code::{Code, Quoted, Syntax, like_c, through};
use super::outline::{Block, Found, Language, Outline, Skip, braces, in_folder, starts_with_any};

pub const GO: Language = Language {
    extensions: &["go"],
    finds: |path, stem| {
        let is_hidden = stem.starts_with(['_', '.']) || in_folder(path, &["testdata", "vendor"]);
        if stem.ends_with("_test") && !is_hidden { Found::Yes } else { Found::No }
    },
    syntax: Syntax {
        openers: [*b"\"'/", *b"```"],
        quoted: |bytes, at| match bytes[at] {
            b'`' => Some(Quoted::Text(through(bytes, at + 1, b"`"))),
            _ => like_c(bytes, at),
        },
    },
    sign: "func",
    outline,
    asserts: |code, at, word| {
        let receiver = code.word_before(at.saturating_sub(1));
        starts_with_any(word, &["assert", "Assert", "Expect", "Fatal", "Fail"])
            || ["require", "Require"].contains(&word)
            || word.starts_with("Error") && ["t", "tt", "tb"].contains(&receiver)
    },
};

fn outline<'a>(code: &Code<'a>, path: &str) -> Outline<'a> {
    let mut outline = Outline { skip: constraint(code, path), ..Outline::default() };
    for at in code.all("\nfunc ") {
        let mut at = code.past_space(at + 6);
        if code.byte(at) == b'(' {
            at = code.past_space(code.close(at) + 1);
        }
        let name = code.word(at);
        let rest = name.strip_prefix("Test").or(name.strip_prefix("Fuzz"));
        if rest.is_some_and(|rest| rest != "Main" && !rest.starts_with(char::is_lowercase)) {
            outline.blocks.extend(braces(code, at).map(|body| Block {
                name,
                body,
                ..Block::default()
            }));
        }
    }
    for at in code.all(".Run(\"") {
        let (name, end) = code.string(at + 5);
        if code.has(end..end + 8, "func") {
            outline.blocks.extend(braces(code, end).map(|body| Block {
                name,
                body,
                ..Block::default()
            }));
        }
    }
    let skips = code.all(".Skip").filter(|&at| {
        ["Skip", "Skipf", "SkipNow"].contains(&code.word(at + 1))
            && (["t", "tt", "tb", "f"].contains(&code.word_before(at))
                || code.source(at.saturating_sub(3)..at) == "T()")
    });
    outline.skip_calls.extend(skips.map(|at| (at, None)));
    outline
}

/// What the file's name and build tags leave of it in a plain `go test`.
fn constraint(code: &Code, path: &str) -> Skip {
    let head = code.source(0..code.past_space(0));
    let tags = |start| head.lines().find_map(|line| line.strip_prefix(start));
    let old = || Some(tags("// +build ")?.trim().replace(' ', "||").replace(',', "&&"));
    let Some(tags) = tags("//go:build ").map(String::from).or_else(old) else {
        let is_foreign = ["_windows_test.go", "_plan9_test.go", "_js_test.go"];
        let is_foreign = is_foreign.iter().any(|end| path.ends_with(end));
        return if is_foreign { Skip::Sometimes } else { Skip::Never };
    };
    let holds = |term: &str| {
        let tag = term.trim_matches([' ', '(', ')', '!']);
        let is_set =
            ["linux", "unix", "amd64", "cgo", "gc"].contains(&tag) || tag.starts_with("go1.");
        is_set != term.contains('!')
    };
    if tags.split("||").any(|all| all.split("&&").all(holds)) {
        Skip::Never
    } else if ["ignore", "never", "skip", "disabled"].contains(&tags.trim()) {
        Skip::Always
    } else {
        Skip::Sometimes
    }
}
