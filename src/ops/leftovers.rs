//! What removing a worktree would lose.

use std::fs;
use std::path::Path;

use super::{Repo, work};
use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::sys::files;
use crate::text;

/// Ignored folders and file endings that a build or an install makes again.
const BUILD_FOLDERS: [&str; 22] = [
    "node_modules",
    "target",
    "dist",
    "build",
    "coverage",
    "__pycache__",
    "venv",
    ".venv",
    ".tox",
    ".cache",
    ".gradle",
    ".next",
    ".nuxt",
    ".turbo",
    ".vite",
    ".svelte-kit",
    ".parcel-cache",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".dart_tool",
    ".zig-cache",
];
const BUILD_ENDINGS: [&str; 6] =
    [".pyc", ".o", ".class", ".tsbuildinfo", ".eslintcache", ".DS_Store"];

fn is_build_output(repo: &Repo, entry: &str) -> bool {
    let is = |folder: &str| {
        entry
            .strip_suffix('/')
            .and_then(|path| path.strip_suffix(folder))
            .is_some_and(|above| above.is_empty() || above.ends_with('/'))
    };
    BUILD_ENDINGS.iter().any(|ending| entry.ends_with(ending))
        || BUILD_FOLDERS
            .into_iter()
            .chain(repo.config.disposable.iter().map(String::as_str))
            .any(is)
}

/// Every ignored file that is not known build output.
pub fn ignored_files(repo: &Repo, git: &Git) -> Result<Vec<String>> {
    let (mut found, mut entries) = (Vec::new(), git.ignored()?);
    while let Some(entry) = entries.pop() {
        if is_build_output(repo, &entry) {
            continue;
        }
        if !entry.ends_with('/') {
            found.push(entry);
            continue;
        }
        for child in fs::read_dir(git.folder.join(&entry))? {
            let child = child?;
            entries.push(format!(
                "{entry}{}{}",
                child.file_name().display(),
                if child.file_type()?.is_dir() { "/" } else { "" }
            ));
        }
    }
    found.sort();
    Ok(found)
}

/// One reason for each kind of thing that only this worktree has. Its branch is judged apart.
pub fn of(repo: &Repo, lane: &Lane) -> Result<Vec<String>> {
    let (git, status) = (Git::at(&lane.worktree), work::inspect(lane)?);
    let mut reasons = Vec::new();
    if status.branch.as_ref() != Some(&lane.branch) {
        reasons.push(format!("the worktree is not on {}", lane.branch));
    }
    let mut note = |what: &str, items: Vec<String>| {
        reasons.extend((!items.is_empty()).then(|| format!("{what}: {}", text::some(&items))))
    };
    note("uncommitted", status.changes);
    note("edits that git was told to overlook", overlooked(&git)?);
    note(
        "refs of this worktree alone",
        git.run(["for-each-ref", "--format=%(refname)", "refs/worktree", "refs/bisect"])?
            .lines()
            .map(Into::into)
            .collect(),
    );
    let mut ignored = ignored_files(repo, &git)?;
    ignored.retain(|path| {
        let file = lane.worktree.join(path);
        // Removing a link that we made leaves what it points to.
        lane.placed
            .get(path)
            .is_none_or(|stamp| !file.is_symlink() && files::stamp(&file) != Some(*stamp))
    });
    note("ignored files that herdlane did not put there, or that were edited", ignored);
    for path in git.submodules()? {
        let submodule = Git::at(lane.worktree.join(&path));
        let inside = [submodule.status()?.changes, ignored_files(repo, &submodule)?].concat();
        note(
            "in a submodule",
            inside.iter().map(|file| Path::new(&path).join(file).display().to_string()).collect(),
        );
        note(
            "commits that no remote has",
            submodule.has_unpushed()?.then_some(path).into_iter().collect(),
        );
    }
    Ok(reasons)
}

fn overlooked(git: &Git) -> Result<Vec<String>> {
    let paths = git.unwatched()?;
    let committed =
        git.blob_ids(&paths.iter().map(|path| format!("HEAD:{path}")).collect::<Vec<_>>())?;
    let differs = |(path, committed): &(String, Option<(String, usize)>)| {
        git.store_file(path).ok() != committed.clone().map(|blob| blob.0)
    };
    Ok(paths.into_iter().zip(committed).filter(differs).map(|entry| entry.0).collect())
}
