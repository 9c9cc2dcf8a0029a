//! A plan's pull request: its words, the wait for its checks, and repairs.

use super::Tracker;
use super::runner::Runner;
use crate::document::tasks::Notes;
use crate::document::tasks::release::change_list;
use crate::error::{Error, Result};
use crate::forge::{Draft, Trouble, Which};
use crate::lane::{SECOND, Time};
use crate::ops::review::Upstream;
use crate::pull::{Check, FIRST_CHECK, PullRequest, PullState};
use crate::{sys, text};

/// The title and the body. Only a plan that is complete closes its issue.
pub fn words(tracker: &Tracker, notes: &Notes) -> (String, String) {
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
    (issue.map_or(title.clone(), |n| format!("rafa-{n}: {title}")), body.join("\n"))
}

/// Pushes, and succeeds once the checks are green.
pub fn see_through(runner: &Runner) -> Result<()> {
    let (branch, mut repairs) = (&*runner.branch, 0);
    loop {
        Upstream::of(runner.repo)?.ask(&[])?;
        let upstream = Upstream::of(runner.repo)?;
        runner.take_in(&upstream.base)?;
        runner.release()?;
        let head = runner.git.head()?;
        runner.git.push(&upstream.remote, &head, branch, None)?;
        // An open one keeps its words, which a person may have written.
        let pull = match upstream.forge.pull(Which::Branch(branch))?.filter(PullRequest::is_open) {
            Some(pull) => pull,
            None => {
                let (title, body) = &words(&runner.tracker()?, &runner.notes.borrow());
                upstream.forge.open(&Draft { branch, base: &upstream.branch, title, body })?
            }
        };
        runner.tell(format_args!("pushed to {}", pull.url));
        if runner.options.ci_timeout == 0 {
            return Ok(());
        }
        let pull = settled(runner, &upstream, pull.at(&head), &head)?;
        let (checks, url) = (&pull.checks, &pull.url);
        let names =
            |checks: &[Check]| text::some(&checks.iter().map(|it| &it.name).collect::<Vec<_>>());
        let trouble = match pull.state {
            PullState::Closed => {
                return Err(Error::new(format!("{url} was closed without a merge")));
            }
            PullState::Merged => {
                runner.tell(format_args!("{url} is merged"));
                return Ok(());
            }
            _ if !checks.failed.is_empty() => format!("fails {}", names(&checks.failed)),
            _ if pull.mergeable == Some(false) => {
                format!("conflicts with {}", upstream.base.name())
            }
            _ if !checks.stopped.is_empty() => {
                let cause = format!("{} did not run to the end", names(&checks.stopped));
                return Err(Error::new(cause).next(format!("run it again in {url}")));
            }
            _ => {
                runner.tell(format_args!(
                    "{} passed; merge {url}",
                    text::count(checks.passed, "check")
                ));
                return Ok(());
            }
        };
        if repairs == runner.options.ci_attempts {
            return Err(Error::new(format!(
                "after {}, {url} {trouble}",
                text::count(repairs as usize, "repair")
            ))
            .next("fix it and commit, then run the plan again"));
        }
        repairs += 1;
        if !checks.failed.is_empty() {
            let logs: Vec<_> =
                checks.failed.iter().map(|check| upstream.forge.explain(check)).collect();
            runner.repair(&logs.join("\n\n"))?;
        }
    }
}

/// Waits until no check runs. A forge that is away is waited out too.
fn settled(
    runner: &Runner,
    upstream: &Upstream,
    mut pull: PullRequest,
    head: &str,
) -> Result<PullRequest> {
    let (began, limit, mut shown) = (sys::now(), runner.options.ci_timeout, String::new());
    let mut away = None;
    loop {
        let (checks, waited) = (&pull.checks, sys::now() - began);
        let ended = checks.passed + checks.failed.len() + checks.stopped.len();
        let has_none = waited >= FIRST_CHECK && away.is_none();
        if !pull.is_open()
            || pull.mergeable == Some(false)
            || (checks.pending == 0 && (ended > 0 || has_none))
            || (waited >= limit && !checks.failed.is_empty())
        {
            return Ok(pull);
        }
        let standing = away
            .take()
            .unwrap_or(format!("{ended} of {} checks have ended", ended + checks.pending));
        if waited >= limit {
            return Err(Error::new(format!(
                "no verdict on {} after {}: {standing}",
                pull.url,
                text::span(limit)
            ))
            .next("run the plan again to wait on"));
        }
        if standing != shown {
            runner.tell(format_args!("    {standing}"));
            shown = standing;
        }
        let pause = (runner.repo.config.pr_poll_s as Time).saturating_mul(SECOND);
        sys::sleep(pause.min(limit - waited) as u64);
        match upstream.forge.pull(Which::Number(pull.number)) {
            Ok(found) => {
                pull = found.ok_or_else(|| Error::new(format!("{} is gone", pull.url)))?.at(head)
            }
            Err(Trouble::Away(error)) => away = Some(error.cause),
            Err(refusal) => return Err(refusal.into()),
        }
    }
}
