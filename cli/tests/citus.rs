//! The demo's tools on Citus, with the private tables sharded by entity.
//!
//! It needs a server, so a bare `cargo test` leaves it out. Give it a coordinator's database that has
//! the `citus` extension and none of the demo's tables:
//!
//! ```sh
//! CITUS_URL='postgres://postgres@localhost/postgres?sslmode=disable' cargo test --test citus -- --nocapture
//! ```
//!
//! All that it does is one transaction, which is never committed.

#[path = "disclosure/answer.rs"]
#[expect(dead_code, reason = "the rest is for the files of cases")]
mod answer;
#[path = "disclosure/psql.rs"]
#[expect(dead_code, reason = "the rest is for the files of cases")]
mod psql;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row as _};
use tallygate::db::bind::Binds;
use tallygate::spec::{Arguments, Tool};
use tallygate_cli::{describe, trial};
use tallygate_compiler::{CheckedTool, Diagnostics, Project};

use answer::{About, Answer, Row};

/// Citus wants the sharding column in each unique constraint. A weight table has no entity to shard
/// by, so it is copied to every worker, as the public tables are.
const SHARD: &str = "
    SET LOCAL citus.multi_shard_modify_mode = sequential;
    ALTER TABLE buyers DROP CONSTRAINT buyers_national_id_key;
    ALTER TABLE payments DROP CONSTRAINT payments_pkey, ADD PRIMARY KEY (buyer_id, id);
    ALTER TABLE payments DROP CONSTRAINT payments_buyer_id_fkey;
    SELECT create_reference_table('compounds');
    SELECT create_reference_table('brokers');
    SELECT create_reference_table('sales_ledger');
    SELECT create_distributed_table('buyers', 'id');
    SELECT create_distributed_table('payments', 'buyer_id', colocate_with => 'buyers');
    ALTER TABLE payments ADD FOREIGN KEY (buyer_id) REFERENCES buyers";

/// One example of one tool.
struct Call {
    /// The answer, and whether something was withheld.
    guarded: Result<(Answer, bool)>,
    own_sql: Result<()>,
    /// Such a tool describes the tables, which sharding changes, and its own SQL runs nowhere.
    reads_catalog: bool,
}

#[tokio::test]
async fn sharding_changes_no_result() -> Result<()> {
    let url = env::var("CITUS_URL").context("set CITUS_URL, as the top of this file shows")?;
    let mut connection = PgConnection::connect(&url).await?;
    let mut connection = connection.begin().await?;
    let demo = [
        include_str!("../../schema.sql"),
        include_str!("../../seed.sql"),
        "ANALYZE buyers, payments",
    ];
    for script in demo {
        sqlx::raw_sql(script).execute(&mut *connection).await?;
    }
    let plain = call_all(&mut connection).await?;
    sqlx::raw_sql(SHARD).execute(&mut *connection).await?;
    let mut sharded = call_all(&mut connection).await?;

    let mut faults = 0;
    for (name, plain) in plain {
        let sharded = sharded.remove(&name).expect("the examples are the same");
        let verdict = compare(plain, sharded).unwrap_or_else(|fault| {
            faults += 1;
            format!("FAULT: {fault:#}")
        });
        println!("{name}: {verdict}");
    }
    ensure!(faults == 0, "{faults} calls fail or differ on Citus");
    Ok(())
}

/// Prepares the demo against the tables as they are now, and makes every example's call.
async fn call_all(connection: &mut PgConnection) -> Result<BTreeMap<String, Call>> {
    let project = Project::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    let mut savepoint = connection.begin().await?;
    let described = describe::project(&mut savepoint, &project).await?;
    let refusals = Diagnostics::from_iter(described.diagnostics);
    ensure!(refusals.is_empty(), refusals);
    let mut calls = BTreeMap::new();
    for tool in described.tools.iter().map(|described| &described.tool) {
        let spec = tool.spec();
        for json in tool.sample_calls() {
            let arguments = trial::arguments(tool, &described.session, json)?;
            let result = trial::run(&mut savepoint, tool, &arguments).await?;
            let is_sent = runs_as_sent(&mut savepoint, tool, &arguments).await;
            let guarded = is_sent
                .and(result.map_err(|message| anyhow!(message)))
                .and_then(|result| Ok((Answer::decode(spec, &result)?, result.withheld)));
            let text = tool.query().text();
            let own = psql::Query::new(text, spec, &arguments, project.search_path());
            let call = Call {
                guarded,
                own_sql: own.runs(&mut savepoint).await,
                reads_catalog: spec.reads_catalog,
            };
            calls.insert(format!("{} {json}", spec.name), call);
        }
    }
    savepoint.rollback().await?;
    Ok(calls)
}

/// A gateway sends the statement with the drift check, which reads the coordinator's catalog.
async fn runs_as_sent(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    arguments: &Arguments,
) -> Result<()> {
    let binds = Binds {
        arguments,
        tables: None,
    }
    .to_dynamic(tool.spec())?;
    let query = sqlx::query_with(AssertSqlSafe(tool.sent_sql()), binds);
    let query = query.bind(["public"]).bind(["payments"]).bind("");
    let mut savepoint = connection.begin().await?;
    let rows = query.fetch_all(&mut *savepoint).await;
    savepoint.rollback().await?;
    let check: Vec<String> = rows?
        .pop()
        .context("no row")?
        .try_get(Tool::CATALOG_FIELD)?;
    ensure!(!check[2].is_empty(), "it has no fingerprint");
    Ok(())
}

fn compare(plain: Call, sharded: Call) -> Result<String> {
    let (expected, was_withheld) = plain.guarded.context("it fails on plain tables")?;
    if plain.reads_catalog {
        let (got, _) = sharded.guarded?;
        ensure!(got.rows.len() == expected.rows.len(), "got {got}");
        return Ok("runs".to_owned());
    }
    plain.own_sql.context("its own SQL fails on plain tables")?;
    if let Err(refusal) = sharded.own_sql {
        return Ok(format!("Citus cannot run its own SQL: {refusal}"));
    }
    let (got, withheld) = sharded.guarded?;
    ensure!(
        withheld == was_withheld
            && same_rows(&got.rows, &expected.rows)
            && same_rows(got.combined.as_slice(), expected.combined.as_slice()),
        "got {got}\nand not {expected}"
    );
    Ok("the same".to_owned())
}

fn same_rows(ones: &[Row], others: &[Row]) -> bool {
    let same_row = |(one, other): (&Row, &Row)| {
        one.len() == other.len() && one.iter().zip(other).all(same_value)
    };
    ones.len() == others.len() && ones.iter().zip(others).all(same_row)
}

/// Two approximate figures are each within their margin of one true value.
fn same_value((one, other): (&Value, &Value)) -> bool {
    let (Some(one), Some(other)) = (About::of(one), About::of(other)) else {
        return one == other;
    };
    match (one.value.zip(one.margin), other.value.zip(other.margin)) {
        (Some((one, margin)), Some((other, other_margin))) => {
            (one - other).abs() <= margin + other_margin
        }
        (one, other) => one.is_none() && other.is_none(),
    }
}
