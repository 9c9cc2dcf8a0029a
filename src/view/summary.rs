//! A board's account.

use super::columns::{dollars, tokens};
use super::table::{Style, grid, wrap};
use crate::lane::{SECOND, Spend};
use crate::report::summary::{Account, Summary};
use crate::text;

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

pub fn summary(summary: &Summary, style: Style) -> String {
    let row = |account: &Account| {
        vec![
            if account.lane.is_empty() { "total".into() } else { account.lane.clone() },
            text::span(account.worked),
            account.tokens.map_or("–".into(), tokens),
            account.cost.map_or("–".into(), dollars),
            waited(account),
        ]
    };
    let rows = summary.lanes.iter().chain([&summary.total]).map(row);
    let heading =
        format!("{}: {} from the first start", summary.board, text::span(summary.elapsed));
    let table = grid(&["LANE", "WORKED", "TOKENS", "COST", "WAITED FOR"], rows, style);
    format!("{}\n{table}", wrap(&heading, style.width))
}
