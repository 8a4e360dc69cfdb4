//! The statements that make the policy's tables again, and whatever they need.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tallygate::db::catalog;
use tallygate::spec::Schema;

use crate::describe::{self, Described};

/// So that the text owes nothing to the role's or the policy's settings.
const SETTINGS: &str = "
    SET LOCAL search_path = pg_catalog; SET LOCAL quote_all_identifiers = off;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off";

struct Object {
    /// An extension's members have none.
    sql: Option<String>,
    /// What runs once every object exists.
    last: Option<String>,
    earlier: Vec<String>,
}

/// In an order that loads, and that does not depend on the order in which they were made.
pub(super) async fn statements(
    connection: &mut PgConnection,
    schema: &Schema,
    tools: &[Described],
) -> Result<Vec<String>> {
    let (schemas, tables): (Vec<_>, Vec<_>) = (schema.tables.iter())
        .map(|table| (&*table.name.schema, &*table.name.name))
        .unzip();
    let (mut functions, mut homes): (Vec<_>, Vec<_>) = (schema.functions.iter())
        .map(|(name, home)| (name.as_str(), home.clone()))
        .unzip();
    for Described { tool, .. } in tools {
        functions.extend(tool.sql().split(|c: char| !c.is_alphanumeric() && c != '_'));
        homes.extend(tool.query().schemas_named().iter().cloned());
    }

    let reads = tools
        .iter()
        .flat_map(|described| &described.tool.spec().reads);
    let types_read: BTreeSet<_> = reads
        .flat_map(|(table, read)| {
            read.iter()
                .filter_map(|name| schema.table(table)?.column(name))
        })
        .map(|column| column.ty.element())
        .collect();
    let (column_schemas, column_tables, columns) = nullable_columns(connection, schema).await?;

    let mut savepoint = connection.begin().await?;
    sqlx::raw_sql(SETTINGS).execute(&mut *savepoint).await?;
    type Row = (String, i32, Option<String>, Option<String>, Vec<String>);
    let steps = [catalog::BODIES, include_str!("objects.sql")].concat();
    let sql = AssertSqlSafe(format!("WITH RECURSIVE first AS (SELECT)\n{steps}"));
    let mut rows: Vec<Row> = sqlx::query_as(sql)
        .bind(schemas)
        .bind(tables)
        .bind(homes)
        .bind(functions)
        .bind(Vec::from_iter(types_read))
        .bind(column_schemas)
        .bind(column_tables)
        .bind(columns)
        .fetch_all(&mut *savepoint)
        .await?;
    savepoint.rollback().await?;

    rows.sort_by(|a, b| (a.1, &a.2).cmp(&(b.1, &b.2)));
    let (keys, objects): (Vec<_>, Vec<_>) = (rows.into_iter())
        .map(|(key, _, sql, last, earlier)| (key, Object { sql, last, earlier }))
        .unzip();
    let places: BTreeMap<_, _> = keys.into_iter().zip(0..).collect();
    let (mut seen, mut ordered) = (BTreeSet::new(), Vec::new());
    for place in 0..objects.len() {
        if objects[place].sql.is_some() {
            visit(place, &objects, &places, &mut seen, &mut ordered);
        }
    }
    let first = ordered.iter().filter_map(|object| object.sql.clone());
    let last = ordered.iter().filter_map(|object| object.last.clone());
    Ok(first.chain(last).collect())
}

/// The schemas, tables and names of the columns that a lock would call nullable. The new file must give
/// the same lock, and a parent cannot be stricter than its child.
async fn nullable_columns(
    connection: &mut PgConnection,
    schema: &Schema,
) -> Result<(Vec<String>, Vec<String>, Vec<String>)> {
    let inheritance = describe::inheritance(connection).await?;
    let parents = BTreeSet::from_iter(inheritance.into_iter().map(|(parent, _)| parent));
    let parents = catalog::schema(connection, &Vec::from_iter(parents)).await?;
    let columns = (describe::nullable_columns(schema))
        .chain(describe::nullable_columns(&parents))
        .map(|(table, column)| (table.schema.clone(), table.name.clone(), column.to_owned()));
    Ok(columns.collect())
}

fn visit<'a>(
    place: usize,
    objects: &'a [Object],
    places: &BTreeMap<String, usize>,
    seen: &mut BTreeSet<usize>,
    ordered: &mut Vec<&'a Object>,
) {
    if seen.insert(place) {
        let earlier = objects[place].earlier.iter();
        for &earlier in BTreeSet::from_iter(earlier.filter_map(|key| places.get(key))) {
            visit(earlier, objects, places, seen, ordered);
        }
        ordered.push(&objects[place]);
    }
}
