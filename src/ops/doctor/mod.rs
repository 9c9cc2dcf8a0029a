//! `herdlane doctor`: what would keep lanes from running, and the fix for each. It changes nothing.

mod programs;
mod project;

use serde::Serialize;

use super::{Env, Repo};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Ok,
    Warning,
    /// Lanes cannot run like this.
    Error,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub level: Level,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    /// `level`: what an error means here.
    fn add(&mut self, check: &'static str, level: Level, outcome: Result<String>) {
        self.0.push(match outcome {
            Ok(message) => Finding { check, level: Level::Ok, message, fix: None },
            Err(error) => Finding { check, level, message: error.cause, fix: error.next },
        });
    }
}

/// Outside a repository, only the programs are checked.
pub fn examine(env: &Env) -> Vec<Finding> {
    let mut findings = Findings::default();
    let repo = Repo::discover(env.clone());
    let config = repo.as_ref().map(|repo| repo.config.clone()).unwrap_or_default();
    programs::examine(&mut findings, env, &config);
    if config.agent.command.is_empty() {
        programs::claude(&mut findings, env, repo.as_ref().ok());
    }
    match repo {
        Ok(repo) => project::examine(&mut findings, &repo),
        Err(error) => findings.add("repository", Level::Error, Err(error.or_next("correct that"))),
    }
    findings.0
}
