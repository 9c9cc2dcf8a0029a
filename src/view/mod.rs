//! What people and programs read. Other people's text passes through `text::plain` before it reaches a terminal.

mod columns;
pub mod dashboard;
mod diff;
mod history;
mod order;
mod plans;
mod problems;
mod summary;
mod table;
pub mod tasks;

#[cfg(test)]
mod tests;

pub use diff::diff;
pub use history::event;
pub use order::{mermaid, order};
pub use plans::{lanes, plans};
pub use problems::problems;
pub use summary::{summary, summary_in_markdown};
pub use table::{Style, heading, status};

use crate::diagnosis::{Diagnosis, Level};
use crate::schedule::{Action, Snapshot};
use crate::workspace::aside::Aside;
use crate::workspace::remove::Removal;

/// What a pass would do.
pub fn action(snapshot: &Snapshot, action: &Action) -> String {
    match action {
        Action::Begin { run, .. } => {
            format!("start {} in lane {} on {}", run.label(), run.lane, run.model)
        }
        Action::Record { after, note, .. } if note.is_empty() => {
            format!("note the state of {} in lane {}", after.label(), after.lane)
        }
        Action::Record { after, note, .. } => {
            format!("note for {} in lane {}: {note}", after.label(), after.lane)
        }
        Action::Dispatch(run) => format!("start or prompt the worker of lane {}", run.lane),
        Action::Inspect(run) => format!("inspect {} of lane {}", run.label(), run.lane),
        Action::Review(run) => format!("have {} of lane {} reviewed", run.label(), run.lane),
        Action::Survey => "ask GitHub about the base and the pull requests".into(),
        Action::Land(run) if snapshot.config.merge == crate::config::Merge::Pr => {
            format!("bring the pull request of {} in lane {} up to date", run.label(), run.lane)
        }
        Action::Land(run) => {
            format!("merge {} of lane {} into {}", run.label(), run.lane, snapshot.base.name())
        }
        Action::Clean(lane) => format!("remove lane {lane}, if nothing is lost"),
    }
}

pub fn removal(removal: &Removal, dry_run: bool) -> String {
    let verdict = match &removal.kept {
        Some(why) => format!("kept {}: {why}", removal.lane),
        None => format!("{} {}", if dry_run { "would remove" } else { "removed" }, removal.lane),
    };
    [&[verdict], &removal.remarks[..]].concat().join("; ")
}

pub fn cleaned(lanes: &[Removal], remarks: &[String], aside: &[Aside], dry_run: bool) -> String {
    let mut lines: Vec<_> = lanes.iter().map(|lane| removal(lane, dry_run)).collect();
    lines.extend(lanes.is_empty().then(|| "there is no lane".into()));
    lines.extend_from_slice(remarks);
    lines.extend(aside.iter().map(|aside| format!("set aside: {}", aside.place())));
    lines.join("\n")
}

pub fn diagnoses(diagnoses: &[Diagnosis], style: Style) -> String {
    let row = |diagnosis: &Diagnosis| {
        let level = match diagnosis.level {
            Level::Ok => "ok",
            Level::Warning => "warning",
            Level::Error => "ERROR",
        };
        let fix = diagnosis.fix.as_ref().map(|fix| format!("\n→ {fix}")).unwrap_or_default();
        vec![level.into(), diagnosis.check.into(), format!("{}{fix}", diagnosis.message)]
    };
    table::grid(&[], diagnoses.iter().map(row), style)
}
