//! A task plan as a board sees it: each stage is a phase, and follows the stages before it.

use std::collections::BTreeMap;

use super::{Checkbox, Phase, Plan};
use crate::document::tasks::{Checklist, Status, Task, TaskPlan};
use crate::document::words::{after_word, bare, fold, label, quoted};
use crate::document::{Language, PhaseId, Source};

impl TaskPlan {
    /// Its stage's number; 0 above the first stage, and 1 in a plan with no stages.
    pub fn phase_of(&self, task: &Task) -> PhaseId {
        let above = self.stages.partition_point(|stage| stage.line < task.line);
        PhaseId::from(if self.stages.is_empty() { 1 } else { above })
    }
}

impl Plan {
    /// `source` is the plan's own file. `list` holds the tasks that run, and may be its tracker.
    pub fn of_tasks(source: Source, list: &Checklist) -> Self {
        let (tasks, mut phases) = (&list.plan, BTreeMap::new());
        for task in tasks.all_tasks() {
            let phase = phases.entry(tasks.phase_of(task)).or_insert_with_key(|id| Phase {
                id: id.clone(),
                title: task.stage.clone().or(tasks.title.clone()).unwrap_or_default(),
                line: task.line,
                span: 0..0,
                boxes: Vec::new(),
                model: None,
                model_span: 0..0,
                entry: None,
                has_gate: false,
                gate_waived: true,
                verify: Vec::new(),
                problems: Vec::new(),
            });
            let (line, text, ticked) = (task.line, task.text.clone(), task.status == Status::Done);
            phase.boxes.push(Checkbox { line, text, ticked, ..Checkbox::default() });
        }
        Self {
            source,
            is_tasks: true,
            title: tasks.title.clone(),
            status: None,
            language: Language::En,
            problems: tasks.obstacles().into_iter().chain(list.emptiness()).collect(),
            headings: Vec::new(),
            has_model_table: false,
            has_dependencies_table: false,
            positions: phases.keys().cloned().zip(0..).collect(),
            moved_in: vec![Vec::new(); phases.len()],
            progress: Vec::new(),
            phases: phases.into_values().collect(),
        }
        .counted()
    }

    /// The stages of this name, which may repeat. `Stage: name` and `Stage 2` do too.
    pub(super) fn stages_named(&self, name: &str) -> Result<Vec<PhaseId>, String> {
        let short = after_word(name, &["stage"]).map(fold);
        let is_meant = |phase: &&Phase| {
            let title = fold(&bare(&label(&phase.title)));
            title == fold(name)
                || short.as_ref().is_some_and(|it| *it == title || it == phase.id.as_str())
        };
        let found: Vec<_> = self.phases.iter().filter(is_meant).map(|it| it.id.clone()).collect();
        if !found.is_empty() {
            return Ok(found);
        }
        let known: Vec<_> =
            self.phases.iter().map(|it| format!("{} {}", it.id, quoted(&it.title))).collect();
        Err(format!(
            "{} has no stage {}; write `all`, or a number or name of these: {}",
            self.source.file,
            quoted(name),
            crate::text::some(&known)
        ))
    }
}
