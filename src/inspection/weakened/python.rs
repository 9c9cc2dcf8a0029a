//! pytest and unittest.

use std::ops::Range;

use super::code::{Code, Quoted, Syntax, line_end, short_string, through_unescaped};
use super::outline::{Block, Found, Kind, Language, Outline, Skip, by_indent, starts_with_any};

pub const PYTHON: Language = Language {
    extensions: &["py"],
    finds: |_, stem| {
        let is_named = stem.starts_with("test_") || stem.ends_with("_test");
        if is_named || ["test", "tests"].contains(&stem) { Found::Yes } else { Found::No }
    },
    syntax: Syntax {
        openers: [*b"\"'#", [0; 3]],
        quoted: |bytes, at| match bytes[at..] {
            [b'#', ..] => Some(Quoted::Comment(line_end(bytes, at))),
            [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => {
                Some(Quoted::Text(through_unescaped(bytes, at + 3, &bytes[at..at + 3])))
            }
            [b'"' | b'\'', ..] => short_string(bytes, at),
            _ => None,
        },
    },
    sign: "test",
    outline,
    asserts: |_, _, word| {
        starts_with_any(word.trim_start_matches('_'), &["assert", "Assertion"])
            || ["raises", "warns", "fail", "expect"].contains(&word)
    },
};

fn outline<'a>(code: &Code<'a>, _: &str) -> Outline<'a> {
    let mut outline = Outline::default();
    let mut decorators = None;
    outline.blocks = by_indent(code, |line, outer| {
        let mut at = line.start;
        if outer.is_some_and(|outer| outer.kind != Kind::Group) {
            return None;
        }
        match code.word(at) {
            "" if code.byte(at) == b'@' => _ = decorators.get_or_insert(at),
            // A coroutine has a word before its `def`.
            word if code.masked(at + word.len()..line.end).starts_with(b" def ") => {
                at += word.len() + 1
            }
            "pytestmark" => {
                let open = code.past(at, |byte| !b"([\n".contains(&byte));
                outline.skip_calls.push((at, Some(marks(code, at..code.close(open) + 1))));
            }
            "__test__" if code.has(line, "False") => outline.skip_calls.push((at, None)),
            _ => {}
        }
        let keyword = Some(code.word(at)).filter(|word| ["def", "class"].contains(word))?;
        let head = decorators.take().unwrap_or(at)..at;
        at = code.past_space(at + keyword.len());
        let name = code.word(at);
        let open = at + name.len();
        let kind = match keyword {
            // Whatever has a base may be a `TestCase`, and a mixin's tests run in its heirs.
            "class" if name.contains("Mixin") || name.contains("Base") => Kind::Group,
            "class" if name.starts_with("Test") || name.ends_with("Tests") => Kind::Group,
            "class" if code.byte(open) == b'(' && code.word(open + 1) != "object" => Kind::Group,
            "def" if name.starts_with("test") && !code.has(head.clone(), ".fixture") => Kind::Test,
            _ => Kind::Other,
        };
        // A skip in `setUp` is one of the whole class.
        if starts_with_any(name, &["setUp", "setup_"]) {
            return None;
        }
        let start = code.past(code.close(open), |byte| byte != b':' && byte != b'\n') + 1;
        let body = start.min(code.mask.len())..0;
        let table = table(code, head.clone());
        Some(Block { kind, name, body, table, skip: marks(code, head), ..Block::default() })
    });
    for call in ["pytest.skip(", "pytest.xfail(", ".skipTest(", "SkipTest"] {
        let calls = code.all(call).filter(|&at| !code.has(code.line(at), "import "));
        outline.skip_calls.extend(calls.map(|at| (at, None)));
    }
    outline.skip_calls.extend(code.all("importorskip(").map(|at| (at, Some(Skip::Sometimes))));
    outline
}

fn marks(code: &Code, range: Range<usize>) -> Skip {
    if !["kip", "xfail", "Failure"].iter().any(|part| code.has(range.clone(), part)) {
        return Skip::Never;
    }
    let mark = |(at, word): (usize, &str)| {
        let open = at + word.len();
        let first = code.past_space(open + 1);
        let is_bare = code.byte(open) != b'('
            || b"\")".contains(&code.byte(first))
            || ["reason", "strict", "raises", "run"].contains(&code.word(first));
        let skip = match word {
            _ if !b"@.".contains(&code.byte(at.wrapping_sub(1))) => Skip::Never,
            "skip" | "expectedFailure" => Skip::Always,
            "xfail" if is_bare => Skip::Always,
            "skipif" | "skipIf" | "xfail" => {
                let end = code.past(open, |byte| byte != b',').min(code.close(open));
                Skip::when(code.source(open..end))
            }
            "skipUnless" if code.word(first) == "False" => Skip::Always,
            _ if word.starts_with("skip") => Skip::Sometimes,
            _ => Skip::Never,
        };
        // On one `pytest.param` it leaves the other rows running.
        let is_row = skip != Skip::Never && code.has(code.line(at).start..at, "marks=");
        if is_row { skip.min(Skip::Sometimes) } else { skip }
    };
    code.words(range).map(mark).max().unwrap_or_default()
}

/// The second argument of `parametrize`. The first may be a list of names.
fn table(code: &Code, head: Range<usize>) -> Option<usize> {
    let call = memchr::memmem::find(code.masked(head.clone()), b"parametrize(")?;
    let names = code.past_space(head.start + call + 12);
    Some(code.past_space(code.past(code.close(names), |byte| byte != b',') + 1))
}
