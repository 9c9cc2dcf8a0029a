//! The paths in a linked worktree that may be changed or untracked, found without starting git.
//! This only narrows the search: git has the last word on each suspect.

use std::fs::{self, Metadata};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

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
    let mut search = Search { index: &index, suspects: Vec::new() };
    search.walk(worktree, b"", index.entries())?;
    search.suspects.into_iter().map(|path| String::from_utf8(path).ok()).collect()
}

struct Search<'a> {
    index: &'a File,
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
                start < end
            } else if let Ok(at) = entries.binary_search_by(|entry| rest(entry).cmp(name)) {
                met[at] = true;
                self.is_untouched(&entries[at], &found.metadata().ok()?)
            } else {
                prefix.is_empty() && name == b".git"
            };
            if !is_clear {
                self.suspect([prefix, name].concat())?;
            }
        }
        let mut missing = entries.iter().zip(met).filter(|(_, met)| !met);
        missing.try_for_each(|(entry, _)| self.suspect(entry.path(index).to_vec()))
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
