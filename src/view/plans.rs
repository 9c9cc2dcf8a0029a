//! The plans view, and proposed lanes.

use super::table::{Style, grid};
use crate::check::{PhaseProgress, PlanProgress};
use crate::commands::plans::Lanes;
use crate::text;

/// `in_full`: finished plans get their table too.
pub fn plans(plans: &[PlanProgress], in_full: bool) -> String {
    plans.iter().map(|progress| plan(progress, in_full)).collect::<Vec<_>>().join("\n\n")
}

fn plan(plan: &PlanProgress, in_full: bool) -> String {
    if let Some(problem) = &plan.problem {
        return problem.clone();
    }
    let done = plan.phases.iter().filter(|phase| phase.state == "done").count();
    let title = plan.title.iter().map(|title| format!(": {}", text::line(title, 60)));
    let status = plan.status.iter().map(|status| format!(" ({})", text::line(status, 30)));
    let about: String = title.chain(status).collect();
    let heading =
        format!("{}{about}, {done} of {} done", plan.plan, text::count(plan.phases.len(), "phase"));
    if done == plan.phases.len() && !in_full {
        return heading;
    }
    let titles = ["PHASE", "DONE", "OPEN", "MOVED", "LANE", "STATE"];
    let rows = plan.phases.iter().map(|phase| cells(phase).into());
    format!("{heading}\n{}", grid(&titles, rows, Style { width: None, colour: false }))
}

fn cells(phase: &PhaseProgress) -> [String; 6] {
    let state = match phase.state {
        "startable" => "may start".into(),
        "waiting" => text::line(&format!("waits for {}", text::some(&phase.waits_for)), 120),
        state => state.into(),
    };
    [
        text::line(&format!("{} {}", phase.phase, phase.title), 36),
        phase.boxes.done.to_string(),
        phase.boxes.open.to_string(),
        phase.boxes.moved.to_string(),
        text::line(phase.lane.as_deref().unwrap_or("–"), 32),
        state,
    ]
}

pub fn lanes(lanes: &Lanes) -> String {
    let (rows, chain) = (lanes.proposal.rows.len(), &lanes.proposal.longest_chain);
    if rows == 0 {
        let on_board = lanes.board.iter().map(|board| format!(" or on {board}"));
        return format!("every phase of {} is done{}", lanes.plan, on_board.collect::<String>());
    }
    let chain: Vec<_> = chain.iter().map(|id| format!("P{id}")).collect();
    let mut lines = vec![
        lanes.table.clone(),
        format!("longest chain: {} ({})", chain.join(" → "), text::count(chain.len(), "phase")),
    ];
    lines.extend(
        lanes.also_on.iter().map(|board| format!("{board} already has rows for this plan")),
    );
    lines.push(match &lanes.board {
        Some(board) => format!("added {} to {board}", text::count(rows, "row")),
        None => "nothing was written; --board BOARD adds these rows to a board".into(),
    });
    lines.join("\n")
}
