//! Jest, Vitest, Mocha, Jasmine, AVA, Playwright, Cypress and `node:test`, also in TypeScript.

use super::code::{Code, Quoted, Syntax, like_c, regex};
use super::outline::{Block, Found, Kind, Language, Outline, Skip, in_folder, starts_with_any};

pub const JAVASCRIPT: Language = Language {
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
    finds: |path, stem| {
        let last = stem.rsplit(['.', '-', '_']).next().unwrap_or(stem);
        if in_folder(path, &["node_modules", "fixtures", "__fixtures__"]) {
            Found::No
        } else if ["test", "spec", "cy"].contains(&last) || in_folder(path, &["__tests__"]) {
            Found::Yes
        } else if in_folder(path, &["test", "tests", "spec", "e2e"]) {
            Found::ByFolder
        } else {
            Found::No
        }
    },
    syntax: Syntax {
        openers: [*b"\"'/", *b"```"],
        quoted: |bytes, at| match bytes[at] {
            b'`' => Some(Quoted::Text(template_end(bytes, at))),
            b'/' => like_c(bytes, at).or_else(|| regex(bytes, at)),
            _ => like_c(bytes, at),
        },
    },
    sign: "(",
    outline,
    asserts: |code, at, word| {
        starts_with_any(word, &["assert", "should"])
            || word.starts_with("expect") && !word.starts_with("expected")
            || ["strictEqual", "deepEqual", "deepStrictEqual", "throws"].contains(&word)
            || word == "t" && code.byte(at + 1) == b'.'
    },
};

/// A template may hold others in its `${}`.
fn template_end(bytes: &[u8], open: usize) -> usize {
    let (mut closers, mut at) = (vec![b'`'], open + 1);
    while let (Some(&closer), Some(&byte)) = (closers.last(), bytes.get(at)) {
        match (closer, byte) {
            (_, b'\\') => at += 1,
            _ if byte == closer => _ = closers.pop(),
            (b'`', b'{') if bytes[at - 1] == b'$' && bytes[at - 2] != b'\\' => closers.push(b'}'),
            (b'}', b'"' | b'\'') => {
                if let Some(Quoted::Text(end)) = like_c(bytes, at) {
                    at = end - 1;
                }
            }
            (b'}', b'{') => closers.push(b'}'),
            (b'}', b'`') => closers.push(b'`'),
            _ => {}
        }
        at += 1;
    }
    at
}

fn outline<'a>(code: &Code<'a>, _: &str) -> Outline<'a> {
    let mut outline = Outline::default();
    for part in ["it", "test", "describe", "context", "specify", "suite"] {
        for at in code.all(part).filter(|at| b"(.\n".contains(&code.byte(at + part.len()))) {
            let start = at - code.word_before(at).len();
            let is_member = start > 0 && code.byte(start - 1) == b'.';
            if !is_member || ["Deno", "t"].contains(&code.word_before(start - 1)) {
                call(code, start, &mut outline);
            }
        }
    }
    let skips =
        code.all(".skip(").filter(|&at| ["this", "t", "ctx"].contains(&code.word_before(at)));
    outline.skip_calls.extend(skips.map(|at| (at, None)));
    outline
}

/// Reads a chain such as `it.skip.each(rows)("name", body)`.
fn call<'a>(code: &Code<'a>, start: usize, outline: &mut Outline<'a>) -> Option<()> {
    let word = code.word(start);
    let kind = match word.strip_prefix(['x', 'f']).unwrap_or(word) {
        "it" | "test" | "specify" => Kind::Test,
        "describe" | "context" | "suite" => Kind::Group,
        _ => return None,
    };
    let skip = if word.starts_with('x') { Skip::Always } else { Skip::Never };
    let mut block = Block { kind, skip, focused: word.starts_with('f'), ..Block::default() };
    let mut at = start + word.len();
    while code.byte(code.past_space(at)) == b'.' {
        at = code.past_space(at) + 1;
        let modifier = code.word(at);
        at += modifier.len();
        match modifier {
            "skip" | "todo" | "fixme" | "failing" | "fails" | "fail" => block.skip = Skip::Always,
            "only" => block.focused = true,
            "describe" => block.kind = Kind::Group,
            "concurrent" | "sequential" | "serial" | "parallel" | "shuffle" => {}
            "each" | "for" | "skipIf" | "runIf" | "if" => {
                // Type arguments may come first, and the rows may be a template.
                let open = code.past(at, |byte| byte != b'(' && byte != b'"');
                at = code.string(open).1.max(code.close(open) + 1);
                block.table = Some(code.past_space(open + 1));
                block.skip = block.skip.max(match (modifier, code.source(open..at)) {
                    ("skipIf", condition) => Skip::when(condition),
                    ("runIf" | "if", "(false)") => Skip::Always,
                    ("runIf" | "if", _) => Skip::Sometimes,
                    _ => Skip::Never,
                });
            }
            _ => return None,
        }
    }
    if code.byte(at) != b'(' {
        return None;
    }
    let (first, close) = (code.past_space(at + 1), code.close(at));
    let comma = memchr::memchr(b',', code.masked(first..close)).map(|n| first + n);
    let is_named = code.byte(first) == b'"';
    let rest = comma.map_or(close, |comma| code.past_space(comma + 1).min(close));
    if !is_named && (rest == close || code.byte(rest) == b'"') {
        // Playwright's `test.skip(condition, "why")`.
        if block.skip == Skip::Always {
            let own = (first < close).then(|| Skip::when(code.source(first..rest)));
            outline.skip_calls.push((start, own));
        }
        return None;
    }
    block.name = if is_named { code.string(first).0 } else { code.source(first..comma?) };
    block.body = rest..close;
    if rest == close {
        // Without a function it is pending. A `fit("x")` or `context("x")` is some other function.
        (block.kind == Kind::Test && !block.focused).then_some(())?;
        block.skip = Skip::Always;
    } else if code.byte(rest) == b'{' {
        let end = code.close(rest);
        for (at, option) in code.words(rest..end.min(rest + 200)) {
            let value = code.past(at + option.len(), |byte| byte == b':' || byte == b' ');
            let skip = match code.word(value) {
                "false" => continue,
                _ if code.byte(value) == b'"' => Skip::Always,
                _ => Skip::when(code.source(value..end.min(value + 80))),
            };
            match option {
                "skip" | "todo" => block.skip = block.skip.max(skip),
                "only" => block.focused = true,
                _ => {}
            }
        }
        block.body.start = end.min(close);
    }
    let head = code.masked(block.body.clone()).iter().take(80).position(|&byte| byte == b'\n');
    if let Some(head) = head
        && code.masked(block.body.start..block.body.start + head).trim_ascii_end().ends_with(b"{")
    {
        block.body.start += head;
    }
    outline.blocks.push(block);
    Some(())
}
