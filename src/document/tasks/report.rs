//! The `rafa:report` block that ends an agent's output.

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Level;
use super::fields::{self, Extras, FieldIssue, Fields, Shape, TEXT};
use super::header::LEVEL;
use super::markup::{self, Block, Fence, Line, Part};
use crate::document::{Problem, Source};

#[derive(Clone, Debug, PartialEq)]
pub struct Report {
    /// The error is `no-block`, `unclosed-block` or `malformed-block`.
    pub body: Result<ReportBody, Problem>,
    pub issues: Vec<FieldIssue>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ReportBody {
    pub status: Option<Claim>,
    pub feedback: Option<String>,
    pub findings: Vec<Finding>,
    pub skills_used: Vec<String>,
    pub blockers: Vec<Blocker>,
    pub out_of_scope_bugs: Vec<Bug>,
    pub changes: Vec<Change>,
    pub extras: Extras,
}

/// What the agent says of its task. `Report::blocker` says what to make of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    Done,
    Blocked,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub trigger: Option<String>,
    pub kind: Option<FindingKind>,
    pub what: Option<String>,
    pub cause: Option<String>,
    pub resolution: Option<String>,
    pub artifact: Option<String>,
    pub signal: Option<Signal>,
    pub extras: Extras,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingKind {
    Gotcha,
    Pattern,
    Location,
    SkillSuggestion,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Signal {
    Loud,
    Silent,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Blocker {
    pub what: Option<String>,
    pub artifact: Option<String>,
    pub extras: Extras,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bug {
    pub what: Option<String>,
    pub artifact: Option<String>,
    /// Only `Some(false)` means that the bug may be made public.
    pub security: Option<bool>,
    pub extras: Extras,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Change {
    pub level: Option<Level>,
    pub area: Option<String>,
    pub summary: Option<String>,
    pub extras: Extras,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Counts {
    pub findings: usize,
    pub blockers: usize,
    pub out_of_scope_bugs: usize,
    pub changes: usize,
    pub skills_used: usize,
}

impl Report {
    /// Reads the last report in an agent's output.
    pub fn read(source: &Source) -> Self {
        let (lines, mut issues) = (markup::lines(source), Vec::new());
        let body = last_block(source, &lines).and_then(|block| {
            let mapping = fields::mapping(&block)
                .and_then(|mapping| mapping.ok_or_else(|| "it is empty".into()))
                .map_err(|cause| {
                    let message =
                        format!("the report cannot be read: {cause}; write YAML with quoted text");
                    source.error(block.opening.span(), "malformed-block", message)
                })?;
            Ok(ReportBody::read(Fields::new(source, &block, mapping, &mut issues)))
        });
        Self { body, issues }
    }

    /// Why the task must not be ticked. `None` only for a readable `done` with no sign of a blocker.
    pub fn blocker(&self) -> Option<String> {
        let body = match &self.body {
            Ok(body) => body,
            Err(absence) => return Some(absence.message.clone()),
        };
        let named: Vec<_> = body.blockers.iter().filter_map(|it| it.what.as_deref()).collect();
        if !named.is_empty() {
            return Some(named.join("; "));
        }
        let decides = |field: &str| field == "status" || field.starts_with("blockers");
        if let Some(issue) = self.issues.iter().find(|issue| decides(&issue.field)) {
            return Some(format!("in the report, {}", issue.problem.message));
        }
        let unexplained = || "the report says blocked and gives no reason".into();
        (body.status != Some(Claim::Done))
            .then(|| body.feedback.clone().unwrap_or_else(unexplained))
    }

    /// The reason why there is no report, or the issues of its fields.
    pub fn problems(&self) -> Vec<Problem> {
        let issues = self.issues.iter().map(|issue| &issue.problem);
        self.body.as_ref().err().into_iter().chain(issues).cloned().collect()
    }
}

impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let body = self.body.as_ref().ok();
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("present", &body.is_some())?;
        map.serialize_entry("absence", &self.body.as_ref().err().map(|absence| absence.code))?;
        map.serialize_entry("status", &body.and_then(|body| body.status))?;
        map.serialize_entry("blocker", &self.blocker())?;
        map.serialize_entry("counts", &body.map(ReportBody::counts))?;
        map.serialize_entry("issues", &self.issues)?;
        map.serialize_entry("body", &body)?;
        map.end()
    }
}

impl ReportBody {
    fn read(mut fields: Fields) -> Self {
        // Unlike other texts, feedback may be blank.
        let prose = Shape(TEXT.0, |value| value.as_str().map(|text| text.trim_end().to_owned()));
        Self {
            status: fields.required("status", Shape("done or blocked", fields::word)),
            feedback: fields.optional("feedback", prose).filter(|text| !text.is_empty()),
            findings: fields.entries("findings", |mut entry| Finding {
                trigger: entry.required("trigger", TEXT),
                kind: entry.required(
                    "kind",
                    Shape("gotcha, pattern, location or skill-suggestion", fields::word),
                ),
                what: entry.required("what", TEXT),
                cause: entry.optional("cause", TEXT),
                resolution: entry.optional("resolution", TEXT),
                artifact: entry.optional("artifact", TEXT),
                signal: entry.required("signal", Shape("loud or silent", fields::word)),
                extras: entry.extras(),
            }),
            skills_used: fields.texts("skills_used"),
            blockers: fields.entries("blockers", |mut entry| Blocker {
                what: entry.required("what", TEXT),
                artifact: entry.optional("artifact", TEXT),
                extras: entry.extras(),
            }),
            out_of_scope_bugs: fields.entries("out_of_scope_bugs", |mut entry| Bug {
                what: entry.required("what", TEXT),
                artifact: entry.optional("artifact", TEXT),
                security: entry.required("security", Shape("true or false", |it| it.as_bool())),
                extras: entry.extras(),
            }),
            changes: fields.entries("changes", |mut entry| Change {
                level: entry.required("level", LEVEL),
                area: entry.optional("area", TEXT),
                summary: entry.required("summary", TEXT),
                extras: entry.extras(),
            }),
            extras: fields.extras(),
        }
    }

    pub fn counts(&self) -> Counts {
        Counts {
            findings: self.findings.len(),
            blockers: self.blockers.len(),
            out_of_scope_bugs: self.out_of_scope_bugs.len(),
            changes: self.changes.len(),
            skills_used: self.skills_used.len(),
        }
    }
}

fn last_block<'a>(source: &Source, lines: &'a [Line<'a>]) -> Result<Block<'a>, Problem> {
    // Line numbers count from one, so this skips the closing fence too.
    let after = |block: &Block| &lines[block.opening.number + block.body.len() + 1..];
    let reports = markup::parts(lines).filter_map(|part| match part {
        Part::Block(block) if block.fence.kind() == Some("report") => Some(block),
        // A second closing fence right below shows that the report was only being quoted.
        Part::Block(outer) => swallowed_report(&outer).filter(|inner| {
            let next = || Fence::read(after(inner).first()?.text);
            !inner.closed || next().is_none_or(|fence| !fence.info.is_empty())
        }),
        _ => None,
    });
    let Some(block) = reports.last() else {
        let message = "the output has no rafa:report block; end it with one";
        return Err(Problem::in_file(&source.file, "no-block", message));
    };
    if !block.closed {
        let message = "the report, or a code fence above it, is never closed; add the fence";
        return Err(source.error(block.opening.span(), "unclosed-block", message));
    }
    let lists_blockers =
        |line: &&Line| line.text.strip_prefix("blockers:").is_some_and(|it| it.trim() != "[]");
    match after(&block).iter().find(lists_blockers) {
        Some(line) => {
            let message = "a code fence ends the report before its blockers; use a longer fence";
            Err(source.error(line.span(), "malformed-block", message))
        }
        None => Ok(block),
    }
}

/// A report inside a fence that the agent forgot to close, such as one around a log.
fn swallowed_report<'a>(outer: &Block<'a>) -> Option<Block<'a>> {
    outer.body.iter().enumerate().rev().find_map(|(index, &opening)| {
        let fence = Fence::read(opening.text).filter(|fence| fence.kind() == Some("report"))?;
        let block = Block { fence, opening, body: &outer.body[index + 1..], ..*outer };
        (!outer.closed || outer.fence.ends_with(&fence)).then_some(block)
    })
}
