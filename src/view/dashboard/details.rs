//! All that is known of the chosen row.

use ratatui::style::Modifier;
use ratatui::text::{Line, Span};

use super::draw::cut;
use crate::lane::State;
use crate::report::overview::Item;
use crate::text;
use crate::view::columns::{git, tokens, used, warnings};
use crate::view::table::wrapped;

const LABEL: usize = 9;

/// `whole`: lists get a line for each item, and a message keeps its lines.
fn fields(item: &Item, whole: bool) -> Vec<(&'static str, String)> {
    let entry = &item.entry;
    let list = |items: &[String]| {
        let (shown, joint) = if whole { (500, "\n") } else { (30, " · ") };
        let more = items.len().checked_sub(shown + 1).map(|more| format!("and {} more", more + 1));
        let items = items.iter().take(shown).map(|item| text::line(item, 200));
        items.chain(more).collect::<Vec<_>>().join(joint)
    };
    let said = item.said.as_deref().unwrap_or_default();
    let said = if whole { text::tail(said, 200) } else { text::line(&text::tail(said, 4), 1000) };
    let reason = entry.reason.clone().unwrap_or_default();
    let about = [
        Some(entry.model.trim_start_matches("claude-").into()),
        entry.port.map(|port| format!("port {port}")),
        entry.context.map(|context| format!("context {}", tokens(context))),
        Some(used(entry)).filter(|used| !used.is_empty()).map(|used| format!("used {used}")),
        Some(git(entry)).filter(|git| !git.is_empty()),
        Some(entry.plan.clone()),
    ];
    let worktree = entry.worktree.as_ref().filter(|_| whole);
    let mut fields = vec![
        (
            "why",
            if text::line(&reason, 1000) == text::line(&said, 1000) { "".into() } else { reason },
        ),
        (if entry.state == State::Asking { "asks" } else { "said" }, said),
        (
            "review",
            entry
                .review
                .iter()
                .filter(|_| whole || entry.state != State::Held)
                .map(ToString::to_string)
                .collect(),
        ),
        ("next", entry.next.clone().unwrap_or_default()),
        ("beware", list(&warnings(entry).collect::<Vec<_>>())),
        ("open", list(&item.open_boxes)),
        ("verify", list(&entry.verify)),
        ("changed", list(&item.changed)),
        ("about", about.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
        ("in", worktree.map(|path| path.display().to_string()).unwrap_or_default()),
    ];
    fields.retain(|(_, value)| !value.is_empty());
    fields
}

/// At most `height` lines, shared out among the fields; with no height, everything.
pub fn lines(item: &Item, width: usize, height: Option<usize>) -> Vec<Line<'static>> {
    let (fields, room) = (fields(item, height.is_none()), width.saturating_sub(LABEL));
    let texts: Vec<Vec<String>> = fields.iter().map(|(_, value)| wrapped(value, room)).collect();
    let mut turns: Vec<(usize, usize)> = (texts.iter().enumerate())
        .flat_map(|(field, lines)| (0..lines.len()).map(move |line| (line, field)))
        .collect();
    turns.sort_unstable();
    let mut shares = vec![0; texts.len()];
    turns.iter().take(height.unwrap_or(usize::MAX)).for_each(|&(_, field)| shares[field] += 1);

    let mut lines = Vec::new();
    for (((label, _), texts), share) in fields.iter().zip(&texts).zip(shares) {
        for at in 0..share {
            let label = format!("{:LABEL$}", if at == 0 { label } else { "" });
            let text = if at + 1 < share { texts[at].clone() } else { texts[at..].join(" ") };
            lines.push(vec![Span::styled(label, Modifier::DIM), cut(&text, room).into()].into());
        }
    }
    lines
}
