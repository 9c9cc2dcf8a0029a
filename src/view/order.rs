//! The order in which a board would run, as text and as a Mermaid diagram.

use std::collections::{BTreeMap, HashSet};

use super::table::{Style, grid, wrap};
use crate::lane::{self, State};
use crate::report::overview::{Item, Overview};
use crate::text;

/// `None` where no row waits for another.
pub fn longest_chain(overview: &Overview) -> Option<String> {
    let names: Vec<_> =
        overview.longest_chain.iter().map(|&row| overview.rows[row].name()).collect();
    (names.len() > 1).then(|| format!("longest chain, {} rows: {}", names.len(), names.join(" → ")))
}

pub fn order(overview: &Overview, style: Style) -> String {
    let mut steps = BTreeMap::<_, Vec<String>>::new();
    for item in overview.rows.iter().filter(|item| item.entry.state != State::Merged) {
        let approvals = item.approvals.iter().map(|name| format!(" once “{name}” is approved"));
        let step = steps.entry((item.step.is_none(), item.step)).or_default();
        step.push([item.name()].into_iter().chain(approvals).collect());
    }
    let steps = steps.into_iter().map(|((_, step), rows)| {
        vec![step.map_or("stuck".into(), |step| step.to_string()), rows.join(", ")]
    });
    let chain = longest_chain(overview).map(|chain| wrap(&chain, style.width));
    let table = grid(&["STEP", "ROWS, IF EACH TAKES EQUALLY LONG"], steps, style);
    [table].into_iter().chain(chain).collect::<Vec<_>>().join("\n")
}

/// Thick arrows are the longest chain; dotted ones are approvals and collisions.
pub fn mermaid(overview: &Overview) -> String {
    let chain: HashSet<&[usize]> = overview.longest_chain.windows(2).collect();
    let mut lines = vec!["flowchart LR".to_string()];
    let mut approvals = BTreeMap::new();
    for (row, item) in overview.rows.iter().enumerate() {
        lines.push(format!("r{row}[\"{}\"]", caption(item)));
    }
    for (row, item) in overview.rows.iter().enumerate() {
        for &before in &item.after {
            let arrow = if chain.contains(&[before, row][..]) { "==>" } else { "-->" };
            lines.push(format!("r{before} {arrow} r{row}"));
        }
        lines.extend(item.yields_to.map(|first| format!("r{first} -. collides .-> r{row}")));
        for name in &item.approvals {
            let count = approvals.len();
            let id = *approvals.entry((&item.entry.plan, name)).or_insert(count);
            lines.push(format!("a{id}([\"{}\"]) -.-> r{row}", escaped(name)));
        }
    }
    lines.join("\n    ")
}

fn caption(item: &Item) -> String {
    let when = match (item.step, item.entry.state) {
        (Some(step), _) => format!("step {step}"),
        (None, State::Merged) => "merged".into(),
        (None, _) => "stuck".into(),
    };
    let name = format!("{} {}", item.entry.lane, lane::label(&item.entry.phases));
    format!("{}<br>{when}", escaped(&name))
}

/// Mermaid reads quotes, tags and backticks even inside a quoted label.
fn escaped(label: &str) -> String {
    let escape = |c: char| match c {
        _ if c.is_alphanumeric() || " ,.:-_".contains(c) => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    text::line(label, 80).chars().map(escape).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_label_cannot_leave_its_quotes() {
        assert_eq!(super::escaped("Jörg: \"a\"\n<b>"), "Jörg: #34;a#34; #60;b#62;");
    }
}
