//! The fixed statements: all the SQL that a gateway can send besides its tools' own.
//!
//! Clippy bans sqlx's string-taking calls in every other file of the gateway.
#![allow(clippy::disallowed_methods)]

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgTransaction, Result, Row, query_as, query_scalar};
use tallygate_spec::{Session, quote_name};

use super::Backend;
use super::catalog::{Wanted, Watched};

/// What the server enforces by itself, even if the gateway is gone. A role's lower limits stay.
#[derive(Clone, Copy)]
pub struct Limits {
    pub statement: Duration,
    pub lock: Duration,
}

/// How long settings last.
#[derive(PartialEq, Eq)]
pub(crate) enum Extent {
    Session,
    Transaction,
}

/// The application name that the server process was started with. Sent as a simple query, which
/// any pooler passes on whole, and which takes back the name that a pooler has set for us.
pub(crate) async fn startup_name(conn: &mut PgConnection) -> Result<String> {
    const SQL: &str =
        "SELECT reset_val FROM pg_catalog.pg_settings WHERE name = 'application_name';
        RESET application_name";
    sqlx::raw_sql(SQL).fetch_one(conn).await?.try_get(0)
}

/// Whether it is a standby, and whether the session is read-only. A simple query, like the one above.
pub(crate) async fn kind_of_server(conn: &mut PgConnection) -> Result<(bool, bool)> {
    const SQL: &str = "SELECT pg_catalog.pg_is_in_recovery(), pg_catalog.current_setting('transaction_read_only')::pg_catalog.bool";
    let row = sqlx::raw_sql(SQL).fetch_one(conn).await?;
    Ok((row.try_get(0)?, row.try_get(1)?))
}

/// At a stricter level, the drift check would see the catalog as it was before the statement.
pub(crate) async fn begin(conn: &mut PgConnection) -> Result<PgTransaction<'_>> {
    conn.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
        .await
}

/// Makes the session read-only and its output independent of the server's configuration.
pub(crate) async fn configure(
    conn: &mut PgConnection,
    session: &Session,
    limits: Option<Limits>,
    name: Option<&str>,
    extent: Extent,
) -> Result<Backend> {
    let path: Vec<_> = session.path().map(|schema| quote_name(schema)).collect();
    let milliseconds =
        |limit: Duration| i32::try_from(limit.as_millis()).unwrap_or(i32::MAX).max(1);
    query_as(include_str!("configure.sql"))
        .bind(&session.time_zone)
        .bind(path.join(", "))
        .bind(session.runs_bodies)
        .bind((session.text_search.as_deref()).unwrap_or(Session::USUAL_TEXT_SEARCH))
        .bind(limits.map(|limits| milliseconds(limits.statement)))
        .bind(limits.map(|limits| milliseconds(limits.lock)))
        .bind(name)
        .bind(extent == Extent::Transaction)
        .persistent(false)
        .fetch_one(conn)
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

/// Text that changes when a transaction that wrote anything ends, or the server is another.
/// A replica has none, since its snapshot can look the same after a commit.
pub(crate) async fn write_marker(conn: &mut PgConnection) -> Result<Option<String>> {
    const SQL: &str = "
        SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN
            pg_catalog.concat(pg_catalog.pg_current_snapshot(), pg_catalog.pg_postmaster_start_time()) END";
    query_scalar(SQL).fetch_one(conn).await
}

pub(crate) async fn fingerprint(conn: &mut PgConnection, watched: &Watched) -> Result<String> {
    const SQL: &str = concat!(
        "WITH watched (schemas, names) AS (SELECT $1::pg_catalog.name[], $2::pg_catalog.name[])",
        include_str!("fingerprint.sql"),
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

/// The JSON of a [`super::catalog::Found`], in no particular order.
pub(crate) async fn catalog(conn: &mut PgConnection, wanted: &Wanted<'_>) -> Result<String> {
    // These decide how names resolve below, and how a view's definition is printed.
    const SETTINGS: &str = "
        SET LOCAL search_path = pg_catalog; SET LOCAL quote_all_identifiers = off;
        SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY';
        SET LOCAL IntervalStyle = postgres; SET LOCAL standard_conforming_strings = on;
        SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex;
        SET LOCAL lc_monetary = 'C'; SET LOCAL jit = off";
    const SQL: &str = concat!(
        include_str!("tables.sql"),
        include_str!("bodies.sql"),
        include_str!("reach.sql"),
        ", fingerprint AS (",
        include_str!("fingerprint.sql"),
        ")",
        include_str!("found.sql"),
    );
    let [(schemas, tables), (homes, functions)] = [&wanted.tables, &wanted.functions].map(|all| {
        let parts = all.iter().map(|own| (&*own.schema, &*own.name));
        parts.collect::<(Vec<_>, Vec<_>)>()
    });
    let mut transaction = conn.begin().await?;
    sqlx::raw_sql(SETTINGS).execute(&mut *transaction).await?;
    let json = query_scalar(SQL)
        .bind(schemas)
        .bind(tables)
        .bind(homes)
        .bind(functions)
        .bind(wanted.policy_path)
        .fetch_one(&mut *transaction)
        .await?;
    transaction.rollback().await?;
    Ok(json)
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
