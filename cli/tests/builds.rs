//! Projects from `tallygate init`, outside the checkout, under `cargo build`.
//!
//! They compile the dependencies once more, so a bare `cargo test` leaves them out. Run them with
//! `cargo test --test builds`, as CI does.

#[path = "commands/deep_queries.rs"]
mod deep_queries;
mod project;

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::Path;
use std::process::Command;

use project::{Project, fails, passes};
use serde_json::{Value, json};
use tallygate_cli::client::Client;
use tallygate_cli::throwaway::Throwaway;
use tokio::sync::Mutex;

const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/projects");

/// Every project builds into one folder, and so into one `gateway`.
static TURN: Mutex<()> = Mutex::const_new(());

fn build(project: &Project) -> Command {
    let mut cargo = tallygate_cli::cargo::command(&project.path(""));
    cargo.args([
        "build",
        "--offline",
        "--color=never",
        "--target-dir",
        TARGET,
    ]);
    cargo.env("DATABASE_URL", project.wrong_url());
    cargo
}

/// Prepared and built once, so that each test also shows that its change causes a rebuild.
fn built() -> Project {
    let project = Project::library();
    passes(&mut project.tallygate(&["prepare"]));
    passes(&mut build(&project));
    project
}

fn gateway(project: &Project) -> Command {
    project.command(
        Path::new(TARGET).join(format!("debug/gateway{EXE_SUFFIX}")),
        &[],
    )
}

async fn tools_after_prepare(project: &Project) -> Vec<String> {
    passes(&mut project.tallygate(&["prepare"]));
    passes(&mut build(project));
    let client = Client::start(gateway(project)).await.unwrap();
    client.tool_names().await.unwrap()
}

#[tokio::test]
async fn a_new_project_serves_its_own_query() {
    let _turn = TURN.lock().await;
    let project = built();
    let throwaway = Throwaway::of_project(&project.path("")).await.unwrap();
    let mut gateway = gateway(&project);
    gateway.env("DATABASE_URL", throwaway.database.url());
    let client = Client::start(gateway).await.unwrap();

    let answer = client.call("fines", "{}").await.unwrap();
    let result: Value = serde_json::from_str(&answer.text).unwrap();
    assert_eq!(
        result["rows"],
        json!([{"name": "Harbour", "loans": 6, "fines": "5.25"}])
    );
    assert_eq!(result["withheld"], true);

    let demo = passes(project.tallygate(&["demo"]).env("CARGO_TARGET_DIR", TARGET));
    assert!(demo.stdout.contains(r#""fines":"5.25""#), "{}", demo.stdout);
}

#[tokio::test]
async fn a_plan_of_any_depth_builds_and_answers() {
    let _turn = TURN.lock().await;
    let project = Project::library();
    for (name, query) in deep_queries::deep_queries() {
        project.write(&format!("queries/{name}.sql"), &query);
    }
    tools_after_prepare(&project).await;
    let throwaway = Throwaway::of_project(&project.path("")).await.unwrap();
    for (name, _) in deep_queries::deep_queries() {
        let mut call = gateway(&project);
        call.args(["call", name])
            .env("DATABASE_URL", throwaway.database.url());
        let rows = passes(&mut call).stdout;
        assert!(rows.contains("5.25"), "{name}: {rows}");
    }
}

#[tokio::test]
async fn the_tools_follow_the_files() {
    let _turn = TURN.lock().await;
    let project = built();
    project.write(
        "queries/branches.sql",
        "-- Branches.\nSELECT name, formats FROM branches",
    );
    assert_eq!(
        tools_after_prepare(&project).await,
        ["branches", "fines", "list_tables"]
    );

    fs::remove_file(project.path("queries/fines.sql")).unwrap();
    assert_eq!(
        tools_after_prepare(&project).await,
        ["branches", "list_tables"]
    );
}

#[tokio::test]
async fn no_setting_sends_a_build_to_a_database() {
    let _turn = TURN.lock().await;
    let project = built();
    let url = project.wrong_url();
    project.write(
        ".env",
        &format!("SQLX_OFFLINE=false\nDATABASE_URL=\"{url}\"\n"),
    );
    project.replace("queries/fines.sql", "each branch", "every branch");
    let rebuilt = passes(build(&project).env_remove("DATABASE_URL"));
    assert!(rebuilt.stderr.contains("Compiling"), "{}", rebuilt.stderr);
}

#[tokio::test]
async fn a_stale_lock_or_cache_fails_the_build_and_says_to_prepare() {
    let _turn = TURN.lock().await;
    let project = built();
    let changes: [&dyn Fn(); 5] = [
        &|| project.replace("queries/fines.sql", "sum(", "avg("),
        &|| project.write("queries/new.sql", "-- New.\nSELECT id FROM branches"),
        &|| {
            project.replace(
                "queries/policy.toml",
                "[tables.loans]",
                "[tables.staff]\npublic = true\n[tables.loans]",
            )
        },
        &|| fs::remove_file(project.path("queries/schema.lock")).unwrap(),
        &|| fs::remove_dir_all(project.path(".sqlx")).unwrap(),
    ];
    for change in changes {
        change();
        fails(&mut build(&project), "tallygate prepare");
        passes(&mut project.tallygate(&["prepare"]));
        passes(&mut build(&project));
    }
}

#[tokio::test]
async fn a_refused_query_fails_the_build_with_one_diagnostic_in_its_file() {
    let _turn = TURN.lock().await;
    let project = built();
    for (sql, place) in [
        (
            "SELECT count(*) AS n,\n  sum(fien) AS total FROM loans",
            "3:7",
        ),
        ("SELECT grade\nFROM staff", "3:6"),
        (
            "WITH gone AS (\n  DELETE FROM loans RETURNING id) SELECT count(*) FROM gone",
            "3:3",
        ),
        ("SELECT\n  fine FROM loans", "3:3"),
    ] {
        project.write("queries/bad.sql", &format!("-- A mistake.\n{sql}"));
        let said = fails(&mut build(&project), &format!("queries/bad.sql:{place}\n")).stderr;
        assert_eq!(said.matches("--> queries/").count(), 1, "{said}");
        assert!(!said.contains("error[E"), "rustc had its own say:\n{said}");
    }
}
