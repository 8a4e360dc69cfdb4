//! What PostgreSQL alone takes, by `pgbench -M prepared`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// The milliseconds that each of `calls` runs of `sql` took.
pub fn latencies(url: &str, sql: &str, calls: usize) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;
    // pgbench would take the colon of a column's alias for a variable's.
    fs::write(
        folder.path().join("script"),
        sql.replace("$1", ":region").replace("?: _", ""),
    )?;
    let mut pgbench = Command::new("pgbench");
    pgbench.args([
        "-n",
        "-M",
        "prepared",
        "-f",
        "script",
        "-D",
        "region=east",
        "--log",
        "-t",
        &calls.to_string(),
        url,
    ]);
    let output = pgbench
        .current_dir(&folder)
        .output()
        .context("cannot run pgbench")?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let mut files = fs::read_dir(&folder)?.flatten();
    let log = files
        .find(|file| file.file_name() != "script")
        .context("pgbench wrote no log")?;
    let microseconds =
        |line: &str| Ok(line.split(' ').nth(2).context("no time")?.parse::<f64>()? / 1e3);
    fs::read_to_string(log.path())?
        .lines()
        .map(microseconds)
        .collect()
}
