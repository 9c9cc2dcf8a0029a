//! `herdlane check`: the documents on disk, held against the base's.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::check::{self, Library};
use crate::commit::CommitId;
use crate::config::{self, Config};
use crate::document::{MAX_BYTES, Plan, Problem, Source};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::plans::on_disk;
use crate::plans::tasks::{Tracker, find};
use crate::repo::Repo;
use crate::sys::{self, files};

#[derive(Default)]
pub struct Checked {
    pub problems: Vec<Problem>,
    pub library: Library,
    pub config: Option<Source>,
}

/// `repo` comes without its config, so that a fault in that is a problem like any other.
pub fn check(mut repo: Repo, paths: &[PathBuf], base: Option<&str>) -> Result<Checked> {
    let mut checked = Checked::default();
    if let Some(bytes) = files::read(&repo.checkout().join(config::FILE), MAX_BYTES)? {
        let source = Source::decode(config::FILE, &bytes);
        match source.and_then(|source| Config::parse(checked.config.insert(source))) {
            Ok((config, warnings)) => (repo.config, checked.problems) = (config.into(), warnings),
            Err(problem) => return Ok(Checked { problems: vec![problem], ..checked }),
        }
    }
    checked.problems.extend(find::settings(&repo).err());
    // git works while the documents are read and related.
    let (fork, library) = sys::both(|| fork_point(&repo, base), || on_disk::read(&repo, paths));
    let (fork, library) = (fork?, library?);
    let plans: Vec<&Plan> = library.subject_plans().collect();
    let (before, relations) = sys::both(
        || versions(&repo.git, fork.as_deref(), &plans),
        || check::relations(&library, &repo.config),
    );
    let before = before?;
    let own = sys::map_parallel(&plans, |plan| {
        document(&repo, plan, before.get(plan.source.file.as_str()))
    });
    let problems = checked.problems.into_iter().chain(relations).chain(own.into_iter().flatten());
    Ok(Checked { problems: check::sorted(problems.collect()), library, config: checked.config })
}

/// The problems of one plan of either kind. `before`: its bytes on the base.
fn document(repo: &Repo, plan: &Plan, before: Option<&Vec<u8>>) -> Vec<Problem> {
    let source = &plan.source;
    if plan.is_tasks {
        let repo = &on_disk::holder(repo, &source.file);
        return Tracker::read(repo, &source.file)
            .and_then(|tracker| {
                find::problems(repo, &tracker)
                    .map_err(|error| Problem::in_file(&source.file, "unreadable", error.cause))
            })
            .unwrap_or_else(|problem| vec![problem]);
    }
    // git may store other line ends than it checks out.
    let is_same = |bytes: &&Vec<u8>| {
        **bytes == source.text.as_bytes()
            || Source::decode(&source.file, bytes)
                .is_ok_and(|old| old.text.lines().eq(source.text.lines()))
    };
    if before.filter(is_same).is_some() {
        return check::plan(plan, Some(plan), &repo.config);
    }
    let before =
        before.and_then(|bytes| Plan::decode(&source.file, bytes, &repo.config.headings).ok());
    check::plan(plan, before.as_ref(), &repo.config)
}

/// Where the work in this folder left the base. `None` before the first commit.
fn fork_point(repo: &Repo, given: Option<&str>) -> Result<Option<CommitId>> {
    let git = Git::at(on_disk::folder(repo));
    let base = match given {
        Some(given) => git.commit(given)?.ok_or_else(|| {
            Error::new(format!("git knows no commit {given}")).next("fetch it, or correct --base")
        }),
        None => repo
            .current_base()
            .map(|base| base.commit)
            .map_err(|error| error.next(format!("set `base` in {}, or give --base", config::FILE))),
    };
    match base.and_then(|base| Ok(git.merge_base(&base, "HEAD")?.unwrap_or(base))) {
        Err(_) if given.is_none() && git.commit("HEAD")?.is_none() => Ok(None),
        fork => fork.map(Some),
    }
}

/// The plans' bytes in a commit. Two git calls serve them all.
fn versions<'a>(
    git: &Git,
    commit: Option<&str>,
    plans: &[&'a Plan],
) -> Result<HashMap<&'a str, Vec<u8>>> {
    let Some(commit) = commit else { return Ok(HashMap::new()) };
    let paths = || plans.iter().map(|plan| plan.source.file.as_str());
    let blobs =
        git.blob_ids(&paths().map(|path| format!("{commit}:{path}")).collect::<Vec<_>>())?;
    let (paths, ids): (Vec<_>, Vec<_>) = paths()
        .zip(&blobs)
        .filter_map(|(path, blob)| {
            blob.as_ref().filter(|(_, size)| *size <= MAX_BYTES).map(|(id, _)| (path, id.as_str()))
        })
        .unzip();
    Ok(paths.into_iter().zip(git.blobs(&ids)?).collect())
}
