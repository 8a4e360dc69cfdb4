//! The demo gateway, as built, against the demo's data.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tallygate_cli::client::Client;
use tallygate_cli::grants;
use tallygate_cli::throwaway::{Server, Throwaway};
use tallygate_compiler::{Compiled, Project};
use tokio::sync::OnceCell;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

async fn demo() -> &'static Throwaway {
    static DEMO: OnceCell<Throwaway> = OnceCell::const_new();
    let start = DEMO.get_or_try_init(|| Throwaway::of_project(ROOT.as_ref()));
    start.await.unwrap()
}

/// The URL of the role from `tallygate grants`.
async fn role() -> &'static str {
    static URL: OnceCell<String> = OnceCell::const_new();
    let grant = || async { grants::least_privileged(&demo().await.database, &compiled()).await };
    URL.get_or_try_init(grant).await.unwrap()
}

fn compiled() -> Compiled {
    Project::read(ROOT.as_ref()).unwrap().compile().unwrap()
}

/// Started as Claude Desktop starts it: elsewhere, and with only what its config gives it.
async fn gateway(url: &str) -> Client {
    gateway_with(url, &[]).await
}

async fn gateway_with(url: &str, settings: &[(&str, &str)]) -> Client {
    let mut gateway = Command::new(env!("CARGO_BIN_EXE_gateway"));
    gateway
        .env_clear()
        .env("DATABASE_URL", url)
        .envs(settings.iter().copied());
    // Windows cannot open a socket without it.
    gateway.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
    gateway.current_dir("/").stderr(Stdio::null());
    Client::start(gateway).await.unwrap()
}

async fn call(tool: &str, arguments: &Value) -> Value {
    let client = gateway(role().await).await;
    let answer = client.call(tool, &arguments.to_string()).await.unwrap();
    assert!(!answer.is_error, "{}", answer.text);
    serde_json::from_str(&answer.text).unwrap()
}

fn read(file: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

/// The arguments and result that every client is held to.
fn metrics_case() -> Value {
    serde_json::from_str(&read("tests/clients/get_metrics.json")).unwrap()
}

fn files_in(folder: &str) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().path())
}

#[tokio::test]
async fn the_tools_are_exactly_the_files() {
    let files: BTreeSet<_> = files_in("queries")
        .filter(|path| path.extension().is_some_and(|it| it == "sql"))
        .map(|path| path.file_stem().unwrap().display().to_string())
        .collect();
    let client = gateway(role().await).await;
    assert_eq!(client.tool_names().await.unwrap(), Vec::from_iter(files));
}

#[tokio::test]
async fn get_metrics_gives_the_ledgers_figures() {
    let case = metrics_case();
    assert_eq!(
        call("get_metrics", &case["arguments"]).await,
        case["result"]
    );
}

/// The README's code blocks in one language.
fn readme_blocks(language: &str) -> Vec<String> {
    let (readme, fence) = (read("README.md"), format!("```{language}\n"));
    let blocks = readme.split(&fence).skip(1);
    Vec::from_iter(blocks.map(|rest| rest.split_once("```").unwrap().0.to_owned()))
}

#[test]
fn the_readme_shows_the_real_files_and_the_exact_result() {
    let files = ["queries/get_metrics.sql", "queries/income_by_segment.sql"];
    assert_eq!(readme_blocks("sql"), files.map(read));
    let shown: Value = serde_json::from_str(&readme_blocks("json")[0]).unwrap();
    assert_eq!(shown, metrics_case()["result"]);
    let policy = read("queries/policy.toml");
    for line in readme_blocks("toml")[0].lines() {
        assert!(policy.contains(line), "{line}");
    }
}

/// What plain SQL gives on the demo's data, with no guard and no noise.
#[expect(clippy::disallowed_methods, reason = "the ban is for the gateway")]
async fn unguarded(sql: &str) -> Value {
    let sql = sqlx::AssertSqlSafe(format!("SELECT json_agg(rows)::text FROM ({sql}) rows"));
    let connection = &mut demo().await.database.connect().await.unwrap();
    let rows: String = sqlx::query_scalar(sql).fetch_one(connection).await.unwrap();
    serde_json::from_str(&rows).unwrap()
}

#[tokio::test]
async fn incomes_are_within_their_margins_here_and_in_the_readme() {
    let bounded = "
        SELECT segment, count(*) AS buyers, round(avg(least(greatest(income_egp, 50000), 500000))) AS income
        FROM buyers GROUP BY 1 ORDER BY 1";
    let truth = unguarded(bounded).await;
    let live = call("income_by_segment", &json!({})).await["rows"].take();
    let shown: Value = serde_json::from_str(&readme_blocks("json")[1]).unwrap();
    let number = |value: &Value| value.as_str().unwrap().parse::<f64>().unwrap();
    for rows in [&live, &shown] {
        assert_eq!(rows.as_array().unwrap().len(), 3);
        for (index, row) in rows.as_array().unwrap().iter().enumerate() {
            let (truth, income) = (&truth[index], &row["income"]);
            assert_eq!(row["segment"], truth["segment"]);
            assert_eq!(row["buyers"], truth["buyers"]);
            assert_eq!(income["margin"], live[index]["income"]["margin"]);
            let error = number(&income["about"]) - truth["income"].as_f64().unwrap();
            assert!(error.abs() <= number(&income["margin"]), "{row} {truth}");
        }
    }
}

#[tokio::test]
async fn a_chosen_breakdown_and_grain_give_psqls_figures_from_any_day() {
    for (by, grain) in [
        ("method", "day"),
        ("segment", "week"),
        ("segment", "quarter"),
    ] {
        let arguments =
            json!({"since": "2026-03-11", "until": "2026-04-17", "by": by, "grain": grain});
        let result = call("revenue_breakdown", &arguments).await;
        let plain = format!(
            "SELECT date_trunc('{grain}', paid_on)::date AS period, {by} AS category,
                count(*) AS payments, sum(amount_egp)::text AS revenue
            FROM payments JOIN buyers b ON b.id = buyer_id
            WHERE paid_on BETWEEN '2026-03-11' AND '2026-04-16' GROUP BY 1, 2 ORDER BY 1, 2"
        );
        assert_eq!(result["rows"], unguarded(&plain).await, "{arguments}");
        assert_eq!(result["withheld"], false);
    }
}

#[tokio::test]
async fn a_period_is_compared_with_as_many_days_before_it() {
    let arguments = json!({"since": "2026-03-11", "until": "2026-03-21"});
    let plain = "
        SELECT segment, later::text AS revenue, earlier::text AS revenue_before,
            round(100 * (later / earlier - 1), 1)::text AS change_percent
        FROM (
            SELECT segment,
                sum(amount_egp) FILTER (WHERE paid_on BETWEEN '2026-03-11' AND '2026-03-20') AS later,
                sum(amount_egp) FILTER (WHERE paid_on BETWEEN '2026-03-01' AND '2026-03-10') AS earlier
            FROM payments JOIN buyers b ON b.id = buyer_id GROUP BY 1
        ) sums ORDER BY 1";
    let result = call("revenue_change", &arguments).await;
    assert_eq!(result["rows"], unguarded(plain).await);
}

#[tokio::test]
async fn a_region_that_sold_three_units_is_withheld() {
    let result = call("get_metrics", &json!({"region": ["Ain Sokhna"]})).await;
    assert_eq!(result["rows"], json!([]));
    assert_eq!(result["withheld"], true);
    assert!(result["note"].is_string());
}

#[tokio::test]
async fn list_tables_shows_only_what_the_policy_does() {
    let result = call("list_tables", &json!({})).await;
    let rows = result["rows"].as_array().unwrap();
    let names: Vec<_> = rows.iter().map(|row| &row["table_name"]).collect();
    assert_eq!(
        names,
        ["brokers", "buyers", "compounds", "payments", "sales_ledger"]
    );

    let buyers = &rows[1];
    assert_eq!(buyers["kind"], "table");
    assert_eq!(buyers["estimated_rows"], 9000);
    assert!(buyers["size_bytes"].as_u64().unwrap() > 0);
    assert_eq!(
        buyers["comment"],
        "People who signed an instalment plan in 2025."
    );
    assert_eq!(
        buyers["columns"][0],
        json!({"name": "id", "type": "integer"})
    );
    for secret in ["national_id", "card_token", "payroll"] {
        assert!(read("schema.sql").contains(secret));
        assert!(!result.to_string().contains(secret), "{secret} is listed");
    }
}

#[tokio::test]
async fn the_generated_rows_are_the_same_on_every_run() {
    let same = "
        DO $$ BEGIN
            ASSERT (SELECT (count(*), sum(amount_egp)) = (96176, 8943504437.50) FROM payments);
            ASSERT NOT EXISTS (SELECT FROM payments WHERE buyer_id NOT IN (SELECT id FROM buyers));
        END $$";
    demo().await.database.run("test", same).await.unwrap();
}

/// PostgreSQL's own log is the witness.
#[tokio::test]
async fn only_generated_and_fixed_statements_reach_the_database() {
    const MARK: &str = "<entry>";
    let server = Server::start().unwrap();
    let database = server.database().await.unwrap();
    database
        .run("schema.sql", &read("schema.sql"))
        .await
        .unwrap();
    let log_all = format!(
        "ALTER SYSTEM SET log_line_prefix = '{MARK}'; ALTER SYSTEM SET log_statement = 'all'"
    );
    database.run("test", &log_all).await.unwrap();
    server.stop().unwrap();
    server.resume().unwrap();

    let client = gateway(database.url()).await;
    let hostile = json!({"region": ["'); SELECT * FROM payroll; --"]}).to_string();
    for (tool, arguments) in [("get_metrics", &*hostile), ("list_tables", "{}")] {
        let answer = client.call(tool, arguments).await.unwrap();
        assert!(!answer.is_error, "{}", answer.text);
    }
    client.close().await.unwrap();

    let words = |sql: &str| sql.split_whitespace().collect::<Vec<_>>().join(" ");
    let fixed = words(&read("gateway/src/db/statements.rs"));
    let files =
        files_in("gateway/src/db").filter(|file| file.extension().is_some_and(|it| it == "sql"));
    let mut files: Vec<_> = files.map(|file| words(&read(file))).collect();
    files.push(words(tallygate::spec::FINGERPRINT));
    let compiled = tallygate_compiler::Project::read(env!("CARGO_MANIFEST_DIR").as_ref())
        .unwrap()
        .compile()
        .unwrap();
    let limits = tallygate::spec::Limits::of(compiled.tools.iter().map(|tool| tool.spec()));
    files.push(words(&tallygate_compiler::settings_sql(
        &compiled.session,
        Some(limits),
        tallygate_compiler::Extent::OwnProcess,
    )));
    let generated: Vec<_> = files_in(".sqlx")
        .map(|file| serde_json::from_str::<Value>(&read(file)).unwrap())
        .map(|cached| words(cached["query"].as_str().unwrap()))
        .collect();
    let log = server.log().unwrap();
    let (tools, others): (Vec<_>, Vec<_>) = (log.split(MARK))
        .filter_map(|entry| entry.strip_prefix("LOG:  "))
        .filter(|entry| entry.starts_with("statement: ") || entry.starts_with("execute "))
        .map(|entry| words(entry.split_once(": ").unwrap().1))
        .partition(|sql| generated.contains(sql));
    assert_eq!(tools.len(), 2, "{log}");
    for sql in others {
        // A long statement is made of files, and of what joins them.
        let rest = files
            .iter()
            .fold(sql.clone(), |rest, file| rest.replace(file, "\n"));
        assert!(
            rest.trim_start_matches("BEGIN;")
                .lines()
                .all(|part| fixed.contains(part.trim())),
            "unexpected statement: {sql}"
        );
    }
}

#[tokio::test]
async fn describe_table_names_nothing_that_the_policy_does_not() {
    let payments = call("describe_table", &json!({"table": "payments"})).await;
    assert_eq!(payments["rows"][0]["primary_key"], json!(["id"]));
    assert_eq!(
        payments["rows"][0]["foreign_keys"],
        json!([{"columns": ["buyer_id"], "schema": "public", "table": "buyers", "references": ["id"]}])
    );
    assert_eq!(payments["rows"][0]["indexes"].as_array().unwrap().len(), 3);
    // It has a unique constraint, and so an index, on the hidden column.
    let buyers = call("describe_table", &json!({"table": "public.buyers"})).await;
    assert_eq!(
        buyers["rows"][0]["constraints"].as_array().unwrap().len(),
        1
    );
    assert!(!buyers.to_string().contains("national_id"), "{buyers}");
    let payroll = call("describe_table", &json!({"table": "payroll"})).await;
    assert_eq!(payroll["rows"], json!([]));
}

#[tokio::test]
async fn every_example_returns_rows_with_no_blanks() {
    for tool in &compiled().tools {
        let name = &tool.spec().name;
        assert!(!tool.sample_calls().is_empty(), "{name} has no example");
        assert_eq!(
            tool.query().waivers().is_empty(),
            name != "median_payment",
            "{name}"
        );
        for example in tool.sample_calls() {
            let result = call(name, &serde_json::from_str(example).unwrap()).await;
            assert_ne!(result["rows"], json!([]), "{name}");
            assert!(
                result["blanked"].as_array().is_none_or(Vec::is_empty),
                "{name}: {result}"
            );
        }
    }
}

#[tokio::test]
async fn a_masked_column_leaves_masked() {
    let result = call("get_broker", &json!({"id": 7})).await;
    assert_eq!(
        result["rows"][0]["contact_email"],
        "***@delta-realty.example"
    );
    assert_eq!(
        result["rows"][0]["contact_phone"].as_str().unwrap().len(),
        "***1234".len()
    );
}

#[tokio::test]
async fn exposed_tables_only_narrows() {
    let settings = [("EXPOSED_TABLES", "Compounds, public.sales_*, payroll")];
    let client = gateway_with(role().await, &settings).await;
    assert_eq!(
        client.tool_names().await.unwrap(),
        ["describe_table", "get_metrics", "list_tables"]
    );
    let listed = client.call("list_tables", "{}").await.unwrap().text;
    let listed: Value = serde_json::from_str(&listed).unwrap();
    let names: Vec<_> = listed["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| &row["table_name"])
        .collect();
    assert_eq!(names, ["compounds", "sales_ledger"]);
}
