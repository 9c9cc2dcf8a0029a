//! From the arguments to the command that they name.

use std::io::Read;
use std::process::ExitCode;

use clap::Parser;

use super::args::{Cli, Command};
use super::exit::{DONE, FAILED};
use super::open::{open, open_as_operator};
use super::{
    boards, diagnostics, doctor, env, handover, init, look, out, plans, plugin, run, tasks, top,
};
use crate::commands::{approve, ask, clean, diff, merge, reject, restart, send};
use crate::config::Config;
use crate::error::Result;
use crate::repo::{Env, Folder, Repo};
use crate::view;
use crate::worker::{batch, child, signals};

pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let progress = doing(&command).and_then(out::Progress::start);
    let outcome = env::read().and_then(|env| {
        let start = |level: String| diagnostics::start(&level, &env.machine_state.join("logs"));
        let _span = env::log_level()
            .map(start)
            .and_then(|span| span.inspect_err(|error| out::warning(error)).ok());
        execute(command, env).inspect_err(|error| tracing::warn!(%error, "the command has failed"))
    });
    drop(progress);
    ExitCode::from(outcome.inspect_err(out::error).unwrap_or(FAILED))
}

/// What to show while a command is silent. A watcher's history is its own progress.
fn doing(command: &Command) -> Option<&'static str> {
    Some(match command {
        Command::Doctor { gate: true, .. } => "trying the gate",
        Command::Status { .. }
        | Command::Diff { .. }
        | Command::Summary(_)
        | Command::Doctor { .. } => "looking",
        Command::Check(_) | Command::Plans(_) | Command::Lanes(_) => "reading",
        Command::Tasks(_) => "working",
        Command::Run(args) if args.dry_run || args.detach => "looking",
        Command::Handover(args) if args.foreground => "handing over",
        Command::Wait(_) => "waiting until a row needs a person",
        Command::Send { .. } => "sending",
        Command::Merge { .. } => "merging",
        Command::Stop { .. } => "stopping",
        Command::Restart { .. } => "restarting",
        Command::Clean { .. } => "cleaning",
        _ => return None,
    })
}

fn execute(command: Command, env: Env) -> Result<u8> {
    match command {
        Command::Run(args) => {
            return run::run(
                if args.dry_run { open(env)? } else { open_as_operator(env, "run a board")? },
                &args,
            );
        }
        Command::Demo { headless } => return run::demo(&env, headless),
        Command::Handover(args) => return handover::handover(env, args),
        Command::Status { rows, all: true, fresh } => {
            return boards::status(&open(env)?, rows.json, fresh);
        }
        Command::Status { rows, fresh, .. } => look::status(open(env)?, &rows, fresh)?,
        Command::Doctor { gate, json } => return doctor::doctor(&env, gate, json),
        Command::Top(args) => top::top(open(env)?, &args, false)?,
        Command::Plugin(command) => plugin::plugin(env, &command)?,
        Command::Summary(args) => boards::summary(open(env)?, &args)?,
        Command::Completions { shell } => out::completions(shell),
        Command::Wait(args) => return look::wait(open(env)?, &args),
        Command::Log(args) => look::log(&open(env)?, &args)?,
        Command::Brief { lane, json } => look::brief(Repo::discover(env)?, lane.as_deref(), json)?,
        Command::Ask { text } => out::line(ask::ask(&Repo::discover(env)?, &text.join(" "))?),
        Command::Send { lane, text } => {
            out::line(send::send(&open_as_operator(env, "send")?, &lane, &text.join(" "))?)
        }
        Command::Approve { name, board, plan } => {
            let repo = open_as_operator(env, "approve")?;
            let plan = plan.map(|plan| repo.relative(&plan)).transpose()?;
            let approval = approve::approve(
                &repo,
                &repo.find_board(board.as_deref())?,
                &name.join(" "),
                plan.as_deref(),
            )?;
            out::line(format_args!("approved “{}” of {}", approval.name, approval.plan));
        }
        Command::Diff { lane, json } => {
            let diff = diff::diff(&open(env)?, &lane)?;
            out::either(json, &diff, || view::diff(&diff))?
        }
        Command::Reject { lane, text } => {
            out::line(reject::reject(&open_as_operator(env, "reject")?, &lane, &text.join(" "))?)
        }
        Command::Merge { lane, accept } => {
            let repo = open_as_operator(env, "merge")?;
            let removal = merge::merge(&repo, &lane, accept, &mut |landed| out::line(landed))?;
            removal.iter().for_each(|removal| out::line(view::removal(removal, false)));
        }
        Command::Stop { lane, board } => {
            return run::stop(&open_as_operator(env, "stop lanes")?, lane, board.as_deref());
        }
        Command::Restart { lane } => {
            out::line(restart::restart(&open_as_operator(env, "restart lanes")?, &lane)?)
        }
        Command::Clean { dry_run, json } => {
            let cleaned = clean::clean(&open_as_operator(env, "clean")?, dry_run)?;
            out::either(json, &cleaned, || {
                view::cleaned(&cleaned.lanes, &cleaned.remarks, &cleaned.aside, dry_run)
            })?;
        }
        Command::Check(args) => return plans::check(env, &args),
        Command::Plans(args) => plans::plans(&open(env)?, &args)?,
        Command::Lanes(args) => plans::lanes(&open(env)?, &args)?,
        Command::Init(args) => return init::init(open(env)?, args),
        Command::Tasks(command) => tasks::tasks(command, env)?,
        Command::Work { lane, prompt } => {
            return Ok(batch::work(&Repo::discover(env)?, &lane, prompt)?.clamp(0, 255) as u8);
        }
        Command::Sweep { folder, runner } => child::sweep(&folder, runner)?,
        Command::Unwatched { checkout, board } => {
            run::unwatched(&Repo::locate(Env { cwd: checkout, ..env })?, &board)?
        }
        // Whatever goes wrong here must not fail the agent's turn.
        Command::Hook { common, at_tokens } => {
            hook(env, common, at_tokens).unwrap_or_else(|error| out::error(&error))
        }
    }
    Ok(DONE)
}

fn hook(env: Env, common: Option<std::path::PathBuf>, at_tokens: Option<u64>) -> Result<()> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let (common, at_tokens) = match common {
        Some(common) => (common, at_tokens.unwrap_or(Config::default().handover.at_tokens)),
        None => {
            Repo::discover(env.clone()).map(|repo| (repo.common, repo.config.handover.at_tokens))?
        }
    };
    signals::hear(&env, &Folder::inside(&common), at_tokens, &input)?
        .into_iter()
        .for_each(out::styled);
    Ok(())
}
