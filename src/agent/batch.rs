//! An agent that is run once, to its end.

use std::collections::HashMap;

use crate::lane::Failure;

/// What a run is for, which decides what it may do.
#[derive(Clone, Copy)]
pub enum Assignment<'a> {
    /// A lane's row. The input is its brief.
    Row,
    /// One task, which herdlane commits.
    Task,
    /// Judging another agent's commit, and changing nothing.
    Review,
    /// Writing these files, given from the folder that it runs in.
    Write(&'a [&'a str]),
}

pub struct Batch {
    /// The program and its arguments.
    pub words: Vec<String>,
    /// For its stdin.
    pub input: String,
    /// How it is routed, for a person. May be empty.
    pub routing: String,
}

/// What a printed line means.
pub enum Output {
    /// The tools that the agent calls, for a person.
    Doing(Vec<String>),
    Ended(Ending),
}

/// The end of a turn. A background command that ends later starts another.
pub struct Ending {
    pub session: String,
    pub answer: String,
    /// Why the turn did not end by itself.
    pub failure: Option<Failure>,
    pub over_budget: bool,
    /// Names the tools that were denied, if any.
    pub denials: Option<String>,
    pub tokens: u64,
    /// In US dollars.
    pub cost: Option<f64>,
}

impl Ending {
    /// The last message or the error, and the denials.
    pub fn words(&self) -> String {
        let said = self.failure.as_ref().map_or(&self.answer, |failure| &failure.message);
        self.denials.as_ref().map_or(said.clone(), |denials| format!("{said}\n({denials})"))
    }
}

/// What a task's `agent=` can name. By name: whether the definition sets its own effort.
pub struct Profiles(pub HashMap<String, bool>);

impl Profiles {
    /// A plugin's are not looked for.
    pub fn has(&self, name: &str) -> bool {
        name.contains(':') || self.0.contains_key(name)
    }

    pub fn sets_effort(&self, name: &str) -> bool {
        self.0.get(name) == Some(&true)
    }
}
