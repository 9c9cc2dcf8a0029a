//! Whether a lane's commit finishes its row.

use std::collections::HashSet;
use std::sync::Arc;

use super::Run;
use crate::commit::CommitId;
use crate::document::ticks::{self, ChangeKind};
use crate::document::{PhaseId, Plan};
use crate::text;

/// What git says of a lane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Work {
    pub head: CommitId,
    /// As last seen. `None` if the worktree has not been looked at since the last commit.
    pub uncommitted: Option<Vec<String>>,
    /// The worktree has left the lane's branch.
    pub astray: bool,
    pub ahead: usize,
    pub behind: usize,
    /// The finishes of the lane's rows that `head` no longer holds.
    pub rewritten: Vec<CommitId>,
    /// The files that the lane's commits change.
    pub changed: Vec<String>,
    /// The board's plans among them, and always those of the lane's own rows.
    pub edits: Vec<Edit>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub path: String,
    /// Where the lane left the base.
    pub before: Option<Arc<Plan>>,
    /// As committed in the lane, or why it cannot be read.
    pub after: Result<Arc<Plan>, String>,
}

impl Work {
    /// The files that the lane changes, committed or not.
    pub fn touched(&self) -> impl Iterator<Item = &str> {
        self.changed.iter().chain(self.uncommitted.iter().flatten()).map(String::as_str)
    }

    /// The lane's committed copy of a plan.
    pub fn plan(&self, path: &str) -> Option<&Result<Arc<Plan>, String>> {
        self.edits.iter().find(|edit| edit.path == path).map(|edit| &edit.after)
    }

    /// What stands between the lane and the end of `run`; `None` if it is finished.
    pub fn lacks(&self, run: &Run) -> Option<String> {
        let plan = match self.plan(&run.plan) {
            Some(Ok(plan)) => plan,
            Some(Err(why)) => return Some(why.clone()),
            None => return Some(format!("{} is not in the lane", run.plan)),
        };
        if !run.phases.iter().all(|phase| plan.is_done(phase)) {
            let boxes =
                run.phases.iter().flat_map(|phase| plan.boxes(phase)).filter(|item| !item.ticked);
            let open: Vec<_> =
                boxes.map(|item| format!("“{}”", text::line(&item.text, 60))).collect();
            let lack = if open.is_empty() {
                "a phase has lost its boxes".into()
            } else {
                format!("open: {}", text::some(&open))
            };
            return Some(self.with_uncommitted(lack));
        }
        match &self.uncommitted {
            _ if self.astray => Some("the worktree is not on the lane's branch".into()),
            _ if run.fork.as_ref().is_none_or(|fork| *fork == self.head) => {
                Some("nothing is committed".into())
            }
            None => Some("the worktree has not been looked at".into()),
            Some(files) => {
                (!files.is_empty()).then(|| format!("uncommitted: {}", text::some(files)))
            }
        }
    }

    fn with_uncommitted(&self, lack: String) -> String {
        match self.uncommitted.as_deref() {
            Some(files @ [_, ..]) => format!("{lack}; uncommitted: {}", text::some(files)),
            _ => lack,
        }
    }

    /// The lane's edits to boxes that it had no right to make. `owner` tells whose a phase is.
    pub fn trespasses<'a>(
        &self,
        current: impl Fn(&str) -> Option<&'a Plan>,
        owner: impl Fn(&str, &PhaseId) -> Owner,
    ) -> Vec<String> {
        let mut found = Vec::new();
        for edit in &self.edits {
            let (Ok(after), Some(current)) = (&edit.after, current(&edit.path)) else { continue };
            // What differs from only one of the two happened on the base, not in the lane.
            let own: HashSet<_> = ticks::changed(edit.before.as_deref().unwrap_or(current), after)
                .into_iter()
                .map(|change| (change.owner, change.text))
                .collect();
            for change in ticks::changed(current, after) {
                if !own.contains(&(change.owner.clone(), change.text.clone()))
                    || current.is_done(&change.owner)
                {
                    continue;
                }
                let (phase, name) = (&change.owner, text::line(&change.text, 60));
                let wrong = match (&change.kind, owner(&edit.path, phase)) {
                    (_, Owner::Started | Owner::Later) => format!(
                        "“{name}” belongs to P{phase}, another row's; put it back as it was"
                    ),
                    (ChangeKind::Ticked, Owner::Nobody) => {
                        format!("“{name}” belongs to P{phase}, which is not this row's; untick it")
                    }
                    (ChangeKind::Removed, _) => {
                        format!("“{name}” was deleted; put it back, then tick it or move it on")
                    }
                    (ChangeKind::Moved(to), _)
                        if owner(&edit.path, to) == Owner::Started || current.is_done(to) =>
                    {
                        format!(
                            "“{name}” was moved to P{to}, which has already started; do it here or move it to a later phase"
                        )
                    }
                    _ => continue,
                };
                found.push(format!("{}:{}: {wrong}", edit.path, change.line));
            }
        }
        found
    }
}

/// Whose a phase is, seen from one lane.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    /// A row that this lane has started, or whose ticks it may have taken in.
    Own,
    Started,
    Later,
    Nobody,
}
