//! `herdlane plans` and `herdlane lanes`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::check::{self, PlanProgress, Proposal};
use crate::document::{Board, NewRows, Row, Source};
use crate::error::{Context, Error, Result};
use crate::lane::{Lane, Run};
use crate::plans::on_disk;
use crate::repo::Repo;
use crate::sys::files;

pub fn progress(repo: &Repo, paths: &[PathBuf]) -> Result<Vec<PlanProgress>> {
    let (mut library, store) = (on_disk::read(repo, paths)?, repo.own.reading_store()?);
    let mut runs: Vec<Run> = store.all()?;
    runs.retain(Run::is_live);
    on_disk::add_plans(repo, &mut library, |_| runs.iter().map(|run| run.plan.clone()).collect());
    Ok(check::progress(&library, &runs, &store.all()?, &repo.config))
}

#[derive(Serialize)]
pub struct Lanes {
    pub plan: String,
    /// The board that was written to.
    pub board: Option<String>,
    #[serde(flatten)]
    pub proposal: Proposal,
    /// The rows in Markdown, under the lanes heading.
    pub table: String,
    /// Other boards with rows for this plan.
    pub also_on: Vec<String>,
}

/// Proposes rows for a plan, and adds them to `board` if one is given.
pub fn lanes(repo: &Repo, plan: &Path, board: Option<&Path>) -> Result<Lanes> {
    let (path, config) = (repo.relative(plan)?, &repo.config);
    let target = board.map(|board| board_path(repo, board)).transpose()?;
    // The watcher writes ports into the same file.
    let _turn = target.as_ref().map(|_| repo.own.take_turn("board")).transpose()?;
    let existing = match &target {
        Some(target) if files::is_file(&repo.checkout().join(target))? => Some(target),
        _ => None,
    };
    let subjects: Vec<_> =
        [&path].into_iter().chain(existing).map(|path| repo.checkout().join(path)).collect();
    let library = on_disk::read(repo, &subjects)?;
    let plan = match library.plans.get(&path) {
        Some(plan) => plan.clone()?,
        None => return Err(Error::new(format!("{path} is no plan")).next("name a plan's file")),
    };
    let board = match &target {
        Some(target) => {
            Some(existing.map_or_else(|| Ok(titled(target, repo)), |_| repo.board(target))?)
        }
        None => None,
    };

    let others =
        || library.boards.iter().filter(|board| Some(&board.source.file) != target.as_ref());
    let is_own = |row: &&Row| row.plan.as_ref() == Some(&path);
    let planned = others()
        .flat_map(|board| &board.rows)
        .filter(|row| !is_own(row))
        .map(|row| row.lane.clone());
    let live = repo.own.reading_store()?.all::<Lane>()?.into_iter().map(|lane| lane.name);
    let taken: HashSet<_> = planned.chain(live).collect();
    let proposal = check::propose(&library, &plan, board.as_ref(), taken, config)?;

    let somewhere = config.plans.board_in("new");
    let rows = NewRows {
        rows: &proposal.rows,
        board: target.as_deref().unwrap_or(&somewhere),
        language: plan.language,
        headings: &config.headings,
    };
    if let Some(board) = board.as_ref().filter(|_| !proposal.rows.is_empty()) {
        let bytes = rows.added_to(board);
        verify(repo, &board.source.file, &bytes)?;
        files::write(&repo.checkout().join(&board.source.file), bytes)?;
    }
    let also_on = others().filter(|board| board.rows.iter().any(|row| is_own(&row)));
    let also_on = also_on.map(|board| board.source.file.clone()).collect();
    Ok(Lanes {
        plan: path.clone(),
        table: rows.section(),
        board: target.clone(),
        proposal,
        also_on,
    })
}

/// A board that exists, or a place where `run` will find a new one. A bare name is a folder among the plans.
fn board_path(repo: &Repo, given: &Path) -> Result<String> {
    let plans = &repo.config.plans;
    let mut path = PathBuf::from(repo.relative(given)?);
    if repo.checkout().join(&path).is_file() {
        return Ok(path.to_string_lossy().into());
    }
    if path.extension().is_none_or(|extension| extension != "md")
        && !path.ends_with(&plans.board_file)
    {
        if given.components().count() == 1 {
            path = Path::new(&plans.directory).join(given);
        }
        path.push(&plans.board_file);
    }
    let path = repo.relative(&repo.checkout().join(path))?;
    if repo.board_matcher()?(&path) {
        return Ok(path);
    }
    Err(Error::new(format!("a board at {path} would not be found"))
        .next(format!("choose a path that matches {}", plans.board_in(&plans.board_pattern))))
}

/// A new board, headed by its folder's name.
fn titled(path: &str, repo: &Repo) -> Board {
    let title = path.rsplit('/').nth(1).unwrap_or_default();
    Board::parse(Source::new(path, format!("# {title}\n")), &repo.config.headings)
}

/// Reads the result back: a damaged table could swallow the new rows, or pass a limit with them.
fn verify(repo: &Repo, path: &str, bytes: &[u8]) -> Result<()> {
    let board = Board::parse(Source::decode(path, bytes)?, &repo.config.headings);
    let mut problems = board.problems.iter().chain(board.rows.iter().flat_map(|row| &row.problems));
    problems
        .find(|problem| problem.is_error())
        .map_or(Ok(()), |problem| Err(problem.clone()).context("no row was added"))
}
