//! tallygate, Google's MCP Toolbox and DBHub over stdio and HTTP, interleaved on one PostgreSQL.

mod client;
mod distant;
mod http;
mod pgbench;
mod process;
mod relay;
mod servers;
mod table;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use tallygate_cli::throwaway::{Options, Server};
use tallygate_compiler::Project;

use client::Client;
use http::Team;
use servers::{NAMES, TOOLS};
use table::{COLUMNS, Table, quantile};

/// Which cores the processes land on changes from round to round, and moves a small call by half.
const ROUNDS: usize = 9;
const CALLERS: usize = 64;
const IN_FLIGHT: usize = 16;
/// Long enough for the cores to fall asleep.
const PAUSE: Duration = Duration::from_millis(5);

/// One tool's latencies, measured by `run(tool, calls)`.
fn latencies(
    table: &mut Table,
    column: &'static str,
    mut run: impl FnMut(&str, usize) -> Result<Vec<f64>>,
) -> Result<()> {
    let small = run("two_rows", 4000)?;
    table.add("2 rows, median in ms", column, quantile(&small, 0.5));
    table.add("2 rows, p99 in ms", column, quantile(&small, 0.99));
    table.add(
        "1,000 rows, median in ms",
        column,
        quantile(&run("wide", 200)?, 0.5),
    );
    table.add(
        "Sum of 2 million rows, the peers with `HAVING`, in ms",
        column,
        quantile(&run("large_sum", 1)?, 0.5),
    );
    Ok(())
}

/// `ask(index, call)` gives the result of one of [`NAMES`].
fn ensure_same_figures(mut ask: impl FnMut(usize, &str) -> Result<Value>) -> Result<()> {
    for tool in TOOLS {
        let answer = |index| servers::figures(&ask(index, &servers::call(tool))?);
        let answers = (0..NAMES.len()).map(answer).collect::<Result<Vec<_>>>()?;
        ensure!(
            !answers[0].is_empty() && answers.iter().all(|answer| *answer == answers[0]),
            "the figures of {tool} differ"
        );
    }
    Ok(())
}

/// The indexes into [`NAMES`], with another first in each round.
fn turns(round: usize) -> impl Iterator<Item = usize> {
    eprintln!("round {} of {ROUNDS}", round + 1);
    (0..NAMES.len()).map(move |turn| (round + turn) % NAMES.len())
}

fn over_http(table: &mut Table, url: &str, folder: &Path) -> Result<()> {
    let tokens = (0..CALLERS).map(|caller| servers::token(caller, folder));
    let tokens = tokens.collect::<Result<Vec<_>>>()?;
    let start = |name| Team::start(|port| servers::http(name, url, folder, port), &tokens);
    let teams = NAMES.map(start).into_iter().collect::<Result<Vec<_>>>()?;
    ensure_same_figures(|index, call| teams[index].ask(call))?;
    let [two_rows, wide] = ["two_rows", "wide"].map(servers::call);
    for team in &teams {
        team.run(&two_rows, CALLERS, 80)?;
    }
    for index in (0..ROUNDS).flat_map(turns) {
        let (name, team) = (NAMES[index], &teams[index]);
        let alone = team.run(&two_rows, 1, 2000)?;
        table.add(
            "HTTP, 2 rows, one caller: median in ms",
            name,
            quantile(&alone.latencies, 0.5),
        );
        let small = team.run(&two_rows, CALLERS, 200)?;
        table.add("HTTP, 2 rows, 64 callers: calls a second", name, small.rate);
        table.add(
            "HTTP, 2 rows, 64 callers: p99 in ms",
            name,
            quantile(&small.latencies, 0.99),
        );
        table.add(
            "HTTP, 2 rows, 64 callers: server CPU in ms a call",
            name,
            small.cpu_ms,
        );
        let large = team.run(&wide, CALLERS, 10)?;
        table.add(
            "HTTP, 1,000 rows, 64 callers: calls a second",
            name,
            large.rate,
        );
        table.add(
            "HTTP, resident memory after that, in MB",
            name,
            team.server.resident_mb()?,
        );
    }
    Ok(())
}

fn main() -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let settings = vec![("shared_buffers".to_owned(), "512MB".to_owned())];
    let server = Server::start_with(&Options {
        tcp: true,
        settings,
    })?;
    let database = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(async {
            let database = server.database().await?;
            database.load_project(root).await?;
            database.run("rows.sql", include_str!("rows.sql")).await?;
            anyhow::Ok(database)
        })?;
    let (url, folder) = (database.url(), tempfile::tempdir()?);
    let start = |name| Client::start(servers::stdio(name, url, folder.path())?);
    let compiled = Project::read(root)?.compile()?;
    let guarded = |name: &str| {
        compiled
            .tools
            .iter()
            .find(|tool| tool.spec().name == name)
            .expect("one of TOOLS")
            .sql()
    };

    let mut clients = NAMES.map(start).into_iter().collect::<Result<Vec<_>>>()?;
    ensure_same_figures(|index, call| clients[index].ask("tools/call", call))?;
    let two_rows = servers::call("two_rows");
    for client in &mut clients {
        client.throughput(&two_rows, 5000, IN_FLIGHT)?;
    }

    let mut table = Table::default();
    for round in 0..ROUNDS {
        for index in turns(round) {
            let (name, client) = (NAMES[index], &mut clients[index]);
            latencies(&mut table, name, |tool, calls| {
                client.latencies(&servers::call(tool), calls)
            })?;
            let unguarded = if name == NAMES[0] {
                "large_sum"
            } else {
                servers::UNGUARDED_SUM
            };
            let took = client.latencies(&servers::call(unguarded), 1)?[0];
            table.add(
                "Sum of 2 million rows, the peers unguarded, in ms",
                name,
                took,
            );
            let spaced = client.spaced_latencies(&two_rows, 200, PAUSE)?;
            table.add(
                "2 rows, 5 ms between calls: median in ms",
                name,
                quantile(&spaced, 0.5),
            );
            let writer = pgbench::Writer::start(url, folder.path())?;
            let busy = client.latencies(&two_rows, 4000)?;
            writer.stop()?;
            table.add(
                "2 rows, beside 500 commits a second: median in ms",
                name,
                quantile(&busy, 0.5),
            );
            let (_, cpu) = client.throughput(&two_rows, 5000, 1)?;
            table.add("2 rows, one at a time: server CPU in ms a call", name, cpu);
            let (rate, cpu) = client.throughput(&two_rows, 15_000, IN_FLIGHT)?;
            table.add("2 rows, 16 in flight: calls a second", name, rate);
            table.add("2 rows, 16 in flight: server CPU in ms a call", name, cpu);

            let started = Instant::now();
            let mut fresh = start(name)?;
            table.add(
                "Spawn to `tools/list`, in ms",
                name,
                started.elapsed().as_secs_f64() * 1e3,
            );
            fresh.latencies(&two_rows, 500)?;
            table.add(
                "Resident memory after 500 calls, in MB",
                name,
                fresh.server.resident_mb()?,
            );
            if let Some(mut command) = servers::one_call(name, url, folder.path())? {
                let started = Instant::now();
                let output = command.output()?;
                let took = started.elapsed().as_secs_f64() * 1e3;
                ensure!(
                    String::from_utf8_lossy(&output.stdout).contains("north"),
                    "{output:?}"
                );
                table.add("One call from the command line, in ms", name, took);
            }
        }
        latencies(&mut table, COLUMNS[3], |tool, calls| {
            pgbench::latencies(url, &servers::plain_sql(tool)?, calls)
        })?;
        latencies(&mut table, COLUMNS[4], |tool, calls| {
            pgbench::latencies(url, guarded(tool), calls)
        })?;
    }
    drop(clients);
    over_http(&mut table, url, folder.path())?;
    let mut far = Table::default();
    distant::measure(&mut far, &server, url)?;
    far.print();
    println!();
    table.print();
    Ok(())
}
