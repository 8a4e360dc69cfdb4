//! The audit log: one line of JSON for each call, holding no result value, SQL or credential.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use serde_json::value::RawValue;
use tallygate_spec::Tool;

use crate::call::Call;
use crate::call::caller::Proof;
use crate::call::failure::Failure;
use crate::call::outlet::Outlet;
use crate::result::Encoded;
use crate::result::json;

/// Arguments that were refused are anyone's text, and must not flood the log.
const MAX_INVALID_BYTES: usize = 2048;
/// The name of an unknown tool is the caller's own text.
const MAX_NAME_BYTES: usize = 128;

pub(crate) enum AuditLog {
    /// It is opened for each line, so that the next line follows a rotation.
    File {
        path: PathBuf,
        /// A full disk took only part of the last line.
        torn: AtomicBool,
    },
    /// stderr, a pipe or a device.
    Stream(Outlet),
}

#[derive(Serialize)]
struct Line<'a> {
    time: String,
    id: &'a str,
    caller: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    proof: Option<Proof>,
    tool: &'a str,
    sql_hash: Option<&'a str>,
    arguments: Arguments<'a>,
    outcome: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    sqlstate: Option<&'a str>,
    rows: usize,
    truncated: bool,
    withheld: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    approximate: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    cached: bool,
    duration_ms: f64,
}

/// The arguments as they were sent, or a string with their start if they are malformed, or long and not valid.
#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Json(Box<RawValue>),
    Text(&'a str),
}

impl AuditLog {
    pub(crate) fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let Some(path) = path else {
            return Ok(Self::Stream(Outlet::stderr()));
        };
        let file = open(path).with_context(|| format!("cannot open the audit log {path:?}"))?;
        Ok(match file.metadata()?.is_file() {
            true => Self::File {
                path: path.to_owned(),
                torn: AtomicBool::new(false),
            },
            false => Self::Stream(Outlet::to(file)),
        })
    }

    /// Returns once the line is with the operating system, because the reply must not precede it.
    pub(crate) async fn record(
        &self,
        id: &str,
        call: &Call<'_>,
        is_valid: bool,
        tool: Option<&Tool>,
        outcome: Result<&Encoded, &Failure>,
        duration: Duration,
    ) -> io::Result<()> {
        let line = serde_json::to_string(&Line {
            time: format!("{:.3}", jiff::Timestamp::now()),
            id,
            caller: &call.caller.name,
            proof: call.caller.proof,
            tool: start(call.tool, MAX_NAME_BYTES),
            sql_hash: tool.map(|tool| tool.sql_hash.as_str()),
            arguments: Arguments::new(call.arguments, is_valid),
            outcome: outcome.map_or_else(Failure::outcome, |_| "ok"),
            sqlstate: outcome.err().and_then(Failure::sqlstate),
            rows: outcome.map_or(0, |result| result.rows),
            truncated: outcome.is_ok_and(|result| result.truncated),
            withheld: outcome.is_ok_and(|result| result.withheld),
            approximate: outcome.is_ok() && tool.is_some_and(|tool| tool.approximation.is_some()),
            cached: outcome.is_ok_and(|result| result.cached),
            duration_ms: duration.as_micros() as f64 / 1000.0,
        })?;
        let line = json::printable(&line);
        match self {
            Self::File { path, torn } => append(open(path)?, &line, torn),
            Self::Stream(outlet) => outlet.deliver([&line, "\n"].concat().into()).await,
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}

/// One write in append mode, so that processes that share the file never mix their lines.
fn append(mut file: impl Write, line: &str, torn: &AtomicBool) -> io::Result<()> {
    let start = if torn.load(Relaxed) { "\n" } else { "" };
    let line = [start, line, "\n"].concat();
    let is_torn = file.write(line.as_bytes())? < line.len();
    torn.store(is_torn, Relaxed);
    if is_torn {
        return Err(io::ErrorKind::StorageFull.into());
    }
    Ok(())
}

impl<'a> Arguments<'a> {
    fn new(text: &'a str, is_valid: bool) -> Self {
        let kept = if is_valid {
            text
        } else {
            start(text, MAX_INVALID_BYTES)
        };
        let json = (kept.len() == text.len())
            .then(|| Self::json(text))
            .flatten();
        json.map_or(Self::Text(kept), Self::Json)
    }

    fn json(text: &str) -> Option<Box<RawValue>> {
        // Deep nesting or half a surrogate pair would stop a reader of the log, and a full parse refuses both.
        serde_json::from_str::<serde_json::Value>(text).ok()?;
        RawValue::from_string(json::compact(text)).ok()
    }
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(arguments: &str) -> String {
        serde_json::to_string(&Arguments::new(arguments, false)).unwrap()
    }

    #[test]
    fn half_a_line_fails_its_call_and_does_not_spoil_the_next() {
        let (torn, mut disk) = (AtomicBool::new(false), [0; 9]);
        assert!(append(&mut disk[..2], "[1]", &torn).is_err());
        append(&mut disk[2..], "[2]", &torn).unwrap();
        append(&mut disk[7..], "3", &torn).unwrap();
        assert_eq!(&disk, b"[1\n[2]\n3\n");
    }

    #[test]
    fn arguments_are_exact_bounded_and_on_one_line() {
        assert_eq!(
            logged("{\n \"n\": 0.10000000000000000001 }"),
            r#"{"n":0.10000000000000000001}"#
        );
        assert_eq!(logged("{\n"), r#""{\n""#);
        assert_eq!(
            logged(&format!("\"{}\"", "é".repeat(5000))).len(),
            MAX_INVALID_BYTES + 2
        );
        assert!(logged(&["[".repeat(500), "]".repeat(500)].concat()).starts_with('"'));
    }
}
