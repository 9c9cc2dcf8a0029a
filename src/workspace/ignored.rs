//! Telling a worktree's build output from its other ignored files, and what is surely rebuilt from what may not be.

use std::path::Path;

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use crate::error::{Context, Result};
use crate::git::Git;
use crate::repo::Repo;
use crate::sys::files;

/// Names that only a tool gives.
const REBUILT: &str = "node_modules/ __pycache__/ .tox/ .next/ .nuxt/ .turbo/ .vite/ .svelte-kit/ \
    .parcel-cache/ .pytest_cache/ .mypy_cache/ .ruff_cache/ .dart_tool/ .zig-cache/ *.egg-info/ *.pyc \
    *.tsbuildinfo .angular/ .astro/ .nyc_output/ .coverage .eslintcache next-env.d.ts .DS_Store";

/// Names that people use too, or under which they keep things.
const BUILD_LIKE: &str = "target/ dist/ build/ _build/ coverage/ htmlcov/ venv/ .venv/ .cache/ .gradle/ .hypothesis/ *.o *.class";

/// What the tools put at the top of a virtual environment.
const VENV: [&str; 9] = [
    "bin",
    "include",
    "lib",
    "lib64",
    "share",
    "pyvenv.cfg",
    ".gitignore",
    ".lock",
    "CACHEDIR.TAG",
];

/// Paths from the worktree's root. A folder ends in `/`.
#[derive(Default)]
pub struct Ignored {
    /// Every ignored file that is no build output, sorted.
    pub files: Vec<String>,
    pub rebuilt: Vec<String>,
    pub build_like: Vec<String>,
    /// Those among `files`.
    pub repositories: Vec<String>,
}

pub fn sort(repo: &Repo, git: &Git) -> Result<Ignored> {
    let own = repo.config.disposable.iter().flat_map(|name| [name.clone(), format!("{name}/")]);
    let rebuilt = at_any_depth(REBUILT.split(' ').map(String::from).chain(own))?;
    let build_like = at_any_depth(BUILD_LIKE.split(' ').map(String::from))?;
    let (mut found, mut entries) = (Ignored::default(), git.ignored()?);
    // git lists the contents of a folder that ignores itself, as virtual environments and caches do.
    for marker in entries.clone() {
        if let Some(folder) = marker.strip_suffix(".gitignore").filter(|it| it.ends_with('/'))
            && (rebuilt.is_match(folder) || build_like.is_match(folder))
            && git.index_entry(folder)?.is_empty()
        {
            entries.retain(|entry| !entry.starts_with(folder));
            entries.push(folder.into());
        }
    }
    while let Some(entry) = entries.pop() {
        let path = git.folder.join(&entry);
        if rebuilt.is_match(&entry) {
            found.rebuilt.push(entry);
        } else if build_like.is_match(&entry) {
            if path.join("pyvenv.cfg").is_file() && !is_repository(&path) {
                let is_standard =
                    |child: &String| VENV.contains(&child[entry.len()..].trim_end_matches('/'));
                let (standard, added): (Vec<_>, Vec<_>) =
                    children(git, &entry)?.into_iter().partition(is_standard);
                found.rebuilt.extend(standard);
                found.build_like.extend(added);
            } else if is_tagged_as_cache(&path) {
                found.rebuilt.push(entry);
            } else {
                found.build_like.push(entry);
            }
        } else if entry.ends_with('/') {
            entries.extend(children(git, &entry)?);
            found.repositories.extend(is_repository(&path).then_some(entry));
        } else {
            found.files.push(entry);
        }
    }
    found.files.sort();
    Ok(found)
}

/// A clone, a linked worktree or a bare repository. Some caches hold an empty `.git`.
pub fn is_repository(folder: &Path) -> bool {
    let git = folder.join(".git");
    let is_git_dir = |dir: &Path| dir.join("HEAD").is_file() && dir.join("objects").is_dir();
    is_git_dir(&git) || is_git_dir(folder) || starts_with(&git, "gitdir:")
}

/// The mark by which cargo and others declare a folder a cache.
fn is_tagged_as_cache(folder: &Path) -> bool {
    starts_with(&folder.join("CACHEDIR.TAG"), "Signature: 8a477f597d28d172789f06886806bc55")
}

fn starts_with(file: &Path, start: &str) -> bool {
    file.is_file()
        && matches!(files::read(file, start.len()), Ok(Some(bytes)) if bytes.starts_with(start.as_bytes()))
}

fn children(git: &Git, folder: &str) -> Result<Vec<String>> {
    let name = |child: std::fs::DirEntry| {
        let slash = if child.file_type()?.is_dir() { "/" } else { "" };
        Ok(format!("{folder}{}{slash}", child.file_name().display()))
    };
    files::list(&git.folder.join(folder))?.into_iter().map(name).collect()
}

fn at_any_depth(names: impl Iterator<Item = String>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for name in names {
        let glob = GlobBuilder::new(&format!("**/{name}")).literal_separator(true).build();
        set.add(glob.context("`disposable` in the config")?);
    }
    Ok(set.build()?)
}
