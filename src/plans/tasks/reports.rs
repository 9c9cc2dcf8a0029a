//! What a plan's tasks have reported.

use crate::document::Source;
use crate::document::tasks::{Notes, Report};
use crate::error::Result;
use crate::lane::TaskReport;
use crate::store::Store;

/// A stub's reports, oldest first.
pub fn of(store: &Store, stub: &str) -> Result<Vec<(String, Report)>> {
    let stored = store.starting_with::<TaskReport>(&format!("{stub}@"))?.into_iter();
    Ok(stored.map(|(_, it)| (it.task, Report::read(&Source::new(stub, it.text)))).collect())
}

pub fn notes(reports: &[(String, Report)]) -> Notes {
    let mut notes = Notes::default();
    for (task, report) in reports {
        report.body.iter().for_each(|body| notes.add(task, body));
    }
    notes
}
