//! Ticking and blocking. Each gives the file's new bytes, in which one line differs.

use super::checkbox::{Checkbox, escape};
use super::markup::lines;
use super::{Task, declaration};
use crate::document::{Problem, Source};

/// A longer reason is cut, so that an agent's output cannot push a plan past the size limit.
const MAX_BLOCKER_CHARS: usize = 2000;

/// Ticks the task and removes its blocker comment.
pub fn tick(source: &Source, task: &Task) -> Result<Vec<u8>, Problem> {
    rewrite(source, task, "x", "")
}

/// Marks the task as blocked, with `why` in place of any earlier reason.
pub fn block(source: &Source, task: &Task, why: &str) -> Result<Vec<u8>, Problem> {
    let why = why.trim();
    let comment = match why.char_indices().nth(MAX_BLOCKER_CHARS) {
        _ if why.is_empty() => String::new(),
        Some((cut, _)) => format!("  <!-- blocked: {}… -->", escape(&why[..cut])),
        None => format!("  <!-- blocked: {} -->", escape(why)),
    };
    rewrite(source, task, "BLOCKED", &comment)
}

/// `source` may be newer than `task`, so the line is read again and must still hold that task.
fn rewrite(source: &Source, task: &Task, mark: &str, comment: &str) -> Result<Vec<u8>, Problem> {
    let line = lines(source).into_iter().find(|line| line.number == task.line);
    if let Some(line) = line
        && let Some(checkbox) = Checkbox::read(line.text)
        && declaration::split(checkbox.text()).0 == task.text
    {
        let span = line.start..line.start + line.text.trim_end().len();
        let Checkbox { before, after, .. } = checkbox;
        return Ok(source.splice(span, &format!("{before}[{mark}]{after}{comment}")));
    }
    let message =
        format!("the task {:?} is no longer on this line; set its box by hand", task.text);
    Err(Problem { line: task.line, ..Problem::in_file(&source.file, "task-moved", message) })
}
