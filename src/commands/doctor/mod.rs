//! `herdlane doctor`: what would keep lanes from running, and the fix for each.

mod gate;
mod programs;
mod project;

use crate::diagnosis::{Diagnoses, Diagnosis, Level};
use crate::repo::{Env, Repo};

/// Outside a repository, only the programs are checked. Nothing is changed unless it `tries_gate`.
pub fn examine(env: &Env, tries_gate: bool) -> Vec<Diagnosis> {
    let mut diagnoses = Diagnoses::default();
    let repo = Repo::discover(env.clone());
    let config = repo.as_ref().map(|repo| repo.config.clone()).unwrap_or_default();
    programs::examine(&mut diagnoses, env, &config);
    let of_agent = programs::agent(&mut diagnoses, env, &config, repo.as_ref().ok());
    match of_agent.and(repo) {
        Ok(repo) => {
            project::examine(&mut diagnoses, &repo);
            if tries_gate {
                gate::examine(&mut diagnoses, &repo);
            }
        }
        Err(error) => diagnoses.add("repository", Level::Error, Err(error.or_next("correct that"))),
    }
    diagnoses.0
}
