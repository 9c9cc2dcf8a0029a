//! The part of a plan that someone needs who judges some of its phases.

use super::Plan;
use crate::document::headings::Name;
use crate::document::markdown::{Kind, Markdown};
use crate::document::words::label;
use crate::document::{Heading, Headings, PhaseId};

impl Plan {
    /// The decisions, the phases' sections, and their boxes that stand elsewhere.
    pub fn excerpt(&self, phases: &[PhaseId], headings: &Headings) -> String {
        let starts: Vec<_> =
            phases.iter().filter_map(|id| Some(self.phase(id)?.span.start)).collect();
        let (text, markdown) = (&self.source.text, Markdown::new(&self.source));
        let (mut sections, mut open) = (Vec::new(), None);
        for line in markdown.lines() {
            let Kind::Heading { level, title, .. } = &line.kind else { continue };
            let at = line.span.start;
            sections.extend(open.take_if(|(above, _)| level <= above).map(|(_, start)| start..at));
            if starts.contains(&at) || headings.is(Heading::Decisions, &Name::new(&label(title))) {
                open.get_or_insert((*level, at));
            }
        }
        sections.extend(open.map(|(_, start)| start..text.len()));
        let boxes = phases.iter().flat_map(|id| self.boxes(id)).map(|item| item.span.clone());
        let elsewhere = boxes.filter(|span| !sections.iter().any(|it| it.contains(&span.start)));
        let parts = sections.iter().cloned().chain(elsewhere);
        parts.map(|span| text[span].trim()).collect::<Vec<_>>().join("\n\n")
    }
}
