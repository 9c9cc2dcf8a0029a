//! Finding the user's checkout, and what follows from its config.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::env::Env;
use super::folder::Folder;
use crate::agent::{Agent, LaneSetup, Setup};
use crate::config::{self, Config, Merge};
use crate::document::{MAX_BYTES, Problem, Source};
use crate::error::{Error, Result};
use crate::git::{Git, Listed, Refs};
use crate::lane::{Lane, Watch};
use crate::schedule::Base;
use crate::sys::files;
use crate::text;

#[derive(Clone, Debug)]
pub struct Repo {
    pub env: Env,
    pub common: PathBuf,
    pub own: Folder,
    /// The user's checkout, also when the command was given in a lane.
    pub git: Git,
    /// The lane that the command was given in.
    pub lane_here: Option<Lane>,
    pub config: Arc<Config>,
    pub config_warnings: Vec<Problem>,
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
        let own = Folder::inside(&location.common);
        let lanes: Vec<Lane> = own.reading_store()?.all()?;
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
                let mut usable = worktrees
                    .filter(|listed| !listed.bare && !listed.prunable && listed.branch.is_some());
                let found =
                    usable.find(|listed| lanes.iter().all(|lane| lane.worktree != listed.path));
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
            own,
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
        self.git = self.git.clone().signing_within(self.config.gate_timeout_s);
        Ok(())
    }

    /// Under the board's terms, and what its `run` was told on its command line.
    pub fn under(&self, watch: &Watch) -> Self {
        let mut config = match &watch.terms {
            Some(terms) => self.config.under(terms),
            None => Config::clone(&self.config),
        };
        config.base = watch.base.clone().or(config.base);
        config.max_repairs = watch.max_repairs.unwrap_or(config.max_repairs);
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
        Ok(Base { branch: branch.into(), commit: commit.clone(), reference })
    }

    pub fn current_base(&self) -> Result<Base> {
        self.base(&self.git.refs()?)
    }

    /// Every worktree. git trips over one that is only half registered, so this waits its turn.
    pub fn checkouts(&self) -> Result<Vec<Listed>> {
        self.own.take_turn("worktrees").and_then(|_turn| self.git.worktrees())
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

    /// What an agent is started with, in a lane or else in the checkout.
    pub fn setup(&self, lane: Option<&Lane>) -> Setup {
        let quoted = |path: &Path| text::quoted(&path.to_string_lossy());
        let (exe, common, at) =
            (quoted(&self.env.exe), quoted(&self.common), self.config.handover.at_tokens);
        let lane = lane.map(|lane| LaneSetup {
            folder: self.own.lane(&lane.name),
            shared: self.own.path().into(),
            env: self.worker_env(lane),
            exe: self.env.exe.clone(),
            hook: format!("{exe} hook --common {common} --at-tokens {at}"),
        });
        Setup { config: self.config.clone(), checkout: self.checkout().into(), lane }
    }

    /// The kind of agent that does the rows.
    pub fn agent(&self) -> &dyn Agent {
        self.env.agents.worker(&self.config)
    }
}
