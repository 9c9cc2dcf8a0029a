//! Finding and reading a repository's boards.

use std::path::Path;

use globset::GlobBuilder;

use super::checkout::Repo;
use crate::document::Board;
use crate::error::{Error, Result};
use crate::lane::{Lane, Watch};
use crate::sys::files;

impl Repo {
    pub fn board(&self, path: &str) -> Result<Board> {
        if let Some(tasks) = self.own.reading_store()?.watch(path)?.tasks {
            return Ok(Board::of_plan(path, &tasks.lane, &tasks.model));
        }
        let source = self.source(path)?.ok_or_else(|| {
            Error::new(format!("there is no board at {path}")).next("check the path")
        })?;
        Ok(Board::parse(source, &self.config.headings))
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

    /// The given board; else this lane's; else the newest; else the only one that has lanes, or has been run.
    pub fn find_board(&self, given: Option<&Path>) -> Result<String> {
        let plans = &self.config.plans;
        if let Some(given) = given {
            let (typed, by_name) = (self.relative(given)?, Path::new(&plans.directory).join(given));
            let is_name =
                !self.checkout().join(&typed).exists() && self.checkout().join(&by_name).is_dir();
            let path = if is_name { self.relative(&self.checkout().join(by_name))? } else { typed };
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
        match &run[..] {
            [(board, _)] => Ok(board.clone()),
            _ => Err(Error::new(format!(
                "no board matches {}/{}/{}",
                plans.directory, plans.board_pattern, plans.board_file
            ))
            .next("write one, or name its path; `herdlane demo` shows an example")),
        }
    }
}
