//! `pgbench`: what PostgreSQL alone takes, and a writer beside the servers.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process::Process;

/// The milliseconds that each of `calls` runs of `sql` took.
pub fn latencies(url: &str, sql: &str, calls: usize) -> Result<Vec<f64>> {
    let folder = tempfile::tempdir()?;

    fs::write(folder.path().join("script"), sql.replace("$1", ":region"))?;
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

/// Commits 500 transactions a second until it is dropped, so that no drift check finds the database as it was.
pub struct Writer(Process);

impl Writer {
    pub fn start(url: &str, folder: &Path) -> Result<Self> {
        let script = folder.join("writer.sql");
        fs::write(&script, "SELECT pg_current_xact_id()")?;
        let mut pgbench = Command::new("pgbench");
        pgbench.args(["-n", "-M", "prepared", "-R", "500", "-T", "600", "-f"]);
        Process::start(pgbench.arg(script).arg(url).stdout(Stdio::null())).map(Self)
    }

    pub fn stop(mut self) -> Result<()> {
        ensure!(self.0.0.try_wait()?.is_none(), "the writer ended early");
        Ok(())
    }
}
