//! The programs that herdlane works with, and their settings.

use std::time::Duration;

use super::{Findings, Level};
use crate::claude::{self, setup::Setup};
use crate::config::{Config, Merge};
use crate::error::{Context, Error, Result};
use crate::git::Git;
use crate::herdr::{self, Herdr};
use crate::ops::{Env, Repo, outfit, preflight};
use crate::sys::process;
use crate::text;

fn version(env: &Env, program: &str, install: &str) -> Result<String> {
    let ask = || {
        let path = process::find(program, &env.path).ok_or_else(|| Error::new("not on PATH"))?;
        let mut command = process::command(path, &env.cwd);
        let output = process::output_within(command.arg("--version"), b"", Duration::from_secs(20))
            .context("no answer to --version")?;
        let said =
            |bytes| text::line(String::from_utf8_lossy(bytes).lines().next().unwrap_or(""), 200);
        match output.status.success() {
            true => Ok(said(&output.stdout)),
            false => Err(Error::new(format!("--version fails: {}", said(&output.stderr)))),
        }
    };
    ask().map_err(|error| error.next(install))
}

/// An error if `wrong`, else `fine`.
fn judge(wrong: bool, fine: &str, cause: impl ToString, fix: impl ToString) -> Result<String> {
    if wrong { Err(Error::new(cause.to_string()).next(fix.to_string())) } else { Ok(fine.into()) }
}

pub fn examine(findings: &mut Findings, env: &Env, config: &Config) {
    let git = Git::at(&env.cwd).require_version();
    findings.add("git", Level::Error, git.map_err(|error| error.or_next("install git")));
    let gh =
        version(env, "gh", "install it (https://cli.github.com), or choose another merge mode");
    let gh = gh.or_else(|error| match config.merge {
        Merge::Pr => Err(error),
        _ => Ok(format!("{}; only `merge: pr` needs it", error.cause)),
    });
    findings.add("gh", Level::Error, gh);

    let herdr = preflight::require_herdr(env);
    let answers = herdr.is_ok();
    let herdr = herdr.map(|version| format!("{version} at {}", env.socket.display()));
    findings.add("herdr", Level::Error, herdr);
    if !answers {
        return;
    }
    let server = Herdr::at(&env.socket).pid();
    if server.is_some_and(|pid| process::has_variable(pid, claude::CHILD_SESSION)) {
        let cause = format!(
            "herdr was started inside Claude Code: its panes inherit {}, which can keep an agent from writing its transcript",
            claude::CHILD_SESSION
        );
        let fix = "run `herdr server stop`, and start herdr from a plain terminal";
        findings.add("environment", Level::Warning, Err(Error::new(cause).next(fix)));
    }
    let toasts = herdr::shows_toasts(&env.herdr_config).and_then(|on| {
        let fix =
            format!("set delivery = \"herdr\" under [ui.toast] in {}", env.herdr_config.display());
        judge(!on, "on", "off, so alerts show only in the sidebar, status and top", fix)
    });
    findings.add(
        "toasts",
        Level::Warning,
        toasts.map_err(|error| error.or_next("correct that file")),
    );
}

pub fn claude(findings: &mut Findings, env: &Env, repo: Option<&Repo>) {
    findings.add("claude", Level::Error, version(env, claude::PROGRAM, claude::INSTALL));
    let python = version(env, "python3", "install it; herdr's Claude Code integration needs it");
    findings.add("python3", Level::Warning, python);
    if let Err(error) = settings(findings, env, repo) {
        findings.add("settings", Level::Error, Err(error.or_next("correct that file")));
    }
}

fn settings(findings: &mut Findings, env: &Env, repo: Option<&Repo>) -> Result<()> {
    let main = |repo: &Repo| -> Result<_> {
        let first = repo.git.worktrees()?.into_iter().next().filter(|listed| !listed.bare);
        Ok(first.map_or_else(|| repo.checkout().into(), |listed| listed.path))
    };
    let project = repo.map(main).transpose()?;
    let setup = Setup::read(&env.claude_home, &env.claude_state, project.as_deref())?;
    let integration = judge(
        !setup.reports_to_herdr(),
        "installed",
        "herdr's Claude Code integration is missing, so herdr cannot tell one chat from the next",
        "herdr integration install claude",
    );
    findings.add("integration", Level::Warning, integration);
    for (file, outranks) in setup.ports() {
        let (level, effect) = match outranks {
            true => (Level::Error, "every lane gets in place of its own"),
            false => (Level::Warning, "a lane gets if its agent is started by hand"),
        };
        let cause = format!("{} sets a PORT, which {effect}", file.display());
        findings.add("port", level, Err(Error::new(cause).next("remove env.PORT there")));
    }

    let Some((repo, project)) = repo.zip(project) else { return Ok(()) };
    let answer = format!("run `claude` once in {}, and answer its question", project.display());
    let untrusted =
        "Claude Code does not trust this repository yet, so each lane would stop at a dialog";
    findings.add("trust", Level::Error, judge(!setup.is_trusted(), "trusted", untrusted, &answer));
    let given = outfit::users_settings(repo)?.0.unwrap_or_default();
    let servers = setup.unanswered_servers(&given);
    let unanswered =
        format!("each lane would stop to ask about {} of .mcp.json", text::some(&servers));
    findings.add(
        "mcp",
        Level::Error,
        judge(!servers.is_empty(), "no open approval", unanswered, &answer),
    );
    Ok(())
}
