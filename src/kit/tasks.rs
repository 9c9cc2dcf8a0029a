//! The prompts of task plans.

use serde_json::Value;

use super::render;
use crate::error::Result;

/// For a task, a repair or a merge.
pub fn work(values: &Value) -> Result<String> {
    render(include_str!("../../kit/tasks/work.md"), values)
}

/// For writing a plan. It ends with the skill that describes the format.
pub fn new_plan(values: &Value) -> Result<String> {
    let skill = include_str!("../../kit/skills/task-plan/SKILL.md");
    let format = &skill[skill.find("\n## ").unwrap_or(0)..];
    Ok(render(include_str!("../../kit/tasks/new.md"), values)? + format)
}
