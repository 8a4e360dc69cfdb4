//! `init`, `prepare` and `check`. Whatever needs rustc is in `builds.rs`.

mod approximate;
mod deep_plans;
mod deep_queries;
#[path = "../project/mod.rs"]
mod project;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use project::{CHECKOUT, Project, fails, passes};
use serde_json::Value;
use tallygate_cli::throwaway::{Database, Server};

const LOCK: &str = "queries/schema.lock";

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().unwrap());

/// A prepared project, and a database that stands for its real one.
async fn prepared() -> (Project, Database) {
    let project = Project::library();
    let database = SERVER.database().await.unwrap();
    database.load_project(&project.path("")).await.unwrap();
    passes(&mut prepare(&project, &database));
    (project, database)
}

fn prepare(project: &Project, database: &Database) -> Command {
    project.tallygate(&["prepare", "--database-url", database.url()])
}

fn cache(project: &Project) -> BTreeMap<String, String> {
    let entries = fs::read_dir(project.path(".sqlx")).unwrap();
    entries
        .map(|entry| format!(".sqlx/{}", entry.unwrap().file_name().display()))
        .map(|file| (file.clone(), project.read(&file)))
        .collect()
}

#[tokio::test]
async fn a_real_database_and_an_empty_throwaway_one_give_the_same_files() {
    let (project, _) = prepared().await;
    assert_eq!(cache(&project).len(), 2);
    fs::remove_file(project.path("seed.sql")).unwrap();
    passes(&mut project.tallygate(&["prepare", "--check"]));
    passes(&mut project.tallygate(&["check"]));
}

#[tokio::test]
async fn an_edit_is_stale_until_prepare_replaces_its_file() {
    let (project, database) = prepared().await;
    project.write(".sqlx/notes.txt", "mine");
    let before = (project.read(LOCK), cache(&project));
    project.replace("queries/fines.sql", "sum(", "avg(");

    fails(&mut project.tallygate(&["check"]), "unprepared");
    let stale = fails(
        prepare(&project, &database).arg("--check"),
        "tallygate prepare",
    );
    for state in ["missing .sqlx/", "unused .sqlx/"] {
        assert!(stale.stderr.contains(state), "{}", stale.stderr);
    }
    assert_eq!((project.read(LOCK), cache(&project)), before);

    passes(&mut prepare(&project, &database));
    passes(&mut project.tallygate(&["check"]));
    let after = cache(&project);
    assert_eq!(after.len(), before.1.len());
    assert_ne!(after, before.1);
    assert_eq!(after[".sqlx/notes.txt"], "mine");
}

#[tokio::test]
async fn a_changed_column_type_is_stale() {
    let (project, database) = prepared().await;
    let alter = "ALTER TABLE library.loans ALTER fine TYPE float8";
    database.run("test", alter).await.unwrap();
    fails(prepare(&project, &database).arg("--check"), LOCK);
}

#[tokio::test]
async fn a_refusal_refreshes_the_tables_and_nothing_else() {
    let (project, database) = prepared().await;
    let before = cache(&project);
    let policy = project.read("queries/policy.toml") + "[tables.staff]\npublic = true\n";
    project.write("queries/policy.toml", &policy);
    project.write("queries/fine.sql", "-- Grades.\nSELECT grade FROM staff");
    project.write("queries/raw.sql", "-- Rows.\nSELECT fine FROM loans");

    fails(&mut prepare(&project, &database), "queries/raw.sql:2:8");
    assert_eq!(cache(&project), before);
    assert!(project.read(LOCK).contains("grade"));

    let check = fails(&mut project.tallygate(&["check", "--format", "json"]), "");
    let found: BTreeMap<_, _> = (check.stdout.lines())
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .map(|record| (record["file"].as_str().unwrap().to_owned(), record))
        .collect();
    assert_eq!(found["queries/fine.sql"]["code"], "unprepared");
    let raw = &found["queries/raw.sql"];
    assert_eq!((&raw["line"], &raw["column"]), (&2.into(), &8.into()));
    assert_eq!(raw["severity"], "error");
    assert!(raw["message"].is_string());

    let annotation = "::error file=queries/raw.sql,line=2,col=8,title=";
    fails(
        &mut project.tallygate(&["check", "--format", "github"]),
        annotation,
    );
}

#[tokio::test]
async fn each_of_postgresqls_errors_is_shown_on_its_file() {
    let (project, database) = prepared().await;
    project.write("queries/a.sql", "-- A.\nSELECT name + 1 AS n FROM branches");
    project.write(
        "queries/b.sql",
        "-- B.\nSELECT sum(name) AS n FROM branches",
    );
    let said = fails(&mut prepare(&project, &database), "text + integer").stderr;
    for text in [
        "queries/a.sql:",
        "queries/b.sql:",
        "sum(text) does not exist",
    ] {
        assert!(said.contains(text), "{said}");
    }
}

#[tokio::test]
async fn the_lock_records_base_types_and_where_a_waived_function_is() {
    let (project, database) = prepared().await;
    let create = "
        CREATE FUNCTION library.rates(integer) RETURNS library.amount[] RETURN ARRAY[1];
        CREATE FUNCTION public.rates(integer) RETURNS text RETURN '';
        CREATE FUNCTION library.hours(integer) RETURNS int4multirange RETURN int4multirange()";
    database.run("test", create).await.unwrap();
    let query = "-- Rates.\n-- @allow function rates: a price list\n\
                 SELECT rates(id) AS rate, formats AS format FROM branches";
    project.write("queries/rates.sql", query);
    passes(&mut prepare(&project, &database));
    let lock = project.read(LOCK);
    for text in [
        r#"rates = "library""#,
        r#"name = "rate", type = "numeric[]""#,
        r#"name = "format", type = "library.format[]""#,
    ] {
        assert!(lock.contains(text), "{lock}");
    }

    project.replace("queries/rates.sql", "rates", "hours");
    passes(&mut prepare(&project, &database));
    assert!(project.read(LOCK).contains(r#"type = "int4multirange""#));
}

#[tokio::test]
async fn a_checkout_with_crlf_needs_no_new_prepare() {
    let (project, database) = prepared().await;
    let sources = ["queries/fines.sql", "queries/policy.toml", LOCK].map(String::from);
    for file in cache(&project).into_keys().chain(sources) {
        project.replace(&file, "\n", "\r\n");
    }
    passes(&mut project.tallygate(&["check"]));
    passes(prepare(&project, &database).arg("--check"));
}

#[test]
fn a_bad_database_url_is_explained_without_its_password() {
    let project = Project::library();
    let closed = format!(
        "postgres://u:hunter2@x/d?host={}",
        project.path("no").display()
    );
    for (url, text) in [(&*closed, "cannot connect"), ("u:hunter2@x", "not valid")] {
        let said = fails(
            &mut project.tallygate(&["prepare", "--database-url", url]),
            text,
        );
        assert!(!said.stderr.contains("hunter2"), "{}", said.stderr);
    }
}

#[test]
fn init_overwrites_nothing() {
    let project = Project::library();
    fails(&mut project.tallygate(&["init", "."]), "already exists");

    fs::create_dir(project.path("other")).unwrap();
    project.write("other/schema.sql", "-- mine");
    let elsewhere = ["init", "other", "--tallygate-path", "queries"];
    fails(
        &mut project.tallygate(&elsewhere),
        "not a tallygate checkout",
    );
    assert!(!project.path("other/Cargo.toml").exists());
    let next = passes(&mut project.tallygate(&["init", "other"])).stdout;
    let policy = project.read("other/queries/policy.toml");
    let choices: Vec<_> = next
        .lines()
        .filter(|line| line.contains("exact ="))
        .collect();
    assert_eq!(choices.len(), 2, "{next}");
    for choice in choices {
        assert!(
            policy.contains(&format!("# # {}\n", choice.trim())),
            "{policy}"
        );
    }
    assert_eq!(project.read("other/schema.sql"), "-- mine");
}

#[test]
fn init_writes_the_same_shape_as_this_repository() {
    let project = Project::library();
    for file in [
        "build.rs",
        "src/main.rs",
        "queries/list_tables.sql",
        ".github/install-tallygate.sh",
        "Dockerfile",
    ] {
        let ours = fs::read_to_string(Path::new(CHECKOUT).join(file)).unwrap();
        assert_eq!(project.read(file), ours, "{file}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_takes_the_database_away_before_the_command_ends() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::fs::PermissionsExt;
    use std::process::Stdio;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    let project = Project::library();
    project.write("seed.sql", "SELECT pg_sleep(60)");
    // Short enough for a socket, and open to the account that stands in for root.
    let temporary = tempfile::tempdir_in("/tmp").unwrap();
    fs::set_permissions(&temporary, fs::Permissions::from_mode(0o1777)).unwrap();
    let databases = || fs::read_dir(&temporary).unwrap().count();

    for (signal, status) in [(Signal::SIGINT, 130), (Signal::SIGTERM, 143)] {
        let mut command = project.tallygate(&["prepare"]);
        command
            .env("TMPDIR", temporary.path())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(progress.any(|line| line.unwrap().contains("Loading")));
        assert_eq!(databases(), 1);

        kill(Pid::from_raw(child.id().try_into().unwrap()), signal).unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(status));
        assert_eq!(databases(), 0);
    }
}

#[tokio::test]
async fn try_says_what_was_withheld_and_gives_postgresqls_own_error() {
    let (project, database) = prepared().await;
    let run = |tool| project.tallygate(&["try", tool, "--database-url", database.url()]);
    let told = passes(&mut run("queries/fines.sql")).stdout;
    assert!(told.contains("Harbour") && !told.contains("Hill"), "{told}");
    assert!(
        told.contains("1 row fails") && told.contains("Fix: widen the filter"),
        "{told}"
    );

    project.write(
        "queries/broken.sql",
        "-- Not prepared.\nSELECT sum(name::int) FROM branches",
    );
    fails(
        &mut run("broken"),
        "invalid input syntax for type integer: \"Harbour\"",
    );
    fails(&mut run("fine"), "did you mean `fines`?");
}

#[tokio::test]
async fn prepare_warns_of_an_example_that_is_of_no_use() {
    let (project, database) = prepared().await;
    assert!(
        !passes(&mut prepare(&project, &database))
            .stderr
            .contains("warning")
    );
    for (sql, warning) in [
        (
            "SELECT fine, count(*) FROM loans GROUP BY fine",
            "comes back empty: 8 rows fail",
        ),
        (
            "SELECT branch_id, max(count(*)) OVER () FROM loans GROUP BY 1",
            "comes back mostly withheld",
        ),
        (
            "SELECT name FROM branches WHERE id = 9",
            "comes back empty: no row matches",
        ),
        ("SELECT sum(name::int) FROM branches", "fails in PostgreSQL"),
    ] {
        project.write("queries/poor.sql", &format!("-- Poor.\n{sql}"));
        let told = passes(&mut prepare(&project, &database)).stderr;
        assert!(
            told.contains(warning) && !told.contains("Harbour"),
            "{told}"
        );
    }
}

#[tokio::test]
async fn grants_can_be_run_again_and_take_back_what_is_no_longer_read() {
    let (project, database) = prepared().await;
    let role = "an \"odd\" $$ role's name";
    let granted = async || {
        let sql = passes(&mut project.tallygate(&["grants", "--role", role])).stdout;
        database.run("grants", &sql).await.unwrap();
        let held = "SELECT table_name || '.' || column_name || ' ' || privilege_type FROM information_schema.column_privileges WHERE grantee = $1 ORDER BY 1";
        let held = sqlx::query_scalar::<_, String>(held).bind(role);
        held.fetch_all(&mut database.connect().await.unwrap())
            .await
            .unwrap()
            .join(", ")
            .replace(" SELECT", "")
    };
    assert_eq!(
        granted().await,
        "branches.id, branches.name, loans.branch_id, loans.fine, loans.member_id"
    );

    project.write(
        "queries/fines.sql",
        "-- Branches.\nSELECT count(*) FROM branches",
    );
    passes(&mut prepare(&project, &database));
    assert_eq!(granted().await, "branches.id");

    let others = "CREATE ROLE app; GRANT ALL ON library.branches TO app;
        CREATE ROLE admin CREATEROLE; GRANT USAGE ON SCHEMA library TO admin WITH GRANT OPTION;
        GRANT SELECT ON library.branches TO admin;
        CREATE ROLE lent; GRANT SELECT ON library.loans TO admin WITH GRANT OPTION;
        SET ROLE admin; GRANT SELECT (fine) ON library.loans TO lent; RESET ROLE";
    database.run("test", others).await.unwrap();
    for (first, role, cause) in [
        ("", "postgres", "a role of its own"),
        ("", "app", "something else may use it"),
        ("", "lent", "only admin can revoke"),
        ("SET ROLE admin;", "fresh", "not every grant was made"),
    ] {
        let sql = passes(&mut project.tallygate(&["grants", "--role", role])).stdout;
        let refusal = database.run("grants", &format!("{first}\n{sql}")).await;
        let refusal = format!("{:#}", refusal.unwrap_err());
        assert!(refusal.contains(cause), "{refusal}");
    }
}

#[tokio::test]
async fn explain_hints_at_an_index_that_then_spares_the_scan() {
    let (project, database) = prepared().await;
    let rows = "INSERT INTO library.loans SELECT n, n, 1, n % 1000 FROM generate_series(9, 20000) n; ANALYZE";
    database.run("test", rows).await.unwrap();
    project.write(
        "queries/few.sql",
        "-- Few.\nSELECT count(*) FROM loans WHERE fine = 7",
    );
    let explain = |more: &[&str]| {
        passes(
            &mut project
                .tallygate(&[&["explain", "few", "--database-url", database.url()], more].concat()),
        )
        .stdout
    };

    let told = explain(&[]);
    assert!(
        told.contains("library.loans: about 20000 rows") && !told.contains("actual time"),
        "{told}"
    );
    let hint = told[told.find("CREATE INDEX").unwrap()..]
        .lines()
        .next()
        .unwrap();
    database.run("hint", hint).await.unwrap();
    let told = explain(&["--analyze"]);
    assert!(
        told.contains("No table is scanned") && told.contains("actual time"),
        "{told}"
    );
}
