//! Reads boards and plans as they lie on disk, for `check`, `plans` and `lanes`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::cache::ReadPlan;
use super::file;
use super::tasks::{find, rows};
use crate::check::Library;
use crate::document::tasks::Names;
use crate::document::{Board, Heading, Plan, Source};
use crate::error::{Error, Result};
use crate::git::Git;
use crate::repo::Repo;
use crate::sys::{self, files};
use crate::{config, schedule};

/// Where plans are read: a lane sees its own ticks.
pub fn folder(repo: &Repo) -> &Path {
    repo.lane_here.as_ref().map_or(repo.checkout(), |lane| &lane.worktree)
}

/// The repository with the checkout from which the task plan at `path` is read here: a lane's, if it has the file.
pub fn holder(repo: &Repo, path: &str) -> Repo {
    let here = Some(folder(repo)).filter(|here| here.join(path).exists());
    Repo { git: Git::at(here.unwrap_or(repo.checkout())), ..repo.clone() }
}

/// The given files and folders or, with none, every plan and board.
pub fn read(repo: &Repo, given: &[PathBuf]) -> Result<Library> {
    let plans = &repo.config.plans;
    let mut boards: BTreeSet<String> = repo.boards()?.into_iter().collect();
    let (mut named, mut found) = (BTreeSet::new(), BTreeSet::new());
    for given in given {
        match repo.relative(given)? {
            path if folder(repo).join(&path).is_dir() => {
                let inside = Path::new(&plans.directory).starts_with(&path);
                found.extend(markdown_in(repo, if inside { &plans.directory } else { &path }, 2)?);
            }
            path if path == config::FILE => {}
            path if boards.contains(&path) || folder(repo).join(&path).exists() => {
                _ = named.insert(path)
            }
            path => return Err(Error::new(format!("there is no {path}")).next("check the path")),
        }
    }
    if given.is_empty() {
        found.extend(markdown_in(repo, &plans.directory, 2)?.into_iter().chain(boards.clone()));
        let folders = find::folder(repo).into_iter().chain([String::new()]);
        let beside: Vec<_> =
            folders.map(|folder| markdown_in(repo, &folder, 1)).collect::<Result<_>>()?;
        let is_plan =
            |path: &String| Names::of(path).plan() == *path && Names::of(path).tracker() != *path;
        found.extend(beside.into_iter().flatten().filter(is_plan));
    }
    // A tracker and a prerequisites file are checked with their plan.
    let owners = |paths: BTreeSet<String>| -> BTreeSet<String> {
        let owner = |path: &String| {
            Some(Names::of(path).plan()).filter(|it| folder(repo).join(it).exists())
        };
        paths.into_iter().map(|path| owner(&path).unwrap_or(path)).collect()
    };
    let (named, found) = (owners(named), owners(found));

    let mut library = Library { subjects: &named | &found, ..Library::default() };
    add_plans(repo, &mut library, |library| &library.subjects - &boards);
    library.plans.retain(|path, plan| {
        let Ok(plan) = plan else { return true };
        let is_board = Path::new(path).ends_with(&plans.board_file) || has_lanes(repo, plan);
        // Notes and indexes lie among the plans too.
        let is_plan = !plan.phases.is_empty()
            || (!is_board && (named.contains(path) || plan.is_tasks || is_damaged(plan)));
        if is_board {
            boards.insert(path.clone());
        } else if !is_plan {
            library.subjects.remove(path);
        }
        is_plan
    });
    library.boards = sys::map_parallel(&Vec::from_iter(boards), |path| board(repo, path));
    let rows = library.boards.iter().filter(|board| library.subjects.contains(&board.source.file));
    let linked: Vec<_> =
        rows.flat_map(|board| &board.rows).filter_map(|row| row.plan.clone()).collect();
    library.subjects.extend(linked.iter().cloned());
    add_plans(repo, &mut library, |_| linked.into_iter().collect());
    add_plans(repo, &mut library, |library| referred_to(repo, library));
    Ok(library)
}

fn has_lanes(repo: &Repo, plan: &Plan) -> bool {
    plan.headings.contains(&Heading::Lanes)
        && (plan.phases.is_empty()
            || !Board::parse(plan.source.clone(), &repo.config.headings).rows.is_empty())
}

/// Whether something may hide its phases.
fn is_damaged(plan: &Plan) -> bool {
    plan.problems.iter().any(|problem| problem.is_error() && problem.code != "no-phases")
}

/// Every place where a plan may be that the subjects' cells name.
fn referred_to(repo: &Repo, library: &Library) -> BTreeSet<String> {
    let loose = Board::of_plans(library.subject_plans().map(|plan| plan.source.file.clone()));
    let boards =
        library.boards.iter().filter(|board| library.subjects.contains(&board.source.file));
    boards
        .chain([&loose])
        .flat_map(|board| schedule::wanted_plans(board, &library.plans, &repo.config))
        .collect()
}

/// Reads those of the wanted plans that the library lacks.
pub fn add_plans(
    repo: &Repo,
    library: &mut Library,
    wanted: impl FnOnce(&Library) -> BTreeSet<String>,
) {
    let paths: Vec<_> =
        wanted(library).into_iter().filter(|path| !library.plans.contains_key(path)).collect();
    let plans = sys::map_parallel(&paths, |path| plan(repo, path));
    library.plans.extend(paths.into_iter().zip(plans));
}

fn plan(repo: &Repo, path: &str) -> ReadPlan {
    let source = file::required(folder(repo), path);
    // The ticks are in the user's checkout, and hold for a lane's copy until the lane edits that.
    let is_edited = repo.lane_here.is_some()
        && repo.source(path).ok().flatten().as_ref() != source.as_ref().ok();
    let own = is_edited.then(|| holder(repo, path));
    let of_tasks = rows::plan(own.as_ref().unwrap_or(repo), path, source.as_ref().ok(), |_| {
        Ok(Default::default())
    });
    of_tasks.unwrap_or_else(|| Ok(Plan::parse(source?, &repo.config.headings).into()))
}

/// One that cannot be read has no rows, and the cause as its problem.
fn board(repo: &Repo, path: &str) -> Board {
    match file::required(repo.checkout(), path) {
        Ok(source) => Board::parse(source, &repo.config.headings),
        Err(problem) => {
            Board { source: Source::new(path, ""), problems: vec![problem], ..Board::default() }
        }
    }
}

fn markdown_in(repo: &Repo, path: &str, depth: usize) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for entry in files::list(&folder(repo).join(path))? {
        let name = entry.file_name().to_string_lossy().into_owned();
        let inner = if matches!(path, "" | ".") { name.clone() } else { format!("{path}/{name}") };
        match entry.path() {
            _ if name.starts_with('.') => {}
            // Reading says what is wrong with one that cannot be looked at.
            file if name.to_ascii_lowercase().ends_with(".md")
                && files::is_file(&file) != Ok(false) =>
            {
                found.push(inner)
            }
            folder if depth > 1 && folder.is_dir() => {
                found.extend(markdown_in(repo, &inner, depth - 1)?)
            }
            _ => {}
        }
    }
    Ok(found)
}
