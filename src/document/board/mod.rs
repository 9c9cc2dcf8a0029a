//! A board: the rows of its `## Lanes` table.

mod cells;
#[cfg(test)]
mod tests;
mod write;

use std::collections::HashMap;
use std::ops::Range;

pub use write::{NewRow, NewRows};

use super::headings::Name;
use super::markdown::{Kind, Line, Markdown};
use super::model::{is_claude_model, read_model};
use super::needs::{needs, picks};
use super::words::{bare, is_dash, quoted};
use super::{Heading, Headings, Language, Need, Pick, Problem, Source};

pub const MAX_ROWS: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Board {
    pub source: Source,
    pub rows: Vec<Row>,
    /// Those of no single row.
    pub problems: Vec<Problem>,
    /// The end of the lanes table's last line, before its line break.
    pub table_end: Option<usize>,
    /// How many cells its header has.
    pub columns: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    pub line: usize,
    pub span: Range<usize>,
    /// In lower case; the lane above on a `↳` row; as typed if it is no valid name.
    pub lane: String,
    pub continues: bool,
    /// What this row's own cell says.
    pub port: Option<u16>,
    /// Relative to the repository root; inherited on a `↳` row.
    pub plan: Option<String>,
    pub phases: Vec<Pick>,
    pub needs: Vec<Need>,
    pub model: Option<String>,
    /// Trimmed. Those that a short row lacks are empty, at the row's end.
    pub cells: [Range<usize>; 6],
    pub problems: Vec<Problem>,
}

impl Board {
    pub fn has_problem(&self, code: &str) -> bool {
        self.problems.iter().any(|problem| problem.code == code)
    }

    pub fn parse(source: Source, headings: &Headings) -> Self {
        let markdown = Markdown::new(&source);
        let mut reader = Reader {
            source: &source,
            markdown: &markdown,
            headings,
            rows: Vec::new(),
            problems: markdown.problems.clone(),
            section: None,
            table: Table::Unseen,
            table_end: None,
            columns: 0,
            misplaced: None,
            lanes: HashMap::new(),
            ports: HashMap::new(),
        };
        for line in markdown.lines() {
            reader.line(&line);
            if reader.rows.len() > MAX_ROWS {
                let message = "the board has more than 10,000 rows; split it";
                reader.problems = vec![source.error(line.span, "too-large", message)];
                reader.rows.clear();
                break;
            }
        }
        let Reader { rows, mut problems, table_end, columns, .. } = reader;
        if table_end.is_none() {
            let message = format!(
                "there is no table under `## {}`; add one with the columns lane, port, plan, \
                 phases, starts after and model",
                headings.word(Heading::Lanes, Language::En)
            );
            problems.push(Problem::in_file(&source.file, "no-lanes", message));
        }
        Self { source, rows, problems, table_end, columns }
    }

    /// A board in no file, whose rows only link these plans.
    pub fn of_plans(plans: impl Iterator<Item = String>) -> Self {
        let rows = plans.map(|plan| Row { plan: Some(plan), ..Row::default() }).collect();
        Self { rows, ..Self::default() }
    }

    /// A board in no file, whose one row is all of a plan. It goes by the plan's path.
    pub fn of_plan(plan: &str, lane: &str, model: &str) -> Self {
        let (lane, model) = (lane.into(), Some(model.into()));
        let row =
            Row { lane, plan: Some(plan.into()), phases: vec![Pick::All], model, ..Row::default() };
        Self { source: Source::new(plan, ""), rows: vec![row], ..Self::default() }
    }

    /// The file's bytes with only that row's port cell changed. `None` if it has no such cell.
    pub fn with_port(&self, row: usize, port: u16) -> Option<Vec<u8>> {
        Some(self.source.splice(self.rows.get(row)?.port_cell()?, &port.to_string()))
    }

    /// The file's bytes with the ports that `other` gives its lanes, in each first row that has none.
    pub fn with_ports_of(&self, other: &Self) -> Vec<u8> {
        let mut ports: HashMap<_, _> =
            other.rows.iter().filter_map(|row| Some((&row.lane, row.port?))).collect();
        let (mut text, mut copied) = (String::new(), 0);
        for row in &self.rows {
            if let (Some(port), None, Some(cell)) =
                (ports.remove(&row.lane), row.port, row.port_cell())
            {
                text += &format!("{}{port}", &self.source.text[copied..cell.start]);
                copied = cell.end;
            }
        }
        self.source.encode(&(text + &self.source.text[copied..]))
    }
}

impl Row {
    /// `None` in a short row.
    fn port_cell(&self) -> Option<Range<usize>> {
        let last = &self.cells[5];
        (last.start < self.span.end || !last.is_empty()).then(|| self.cells[1].clone())
    }
}

/// The table that the last line belonged to.
#[derive(Clone, Copy, PartialEq)]
enum Table {
    Unseen,
    /// `interrupted`: other text has come since its last row.
    Lanes {
        columns: usize,
        interrupted: bool,
    },
    Other,
}

struct Reader<'a> {
    source: &'a Source,
    markdown: &'a Markdown,
    headings: &'a Headings,
    rows: Vec<Row>,
    problems: Vec<Problem>,
    /// The level of the lanes heading, while inside its section.
    section: Option<usize>,
    table: Table,
    table_end: Option<usize>,
    columns: usize,
    /// The header has a column in another place than the one that is read. This holds every row under it.
    misplaced: Option<Problem>,
    /// The line that starts each lane.
    lanes: HashMap<String, usize>,
    /// The lane that holds each port.
    ports: HashMap<u16, String>,
}

impl Reader<'_> {
    fn line(&mut self, line: &Line) {
        match &line.kind {
            Kind::Heading { level, title, underlined } => {
                if self.headings.is(Heading::Lanes, &Name::new(title)) {
                    self.section = Some(*level);
                } else if !underlined && self.section.is_some_and(|lanes| *level <= lanes) {
                    self.section = None;
                }
                self.table = Table::Unseen;
            }
            Kind::Row { cells, ruled } => self.table_line(line, cells, *ruled),
            Kind::Text => {
                let Table::Lanes { columns, interrupted } = self.table else { return };
                let cells = self.markdown.cells(line.text);
                // A row that lost its pipes still names its plan.
                if (!line.after_gap
                    && !interrupted
                    && (cells.len() > 1 || line.text.contains(".md")))
                    || line.text.starts_with('↳')
                {
                    self.row(line, &cells, columns, interrupted);
                } else {
                    if !line.after_gap && !interrupted {
                        let message = "this line touches the table but is no row; give it six cells, or put a blank line before it";
                        self.problems.push(
                            self.source.error(line.span.clone(), "not-a-row", message).warning(),
                        );
                    }
                    self.table = Table::Lanes { columns, interrupted: true };
                }
            }
        }
    }

    fn table_line(&mut self, line: &Line, cells: &[Range<usize>], ruled: bool) {
        let text = |at: usize| cells.get(at).map_or("", |cell| &self.markdown.text[cell.clone()]);
        let named = |at, name| text(at).len() < 16 && Name::new(text(at)).as_str() == name;
        let is_header = named(1, "port") || (ruled && named(0, "lane") && named(1, "plan"));
        let is_row = text(2).contains(".md") || text(0).starts_with('↳');
        if self.section.is_none() {
            if is_header && cells.len() >= 6 {
                let message = "this table is not under the lanes heading, so its rows do not run; move them there";
                self.problems
                    .push(self.source.error(line.span.clone(), "outside-lanes", message).warning());
            }
            return;
        }
        // A rule under a row in mid-table does not make that row a header.
        let in_table =
            matches!(self.table, Table::Lanes { interrupted: false, .. }) && !line.after_gap;
        let starts_table = ruled && !is_row && !in_table;
        let full = cells.len() >= 6;
        let is_first = self.table_end.is_none();
        match self.table {
            _ if is_header || (starts_table && full && is_first) => {
                self.table = Table::Lanes { columns: cells.len(), interrupted: false };
                (self.table_end, self.columns) = (Some(self.line_end(line)), cells.len());
                let places = [
                    (1, "port"),
                    (2, "plan"),
                    (3, "phases"),
                    (3, "phasen"),
                    (5, "model"),
                    (5, "modell"),
                ];
                let elsewhere = |&(place, name): &(usize, &'static str)| {
                    (0..cells.len()).find(|&at| named(at, name)).filter(|_| !named(place, name))
                };
                self.misplaced = places.iter().find_map(elsewhere).map(|at| {
                    let message = "columns are read by their place; order them lane, port, plan, phases, starts after, model";
                    self.source.error(cells[at].clone(), "column-order", message)
                });
            }
            _ if starts_table => self.table = Table::Other,
            Table::Lanes { columns, interrupted } => self.row(line, cells, columns, interrupted),
            Table::Unseen if is_row || full => self.row(line, cells, cells.len(), !is_first),
            Table::Other if is_row && full => self.row(line, cells, cells.len(), true),
            Table::Unseen | Table::Other => {}
        }
    }

    fn line_end(&self, line: &Line) -> usize {
        let rest = &self.markdown.text[line.span.end..];
        let mut end = line.span.end + rest.find('\n').unwrap_or(rest.len());
        // A header's rule belongs to it.
        if let Kind::Row { ruled: true, .. } = line.kind {
            let rest = &self.markdown.text[end + 1..];
            end += 1 + rest.find('\n').unwrap_or(rest.len());
        }
        end - usize::from(self.source.text[..end].ends_with('\r'))
    }

    fn row(&mut self, line: &Line, spans: &[Range<usize>], columns: usize, interrupted: bool) {
        let Self { source, markdown, headings, .. } = *self;
        if !interrupted {
            self.table_end = Some(self.line_end(line));
        }
        if spans.iter().take(6).all(|cell| markdown.text[cell.clone()].chars().all(is_dash)) {
            return;
        }
        let end = line.span.end..line.span.end;
        let cells: [_; 6] = std::array::from_fn(|at| spans.get(at).unwrap_or(&end).clone());
        let text = |at: usize| &markdown.text[cells[at].clone()];
        let mut row = Row {
            line: source.line_of(line.span.start),
            span: line.span.clone(),
            cells: cells.clone(),
            ..Row::default()
        };
        let whole = |code, message: &str| source.error(line.span.clone(), code, message);
        row.problems.extend(self.misplaced.clone());
        if interrupted {
            row.problems.push(whole("cut-off-row", "other text cuts this row off from the lanes table; move it into the table, or delete it"));
        } else if line.after_gap && source.text[..line.span.start].trim_end().ends_with('|') {
            row.problems.push(whole("cut-off-row", "a blank line cuts this row off from the lanes table; it runs, but remove the blank line").warning());
        }
        if spans.len() < 6 {
            let message =
                format!("the row has {} of its 6 cells; add the missing `|`", spans.len());
            row.problems.push(whole("short-row", &message));
            // The cells may have shifted, so only the first says anything.
            let _ = self.lane(&mut row, text(0));
            self.rows.push(row);
            return;
        }
        if spans.iter().skip(columns.max(6)).any(|cell| !cell.is_empty()) {
            let problem = whole(
                "long-row",
                "the row has more cells than the header; remove the extra `|`, or add a column",
            );
            // A model in its place shows that nothing before it has shifted.
            row.problems.push(if is_claude_model(&bare(text(5))) {
                problem.warning()
            } else {
                problem
            });
        }
        let results = [
            ("bad-lane", self.lane(&mut row, text(0))),
            ("bad-port", cells::port(text(1)).map(|port| row.port = port)),
            ("bad-plan", self.plan(&mut row)),
            ("bad-phases", picks(text(3), headings).map(|picks| row.phases = picks)),
            ("bad-dependency", needs(text(4), headings).map(|needs| row.needs = needs)),
            ("bad-model", read_model(text(5)).map(|model| row.model = model)),
        ];
        for (cell, (code, result)) in cells.iter().zip(results) {
            row.problems
                .extend(result.err().map(|message| source.error(cell.clone(), code, message)));
        }
        self.check_repeats(&mut row);
        self.rows.push(row);
    }

    fn lane(&self, row: &mut Row, cell: &str) -> Result<(), String> {
        let (continues, typed) = cells::lane(cell);
        let name = cells::lane_name(&typed);
        row.continues = continues;
        row.lane = name.clone().unwrap_or_else(|_| typed.clone());
        if !continues {
            return name.map(drop);
        }
        let above = self
            .rows
            .last()
            .ok_or("there is no lane above to continue; write a lane's name in place of `↳`")?;
        let differs = !typed.is_empty() && row.lane != above.lane;
        row.lane = above.lane.chars().take(100).collect();
        if differs {
            return Err(format!(
                "`↳` continues the lane above, which is {} and not {}; move the row under its lane",
                quoted(&above.lane),
                quoted(&typed)
            ));
        }
        let unsettled =
            |problem: &Problem| problem.code == "repeated-lane" || problem.message == UNSETTLED;
        if cells::lane_name(&above.lane).is_err() || above.problems.iter().any(unsettled) {
            return Err(UNSETTLED.into());
        }
        Ok(())
    }

    fn plan(&self, row: &mut Row) -> Result<(), String> {
        let inherited =
            self.rows.last().filter(|_| row.continues).and_then(|above| above.plan.as_ref());
        let own = cells::plan(self.markdown, &row.cells[2], &self.source.file)?;
        row.plan = Some(
            own.or_else(|| inherited.cloned())
                .ok_or("the row names no plan; add a link such as `[shop](../shop.md)`")?,
        );
        Ok(())
    }

    fn check_repeats(&mut self, row: &mut Row) {
        if !row.continues && !row.lane.is_empty() {
            let first = *self.lanes.entry(row.lane.clone()).or_insert(row.line);
            if first != row.line {
                let message = format!(
                    "lane {} already starts on line {first}; rename this one, or move the row there and write `↳`",
                    quoted(&row.lane)
                );
                row.problems.push(self.source.error(
                    row.cells[0].clone(),
                    "repeated-lane",
                    message,
                ));
            }
        }
        if let Some(port) = row.port {
            let holder = self.ports.entry(port).or_insert_with(|| row.lane.clone());
            if *holder != row.lane {
                let message = format!(
                    "port {port} belongs to lane {}; write another, or a dash to get a free one",
                    quoted(holder)
                );
                row.problems.push(self.source.error(
                    row.cells[1].clone(),
                    "repeated-port",
                    message,
                ));
            }
        }
    }
}

const UNSETTLED: &str = "this row continues a lane whose name is wrong; correct the name above";
