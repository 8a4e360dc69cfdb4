//! Commands on a database with extensions, operators, row-level security and locks of its own.

use std::time::Duration;

use sqlx::Executor;
use tallygate_cli::grants;
use tallygate_cli::throwaway::Database;
use tallygate_compiler::Project as Files;

use crate::project::{Project, fails, passes};
use crate::{POLICY, initialized};

fn prepare(project: &Project, database: &Database) -> std::process::Command {
    project.tallygate(&["prepare", "--database-url", database.url()])
}

#[tokio::test]
async fn schema_sql_leaves_out_what_another_server_may_lack() {
    // pg_trgm plays an extension with a type of its own that does not come with PostgreSQL.
    let (project, database) = initialized(
        "CREATE SCHEMA ai; CREATE EXTENSION pg_trgm SCHEMA ai; CREATE TYPE ai.vector;
         CREATE FUNCTION ai.vector_in(cstring) RETURNS ai.vector LANGUAGE internal STRICT AS 'textin';
         CREATE FUNCTION ai.vector_out(ai.vector) RETURNS cstring LANGUAGE internal STRICT AS 'textout';
         CREATE TYPE ai.vector (INPUT = ai.vector_in, OUTPUT = ai.vector_out, LIKE = text);
         ALTER EXTENSION pg_trgm ADD TYPE ai.vector;
         CREATE DOMAIN meaning AS ai.vector;
         CREATE FUNCTION next_id() RETURNS uuid LANGUAGE sql AS 'SELECT gen_random_uuid()';
         CREATE TABLE notes (id uuid PRIMARY KEY DEFAULT next_id(), at date NOT NULL DEFAULT now(), title text,
             embedding ai.vector, older ai.vector[], gist meaning);
         CREATE INDEX ON notes USING gin (title ai.gin_trgm_ops); CREATE INDEX by_day ON notes (at)",
    )
    .await;
    project.write(
        POLICY,
        "[tables.notes]\npublic = true\nhidden = [\"embedding\"]",
    );
    project.write("queries/titles.sql", "-- Titles.\nSELECT title FROM notes");
    project.write(
        "seed.sql",
        "INSERT INTO notes (title, embedding) VALUES ('first', '[1,2]')",
    );
    let said = passes(&mut prepare(&project, &database)).stderr;
    assert!(!said.contains("may fail"), "{said}");
    let schema = project.read("schema.sql");
    assert!(
        !schema.contains("trgm") && !schema.contains("next_id") && schema.contains("by_day"),
        "{schema}"
    );
    passes(&mut project.tallygate(&["prepare", "--check"]));
    assert!(
        passes(&mut project.tallygate(&["try", "titles"]))
            .stdout
            .contains("first")
    );

    project.write(
        "queries/older.sql",
        "-- Older.\nSELECT count(older) FROM notes",
    );
    passes(&mut prepare(&project, &database));
    assert!(
        project
            .read("schema.sql")
            .contains("CREATE EXTENSION IF NOT EXISTS pg_trgm")
    );
}

#[tokio::test]
async fn what_only_the_real_database_knows_is_kept_for_commands_without_it() {
    let (project, database) = initialized(
        "DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET default_text_search_config = german', current_database()); END$$;
         CREATE TABLE towns (name varchar); INSERT INTO towns VALUES ('Häuser');
         CREATE FUNCTION same(varchar, varchar) RETURNS boolean RETURN true;
         CREATE OPERATOR = (function = same, leftarg = varchar, rightarg = varchar);
         CREATE FUNCTION twice(n int) RETURNS int RETURN n * 2; CREATE VIEW four AS SELECT twice(2)",
    )
    .await;
    project.write(
        POLICY,
        "tables = { towns.public = true, four.public = true }",
    );
    std::fs::remove_file(project.path("queries/list_tables.sql")).unwrap();
    project.write(
        "queries/stems.sql",
        "-- Stems.\nSELECT to_tsvector(name)::text FROM towns",
    );
    passes(&mut prepare(&project, &database));
    passes(&mut project.tallygate(&["prepare", "--check"]));
    let tried = passes(&mut project.tallygate(&["try", "stems", "--database-url", database.url()]));
    assert!(tried.stdout.contains("'haus':1"), "{}", tried.stdout);
    assert!(
        project
            .read("queries/schema.lock")
            .contains("text_search = \"pg_catalog.german\"")
    );

    project.write(
        "queries/rome.sql",
        "-- Rome.\nSELECT name FROM towns WHERE name IN ('Rome')",
    );
    fails(
        &mut project.tallygate(&["prepare"]),
        "defines its own operator `=`",
    );
}

#[tokio::test]
async fn row_security_is_mended_or_is_meant() {
    let (project, database) = initialized(
        "CREATE TABLE towns AS SELECT generate_series(1, 4) AS id; ALTER TABLE towns ENABLE ROW LEVEL SECURITY;
         CREATE POLICY half ON towns USING (id > 2)",
    )
    .await;
    project.write(POLICY, "[tables.towns]\npublic = true");
    project.write(
        "queries/towns.sql",
        "-- Towns.\nSELECT count(*) AS towns FROM towns",
    );
    let compiled = || {
        passes(&mut prepare(&project, &database));
        Files::read(&project.path("")).unwrap().compile().unwrap()
    };
    let url = grants::least_privileged(&database, &compiled())
        .await
        .unwrap();
    let log = crate::SERVER.log().unwrap();
    assert!(
        log.contains("row-level security applies to towns") && log.contains("CREATE POLICY"),
        "{log}"
    );
    let try_it = || project.tallygate(&["try", "towns", "--database-url", &url]);
    fails(
        &mut try_it(),
        "add `row_security = true` under [tables.towns]",
    );

    project.write(POLICY, "[tables.towns]\npublic = true\nrow_security = true");
    let tools = compiled().tools;
    assert!(
        tools[1]
            .spec()
            .description
            .contains("Row-level security filters towns")
    );
    assert!(passes(&mut try_it()).stdout.contains("\n2\n"));
}

#[tokio::test]
async fn describing_gives_up_on_a_lock() {
    let (project, database) = initialized("CREATE TABLE towns (id int)").await;
    project.write(POLICY, "[tables.towns]\npublic = true");
    project.write("queries/towns.sql", "-- Towns.\nSELECT id FROM towns");
    let mut holder = database.connect().await.unwrap();
    holder.execute("BEGIN; LOCK towns").await.unwrap();
    fails(&mut prepare(&project, &database), "holds a lock");
}

#[cfg(unix)]
#[tokio::test]
async fn no_query_outlives_an_interrupted_command() {
    use nix::sys::signal::{Signal, kill};

    // It turns off the server's own watch for a closed connection, which only Linux has.
    let (project, database) = initialized(
        "CREATE VIEW slow AS SELECT pg_sleep(25)::text AS done FROM set_config('client_connection_check_interval', '0', true)",
    )
    .await;
    project.write(POLICY, "[tables.slow]\npublic = true");
    project.write("queries/slow.sql", "-- Slow.\nSELECT done FROM slow");
    let mut watcher = database.connect().await.unwrap();
    let mut sleepers = async || -> i64 {
        let sql = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()";
        sqlx::query_scalar(sql)
            .fetch_one(&mut watcher)
            .await
            .unwrap()
    };
    for command in [&["prepare"][..], &["try", "slow"]] {
        let mut command = project.tallygate(command);
        let mut child = command
            .args(["--database-url", database.url()])
            .spawn()
            .unwrap();
        while sleepers().await == 0 {
            assert!(child.try_wait().unwrap().is_none());
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        kill(
            nix::unistd::Pid::from_raw(child.id() as i32),
            Signal::SIGINT,
        )
        .unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
        assert_eq!(sleepers().await, 0);
    }
}

/// The server has 1 GiB, so a query that gets past the checker fails the test and nothing else.
#[cfg(target_os = "linux")]
#[test]
fn a_query_that_doubles_in_each_step_is_refused_before_postgresql_sees_it() {
    let project = Project::library();
    let steps = |count: usize, hint: &str, doubled: &str| {
        let step = |n| format!(", s{n} AS {hint}(SELECT {doubled} AS x FROM s{})", n - 1);
        let steps: String = (1..=count).map(step).collect();
        let query = format!(
            "-- Doubles.\nWITH s0 AS (SELECT fine AS x FROM loans){steps} SELECT sum(x) FROM s{count}"
        );
        project.write("queries/doubles.sql", &query);
        let capped = r#"ulimit -d 1048576 && exec "$0" try doubles"#;
        let mut command = project.command("sh", &["-c", capped, env!("CARGO_BIN_EXE_tallygate")]);
        command.env("MALLOC_ARENA_MAX", "1");
        command
    };
    for doubled in [
        "x + x",
        "CASE WHEN x > 1 THEN x END",
        "(x BETWEEN 1 AND 2)::int",
        "(SELECT x + x)",
        "(SELECT y FROM (VALUES (x + x)) v (y))",
        "((x, 1) IN ((1, 1), (2, 1)))::int",
    ] {
        fails(&mut steps(200, "", doubled), "error[too-large]");
        fails(&mut steps(30, "", doubled), "AS MATERIALIZED");
    }
    passes(&mut steps(30, "MATERIALIZED ", "x + x"));
    passes(&mut steps(12, "", "x + x"));
}
