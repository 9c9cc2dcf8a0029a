mod cases;
mod properties;
mod reading;
mod releasing;
mod running;

use super::*;
use crate::document::{Problem, Source};

fn fixture_path(name: &str) -> String {
    format!("{}/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn fixture(name: &str) -> Source {
    Source::decode(name, &std::fs::read(fixture_path(name)).unwrap()).unwrap()
}

fn plan(text: &str) -> TaskPlan {
    TaskPlan::read(&Source::new("plan.md", text)).unwrap()
}

fn places(problems: &[Problem]) -> Vec<(&str, usize)> {
    problems.iter().map(|problem| (problem.code, problem.line)).collect()
}
