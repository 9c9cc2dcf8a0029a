//! A task plan: its blocks, stages and checklist.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use serde::Serialize;

use super::checkbox::{Checkbox, unescape};
use super::markup::{self, Block, Fence, Line, Part, heading, strip_prefix_ignoring_case};
use super::{Declaration, Header, Routing, Status, declaration};
use crate::document::{Problem, Source};

pub const MAX_TASKS: usize = 10_000;
/// Every task repeats its stage's name, so a long one multiplies.
const MAX_STAGE_NAME_CHARS: usize = 500;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TaskPlan {
    /// From the `# Plan:` heading.
    pub title: Option<String>,
    #[serde(flatten)]
    pub header: Header,
    pub context: Option<String>,
    pub stages: Vec<Stage>,
    pub tasks: Vec<Task>,
    /// Tasks below a block that is never closed. They still run, but in no known stage.
    pub tasks_in_unclosed_block: Vec<Task>,
    pub next_task_line: Option<usize>,
    pub unknown_blocks: Vec<UnknownBlock>,
    /// Parts of the plan that could not be read.
    pub issues: Vec<Problem>,
    /// Parts that the format allows, but that are unlikely to do what their author meant.
    pub lints: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Stage {
    pub name: String,
    pub line: usize,
    pub context: Option<String>,
    /// The heading's line.
    #[serde(skip)]
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Task {
    pub line: usize,
    pub status: Status,
    /// The stage's name, which may repeat.
    pub stage: Option<String>,
    #[serde(skip)]
    pub stage_index: Option<usize>,
    /// Without the declaration and the blocker comment.
    pub text: String,
    /// How many tasks above have the same text.
    #[serde(skip)]
    pub repeat: usize,
    pub declaration: Option<Declaration>,
    /// The declaration's unknown keys.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extras: BTreeMap<String, String>,
    pub blocker: Option<String>,
    /// The line, without its ending.
    #[serde(skip)]
    pub span: Range<usize>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct UnknownBlock {
    pub kind: String,
    pub line: usize,
    pub body: String,
}

impl Task {
    /// Names the task across edits of its plan, its own declaration included.
    pub fn key(&self) -> String {
        format!("{}:{}", self.repeat, self.text)
    }

    pub fn agent(&self) -> Option<&str> {
        self.declaration.as_ref()?.agent.as_deref()
    }

    /// `agent_sets_effort`: the frontmatter of the agent's definition has an `effort`.
    pub fn routing(&self, agent_sets_effort: bool) -> Routing<'_> {
        self.declaration.as_ref().map(|it| it.routing(agent_sets_effort)).unwrap_or_default()
    }
}

impl TaskPlan {
    /// Fails only past a limit. Anything else is in `issues` or `lints`.
    pub fn read(source: &Source) -> Result<Self, Problem> {
        let lines = markup::lines(source);
        let mut reader = Reader { source, plan: Self::default(), has_header: false };
        for part in markup::parts(&lines) {
            match part {
                Part::Line(line) => reader.line(line)?,
                Part::Comment(lines) => reader.comment(lines),
                Part::Block(block) => match block.fence.kind() {
                    Some(kind) if block.closed => reader.block(kind, &block),
                    Some(_) => reader.unclosed_block(&block)?,
                    None => reader.example(&block)?,
                },
            }
        }
        let (mut plan, mut seen) = (reader.plan, HashMap::new());
        for task in plan.tasks.iter_mut().chain(&mut plan.tasks_in_unclosed_block) {
            task.repeat = *seen.entry(&task.text).and_modify(|count| *count += 1).or_insert(0);
        }
        plan.next_task_line = plan.next_task().map(|task| task.line);
        Ok(plan)
    }

    /// Every task that a run has to finish, in order.
    pub fn all_tasks(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().chain(&self.tasks_in_unclosed_block)
    }

    /// The first blocked task, else the first open one.
    pub fn next_task(&self) -> Option<&Task> {
        self.next_among(|_| true)
    }

    pub fn next_among(&self, wanted: impl Fn(&Task) -> bool) -> Option<&Task> {
        let first = |status| self.all_tasks().find(|task| task.status == status && wanted(task));
        first(Status::Blocked).or_else(|| first(Status::Open))
    }

    /// How many tasks are ticked, and how many there are.
    pub fn progress(&self) -> (usize, usize) {
        let done = self.all_tasks().filter(|task| task.status == Status::Done);
        (done.count(), self.all_tasks().count())
    }

    /// The errors that keep a run from starting. An unusable value only loses its flag, as the
    /// format has it, unless that flag was to limit spending.
    pub fn obstacles(&self) -> Vec<Problem> {
        let passes = |problem: &Problem| {
            problem.code == "unusable-value" && !problem.message.starts_with("budget")
        };
        self.problems().into_iter().filter(|it| it.is_error() && !passes(it)).collect()
    }

    /// An error for each unfinished task whose agent is not `known`.
    pub fn unknown_agents(&self, source: &Source, known: impl Fn(&str) -> bool) -> Vec<Problem> {
        let unknown = |task: &Task| {
            let agent =
                task.agent().filter(|agent| task.status != Status::Done && !known(agent))?;
            let message = format!(
                "no agent is named {agent}; correct the name, or commit .claude/agents/{agent}.md"
            );
            Some(source.error(task.span.clone(), "unknown-agent", message))
        };
        self.all_tasks().filter_map(unknown).collect()
    }

    /// Issues and lints together, by line.
    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = [self.issues.as_slice(), &self.lints].concat();
        problems.sort_by_key(|problem| problem.line);
        problems
    }
}

/// The name in a heading's title: `Stage: name`, `stage 3: name` or `Stage 3 - name`.
pub fn stage_name(title: &str) -> Option<&str> {
    let rest = strip_prefix_ignoring_case(title, "stage")?.trim_start();
    let name = if rest.starts_with(|c: char| c.is_ascii_digit()) {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '.');
        match after.trim_start_matches([' ', ':', '-', '–', '—']) {
            "" => &rest[..rest.len() - after.len()],
            name => name,
        }
    } else {
        rest.strip_prefix(':')?
    };
    Some(name.trim()).filter(|name| !name.is_empty())
}

fn is_unfinished_task(text: &str) -> bool {
    Checkbox::read(text).is_some_and(|it| it.status != Status::Done && !it.text().is_empty())
}

struct Reader<'a> {
    source: &'a Source,
    plan: TaskPlan,
    has_header: bool,
}

impl Reader<'_> {
    fn issue(&mut self, line: Line, code: &'static str, message: &str) {
        self.plan.issues.push(self.source.error(line.span(), code, message));
    }

    fn warn(&mut self, line: Line, code: &'static str, message: &str) {
        self.plan.lints.push(self.source.error(line.span(), code, message).warning());
    }

    fn line(&mut self, line: Line) -> Result<(), Problem> {
        if let Some(checkbox) = Checkbox::read(line.text) {
            let task = self.task(line, &checkbox)?;
            self.plan.tasks.extend(task);
        } else if let Some((level, title)) = heading(line.text) {
            self.heading(line, level, title)?;
        } else if is_unfinished_task(line.text.trim_start()) {
            let message = "an indented box is not a task; start it in the first column to run it";
            self.warn(line, "nested-task", message);
        }
        Ok(())
    }

    fn heading(&mut self, line: Line, level: usize, title: &str) -> Result<(), Problem> {
        match stage_name(title) {
            Some(name) if name.chars().count() > MAX_STAGE_NAME_CHARS => {
                let message = "the stage's name is longer than 500 characters; shorten it";
                return Err(self.source.error(line.span(), "too-large", message));
            }
            Some(name) if level == 1 && line.text.starts_with('#') => {
                let (name, span) = (name.into(), line.span());
                self.plan.stages.push(Stage { name, line: line.number, context: None, span });
            }
            Some(_) => {
                let message = "this heading starts no stage; write `# Stage:` in the first column";
                self.warn(line, "not-a-stage", message);
            }
            None if level == 1 && self.plan.title.is_none() => {
                let title = strip_prefix_ignoring_case(title, "plan:");
                self.plan.title = title.map(|title| title.trim().into());
            }
            None => {}
        }
        Ok(())
    }

    fn task(&mut self, line: Line, checkbox: &Checkbox) -> Result<Option<Task>, Problem> {
        let (text, group) = declaration::split(checkbox.text());
        if text.is_empty() {
            self.warn(line, "empty-task", "this box has no text and is skipped; fill or remove it");
            return Ok(None);
        }
        if self.plan.tasks.len() + self.plan.tasks_in_unclosed_block.len() == MAX_TASKS {
            let message = "the plan has more than 10,000 tasks; split it";
            return Err(self.source.error(line.span(), "too-many-tasks", message));
        }
        if group.is_none() && declaration::is_miscased(text) {
            let message = "these braces are read as task text; write their keys in lower case";
            self.warn(line, "not-a-declaration", message);
        }
        let (declaration, extras) =
            group.map(|it| Declaration::read(self.source, line, it, &mut self.plan.lints)).unzip();
        Ok(Some(Task {
            line: line.number,
            status: checkbox.status,
            stage: self.plan.stages.last().map(|stage| stage.name.clone()),
            stage_index: self.plan.stages.len().checked_sub(1),
            text: text.into(),
            repeat: 0,
            declaration,
            extras: extras.unwrap_or_default(),
            blocker: checkbox.blocker.filter(|_| checkbox.status != Status::Done).map(unescape),
            span: line.span(),
        }))
    }

    fn comment(&mut self, lines: &[Line]) {
        for &line in lines.iter().filter(|line| is_unfinished_task(line.text)) {
            let message = "this task is in a comment and is skipped; move it out or remove it";
            self.warn(line, "task-in-comment", message);
        }
    }

    /// The format sees through other fences. Looser spellings stay examples there.
    fn example(&mut self, block: &Block) -> Result<(), Problem> {
        if !block.closed {
            let message = "this fence is never closed and hides the blocks below it; close it";
            self.plan.lints.push(self.source.error(
                block.opening.span(),
                "unclosed-fence",
                message,
            ));
        }
        for &line in block.body {
            if Checkbox::read(line.text).is_some_and(|it| it.exact || !block.closed) {
                if is_unfinished_task(line.text) {
                    let message = "this line runs as a task although it is in a code fence; \
                                   indent it by two spaces if it is an example";
                    self.plan.lints.push(self.source.error(line.span(), "task-in-fence", message));
                }
                self.line(line)?;
            } else if line.text.starts_with("# Stage:") {
                let message = "this line starts a stage although it is in a code fence; \
                               indent it by two spaces if it is an example";
                self.warn(line, "stage-in-fence", message);
                self.line(line)?;
            }
        }
        Ok(())
    }

    fn unclosed_block(&mut self, block: &Block) -> Result<(), Problem> {
        self.issue(block.opening, "unclosed-block", "this block is never closed; add its fence");
        for &line in block.body {
            if let Some(checkbox) = Checkbox::read(line.text)
                && let Some(task) = self.task(line, &checkbox)?
            {
                if task.status != Status::Done {
                    let message = "this task is in a block that is never closed; close it above";
                    self.issue(line, "task-in-block", message);
                }
                let task = Task { stage: None, stage_index: None, ..task };
                self.plan.tasks_in_unclosed_block.push(task);
            }
        }
        Ok(())
    }

    fn block(&mut self, kind: &str, block: &Block) {
        let (plan, at) = (&mut self.plan, block.opening);
        match (kind, plan.stages.last_mut()) {
            ("plan", _) if !self.has_header => {
                self.has_header = true;
                plan.header = Header::read(self.source, block, &mut plan.issues);
            }
            ("context", _) if plan.context.is_none() => plan.context = Some(block.text()),
            ("stage-context", Some(stage)) if stage.context.is_none() => {
                stage.context = Some(block.text());
            }
            ("stage-context", None) => {
                let message = "this block is above every stage and is not read; move it under one";
                self.issue(at, "orphan-stage-context", message);
            }
            ("plan" | "context" | "stage-context", _) => {
                let message = format!("only the first rafa:{kind} block is read; merge the two");
                self.issue(at, "duplicate-block", &message);
            }
            _ => {
                let (kind, body) = (kind.into(), block.text());
                plan.unknown_blocks.push(UnknownBlock { kind, line: at.number, body });
            }
        }
        self.swallowed(block);
    }

    /// Reports what a closed block holds that was probably meant to be outside it.
    fn swallowed(&mut self, block: &Block) {
        let mut fences = block.body.iter().filter_map(|line| Fence::read(line.text));
        match fences.find(|inner| block.fence.ends_with(inner)) {
            Some(inner) if inner.kind().is_some() => {
                let message = "this block runs into the next rafa block; close it before that one";
                self.plan.lints.push(self.source.error(
                    block.opening.span(),
                    "joined-blocks",
                    message,
                ));
            }
            Some(_) => {
                let message = "a code fence inside this block ends it early; \
                               open and close the block with a longer fence";
                self.issue(block.opening, "short-fence", message);
            }
            None => {}
        }
        for &line in block.body.iter().filter(|line| is_unfinished_task(line.text)) {
            let message = "this task is in a rafa block and never runs; move it out or indent it";
            self.issue(line, "task-in-block", message);
        }
    }
}
