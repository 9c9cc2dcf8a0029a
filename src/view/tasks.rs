//! Task plans, reports, prerequisites and notes, as text.

use crate::document::Problem;
use crate::document::tasks::{Notes, Prerequisites, Report, Status, Tag, TaskPlan};
use crate::text;

fn with_problems(mut lines: Vec<String>, problems: &[Problem]) -> String {
    let severity = |problem: &Problem| if problem.is_error() { "error" } else { "warning" };
    lines.extend(problems.iter().map(|problem| format!("{}: {problem}", severity(problem))));
    lines.join("\n")
}

/// `tracker`: its path and its tasks, if `plan` has one.
pub fn plan(plan: &TaskPlan, stub: &str, tracker: Option<(&str, &TaskPlan)>) -> String {
    let (done, total) = tracker.map_or(plan, |tracker| tracker.1).progress();
    let ticks = tracker.map(|(path, _)| format!("; its ticks are in {path}")).unwrap_or_default();
    let title = plan.title.as_ref().map_or(stub.into(), |title| format!("{title} ({stub})"));
    let (mut lines, mut stage) = (vec![format!("{title}: {done} of {total} done{ticks}")], None);
    for task in plan.all_tasks() {
        if std::mem::replace(&mut stage, task.stage_index) != task.stage_index {
            let number = plan.phase_of(task);
            lines.extend(task.stage.as_ref().map(|name| format!("\nStage {number}: {name}")));
        }
        let mark = match task.status {
            Status::Open => ' ',
            Status::Blocked => '!',
            Status::Done => 'x',
        };
        let next = if plan.next_task_line == Some(task.line) { '>' } else { ' ' };
        let declared =
            task.declaration.as_ref().map(|it| format!("  {{{it}}}")).unwrap_or_default();
        lines.push(format!("{next}{:>4} [{mark}] {}{declared}", task.line, task.text));
        lines.extend(
            task.blocker.as_ref().map(|why| format!("{:10}blocked: {}", "", text::line(why, 500))),
        );
    }
    with_problems(lines, &plan.problems())
}

pub fn report(report: &Report) -> String {
    let verdict = report.blocker().map_or("done".into(), |why| format!("blocked: {why}"));
    let mut lines = vec![verdict];
    if let Ok(body) = &report.body {
        lines.extend(body.feedback.clone());
        lines.extend(body.findings.iter().map(|it| format!("finding: {}", it.line())));
        lines.extend(body.out_of_scope_bugs.iter().map(ToString::to_string));
        lines.extend(
            body.changes.iter().filter_map(|it| Some(format!("change: {}", it.summary.as_ref()?))),
        );
    }
    with_problems(lines, &report.problems())
}

pub fn prerequisites(read: &Prerequisites) -> String {
    let lines = read.items.iter().map(|item| {
        let tag = match item.tag {
            Tag::Auto if item.probe.is_some() => "auto",
            Tag::Start if item.probe.is_some() => "start",
            _ => "human",
        };
        format!("{:>5} {tag:5} {}", item.line, item.text)
    });
    let none = read.items.is_empty().then(|| "no item is open".into());
    with_problems(lines.chain(none).collect(), &read.issues)
}

pub fn notes(notes: &Notes) -> String {
    let findings = notes.findings.iter().map(|it| format!("finding: {}", it.line()));
    let lines: Vec<_> =
        findings.chain(notes.out_of_scope_bugs.iter().map(ToString::to_string)).collect();
    if lines.is_empty() {
        "no task has reported a finding or a bug".into()
    } else {
        lines.join("\n")
    }
}
