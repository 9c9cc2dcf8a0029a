//! The part of a plan that goes into a task's prompt.

use serde::{Deserialize, Serialize};

use super::{Status, Task, TaskPlan};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum InjectionMode {
    Full,
    #[default]
    Stage,
    Task,
}

impl std::str::FromStr for InjectionMode {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        super::fields::word(&text.to_lowercase().into()).ok_or("write full, stage or task")
    }
}

/// What `stage` and `task` show of the plan; `full` is its text as written.
pub fn excerpt(mode: InjectionMode, plan: &TaskPlan, task: &Task) -> String {
    let prose = |it: &Option<String>| it.clone().filter(|text| !text.trim().is_empty());
    let whole_stage = mode == InjectionMode::Stage;
    let mut sections = Vec::new();
    sections.extend(prose(&plan.context).map(|text| format!("## Plan context\n\n{text}")));
    match task.stage_index.map(|index| &plan.stages[index]) {
        Some(stage) => {
            sections.push(format!("## Stage: {}", stage.name));
            sections.extend(prose(&stage.context));
        }
        None => sections.push("## Checklist".into()),
    }
    let shown = plan.tasks.iter().filter(|other| {
        other.line == task.line || (whole_stage && other.stage_index == task.stage_index)
    });
    let checklist = shown.map(|other| {
        let done =
            other.line < task.line || (other.line > task.line && other.status == Status::Done);
        format!("- [{}] {}", if done { 'x' } else { ' ' }, other.text)
    });
    sections.push(checklist.collect::<Vec<_>>().join("\n"));
    if whole_stage && !plan.stages.is_empty() {
        let stages = plan.stages.iter().enumerate().map(|(index, stage)| {
            let here = if Some(index) == task.stage_index { " (current stage)" } else { "" };
            format!("{}. {}{here}", index + 1, stage.name)
        });
        sections.push(format!("## Stages\n\n{}", stages.collect::<Vec<_>>().join("\n")));
    }
    sections.join("\n\n") + "\n"
}
