//! Why a call gave no result. Nothing here holds text from the database.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use tallygate_spec::InvalidArguments;

use crate::call::MAX_REQUEST_BYTES;
use crate::db::Unreachable;
use crate::db::drift::Obstacle;

const NO_PRIVILEGE: &str = "42501";
const CLASH: &str = "40001";
const LOCK_TIMEOUT: &str = "55P03";
/// By `statement_timeout`, or by an administrator.
const STOPPED: &str = "57014";

#[derive(Clone, Debug)]
pub(crate) enum Failure {
    UnknownTool,
    TooLarge,
    InvalidArguments(InvalidArguments),
    RateLimited,
    Busy,
    /// The caller's next fresh answer from the tool is due at `again`, which is in `minutes`.
    AnswerLimit {
        limit: NonZeroU32,
        again: String,
        minutes: i64,
    },
    Unavailable {
        sqlstate: Option<String>,
    },
    /// The time limit passed before its statement could start.
    NoConnection(Duration),
    Timeout(Duration),
    Locked,
    Cancelled,
    Drift,
    RowSecurity,
    Database {
        sqlstate: String,
    },
    Internal,
    Unaudited,
}

/// The operator's log gets the cause.
impl From<Unreachable> for Failure {
    fn from(
        Unreachable {
            cause,
            fix,
            sqlstate,
        }: Unreachable,
    ) -> Self {
        tracing::warn!(
            ?cause,
            fix,
            "cannot connect to the database; run `gateway doctor`"
        );
        Self::Unavailable { sqlstate }
    }
}

impl From<Obstacle> for Failure {
    fn from(obstacle: Obstacle) -> Self {
        match obstacle {
            Obstacle::Drift(_) => Self::Drift,
            Obstacle::RowSecurity { .. } => Self::RowSecurity,
            Obstacle::UnusableSchema { .. } => Self::Database {
                sqlstate: NO_PRIVILEGE.to_owned(),
            },
        }
    }
}

impl Failure {
    /// As PostgreSQL itself reports a clash with other work.
    pub(crate) fn interrupted() -> Self {
        Self::Database {
            sqlstate: CLASH.to_owned(),
        }
    }

    /// For an error from a statement. Its message may quote a private value, so it is not even logged.
    pub(crate) fn of_statement(error: &sqlx::Error) -> Self {
        match (sqlstate(error), error) {
            // Connection exceptions, and the ways in which a server ends a session.
            (Some(code), _) if code.starts_with("08") || code.starts_with("57P") => {
                Self::Unavailable {
                    sqlstate: Some(code),
                }
            }
            (Some(code), _) if code == LOCK_TIMEOUT => Self::Locked,
            (Some(sqlstate), _) => Self::Database { sqlstate },
            (None, sqlx::Error::Io(_) | sqlx::Error::Tls(_)) => {
                Self::Unavailable { sqlstate: None }
            }
            (None, _) => Self::Internal,
        }
    }

    /// The cause, if no arguments can help and the operator can.
    pub(crate) fn for_operator(&self) -> Option<&'static str> {
        let Self::Database { sqlstate } = self else {
            return None;
        };
        Some(match sqlstate.as_str() {
            NO_PRIVILEGE => "the database role lacks a privilege",
            "25006" => "a function or view tried to write",
            "55000" => "an object is not ready, such as a materialized view never refreshed",
            "3F000" | "42P01" | "42703" | "42704" | "42883" => {
                "the database lacks an object that the tool uses"
            }
            "53100" => "the database's disk is full",
            _ => return None,
        })
    }

    /// Its name in the audit log.
    pub(crate) fn outcome(&self) -> &'static str {
        match self {
            Self::UnknownTool => "unknown_tool",
            Self::TooLarge => "too_large",
            Self::InvalidArguments(_) => "invalid_arguments",
            Self::RateLimited => "rate_limited",
            Self::Busy | Self::NoConnection(_) => "busy",
            Self::AnswerLimit { .. } => "answer_limit",
            Self::Unavailable { .. } => "unavailable",
            Self::Timeout(_) => "timeout",
            Self::Database { sqlstate } if sqlstate == STOPPED => "timeout",
            Self::Locked => "locked",
            Self::Cancelled => "cancelled",
            Self::Drift => "drift",
            Self::RowSecurity => "row_security",
            Self::Database { .. } => "database_error",
            Self::Internal => "internal_error",
            Self::Unaudited => "unaudited",
        }
    }

    pub(crate) fn sqlstate(&self) -> Option<&str> {
        match self {
            Self::Unavailable { sqlstate } => sqlstate.as_deref(),
            Self::Database { sqlstate } => Some(sqlstate),
            _ => None,
        }
    }
}

fn sqlstate(error: &sqlx::Error) -> Option<String> {
    Some(error.as_database_error()?.code()?.into_owned())
}

/// What happened and what the assistant can do about it.
impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownTool => f.write_str("There is no such tool. List the tools to see their names."),
            Self::TooLarge => write!(f, "The request is larger than {MAX_REQUEST_BYTES} bytes. Send less."),
            Self::InvalidArguments(problems) => write!(f, "Invalid arguments: {problems}. Correct them and call again."),
            Self::RateLimited => f.write_str("The rate limit was reached. Wait a second and call again."),
            Self::Busy => f.write_str("Too many calls are in progress. Wait for some to finish and call again."),
            Self::AnswerLimit { limit, again, minutes } => write!(
                f,
                "The answer limit was reached: each caller gets {limit} fresh answers from this tool in 24 hours, because its figures are approximate. \
                 Ask again at {again}, in {} h {} min. Until then, only a call whose answer is still held will work.",
                minutes / 60,
                minutes % 60,
            ),
            Self::Unavailable { .. } => f.write_str("The database is unavailable. Try again shortly, and tell the user if it stays so."),
            Self::Timeout(limit) => write!(f, "The call passed its time limit of {limit:?} and was stopped. Try narrower arguments."),
            Self::Database { sqlstate } if sqlstate == STOPPED => {
                f.write_str("The database stopped the query, most likely at a time limit of its own. Try narrower arguments.")
            }
            Self::NoConnection(limit) => write!(
                f,
                "No connection to the database came free within the time limit of {limit:?}. Call again shortly, with the same arguments."
            ),
            Self::Locked => f.write_str(
                "Other work in the database holds a lock on a table that this tool reads, and did not release it in time. \
                 Call again later, with the same arguments. Other tools may still work.",
            ),
            Self::RowSecurity => f.write_str(
                "Row-level security hides rows from the gateway, so this tool's figures would be wrong and it gives none. \
                 Tell the user that the gateway's operator should run `gateway doctor`. Other tools may still work.",
            ),
            Self::Cancelled => f.write_str("The call was cancelled before it finished."),
            Self::Drift => f.write_str(
                "The database schema has changed since this tool was approved, so it gives no result. \
                 Tell the user that the gateway must be prepared and built again. Other tools may still work.",
            ),
            Self::Database { .. } if self.for_operator().is_some() => f.write_str(
                "The database is not set up for this tool, and other arguments will not help. \
                 Tell the user that the gateway's operator should run `gateway doctor`. Other tools may still work.",
            ),
            // A replica's conflict with recovery, or a deadlock.
            Self::Database { sqlstate } if matches!(sqlstate.as_str(), CLASH | "40P01") => {
                f.write_str("Other work in the database interrupted the query. Call again with the same arguments.")
            }
            Self::Database { .. } | Self::Internal => f.write_str(
                "The query failed. Other arguments may work; if not, give the user this id for the gateway's operator.",
            ),
            Self::Unaudited => f.write_str(
                "The audit log cannot be written, so no result may leave. Tell the user to contact the gateway's operator.",
            ),
        }
    }
}
