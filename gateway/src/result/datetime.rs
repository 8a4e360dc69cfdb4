//! Dates, times and intervals, from PostgreSQL's text to ISO 8601.
//!
//! The text is rearranged rather than parsed, because PostgreSQL's years and intervals run beyond
//! those of any date library.

use jiff::Timestamp;
use jiff::tz::TimeZone;

/// A time that the gateway itself reports, to the second and in the policy's zone.
pub(crate) fn moment(time: Timestamp, zone: &TimeZone) -> String {
    format!("{:.0}", time.display_with_offset(zone.to_offset(time)))
}

/// From `2026-01-31`, with an optional ` 10:00:00.5`, `+02` and ` BC`.
pub(super) fn date(text: &str) -> Option<String> {
    let (text, before_christ) = text
        .strip_suffix(" BC")
        .map_or((text, false), |text| (text, true));
    let (year, rest) = text.split_once('-')?;
    let mut iso = String::with_capacity(text.len() + 6);
    // ISO 8601 has a year zero. Six digits is the expanded form that JavaScript reads.
    match (year.parse::<i32>().ok()?, before_christ) {
        (..=9999, false) => iso += year,
        (1, true) => iso += "0000",
        (year, true) => iso += &format!("{:+07}", 1 - year),
        (year, false) => iso += &format!("{year:+07}"),
    }
    iso.push('-');
    match rest.split_once(' ') {
        Some((day, clock)) => iso.extend([day, "T"].into_iter().chain(time(clock))),
        None => iso += rest,
    }
    Some(iso)
}

/// The time, and the minutes that PostgreSQL leaves off an offset of whole hours.
pub(super) fn time(text: &str) -> [&str; 2] {
    let whole_hours = text
        .rfind(['+', '-'])
        .is_some_and(|sign| text.len() - sign == 3);
    [text, if whole_hours { ":00" } else { "" }]
}

/// From `1 year 2 mons -3 days +04:05:06.5` to what `IntervalStyle = iso_8601` would print.
pub(super) fn interval(text: &str) -> Option<String> {
    let mut iso = String::from("P");
    let mut words = text.split(' ').map(|word| word.trim_start_matches('+'));
    while let Some(word) = words.next() {
        if !word.contains(':') {
            let unit = match words.next()?.trim_end_matches('s') {
                "year" => "Y",
                "mon" => "M",
                "day" => "D",
                _ => return None,
            };
            iso.extend([word, unit]);
            continue;
        }
        iso.push('T');
        let (sign, clock) = word
            .strip_prefix('-')
            .map_or(("", word), |clock| ("-", clock));
        for (field, unit) in clock.split(':').zip(["H", "M", "S"]) {
            match field.strip_prefix('0').unwrap_or(field) {
                "0" => {}
                amount => iso.extend([sign, amount, unit]),
            }
        }
    }
    if iso == "PT" {
        iso += "0S";
    }
    Some(iso)
}
