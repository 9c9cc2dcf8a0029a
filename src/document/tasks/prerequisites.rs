//! A `PREREQUISITES` file: what must be in place before a plan runs.

use std::ops::Range;

use serde::Serialize;

use super::Status;
use super::checkbox::Checkbox;
use super::markup::{self, BLANKS, Fence, Line, Part, strip_prefix_ignoring_case};
use crate::document::{Problem, Source};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tag {
    /// Probed before every run.
    Auto,
    /// Probed before a plan's first run.
    Start,
    /// Named to the operator, never probed.
    Human,
}

/// `[human]` comes first, so that a heading with two tags runs nothing.
const TAGS: [(&str, Tag); 3] =
    [("[human]", Tag::Human), ("[auto]", Tag::Auto), ("[start]", Tag::Start)];

const HUMAN_WORDS: [&str; 8] =
    ["manual", "manually", "human", "humans", "team", "teams", "signoff", "signoffs"];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Prerequisites {
    pub items: Vec<Prerequisite>,
    pub issues: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Prerequisite {
    pub line: usize,
    pub tag: Tag,
    /// The item's lines, joined, without its tag.
    pub text: String,
    /// A shell command. An item without one is a reminder.
    pub probe: Option<String>,
    /// The item's first line.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Prerequisites {
    pub fn read(source: &Source) -> Self {
        let lines = markup::lines(source);
        let mut read = Self::default();
        // The tagged headings above the line, with their levels.
        let mut sections: Vec<(usize, Tag)> = Vec::new();
        for part in markup::parts(&lines) {
            match part {
                Part::Line(line) => {
                    if let Some((level, title)) = markup::heading(line.text) {
                        sections.retain(|section| section.0 < level);
                        sections.extend(heading_tag(title).map(|tag| (level, tag)));
                    } else {
                        let tag = sections.last().map_or(Tag::Human, |section| section.1);
                        read.items.extend(item(line, &lines[line.number..], tag));
                    }
                }
                Part::Block(block) if !block.closed => {
                    let message = "this fence is never closed and hides the items below; close it";
                    read.issues.push(source.error(block.opening.span(), "unclosed-fence", message));
                }
                _ => {}
            }
        }
        read
    }
}

fn heading_tag(title: &str) -> Option<Tag> {
    let title = title.to_lowercase().replace("sign-off", "signoff");
    let mut words = title.split(|c: char| !c.is_alphanumeric());
    let written = TAGS.iter().find(|tag| title.contains(tag.0)).map(|tag| tag.1);
    written.or_else(|| words.any(|word| HUMAN_WORDS.contains(&word)).then_some(Tag::Human))
}

fn item(line: Line, below: &[Line], section: Tag) -> Option<Prerequisite> {
    let checkbox = Checkbox::read(line.text).filter(|it| it.status == Status::Open)?;
    let tagged = |&(name, tag)| Some((strip_prefix_ignoring_case(checkbox.text(), name)?, tag));
    let (first, tag) = TAGS.iter().find_map(tagged).unwrap_or((checkbox.text(), section));
    let continued = below.iter().map_while(|line| continuation(line.text));
    let text = [first].into_iter().chain(continued).collect::<Vec<_>>().join(" ").trim().to_owned();
    let probe = markup::code_spans(&text).into_iter().next().filter(|_| tag != Tag::Human);
    let probe = probe.map(|span| text[span].trim_matches('`').trim().to_owned());
    let probe = probe.filter(|probe| !probe.is_empty());
    (!text.is_empty()).then(|| Prerequisite {
        line: line.number,
        tag,
        text,
        probe,
        span: line.span(),
    })
}

fn continuation(line: &str) -> Option<&str> {
    let text = line.strip_prefix(BLANKS)?.trim();
    let starts_anew = markup::after_bullet(text).is_some()
        || Fence::read(text).is_some()
        || text.starts_with("<!--");
    (!text.is_empty() && !starts_anew).then_some(text)
}
