//! What removing a worktree would lose.

use std::collections::BTreeSet;
use std::path::Path;

use super::placed::{self, Placed};
use super::{ignored, private, worktree};
use crate::error::Result;
use crate::git::Git;
use crate::lane::Lane;
use crate::repo::Repo;
use crate::sys::files;
use crate::text;

/// A file of the user's checkout is compared with its namesake up to this size.
const COMPARED: usize = 1 << 20;

/// One reason for each kind of thing that only this worktree has. Its branch is judged apart.
pub fn of(repo: &Repo, lane: &Lane) -> Result<Vec<String>> {
    let git = worktree::of(lane)?;
    let (_, uncommitted) = private::split(repo, lane, git.status()?.changes)?;
    let mut ignored = ignored::sort(repo, &git)?.files;
    let placed = placed::of(repo, lane)?;
    ignored.retain(|path| !is_replaceable(repo, lane, &placed, path));
    let (mut in_submodules, mut unpushed) = (Vec::new(), BTreeSet::new());
    look_into_submodules(repo, &git, "", &mut in_submodules, &mut unpushed)?;
    for (name, git_dir) in git.modules()? {
        unpushed.extend(git.has_unpushed(&git_dir)?.then_some(name));
    }
    let left_behind = git.left_behind()?.map(|commit| commit.short().into());
    let kinds = [
        ("uncommitted", uncommitted),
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
            git_dir if files::is_there(&git_dir)? => {
                unpushed.extend(inner.has_unpushed(&git_dir)?.then(|| name.clone()));
                look_into_submodules(repo, &inner, &format!("{name}/"), found, unpushed)?;
                [inner.status()?.changes, ignored::sort(repo, &inner)?.files, overlooked(&inner)?]
                    .concat()
            }
            // git shows nothing of what is put into a submodule that was never checked out.
            _ => {
                let entries = files::list(&inner.folder)?.into_iter();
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
