//! Telling a worktree's build output from its other ignored files.

use std::fs;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Context, Result};
use crate::git::Git;
use crate::repo::Repo;

/// Ignored folders and files that a build, a test run or an install makes again.
const BUILD_OUTPUT: &str = "node_modules/ target/ dist/ build/ coverage/ __pycache__/ venv/ .venv/ \
    .tox/ .cache/ .gradle/ .next/ .nuxt/ .turbo/ .vite/ .svelte-kit/ .parcel-cache/ .pytest_cache/ \
    .mypy_cache/ .ruff_cache/ .dart_tool/ .zig-cache/ *.egg-info/ *.pyc *.o *.class *.tsbuildinfo \
    _build/ .angular/ .astro/ .nyc_output/ .hypothesis/ htmlcov/ .coverage .eslintcache \
    next-env.d.ts .DS_Store";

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
pub fn files(repo: &Repo, git: &Git) -> Result<Vec<String>> {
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
