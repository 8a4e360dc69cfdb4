//! Guarded statements against the files' own SQL, on TPC-H. `TPCH_SCALE` is 0.1 unless it is set.

// It sends the unguarded SQL too, which is its purpose.
#![allow(clippy::disallowed_methods)]

#[path = "../cli/tests/disclosure/tpch/dataset.rs"]
mod dataset;

use std::env;
use std::time::Instant;

use anyhow::{Result, anyhow};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tallygate_cli::throwaway::{Options, Server};
use tallygate_cli::{describe, trial};
use tallygate_compiler::{Project, Source};

const RUNS: usize = 7;

/// One for each kind of guard, on `orders`, whose rows name their entity.
const KINDS: [(&str, &str); 7] = [
    (
        "Group",
        "SELECT o_orderpriority, count(*) FROM orders GROUP BY 1",
    ),
    (
        "Figure",
        "SELECT o_orderpriority, sum(o_totalprice) FROM orders GROUP BY 1",
    ),
    (
        "A filtered figure beside the whole",
        "SELECT o_orderpriority, sum(o_totalprice), sum(o_totalprice) FILTER (WHERE o_orderstatus = 'F') AS f \
         FROM orders GROUP BY 1",
    ),
    (
        "A range of dates",
        "SELECT o_orderpriority, sum(o_totalprice) FROM orders WHERE o_orderdate >= :since GROUP BY 1",
    ),
    (
        "Total",
        "SELECT o_orderpriority, o_orderstatus, sum(o_totalprice) FROM orders GROUP BY ROLLUP (1, 2)",
    ),
    (
        "Many groups",
        "SELECT o_orderdate, sum(o_totalprice) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    ),
    (
        "Many groups near k",
        "SELECT o_custkey / 6, sum(o_totalprice) FROM orders GROUP BY 1 ORDER BY 2 DESC LIMIT 10",
    ),
];

/// A sum of `orders` with noise. Each has the entity that makes a row's entity unique or not, and the
/// statement that it is compared with.
const APPROXIMATE: [(&str, &str, &str); 3] = [
    ("Each entity has one row", "o_orderkey", ""),
    ("Each entity has many rows", "o_custkey", ""),
    (
        "The same, against the peers' `HAVING`",
        "o_custkey",
        " HAVING count(DISTINCT o_custkey) >= 5",
    ),
];

struct Timing {
    name: String,
    /// The guards read a table that the query does not, to find an entity.
    adds_join: bool,
    plain: f64,
    guarded: f64,
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

/// Times `sql` under `policy`, and `sql` with `suffix` as it stands. The two take turns.
/// None if the compiler refuses the query, or if it needs no guard.
async fn time(
    connection: &mut PgConnection,
    name: &str,
    policy: &str,
    (sql, suffix): (&str, &str),
) -> Result<Option<Timing>> {
    let since = if sql.contains(":since") {
        "-- @param since date default '1993-01-01'\n"
    } else {
        ""
    };
    let file = Source::new("queries/timed.sql", &format!("-- Timed.\n{since}{sql}"));
    let mut connection = connection.begin().await?;
    let described = describe::project(
        &mut connection,
        &Project::from_sources(policy, None, [file])?,
    )
    .await?;
    let Some(tool) = described.tools.first().map(|described| &described.tool) else {
        println!("{name} is refused.");
        return Ok(None);
    };
    if tool.spec().guards.is_empty() {
        println!("{name} needs no guard.");
        return Ok(None);
    }
    let arguments = trial::arguments(tool, &described.session, "{}")?;
    let unguarded = format!(
        "SET LOCAL search_path = public; {}{suffix}",
        sql.replace(":since", "date '1993-01-01'")
    );
    let (mut guarded, mut plain) = (Vec::new(), Vec::new());
    for _ in 0..RUNS {
        let started = Instant::now();
        trial::fetch(&mut connection, "", tool, &arguments)
            .await?
            .map_err(|message| anyhow!(message))?;
        guarded.push(started.elapsed().as_secs_f64() * 1e3);
        let started = Instant::now();
        sqlx::raw_sql(AssertSqlSafe(&*unguarded))
            .execute(&mut *connection)
            .await?;
        plain.push(started.elapsed().as_secs_f64() * 1e3);
    }
    Ok(Some(Timing {
        name: name.to_owned(),
        adds_join: tool
            .spec()
            .reads
            .iter()
            .any(|(table, _)| !sql.contains(&table.name)),
        plain: median(plain),
        guarded: median(guarded),
    }))
}

fn print(title: &str, timings: &[&Timing]) {
    println!("\n| {title} | Unguarded, ms | Guarded, ms | Ratio |\n|---|---|---|---|");
    for Timing {
        name,
        plain,
        guarded,
        ..
    } in timings
    {
        println!(
            "| {name} | {plain:.0} | {guarded:.0} | {:.2} |",
            guarded / plain
        );
    }
    println!("| Geometric mean | | | {:.2} |", geometric_mean(timings));
}

fn geometric_mean(timings: &[&Timing]) -> f64 {
    let logs = timings
        .iter()
        .map(|timing| (timing.guarded / timing.plain).ln());
    (logs.sum::<f64>() / timings.len() as f64).exp()
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let scale = env::var("TPCH_SCALE").map_or(Ok(0.1), |scale| scale.parse())?;
    let server = Server::start_with(&Options {
        tcp: false,
        settings: vec![("shared_buffers".to_owned(), "2GB".to_owned())],
    })?;
    let database = server.database().await?;
    database
        .run("TPC-H", &(dataset::script(scale) + "VACUUM ANALYZE;"))
        .await?;
    let mut connection = database.connect().await?;

    let (mut kinds, mut queries) = (Vec::new(), Vec::new());
    for (name, sql) in KINDS {
        kinds.push(
            time(&mut connection, name, dataset::POLICY, (sql, ""))
                .await?
                .ok_or_else(|| anyhow!("{name} is refused"))?,
        );
    }
    for number in 1..=22 {
        queries.extend(
            time(
                &mut connection,
                &format!("Q{number}"),
                dataset::POLICY,
                (&dataset::query(number), ""),
            )
            .await?,
        );
    }
    let mut approximate = Vec::new();
    for (name, entity, suffix) in APPROXIMATE {
        let policy = format!(
            "[tables.orders]\nentity = \"{entity}\"\nexact = false\nrows_per_entity = 20\nbounds = {{ o_totalprice = [0, 500000] }}"
        );
        let timing = time(&mut connection, name, &policy, (KINDS[1].1, suffix)).await?;
        approximate.push(timing.ok_or_else(|| anyhow!("{name} is refused"))?);
    }
    let (joined, direct): (Vec<_>, Vec<_>) = queries.iter().partition(|timing| timing.adds_join);
    print("Kind of guard", &kinds.iter().collect::<Vec<_>>());
    print("TPC-H", &direct);
    print("TPC-H, with a join to find the entity", &joined);
    print(
        "An approximate sum",
        &approximate.iter().collect::<Vec<_>>(),
    );
    let exact: Vec<_> = kinds.iter().chain(&queries).collect();
    println!(
        "\nAll exact guards: {:.2} as a geometric mean.",
        geometric_mean(&exact)
    );
    Ok(())
}
