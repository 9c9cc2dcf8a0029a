//! What every language makes of a file: tests, the groups around them, and their marks.

use std::ops::Range;

use super::code::{Code, Syntax};

/// Deeper blocks come from unbalanced text, and each would be read to the end of the file.
const MAX_NESTING: usize = 16;

pub struct Language {
    pub extensions: &'static [&'static str],
    /// By the path and by the file's name without its extension.
    pub finds: fn(&str, &str) -> Found,
    pub syntax: Syntax,
    /// A file without this holds nothing of interest.
    pub sign: &'static str,
    pub outline: for<'a> fn(&Code<'a>, &str) -> Outline<'a>,
    /// Whether the word at this place asserts something.
    pub asserts: fn(&Code, usize, &str) -> bool,
}

/// Whether a framework would run a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Found {
    No,
    /// Only some frameworks take whatever is in a test folder.
    ByFolder,
    Yes,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Skip {
    #[default]
    Never,
    Sometimes,
    Always,
}

impl Skip {
    /// A skip on this condition. No gate runs on Windows, so a skip for it alone hides nothing.
    pub fn when(condition: &str) -> Self {
        let condition = condition.to_ascii_lowercase();
        let words: Vec<_> = condition.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |any: &[&str]| words.iter().any(|word| any.contains(word));
        let first = words.iter().find(|word| !["", "if"].contains(word));
        if has(&["not", "unless"]) || condition.contains('!') {
            Self::Sometimes
        } else if matches!(first, Some(&("true" | "1"))) {
            Self::Always
        } else if has(&["win", "win32", "windows", "iswindows", "nt", "miri"])
            && !has(&["or", "any", "linux", "mac", "darwin"])
            && !condition.contains("||")
        {
            Self::Never
        } else {
            Self::Sometimes
        }
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Kind {
    #[default]
    Test,
    Group,
    /// A function or class that the framework passes over, with all that is in it.
    Other,
}

#[derive(Clone, Default)]
pub struct Block<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub body: Range<usize>,
    pub skip: Skip,
    /// The skip comes from a group or from the file.
    pub inherits: bool,
    pub focused: bool,
    /// Where the list of a parametrised test's rows opens.
    pub table: Option<usize>,
}

#[derive(Default)]
pub struct Outline<'a> {
    pub blocks: Vec<Block<'a>>,
    /// Where calls such as `t.Skip()` stand. One with a condition among its arguments has its own `Skip`.
    pub skip_calls: Vec<(usize, Option<Skip>)>,
    /// For the whole file.
    pub skip: Skip,
}

impl<'a> Outline<'a> {
    /// The tests, each with the marks of what surrounds it and of the calls in it.
    pub fn tests(mut self, code: &Code) -> Vec<Block<'a>> {
        self.blocks.sort_by_key(|block| block.body.start);
        for (at, own) in self.skip_calls {
            let begun = self.blocks.partition_point(|block| block.body.start <= at);
            let mut around = self.blocks[..begun].iter_mut().rev().take(1000);
            match around.find(|block| block.body.contains(&at)) {
                Some(block) => {
                    let level = code.indent(code.past_space(block.body.start));
                    block.skip = block.skip.max(own.unwrap_or_else(|| guarded(code, at, level)));
                }
                // At the margin it is no part of a helper.
                None if code.indent(at) == 0 => {
                    self.skip = self.skip.max(own.unwrap_or_else(|| guarded(code, at, 0)));
                }
                None => {}
            }
        }
        let file = Block { kind: Kind::Group, skip: self.skip, ..Block::default() };
        let mut open: Vec<Block> = Vec::new();
        self.blocks.retain_mut(|block| {
            while open.pop_if(|outer| outer.body.end <= block.body.start).is_some() {}
            let outer = open.last().unwrap_or(&file);
            if outer.kind == Kind::Other || open.len() > MAX_NESTING {
                return false;
            }
            block.inherits = outer.skip > block.skip;
            block.skip = block.skip.max(outer.skip);
            block.focused |= outer.focused;
            open.push(block.clone());
            block.kind == Kind::Test
        });
        self.blocks
    }
}

/// How surely the call at `at` is reached, in a body that is indented by `level`.
fn guarded(code: &Code, at: usize, level: usize) -> Skip {
    let line = code.line(at);
    let is_guard = |(_, word): &(usize, &str)| ["if", "unless"].contains(word);
    if let Some((guard, _)) = code.words(line.clone()).find(is_guard) {
        Skip::when(code.source(guard..if guard < at { at } else { line.end }))
    } else if code.indent(at) > level && line.start > 0 {
        Skip::when(code.source(code.line(line.start - 1)))
    } else {
        Skip::Always
    }
}

/// Outlines by indentation. `read` gets each line and the innermost open block, and may open one.
pub fn by_indent<'a>(
    code: &Code<'a>,
    mut read: impl FnMut(Range<usize>, Option<&Block>) -> Option<Block<'a>>,
) -> Vec<Block<'a>> {
    let mut blocks: Vec<Block> = Vec::new();
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut next = 0;
    for end in memchr::memchr_iter(b'\n', &code.mask).chain([code.mask.len()]) {
        let start = std::mem::replace(&mut next, end + 1);
        let first = code.past(start, |byte| matches!(byte, b' ' | b'\t' | b'\r'));
        if first >= end || matches!(code.byte(first), b')' | b']' | b'}') {
            continue;
        }
        while let Some((_, index)) = open.pop_if(|(indent, _)| *indent >= first - start) {
            blocks[index].body.end = start.max(blocks[index].body.start);
        }
        if let Some(mut block) = read(first..end, open.last().map(|&(_, index)| &blocks[index])) {
            block.body.end = code.mask.len();
            open.push((first - start, blocks.len()));
            blocks.push(block);
        }
    }
    blocks
}

/// Inside the braces of the declaration whose head goes on at `at`.
pub fn braces(code: &Code, mut at: usize) -> Option<Range<usize>> {
    loop {
        at = code.past(at, |byte| !b"{};([".contains(&byte));
        match code.byte(at) {
            b'{' => return Some(at + 1..code.close(at).max(at + 1)),
            b'(' | b'[' => at = code.close(at) + 1,
            _ => return None,
        }
    }
}

pub fn in_folder(path: &str, names: &[&str]) -> bool {
    path.rsplit('/').skip(1).any(|folder| names.contains(&folder))
}

pub fn starts_with_any(word: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| word.starts_with(start))
}
