//! `init`.

use serde_json::json;

use super::args::Init;
use super::exit::{DONE, FAILED};
use super::out;
use crate::commands::init::{self, Choices, KitFile};
use crate::commands::lane::refuse_workers;
use crate::error::Result;
use crate::kit::Standing;
use crate::repo::Repo;

pub fn init(mut repo: Repo, args: Init) -> Result<u8> {
    if args.check {
        return check(&repo, args.json);
    }
    refuse_workers(&repo, "set a project up")?;
    let choices =
        Choices { merge: args.merge, review: args.review, permission_mode: args.permission_mode };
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
