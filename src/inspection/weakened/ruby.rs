//! RSpec and minitest.

use super::code::{Code, Quoted, Syntax, is_word, line_end, regex, short_string, through};
use super::outline::{Block, Found, Kind, Language, Outline, Skip, by_indent, starts_with_any};

pub const RUBY: Language = Language {
    extensions: &["rb"],
    finds: |_, stem| {
        let ends = stem.ends_with("_spec") || stem.ends_with("_test");
        if ends || starts_with_any(stem, &["test_", "spec_"]) { Found::Yes } else { Found::No }
    },
    syntax: Syntax { openers: [*b"\"'#", *b"/<="], quoted },
    sign: " ",
    outline,
    asserts: |_, _, word| {
        starts_with_any(word, &["assert", "refute", "must_", "wont_", "should", "expect_"])
            || ["expect", "expects", "is_expected", "flunk", "verify"].contains(&word)
    },
};

fn quoted(bytes: &[u8], at: usize) -> Option<Quoted> {
    match &bytes[at..] {
        [b'#', ..] => Some(Quoted::Comment(line_end(bytes, at))),
        [b'"' | b'\'', ..] => short_string(bytes, at),
        [b'/', ..] => regex(bytes, at),
        [b'=', b'b', b'e', b'g', b'i', b'n', ..] if at == 0 || bytes[at - 1] == b'\n' => {
            Some(Quoted::Comment(through(bytes, at, b"\n=end")))
        }
        [b'<', b'<', b'~' | b'-', rest @ ..] | [b'<', b'<', rest @ ..] => {
            let rest = rest.strip_prefix(b"'").or(rest.strip_prefix(b"\"")).unwrap_or(rest);
            let tag = &rest[..rest.iter().take_while(|&&byte| is_word(byte)).count()];
            tag.first().filter(|byte| byte.is_ascii_uppercase())?;
            let start = line_end(bytes, at);
            let mut end = start;
            while end < bytes.len() {
                let line = end + 1;
                end = line_end(bytes, line);
                if bytes[line..end].trim_ascii() == tag {
                    break;
                }
            }
            Some(Quoted::Heredoc(start..end))
        }
        _ => None,
    }
}

fn outline<'a>(code: &Code<'a>, _: &str) -> Outline<'a> {
    let mut skip_calls = Vec::new();
    let blocks = by_indent(code, |line, outer| {
        let at = line.start + if code.word(line.start) == "RSpec" { 6 } else { 0 };
        let word = code.word(at);
        let first = code.past(at + word.len(), |byte| byte == b' ' || byte == b'(');
        if b"=.[".contains(&code.byte(first)) {
            return None;
        }
        let is_skip = ["skip", "pending", "omit"].contains(&word);
        if is_skip && !code.masked(line.clone()).trim_ascii_end().ends_with(b" do") {
            skip_calls.push((at, None));
            return None;
        }
        if outer.is_some_and(|outer| outer.kind == Kind::Test) {
            if ["before", "if", "unless"].contains(&word) && code.has(line, " skip") {
                skip_calls.push((at, None));
            }
            return None;
        }
        let (mut name, mut start) = code.string(first);
        let kind = match word.strip_prefix(['x', 'f']).unwrap_or(word) {
            "it" | "its" | "specify" | "example" | "scenario" | "test" | "should" => Kind::Test,
            "describe" | "context" | "eature" | "class" => Kind::Group,
            "def" if code.word(first).starts_with("test_") => Kind::Test,
            "def" if code.word(first) != "setup" && code.word(first) != "self" => Kind::Other,
            "before" if code.has(line.clone(), "{ skip") => {
                skip_calls.push((at, None));
                return None;
            }
            _ if is_skip => Kind::Test,
            _ => return None,
        };
        if word == "def" {
            name = code.word(first);
            start = first + name.len();
        }
        let is_x = word.starts_with('x') || is_skip;
        let mut skip = if is_x { Skip::Always } else { Skip::Never };
        let mut focused = word.starts_with('f') && word != "feature";
        let mut has_block = word == "def" || kind != Kind::Test;
        // A head goes on after a comma or a backslash.
        let mut end = line.end;
        while let Some(b',' | b'\\' | b'(') = code.masked(at..end).trim_ascii_end().last()
            && end < code.mask.len().min(line.end + 500)
        {
            end = code.line(end + 1).end;
        }
        let brace = code.masked(start..end).iter().position(|&byte| byte == b'{');
        if let Some(brace) = brace {
            (end, has_block) = (start + brace, true);
        }
        for (at, tag) in code.words(start..end) {
            let value = code.past(at + tag.len(), |byte| b": =>".contains(&byte));
            let is_symbol = code.byte(at.wrapping_sub(1)) == b':';
            match (tag, code.word(value)) {
                ("do", _) => has_block = true,
                (_, "false") if tag != "if" => {}
                ("focus", _) => focused = true,
                ("skip" | "pending", _) if is_symbol || code.byte(value) == b'"' => {
                    skip = Skip::Always
                }
                ("skip" | "pending", _) => skip = skip.max(Skip::when(code.source(value..end))),
                ("if" | "unless", _) => skip = skip.max(Skip::Sometimes),
                _ => {}
            }
        }
        if !has_block {
            (word != "test" && code.byte(first) == b'"').then_some(())?;
            skip = Skip::Always;
        }
        let is_one_line = code.masked(start..end).ends_with(b" end");
        let body = (if is_one_line { start } else { end }).min(code.mask.len())..0;
        Some(Block { kind, name, body, skip, focused, ..Block::default() })
    });
    Outline { blocks, skip_calls, skip: Skip::Never }
}
