//! A plan: phases of checkboxes, a model table and a dependencies table.

mod checkbox;
mod claims;
mod excerpt;
mod outline;
mod stages;
mod tables;
#[cfg(test)]
mod tests;
mod verify;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub use checkbox::Checkbox;
use serde::Serialize;

use super::markdown::Markdown;
use super::words::{fold, quoted, without_remarks};
use super::{Heading, Headings, Language, Need, PhaseId, Pick, Problem, Source};
use outline::{Outline, Section};

pub const MAX_PHASES: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    pub source: Source,
    /// A task plan, whose stages stand in for phases.
    pub is_tasks: bool,
    pub title: Option<String>,
    pub status: Option<String>,
    pub language: Language,
    /// In document order.
    pub phases: Vec<Phase>,
    /// Those of no single phase. An error here holds every row of the plan.
    pub problems: Vec<Problem>,
    /// The known headings that the plan has.
    pub headings: Vec<Heading>,
    pub has_model_table: bool,
    pub has_dependencies_table: bool,
    positions: HashMap<PhaseId, usize>,
    /// For each phase, the boxes moved into it: their phase's position and their own.
    moved_in: Vec<Vec<(usize, usize)>>,
    /// For each phase. Many rows may ask about one phase of many boxes.
    progress: Vec<Progress>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Phase {
    pub id: PhaseId,
    pub title: String,
    pub line: usize,
    /// The heading.
    pub span: Range<usize>,
    /// Its own, in document order. The last phase also has the documentation section's.
    pub boxes: Vec<Checkbox>,
    pub model: Option<String>,
    /// The cell that names the model.
    pub model_span: Range<usize>,
    /// `None` when the dependencies table leaves it out.
    pub entry: Option<Entry>,
    pub has_gate: bool,
    pub gate_waived: bool,
    /// Commands that must pass before it lands.
    pub verify: Vec<String>,
    pub problems: Vec<Problem>,
}

/// A phase's row of the dependencies table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Entry {
    pub line: usize,
    pub span: Range<usize>,
    pub needs: Vec<Need>,
    /// Paths or globs from the repository root, with no `/` at either end; `**` if unknown.
    pub writes: Vec<String>,
    /// As typed; compare them with `same_approval`.
    pub markers: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Progress {
    pub done: usize,
    pub open: usize,
    /// The phase's own boxes that were moved on.
    pub moved: usize,
}

impl Phase {
    /// The boxes that are work to be reviewed: not the gate's, the documentation's or the closing table's.
    pub fn tasks(&self) -> impl Iterator<Item = &Checkbox> {
        self.boxes.iter().filter(|item| !(item.in_gate || item.in_documentation || item.in_table))
    }
}

impl Plan {
    pub fn decode(path: &str, bytes: &[u8], headings: &Headings) -> Result<Self, Problem> {
        Ok(Self::parse(Source::decode(path, bytes)?, headings))
    }

    pub fn parse(source: Source, headings: &Headings) -> Self {
        let markdown = Markdown::new(&source);
        let outline = Outline::read(&source, &markdown, headings);
        let mut plan = Self {
            source,
            is_tasks: false,
            title: outline.title,
            status: outline.status,
            language: outline.language,
            phases: Vec::new(),
            problems: outline.problems,
            headings: outline.known,
            has_model_table: false,
            has_dependencies_table: false,
            positions: HashMap::new(),
            moved_in: Vec::new(),
            progress: Vec::new(),
        };
        plan.add_phases(outline.sections);
        if let Some(last) = plan.phases.last_mut() {
            last.boxes.extend(outline.documentation);
            last.boxes.sort_by_key(|checkbox| checkbox.span.start);
            tables::apply(&mut plan, &outline.tables, &markdown, headings);
        } else if !plan.problems.iter().any(Problem::is_error) {
            let word = headings.word(Heading::Phase, plan.language);
            let message = format!(
                "the plan has no phase; start each with a heading such as `### {word} 1: Title`"
            );
            plan.problems.push(Problem::in_file(&plan.source.file, "no-phases", message));
        }
        plan.follow_moves();
        plan.counted()
    }

    fn counted(self) -> Self {
        let progress = |phase: &Phase| {
            let count = |ticked| self.boxes(&phase.id).filter(|item| item.ticked == ticked).count();
            let moved = phase.boxes.iter().filter(|item| item.moved_to.is_some()).count();
            Progress { done: count(true), open: count(false), moved }
        };
        Self { progress: self.phases.iter().map(progress).collect(), ..self }
    }

    fn add_phases(&mut self, sections: Vec<Section>) {
        let with_boxes = |section: &&Section| !section.phase.boxes.is_empty();
        let filled: HashSet<_> =
            sections.iter().filter(with_boxes).map(|section| section.phase.id.clone()).collect();
        for Section { mut phase, numbered, .. } in sections {
            // `## 2027 — Outlook` and `### Phase 1 risks` only talk about things.
            if phase.boxes.is_empty()
                && phase.problems.is_empty()
                && (numbered || filled.contains(&phase.id))
            {
                continue;
            }
            let Some(&at) = self.positions.get(&phase.id) else {
                self.positions.insert(phase.id.clone(), self.phases.len());
                self.phases.push(phase);
                continue;
            };
            let first = &mut self.phases[at];
            let message = format!(
                "phase {} already starts on line {}; give this one another number",
                phase.id, first.line
            );
            first.problems.push(self.source.error(phase.span, "repeated-phase", message));
            first.problems.append(&mut phase.problems);
            first.boxes.append(&mut phase.boxes);
        }
    }

    fn follow_moves(&mut self) {
        self.moved_in = vec![Vec::new(); self.phases.len()];
        for (from, phase) in self.phases.iter_mut().enumerate() {
            for (at, checkbox) in phase.boxes.iter_mut().enumerate() {
                let Some(target) = &checkbox.moved_to else { continue };
                let cause = match self.positions.get(target) {
                    Some(&to) if to != from => {
                        self.moved_in[to].push((from, at));
                        continue;
                    }
                    Some(_) => "its own phase".into(),
                    None => format!("phase {target}, which the plan does not have"),
                };
                let message = format!(
                    "this box is moved to {cause}; name another phase, or remove the arrow"
                );
                phase.problems.push(self.source.error(checkbox.arrow.clone(), "bad-move", message));
                checkbox.moved_to = None;
            }
        }
        for (phase, moved_in) in self.phases.iter_mut().zip(&self.moved_in) {
            if phase.boxes.is_empty() && moved_in.is_empty() {
                let message = format!(
                    "phase {} has no boxes, so nothing can show that it is done; add a `- [ ]` line",
                    phase.id
                );
                phase.problems.push(self.source.error(phase.span.clone(), "no-boxes", message));
            }
        }
    }

    pub fn phase(&self, id: &PhaseId) -> Option<&Phase> {
        self.positions.get(id).map(|&at| &self.phases[at])
    }

    /// The phases that a pick means, in document order.
    pub fn pick(&self, pick: &Pick) -> Result<Vec<PhaseId>, String> {
        if let (true, Pick::Named(name)) = (self.is_tasks, pick) {
            return self.stages_named(name);
        }
        Ok(self.phases[self.range(pick)?].iter().map(|phase| phase.id.clone()).collect())
    }

    fn range(&self, pick: &Pick) -> Result<Range<usize>, String> {
        let file = &self.source.file;
        let (Some(first), Some(last)) = (self.phases.first(), self.phases.last()) else {
            return Err(format!(
                "{file} has no phases; add a heading such as `### Phase 1: Title`"
            ));
        };
        let unknown = |what: &dyn std::fmt::Display| {
            format!(
                "{file} has no phase {what}; name one of its phases, {} to {}",
                first.id, last.id
            )
        };
        let position = |id| self.positions.get(id).copied().ok_or_else(|| unknown(id));
        match pick {
            Pick::All => Ok(0..self.phases.len()),
            Pick::One(id) => position(id).map(|at| at..at + 1),
            Pick::Range(from, to) => match (position(from)?, position(to)?) {
                (start, end) if start <= end => Ok(start..end + 1),
                _ => Err(format!(
                    "phase {from} comes after phase {to} in {file}; write `{to}–{from}`"
                )),
            },
            Pick::Named(name) => {
                self.titled(name).map(|at| at..at + 1).ok_or_else(|| unknown(&quoted(name)))
            }
        }
    }

    /// The phase that `1 — 404 page` means, if number and title agree.
    fn titled(&self, name: &str) -> Option<usize> {
        let (id, title) = PhaseId::before_title(name)?;
        let at = *self.positions.get(&id)?;
        (fold(title) == fold(&without_remarks(&self.phases[at].title))).then_some(at)
    }

    /// The boxes that count for a phase: its own that stayed, then those moved into it.
    pub fn boxes<'a>(&'a self, id: &PhaseId) -> impl Iterator<Item = &'a Checkbox> + use<'a> {
        self.positions.get(id).into_iter().flat_map(|&at| {
            let own = self.phases[at].boxes.iter().filter(|checkbox| checkbox.moved_to.is_none());
            own.chain(self.moved_in[at].iter().map(|&(phase, at)| &self.phases[phase].boxes[at]))
        })
    }

    /// The `**Verify:**` commands of these phases, each once.
    pub fn verify(&self, phases: &[PhaseId]) -> Vec<String> {
        let mut seen = HashSet::new();
        let all = phases.iter().filter_map(|id| self.phase(id)).flat_map(|phase| &phase.verify);
        all.filter(|command| seen.insert(*command)).cloned().collect()
    }

    pub fn progress(&self, id: &PhaseId) -> Progress {
        self.positions.get(id).map(|&at| self.progress[at]).unwrap_or_default()
    }

    /// Whether the phase has boxes and none of them is open.
    pub fn is_done(&self, id: &PhaseId) -> bool {
        let Progress { done, open, moved } = self.progress(id);
        open == 0 && done + moved > 0
    }
}
