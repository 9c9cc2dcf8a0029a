//! `check`, `plans` and `lanes`.

use serde_json::json;

use super::args::{Check, Lanes, Plans};
use super::exit::{DONE, FAILED};
use super::{env, out};
use crate::commands::lane::refuse_workers;
use crate::document::Problem;
use crate::error::Result;
use crate::repo::{Env, Repo};
use crate::{commands, view};

pub fn check(env: Env, args: &Check) -> Result<u8> {
    let checked = commands::check::check(Repo::locate(env)?, &args.paths, args.base.as_deref())?;
    if args.json {
        out::json(&json!({"problems": checked.problems}))?;
    } else {
        out::styled(view::problems(&checked, env::style()));
    }
    Ok(if checked.problems.iter().any(Problem::is_error) { FAILED } else { DONE })
}

pub fn plans(repo: &Repo, args: &Plans) -> Result<()> {
    let plans = commands::plans::progress(repo, args.plan.as_slice())?;
    match plans.is_empty() {
        _ if args.json => out::json(&json!({"plans": plans}))?,
        true => out::line(format_args!(
            "there is no plan in {}; `/plan` writes one",
            repo.config.plans.directory
        )),
        false => out::line(view::plans(&plans, args.plan.is_some())),
    }
    Ok(())
}

pub fn lanes(repo: &Repo, args: &Lanes) -> Result<()> {
    if args.board.is_some() {
        refuse_workers(repo, "write a board")?;
    }
    let lanes = commands::plans::lanes(repo, &args.plan, args.board.as_deref())?;
    if args.json {
        return out::json(&lanes);
    }
    out::line(view::lanes(&lanes));
    Ok(())
}
