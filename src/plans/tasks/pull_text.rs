//! What the pull request of a task plan's row says.

use super::{reports, rows};
use crate::document::tasks::release::change_list;
use crate::error::Result;
use crate::lane::Run;
use crate::repo::Repo;
use crate::store::Store;

/// The title and the body. Only a plan that is complete closes its issue.
pub fn of(repo: &Repo, store: &Store, run: &Run) -> Result<(String, String)> {
    let tracker = rows::in_lane(repo, store, run)?;
    let notes = reports::notes(&reports::of(store, &tracker.stub)?);
    let plan = &tracker.list.plan;
    let title = plan.title.as_ref().unwrap_or(&tracker.stub);
    let issue =
        plan.header.issue.as_deref().and_then(|it| it.trim_start_matches('#').parse::<u64>().ok());
    let (done, total) = plan.progress();
    let link =
        issue.map(|n| format!("{} #{n}\n", if done == total { "Closes" } else { "Part of" }));
    let public = notes.out_of_scope_bugs.iter().filter(|bug| bug.is_public());
    let bugs: String = public.map(|bug| format!("- {}\n", bug.line())).collect();
    let sections = [("Changes", change_list(&notes.changes(plan))), ("Out of scope", bugs)];
    let sections = sections
        .iter()
        .filter(|it| !it.1.is_empty())
        .map(|(name, list)| format!("## {name}\n\n{list}"));
    let summary = format!("{done} of the {total} tasks of `{}`.\n", tracker.stub);
    let body: Vec<String> = link.into_iter().chain([summary]).chain(sections).collect();
    Ok((issue.map_or(title.clone(), |n| format!("rafa-{n}: {title}")), body.join("\n")))
}
