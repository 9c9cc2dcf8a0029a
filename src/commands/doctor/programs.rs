//! The programs that herdlane works with, and their settings.

use crate::agent::Surroundings;
use crate::commands::preflight;
use crate::config::{Config, Merge};
use crate::diagnosis::{Diagnoses, Level, judge};
use crate::error::Result;
use crate::git::Git;
use crate::herdr::{self, Herdr};
use crate::repo::{Env, Repo};
use crate::sys::process;

pub fn examine(diagnoses: &mut Diagnoses, env: &Env, config: &Config) {
    let git = Git::at(&env.cwd).require_version();
    diagnoses.add("git", Level::Error, git.map_err(|error| error.or_next("install git")));
    let gh = process::version("gh", &env.path);
    let gh = gh.or_else(|error| match config.merge {
        Merge::Pr => {
            Err(error.next("install it (https://cli.github.com), or choose another merge mode"))
        }
        _ => Ok(format!("{}; only `merge: pr` needs it", error.cause)),
    });
    diagnoses.add("gh", Level::Error, gh);

    let herdr = preflight::require_herdr(env);
    let answers = herdr.is_ok();
    let herdr = herdr.map(|version| format!("{version} at {}", env.socket.display()));
    diagnoses.add("herdr", Level::Error, herdr);
    if !answers {
        return;
    }
    let toasts = herdr::shows_toasts(&env.herdr_config).and_then(|on| {
        let fix =
            format!("set delivery = \"herdr\" under [ui.toast] in {}", env.herdr_config.display());
        judge(!on, "on", "off, so alerts show only in the sidebar, status and top", fix)
    });
    diagnoses.add(
        "toasts",
        Level::Warning,
        toasts.map_err(|error| error.or_next("correct that file")),
    );
}

pub fn agent(
    diagnoses: &mut Diagnoses,
    env: &Env,
    config: &Config,
    repo: Option<&Repo>,
) -> Result<()> {
    let project = |repo: &Repo| -> Result<_> {
        let first = repo.git.worktrees()?.into_iter().next().filter(|listed| !listed.bare);
        Ok((first.map_or_else(|| repo.checkout().into(), |listed| listed.path), repo.setup(None)))
    };
    let project = repo.map(project).transpose()?;
    let surroundings = Surroundings {
        path: &env.path,
        herdr: Herdr::at(&env.socket).pid(),
        project: project.as_ref().map(|(folder, setup)| (&**folder, setup)),
    };
    env.agents.worker(config).examine(diagnoses, &surroundings);
    Ok(())
}
