use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::lane::Time;
use crate::store::Entry;

pub fn clock(time: Time, form: &str) -> String {
    Timestamp::from_millisecond(time)
        .unwrap_or_default()
        .to_zoned_datetime(TimeZone::system())
        .strftime(form)
        .to_string()
}

/// One line, and further lines of the text indented below it.
pub fn event(event: &Entry) -> String {
    let kind = if event.kind == "note" { "" } else { &event.kind };
    let text = event.text.replace('\n', "\n    ");
    format!(
        "{}  {:<10} {kind:<9} {text}",
        clock(event.at, "%b %d %T"),
        event.lane.as_deref().unwrap_or("-")
    )
}
