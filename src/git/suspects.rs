//! The paths in a linked worktree that may be changed or untracked, found without starting git.
//! This only narrows the search: git has the last word on each suspect.

use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::search::pattern::List;
use gix_ignore::search::{Ignore, pattern_matching_relative_path};
use gix_index::entry::{Flags, Mode};
use gix_index::{Entry, File, decode, hash};

/// With more than these, git is quicker at looking everywhere.
const MOST: usize = 64;

/// `None` unless the worktree is on `branch`, nothing is staged over `tree`, and the suspects are few.
pub fn suspects(worktree: &Path, branch: &str, tree: &str) -> Option<Vec<String>> {
    let link = fs::read_to_string(worktree.join(".git")).ok()?;
    let folder = worktree.join(link.strip_prefix("gitdir: ")?.trim_end_matches('\n'));
    let head = fs::read_to_string(folder.join("HEAD")).ok()?;
    let tree = hash::ObjectId::from_hex(tree.as_bytes()).ok()?;
    let options = decode::Options { thread_limit: Some(1), ..Default::default() };
    let index = File::at(folder.join("index"), tree.kind(), true, options).ok()?;
    let as_committed =
        index.tree().is_some_and(|root| root.num_entries.is_some() && root.id == tree);
    if !as_committed || head.trim_end().strip_prefix("ref: refs/heads/") != Some(branch) {
        return None;
    }
    let mut search =
        Search { worktree, index: &index, rules: HashMap::new(), suspects: Vec::new() };
    search.walk(worktree, b"", index.entries())?;
    search.suspects.into_iter().map(|path| String::from_utf8(path).ok()).collect()
}

struct Search<'a> {
    worktree: &'a Path,
    index: &'a File,
    /// The `.gitignore` files that have been needed, by their folders.
    rules: HashMap<PathBuf, Option<List<Ignore>>>,
    suspects: Vec<Vec<u8>>,
}

impl Search<'_> {
    /// `entries`: all that the index has below `prefix`, which is the path of `folder`.
    fn walk(&mut self, folder: &Path, prefix: &[u8], entries: &[Entry]) -> Option<()> {
        let index = self.index;
        let rest = |entry: &Entry| -> &[u8] { &entry.path(index)[prefix.len()..] };
        let mut met = vec![false; entries.len()];
        for found in fs::read_dir(folder).ok()? {
            let found = found.ok()?;
            let name = found.file_name();
            let name = name.as_bytes();
            let is_clear = if found.file_type().ok()?.is_dir() {
                let lead = [name, b"/"].concat();
                let start = entries.partition_point(|entry| rest(entry) < &lead[..]);
                let end = start
                    + entries[start..].partition_point(|entry| rest(entry).starts_with(&lead));
                met[start..end].fill(true);
                if start < end {
                    self.walk(&found.path(), &[prefix, &lead].concat(), &entries[start..end])?;
                }
                // A submodule is a folder with an entry of its own.
                let is_entry = || entries.binary_search_by(|entry| rest(entry).cmp(name)).is_ok();
                start < end
                    || (!is_entry() && self.is_ignored(folder, &[prefix, name].concat(), true)?)
            } else if let Ok(at) = entries.binary_search_by(|entry| rest(entry).cmp(name)) {
                met[at] = true;
                self.is_untouched(&entries[at], &found.metadata().ok()?)
            } else {
                (prefix.is_empty() && name == b".git")
                    || self.is_ignored(folder, &[prefix, name].concat(), false)?
            };
            if !is_clear {
                self.suspect([prefix, name].concat())?;
            }
        }
        let mut missing = entries.iter().zip(met).filter(|(_, met)| !met);
        missing.try_for_each(|(entry, _)| self.suspect(entry.path(index).to_vec()))
    }

    /// By the nearest `.gitignore` that has a word on it. What only the user's own exclude files name is left to git.
    fn is_ignored(&mut self, folder: &Path, path: &[u8], is_folder: bool) -> Option<bool> {
        let name_at = path.iter().rposition(|&byte| byte == b'/').map(|slash| slash + 1);
        for folder in folder.ancestors().take_while(|folder| folder.starts_with(self.worktree)) {
            if !self.rules.contains_key(folder) {
                let file = folder.join(".gitignore");
                let rules = List::from_file(
                    file,
                    Some(self.worktree),
                    false,
                    &mut Vec::new(),
                    Ignore::default(),
                );
                self.rules.insert(folder.into(), rules.ok()?);
            }
            let Some(rules) = &self.rules[folder] else { continue };
            let ignores = |case| {
                let found = pattern_matching_relative_path(
                    rules,
                    path.into(),
                    name_at,
                    Some(is_folder),
                    case,
                );
                found.map(|found| !found.pattern.is_negative())
            };
            // core.ignoreCase is not read here, so it must make no difference.
            match [Case::Sensitive, Case::Fold].map(ignores) {
                [None, None] => {}
                verdicts => return Some(verdicts == [Some(true); 2]),
            }
        }
        Some(false)
    }

    fn suspect(&mut self, path: Vec<u8>) -> Option<()> {
        self.suspects.push(path);
        (self.suspects.len() <= MOST).then_some(())
    }

    fn is_untouched(&self, entry: &Entry, file: &Metadata) -> bool {
        let (stat, written) = (entry.stat, self.index.timestamp());
        // The index keeps 32 bits of each.
        let recorded = [
            stat.mtime.secs,
            stat.mtime.nsecs,
            stat.ctime.secs,
            stat.ctime.nsecs,
            stat.size,
            stat.ino,
        ];
        let seen = [
            file.mtime(),
            file.mtime_nsec(),
            file.ctime(),
            file.ctime_nsec(),
            file.size() as i64,
            file.ino() as i64,
        ];
        // A file written in the same tick as the index may have been written again in that tick.
        let older = (file.mtime(), file.mtime_nsec())
            < (written.unix_seconds(), written.nanoseconds().into());
        let executable = file.is_file() && file.mode() & 0o100 != 0;
        older
            && recorded == seen.map(|number| number as u32)
            && executable == (entry.mode == Mode::FILE_EXECUTABLE)
            && !entry.flags.intersects(Flags::STAGE_MASK | Flags::INTENT_TO_ADD)
    }
}
