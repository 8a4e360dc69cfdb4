//! The fixed statements: all the SQL that a gateway can send besides its tools' own.
//!
//! Clippy bans sqlx's string-taking calls in every other file of the gateway.
#![allow(clippy::disallowed_methods)]

use std::time::Duration;

use sqlx::{Connection, PgConnection, PgTransaction, Result, Row, query_as, query_scalar};
use tallygate_spec::{Session, TableName, quote_name};

/// A server process. The start time tells it from a later one that reuses its id.
pub(crate) type Backend = (i32, String);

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

/// At a stricter level, the drift check would see the catalog as it was before the statement.
pub(crate) async fn begin(conn: &mut PgConnection) -> Result<PgTransaction<'_>> {
    conn.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED READ ONLY")
        .await
}

/// Makes the session read-only and its output independent of the server's configuration.
///
/// Plans are made for each call's arguments, because a generic plan for `$1 IS NULL OR c = $1`
/// scans the table. JIT would compile the guards' exact counts, which seldom run. With a `timeout`, the server also cleans up after a gateway that was killed or
/// cut off. Not every system can watch for a closed connection.
pub(crate) async fn configure(
    conn: &mut PgConnection,
    session: &Session,
    timeout: Option<Duration>,
    name: Option<&str>,
    extent: Extent,
) -> Result<Backend> {
    const SQL: &str = "
        SELECT pg_catalog.pg_backend_pid(),
            (SELECT extract(epoch FROM backend_start)::pg_catalog.text
             FROM pg_catalog.pg_stat_get_activity(pg_catalog.pg_backend_pid())),
            pg_catalog.count(pg_catalog.set_config(name, value, $5))
        FROM (VALUES
            ('default_transaction_read_only', 'on'),
            ('default_transaction_isolation', 'read committed'),
            ('application_name', $4),
            ('TimeZone', $1),
            ('search_path', $2),
            ('statement_timeout', $3),
            ('idle_in_transaction_session_timeout', $3),
            ('idle_session_timeout', CASE WHEN $3 IS NOT NULL THEN '2h' END),
            ('client_connection_check_interval',
                CASE WHEN $3 IS NOT NULL AND pg_catalog.version() ~ '-linux' THEN '1s' END),
            ('DateStyle', 'ISO, MDY'),
            ('IntervalStyle', 'postgres'),
            ('standard_conforming_strings', 'on'),
            ('transform_null_equals', 'off'),
            ('array_nulls', 'on'),
            ('extra_float_digits', '1'),
            ('bytea_output', 'hex'),
            ('lc_monetary', 'C'),
            ('lc_numeric', 'C'),
            ('lc_time', 'C'),
            ('jit', 'off'),
            ('plan_cache_mode', 'force_custom_plan')
        ) AS setting (name, value)
        WHERE value IS NOT NULL";
    let quoted = session.search_path.iter().map(|schema| quote_name(schema));
    let (pid, started, _): (i32, Option<String>, i64) = query_as(SQL)
        .bind(&session.time_zone)
        .bind(quoted.collect::<Vec<_>>().join(", "))
        .bind(timeout.map(|timeout| timeout.as_millis().min(i32::MAX as u128).to_string()))
        .bind(name)
        .bind(extent == Extent::Transaction)
        .persistent(false)
        .fetch_one(conn)
        .await?;
    Ok((pid, started.unwrap_or_default()))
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

/// Ends one of the gateway's own server processes, and with it any query.
///
/// A mere cancel is lost if it arrives before the query does.
pub(crate) async fn terminate(conn: &mut PgConnection, (pid, started): &Backend) -> Result<()> {
    const SQL: &str = "
        SELECT pg_catalog.pg_terminate_backend(pid) FROM pg_catalog.pg_stat_get_activity($1)
        WHERE extract(epoch FROM backend_start)::pg_catalog.text = $2";
    sqlx::query(SQL)
        .bind(pid)
        .bind(started)
        .execute(conn)
        .await
        .map(drop)
}

/// Text that changes when a transaction that wrote anything ends, or the server is another.
/// A replica has none, since its snapshot can look the same after a commit.
pub(crate) async fn write_marker(conn: &mut PgConnection) -> Result<Option<String>> {
    const SQL: &str = "
        SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN
            pg_catalog.concat(pg_catalog.pg_current_snapshot(), pg_catalog.pg_postmaster_start_time()) END";
    query_scalar(SQL).fetch_one(conn).await
}

/// A hash of the versions of the catalog rows that decide what reading `tables` means.
///
/// Any view may lie beneath another, so all of them count for a view. Oids from 16384 are users'.
pub(crate) async fn fingerprint(conn: &mut PgConnection, tables: &[TableName]) -> Result<Vec<u8>> {
    const SQL: &str = "
        SELECT pg_catalog.sha256(pg_catalog.textsend(pg_catalog.concat(
            pg_catalog.pg_postmaster_start_time(),
            ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_operator WHERE oid >= 16384),
            ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_enum),
            ARRAY(
                SELECT pg_catalog.concat(c.oid, ' ', c.xmin,
                    ARRAY(SELECT xmin FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0),
                    ARRAY(SELECT (indexrelid, xmin, indisvalid) FROM pg_catalog.pg_index WHERE indrelid = c.oid),
                    EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid),
                    CASE WHEN c.relkind IN ('v', 'm') THEN
                        ARRAY(SELECT (oid, xmin) FROM pg_catalog.pg_rewrite WHERE oid >= 16384) END)
                FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
                WHERE n.nspname = ANY ($1::pg_catalog.name[]) AND c.relname = ANY ($2::pg_catalog.name[])
                ORDER BY n.nspname, c.relname))))";
    let (schemas, names) = unzip(tables);
    query_scalar(SQL)
        .bind(schemas)
        .bind(names)
        .fetch_one(conn)
        .await
}

fn unzip(tables: &[TableName]) -> (Vec<&str>, Vec<&str>) {
    tables
        .iter()
        .map(|table| (&*table.schema, &*table.name))
        .unzip()
}

pub(crate) async fn relations(conn: &mut PgConnection) -> Result<Vec<(String, String)>> {
    const SQL: &str = "
        SELECT n.nspname::pg_catalog.text, c.relname::pg_catalog.text
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
          AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'";
    query_as(SQL).fetch_all(conn).await
}

/// The JSON of a [`tallygate_spec::Schema`], in no particular order.
pub(crate) async fn schema(conn: &mut PgConnection, tables: &[TableName]) -> Result<String> {
    // These decide how names resolve below, and how a view's definition is printed.
    const SETTINGS: &str = "
        SET LOCAL search_path = pg_catalog; SET LOCAL quote_all_identifiers = off;
        SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO, MDY';
        SET LOCAL IntervalStyle = postgres; SET LOCAL standard_conforming_strings = on;
        SET LOCAL extra_float_digits = 1; SET LOCAL bytea_output = hex;
        SET LOCAL lc_monetary = 'C'; SET LOCAL jit = off";
    const SQL: &str = r#"
        WITH RECURSIVE listed AS (
            SELECT c.oid, c.relkind, n.nspname, c.relname
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE (n.nspname, c.relname) IN (SELECT * FROM unnest($1::name[], $2::name[]))
              AND c.relkind IN ('r', 'p', 'v', 'm', 'f')
        ), part (whole, oid) AS (
            -- Reading a table also reads its partitions and its children.
            SELECT oid, oid FROM listed
            UNION
            SELECT p.whole, i.inhrelid FROM part p JOIN pg_inherits i ON i.inhparent = p.oid
        ), nullable AS (
            -- Nothing enforces NOT NULL on a foreign table, and one that is NOT VALID spares old rows.
            SELECT DISTINCT p.whole, a.attname
            FROM part p JOIN pg_class c ON c.oid = p.oid JOIN pg_attribute a ON a.attrelid = p.oid
            WHERE NOT a.attnotnull OR c.relkind = 'f' OR (a.attrelid, a.attnum) IN (
                SELECT conrelid, conkey[1] FROM pg_constraint WHERE contype = 'n' AND NOT convalidated)
        ), attribute AS (
            SELECT a.attrelid, a.attnum, a.attname, a.atttypid, n.whole IS NULL AS not_null
            FROM listed l JOIN pg_attribute a ON a.attrelid = l.oid
            LEFT JOIN nullable n ON (n.whole, n.attname) = (l.oid, a.attname)
            WHERE a.attnum > 0 AND NOT a.attisdropped
        ), unwrapped (declared, oid, is_array, depth) AS (
            SELECT DISTINCT atttypid, atttypid, false, 0 FROM attribute
            UNION ALL
            SELECT u.declared, coalesce(e.oid, t.typbasetype), u.is_array OR e.oid IS NOT NULL, u.depth + 1
            FROM unwrapped u JOIN pg_type t ON t.oid = u.oid
            LEFT JOIN pg_type e ON e.oid = t.typelem AND e.typarray = t.oid
            WHERE t.typtype = 'd' OR e.oid IS NOT NULL
        ), base AS (
            SELECT DISTINCT ON (u.declared) u.declared, u.is_array, t.oid, t.typtype, n.nspname,
                concat(nullif(n.nspname, 'pg_catalog') || '.', t.typname) AS name
            FROM unwrapped u JOIN pg_type t ON t.oid = u.oid JOIN pg_namespace n ON n.oid = t.typnamespace
            ORDER BY u.declared, u.depth DESC
        ), extension_schema AS (
            SELECT DISTINCT b.nspname
            FROM base b JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_type'::regclass, b.oid, 'e')
            WHERE b.nspname <> 'pg_catalog'
        ), key AS (
            SELECT i.indrelid, i.indisprimary, json_agg(a.attname ORDER BY k) AS columns
            FROM listed l JOIN pg_index i ON i.indrelid = l.oid
            CROSS JOIN generate_series(0, i.indnkeyatts - 1) k
            JOIN pg_attribute a ON (a.attrelid, a.attnum) = (l.oid, i.indkey[k])
            JOIN pg_opclass o ON o.oid = i.indclass[k]
            WHERE i.indisunique AND i.indisvalid AND i.indimmediate AND NOT i.indisexclusion
              AND i.indpred IS NULL AND i.indexprs IS NULL
              AND (l.relkind = 'p' OR NOT EXISTS (SELECT FROM pg_inherits WHERE inhparent = l.oid))
            GROUP BY i.indexrelid, i.indrelid, i.indisprimary
            -- Under another collation or operator class, "unique" need not mean what = means.
            HAVING bool_and(o.opcdefault AND i.indcollation[k] = a.attcollation)
        ), beneath (top, oid) AS (
            SELECT oid, oid FROM listed WHERE relkind IN ('v', 'm')
            UNION
            SELECT b.top, c.oid
            FROM beneath b JOIN pg_rewrite r ON (r.ev_class, r.rulename) = (b.oid, '_RETURN')
            JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = ('pg_rewrite'::regclass, r.oid, 'pg_class'::regclass)
            JOIN pg_class c ON c.oid = d.refobjid AND c.relkind IN ('v', 'm') AND c.oid >= 16384
        ), definition AS (
            -- Before version 16, PostgreSQL qualifies the columns of a view over a single source.
            -- Dropping the last name in FROM wherever it qualifies gives all versions one text.
            SELECT b.top, b.oid::regclass::text AS name,
                replace(replace(replace(sql, ' ' || prefix, ' '), '(' || prefix, '('), '[' || prefix, '[') AS sql
            FROM beneath b, pg_get_viewdef(b.oid) sql,
                concat(substring(sql FROM
                    '\n   FROM(?:[^\n]|\n {4})*?[ .]([^\s.,;()]+)(?:\([^()]*\))?(?:;$|\n {1,3}\S)'), '.') prefix
        )
        SELECT json_build_object(
            'tables', ARRAY(
                SELECT json_build_object(
                    'name', json_build_object('schema', l.nspname, 'name', l.relname),
                    'kind', CASE l.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized_view'
                        WHEN 'f' THEN 'foreign_table' ELSE 'table' END,
                    'columns', coalesce(c.columns, '[]'),
                    'primary_key', coalesce((SELECT columns FROM key WHERE indrelid = l.oid AND indisprimary), '[]'),
                    'unique', ARRAY(SELECT columns FROM key WHERE indrelid = l.oid AND NOT indisprimary),
                    'definition', (
                        SELECT encode(sha256(convert_to(
                            string_agg(name || sql, '' ORDER BY name COLLATE "C"), 'UTF8')), 'hex')
                        FROM definition WHERE top = l.oid))
                FROM listed l LEFT JOIN (
                    SELECT a.attrelid, json_agg(json_build_object(
                        'name', a.attname,
                        'type', b.name || CASE WHEN b.is_array THEN '[]' ELSE '' END,
                        'not_null', a.not_null) ORDER BY a.attnum) AS columns
                    FROM attribute a JOIN base b ON b.declared = a.atttypid GROUP BY 1
                ) c ON c.attrelid = l.oid),
            'enums', (
                SELECT coalesce(json_object_agg(name,
                    ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder)), '{}')
                FROM base b WHERE typtype = 'e'),
            'extension_schemas', ARRAY(SELECT nspname FROM extension_schema),
            'overloaded_operators', ARRAY(
                SELECT o.oprname FROM pg_operator o JOIN pg_namespace n ON n.oid = o.oprnamespace
                WHERE n.nspname IN (SELECT nspname FROM extension_schema) AND NOT EXISTS (
                    SELECT FROM pg_depend WHERE (classid, objid, deptype) = ('pg_operator'::regclass, o.oid, 'e')))
        )::text"#;
    let (schemas, names) = unzip(tables);
    let mut transaction = conn.begin().await?;
    sqlx::raw_sql(SETTINGS).execute(&mut *transaction).await?;
    let json = query_scalar(SQL)
        .bind(schemas)
        .bind(names)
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
                    'row_security', pg_catalog.row_security_active(c.oid),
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
