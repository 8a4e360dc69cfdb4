//! Whether the tables that a tool reads are still the ones that it was checked against.
//!
//! The check follows the statement, so it also sees a change that the statement waited for. Reading
//! the catalog costs milliseconds, so two cheaper questions come first: whether anything has been
//! written, and then whether any of these tables' catalog rows has.

use std::time::{Duration, Instant};

use sqlx::PgConnection;
use tallygate_spec::{PgType, Schema, Table, Tool};
use tokio::sync::Mutex;

use crate::{catalog, statements};

/// Calls that end this soon after a check share it, which keeps a busy tool at one round trip.
const SHARED_FOR: Duration = Duration::from_millis(2);
/// The fingerprint leaves out renames beneath a view and of types, which change no value, and the
/// columns of partitions and children, which may be thousands.
const MAX_AGE: Duration = Duration::from_secs(10);

/// One for each tool, so that a lock on one tool's view holds up no other tool.
pub(crate) struct Watch {
    last: Mutex<Option<Check>>,
}

struct Check {
    drifted: bool,
    marker: Option<String>,
    fingerprint: Vec<u8>,
    read_at: Instant,
    confirmed_at: Instant,
}

impl Watch {
    pub(crate) fn new() -> Self {
        Self {
            last: Mutex::new(None),
        }
    }

    /// Call it when the tool's statement has ended, with or without an error.
    pub(crate) async fn has_drifted(
        &self,
        conn: &mut PgConnection,
        tool: &Tool,
        locked: &Schema,
    ) -> sqlx::Result<bool> {
        if tool.reads.is_empty() {
            return Ok(false);
        }
        let ended = Instant::now();
        let mut last = self.last.lock().await;
        if let Some(check) = last
            .as_ref()
            .filter(|check| ended < check.confirmed_at + SHARED_FOR)
        {
            return Ok(check.drifted);
        }
        let now = Instant::now();
        let marker = statements::write_marker(conn).await?;
        let mut recent = last.as_mut().filter(|check| now < check.read_at + MAX_AGE);
        if let Some(check) = &mut recent
            && marker.is_some()
            && check.marker == marker
        {
            check.confirmed_at = now;
            return Ok(check.drifted);
        }
        let tables: Vec<_> = tool.reads.iter().map(|(table, _)| table.clone()).collect();
        let fingerprint = statements::fingerprint(conn, &tables).await?;
        if let Some(check) = recent.filter(|check| check.fingerprint == fingerprint) {
            (check.marker, check.confirmed_at) = (marker, now);
            return Ok(check.drifted);
        }
        let difference = difference(tool, locked, &catalog::schema(conn, &tables).await?);
        if let Some(cause) = &difference
            && last.as_ref().is_none_or(|check| !check.drifted)
        {
            tracing::warn!(
                tool = tool.name,
                ?cause,
                "the database differs from schema.lock; run `tallygate prepare` and rebuild"
            );
        }
        let drifted = difference.is_some();
        *last = Some(Check {
            drifted,
            marker,
            fingerprint,
            read_at: now,
            confirmed_at: now,
        });
        Ok(drifted)
    }
}

/// The first change that could make the tool's values or guards wrong, in words for the operator.
pub fn difference(tool: &Tool, locked: &Schema, live: &Schema) -> Option<String> {
    for (name, columns) in &tool.reads {
        let [was, is] =
            [locked, live].map(|schema| schema.tables.iter().find(|table| table.name == *name));
        let change = match (was, is) {
            (Some(was), Some(is)) => table_difference(was, is, columns).or_else(|| {
                let mut types = columns.iter().filter_map(|column| was.column(column));
                types.find_map(|column| lost_label(&column.ty, locked, live))
            }),
            _ => Some("it does not exist".to_owned()),
        };
        if let Some(change) = change {
            return Some(format!("{name}: {change}"));
        }
    }
    // Only the locked schemas are on the search path, where an operator could shadow PostgreSQL's.
    let on_path = !live
        .extension_schemas
        .is_disjoint(&locked.extension_schemas);
    let mut added = live
        .overloaded_operators
        .difference(&locked.overloaded_operators);
    added
        .next()
        .filter(|_| on_path)
        .map(|operator| format!("the operator {operator} has a new overload"))
}

/// The SQL and the arguments name an enum's labels. A new one harms neither.
fn lost_label(ty: &PgType, locked: &Schema, live: &Schema) -> Option<String> {
    let labels = live.enums.get(ty)?;
    let lost = locked
        .enums
        .get(ty)?
        .iter()
        .find(|label| !labels.contains(label))?;
    Some(format!("the enum {ty} has lost the label {lost}"))
}

fn table_difference(locked: &Table, live: &Table, read: &[String]) -> Option<String> {
    if (locked.kind, &locked.definition) != (live.kind, &live.definition) {
        return Some("it has been redefined".to_owned());
    }
    for was in locked
        .columns
        .iter()
        .filter(|column| read.contains(&column.name))
    {
        let change = match live.column(&was.name) {
            None => "does not exist".to_owned(),
            Some(is) if is.ty != was.ty => format!("is {}, not {}", is.ty, was.ty),
            Some(is) if was.not_null && !is.not_null => "may now be NULL".to_owned(),
            Some(_) => continue,
        };
        return Some(format!("the column {} {change}", was.name));
    }
    // A guard can have relied only on a key that the statement reads. A narrower key implies it.
    let within =
        |key: &[String], columns: &[String]| key.iter().all(|column| columns.contains(column));
    let lost = locked
        .keys()
        .find(|key| within(key, read) && !live.keys().any(|live| within(live, key)))?;
    Some(format!("({}) is no longer a unique key", lost.join(", ")))
}
