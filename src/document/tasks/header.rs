//! The `rafa:plan` block.

use serde::{Deserialize, Serialize};

use super::fields::{self, Extras, Fields, Shape, TEXT};
use super::is_stub;
use super::markup::Block;
use crate::document::{Problem, Source};

/// How much of a release a change is worth, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    None,
    Patch,
    Minor,
    Major,
}

pub const LEVEL: Shape<Level> = Shape("patch, minor, major or none", fields::word);

const STUB: Shape<String> = Shape("one word of letters, digits, `-`, `_` and `.`", |value| {
    fields::text(value).filter(|stub| is_stub(stub))
});

const ISSUE: Shape<String> = Shape("the issue's number, without #", |value| {
    value.as_u64().map(|number| number.to_string()).or_else(|| fields::text(value))
});

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Header {
    /// Where none is given, the spec's file name without its extension.
    pub stub: Option<String>,
    pub issue: Option<String>,
    pub spec: Option<String>,
    pub release: Option<Level>,
    pub extras: Extras,
}

impl Header {
    pub(super) fn read(source: &Source, block: &Block, problems: &mut Vec<Problem>) -> Self {
        let mapping = fields::mapping(block).unwrap_or_else(|cause| {
            let message = format!("the header cannot be read: {cause}; correct its YAML");
            problems.push(source.error(block.opening.span(), "malformed-header", message));
            None
        });
        let mut issues = Vec::new();
        let mut fields = Fields::new(source, block, mapping.unwrap_or_default(), &mut issues);
        let has_stub = fields.has("stub");
        let mut header = Self {
            stub: fields.if_given("stub", STUB),
            issue: fields.if_given("issue", ISSUE),
            spec: fields.if_given("spec", TEXT),
            release: fields.if_given("release", LEVEL),
            extras: fields.extras(),
        };
        if !has_stub {
            header.stub = header.spec.as_deref().and_then(stub_of_spec);
        }
        problems.extend(issues.into_iter().map(Problem::from));
        header
    }
}

fn stub_of_spec(spec: &str) -> Option<String> {
    let name = spec.rsplit('/').next()?;
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    is_stub(stem).then(|| stem.into())
}
