//! What is wrong with a plan, whatever the base says.

use std::collections::HashSet;
use std::ops::Range;

use super::{Library, phase_graph, phases_of};
use crate::config::Config;
use crate::document::{Heading, Need, Phase, Pick, Plan, Problem, Source, is_model_alias};

const SECTIONS: [Heading; 3] =
    [Heading::Decisions, Heading::Implementation, Heading::Documentation];

pub fn problems(plan: &Plan, config: &Config) -> Vec<Problem> {
    let mut problems = plan.problems.clone();
    if plan.phases.is_empty() {
        return problems;
    }
    let word = |heading| config.headings.word(heading, plan.language);
    let mut lacks =
        |code, message| problems.push(Problem::in_file(&plan.source.file, code, message).warning());
    for heading in SECTIONS.into_iter().filter(|heading| !plan.headings.contains(heading)) {
        lacks(
            "missing-heading",
            format!(
                "the plan has no `## {}` section, which the skills look for; add it",
                word(heading)
            ),
        );
    }
    if !plan.has_model_table {
        lacks(
            "missing-table",
            format!(
                "the plan has no model table, so each phase gets {}; add one under `### {}`",
                config.models.implement,
                word(Heading::ModelRecommendations)
            ),
        );
    }
    if !plan.has_dependencies_table && plan.phases.len() >= 3 {
        lacks(
            "missing-table",
            format!(
                "the plan has no dependencies table, so its phases run one after another; add one under `### {}`",
                word(Heading::Dependencies)
            ),
        );
    }
    for phase in &plan.phases {
        problems.extend(phase.problems.iter().cloned());
        problems.extend(table_problems(plan, phase));
    }
    problems
}

fn table_problems(plan: &Plan, phase: &Phase) -> Vec<Problem> {
    let (source, id) = (&plan.source, &phase.id);
    let mut problems = Vec::from_iter(alias(source, &phase.model_span, phase.model.as_deref()));
    let own = |need: &Need| matches!(need, Need::Phases { plan: None, pick: Pick::One(other), .. } if other == id);
    if let Some(entry) = phase.entry.as_ref().filter(|entry| entry.needs.iter().any(own)) {
        let message = format!("P{id} depends on itself; name the phase that was meant");
        problems.push(source.error(entry.span.clone(), "cycle", message));
    }
    // The closing section is meant to follow everything, on the default model.
    if phase.tasks().next().is_none() {
        return problems;
    }
    let mut unlisted = |table, effect| {
        let message = format!("the {table} table leaves out phase {id}, so {effect}; add its row");
        problems.push(source.error(phase.span.clone(), "unlisted-phase", message).warning());
    };
    if plan.has_model_table && phase.model.is_none() {
        unlisted("model", "it gets the default model");
    }
    if plan.has_dependencies_table && phase.entry.is_none() {
        unlisted("dependencies", "it follows every phase before it and claims no path");
    }
    problems
}

pub fn alias(source: &Source, span: &Range<usize>, model: Option<&str>) -> Option<Problem> {
    let message = format!(
        "`{}` means another model after each release; write its full id, which starts with `claude-`",
        model.filter(|model| is_model_alias(model))?
    );
    Some(source.error(span.clone(), "model-alias", message).warning())
}

/// Dependencies that name nothing, and phases that wait for each other, across plans too.
pub fn dependencies(library: &Library, config: &Config) -> Vec<Problem> {
    let plans = library.plans.values().filter_map(|plan| plan.as_deref().ok());
    let phases: Vec<_> = plans.flat_map(phases_of).collect();
    let graph = phase_graph(None, phases.iter().copied(), &library.plans, config);
    let (mut problems, mut cycles) = (Vec::new(), HashSet::new());
    for (node, (plan, phase)) in graph.nodes.iter().zip(phases) {
        if !library.subjects.contains(&node.plan) {
            continue;
        }
        problems.extend(node.problems.iter().cloned());
        if let Some(cycle) = node.cycle.as_ref().filter(|cycle| cycles.insert(cycle.as_ptr())) {
            let span = phase.entry.as_ref().map_or(&phase.span, |entry| &entry.span);
            let message = format!(
                "these phases wait for each other: {cycle}; drop a dependency, or a move to an earlier phase"
            );
            problems.push(plan.source.error(span.clone(), "cycle", message));
        }
    }
    problems
}
