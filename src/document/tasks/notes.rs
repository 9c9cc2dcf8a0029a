//! What the reports of one stub add up to, each thing once.

use std::collections::{BTreeMap, HashMap};
use std::fmt;

use serde::Serialize;

use super::{Bug, Change, Finding, ReportBody, TaskPlan};
use crate::document::words::single_spaced;

/// How much of a prompt the findings may take.
const MAX_FINDINGS_BYTES: usize = 16_000;

#[derive(Debug, Default, Serialize)]
pub struct Notes {
    /// Oldest first. A repeat takes the place of the first.
    pub findings: Vec<Finding>,
    pub out_of_scope_bugs: Vec<Bug>,
    /// By task key.
    #[serde(skip)]
    changes: BTreeMap<String, Vec<Change>>,
    #[serde(skip)]
    finding_places: HashMap<String, usize>,
    #[serde(skip)]
    bug_places: HashMap<String, usize>,
}

/// The artifact, which agents quote; only without one, their own words.
fn identity(artifact: &Option<String>, words: &[&Option<String>]) -> Option<String> {
    let words: Vec<&str> = words.iter().filter_map(|it| it.as_deref()).collect();
    let identity = artifact.clone().unwrap_or_else(|| words.join(" ").to_lowercase());
    Some(single_spaced(&identity)).filter(|identity| !identity.is_empty())
}

impl Notes {
    pub fn add(&mut self, task: &str, report: &ReportBody) {
        for finding in &report.findings {
            let Some(id) = identity(&finding.artifact, &[&finding.trigger, &finding.what]) else {
                continue;
            };
            let at = *self.finding_places.entry(id).or_insert(self.findings.len());
            match self.findings.get_mut(at) {
                Some(known) => *known = finding.clone(),
                None => self.findings.push(finding.clone()),
            }
        }
        for bug in &report.out_of_scope_bugs {
            let Some(id) = identity(&bug.artifact, &[&bug.what]) else { continue };
            let at = *self.bug_places.entry(id).or_insert(self.out_of_scope_bugs.len());
            match self.out_of_scope_bugs.get_mut(at) {
                // One doubt keeps a bug private for good.
                Some(known) if known.is_public() => *known = bug.clone(),
                Some(_) => {}
                None => self.out_of_scope_bugs.push(bug.clone()),
            }
        }
        let changes = self.changes.entry(task.into()).or_default();
        changes.extend(report.changes.iter().filter(|it| it.summary.is_some()).cloned());
    }

    /// The change notes of this plan's tasks, in their order. A stub may have had another plan before.
    pub fn changes(&self, plan: &TaskPlan) -> Vec<&Change> {
        let mut seen = std::collections::HashSet::new();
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
