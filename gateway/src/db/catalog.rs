//! What a database holds. `prepare` records it, and the gateway compares it with that record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::Deserialize;
use sqlx::PgConnection;
use tallygate_spec::{FunctionName, Schema, Session, TableName};

use super::statements;
use super::views;

/// `WITH` steps, each after a comma. `mention` has the objects that each function's body may use.
pub const BODIES: &str = include_str!("bodies.sql");

/// What to describe.
#[derive(Default)]
pub struct Wanted<'a> {
    pub tables: Vec<&'a TableName>,
    /// Those that a waiver admits.
    pub functions: Vec<&'a FunctionName>,
    /// As in [`Session::policy_path`].
    pub policy_path: &'a [String],
    /// What an earlier reading watched.
    pub still_watched: Option<&'a Watched>,
}

/// Only `schema` is for the lock. The rest depends on the role, or on more than the policy lists.
#[derive(Deserialize)]
pub struct Found {
    /// With no `overloaded_operators`, which depend on the session: see [`Self::operators_on`].
    #[serde(flatten)]
    pub schema: Schema,
    pub(crate) view_texts: BTreeMap<String, ViewText>,
    /// The search path that psql would have with the same URL.
    own_path: Vec<String>,
    /// The schema and the name of each operator that could run in place of PostgreSQL's.
    operators: Vec<(String, String)>,
    /// They have operators, which PostgreSQL passes over in silence since the role may not use them.
    pub(crate) unusable_schemas: Vec<String>,
    pub(crate) filtered: Vec<Reached>,
    /// A function's body may read these.
    pub(crate) in_bodies: Vec<TableName>,
    /// A function's body names these, and may not read them.
    pub(crate) unreadable: Vec<Reached>,
    pub(crate) role: String,
    pub(crate) watched: Arc<Watched>,
}

#[derive(Deserialize)]
pub(crate) struct ViewText {
    /// With those of the views beneath it.
    pub text: String,
    /// It uses a whole row, which would have a new column too, or selects a function that returns rows.
    pub is_entangled: bool,
}

/// A table that is read on the way, and the role that it is read as.
#[derive(Deserialize)]
pub(crate) struct Reached {
    /// A key as in [`Schema::bodies`].
    pub from: String,
    pub table: TableName,
    pub role: String,
}

/// Nothing that was found can change unless the fingerprint of the objects with these names does.
#[derive(Deserialize)]
pub struct Watched {
    pub(crate) schemas: Vec<String>,
    pub(crate) names: Vec<String>,
    pub(crate) fingerprint: String,
}

impl Found {
    pub fn operators_on(&self, session: &Session) -> BTreeSet<String> {
        let on_path =
            (self.operators.iter()).filter(|(schema, _)| self.is_on_path(schema, session));
        on_path.map(|(_, name)| name.clone()).collect()
    }

    pub(crate) fn is_on_path(&self, schema: &str, session: &Session) -> bool {
        let own = self.own_path.iter().filter(|_| session.runs_bodies);
        schema == "pg_catalog" || own.chain(session.path()).any(|own| own == schema)
    }
}

/// Every table, view, materialized view and foreign table outside the system schemas, by name.
pub async fn relations(conn: &mut PgConnection) -> sqlx::Result<Vec<TableName>> {
    let rows = statements::relations(conn).await?;
    let mut names: Vec<_> = rows
        .into_iter()
        .map(|(schema, name)| TableName { schema, name })
        .collect();
    names.sort();
    Ok(names)
}

/// Describes those that exist, whatever the session's settings or the data.
pub async fn read(conn: &mut PgConnection, wanted: &Wanted<'_>) -> sqlx::Result<Found> {
    let mut transaction = statements::begin_settled(conn).await?;
    let found = read_settled(&mut transaction, wanted).await?;
    transaction.rollback().await.map(|()| found)
}

/// The same, in a transaction that has been given [its settings](statements::settle).
pub(super) async fn read_settled(
    conn: &mut PgConnection,
    wanted: &Wanted<'_>,
) -> sqlx::Result<Found> {
    let json = statements::catalog(conn, wanted).await?;
    let mut found: Found =
        serde_json::from_str(&json).map_err(|error| sqlx::Error::Decode(error.into()))?;
    let schema = &mut found.schema;
    // Sorted here so that the order owes nothing to the database's collation.
    schema.tables.sort_by(|a, b| a.name.cmp(&b.name));
    for table in &mut schema.tables {
        table.unique.retain(|key| *key != table.primary_key);
        table.unique.sort();
        table.unique.dedup();
        if let Some(ViewText { text, .. }) = found.view_texts.get(&table.name.to_string()) {
            table.definition = Some(views::hash(text));
            (schema.selects).insert(table.name.to_string(), views::selects(text));
        }
    }
    (schema.text_search).take_if(|name| name == Session::USUAL_TEXT_SEARCH);
    Ok(found)
}

/// The same, for those who need only the tables.
pub async fn schema(conn: &mut PgConnection, tables: &[TableName]) -> sqlx::Result<Schema> {
    let wanted = Wanted {
        tables: tables.iter().collect(),
        ..Wanted::default()
    };
    Ok(read(conn, &wanted).await?.schema)
}
