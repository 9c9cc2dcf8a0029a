//! The model table and the dependencies table, read by their headers.

use std::ops::Range;

use super::{Entry, Plan, claims};
use crate::document::headings::Name;
use crate::document::markdown::Markdown;
use crate::document::model::read_model;
use crate::document::needs::{leading_picks, needs};
use crate::document::words::{bare, label, quoted};
use crate::document::{Heading, Headings, MAX_BYTES, Problem, Source};

pub struct Table {
    header: Range<usize>,
    columns: usize,
    phase: Option<usize>,
    model: Option<usize>,
    needs: Option<usize>,
    writes: Option<usize>,
    markers: Option<usize>,
    is_dependencies: bool,
    /// Columns with a name that means nothing here.
    unknown: usize,
    /// Each row's span and cells.
    pub rows: Vec<(Range<usize>, Vec<Range<usize>>)>,
}

impl Table {
    /// `None` for any other table. `expected`: it stands under the dependencies heading.
    pub fn new(
        header: Range<usize>,
        names: &[Name],
        headings: &Headings,
        expected: bool,
    ) -> Option<Self> {
        let column = |heading| names.iter().position(|name| headings.is(heading, name));
        let is_model = |name: &Name| {
            matches!(
                name.as_str(),
                "model"
                    | "modell"
                    | "recommended model"
                    | "empfohlenes modell"
                    | "model id"
                    | "modell id"
            )
        };
        let (phase, model) = (column(Heading::Phase), names.iter().position(is_model));
        let [needs, writes, markers] =
            [Heading::DependsOn, Heading::Writes, Heading::SerialMarker].map(column);
        let says_needs = needs.is_some_and(|at| names[at].as_str() != "after")
            || (needs.is_some() && writes.is_some());
        let is_dependencies = (expected && (model.is_none() || needs.is_some()))
            || (phase.is_some() && (says_needs || (writes.is_some() && markers.is_some())));
        let unknown = names
            .len()
            .saturating_sub([phase, model, needs, writes, markers].iter().flatten().count());
        let columns = names.len();
        (is_dependencies || (phase.is_some() && model.is_some())).then(|| Self {
            header,
            columns,
            phase,
            model,
            needs,
            writes,
            markers,
            is_dependencies,
            unknown,
            rows: Vec::new(),
        })
    }

    /// What the header lacks. Only a table without phases or needs leaves the whole plan unclear.
    fn missing_columns(&self, plan: &Plan, headings: &Headings) -> Vec<Problem> {
        let missing = |heading, effect: &str| {
            let word = headings.word(heading, plan.language);
            let message = format!(
                "the dependencies table has no `{word}` column{effect}; add it, or correct its header"
            );
            plan.source.error(self.header.clone(), "missing-column", message)
        };
        let problems = [
            self.phase.is_none().then(|| missing(Heading::Phase, "")),
            self.needs.is_none().then(|| missing(Heading::DependsOn, "")),
            self.writes
                .is_none()
                .then(|| missing(Heading::Writes, ", so each phase claims every path").warning()),
            (self.markers.is_none() && self.unknown > 0)
                .then(|| missing(Heading::SerialMarker, "").warning()),
        ];
        problems.into_iter().flatten().collect()
    }
}

pub fn apply(plan: &mut Plan, tables: &[Table], markdown: &Markdown, headings: &Headings) {
    // A row is copied to each phase that it names; this bounds the copies.
    let mut budget = 2 * MAX_BYTES;
    for table in tables {
        plan.has_model_table |= table.model.is_some();
        plan.has_dependencies_table |= table.is_dependencies;
        if table.is_dependencies {
            plan.problems.extend(table.missing_columns(plan, headings));
        }
        let Some(column) = table.phase else { continue };
        for (span, cells) in &table.rows {
            let row = TableRow { table, span, cells, markdown, headings };
            let phases = row.phases(plan, column);
            let copies: usize = phases.iter().map(Range::len).sum();
            let Some(left) = budget.checked_sub(copies * span.len()) else {
                let message = "the table's rows name too many phases at once; split the plan";
                return plan.problems.push(plan.source.error(span.clone(), "too-large", message));
            };
            budget = left;
            row.apply(plan, phases.into_iter().flatten());
        }
    }
}

struct TableRow<'a> {
    table: &'a Table,
    span: &'a Range<usize>,
    cells: &'a [Range<usize>],
    markdown: &'a Markdown,
    headings: &'a Headings,
}

impl TableRow<'_> {
    fn text(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| &self.markdown.text[cell.clone()])
    }

    /// The positions of the phases that the row is about.
    fn phases(&self, plan: &mut Plan, column: usize) -> Vec<Range<usize>> {
        let text = bare(&label(self.text(column)));
        let (picks, _) = leading_picks(&text, self.headings);
        let mut report = Vec::new();
        let error = |code, message| plan.source.error(self.span.clone(), code, message);
        // The closing section's own warning covers a literal `N`.
        if picks.is_empty() && text.split([' ', ':']).next() != Some("N") {
            let message =
                format!("{} names no phase; start the cell with the phase's number", quoted(&text));
            let problem = error("bad-phases", message);
            // What the row waits for might apply to any phase.
            report.push(if self.table.is_dependencies { problem } else { problem.warning() });
        }
        let found = picks.iter().filter_map(|pick| {
            plan.range(pick)
                .map_err(|message| report.push(error("unknown-phase", message).warning()))
                .ok()
        });
        let found = found.collect();
        plan.problems.append(&mut report);
        found
    }

    /// Reads one column's cell, if the table has that column.
    fn read<T>(
        &self,
        source: &Source,
        (column, code): (Option<usize>, &'static str),
        problems: &mut Vec<Problem>,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Option<T> {
        let span = self.cells.get(column?)?.clone();
        read(self.text(column?))
            .map_err(|message| problems.push(source.error(span, code, message)))
            .ok()
    }

    fn apply(&self, plan: &mut Plan, phases: impl Iterator<Item = usize>) {
        let (table, source) = (self.table, &plan.source);
        let error = |code, message: String| source.error(self.span.clone(), code, message);
        let mut problems = Vec::new();
        let shifted = self.cells.len() < table.columns
            || self.cells[table.columns..].iter().any(|cell| !cell.is_empty());
        if (shifted && table.is_dependencies)
            || table.model.is_some_and(|at| at >= self.cells.len())
        {
            let code = if self.cells.len() < table.columns { "short-row" } else { "long-row" };
            let message = format!(
                "the row has {} cells and its header has {}; correct its `|`",
                self.cells.len(),
                table.columns
            );
            problems.push(error(code, message));
        }
        let model =
            self.read(source, (table.model, "bad-model"), &mut problems, read_model).flatten();
        let entry = table.is_dependencies.then(|| Entry {
            line: source.line_of(self.span.start),
            span: self.span.clone(),
            needs: self
                .read(source, (table.needs, "bad-dependency"), &mut problems, |cell| {
                    needs(cell, self.headings)
                })
                .unwrap_or_default(),
            writes: self
                .read(source, (table.writes, "bad-writes"), &mut problems, claims::writes)
                .unwrap_or_else(|| vec![claims::EVERYTHING.into()]),
            markers: self
                .read(source, (table.markers, "bad-marker"), &mut problems, claims::markers)
                .unwrap_or_default(),
        });
        for at in phases {
            let phase = &mut plan.phases[at];
            phase.problems.extend(problems.iter().cloned());
            let other_model = model.is_some() && phase.model.is_some() && phase.model != model;
            let other_entry = entry.is_some()
                && phase.entry.as_ref().is_some_and(|first| first.span != *self.span);
            if other_model || other_entry {
                let message = format!(
                    "an earlier row already covers phase {}; keep one of the two",
                    phase.id
                );
                phase.problems.push(error("repeated-entry", message));
                return;
            }
            if let (None, Some(model), Some(column)) = (&phase.model, &model, table.model) {
                (phase.model, phase.model_span) = (Some(model.clone()), self.cells[column].clone());
            }
            phase.entry = phase.entry.take().or_else(|| entry.clone());
        }
    }
}
