//! herdlane's lines in `info/exclude`: one marked block for each worktree, for as long as that is there.
//! All worktrees share the file, and it need not be UTF-8.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{Context, Result};
use crate::repo::Repo;
use crate::sys::files;

const BEGIN: &str = "# herdlane, while this worktree is there: ";
const END: &str = "# herdlane: end\n";

/// Makes git ignore these paths, from any worktree's root, until the worktree `owner` is gone.
pub fn add(repo: &Repo, owner: &Path, paths: &[String]) -> Result<()> {
    if paths.is_empty() {
        return Ok(());
    }
    let begin = format!("{BEGIN}{}\n", serde_json::to_string(owner)?);
    edit(repo, |lines| {
        let mut patterns: BTreeSet<_> = paths.iter().map(|path| pattern(path)).collect();
        patterns.extend(take_blocks(lines, |other| other == owner));
        if let Some(last) = lines.last_mut().filter(|last| !last.ends_with(b"\n")) {
            last.push(b'\n');
        }
        lines.extend([begin.into()].into_iter().chain(patterns).chain([END.into()]));
    })
}

/// Drops the blocks of worktrees that are gone. The caller holds the turn for "worktrees".
pub fn drop_orphans(repo: &Repo) -> Result<()> {
    edit(repo, |lines| drop(take_blocks(lines, |owner| files::is_there(owner) == Ok(false))))
}

/// Release 0.1 left its lines unmarked, each between an empty line and the next or the file's end.
/// Drops those of that shape whose path `is_ours`, and returns the paths.
pub fn drop_unmarked(repo: &Repo, is_ours: impl Fn(&str) -> bool) -> Result<Vec<String>> {
    let mut dropped = Vec::new();
    edit(repo, |lines| {
        for at in (1..lines.len()).rev() {
            let ends = |next: &Vec<u8>| next == b"\n" || next.starts_with(BEGIN.as_bytes());
            if lines[at - 1] == b"\n"
                && lines.get(at + 1).is_none_or(ends)
                && let Some(path) = lines.get(at).and_then(|line| path_of(line))
                && is_ours(&path)
            {
                lines.drain(at - 1..=at);
                dropped.push(path);
            }
        }
    })?;
    Ok(dropped)
}

fn pattern(path: &str) -> Vec<u8> {
    let literal = |c| match c {
        '\\' | '*' | '?' | '[' | ' ' => format!("\\{c}"),
        // A pattern cannot hold a line break.
        '\n' | '\r' => "?".into(),
        c => c.into(),
    };
    format!("/{}\n", path.chars().map(literal).collect::<String>()).into()
}

fn path_of(line: &[u8]) -> Option<String> {
    let path = str::from_utf8(line).ok()?.strip_prefix('/')?.strip_suffix('\n')?.replace('\\', "");
    (pattern(&path) == line).then_some(path)
}

/// Takes out the blocks whose owner `goes`, and returns their patterns. One that has lost a mark is the user's.
fn take_blocks(lines: &mut Vec<Vec<u8>>, goes: impl Fn(&Path) -> bool) -> Vec<Vec<u8>> {
    let (mut taken, mut end) = (Vec::new(), None);
    for at in (0..lines.len()).rev() {
        if lines[at] == END.as_bytes() {
            end = Some(at);
        } else if let Some(owner) = lines[at].strip_prefix(BEGIN.as_bytes())
            && let Some(end) = end.take()
            && serde_json::from_slice::<PathBuf>(owner).is_ok_and(|owner| goes(&owner))
        {
            taken.extend(lines.drain(at..=end).filter(|line| line.starts_with(b"/")));
        }
    }
    taken
}

/// Each line comes with its ending.
fn edit(repo: &Repo, change: impl FnOnce(&mut Vec<Vec<u8>>)) -> Result<()> {
    let (_turn, file) = (repo.own.take_turn("exclude")?, repo.common.join("info/exclude"));
    let old = files::if_found(fs::read(&file)).context(file.display())?.unwrap_or_default();
    let mut lines = old.split_inclusive(|&byte| byte == b'\n').map(Vec::from).collect();
    change(&mut lines);
    let new = lines.concat();
    if new == old { Ok(()) } else { files::write(&file, new) }
}
