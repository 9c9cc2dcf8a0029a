//! What would keep Claude Code from running in a lane.

use super::launch;
use super::program::{CHILD_SESSION, Claude, INSTALL, PROGRAM};
use super::settings::Settings;
use crate::agent::seam::Surroundings;
use crate::diagnosis::{Diagnoses, Level, judge};
use crate::error::{Error, Result};
use crate::sys::process;
use crate::text;

pub fn examine(claude: &Claude, diagnoses: &mut Diagnoses, here: &Surroundings) {
    if here.herdr.is_some_and(|pid| process::has_variable(pid, CHILD_SESSION) == Ok(true)) {
        let cause = format!(
            "herdr was started inside Claude Code: its panes inherit {CHILD_SESSION}, which can keep an agent from writing its transcript"
        );
        let fix = "run `herdr server stop`, and start herdr from a plain terminal";
        diagnoses.add("environment", Level::Warning, Err(Error::new(cause).next(fix)));
    }
    let version =
        |program, fix| process::version(program, here.path).map_err(|error| error.next(fix));
    diagnoses.add("claude", Level::Error, version(PROGRAM, INSTALL));
    let python = version("python3", "install it; herdr's Claude Code integration needs it");
    diagnoses.add("python3", Level::Warning, python);
    if let Err(error) = settings(claude, diagnoses, here) {
        diagnoses.add("settings", Level::Error, Err(error.or_next("correct that file")));
    }
}

fn settings(claude: &Claude, diagnoses: &mut Diagnoses, here: &Surroundings) -> Result<()> {
    let settings = Settings::read(&claude.home, &claude.state, here.project.map(|it| it.0))?;
    let integration = judge(
        !settings.reports_to_herdr(),
        "installed",
        "herdr's Claude Code integration is missing, so herdr cannot tell one chat from the next",
        "herdr integration install claude",
    );
    diagnoses.add("integration", Level::Warning, integration);
    for (file, outranks) in settings.ports() {
        let (level, effect) = match outranks {
            true => (Level::Error, "every lane gets in place of its own"),
            false => (Level::Warning, "a lane gets if its agent is started by hand"),
        };
        let cause = format!("{} sets a PORT, which {effect}", file.display());
        diagnoses.add("port", level, Err(Error::new(cause).next("remove env.PORT there")));
    }

    let Some((project, setup)) = here.project else { return Ok(()) };
    let answer = format!("run `claude` once in {}, and answer its question", project.display());
    let untrusted =
        "Claude Code does not trust this repository yet, so each lane would stop at a dialog";
    diagnoses.add(
        "trust",
        Level::Error,
        judge(!settings.is_trusted(), "trusted", untrusted, &answer),
    );
    let given = launch::users_settings(setup)?.unwrap_or_default();
    let servers = settings.unanswered_servers(&given);
    let unanswered =
        format!("each lane would stop to ask about {} of .mcp.json", text::some(&servers));
    diagnoses.add(
        "mcp",
        Level::Error,
        judge(!servers.is_empty(), "no open approval", unanswered, &answer),
    );
    Ok(())
}
