//! The repository: its config, its kit, and what dead lanes have left.

use std::collections::HashMap;

use crate::commands::init;
use crate::diagnosis::{Diagnoses, Level};
use crate::error::{Error, Result};
use crate::kit::Standing;
use crate::lane::{Lane, State};
use crate::observe::{Depth, Observer};
use crate::repo::Repo;
use crate::report::status::BoardStatus;
use crate::text;
use crate::workspace::branch;

pub fn examine(diagnoses: &mut Diagnoses, repo: &Repo) {
    let base = repo.git.require_identity().and_then(|()| repo.current_base());
    let base = base.map(|base| format!("{}, on {}", repo.checkout().display(), base.name()));
    diagnoses.add("repository", Level::Error, base);
    for warning in &repo.config_warnings {
        diagnoses.add("config", Level::Warning, Err(Error::new(warning).next("correct that line")));
    }
    diagnoses.add("kit", Level::Warning, kit(repo));
    let leftovers = leftovers(repo).unwrap_or_else(|error| vec![error]);
    if leftovers.is_empty() {
        diagnoses.add("leftovers", Level::Ok, Ok("none".into()));
    }
    leftovers.into_iter().for_each(|one| diagnoses.add("leftovers", Level::Warning, Err(one)));
}

fn kit(repo: &Repo) -> Result<String> {
    let kit = init::survey(repo)?;
    if kit.iter().all(|file| file.standing == Standing::Missing) {
        return Err(
            Error::new("not installed, so there is no /plan or /orchestrate").next("herdlane init")
        );
    }
    match &kit.iter().filter(|file| file.is_behind()).map(|file| &file.path).collect::<Vec<_>>()[..]
    {
        [] => Ok("current".into()),
        behind => Err(Error::new(format!("missing or outdated: {}", text::some(behind)))
            .next("herdlane init")),
    }
}

fn leftovers(repo: &Repo) -> Result<Vec<Error>> {
    let lanes: Vec<Lane> = repo.own.reading_store()?.all()?;
    let (mut found, mut reports) = (Vec::new(), HashMap::new());
    for lane in &lanes {
        let look = || {
            BoardStatus::take(&mut Observer::new(repo.clone(), lane.board.clone()), Depth::Decide)
        };
        found.extend(leftover(lane, reports.entry(&lane.board).or_insert_with(look)));
    }

    let worktrees = repo.git.worktrees()?;
    let [usual, fallback] = branch::PREFIXES.map(|prefix| format!("refs/heads/{prefix}"));
    let branches =
        repo.git.run(["for-each-ref", "--format=%(refname:lstrip=2)", &usual, &fallback])?;
    for branch in branches.lines().filter(|branch| lanes.iter().all(|lane| lane.branch != *branch))
    {
        let worktree = worktrees.iter().find(|listed| listed.branch.as_deref() == Some(branch));
        let path = worktree.map(|listed| text::quoted(&listed.path.to_string_lossy()));
        let remove = path.map(|path| format!("git worktree remove {path} && ")).unwrap_or_default();
        let fix = format!("if it is done with: {remove}git branch -d {}", text::quoted(branch));
        found.push(Error::new(format!("the branch {branch} belongs to no lane")).next(fix));
    }
    Ok(found)
}

fn leftover(lane: &Lane, report: &Result<BoardStatus>) -> Option<Error> {
    let name = &lane.name;
    let (cause, fix) = match (report, &lane.kept) {
        (_, Some(kept)) => {
            (format!("was kept: {}", kept.why), "see to that, then herdlane clean".into())
        }
        (Err(error), _) => (
            format!("is on a board that cannot be read: {}", error.cause),
            format!("bring the board back, or herdlane stop {name} and herdlane clean"),
        ),
        (Ok(report), _) => {
            let mut rows = report.rows.iter().filter(|row| row.lane == *name);
            match rows.rfind(|row| row.is_live()) {
                Some(_) if lane.prepared && !lane.worktree.exists() => (
                    format!("has lost {}", lane.worktree.display()),
                    format!("herdlane restart {name}"),
                ),
                Some(row) if row.state == State::NoAgent && !report.watched => {
                    ("has lost its worker, and no watcher runs".into(), report.run.clone())
                }
                _ if report.watched
                    || report
                        .rows
                        .iter()
                        .any(|row| row.lane == *name && row.state != State::Merged) =>
                {
                    return None;
                }
                _ => ("has nothing left to do".into(), "herdlane clean".into()),
            }
        }
    };
    Some(Error::new(format!("lane {name} {cause}")).next(fix))
}
