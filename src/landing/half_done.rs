//! A fast-forward of the user's checkout that can be taken back if it breaks off, as on a full disk or in a power cut.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Context, Error, Result};
use crate::git::{Change, Git};
use crate::repo::Repo;
use crate::sys::{files, process};

/// On disk from just before git starts until the checkout is whole again.
#[derive(Serialize, Deserialize)]
struct Intent {
    from: String,
    to: String,
    /// The files that git is to change, as they were.
    stamps: BTreeMap<String, Option<[i64; 3]>>,
}

fn record(repo: &Repo, git: &Git) -> PathBuf {
    repo.own.path().join("advancing").join(files::name_for(&git.folder.to_string_lossy()))
}

fn stamp(path: &Path) -> Option<[i64; 3]> {
    path.symlink_metadata().ok().map(|meta| [meta.len() as i64, meta.mtime(), meta.mtime_nsec()])
}

pub fn fast_forward(repo: &Repo, git: &Git, from: &str, to: &str) -> Result<()> {
    let stamped = |path: String| (path.clone(), stamp(&git.folder.join(path)));
    let stamps = git.changed(from, to)?.into_iter().map(stamped).collect();
    let (record, intent) = (record(repo, git), Intent { from: from.into(), to: to.into(), stamps });
    files::write(&record, serde_json::to_vec(&intent)?)?;
    match git.fast_forward(to) {
        // Unless it was the `post-merge` hook that hung.
        Err(error) if !git.head().is_ok_and(|head| *head == *to) => {
            // If there is no room for this either, the next attempt does it.
            let _ = take_back(repo, git);
            Err(error)
        }
        _ => {
            let _ = fs::remove_file(record);
            Ok(())
        }
    }
}

/// Puts back the files that an unfinished `fast_forward` has written, and no others.
pub fn take_back(repo: &Repo, git: &Git) -> Result<()> {
    let record = record(repo, git);
    let Some(intent) = files::read_json::<Intent>(&record)? else { return Ok(()) };
    // Before `HEAD` is read: the git of a killed herdlane goes on, and may yet move it.
    let is_at_it = |git: &process::Running| {
        ["--ff-only", &intent.to].iter().all(|word| git.words.iter().any(|its| its == word))
    };
    let runs = process::named("git", &git.folder)?.iter().any(is_at_it);
    if git.commit(&intent.to)?.is_some() && !git.is_ancestor(&intent.to, "HEAD")? {
        if runs {
            return Err(Error::new(format!(
                "an earlier merge still runs in {}",
                git.folder.display()
            )));
        }
        // The file system's clock, by which the locks are dated too.
        let meta = record.metadata()?;
        git.clear_stale_locks(meta.mtime() * 1000 + meta.mtime_nsec() / 1_000_000)?;
        restore(git, &intent).context("cannot take back a merge that broke off")?;
    }
    Ok(fs::remove_file(record)?)
}

fn restore(git: &Git, intent: &Intent) -> Result<()> {
    let (mut added, mut others) = (Vec::new(), Vec::new());
    for change in git.changes(&intent.from, &intent.to)? {
        let now = stamp(&git.folder.join(&change.path));
        if intent.stamps.get(&change.path).is_some_and(|was| *was != now) && is_gits(git, &change)?
        {
            drop_if_cut_off(git, &change)?;
            if change.blobs[0].is_none() { &mut added } else { &mut others }.push(change.path);
        }
    }
    // First, since a folder of added files may stand where a file was.
    git.discard(&added)?;
    // git would delete whatever is in the way of a file. An empty folder may go.
    others.retain(|path| {
        let is_folder = |path: &Path| path.symlink_metadata().ok().map(|meta| meta.is_dir());
        let (file, mut above) = (git.folder.join(path), Path::new(path).ancestors().skip(1));
        above.all(|folder| is_folder(&git.folder.join(folder)) != Some(false))
            && (is_folder(&file) != Some(true) || fs::remove_dir(file).is_ok())
    });
    git.discard(&others)
}

/// On a full disk, that makes the room which git needs to put anything back.
fn drop_if_cut_off(git: &Git, Change { path, blobs: [_, new], .. }: &Change) -> Result<()> {
    let file = git.folder.join(path);
    if file.symlink_metadata().is_ok_and(|meta| meta.is_file())
        && git.hash_files(std::slice::from_ref(path))?.pop() != *new
    {
        fs::remove_file(file)?;
    }
    Ok(())
}

/// Whether the file holds nothing but the incoming version or its beginning, and nobody has staged or committed another.
fn is_gits(git: &Git, Change { path, blobs: [old, new], .. }: &Change) -> Result<bool> {
    let staged = git.blob_id(":0", path)?;
    if old == new || git.blob_id("HEAD", path)? != *old || (staged != *old && staged != *new) {
        return Ok(false);
    }
    let file = git.folder.join(path);
    if !files::is_there(&file)? {
        return Ok(true);
    }
    let kind = file.symlink_metadata()?.file_type();
    Ok(match new {
        Some(new) if kind.is_symlink() => git.hash_link(path)? == *new,
        Some(new) if kind.is_file() => git.checked_out(new, path)?.starts_with(&fs::read(file)?),
        Some(_) => false,
        None => kind.is_dir(),
    })
}
