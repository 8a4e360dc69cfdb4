//! The fixed statements: all the SQL that a gateway can send besides its tools' own.
//!
//! Clippy bans sqlx's string-taking calls in every other file of the gateway.
#![allow(clippy::disallowed_methods)]

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgTransaction, Result, Row, query_as, query_scalar};
use tallygate_spec::FINGERPRINT;

use super::Backend;
use super::catalog::{Wanted, Watched};

/// These decide how names resolve while the catalog is read, and how a view's definition is printed.
const CATALOG_SETTINGS: &str = "
    SET LOCAL search_path = pg_catalog; SET LOCAL quote_all_identifiers = off;
    SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY';
    SET LOCAL IntervalStyle = postgres; SET LOCAL standard_conforming_strings = on;
    SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex;
    SET LOCAL lc_monetary = 'C'; SET LOCAL jit = off";

/// The statements that pin a project's settings. They are written at build time, with no parameter,
/// so that each takes one round trip and any pooler passes it on whole.
#[derive(Clone, Copy)]
pub struct SessionSql {
    /// For the session, unless the server process is a pooler's.
    pub connect: &'static str,
    /// For a transaction, which it begins.
    pub begin: &'static str,
}

pub(crate) struct Process {
    pub backend: Backend,
    /// It was started for this connection, and keeps the settings.
    pub is_own: bool,
    pub role_limit: Option<usize>,
}

/// Runs one of the statements of [`SessionSql`].
pub(crate) async fn configure(conn: &mut PgConnection, sql: &'static str) -> Result<Process> {
    let row = sqlx::raw_sql(sql).fetch_one(conn).await?;
    let limit: Option<i32> = row.try_get(3)?;
    Ok(Process {
        backend: (row.try_get(0)?, row.try_get(1)?),
        is_own: row.try_get(2)?,
        role_limit: limit.and_then(|limit| limit.try_into().ok()),
    })
}

pub(crate) async fn rollback(conn: &mut PgConnection) -> Result<()> {
    sqlx::raw_sql("ROLLBACK").execute(conn).await.map(drop)
}

/// A pooler that keeps track of prepared statements gives them names of its own. With any other, two
/// clients that use one name would run each other's, so the one that this makes is taken away again.
pub(crate) async fn pooler_keeps_statements(conn: &mut PgConnection) -> Result<bool> {
    const SQL: &str = "
        SELECT coalesce(pg_catalog.bool_and(NOT pg_catalog.starts_with(name, 'sqlx_')), false)
        FROM pg_catalog.pg_prepared_statements WHERE statement = pg_catalog.current_query()";
    let mut transaction = begin(conn).await?;
    let keeps = match query_scalar(SQL).fetch_one(&mut *transaction).await {
        // Another client has left a statement of the same name.
        Err(sqlx::Error::Database(_)) => false,
        keeps => keeps?,
    };
    if !keeps {
        transaction.clear_cached_statements().await?;
    }
    transaction.rollback().await.map(|()| keeps)
}

/// Whether it is a standby, and whether the session is read-only. A simple query, which suits any pooler.
pub(crate) async fn kind_of_server(conn: &mut PgConnection) -> Result<(bool, bool)> {
    const SQL: &str = "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')::pg_catalog.bool";
    let row = sqlx::raw_sql(SQL).fetch_one(conn).await?;
    Ok((row.try_get(0)?, row.try_get(1)?))
}

pub(crate) async fn begin(conn: &mut PgConnection) -> Result<PgTransaction<'_>> {
    conn.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
        .await
}

/// Lets PostgreSQL reuse a generic plan where it judges one good enough, or takes that back.
pub(crate) async fn cache_plans(conn: &mut PgConnection, wanted: bool) -> Result<()> {
    let sql = if wanted {
        "SET plan_cache_mode = auto"
    } else {
        "SET plan_cache_mode = force_custom_plan"
    };
    sqlx::raw_sql(sql).execute(conn).await.map(drop)
}

/// Ends some of the gateway's own server processes, and counts those that were still there.
///
/// A mere cancel is lost if it arrives before the query does.
pub(crate) async fn terminate(conn: &mut PgConnection, backends: &[Backend]) -> Result<i64> {
    const SQL: &str = "
        SELECT pg_catalog.count(pg_catalog.pg_terminate_backend(a.pid)), pg_catalog.pg_stat_clear_snapshot()
        FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2)) AS own (pid, started),
            pg_catalog.pg_stat_get_activity(own.pid) AS a
        WHERE extract(epoch FROM a.backend_start)::pg_catalog.text = own.started";
    let (pids, starts): (Vec<_>, Vec<_>) = backends.iter().cloned().unzip();
    query_scalar(SQL)
        .bind(pids)
        .bind(starts)
        .fetch_one(conn)
        .await
}

/// Whether one of the gateway's own server processes is there, and has done anything in the last `span`.
pub(crate) async fn has_worked(
    conn: &mut PgConnection,
    (pid, started): &Backend,
    span: Duration,
) -> Result<bool> {
    const SQL: &str = "
        SELECT EXISTS (
            SELECT FROM pg_catalog.pg_stat_get_activity($1)
            WHERE extract(epoch FROM backend_start)::pg_catalog.text = $2 AND (state <> 'idle'
                OR state_change > pg_catalog.now() - pg_catalog.make_interval(secs => $3)))";
    let query = query_scalar(SQL)
        .bind(pid)
        .bind(started)
        .bind(span.as_secs_f64());
    query.fetch_one(conn).await
}

pub(crate) async fn fingerprint(conn: &mut PgConnection, watched: &Watched) -> Result<String> {
    const SQL: &str = constcat::concat!(
        "WITH watched (schemas, names) AS (SELECT $1::pg_catalog.name[], $2::pg_catalog.name[])",
        FINGERPRINT,
    );
    let query = query_scalar(SQL)
        .bind(&watched.schemas)
        .bind(&watched.names);
    query.fetch_one(conn).await
}

pub(crate) async fn relations(conn: &mut PgConnection) -> Result<Vec<(String, String)>> {
    const SQL: &str = "
        SELECT n.nspname::pg_catalog.text, c.relname::pg_catalog.text
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";
    query_as(SQL).fetch_all(conn).await
}

/// Gives the present transaction the settings that [`catalog`] needs.
pub(crate) async fn settle(conn: &mut PgConnection) -> Result<()> {
    sqlx::raw_sql(CATALOG_SETTINGS)
        .execute(conn)
        .await
        .map(drop)
}

/// A new transaction, or a savepoint, with those settings.
pub(crate) async fn begin_settled(conn: &mut PgConnection) -> Result<PgTransaction<'_>> {
    if !conn.is_in_transaction() {
        return conn
            .begin_with(constcat::concat!("BEGIN;", CATALOG_SETTINGS))
            .await;
    }
    let mut savepoint = conn.begin().await?;
    settle(&mut savepoint).await.map(|()| savepoint)
}

/// The JSON of a [`super::catalog::Found`], in no particular order.
pub(crate) async fn catalog(conn: &mut PgConnection, wanted: &Wanted<'_>) -> Result<String> {
    const SQL: &str = constcat::concat!(
        include_str!("tables.sql"),
        include_str!("bodies.sql"),
        include_str!("reach.sql"),
        ", fingerprint AS (",
        FINGERPRINT,
        ")",
        include_str!("found.sql"),
    );
    let [(schemas, tables), (homes, functions)] = [&wanted.tables, &wanted.functions].map(|all| {
        let parts = all.iter().map(|own| (&*own.schema, &*own.name));
        parts.collect::<(Vec<_>, Vec<_>)>()
    });
    query_scalar(SQL)
        .bind(schemas)
        .bind(tables)
        .bind(homes)
        .bind(functions)
        .bind(wanted.policy_path)
        .bind(wanted.still_watched.map(|own| &own.schemas))
        .bind(wanted.still_watched.map(|own| &own.names))
        .fetch_one(conn)
        .await
}

/// The JSON of what `doctor` needs to know of the session and of all that its role may do.
pub(crate) async fn self_check(conn: &mut PgConnection) -> Result<String> {
    const SQL: &str = "
        SELECT pg_catalog.json_build_object(
            'role', current_user,
            'version', pg_catalog.current_setting('server_version_num')::pg_catalog.int4,
            'encrypted', EXISTS (
                SELECT FROM pg_catalog.pg_stat_ssl WHERE pid = pg_catalog.pg_backend_pid() AND ssl),
            'powers', ARRAY(
                SELECT DISTINCT power FROM pg_catalog.pg_roles r, LATERAL (VALUES
                    ('SUPERUSER', r.rolsuper), ('CREATEROLE', r.rolcreaterole), ('CREATEDB', r.rolcreatedb),
                    ('REPLICATION', r.rolreplication), ('BYPASSRLS', r.rolbypassrls)) AS p (power, held)
                WHERE held AND r.rolname = current_user ORDER BY 1),
            'memberships', ARRAY(
                SELECT rolname FROM pg_catalog.pg_roles
                WHERE rolname ~ '^pg_' AND rolname <> 'pg_database_owner'
                  AND pg_catalog.pg_has_role(oid, 'MEMBER') ORDER BY 1),
            'tables', ARRAY(
                SELECT pg_catalog.json_build_object(
                    'name', pg_catalog.json_build_object('schema', n.nspname, 'name', c.relname),
                    'usable', pg_catalog.has_schema_privilege(n.oid, 'USAGE'),
                    'from_extension', EXISTS (
                        SELECT FROM pg_catalog.pg_depend
                        WHERE (classid, objid, deptype) = (c.tableoid, c.oid, 'e')),
                    'writable', pg_catalog.has_table_privilege(c.oid, 'DELETE, TRUNCATE, TRIGGER')
                        OR pg_catalog.has_any_column_privilege(c.oid, 'INSERT, UPDATE'),
                    'beneath', ARRAY(
                        WITH RECURSIVE beneath (options, rel, col) AS (
                            SELECT c.reloptions, c.oid, 0
                            UNION
                            SELECT v.reloptions, d.refobjid, d.refobjsubid FROM beneath b
                            JOIN pg_catalog.pg_class v ON v.oid = b.rel AND v.relkind = 'v'
                            JOIN pg_catalog.pg_rewrite r ON r.ev_class = v.oid
                            JOIN pg_catalog.pg_depend d
                              ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, v.tableoid) AND d.refobjid <> v.oid)
                        SELECT pg_catalog.json_build_array(
                            pg_catalog.json_build_object('schema', tn.nspname, 'name', t.relname), pg_catalog.json_agg(DISTINCT a.attname))
                        FROM beneath b
                        JOIN pg_catalog.pg_attribute a ON (a.attrelid, a.attnum) = (b.rel, b.col)
                        JOIN pg_catalog.pg_class t ON t.oid = b.rel
                        JOIN pg_catalog.pg_namespace tn ON tn.oid = t.relnamespace
                        WHERE c.relkind = 'v' AND (
                            SELECT option_value::pg_catalog.bool FROM pg_catalog.pg_options_to_table(b.options)
                            WHERE option_name = 'security_invoker')
                        GROUP BY tn.nspname, t.relname),
                    'readable', ARRAY(
                        SELECT attname FROM pg_catalog.pg_attribute
                        WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
                          AND pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT') ORDER BY attnum))
                FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
                  AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
                ORDER BY n.nspname, c.relname)
        )::pg_catalog.text";
    query_scalar(SQL).persistent(false).fetch_one(conn).await
}
