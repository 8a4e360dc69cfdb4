//! An MCP client for stdio that does as little as it can, so that the servers are what is measured.

use std::io::{BufRead, BufReader, Write};
use std::process::{ChildStdin, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::process::Process;

pub const HELLO: &str = r#"{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"0"}}"#;
pub const INITIALIZED: &str = "{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n";

pub fn request(id: u64, method: &str, params: &str) -> String {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n")
}

/// The result in a reply, which must be no error.
pub fn result(reply: &[u8]) -> Result<Value> {
    let mut reply: Value = serde_json::from_slice(reply)?;
    ensure!(
        reply["result"].is_object() && reply["result"]["isError"] != true,
        "{reply}"
    );
    Ok(reply["result"].take())
}

/// A reply of another length than the good one, its id aside, is an error that would flatter the server.
pub fn ensure_like(reply: &[u8], good: usize) -> Result<()> {
    ensure!(
        reply.len().abs_diff(good) < 8,
        "{}",
        String::from_utf8_lossy(reply)
    );
    Ok(())
}

pub struct Client {
    pub server: Process,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
    line: Vec<u8>,
    id: u64,
}

impl Client {
    /// Returns once the server has listed its tools.
    pub fn start(mut command: Command) -> Result<Self> {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut server = Process::start(&mut command)?;
        let (input, output) = (server.0.stdin.take())
            .zip(server.0.stdout.take())
            .expect("both are piped");
        let mut client = Self {
            server,
            input,
            output: BufReader::with_capacity(1 << 20, output),
            line: Vec::new(),
            id: 0,
        };
        client.ask("initialize", HELLO)?;
        client.input.write_all(INITIALIZED.as_bytes())?;
        client.ask("tools/list", "{}")?;
        Ok(client)
    }

    fn send(&mut self, method: &str, params: &str) -> Result<()> {
        self.id += 1;
        let line = request(self.id, method, params);
        Ok(self.input.write_all(line.as_bytes())?)
    }

    fn receive(&mut self) -> Result<()> {
        self.line.clear();
        ensure!(
            self.output.read_until(b'\n', &mut self.line)? > 0,
            "the server ended"
        );
        Ok(())
    }

    pub fn ask(&mut self, method: &str, params: &str) -> Result<Value> {
        self.send(method, params)?;
        self.receive()?;
        result(&self.line)
    }

    /// The milliseconds of one call.
    pub fn timed(&mut self, params: &str) -> Result<f64> {
        let started = Instant::now();
        self.ask("tools/call", params)?;
        Ok(started.elapsed().as_secs_f64() * 1e3)
    }

    fn receive_like(&mut self, good: usize) -> Result<()> {
        self.receive()?;
        ensure_like(&self.line, good)
    }

    /// The milliseconds that each of `calls` took, one after the other.
    pub fn latencies(&mut self, params: &str, calls: usize) -> Result<Vec<f64>> {
        self.spaced_latencies(params, calls, Duration::ZERO)
    }

    pub fn spaced_latencies(
        &mut self,
        params: &str,
        calls: usize,
        pause: Duration,
    ) -> Result<Vec<f64>> {
        self.ask("tools/call", params)?;
        let good = self.line.len();
        let timed = |_| {
            std::thread::sleep(pause);
            let started = Instant::now();
            self.send("tools/call", params)?;
            self.receive_like(good)?;
            Ok(started.elapsed().as_secs_f64() * 1e3)
        };
        (0..calls).map(timed).collect()
    }

    /// Calls a second, and the server's milliseconds of CPU for each.
    pub fn throughput(
        &mut self,
        params: &str,
        calls: usize,
        in_flight: usize,
    ) -> Result<(f64, f64)> {
        self.ask("tools/call", params)?;
        let (good, cpu, started) = (self.line.len(), self.server.cpu_ms()?, Instant::now());
        for step in 0..calls + in_flight {
            if step >= in_flight {
                self.receive_like(good)?;
            }
            if step < calls {
                self.send("tools/call", params)?;
            }
        }
        Ok((
            calls as f64 / started.elapsed().as_secs_f64(),
            (self.server.cpu_ms()? - cpu) / calls as f64,
        ))
    }
}
