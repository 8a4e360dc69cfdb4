//! Asks PostgreSQL about a project's tables and queries, without running any.

use std::collections::BTreeMap;
use std::convert::identity;

use anyhow::{Context, Result};
use serde::Serialize;
use sqlx::error::DatabaseError;
use sqlx::postgres::PgRow;
use sqlx::postgres::types::Oid;
use sqlx::{
    AssertSqlSafe, Connection, Database, Describe, Either, Executor, PgConnection, Postgres, Row,
    SqlSafeStr, Statement,
};
use tallygate::db::catalog::{self, Wanted};
use tallygate::spec::{FunctionName, PgType, Schema, Session, TableKind, TableName};
use tallygate_compiler::{CheckedQuery, CheckedTool, Diagnostic, Diagnostics, Project};

use crate::target::{LIMITS, apply_session};

/// What a database says of a project.
pub struct Description {
    pub schema: Schema,
    pub session: Session,
    pub tools: Vec<Described>,
    /// The refusals of the other files.
    pub diagnostics: Vec<Diagnostic>,
}

/// A tool, and the text of its file in `.sqlx`.
pub struct Described {
    pub tool: CheckedTool,
    pub cache: String,
}

/// What `sqlx::query_as!` writes and reads. The format is undocumented, so CI compares the two.
#[derive(Serialize)]
struct CacheFile<'a> {
    db_name: &'a str,
    query: &'a str,
    describe: Describe<Postgres>,
    hash: &'a str,
}

/// `connection` must be in a transaction, which is left with the settings that tools run under.
pub async fn project(connection: &mut PgConnection, project: &Project) -> Result<Description> {
    let schema = tables(connection, project).await?;
    queries(connection, project, schema).await
}

/// The first half of [`project`].
pub async fn tables(connection: &mut PgConnection, project: &Project) -> Result<Schema> {
    let relations = catalog::relations(connection).await?;
    let relations = project.undenied(&relations, &inheritance(connection).await?)?;
    let (tables, waived) = (project.listed(&relations)?, project.waived_functions());
    let homes = homes_of_functions(connection, &waived, project).await?;
    let qualified = |(schema, name): (Option<String>, String)| {
        let schema = schema.or_else(|| homes.get(&name).cloned())?;
        Some(FunctionName { schema, name }).filter(|own| own.schema != "pg_catalog")
    };
    let functions: Vec<_> = waived.into_iter().filter_map(qualified).collect();
    let wanted = Wanted {
        tables: tables.iter().collect(),
        functions: functions.iter().collect(),
        policy_path: project.search_path(),
        still_watched: None,
    };
    let found = catalog::read(connection, &wanted)
        .await
        .map_err(out_of_time)?;
    Ok(Schema {
        overloaded_operators: found.operators_on(&project.session(&found.schema)),
        functions: homes,
        deny: project.deny(),
        ..found.schema
    })
}

/// Each parent in the database, with a partition or a child of it.
pub async fn inheritance(connection: &mut PgConnection) -> Result<Vec<(TableName, TableName)>> {
    const PAIRS: &str = "
        SELECT pn.nspname::text, p.relname::text, cn.nspname::text, c.relname::text
        FROM pg_catalog.pg_inherits i
        JOIN pg_catalog.pg_class p ON p.oid = i.inhparent
        JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
        JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid
        JOIN pg_catalog.pg_namespace cn ON cn.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'f')";
    let table = |schema, name| TableName { schema, name };
    let pairs = sqlx::query_as(PAIRS).fetch_all(connection).await?;
    let pairs = pairs.into_iter();
    Ok(pairs
        .map(|(a, b, c, d)| (table(a, b), table(c, d)))
        .collect())
}

/// The second half of [`project`].
pub async fn queries(
    connection: &mut PgConnection,
    project: &Project,
    schema: Schema,
) -> Result<Description> {
    let (checked, session) = (project.check(&schema), project.session(&schema));
    apply_session(connection, &session)
        .await
        .context("the database does not accept the policy's settings")?;
    let (mut tools, mut diagnostics) = (Vec::new(), checked.diagnostics.to_vec());
    for query in &checked.queries {
        match describe(connection, query).await? {
            Ok(described) => tools.push(described),
            Err(diagnostic) => diagnostics.push(diagnostic),
        }
    }
    Ok(Description {
        schema,
        session,
        tools,
        diagnostics,
    })
}

/// The tool of a project with one file, prepared or not.
pub async fn one_tool(
    connection: &mut PgConnection,
    project: &Project,
) -> Result<(CheckedTool, Schema, Session)> {
    let Description {
        mut tools,
        schema,
        session,
        diagnostics,
    } = self::project(connection, project).await?;
    let described = tools
        .pop()
        .ok_or_else(|| Diagnostics::from_iter(diagnostics))?;
    Ok((described.tool, schema, session))
}

/// Where the policy's search path finds each function that a waiver names without a schema.
async fn homes_of_functions(
    connection: &mut PgConnection,
    waived: &[(Option<String>, String)],
    project: &Project,
) -> Result<BTreeMap<String, String>> {
    const FIRST_ON_PATH: &str = "
        SELECT DISTINCT ON (p.proname) p.proname::text, n.nspname::text
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
        JOIN pg_catalog.unnest('pg_catalog'::text || $2::text[]) WITH ORDINALITY path (name, place)
            ON path.name = n.nspname
        WHERE p.proname = ANY($1::text[])
        ORDER BY p.proname, path.place";
    let unqualified = waived.iter().filter(|(schema, _)| schema.is_none());
    let found: Vec<(String, String)> = sqlx::query_as(FIRST_ON_PATH)
        .bind(Vec::from_iter(unqualified.map(|(_, name)| name.as_str())))
        .bind(project.search_path())
        .fetch_all(connection)
        .await?;
    Ok(found
        .into_iter()
        .filter(|(_, schema)| schema != "pg_catalog")
        .collect())
}

/// The inner error is an objection to this query, and the outer one ends the command.
async fn describe(
    connection: &mut PgConnection,
    query: &CheckedQuery,
) -> Result<Result<Described, Diagnostic>> {
    let mut savepoint = connection.begin().await?;
    let outcome = ask(&mut savepoint, query).await;
    savepoint.rollback().await?;
    match outcome {
        Ok(described) => Ok(described),
        Err(error) => match error.downcast::<sqlx::Error>() {
            Ok(sqlx::Error::Database(cause)) if limit_passed(&*cause).is_none() => {
                Ok(Err(query.database_error(cause.message())))
            }
            other => Err(other.map_or_else(identity, out_of_time))
                .with_context(|| format!("cannot describe {}", query.name())),
        },
    }
}

/// Such an error says nothing about the query.
fn limit_passed(cause: &dyn DatabaseError) -> Option<String> {
    match &*cause.code()? {
        "55P03" => Some(
            "other work in the database holds a lock on a table; try again when it is done"
                .to_owned(),
        ),
        "57014" => Some(format!(
            "PostgreSQL took longer than {:?}, or than the role's own time limit",
            LIMITS.statement
        )),
        _ => None,
    }
}

fn out_of_time(error: sqlx::Error) -> anyhow::Error {
    (error.as_database_error().and_then(limit_passed))
        .map_or_else(|| error.into(), anyhow::Error::msg)
}

async fn ask(
    connection: &mut PgConnection,
    query: &CheckedQuery,
) -> Result<Result<Described, Diagnostic>> {
    let tool = match query.finish(&result_types(connection, query).await?) {
        Ok(tool) => tool,
        Err(mistake) => return Ok(Err(*mistake)),
    };
    let sql = tool.sent_sql();
    let cache = serde_json::to_string_pretty(&CacheFile {
        db_name: Postgres::NAME,
        query: &sql,
        describe: describe_as_sqlx_does(connection, &sql).await?,
        hash: &tool.spec().sql_hash,
    })? + "\n";
    Ok(Ok(Described { tool, cache }))
}

/// sqlx also reads the plan, to learn which columns cannot be NULL. Of a `UNION` it can tell nothing, so
/// that is left out, but PostgreSQL still plans the statement, which shows some mistakes.
async fn describe_as_sqlx_does(
    connection: &mut PgConnection,
    sql: &str,
) -> sqlx::Result<Describe<Postgres>> {
    without_arguments(connection, format!("EXPLAIN {sql}")).await?;
    let statement = connection
        .prepare(AssertSqlSafe(sql).into_sql_str())
        .await?;
    let parameters = statement.parameters().and_then(Either::left);
    Ok(Describe {
        columns: statement.columns().to_vec(),
        parameters: parameters.map(|types| Either::Left(types.to_vec())),
        nullable: vec![None; statement.columns().len()],
    })
}

/// The columns that `schema.sql` writes without `NOT NULL`, even if they declare it. A foreign table's
/// stand-in keeps its declarations, since they count for nothing there too.
pub fn nullable_columns(schema: &Schema) -> impl Iterator<Item = (&TableName, &str)> {
    let local = (schema.tables.iter()).filter(|table| table.kind != TableKind::ForeignTable);
    local.flat_map(|table| {
        let nullable = table.columns.iter().filter(|column| !column.not_null);
        nullable.map(|column| (&table.name, &*column.name))
    })
}

/// sqlx fails to describe a multirange, so PostgreSQL names the types, in a join that reads no row.
async fn result_types(connection: &mut PgConnection, query: &CheckedQuery) -> Result<Vec<PgType>> {
    // Domains are seen through, and one level of array. Arrays within that are left as text.
    const NAMES: &str = "
        WITH RECURSIVE unwrapped (place, oid, brackets, depth) AS (
            SELECT place, oid, '', 0 FROM pg_catalog.unnest($1::oid[]) WITH ORDINALITY given (oid, place)
            UNION ALL
            SELECT u.place, coalesce(e.oid, t.typbasetype),
                CASE WHEN e.oid IS NULL THEN u.brackets ELSE '[]' END, u.depth + 1
            FROM unwrapped u JOIN pg_type t ON t.oid = u.oid
            LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid AND u.brackets = ''
            WHERE t.typtype = 'd' OR e.oid IS NOT NULL
        )
        SELECT DISTINCT ON (u.place) pg_catalog.concat(nullif(n.nspname, 'pg_catalog') || '.', t.typname, u.brackets)
        FROM unwrapped u JOIN pg_type t ON t.oid = u.oid JOIN pg_namespace n ON n.oid = t.typnamespace
        ORDER BY u.place, u.depth DESC";
    let nulls = format!(
        "(SELECT result.* FROM (SELECT) one LEFT JOIN ({}) result ON false) nulls",
        query.typed_sql()
    );
    let count = format!(
        "SELECT pg_catalog.count(*) FROM {nulls}, pg_catalog.json_object_keys(pg_catalog.to_json(nulls.*))"
    );
    let count: i64 = without_arguments(connection, count).await?.try_get(0)?;
    let columns: Vec<_> = (0..count).map(|place| format!("c{place}")).collect();
    let oids = format!(
        "SELECT ARRAY[pg_catalog.pg_typeof({})]::oid[] FROM {nulls} ({})",
        columns.join("), pg_catalog.pg_typeof("),
        columns.join(", ")
    );
    let oids: Vec<Oid> = without_arguments(connection, oids).await?.try_get(0)?;
    let names = sqlx::query_scalar(NAMES).bind(oids).fetch_all(connection);
    Ok(names.await?.into_iter().map(PgType).collect())
}

/// A statement's only row, with NULL for each of its parameters.
async fn without_arguments(connection: &mut PgConnection, sql: String) -> sqlx::Result<PgRow> {
    let statement = connection
        .prepare(AssertSqlSafe(sql).into_sql_str())
        .await?;
    let parameters = statement
        .parameters()
        .and_then(|all| all.left())
        .unwrap_or_default();
    let query = parameters
        .iter()
        .fold(statement.query(), |query, _| query.bind(None::<&str>));
    query.fetch_one(connection).await
}
