//! Which file a cell means when it names another plan.

use std::collections::{BTreeSet, HashMap};

use super::Plans;
use crate::config::Config;
use crate::document::{Board, Need};

/// The plans that a board links, by their file names in lower case.
pub struct Linked<'a>(HashMap<String, &'a String>);

impl<'a> Linked<'a> {
    pub fn new(board: &'a Board) -> Self {
        let paths = board.rows.iter().rev().filter_map(|row| row.plan.as_ref());
        Self(paths.map(|path| (file_name(path).to_ascii_lowercase(), path)).collect())
    }

    /// Where the plan that a cell calls `name` may be, most likely first.
    pub fn places(&self, name: &str, from: &str, config: &Config) -> Vec<String> {
        let file = format!("{}.md", file_name(name).trim_end_matches(".md"));
        let beside = format!("{}{file}", &from[..from.len() - file_name(from).len()]);
        let linked = self.0.get(&file.to_ascii_lowercase()).map(|&path| path.clone());
        [beside].into_iter().chain(linked).chain([config.plans.inside(&file)]).collect()
    }
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The plans that the board links, and every place where one may be that it or `plans` refer to.
pub fn wanted_plans(board: &Board, plans: &Plans, config: &Config) -> BTreeSet<String> {
    let linked: BTreeSet<&String> = board.rows.iter().filter_map(|row| row.plan.as_ref()).collect();
    let on_board = board.rows.iter().filter_map(|row| Some((row.plan.as_ref()?, &row.needs)));
    let in_plans = linked
        .iter()
        .filter_map(|&path| Some((path, plans.get(path)?.as_ref().ok()?)))
        .flat_map(|(path, plan)| {
            plan.phases.iter().filter_map(move |phase| Some((path, &phase.entry.as_ref()?.needs)))
        });
    let named = on_board.chain(in_plans).flat_map(|(from, needs)| {
        needs.iter().filter_map(move |need| {
            if let Need::Phases { plan: Some(name), .. } = need { Some((name, from)) } else { None }
        })
    });
    let by_name = Linked::new(board);
    let named = named
        .collect::<BTreeSet<_>>()
        .into_iter()
        .flat_map(|(name, from)| by_name.places(name, from, config));
    named.chain(linked.iter().map(|&path| path.clone())).collect()
}
