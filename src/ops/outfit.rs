//! What Claude Code is started with in a lane.

use std::path::{Path, PathBuf};

use super::Repo;
use crate::claude::launch;
use crate::error::{Context, Result};
use crate::lane::Lane;
use crate::sys::files;
use crate::{kit, text};

/// The `--settings` among `agent.args`, and the other arguments.
pub(super) fn users_settings(repo: &Repo) -> Result<(Option<serde_json::Value>, Vec<String>)> {
    let (users, extra) = launch::split_settings(&repo.config.agent.args);
    let read = |given: String| -> Result<_> {
        let text = if given.trim_start().starts_with('{') {
            given
        } else {
            std::fs::read_to_string(repo.checkout().join(given))?
        };
        Ok(serde_json::from_str(&text)?)
    };
    let users = users.map(read).transpose().context("cannot read the --settings of agent.args")?;
    Ok((users, extra))
}

/// A lane's settings and skills, as files: they reach it whether or not the kit is committed.
pub struct Outfit {
    settings: PathBuf,
    plugin: PathBuf,
    extra: Vec<String>,
}

impl Outfit {
    pub fn write(repo: &Repo, lane: &Lane, hooks: bool) -> Result<Self> {
        let (users, extra) = users_settings(repo)?;
        let quoted = |path: &Path| text::quoted(&path.to_string_lossy());
        let hook = format!(
            "{} hook --common {} --at-tokens {}",
            quoted(&repo.env.exe),
            quoted(&repo.common),
            repo.config.handover.at_tokens
        );
        let outfit = Self {
            settings: repo.lane_file(&lane.name, "settings.json"),
            plugin: repo.home().join("plugin"),
            extra,
        };
        files::write(
            &outfit.settings,
            launch::settings(users, &repo.worker_env(lane), hooks.then_some(&hook))?.to_string(),
        )?;

        let _turn = repo.take_turn("plugin")?;
        kit::plugin(&repo.config)?
            .iter()
            .try_for_each(|(path, text)| files::write(&outfit.plugin.join(path), text))?;
        // Claude Code puts a plugin's `bin` on the PATH of its commands.
        let link = outfit.plugin.join("bin/herdlane");
        if std::fs::read_link(&link).ok().as_ref() != Some(&repo.env.exe) {
            let _ = std::fs::remove_file(&link);
            files::make_parent(&link)
                .and_then(|_| std::os::unix::fs::symlink(&repo.env.exe, &link))?;
        }
        Ok(outfit)
    }

    pub fn flags<'a>(&'a self, repo: &'a Repo, model: &'a str) -> launch::Flags<'a> {
        launch::Flags {
            model,
            settings: &self.settings,
            plugin: &self.plugin,
            permission_mode: repo.config.agent.permission_mode.as_deref(),
            extra: &self.extra,
        }
    }
}
