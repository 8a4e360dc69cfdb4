//! Binding, encoding and the catalog, against a real PostgreSQL.
#![allow(clippy::disallowed_methods)]

use jiff::tz::TimeZone;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};
use tallygate::db::bind::Binds;
use tallygate::db::catalog;
use tallygate::result::{Cell, Encoder, Layout};
use tallygate::spec::{Accuracy, Schema, Session, Tool, validate};
use tallygate_cli::throwaway::Server;

const ZONE: &str = "Asia/Kolkata";

/// A session that starts with every output setting wrong.
async fn session(server: &Server, setup: &str) -> PgConnection {
    let mut conn = server.database().await.unwrap().connect().await.unwrap();
    run(&mut conn, setup).await;
    run(&mut conn, "SET DateStyle = German; SET IntervalStyle = sql_standard; SET extra_float_digits = -3; SET bytea_output = escape").await;
    let session = Session {
        time_zone: ZONE.into(),
        ..Session::default()
    };
    tallygate_cli::target::apply_session(&mut conn, &session)
        .await
        .unwrap();
    conn
}

async fn run(conn: &mut PgConnection, sql: &str) {
    sqlx::raw_sql(AssertSqlSafe(sql))
        .execute(conn)
        .await
        .expect(sql);
}

fn tool(params: Value, ty: &str, reads: Value) -> Tool {
    serde_json::from_value(json!({
        "name": "t", "description": "", "params": params, "guards": [], "ranked": false,
        "columns": [{ "name": "v", "field": "v", "description": "", "ty": ty, "accuracy": "exact", "combined": false }],
        "timeout_ms": 1000, "max_rows": 10, "reads": reads, "roles": [], "reads_catalog": false, "sql_hash": "",
    }))
    .unwrap()
}

/// The JSON of one value, from PostgreSQL's text for it.
fn encode(ty: &str, text: &str) -> String {
    let tool = tool(json!([]), ty, json!([]));
    let layout = Layout::new(&tool, None).unwrap();
    let mut encoder = Encoder::new(&tool, &layout);
    encoder
        .push_cells(vec![Cell::Text(String::from(text))], None)
        .expect(text);
    let json = encoder.finish().json;
    json[r#"{"rows":[{"v":"#.len()..json.rfind(r#"}],"truncated""#).unwrap()].to_owned()
}

async fn texts(conn: &mut PgConnection, sql: &str) -> Vec<(String, String)> {
    sqlx::query_as(AssertSqlSafe(sql))
        .fetch_all(conn)
        .await
        .expect(sql)
}

#[tokio::test]
async fn each_type_has_its_json() {
    let server = Server::start().unwrap();
    let mut conn = session(&server, "").await;
    for (ty, literal, json) in [
        (
            "numeric",
            "123456789012345678901234567890.10",
            r#""123456789012345678901234567890.10""#,
        ),
        (
            "numeric[]",
            "{1.50,NaN,-Infinity,NULL}",
            r#"["1.50","NaN","-Infinity",null]"#,
        ),
        (
            "int8[]",
            "{9007199254740991,-9007199254740992}",
            r#"[9007199254740991,"-9007199254740992"]"#,
        ),
        ("int4[]", "[0:1][1:2]={{1,2},{3,NULL}}", "[[1,2],[3,null]]"),
        ("bool[]", "{t,f}", "[true,false]"),
        (
            "float8[]",
            "{0.30000000000000004,1e300,NaN,-inf}",
            r#"[0.30000000000000004,1e+300,"NaN","-Infinity"]"#,
        ),
        (
            "date[]",
            "{2026-01-31,infinity,0001-01-01 BC,0044-03-15 BC,12345-01-01}",
            r#"["2026-01-31","infinity","0000-01-01","-000043-03-15","+012345-01-01"]"#,
        ),
        (
            "timestamp",
            "2026-01-31 10:00:00.5",
            r#""2026-01-31T10:00:00.5""#,
        ),
        (
            "timestamptz[]",
            "{2026-01-31 20:00Z,-infinity}",
            r#"["2026-02-01T01:30:00+05:30","-infinity"]"#,
        ),
        ("timetz", "10:00-02", r#""10:00:00-02:00""#),
        ("interval", "0", r#""PT0S""#),
        (
            "json",
            "{ \"a b\":\n [1.10, 1e400] }",
            r#"{"a b":[1.10,1e400]}"#,
        ),
        (
            "jsonb[]",
            r#"{"{\"a\": 1}","null",NULL}"#,
            r#"[{"a":1},null,null]"#,
        ),
        ("text[]", "{}", "[]"),
        (
            "box[]",
            "{(1,1),(0,0);(2,2),(1,1)}",
            r#"["(1,1),(0,0)","(2,2),(1,1)"]"#,
        ),
        ("bytea", "ab", r#""\\x6162""#),
    ] {
        let sql = format!("SELECT format('%s', $${literal}$$::{ty}), ''");
        assert_eq!(encode(ty, &texts(&mut conn, &sql).await[0].0), json);
    }
}

#[tokio::test]
async fn random_values_agree_with_postgresqls_own_iso_and_json() {
    const PART: &str = "(floor(random() * 3 - 1) * floor(10 ^ (random() * 4)))::int";
    const TEXT: &str = r#"(ARRAY['', 'NULL', NULL, '"', '\', '{', '}', ',', ' ', 'é', E'\n'])[1 + floor(random() * 11)]"#;
    let server = Server::start().unwrap();
    let setup = format!(
        "SELECT setseed(0.5);
         CREATE TABLE public.sample AS SELECT n,
             make_interval(0, {PART}, 0, {PART}, {PART}, {PART}, {PART} / 1000.0) AS span,
             to_timestamp(random() * 8e9 - 4e9) AS at,
             ARRAY[[{TEXT}, {TEXT} || {TEXT}], [{TEXT} || 'x' || {TEXT}, {TEXT}]] AS words
         FROM generate_series(1, 3000) n"
    );
    let mut conn = session(&server, &setup).await;
    for (column, ty) in [
        ("at", "timestamptz"),
        ("words", "text[]"),
        ("span", "interval"),
    ] {
        let sql =
            format!("SELECT {column}::text, to_json({column})::text FROM public.sample ORDER BY n");
        let ours = texts(&mut conn, &sql).await;
        run(&mut conn, "BEGIN; SET LOCAL IntervalStyle = iso_8601").await;
        let theirs = texts(&mut conn, &sql).await;
        run(&mut conn, "ROLLBACK").await;
        assert_eq!(ours.len(), 3000);
        for ((text, _), (_, json)) in ours.iter().zip(&theirs) {
            assert_eq!(encode(ty, text), *json, "{text}");
        }
    }
}

#[tokio::test]
async fn arguments_reach_postgresql_unchanged() {
    let server = Server::start().unwrap();
    let mut conn = session(&server, "").await;
    for (ty, given, seen) in [
        ("int8", "9007199254740993", "9007199254740993"),
        ("int2[]", "[1, -2]", "{1,-2}"),
        ("float4", "0.1", "0.1"),
        ("bool", "true", "t"),
        (
            "numeric",
            "0.12345678901234567890120",
            "0.12345678901234567890120",
        ),
        ("text[]", r#"["a,b", "NULL"]"#, r#"{"a,b","NULL"}"#),
        (
            "date[]",
            r#"["0001-01-01", "1999-12-31", "9999-12-31"]"#,
            "{0001-01-01,1999-12-31,9999-12-31}",
        ),
        ("date", "null", ""),
        (
            "timestamp",
            r#""1969-07-20T20:17:40.000001""#,
            "1969-07-20 20:17:40.000001",
        ),
        (
            "timestamptz",
            r#""2026-02-01""#,
            "2026-02-01 00:00:00+05:30",
        ),
        (
            "timestamptz[]",
            r#""2026-02-01T00:00Z""#,
            r#"{"2026-02-01 05:30:00+05:30"}"#,
        ),
        (
            "interval",
            r#""-P1Y2W3DT4H5M6.7S""#,
            "-1 years -17 days -04:05:06.7",
        ),
    ] {
        let kind = json!({ "scalar": ty.trim_end_matches("[]"), "array": ty.ends_with("[]") });
        let param = json!({ "name": "x", "field": "x", "description": "", "ty": kind, "optional": true, "allowed": [], "boundaries": [], "chosen_boundaries": [] });
        let tool = tool(json!([param]), "text", json!([]));
        let arguments = validate(
            &tool.params,
            &format!(r#"{{"x": {given}}}"#),
            &TimeZone::get(ZONE).unwrap(),
        )
        .unwrap();
        let bound = Binds {
            arguments: &arguments,
            tables: None,
        }
        .to_dynamic(&tool)
        .unwrap();
        let sql = AssertSqlSafe(format!("SELECT format('%s', $1::{ty})"));
        let row = sqlx::query_with(sql, bound)
            .fetch_one(&mut conn)
            .await
            .unwrap();
        let layout = Layout::new(&tool, None).unwrap();
        let mut encoder = Encoder::new(&tool, &layout);
        encoder.push_dynamic(&row).unwrap();
        let result: Value = serde_json::from_str(&encoder.finish().json).unwrap();
        assert_eq!(result["rows"], json!([{ "v": seen }]));
    }
}

#[tokio::test]
async fn a_dynamic_row_has_its_margins_before_its_status() {
    let server = Server::start().unwrap();
    let mut conn = session(&server, "").await;
    let mut tool = tool(json!([]), "int8", json!([]));
    (tool.columns[0].accuracy, tool.columns[0].combined) = (Accuracy::Margin, true);
    let guard = json!({ "kind": "group", "removes_rows": true, "blanks": [], "note": "", "demands": "", "fix": "", "always": false });
    tool.guards = vec![serde_json::from_value(guard).unwrap()];
    let layout = Layout::new(&tool, None).unwrap();
    let mut encoder = Encoder::new(&tool, &layout);
    let rows = sqlx::query("VALUES (11::int8, '6', '{3,3}'::int8[]), (40, '5', NULL)");
    for row in rows.fetch_all(&mut conn).await.unwrap() {
        encoder.push_dynamic(&row).unwrap();
    }
    let start = r#"{"rows":[{"v":{"about":40,"margin":5}}],"small_groups_combined":{"v":{"about":11,"margin":6}},"#;
    let json = encoder.finish().json;
    assert!(json.starts_with(start), "{json}");
}

#[tokio::test]
async fn the_session_refuses_a_write() {
    let server = Server::start().unwrap();
    let mut conn = session(&server, "CREATE TABLE public.t (a int)").await;
    let error = sqlx::query("INSERT INTO public.t VALUES (1)")
        .execute(&mut conn)
        .await
        .unwrap_err();
    assert_eq!(error.as_database_error().unwrap().code().unwrap(), "25006");
}

const TABLES: &str = "
    CREATE TYPE mood AS ENUM ('low', 'high');
    CREATE DOMAIN price AS numeric(5, 2);
    CREATE TABLE t (id int8 PRIMARY KEY, moods mood[], prices price[], a int NOT NULL, b int UNIQUE,
        at timestamptz, UNIQUE (a, at) DEFERRABLE);
    CREATE UNIQUE INDEX ON t (a, b) INCLUDE (at);
    CREATE UNIQUE INDEX ON t (a) WHERE b > 0;
    CREATE VIEW recent AS SELECT id FROM t WHERE at > '2026-01-01';
    CREATE VIEW v AS SELECT id FROM recent";

async fn whole_schema(conn: &mut PgConnection) -> Schema {
    let names = catalog::relations(conn).await.unwrap();
    catalog::schema(conn, &names).await.unwrap()
}

#[tokio::test]
async fn the_schema_is_the_same_in_any_session() {
    let server = Server::start().unwrap();
    let mut plain = server.database().await.unwrap().connect().await.unwrap();
    run(&mut plain, TABLES).await;
    let schema = whole_schema(&mut plain).await;
    let mut other = session(
        &server,
        &format!("{TABLES}; CREATE ROLE nobody; SET ROLE nobody"),
    )
    .await;
    assert_eq!(whole_schema(&mut other).await, schema);

    let table = &schema.tables[1];
    let types: Vec<_> = table.columns.iter().map(|column| &*column.ty.0).collect();
    assert_eq!(
        types,
        [
            "int8",
            "public.mood[]",
            "numeric[]",
            "int4",
            "int4",
            "timestamptz"
        ]
    );
    assert_eq!(
        json!(Vec::from_iter(table.keys())),
        json!([["id"], ["a", "b"], ["b"]])
    );
    assert_eq!(
        json!(schema.enums),
        json!({ "public.mood": ["low", "high"] })
    );
}
