//! What the reports of one stub add up to, each thing once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use serde::Serialize;

use super::{Bug, Change, Finding, ReportBody, TaskPlan};
use crate::document::words::single_spaced;

/// How much of a prompt the findings may take.
const MAX_FINDINGS_BYTES: usize = 16_000;

#[derive(Debug, Default, Serialize)]
pub struct Notes {
    /// Oldest first.
    pub findings: Vec<Finding>,
    pub out_of_scope_bugs: Vec<Bug>,
    /// By task key.
    #[serde(skip)]
    changes: BTreeMap<String, Vec<Change>>,
    #[serde(skip)]
    finding_places: HashMap<String, usize>,
    #[serde(skip)]
    bug_places: HashMap<String, usize>,
    /// The signs of the bugs that are private.
    #[serde(skip)]
    doubted: HashSet<String>,
}

/// The artifact, which agents quote; only without one, their own words.
fn identity(artifact: &Option<String>, words: &[&Option<String>]) -> Option<String> {
    let words: Vec<&str> = words.iter().filter_map(|it| it.as_deref()).collect();
    let identity = artifact.clone().unwrap_or_else(|| words.join(" ").to_lowercase());
    Some(single_spaced(&identity)).filter(|identity| !identity.is_empty())
}

/// A repeat takes the place of the first.
fn keep<T: Clone>(all: &mut Vec<T>, places: &mut HashMap<String, usize>, id: String, item: &T) {
    let at = *places.entry(id).or_insert(all.len());
    match all.get_mut(at) {
        Some(known) => *known = item.clone(),
        None => all.push(item.clone()),
    }
}

impl Notes {
    pub fn add(&mut self, task: &str, report: &ReportBody) {
        for finding in &report.findings {
            let Some(id) = identity(&finding.artifact, &[&finding.trigger, &finding.what]) else {
                continue;
            };
            keep(&mut self.findings, &mut self.finding_places, id, finding);
        }
        for bug in &report.out_of_scope_bugs {
            let doubted = if bug.is_public() { [None, None] } else { bug.signs() };
            self.doubted.extend(doubted.into_iter().flatten());
            let Some(id) = identity(&bug.artifact, &[&bug.what]) else { continue };
            keep(&mut self.out_of_scope_bugs, &mut self.bug_places, id, bug);
        }
        // One doubt keeps a bug private for good, whether its words or its artifact come again.
        let has_news = !report.out_of_scope_bugs.is_empty();
        for bug in self.out_of_scope_bugs.iter_mut().filter(|bug| has_news && bug.is_public()) {
            if bug.signs().iter().flatten().any(|sign| self.doubted.contains(sign)) {
                bug.security = None;
                self.doubted.extend(bug.signs().into_iter().flatten());
            }
        }
        let changes = self.changes.entry(task.into()).or_default();
        changes.extend(report.changes.iter().filter(|it| it.summary.is_some()).cloned());
    }

    /// The change notes of this plan's tasks, in their order. A stub may have had another plan before.
    pub fn changes(&self, plan: &TaskPlan) -> Vec<&Change> {
        let mut seen = HashSet::new();
        let all = plan.all_tasks().filter_map(|task| self.changes.get(&task.key())).flatten();
        all.filter(|change| seen.insert((change.level, &change.area, &change.summary))).collect()
    }

    /// One line each, newest first, as many as fit.
    pub fn findings_for_prompt(&self) -> Vec<String> {
        let mut room = MAX_FINDINGS_BYTES;
        let mut fits =
            |line: &String| room.checked_sub(line.len()).map(|left| room = left).is_some();
        self.findings.iter().rev().map(Finding::line).filter(|line| fits(line)).collect()
    }
}

fn line(what: &Option<String>, details: &[(&str, &Option<String>)]) -> String {
    let details = details.iter().filter_map(|(name, it)| Some(format!("{name}: {}", it.as_ref()?)));
    single_spaced(&what.iter().cloned().chain(details).collect::<Vec<_>>().join(" | "))
}

impl Finding {
    pub fn line(&self) -> String {
        let Self { what, trigger, cause, resolution, artifact, .. } = self;
        line(what, &[("when", trigger), ("cause", cause), ("fix", resolution), ("sign", artifact)])
    }
}

impl Bug {
    pub fn line(&self) -> String {
        line(&self.what, &[("sign", &self.artifact)])
    }

    fn signs(&self) -> [Option<String>; 2] {
        [identity(&self.artifact, &[]), identity(&None, &[&self.what])]
    }

    /// Whether it may leave this machine.
    pub fn is_public(&self) -> bool {
        self.security == Some(false)
    }
}

impl fmt::Display for Bug {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let private = if self.is_public() { "" } else { ", kept private" };
        write!(f, "out of scope{private}: {}", self.line())
    }
}
