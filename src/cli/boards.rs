//! Whole boards: all of them at a glance, one's order in advance, and its account afterwards.

use std::collections::BTreeSet;

use serde_json::json;

use super::args::{Run, Summary};
use super::exit::{DONE, FAILED};
use super::{env, look, out};
use crate::commands::preflight::{self, Options};
use crate::error::{Context, Result};
use crate::lane::{State, Watch};
use crate::observe::Observer;
use crate::repo::Repo;
use crate::report::overview::Overview;
use crate::report::{last_look, summary};
use crate::sys::files;
use crate::{schedule, view};

/// A board that cannot be read hides no other.
pub fn status(repo: &Repo, json: bool, fresh: bool) -> Result<u8> {
    let run =
        repo.own.reading_store()?.starting_with::<Watch>("")?.into_iter().map(|(board, _)| board);
    let run = run.filter(|board| files::is_there(&repo.checkout().join(board)) != Ok(false));
    let boards: BTreeSet<String> = repo.boards()?.into_iter().chain(run).collect();
    let look =
        |board: &String| last_look::report(&mut Observer::new(repo.clone(), board.clone()), fresh);
    let reports: Vec<_> = boards.iter().map(|board| (board, look(board))).collect();
    let code = if reports.iter().all(|(_, report)| report.is_ok()) { DONE } else { FAILED };
    if json {
        let each = reports.iter().map(|(board, report)| match report {
            Ok(report) => json!(report),
            Err(error) => json!({"board": board, "error": error.to_string()}),
        });
        return out::json(&json!({"boards": each.collect::<Vec<_>>()})).map(|()| code);
    }
    let mut shown = Vec::new();
    for (board, report) in reports {
        match report.context(board) {
            // One line is enough for a board that is done with.
            Ok(report)
                if report.all_merged() && report.rows.iter().all(|row| row.next.is_none()) =>
            {
                shown.push(view::heading(&report, env::style()))
            }
            Ok(report) => shown.push(view::status(&report, env::style())),
            Err(error) => out::error(&error),
        }
    }
    out::styled(if boards.is_empty() { "there is no board".into() } else { shown.join("\n\n") });
    Ok(code)
}

pub fn summary(repo: Repo, args: &Summary) -> Result<()> {
    let board = repo.find_board(args.board.as_deref())?;
    let mut observer = Observer::new(repo, board);
    if args.markdown {
        out::line(view::summary_in_markdown(&summary::Summary::take(&mut observer)?));
        return Ok(());
    }
    show_summary(&mut observer, args.json)
}

pub fn show_summary(observer: &mut Observer, json: bool) -> Result<()> {
    let summary = summary::Summary::take(observer)?;
    out::either(json, &summary, || view::summary(&summary, env::style()))
}

pub fn dry_run(repo: &Repo, board: &str, options: &Options, args: &Run) -> Result<()> {
    let snapshot = preflight::preview(repo, board, options)?;
    preflight::warnings(repo, &snapshot, options)?.iter().for_each(out::warning);
    let decision = schedule::decide(&snapshot);
    let overview = Overview::of(repo, &repo.own.reading_store()?, &snapshot, &decision)?;
    let actions: Vec<String> =
        decision.actions.iter().map(|action| view::action(&snapshot, action)).collect();
    if args.json {
        let mut overview = overview.json();
        overview["actions"] = actions.into();
        return out::json(&overview);
    }
    if args.mermaid {
        out::line(view::mermaid(&overview));
        return Ok(());
    }
    look::show(&overview.report, false)?;
    if !decision.all_merged() {
        out::styled(format_args!("\n{}\n", view::order(&overview, env::style())));
    }
    for item in overview.rows.iter().filter(|item| item.entry.state != State::Merged) {
        let commands = item.entry.verify.iter();
        commands.for_each(|command| {
            out::line(format_args!("would verify {} with: {command}", item.name()))
        });
    }
    actions.iter().for_each(|action| out::line(format_args!("would {action}")));
    Ok(())
}
