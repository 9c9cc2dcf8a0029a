//! The repository that a command works on: the user's checkout, its config, and herdlane's own folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobBuilder;

use super::Env;
use crate::config::{self, Config, Merge};
use crate::document::{Board, MAX_BYTES, Problem, Source};
use crate::error::{Error, Result};
use crate::git::{Git, Listed, Refs};
use crate::lane::{Lane, Watch};
use crate::schedule::Base;
use crate::store::Store;
use crate::sys::{Lock, files, wake};

#[derive(Clone, Debug)]
pub struct Repo {
    pub env: Env,
    pub common: PathBuf,
    /// The user's checkout, also when the command was given in a lane.
    pub git: Git,
    /// The lane that the command was given in.
    pub lane_here: Option<Lane>,
    pub config: Arc<Config>,
    pub config_warnings: Vec<Problem>,
}

/// herdlane's folder in a git common directory.
pub fn home(common: &Path) -> PathBuf {
    common.join("herdlane")
}

pub fn store_path(common: &Path) -> PathBuf {
    home(common).join("store.db")
}

pub fn ring(common: &Path) {
    wake::ring(&home(common).join("bells"));
}

impl Repo {
    pub fn discover(env: Env) -> Result<Self> {
        let mut repo = Self::locate(env)?;
        repo.reload_config()?;
        Ok(repo)
    }

    /// With the default config.
    pub fn locate(env: Env) -> Result<Self> {
        let location = Git::at(&env.cwd).locate()?;
        let lanes: Vec<Lane> = Store::read(&store_path(&location.common))?.all()?;
        let lane_here = lanes
            .iter()
            .find(|lane| {
                location.top.as_ref() == Some(&lane.worktree) && lane.checkout != lane.worktree
            })
            .cloned();
        let checkout = match lane_here.as_ref().map(|lane| lane.checkout.clone()).or(location.top) {
            Some(checkout) => checkout,
            None => {
                let worktrees = Git::at(&location.common).worktrees()?.into_iter();
                let mut own = worktrees
                    .filter(|listed| !listed.bare && !listed.prunable && listed.branch.is_some());
                let found =
                    own.find(|listed| lanes.iter().all(|lane| lane.worktree != listed.path));
                found
                    .ok_or_else(|| {
                        Error::new("this repository has no checkout")
                            .next("add one with `git worktree add`")
                    })?
                    .path
            }
        };
        Ok(Self {
            env,
            common: location.common,
            git: Git::at(checkout),
            lane_here,
            config: Arc::default(),
            config_warnings: Vec::new(),
        })
    }

    pub fn reload_config(&mut self) -> Result<()> {
        let (config, warnings) =
            self.source(config::FILE)?.as_ref().map(Config::parse).transpose()?.unwrap_or_default();
        (self.config, self.config_warnings) = (config.into(), warnings);
        Ok(())
    }

    /// With what the board's `run` was told on its command line.
    pub fn under(&self, watch: &Watch) -> Self {
        let mut config = Config::clone(&self.config);
        config.merge = watch.merge.unwrap_or(config.merge);
        config.agent.permission_mode =
            watch.permission_mode.clone().or(config.agent.permission_mode);
        Self { config: config.into(), ..self.clone() }
    }

    pub fn checkout(&self) -> &Path {
        &self.git.folder
    }

    /// A document of the user's checkout.
    pub fn source(&self, path: &str) -> Result<Option<Source>> {
        Ok(files::read(&self.checkout().join(path), MAX_BYTES)?
            .map(|bytes| Source::decode(path, &bytes))
            .transpose()?)
    }

    pub fn board(&self, path: &str) -> Result<Board> {
        let source = self.source(path)?.ok_or_else(|| {
            Error::new(format!("there is no board at {path}")).next("check the path")
        })?;
        Ok(Board::parse(source, &self.config.headings))
    }

    /// A path that the user typed, as a path from the repository's root.
    pub fn relative(&self, given: &Path) -> Result<String> {
        let typed = files::resolve(&self.env.cwd.join(given));
        let roots =
            self.lane_here.iter().map(|lane| lane.worktree.as_path()).chain([self.checkout()]);
        let inside = roots.filter_map(|root| typed.strip_prefix(root).ok());
        // Tables and messages print paths from the root, so those work from any folder.
        let from_root = Some(given).filter(|given| {
            given.components().all(|part| matches!(part, std::path::Component::Normal(_)))
        });
        let candidates: Vec<&Path> = inside.chain(from_root).collect();
        let found = candidates
            .iter()
            .find(|path| self.checkout().join(path).exists())
            .or(candidates.first());
        let outside = || {
            Error::new(format!("{} is outside {}", given.display(), self.checkout().display()))
                .next("run herdlane in its repository")
        };
        Ok(found.ok_or_else(outside)?.to_string_lossy().into_owned())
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
        let folders =
            fs::read_dir(self.checkout().join(&plans.directory)).into_iter().flatten().flatten();
        let mut boards: Vec<String> = folders
            .map(|folder| plans.board_in(&folder.file_name().to_string_lossy()))
            .filter(|path| is_board(path) && self.checkout().join(path).is_file())
            .collect();
        boards.sort();
        Ok(boards)
    }

    /// The given board; else this lane's; else the newest; else the only one that has been run.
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
        match &self.reading_store()?.starting_with::<Watch>("")?[..] {
            [(board, _)] => Ok(board.clone()),
            _ => Err(Error::new(format!(
                "no board matches {}/{}/{}",
                plans.directory, plans.board_pattern, plans.board_file
            ))
            .next("write one, or name its path; `herdlane demo` shows an example")),
        }
    }

    pub fn base(&self, refs: &Refs) -> Result<Base> {
        let unknown = |cause: String| {
            Error::new(cause)
                .next(format!("commit something there, or set `base` in {}", config::FILE))
        };
        let branch = self
            .config
            .base
            .as_deref()
            .or(refs.default_branch())
            .ok_or_else(|| unknown("there is no branch main or master".into()))?;
        let reference = match self.config.merge {
            Merge::Pr => refs.upstream(branch).ok_or_else(|| {
                Error::new(format!("no remote has {branch}"))
                    .next("push it, or choose another merge mode")
            })?,
            Merge::Ask | Merge::Auto => format!("refs/heads/{branch}"),
        };
        let commit = refs.commit(&reference).ok_or_else(|| match refs.upstream(branch) {
            Some(upstream) => Error::new(format!("there is no local branch {branch}"))
                .next(format!("git branch {branch} {upstream}")),
            None => unknown(format!("there is no branch {branch}")),
        })?;
        Ok(Base { branch: branch.into(), commit: commit.into(), reference })
    }

    pub fn current_base(&self) -> Result<Base> {
        self.base(&self.git.refs()?)
    }

    /// Every worktree. git trips over one that is only half registered, so this waits its turn.
    pub fn checkouts(&self) -> Result<Vec<Listed>> {
        self.take_turn("worktrees").and_then(|_turn| self.git.worktrees())
    }

    /// The folder that holds the lanes' worktrees.
    pub fn worktrees(&self) -> PathBuf {
        // In a bare repository's layout the checkout is called `main`, which says nothing.
        let named = if self
            .common
            .file_stem()
            .is_some_and(|stem| !stem.as_encoded_bytes().starts_with(b"."))
        {
            Some(&*self.common)
        } else {
            self.common.parent()
        };
        let name = named.and_then(Path::file_name).unwrap_or_default().to_string_lossy();
        let folder = self.config.worktrees.replace("{repo}", name.trim_end_matches(".git"));
        files::resolve(
            &folder
                .strip_prefix("~/")
                .map_or_else(|| self.checkout().join(&folder), |rest| self.env.home.join(rest)),
        )
    }

    /// What a lane's worker and `setup` get.
    pub fn worker_env(&self, lane: &Lane) -> BTreeMap<&'static str, String> {
        self.marks(lane)
            .into_iter()
            .chain(lane.port.map(|port| ("PORT", port.to_string())))
            .collect()
    }

    /// The variables by which a lane's processes are known.
    pub fn marks(&self, lane: &Lane) -> [(&'static str, String); 2] {
        [
            ("HERDLANE_LANE", lane.name.clone()),
            ("HERDLANE_BOARD", lane.checkout.join(&lane.board).to_string_lossy().into()),
        ]
    }

    pub fn store(&self) -> Result<Store> {
        Store::open(&store_path(&self.common))
    }

    pub fn reading_store(&self) -> Result<Store> {
        Store::read(&store_path(&self.common))
    }

    pub fn home(&self) -> PathBuf {
        home(&self.common)
    }

    pub fn lane_file(&self, lane: &str, name: &str) -> PathBuf {
        self.home().join("lanes").join(lane).join(name)
    }

    /// Held by whoever starts, prompts, stops or removes the lane.
    pub fn job_lock(&self, lane: &str) -> PathBuf {
        self.lane_file(lane, "job.lock")
    }

    /// Held by a batch worker while it runs.
    pub fn worker_lock(&self, lane: &str) -> PathBuf {
        self.lane_file(lane, "worker.lock")
    }

    pub fn merge_lock(&self) -> PathBuf {
        self.home().join("merge.lock")
    }

    pub fn watcher_lock(&self, board: &str) -> PathBuf {
        self.home().join("watchers").join(files::name_for(board))
    }

    pub fn is_watched(&self, board: &str) -> bool {
        Lock::holder(&self.watcher_lock(board)).is_some()
    }

    /// For one short step that two processes must not interleave.
    pub fn take_turn(&self, step: &str) -> Result<Lock> {
        Lock::wait(&self.home().join(format!("{step}.lock")))
    }

    /// Wakes the repository's watchers.
    pub fn ring(&self) {
        ring(&self.common);
    }
}
