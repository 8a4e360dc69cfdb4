//! Whether a date falls where its dimension's grain allows, and the nearest dates that do.

use std::fmt;

use jiff::ToSpan;
use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;

use crate::literal::instant;
use crate::{Boundary, Edge, Grain, Value};

/// Enough for the rarest combination, a year that begins on a Monday.
const SEARCH_DAYS: usize = 13 * 366;

impl Boundary {
    pub fn admits(self, date: Date) -> bool {
        let first = match self.edge {
            Edge::FirstDay => date,
            // The last date that jiff has ends a year.
            Edge::LastDay => date.tomorrow().unwrap_or(Date::constant(2000, 1, 1)),
            Edge::FirstOrLastDay => {
                let on = |edge| Self { edge, ..self }.admits(date);
                return on(Edge::FirstDay) || on(Edge::LastDay);
            }
        };
        match self.grain {
            Grain::Day => true,
            Grain::Week => first.weekday() == Weekday::Monday,
            Grain::Month => first.day() == 1,
            Grain::Quarter => first.day() == 1 && first.month() % 3 == 1,
            Grain::Year => first.day() == 1 && first.month() == 1,
        }
    }
}

/// Reads after "must be".
impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.grain, self.edge) {
            (Grain::Day, _) => f.write_str("a whole day"),
            (Grain::Week, Edge::FirstDay) => f.write_str("a Monday"),
            (Grain::Week, Edge::LastDay) => f.write_str("a Sunday"),
            (Grain::Week, Edge::FirstOrLastDay) => f.write_str("a Monday or a Sunday"),
            (grain, edge) => write!(f, "{edge} of a {}", grain.name()),
        }
    }
}

impl fmt::Display for Edge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::FirstDay => "the first day",
            Self::LastDay => "the last day",
            Self::FirstOrLastDay => "the first or last day",
        })
    }
}

/// Passes a value that is on every boundary. Otherwise gives the nearest dates on either side.
pub(crate) fn check(
    boundaries: &[Boundary],
    value: &Value,
    zone: &TimeZone,
) -> Result<(), Vec<Date>> {
    let (date, is_midnight) = match *value {
        _ if boundaries.is_empty() => return Ok(()),
        Value::Date(date) => (date, true),
        Value::Timestamp(at) => (at.date(), at.time() == Time::MIN),
        Value::Timestamptz(at) => {
            let date = zone.to_datetime(at).date();
            (date, instant(date.into(), zone) == Some(at))
        }
        _ => return Err(Vec::new()),
    };
    let valid = |date: &Date| boundaries.iter().all(|boundary| boundary.admits(*date));
    if is_midnight && valid(&date) {
        return Ok(());
    }
    let before = date.series(-1.day()).take(SEARCH_DAYS).find(valid);
    let after = date.series(1.day()).skip(1).take(SEARCH_DAYS).find(valid);
    Err(before.into_iter().chain(after).collect())
}
