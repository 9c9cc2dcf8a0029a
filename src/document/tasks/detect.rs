//! Telling a task plan from a phase plan.

use super::checkbox::Checkbox;
use super::declaration;
use super::markup::{self, Part, heading, strip_prefix_ignoring_case};
use super::plan::stage_name;
use crate::document::Source;

/// A plan block, a stage or a declaration settles it. Without one, phase headings make a phase
/// plan; else the file's name, a `# Plan:` title or a bare checklist make a task plan.
pub fn is_task_plan(source: &Source) -> bool {
    let (mut has_tasks, mut has_title) = (false, false);
    let mut sections = Vec::new();
    for part in markup::parts(&markup::lines(source)) {
        match part {
            Part::Block(block) => {
                if matches!(block.fence.kind(), Some("plan" | "context" | "stage-context")) {
                    return true;
                }
            }
            Part::Line(line) => match (Checkbox::read(line.text), heading(line.text)) {
                (Some(task), _) if declaration::split(task.text()).1.is_some() => return true,
                (Some(_), _) => has_tasks = true,
                (_, Some((1, title))) if stage_name(title).is_some() => return true,
                (_, Some((1, title))) => has_title |= title.starts_with("Plan:"),
                (_, Some((_, title))) => sections.push(numbered_word(title).map(str::to_lowercase)),
                _ => {}
            },
            Part::Comment(_) => {}
        }
    }
    let name = source.file.rsplit('/').next().unwrap_or_default();
    if sections.iter().flatten().any(|word| word == "phase")
        || strip_prefix_ignoring_case(name, "prerequisites").is_some()
    {
        return false;
    }
    // A project may have its own word for a phase, so any numbered section speaks against a title.
    let titled = has_title && sections.iter().all(Option::is_none);
    ["PLAN.md", "PLAN-", "PLAN_TRACKER"].iter().any(|start| name.starts_with(start))
        || (has_tasks && (titled || sections.is_empty()))
}

/// `Phase` in `Phase 2a: Name`.
fn numbered_word(title: &str) -> Option<&str> {
    let mut words = title.trim_start_matches(['*', '_']).split_whitespace();
    words.next().filter(|_| words.next().is_some_and(|it| it.starts_with(char::is_numeric)))
}
