//! A random plan and board: as plain facts for the checker, and as Markdown for the product.

use std::ops::Range;

use herdlane::document::PhaseId;
use herdlane::lane::Time;

use crate::clock::Dice;

pub const PLAN: &str = "docs/plans/p.md";
pub const BOARD: &str = "docs/plans/b/board.md";

/// A set of phases. Bit n is phase n.
pub type Phases = u64;

pub fn each(set: u64) -> impl Iterator<Item = u32> {
    (0..64 - set.leading_zeros()).filter(move |bit| set >> bit & 1 == 1)
}

pub fn set_of(phases: &[PhaseId]) -> Phases {
    phases.iter().map(|id| 1 << id.to_string().parse::<u32>().unwrap()).sum()
}

#[derive(Clone, Debug, Default)]
pub struct Row {
    pub lane: String,
    pub phases: Phases,
    /// In the plan's table.
    pub depends: Phases,
    /// In the board's cell, as "merged".
    pub after: Phases,
    pub approval: bool,
    /// Bit 0 is a serial marker, the others are folders.
    pub claims: u64,
    pub other_model: bool,
    /// Its cell for "starts after" cannot be read.
    pub garbled: bool,
    pub work: Time,
}

/// Each lane's rows stand together. A row depends only on lower phases, so nothing waits for itself.
pub fn rows(dice: &mut Dice, count: usize, lanes: usize, work: Range<Time>) -> Vec<Row> {
    let (mut rows, mut next) = (Vec::new(), 1);
    for _ in 0..count {
        let mut earlier = |one_in| match dice.one_in(one_in) && next > 1 {
            true => 1 << (1 + dice.below(next - 1)),
            false => 0,
        };
        let (depends, after) = (earlier(2) | earlier(6), earlier(6));
        let width = 1 + usize::from(dice.one_in(5));
        rows.push(Row {
            lane: format!("l{}", dice.below(lanes)),
            phases: ((1 << width) - 1) << next,
            depends,
            after,
            claims: 2 << dice.below(count + 1) | u64::from(dice.one_in(6)),
            work: dice.time(work.clone()),
            ..Row::default()
        });
        next += width;
    }
    rows.sort_by(|one, other| one.lane.cmp(&other.lane));
    rows
}

fn cell(parts: impl Iterator<Item = String>) -> String {
    Some(parts.collect::<Vec<_>>().join(", ")).filter(|cell| !cell.is_empty()).unwrap_or("–".into())
}

pub fn plan(rows: &[Row], ticks: Phases) -> String {
    let mut table = "| Phase | Depends on | Writes | Serial marker |\n|-|-|-|-|\n".to_string();
    let mut boxes = String::new();
    for phase in each(rows.iter().map(|row| row.phases).sum()) {
        let row = rows.iter().find(|row| row.phases >> phase & 1 == 1).unwrap();
        let depends = cell(each(row.depends).map(|phase| format!("P{phase}")));
        // A folder meets a file inside it.
        let inside = ["", "index.ts", "*.ts"][phase as usize % 3];
        let writes = cell(each(row.claims & !1).map(|folder| format!("`src/d{folder}/{inside}`")));
        let marker = cell(each(row.claims & 1).map(|_| "Migration".into()));
        table += &format!("| {phase} | {depends} | {writes} | {marker} |\n");
        let tick = if ticks >> phase & 1 == 1 { 'x' } else { ' ' };
        boxes += &format!("\n### Phase {phase}: x\n\n- [{tick}] box {phase}\n");
    }
    table + &boxes
}

pub fn board(rows: &[Row]) -> String {
    let mut text = "## Lanes\n\n|a|b|c|d|e|f|\n|-|-|-|-|-|-|\n".to_string();
    for (at, row) in rows.iter().enumerate() {
        let lane = if at > 0 && rows[at - 1].lane == row.lane { "↳" } else { &row.lane };
        let phases = cell(each(row.phases).map(|phase| phase.to_string()));
        let after = each(row.after).map(|phase| format!("P{phase} merged"));
        let after = cell(after.chain(row.approval.then(|| "User: go".into())));
        let after = if row.garbled { "soon" } else { &after };
        let model = if row.other_model { "claude-opus-5" } else { "" };
        text += &format!("| {lane} | – | ../p.md | {phases} | {after} | {model} |\n");
    }
    text
}
