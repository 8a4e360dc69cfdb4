//! The audit log: one line of JSON for each call, holding no result value, SQL or credential.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Context;
use serde::Serialize;
use serde_json::value::RawValue;
use tallygate_spec::Tool;

use crate::call::Call;
use crate::caller::Proof;
use crate::failure::Failure;
use crate::json;
use crate::result::Encoded;

const MAX_ARGUMENT_BYTES: usize = 2048;
/// The name of an unknown tool is the caller's own text.
const MAX_NAME_BYTES: usize = 128;

/// Writes to a file, or else to stderr.
pub(crate) struct AuditLog {
    file: Option<File>,
    /// A full disk took only part of the last line.
    torn: AtomicBool,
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

/// The arguments as they were sent, or a string with their start if they are long or malformed.
#[derive(Serialize)]
#[serde(untagged)]
enum Arguments<'a> {
    Whole(Box<RawValue>),
    Start(&'a str),
}

impl AuditLog {
    pub(crate) fn open(path: Option<&Path>) -> anyhow::Result<Self> {
        let mut options = OpenOptions::new();
        options.create(true).append(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let open = |path| {
            options
                .open(path)
                .with_context(|| format!("cannot open the audit log {path:?}"))
        };
        Ok(Self {
            file: path.map(open).transpose()?,
            torn: AtomicBool::new(false),
        })
    }

    /// Blocks until the line is with the operating system, because the reply must not precede it.
    pub(crate) fn record(
        &self,
        id: &str,
        call: &Call<'_>,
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
            arguments: Arguments::new(call.arguments),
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
        match &self.file {
            Some(file) => self.append(file, &line),
            None => io::stderr().write_all([&line, "\n"].concat().as_bytes()),
        }
    }

    /// One write in append mode, so that processes that share the file never mix their lines.
    fn append(&self, mut file: impl Write, line: &str) -> io::Result<()> {
        let start = if self.torn.load(Relaxed) { "\n" } else { "" };
        let line = [start, line, "\n"].concat();
        let torn = file.write(line.as_bytes())? < line.len();
        self.torn.store(torn, Relaxed);
        if torn {
            return Err(io::ErrorKind::StorageFull.into());
        }
        Ok(())
    }
}

impl<'a> Arguments<'a> {
    fn new(text: &'a str) -> Self {
        Self::whole(text).map_or(Self::Start(start(text, MAX_ARGUMENT_BYTES)), Self::Whole)
    }

    fn whole(text: &str) -> Option<Box<RawValue>> {
        // Deep nesting or half a surrogate pair would stop a reader of the log, and a full parse refuses both.
        if text.len() > MAX_ARGUMENT_BYTES
            || serde_json::from_str::<serde_json::Value>(text).is_err()
        {
            return None;
        }
        let mut compact = Vec::with_capacity(text.len());
        json::write_compact(&mut compact, text);
        serde_json::from_slice(&compact).ok()
    }
}

fn start(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(arguments: &str) -> String {
        serde_json::to_string(&Arguments::new(arguments)).unwrap()
    }

    #[test]
    fn half_a_line_fails_its_call_and_does_not_spoil_the_next() {
        let (log, mut disk) = (AuditLog::open(None).unwrap(), [0; 9]);
        assert!(log.append(&mut disk[..2], "[1]").is_err());
        log.append(&mut disk[2..], "[2]").unwrap();
        log.append(&mut disk[7..], "3").unwrap();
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
            MAX_ARGUMENT_BYTES + 2
        );
        assert!(logged(&["[".repeat(500), "]".repeat(500)].concat()).starts_with('"'));
    }
}
