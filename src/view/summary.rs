//! A board's summary, for a terminal or as Markdown.

use super::columns::{dollars, tokens};
use super::history::clock;
use super::table::{Style, grid, wrap};
use crate::lane::{self, SECOND, Spend};
use crate::report::summary::{Account, Landed, Need, PutOff, Row, Summary};
use crate::text;

const TITLES: [&str; 5] = ["LANE", "WORKED", "TOKENS", "COST", "WAITED FOR"];

fn waited(account: &Account) -> String {
    let mut waits: Vec<_> = account.waited.iter().filter(|(_, time)| **time >= SECOND).collect();
    waits.sort_by_key(|(_, time)| -**time);
    let wait = |(spend, time): (&Spend, &i64)| {
        let cause = match spend {
            Spend::Work => "work",
            Spend::Dependencies => "other rows",
            Spend::Collisions => "a collision",
            Spend::Slots => "a slot",
            Spend::Limits => "a usage limit",
            Spend::People => "a person",
            Spend::Reviews => "a review",
            Spend::Merging => "the merge",
        };
        format!("{cause} {}", text::span(*time))
    };
    waits.into_iter().map(wait).collect::<Vec<_>>().join(", ")
}

fn accounts(summary: &Summary) -> impl Iterator<Item = Vec<String>> {
    summary.lanes.iter().chain([&summary.total]).map(|account| {
        vec![
            if account.lane.is_empty() { "total".into() } else { account.lane.clone() },
            text::span(account.worked),
            account.tokens.map_or("–".into(), tokens),
            account.cost.map_or("–".into(), dollars),
            waited(account),
        ]
    })
}

/// One line, and what a person does about it.
type Item = (String, Option<String>);

/// The lists that are not empty, under their titles.
fn sections(summary: &Summary) -> impl Iterator<Item = (&'static str, Vec<Item>)> {
    let name = |row: &Row| format!("{} {}", row.lane, lane::label(&row.phases));
    let landed = |Landed { row, at, commit }: &Landed| {
        let (at, commit) = (at.map(|at| clock(at, "%b %d %R")), commit.as_ref());
        let facts = Vec::from_iter(at.into_iter().chain(commit.map(|it| it.short().into())));
        let facts =
            if facts.is_empty() { String::new() } else { format!("({})", facts.join(", ")) };
        (format!("{} {} {facts}", name(row), text::line(&row.title, 200)), None)
    };
    let need = |Need { row, reason, next }: &Need| {
        let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        (format!("{} {}{reason}", name(row), row.state), Some(text::line(next, 1000)))
    };
    let put_off =
        |PutOff { row, text, to }: &PutOff| (format!("{} to P{to}: {text}", name(row)), None);
    let remaining = |row: &Row| (format!("{} {}", name(row), row.state), None);
    let notices = summary.notices.iter().map(|notice| (notice.clone(), None));
    let sections: [(_, Vec<Item>); 4] = [
        ("Landed", summary.landed.iter().map(landed).collect()),
        ("Needs you", summary.needs_you.iter().map(need).chain(notices).collect()),
        ("Put off", summary.put_off.iter().map(put_off).collect()),
        ("Still to come", summary.remaining.iter().map(remaining).collect()),
    ];
    let short = |(line, next): Item| (text::line(&line, 600), next);
    let filled = sections.into_iter().filter(|(_, items)| !items.is_empty());
    filled.map(move |(title, items)| (title, items.into_iter().map(short).collect()))
}

fn outcome(summary: &Summary) -> String {
    let Summary { landed, needs_you, put_off, total, .. } = summary;
    let cost = total.tokens.map(|count| format!("{} tokens", tokens(count)));
    let cost = cost.into_iter().chain(total.cost.map(dollars)).map(|part| format!(", {part}"));
    format!(
        "{} landed, {} for you, {} put off; {} from the first start{}",
        text::count(landed.len(), "row"),
        needs_you.len(),
        put_off.len(),
        text::span(summary.elapsed),
        cost.collect::<String>()
    )
}

pub fn summary(summary: &Summary, style: Style) -> String {
    let mut parts = vec![wrap(&format!("{}: {}", summary.board, outcome(summary)), style.width)];
    for (title, items) in sections(summary) {
        let item = |(line, next): Item| {
            let lines = [line].into_iter().chain(next.map(|next| format!("→ {next}")));
            let lines = lines.map(|line| wrap(&line, style.width.map(|it| it.saturating_sub(4))));
            format!("\n  {}", Vec::from_iter(lines).join("\n").replace('\n', "\n    "))
        };
        parts.push(format!("{title}{}", items.into_iter().map(item).collect::<String>()));
    }
    parts.push(grid(&TITLES, accounts(summary), style));
    parts.join("\n\n")
}

/// Agents' words must not become a link, an image or HTML.
fn literal(words: &str) -> String {
    let mut escaped = String::new();
    for c in text::plain(words).chars() {
        escaped.extend("\\`*_[]<>|&~#$".contains(c).then_some('\\').into_iter().chain([c]));
    }
    escaped
}

pub fn summary_in_markdown(summary: &Summary) -> String {
    let mut parts = vec![format!("# {}", literal(&summary.board)), outcome(summary)];
    for (title, items) in sections(summary) {
        let item = |(line, next): Item| {
            let next = next.map(|next| format!("\n  - Next: {}", literal(&next)));
            format!("\n- {}{}", literal(&line), next.unwrap_or_default())
        };
        parts.push(format!("## {title}\n{}", items.into_iter().map(item).collect::<String>()));
    }
    let row = |cells: Vec<String>| {
        format!("\n| {} |", Vec::from_iter(cells.iter().map(|cell| literal(cell))).join(" | "))
    };
    let head = [TITLES, ["---"; 5]].map(|cells| cells.map(String::from).to_vec());
    parts.push(format!(
        "## Cost\n{}",
        head.into_iter().chain(accounts(summary)).map(row).collect::<String>()
    ));
    parts.join("\n\n")
}
