//! The statement that makes a session read-only, and its results independent of the server's settings.

use std::time::Duration;

use tallygate_spec::{Limits, Session, quote_name, quote_text};

/// How long settings last.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Session,
    Transaction,
    /// For the session if its server process was started for this client, under the name
    /// `tallygate:16 HEX DIGITS:NAME`. Behind a pooler it keeps nothing but the `NAME`.
    OwnProcess,
}

/// Its one row begins with the id and the start time of the server process, whether the settings last
/// for the session, and for [`Extent::OwnProcess`] the role's `CONNECTION LIMIT`.
pub fn settings_sql(session: &Session, limits: Option<Limits>, extent: Extent) -> String {
    const STARTED_FOR_US: &str = "(
        SELECT reset_val = setting AND setting OPERATOR(pg_catalog.~) '^tallygate:[0-9a-f]{16}:'
        FROM pg_catalog.pg_settings WHERE name = 'application_name')";
    let path = Vec::from_iter(session.path().map(|schema| quote_name(schema)));
    let milliseconds = |limit: Option<Duration>| match limit {
        Some(limit) => limit.as_millis().clamp(1, i32::MAX as u128).to_string(),
        None => "NULL".to_owned(),
    };
    let text_search = session.text_search.as_deref();
    format!(
        include_str!("session.sql"),
        time_zone = quote_text(&session.time_zone),
        path = quote_text(&path.join(", ")),
        runs_bodies = session.runs_bodies,
        text_search = quote_text(text_search.unwrap_or(Session::USUAL_TEXT_SEARCH)),
        statement_limit = milliseconds(limits.map(|limits| limits.statement)),
        lock_limit = milliseconds(limits.map(|limits| limits.lock)),
        lasts = match extent {
            Extent::Session => "true",
            Extent::Transaction => "false",
            Extent::OwnProcess => STARTED_FOR_US,
        },
        renames = extent == Extent::OwnProcess,
    )
}
