//! What `diff` prints.

use crate::commands::diff::Diff;
use crate::text;

/// Other people's words are indented, so that none passes for a line of the patch.
fn field(label: &str, value: &str) -> String {
    format!("{label:10}{}", value.replace('\n', "\n          "))
}

pub fn diff(diff: &Diff) -> String {
    let mut lines = Vec::new();
    for row in &diff.rows {
        let (lane, base, commit) = (&diff.lane, &diff.base, row.commit.short());
        lines.push(format!("{lane} {} of {} at {commit}, into {base}", row.label, row.plan));
        lines.extend((!row.report.is_empty()).then(|| field("report", &row.report)));
        let findings: Vec<_> = row.findings.iter().map(ToString::to_string).collect();
        lines.push(field(
            "findings",
            &if findings.is_empty() { "none".into() } else { findings.join("\n") },
        ));
        lines.extend(row.review.as_ref().map(|review| field("review", &review.to_string())));
        lines.extend(row.rejection.as_ref().map(|text| field("rejected", text)));
        lines.extend([field("gate", &row.gate), String::new()]);
    }
    if let Some(conflict) = &diff.conflict {
        let why =
            format!("`merge` would send it back, so this is the lane's own change.\n{conflict}");
        lines.extend([field("conflict", &why), String::new()]);
    }
    lines.push(if diff.patch.is_empty() { "no file changes" } else { &diff.patch }.into());
    text::visible(&lines.join("\n"))
}
