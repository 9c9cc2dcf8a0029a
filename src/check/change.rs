//! The rules for a plan that differs from the base's.

use crate::document::{Checkbox, Language, Phase, Plan, Problem};

pub fn problems(plan: &Plan, before: Option<&Plan>) -> Vec<Problem> {
    let mut problems = Vec::new();
    for phase in &plan.phases {
        problems.extend(phase.boxes.iter().filter(|item| item.stray_arrow && !item.ticked).map(
            |item| {
                let message =
                    "an arrow moves a box only from the end of the box's first line; put it there";
                plan.source.error(item.span.clone(), "stray-arrow", message)
            },
        ));
        match before.and_then(|before| before.phase(&phase.id)) {
            Some(old) => problems.extend(left_open(plan, phase, old)),
            None => problems.extend(ungated(plan, phase)),
        }
    }
    problems
}

fn ungated(plan: &Plan, phase: &Phase) -> Option<Problem> {
    let waiver = match plan.language {
        Language::En => "**No review gate:** reason",
        Language::De => "**Kein Review-Gate:** Grund",
    };
    (phase.tasks().next().is_some() && !phase.has_gate && !phase.gate_waived).then(|| {
        let id = &phase.id;
        let message = format!(
            "the new phase {id} has no review gate; end it with `**Review gate Phase {id}:**` and boxes, or with `{waiver}`"
        );
        plan.source.error(phase.span.clone(), "no-review-gate", message)
    })
}

/// The open boxes of a phase that the base has built and that this change does not go on with.
fn left_open(plan: &Plan, phase: &Phase, old: &Phase) -> Vec<Problem> {
    let is_open = |item: &&Checkbox| !item.ticked && item.moved_to.is_none();
    let ticks = |phase: &Phase| phase.boxes.iter().filter(|item| item.ticked).count();
    let is_built = old.tasks().any(|item| item.ticked) && !old.tasks().any(|item| is_open(&item));
    if !is_built || ticks(phase) > ticks(old) {
        return Vec::new();
    }
    let message = format!(
        "the tasks of phase {} are ticked on the base, but this box is still open; tick it, or end it with `→ P<n>`",
        phase.id
    );
    let open = phase.boxes.iter().filter(is_open).filter(|item| !item.in_documentation);
    open.map(|item| plan.source.error(item.span.clone(), "left-open", &message).warning()).collect()
}
