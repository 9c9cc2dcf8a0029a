//! `init`.

use clap::Args;
use serde_json::json;

use super::{DONE, FAILED, out};
use crate::config::{self, Merge};
use crate::error::Result;
use crate::kit::Standing;
use crate::ops::init::{self, Choices, KitFile};
use crate::ops::{Repo, control};

#[derive(Args)]
#[command(after_help = "Example: herdlane init --merge auto")]
pub struct Init {
    /// Write nothing; exit with 1 unless the kit is current
    #[arg(long, conflicts_with_all = ["merge", "permission_mode"])]
    check: bool,
    /// With --check: print JSON
    #[arg(long, requires = "check")]
    json: bool,
    /// Record in the config how rows land: ask, auto or pr
    #[arg(long, value_name = "MODE")]
    merge: Option<Merge>,
    /// Record in the config Claude Code's permission mode for the lanes, and let the coordinator answer and restart them
    #[arg(long, value_name = "MODE", value_parser = config::permission_mode)]
    permission_mode: Option<String>,
}

pub fn init(mut repo: Repo, args: Init) -> Result<u8> {
    if args.check {
        return check(&repo, args.json);
    }
    control::refuse_workers(&repo, "set a project up")?;
    let choices = Choices { merge: args.merge, permission_mode: args.permission_mode };
    init::configure(&mut repo, &choices)?.iter().for_each(out::line);
    let files = init::install(&repo)?;
    describe(&files, "wrote", "updated");
    // Only the first time, so that a rule which the user removes stays away.
    let is_first =
        files.iter().all(|file| matches!(file.standing, Standing::Missing | Standing::Foreign));
    let steering = choices.permission_mode.is_some();
    if is_first || steering {
        init::allow_commands(&repo, steering)?.iter().for_each(out::line);
    }
    if is_first {
        out::line(
            "next: commit these files, start Claude Code in a herdr pane, and type /plan and what you want built",
        );
    } else if files.iter().all(|file| file.standing == Standing::Current) {
        out::line("the kit is current");
    }
    Ok(DONE)
}

fn check(repo: &Repo, json: bool) -> Result<u8> {
    let files = init::survey(repo)?;
    let current = !files.iter().any(KitFile::is_behind);
    if json {
        out::json(&json!({"current": current, "files": files}))?;
    } else {
        describe(&files, "missing", "outdated");
        out::line(if current {
            "the kit is current"
        } else {
            "the kit is not current; run `herdlane init`"
        });
    }
    Ok(if current { DONE } else { FAILED })
}

fn describe(files: &[KitFile], missing: &str, outdated: &str) {
    for KitFile { path, standing, .. } in files {
        out::line(match standing {
            Standing::Current => continue,
            Standing::Missing => format!("{missing} {path}"),
            Standing::Outdated => format!("{outdated} {path}"),
            Standing::Edited => format!("kept {path}, which you have edited"),
            Standing::EditedOutdated => format!(
                "kept {path}, which you have edited; for the kit's newer text, move your edits to .claude/project/ and delete it"
            ),
            Standing::Foreign => {
                format!("kept {path}, which is your own; delete it to get the kit's")
            }
        });
    }
}
