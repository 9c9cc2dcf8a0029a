//! Finding and reading a repository's boards.

use std::cmp::Reverse;
use std::path::Path;

use globset::GlobBuilder;

use super::checkout::Repo;
use super::kept::DISPLACED;
use crate::document::{Board, Problem, Source};
use crate::error::{Error, Result};
use crate::lane::{Lane, Run, TaskBoard, Watch};
use crate::sys::files;

impl Repo {
    /// The file as it is in the checkout.
    pub fn board_file(&self, path: &str) -> Result<Board> {
        self.parse_board(path, self.source(path)?)
    }

    /// As it runs.
    pub fn board(&self, path: &str) -> Result<Board> {
        let store = self.own.reading_store()?;
        if let Some(tasks) = store.watch(path)?.tasks {
            return Ok(Board::of_plan(path, &tasks.lane, &tasks.model));
        }
        let found = self.source(path)?;
        let Some(kept) = self.displaced(&store, path, path, found.as_ref())? else {
            return self.parse_board(path, found);
        };
        let mut board = self.parse_board(path, Some(Source::new(path, kept.text)))?;
        let message = "`git switch` or `git stash` has taken your version away; the board runs by that until you edit the file";
        board.problems.push(Problem::in_file(path, DISPLACED, message).warning());
        Ok(board)
    }

    fn parse_board(&self, path: &str, source: Option<Source>) -> Result<Board> {
        let missing = || Error::new(format!("there is no board at {path}")).next("check the path");
        Ok(Board::parse(source.ok_or_else(missing)?, &self.config.headings))
    }

    /// Tells whether a path from the root is one where boards are looked for.
    pub fn board_matcher(&self) -> Result<impl Fn(&str) -> bool> {
        let plans = &self.config.plans;
        let pattern = GlobBuilder::new(&plans.board_pattern).literal_separator(true).build()?;
        let pattern = (plans.board_pattern != "*").then(|| pattern.compile_matcher());
        Ok(move |path: &str| {
            let inner = path.strip_prefix(&plans.inside("")).and_then(|path| path.split_once('/'));
            inner.is_some_and(|(folder, file)| {
                file == plans.board_file
                    && pattern.as_ref().is_none_or(|pattern| pattern.is_match(folder))
            })
        })
    }

    /// Every board of the checkout, oldest first by name.
    pub fn boards(&self) -> Result<Vec<String>> {
        let (plans, is_board) = (&self.config.plans, self.board_matcher()?);
        let folders = files::list(&self.checkout().join(&plans.directory))?.into_iter();
        let mut boards: Vec<String> = folders
            .map(|folder| plans.board_in(&folder.file_name().to_string_lossy()))
            // One that cannot be looked at stays in, or an older one would be run in its place.
            .filter(|path| {
                is_board(path) && files::is_file(&self.checkout().join(path)) != Ok(false)
            })
            .collect();
        boards.sort();
        Ok(boards)
    }

    /// The task plans that have run alone, the latest first.
    fn task_boards(&self) -> Result<Vec<(String, TaskBoard)>> {
        let store = self.own.reading_store()?;
        let (watches, runs) = (store.starting_with::<Watch>("")?.into_iter(), store.all::<Run>()?);
        let mut boards: Vec<_> = watches.filter_map(|it| Some((it.0, it.1.tasks?))).collect();
        boards.sort_by_cached_key(|(board, _)| {
            Reverse(runs.iter().filter(|run| run.board == *board).map(|run| run.started_at).max())
        });
        Ok(boards)
    }

    /// The task plan that has run alone under this path, stub or lane.
    pub fn task_board(&self, name: &str) -> Result<Option<String>> {
        let (boards, file) = (self.task_boards()?, format!("PLAN-{name}.md"));
        let by_file =
            |path: &str| Path::new(path).ends_with(name) || Path::new(path).ends_with(&file);
        let found = (boards.iter().find(|it| it.0 == name))
            .or_else(|| boards.iter().find(|it| by_file(&it.0)))
            .or_else(|| boards.iter().find(|it| it.1.lane == name));
        Ok(found.map(|it| it.0.clone()))
    }

    /// The given board; else this lane's; else the newest; else the only one that has lanes, or has been run;
    /// else the latest task plan among those.
    pub fn find_board(&self, given: Option<&Path>) -> Result<String> {
        let plans = &self.config.plans;
        if let Some(given) = given {
            let (typed, by_name) = (self.relative(given)?, Path::new(&plans.directory).join(given));
            let is_name =
                !self.checkout().join(&typed).exists() && self.checkout().join(&by_name).is_dir();
            let path = if is_name { self.relative(&self.checkout().join(by_name))? } else { typed };
            if !files::is_there(&self.checkout().join(&path))?
                && let Some(plan) = self.task_board(&given.to_string_lossy())?
            {
                return Ok(plan);
            }
            let is_folder = self.checkout().join(&path).is_dir();
            return Ok(if is_folder {
                Path::new(&path).join(&plans.board_file).to_string_lossy().into()
            } else {
                path
            });
        }
        if let Some(board) =
            self.lane_here.as_ref().map(|lane| lane.board.clone()).or(self.boards()?.pop())
        {
            return Ok(board);
        }
        let store = self.own.reading_store()?;
        let (mut run, lanes) = (store.starting_with::<Watch>("")?, store.all::<Lane>()?);
        run.retain(|(board, _)| lanes.is_empty() || lanes.iter().any(|lane| lane.board == *board));
        let mut plans_run = self.task_boards()?;
        plans_run.retain(|(plan, _)| run.iter().any(|(board, _)| board == plan));
        // People delete a plan that is done with.
        plans_run
            .sort_by_key(|(plan, _)| files::is_there(&self.checkout().join(plan)) == Ok(false));
        match (&run[..], &plans_run[..]) {
            ([(board, _)], _) | (_, [(board, _), ..]) => Ok(board.clone()),
            _ => Err(Error::new(format!(
                "no board matches {}/{}/{}",
                plans.directory, plans.board_pattern, plans.board_file
            ))
            .next("write one, or name its path; `herdlane demo` shows an example")),
        }
    }
}
