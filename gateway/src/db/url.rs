//! A URL as psql reads it. A general parser cannot, since this one may have no host or several, and
//! a `+` in it is no space.
//!
//! ```text
//! postgres://user:password@first:5432,second:5433/name?sslmode=verify-full
//! postgres://user@/name?host=/run/postgresql
//! ```
//!
//! No error repeats a part of it, because a misplaced symbol can put the password anywhere.

use anyhow::{Context, Result, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ENCODE: &str = "Percent-encode any symbol in the password, such as / as %2F";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// Each part under libpq's name for it, in order. A later one replaces an earlier.
pub(super) fn parse(url: &str) -> Result<Vec<(String, String)>> {
    let (address, query) = split(url.trim());
    let rest = (address.strip_prefix("postgres://"))
        .or_else(|| address.strip_prefix("postgresql://"))
        .context("it must start with postgres://")?;
    let (authority, name) = rest.split_once('/').unwrap_or((rest, ""));
    ensure!(!name.contains('@'), "it has a / before its @. {ENCODE}");
    let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = hosts.split(',').map(host_and_port).unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut parts = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", name),
    ];
    for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
        let part = parameter.split_once('=');
        parts.push(part.with_context(|| format!("one of its parameters has no value. {ENCODE}"))?);
    }
    let decoded = |text| {
        let text = percent_decode_str(text).decode_utf8().ok();
        let text = text.filter(|text| !text.contains('\0'));
        Some(text?.into_owned())
    };
    (parts.into_iter())
        .map(|(name, value)| decoded(name).zip(decoded(value)))
        .collect::<Option<_>>()
        .context("a % in it does not begin a character. Write % itself as %25")
}

/// The same URL, in which the parameter `name` has `value`.
pub(crate) fn with_parameter(url: &str, name: &str, value: &str) -> String {
    let (address, query) = split(url.trim());
    let new = format!("{name}={}", utf8_percent_encode(value, ESCAPED));
    let is_other = |old: &&str| old.split_once('=').is_some_and(|(own, _)| own != name);
    let parameters: Vec<_> = query.split('&').filter(is_other).chain([&*new]).collect();
    format!("{address}?{}", parameters.join("&"))
}

/// What comes before the parameters, and those. A `?` in the password does not begin them.
fn split(url: &str) -> (&str, &str) {
    let authority = url.split('/').nth(2).unwrap_or_default();
    let has_parameter = |at: &usize| {
        authority[..*at]
            .split_once('?')
            .is_some_and(|(host, _)| !host.contains(':'))
    };
    let credentials = authority.find('@').filter(|at| !has_parameter(at));
    let from = url
        .find("//")
        .map_or(0, |start| start + 2 + credentials.unwrap_or(0));
    match url.get(from..).and_then(|rest| rest.find('?')) {
        Some(mark) => (&url[..from + mark], &url[from + mark + 1..]),
        None => (url, ""),
    }
}

fn host_and_port(text: &str) -> (&str, &str) {
    match text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
        Some((address, port)) => (address, port.strip_prefix(':').unwrap_or(port)),
        None => text.split_once(':').unwrap_or((text, "")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(url: &str) -> String {
        let parts = parse(url)
            .unwrap()
            .into_iter()
            .filter(|(_, value)| !value.is_empty());
        Vec::from_iter(parts.map(|(name, value)| format!("{name}={value}"))).join(" ")
    }

    #[test]
    fn each_form_that_psql_takes_is_read() {
        for (url, parts) in [
            ("postgres://", ""),
            ("postgresql://me@/x?host=/run", "user=me dbname=x host=/run"),
            ("postgres://a,[::1]:6/x", "host=a,::1 port=,6 dbname=x"),
            (
                "postgres://me:p@h:6?dbname=a@b",
                "user=me password=p host=h port=6 dbname=a@b",
            ),
            ("postgres://me:p?#@ss@h", "user=me password=p?#@ss host=h"),
            (
                "postgres://h?user=me@x&password=a+b%20c",
                "host=h user=me@x password=a+b c",
            ),
        ] {
            assert_eq!(parsed(url), parts);
        }
    }

    #[test]
    fn a_parameter_that_is_set_reads_back_and_changes_no_other() {
        let mut dice = fastrand::Rng::with_seed(1);
        for _ in 0..500 {
            let letter = |_| {
                dice.choice("a /+%&=?#@:é".chars().collect::<Vec<_>>())
                    .unwrap()
            };
            let value: String = (0..8).map(letter).collect();
            let url = with_parameter("postgres://me:a?b@h/x?sslkey=old&port=6", "sslkey", &value);
            assert_eq!(
                parsed(&url),
                format!("user=me password=a?b host=h dbname=x port=6 sslkey={value}")
            );
        }
    }
}
