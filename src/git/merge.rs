//! Merging commits without a checkout, and proving that one holds another's content.

use super::{Git, failure, text};
use crate::error::Result;

/// A file that git could not merge.
#[derive(Debug, PartialEq)]
pub struct Conflict {
    pub path: String,
    /// The blobs of the ancestor, ours and theirs.
    pub sides: [Option<String>; 3],
}

pub struct Merged {
    /// Holds conflict markers unless `clean`.
    pub tree: String,
    pub clean: bool,
    pub conflicts: Vec<Conflict>,
    /// Some conflict is not about a file's lines, so editing files cannot settle it.
    pub structural: bool,
}

impl Git {
    pub fn merge_tree(&self, ours: &str, theirs: &str) -> Result<Merged> {
        let mut command = self.command(["merge-tree", "--write-tree", "-z", ours, theirs]);
        let output = self.output(&mut command, b"")?;
        // Exit code 1 is a conflict, but also a bad name; only a conflict prints a tree.
        if output.stdout.is_empty() || !matches!(output.status.code(), Some(0 | 1)) {
            return Err(failure(&command, &output));
        }
        let printed = text(&output.stdout);
        let mut fields = printed.split('\0');
        let tree = fields.next().unwrap_or_default().to_string();
        let mut conflicts: Vec<Conflict> = Vec::new();
        for (entry, path) in fields.by_ref().map_while(|field| field.split_once('\t')) {
            if conflicts.last().is_none_or(|last| last.path != path) {
                conflicts.push(Conflict { path: path.into(), sides: Default::default() });
            }
            if let (Some(conflict), [_, blob, stage]) =
                (conflicts.last_mut(), &entry.split(' ').collect::<Vec<_>>()[..])
            {
                conflict.sides[stage.parse::<usize>()?.clamp(1, 3) - 1] = Some(blob.to_string());
            }
        }
        let of_lines = ["CONFLICT (content", "CONFLICT (add/add", "CONFLICT (binary"];
        let structural = fields.any(|note| {
            note.starts_with("CONFLICT") && !of_lines.iter().any(|kind| note.starts_with(kind))
        });
        Ok(Merged { tree, clean: output.status.success(), conflicts, structural })
    }

    /// The files that have more conflicts marked in `to` than in `from`.
    pub fn newly_marked(&self, from: &str, to: &str) -> Result<Vec<String>> {
        let count = |place: &str, path: &str| -> Result<usize> {
            let id = self.blob_id(place, path)?;
            let bytes = self.blobs(&Vec::from_iter(id.as_deref()))?.concat();
            let is_marker =
                |line: &&[u8]| line.starts_with(b"<<<<<<< ") || line.starts_with(b">>>>>>> ");
            Ok(bytes.split(|&byte| byte == b'\n').filter(is_marker).count())
        };
        let names = ["diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-textconv"];
        let mut marked = Vec::new();
        for path in self.list([&names[..], &["-G^(<{7}|>{7}) ", from, to, "--"]].concat())? {
            if count(to, &path)? > count(from, &path)? {
                marked.push(path);
            }
        }
        Ok(marked)
    }

    /// The three-way merge of texts, or `None` for a conflict.
    pub fn merge_texts(&self, ancestor: &str, ours: &str, theirs: &str) -> Result<Option<String>> {
        let merged = self.merge_file(&[], [ancestor, ours, theirs].map(str::as_bytes))?;
        Ok(merged.and_then(|bytes| String::from_utf8(bytes).ok()))
    }

    /// Whether their side lacks a change of ours that is not among the conflicting lines.
    pub fn drops_more(&self, conflict: &Conflict) -> Result<bool> {
        let [Some(ancestor), Some(ours), Some(theirs)] = &conflict.sides else { return Ok(false) };
        // A submodule's sides are commits.
        if self.blob_ids(&[ancestor, ours, theirs].map(String::clone))?.contains(&None) {
            return Ok(false);
        }
        let sides = self.blobs(&[ancestor, ours, theirs])?;
        let merged = self.merge_file(&["--theirs"], [0, 1, 2].map(|side| &sides[side][..]))?;
        Ok(merged.is_some_and(|merged| merged != sides[2]))
    }

    fn merge_file(
        &self,
        flags: &[&str],
        [ancestor, ours, theirs]: [&[u8]; 3],
    ) -> Result<Option<Vec<u8>>> {
        let scratch = tempfile::tempdir()?;
        let mut command = self.command([&["merge-file", "--stdout", "--quiet"], flags].concat());
        for (name, side) in [("ours", ours), ("ancestor", ancestor), ("theirs", theirs)] {
            std::fs::write(scratch.path().join(name), side)?;
            command.arg(scratch.path().join(name));
        }
        let output = self.output(&mut command, b"")?;
        Ok(output.status.success().then_some(output.stdout))
    }

    /// Whether `base` has a commit with the same patch as all of `commit`'s changes (a squash),
    /// or one for each of its commits (a rebase).
    pub fn has_same_patch(&self, base: &str, commit: &str) -> Result<bool> {
        let Some(fork) = self.merge_base(base, commit)? else { return Ok(false) };
        let ids = |range: &str, paths: &[String]| -> Result<Vec<String>> {
            let input = [range, "--"]
                .into_iter()
                .chain(paths.iter().map(String::as_str))
                .collect::<Vec<_>>()
                .join("\n")
                + "\n";
            let log = [
                "--literal-pathspecs",
                "log",
                "-p",
                "--binary",
                "--full-diff",
                "--full-history",
                "--no-merges",
                "--no-renames",
            ];
            let raw = [
                "--no-color",
                "--no-ext-diff",
                "--no-textconv",
                "--no-show-signature",
                "--format=commit %H",
                "--stdin",
            ];
            let patches =
                self.checked(&mut self.command([&log[..], &raw[..]].concat()), input.as_bytes())?;
            // Plain `patch-id` ignores white space, which is content in Python or a Makefile.
            let printed = self.feed(["patch-id", "--verbatim"], &patches)?;
            Ok(printed
                .lines()
                .filter_map(|line| Some(line.split_once(' ')?.0.to_string()))
                .collect())
        };
        let on_base = ids(&format!("{fork}..{base}"), &self.changed(&fork, commit)?)?;
        let all_there =
            |own: Vec<String>| !own.is_empty() && own.iter().all(|id| on_base.contains(id));
        let squashed = self.scratch_commit(commit, &[&fork])?;
        if all_there(ids(&format!("{fork}..{squashed}"), &[])?) {
            return Ok(true);
        }
        // A merge commit can carry changes of its own, which no patch of the others shows.
        let own = format!("{fork}..{commit}");
        Ok(self.run(["rev-list", "--merges", "-1", &own, "--"])?.is_empty()
            && all_there(ids(&own, &[])?))
    }
}
