//! One pass over a plan's lines: which section each box and table row stands in.

use std::ops::Range;

use super::checkbox::{BoxReader, after_bullets};
use super::tables::Table;
use super::{Checkbox, MAX_PHASES, Phase, verify};
use crate::document::headings::Name;
use crate::document::markdown::{Kind, Line, Markdown};
use crate::document::words::{after_word, fold, is_dash, label, plain, quoted};
use crate::document::{Heading, Headings, Language, PhaseId, Problem, Source};

#[derive(Default)]
pub struct Outline {
    pub title: Option<String>,
    pub status: Option<String>,
    pub language: Language,
    pub known: Vec<Heading>,
    pub sections: Vec<Section>,
    pub documentation: Vec<Checkbox>,
    pub tables: Vec<Table>,
    pub problems: Vec<Problem>,
}

pub struct Section {
    pub phase: Phase,
    /// Headed by a bare number, as the closing section is: a phase only if it has boxes.
    pub numbered: bool,
    level: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    /// `reported`: a problem already says that boxes here count for no phase.
    Outside {
        reported: bool,
    },
    Phase,
    Documentation {
        level: usize,
    },
}

/// What the rows of the current table are.
#[derive(Clone, Copy, PartialEq)]
enum Rows {
    Unseen,
    Other,
    Entries,
    Boxes { status: Option<usize> },
}

struct Reader<'a> {
    outline: Outline,
    boxes: BoxReader<'a>,
    place: Place,
    rows: Rows,
    in_gate: bool,
    /// The last heading was the dependencies table's.
    expects_dependencies: bool,
    /// The line before was a box, or a line that continues one.
    in_item: bool,
    /// The line before was a table row.
    in_table: bool,
    /// German known words minus English ones.
    german_lead: isize,
}

impl Outline {
    pub fn read(source: &Source, markdown: &Markdown, headings: &Headings) -> Self {
        let mut reader = Reader {
            outline: Self { problems: markdown.problems.clone(), ..Self::default() },
            boxes: BoxReader { source, markdown, headings },
            place: Place::Outside { reported: false },
            rows: Rows::Unseen,
            in_gate: false,
            expects_dependencies: false,
            in_item: false,
            in_table: false,
            german_lead: 0,
        };
        for line in markdown.lines() {
            if line.text.starts_with("<<<<<<< ") {
                let message =
                    "the plan holds a merge conflict; resolve it and remove git's markers";
                reader.outline.problems.push(source.error(line.span.clone(), "conflict", message));
            }
            reader.line(&line);
            if reader.outline.sections.len() > MAX_PHASES {
                let message = "the plan has more than 10,000 phases; split it";
                return Self {
                    problems: vec![source.error(line.span, "too-large", message)],
                    ..Self::default()
                };
            }
        }
        let language = if reader.german_lead > 0 { Language::De } else { Language::En };
        Self { language, ..reader.outline }
    }
}

impl Reader<'_> {
    fn line(&mut self, line: &Line) {
        let continues_item = std::mem::take(&mut self.in_item) && !line.after_gap;
        let continues_table = std::mem::take(&mut self.in_table) && !line.after_gap;
        if let Some(checkbox) = self.boxes.item(line) {
            self.in_item = true;
            return self.add(checkbox);
        }
        match &line.kind {
            Kind::Heading { level, title, underlined } => {
                self.heading(line, *level, title, *underlined)
            }
            Kind::Row { cells, ruled } if *ruled || line.text.starts_with('|') => {
                self.row(line, cells, *ruled && !continues_table);
            }
            _ if continues_table && line.text.contains('|') => {
                self.row(line, &self.boxes.markdown.cells(line.text), false);
            }
            _ if self.gate_line(line.text) || self.verify_line(line) => {}
            _ if continues_item && after_bullets(line.text).is_none() => {
                self.in_item = true;
                let stray = self.boxes.has_arrow(line.text);
                if let Some(last) = self.current_boxes().and_then(|boxes| boxes.last_mut()) {
                    last.stray_arrow |= stray && last.moved_to.is_none();
                }
            }
            _ if self.outline.sections.is_empty() => self.labels(line.text),
            _ => {}
        }
    }

    fn phase(&mut self) -> Option<&mut Phase> {
        let section = self.outline.sections.last_mut().filter(|_| self.place == Place::Phase);
        section.map(|section| &mut section.phase)
    }

    fn current_boxes(&mut self) -> Option<&mut Vec<Checkbox>> {
        match self.place {
            Place::Documentation { .. } => Some(&mut self.outline.documentation),
            _ => self.phase().map(|phase| &mut phase.boxes),
        }
    }

    /// Records a problem with the current phase or, outside of one, with the plan.
    fn report(&mut self, problem: Problem) {
        match self.phase() {
            Some(phase) => phase.problems.push(problem),
            None => self.outline.problems.push(problem),
        }
    }

    fn warn(&mut self, span: &Range<usize>, code: &'static str, message: &str) {
        self.report(self.boxes.source.error(span.clone(), code, message).warning());
    }

    fn add(&mut self, mut checkbox: Checkbox) {
        if let Place::Outside { reported } = self.place {
            if !reported {
                self.warn(&checkbox.span, "box-outside-phase", "the boxes of this section belong to no phase, so no lane waits for them; move them into a phase");
            }
            self.place = Place::Outside { reported: true };
            return;
        }
        if checkbox.odd_mark {
            let mark = quoted(&self.boxes.markdown.text[checkbox.mark.clone()]);
            let tick = if checkbox.in_table { "✅" } else { "[x]" };
            self.warn(
                &checkbox.span,
                "odd-mark",
                &format!("{mark} is no tick, so this box is open; write `{tick}` when it is done"),
            );
        }
        checkbox.in_gate = self.in_gate || after_word(&opening(&checkbox.text), &GATE).is_some();
        checkbox.in_documentation = self.place != Place::Phase;
        if let Some(phase) = self.phase() {
            phase.has_gate |= checkbox.in_gate;
        }
        if let Some(boxes) = self.current_boxes() {
            boxes.push(checkbox);
        }
    }

    /// Takes a line that opens the review gate, or says why there is none.
    fn gate_line(&mut self, text: &str) -> bool {
        let Some(phase) = self.phase() else { return false };
        let words = opening(text);
        if let Some(reason) = after_word(&words, &["no review gate", "kein review gate"]) {
            phase.gate_waived |= !reason.is_empty();
            return true;
        }
        let opens = after_word(&words, &GATE).is_some();
        self.in_gate |= opens;
        opens
    }

    fn verify_line(&mut self, line: &Line) -> bool {
        match (self.phase(), verify::commands(line.text)) {
            (Some(phase), Some(Ok(commands))) => phase.verify.extend(commands),
            (Some(_), Some(Err(message))) => self.warn(&line.span, "unclear-verify", message),
            _ => return false,
        }
        true
    }

    fn vote(&mut self, name: &Name) {
        self.german_lead += match name.language() {
            Some(Language::De) => 1,
            Some(Language::En) => -1,
            None => 0,
        };
    }

    /// Lines such as `**Status:** Draft`, which may share a line.
    fn labels(&mut self, text: &str) {
        for part in text.split(['·', '|']).filter(|part| part.contains(':')).map(plain) {
            let Some((name, value)) = part.split_once(':') else { continue };
            let name = Name::new(name);
            self.vote(&name);
            let value = value.trim_end_matches(['\\', ',']).trim();
            if self.boxes.headings.is(Heading::Status, &name) && !value.is_empty() {
                self.outline.status.get_or_insert_with(|| value.into());
            }
        }
    }

    fn heading(&mut self, line: &Line, level: usize, title: &str, underlined: bool) {
        let headings = self.boxes.headings;
        let title = label(title);
        let name = Name::new(&title);
        let known = Heading::ALL.iter().copied().find(|&heading| headings.is(heading, &name));
        self.vote(&name);
        self.rows = Rows::Unseen;
        self.in_gate = false;
        self.expects_dependencies = known == Some(Heading::Dependencies);
        if self.gate_line(&title) {
            return;
        }
        let current = self.outline.sections.last().filter(|_| self.place == Place::Phase);
        let nested = match self.place {
            Place::Documentation { level: above } => level > above,
            _ => current.is_some_and(|above| level > above.level),
        };
        let start = title.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '#');
        let dashed = |rest: &str| {
            rest.trim_start().starts_with(|c| is_dash(c) || c == ':') && !rest.starts_with('-')
        };
        let named = PhaseId::take_named(start, headings.phase.as_deref());
        let numbered = named.is_none();
        let is_closing = ["architecture doc", "architektur", "arc42"]
            .iter()
            .any(|word| name.as_str().starts_with(word));
        let phase = named.or_else(|| {
            PhaseId::take(start, None).filter(|(_, rest)| !nested && (dashed(rest) || is_closing))
        });
        // The file's title may well be `Phase 2 of the shop`.
        let is_title =
            level == 1 && self.outline.title.is_none() && self.outline.sections.is_empty();
        if is_title {
            self.outline.title = Some(title.clone());
        }
        match phase {
            Some((id, _))
                if nested
                    && current.is_some_and(|above| above.phase.id == id && above.level > 1) => {}
            Some((id, rest)) => {
                let title = rest.trim_start_matches(|c| is_dash(c) || matches!(c, ':' | '.' | ' '));
                let phase = Phase {
                    id,
                    title: title.into(),
                    line: self.boxes.source.line_of(line.span.start),
                    span: line.span.clone(),
                    boxes: Vec::new(),
                    model: None,
                    model_span: 0..0,
                    entry: None,
                    has_gate: false,
                    gate_waived: false,
                    verify: Vec::new(),
                    problems: Vec::new(),
                };
                let level = if is_title { 6 } else { level };
                self.outline.sections.push(Section {
                    phase,
                    numbered: numbered || is_title,
                    level,
                });
                self.place = Place::Phase;
            }
            // A `---` right under a line of text is more often a rule than a heading.
            None if nested || (underlined && known.is_none()) => {}
            None if known == Some(Heading::Documentation) => {
                self.place = Place::Documentation { level }
            }
            None => {
                let unnumbered = after_word(start, &[headings.word(Heading::Phase, Language::En)])
                    .unwrap_or(start);
                let literal = unnumbered.trim_start().strip_prefix('N').is_some_and(dashed);
                self.place = Place::Outside { reported: literal };
                if literal {
                    self.warn(&line.span, "literal-n", "`N` is no phase, so no lane runs this section; replace it with the next phase number");
                }
            }
        }
        self.outline.known.extend(known.filter(|known| !self.outline.known.contains(known)));
    }

    fn row(&mut self, line: &Line, cells: &[Range<usize>], ruled: bool) {
        self.in_table = true;
        if cells.iter().all(|cell| cell.is_empty()) {
            return;
        }
        if self.rows == Rows::Unseen || ruled {
            self.header(line, cells);
            // A table of boxes may come without a header.
            if self.rows != (Rows::Boxes { status: None }) || ruled {
                return;
            }
        }
        match self.rows {
            Rows::Entries => {
                if let Some(table) = self.outline.tables.last_mut() {
                    table.rows.push((line.span.clone(), cells.to_vec()));
                }
            }
            Rows::Boxes { status } => match self.boxes.row(line, cells, status) {
                Some(checkbox) => self.add(checkbox),
                None if status.is_some() && self.place == Place::Phase => {
                    let message = "the row has no status cell; end it with `| ⬜ |`";
                    self.report(self.boxes.source.error(line.span.clone(), "short-row", message));
                }
                None => {}
            },
            Rows::Unseen | Rows::Other => {}
        }
    }

    fn header(&mut self, line: &Line, cells: &[Range<usize>]) {
        let BoxReader { markdown, headings, .. } = self.boxes;
        let names: Vec<_> =
            cells.iter().map(|cell| Name::new(&markdown.text[cell.clone()])).collect();
        let status = names.iter().position(|name| headings.is(Heading::Status, name));
        let closing = self.outline.sections.last().is_some_and(|section| section.numbered);
        let counted =
            status.is_some() && names.iter().any(|name| matches!(name.as_str(), "" | "no" | "nr"));
        let expected = std::mem::take(&mut self.expects_dependencies);
        self.rows = if let Some(table) = Table::new(line.span.clone(), &names, headings, expected) {
            names.iter().for_each(|name| self.vote(name));
            self.outline.tables.push(table);
            Rows::Entries
        } else if counted || (closing && self.place == Place::Phase) {
            Rows::Boxes { status }
        } else {
            Rows::Other
        };
    }
}

const GATE: [&str; 2] = ["review gate", "reviewgate"];

/// A line's first words, folded.
fn opening(text: &str) -> String {
    fold(&text[..text.floor_char_boundary(48)])
}
