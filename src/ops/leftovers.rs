//! What removing a worktree would lose.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::placed::{self, Placed};
use super::{Repo, work};
use crate::error::{Context, Result};
use crate::git::{self, Git};
use crate::lane::Lane;
use crate::sys::files;
use crate::text;

/// Ignored folders and files that a build, a test run or an install makes again.
const BUILD_OUTPUT: &str = "node_modules/ target/ dist/ build/ coverage/ __pycache__/ venv/ .venv/ \
    .tox/ .cache/ .gradle/ .next/ .nuxt/ .turbo/ .vite/ .svelte-kit/ .parcel-cache/ .pytest_cache/ \
    .mypy_cache/ .ruff_cache/ .dart_tool/ .zig-cache/ *.egg-info/ *.pyc *.o *.class *.tsbuildinfo \
    _build/ .angular/ .astro/ .nyc_output/ .hypothesis/ htmlcov/ .coverage .eslintcache \
    next-env.d.ts .DS_Store";

/// A file of the user's checkout is compared with its namesake up to this size.
const COMPARED: usize = 1 << 20;

/// Matches paths at any depth. A folder ends in `/`.
fn disposable(repo: &Repo) -> Result<GlobSet> {
    let own = repo.config.disposable.iter().flat_map(|name| [name.clone(), format!("{name}/")]);
    let mut set = GlobSetBuilder::new();
    for name in BUILD_OUTPUT.split(' ').map(String::from).chain(own) {
        let glob = GlobBuilder::new(&format!("**/{name}")).literal_separator(true).build();
        set.add(glob.context("`disposable` in the config")?);
    }
    Ok(set.build()?)
}

/// Every ignored file that is not known build output.
pub fn ignored_files(repo: &Repo, git: &Git) -> Result<Vec<String>> {
    let (disposable, mut found, mut entries) = (disposable(repo)?, Vec::new(), git.ignored()?);
    while let Some(entry) = entries.pop() {
        if disposable.is_match(&entry) {
            continue;
        }
        if !entry.ends_with('/') {
            found.push(entry);
            continue;
        }
        for child in fs::read_dir(git.folder.join(&entry)).context(&entry)? {
            let child = child?;
            let slash = if child.file_type()?.is_dir() { "/" } else { "" };
            entries.push(format!("{entry}{}{slash}", child.file_name().display()));
        }
    }
    found.sort();
    Ok(found)
}

/// One reason for each kind of thing that only this worktree has. Its branch is judged apart.
pub fn of(repo: &Repo, lane: &Lane) -> Result<Vec<String>> {
    let git = work::worktree(lane)?;
    let status = git.status()?;
    let mut ignored = ignored_files(repo, &git)?;
    let placed = placed::of(repo, lane)?;
    ignored.retain(|path| !is_replaceable(repo, lane, &placed, path));
    let (mut in_submodules, mut unpushed) = (Vec::new(), BTreeSet::new());
    look_into_submodules(repo, &git, "", &mut in_submodules, &mut unpushed)?;
    for (name, git_dir) in git.modules()? {
        unpushed.extend(git.has_unpushed(&git_dir)?.then_some(name));
    }
    let left_behind = git.left_behind()?.map(|commit| git::short(&commit).into());
    let kinds = [
        ("uncommitted", status.changes),
        ("edits that git was told to overlook", overlooked(&git)?),
        ("refs of this worktree alone", git.private_refs()?),
        ("a commit that no branch has", Vec::from_iter(left_behind)),
        ("ignored files that herdlane did not put there, or that were edited", ignored),
        ("in a submodule", in_submodules),
        ("a submodule has commits that no remote has", Vec::from_iter(unpushed)),
    ];
    let found = kinds.iter().filter(|(_, items)| !items.is_empty());
    Ok(found.map(|(kind, items)| format!("{kind}: {}", text::some(items))).collect())
}

/// As herdlane or `setup` placed it, or the same as in the user's checkout.
fn is_replaceable(repo: &Repo, lane: &Lane, placed: &Placed, path: &str) -> bool {
    let (file, original) = (lane.worktree.join(path), repo.checkout().join(path));
    // Removing a link that we made leaves what it points to.
    let untouched = |stamp: &Option<_>| file.is_symlink() || files::stamp(&file) == *stamp;
    // The checkout's file may be a link into the lane.
    let bytes = |file: &Path| {
        let plain = file.is_file() && files::resolve(file) == file;
        plain.then(|| files::read(file, COMPARED).ok()?.filter(|bytes| bytes.len() <= COMPARED))?
    };
    placed.get(path).is_some_and(untouched)
        || bytes(&original).is_some_and(|original| bytes(&file) == Some(original))
}

fn look_into_submodules(
    repo: &Repo,
    git: &Git,
    above: &str,
    found: &mut Vec<String>,
    unpushed: &mut BTreeSet<String>,
) -> Result<()> {
    for link in git.gitlinks()? {
        let (inner, name) = (Git::at(git.folder.join(&link)), format!("{above}{link}"));
        let paths = match inner.folder.join(".git") {
            git_dir if git_dir.exists() => {
                unpushed.extend(inner.has_unpushed(&git_dir)?.then(|| name.clone()));
                look_into_submodules(repo, &inner, &format!("{name}/"), found, unpushed)?;
                [inner.status()?.changes, ignored_files(repo, &inner)?, overlooked(&inner)?]
                    .concat()
            }
            // git shows nothing of what is put into a submodule that was never checked out.
            _ => {
                let entries = fs::read_dir(&inner.folder).into_iter().flatten().flatten();
                entries.map(|entry| entry.file_name().display().to_string()).collect()
            }
        };
        found.extend(paths.iter().map(|path| format!("{name}/{path}")));
    }
    Ok(())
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
