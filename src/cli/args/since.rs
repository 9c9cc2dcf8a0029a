//! A moment in the past, as people type it.

use jiff::civil::{DateTime, Time as Clock};
use jiff::{Span, Timestamp, ZonedDateTime};

use crate::lane::Time;

pub fn since(typed: &str) -> Result<Time, String> {
    before(&ZonedDateTime::now(), typed.trim()).map(Timestamp::as_millisecond).ok_or_else(|| {
        "write a span such as 8h, a time such as 22:00, or a date such as 2027-01-04".into()
    })
}

fn before(now: &ZonedDateTime, typed: &str) -> Option<Timestamp> {
    let local =
        |time: DateTime| Some(time.to_zoned_datetime(now.time_zone().clone()).ok()?.timestamp());
    if let Ok(moment) = typed.parse() {
        return Some(moment);
    }
    if let Ok(time) = typed.parse() {
        return local(time);
    }
    // A bare `10` would be read as an hour of the day.
    if typed.contains(':') {
        let clock: Clock = format!("{typed:0>5}").parse().ok()?;
        let today = local(now.date().to_datetime(clock)).filter(|&time| time <= now.timestamp());
        return today.or_else(|| local(now.date().yesterday().ok()?.to_datetime(clock)));
    }
    Some(now.checked_sub(typed.parse::<Span>().ok()?.abs()).ok()?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_times_and_dates_are_read_in_the_local_zone() {
        let now: ZonedDateTime = "2027-01-04T08:00+01:00[+01:00]".parse().unwrap();
        for (typed, meant) in [
            ("90m", Some("2027-01-04T05:30:00Z")),
            ("2 days ago", Some("2027-01-02T07:00:00Z")),
            ("7:15", Some("2027-01-04T06:15:00Z")),
            ("22:00", Some("2027-01-03T21:00:00Z")),
            ("2027-01-03", Some("2027-01-02T23:00:00Z")),
            ("2027-01-03 22:00", Some("2027-01-03T21:00:00Z")),
            ("2027-01-03T22:00Z", Some("2027-01-03T22:00:00Z")),
            ("10", None),
            ("25:00", None),
            ("", None),
        ] {
            assert_eq!(before(&now, typed).map(|it| it.to_string()).as_deref(), meant, "{typed}");
        }
    }
}
