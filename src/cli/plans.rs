//! `check`, `plans` and `lanes`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;

use super::{DONE, FAILED, env, out};
use crate::document::Problem;
use crate::error::Result;
use crate::ops::{self, Env, Repo, control};
use crate::view;

#[derive(Args)]
#[command(after_help = "Example: herdlane check docs/plans/2027-01/board.md --base origin/main")]
pub struct Check {
    /// Plans, boards or folders. Default: all plans and boards
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// What a plan counts as changed from. Default: the base branch
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane plans docs/plans/2027-01-02-shop.md")]
pub struct Plans {
    /// A plan, or a board for its plans. Default: all plans
    plan: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Args)]
#[command(after_help = "Example: herdlane lanes docs/plans/2027-01-02-shop.md --board 2027-01")]
pub struct Lanes {
    plan: PathBuf,
    /// Add the rows to this board, which is created if need be: its path, or its folder's name
    #[arg(long)]
    board: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn check(env: Env, args: &Check) -> Result<u8> {
    let checked = ops::check::check(Repo::locate(env)?, &args.paths, args.base.as_deref())?;
    if args.json {
        out::json(&json!({"problems": checked.problems}))?;
    } else {
        out::styled(view::problems(&checked, env::style()));
    }
    Ok(if checked.problems.iter().any(Problem::is_error) { FAILED } else { DONE })
}

pub fn plans(repo: &Repo, args: &Plans) -> Result<()> {
    let plans = ops::plans::progress(repo, args.plan.as_slice())?;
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
        control::refuse_workers(repo, "write a board")?;
    }
    let lanes = ops::plans::lanes(repo, &args.plan, args.board.as_deref())?;
    if args.json {
        return out::json(&lanes);
    }
    out::line(view::lanes(&lanes));
    Ok(())
}
