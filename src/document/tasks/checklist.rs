//! A task plan with its text, and setting its boxes. Only the lines of those tasks change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::checkbox::{Checkbox, escape};
use super::{Status, Task, TaskPlan};
use crate::document::{Problem, Source};

/// A longer reason is cut, so that an agent's output cannot push a plan past the size limit.
const MAX_BLOCKER_CHARS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Open,
    Blocked(String),
    Done,
}

/// By `Task::key`, so that they find their tasks wherever those have moved.
pub type Marks = BTreeMap<String, Mark>;

#[derive(Clone, Debug, PartialEq)]
pub struct Checklist {
    pub source: Source,
    pub plan: TaskPlan,
}

impl Checklist {
    pub fn read(source: Source) -> Result<Self, Problem> {
        Ok(Self { plan: TaskPlan::read(&source)?, source })
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.source.encode(&self.source.text)
    }

    /// A plan without tasks is an error, never "done".
    pub fn emptiness(&self) -> Option<Problem> {
        let message = "the plan has no task; add a line that starts with `- [ ] `";
        let is_empty = self.plan.all_tasks().next().is_none();
        is_empty.then(|| Problem::in_file(&self.source.file, "no-tasks", message))
    }

    /// Of the tasks that are not open.
    pub fn marks(&self) -> Marks {
        let mark = |task: &Task| match task.status {
            Status::Open => None,
            Status::Blocked => Some(Mark::Blocked(task.blocker.clone().unwrap_or_default())),
            Status::Done => Some(Mark::Done),
        };
        self.plan.all_tasks().filter_map(|task| Some((task.key(), mark(task)?))).collect()
    }

    pub fn with(&self, marks: &Marks) -> Result<Self, Problem> {
        Self::read(self.source.with_text(self.rewritten(|task| marks.get(&task.key()))))
    }

    /// The text with every box open: what a plan and its tracker have in common.
    pub fn blank(&self) -> String {
        self.rewritten(|_| Some(&Mark::Open))
    }

    fn rewritten<'a>(&self, mark: impl Fn(&Task) -> Option<&'a Mark>) -> String {
        let (old, mut text, mut from) = (&self.source.text, String::new(), 0);
        for task in self.plan.all_tasks() {
            let line = old[task.span.clone()].trim_end();
            let Some((mark, Checkbox { before, after, .. })) = mark(task).zip(Checkbox::read(line))
            else {
                continue;
            };
            let (sign, comment) = match mark {
                Mark::Open => (" ", String::new()),
                Mark::Blocked(why) => ("BLOCKED", comment(why.trim())),
                Mark::Done => ("x", String::new()),
            };
            text.extend([&old[from..task.span.start], before, "[", sign, "]", after, &comment]);
            from = task.span.start + line.len();
        }
        text + &old[from..]
    }
}

fn comment(why: &str) -> String {
    match why.char_indices().nth(MAX_BLOCKER_CHARS) {
        _ if why.is_empty() => String::new(),
        Some((cut, _)) => format!("  <!-- blocked: {}… -->", escape(&why[..cut])),
        None => format!("  <!-- blocked: {} -->", escape(why)),
    }
}
