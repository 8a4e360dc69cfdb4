//! Callers over HTTP, each with a token and a connection of its own, all on one thread.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use futures_util::future::try_join_all;
use http_body_util::{BodyExt, Full};
use hyper::Request;
use hyper::body::Bytes;
use hyper::client::conn::http1::{SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde_json::Value;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};

use crate::client::{HELLO, INITIALIZED, ensure_like, request, result};
use crate::process::Process;

pub struct Team {
    pub server: Process,
    address: SocketAddr,
    tokens: Vec<String>,
    runtime: Runtime,
}

pub struct Run {
    /// In milliseconds.
    pub latencies: Vec<f64>,
    /// Calls a second.
    pub rate: f64,
    /// The server's, for each call.
    pub cpu_ms: f64,
}

struct Caller {
    sender: SendRequest<Full<Bytes>>,
    headers: [(&'static str, String); 5],
}

impl Caller {
    async fn connect(address: SocketAddr, token: &str) -> Result<Self> {
        let stream = TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        let (sender, connection) = handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        let headers = [
            ("host", address.to_string()),
            ("authorization", format!("Bearer {token}")),
            ("accept", "application/json, text/event-stream".to_owned()),
            ("content-type", "application/json".to_owned()),
            ("mcp-protocol-version", "2025-06-18".to_owned()),
        ];
        let mut caller = Self { sender, headers };
        caller.post(request(0, "initialize", HELLO)).await?;
        caller.post(INITIALIZED.to_owned()).await?;
        Ok(caller)
    }

    async fn post(&mut self, message: String) -> Result<Bytes> {
        let mut request = Request::post("/mcp");
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        self.sender.ready().await?;
        let response = self.sender.send_request(request.body(message.into())?);
        let (head, body) = response.await?.into_parts();
        let body = body.collect().await?.to_bytes();
        ensure!(head.status.is_success(), "{}: {body:?}", head.status);
        Ok(body)
    }

    async fn call(&mut self, id: u64, params: &str) -> Result<Bytes> {
        self.post(request(id, "tools/call", params)).await
    }
}

/// The reply may be a stream of one event.
fn result_in(body: &[u8]) -> Result<Value> {
    let start = body.iter().position(|byte| *byte == b'{');
    result(&body[start.unwrap_or_default()..])
}

impl Team {
    /// `command` makes the server listen on a port.
    pub fn start(command: impl Fn(u16) -> Result<Command>, tokens: &[String]) -> Result<Self> {
        let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
        let mut command = command(address.port())?;
        let mut server = Process::start(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
        while std::net::TcpStream::connect(address).is_err() {
            ensure!(server.0.try_wait()?.is_none(), "{command:?} ended");
            std::thread::sleep(Duration::from_millis(20));
        }
        Ok(Self {
            server,
            address,
            tokens: tokens.to_vec(),
            runtime: Builder::new_current_thread().enable_all().build()?,
        })
    }

    pub fn ask(&self, params: &str) -> Result<Value> {
        self.runtime.block_on(async {
            let mut caller = Caller::connect(self.address, &self.tokens[0]).await?;
            result_in(&caller.call(1, params).await?)
        })
    }

    /// Each of `callers` makes `calls`, one after the other.
    pub fn run(&self, params: &str, callers: usize, calls: u64) -> Result<Run> {
        self.runtime.block_on(async {
            let tokens = self.tokens[..callers].iter();
            let connecting = tokens.map(|token| Caller::connect(self.address, token));
            let mut callers = try_join_all(connecting).await?;
            let good = callers[0].call(1, params).await?;
            result_in(&good)?;
            let (cpu, started) = (self.server.cpu_ms()?, Instant::now());
            let timed = async |mut caller: Caller| {
                let mut latencies = Vec::new();
                for id in 2..calls + 2 {
                    let started = Instant::now();
                    ensure_like(&caller.call(id, params).await?, good.len())?;
                    latencies.push(started.elapsed().as_secs_f64() * 1e3);
                }
                anyhow::Ok(latencies)
            };
            let latencies = try_join_all(callers.into_iter().map(timed)).await?.concat();
            let count = latencies.len() as f64;
            Ok(Run {
                latencies,
                rate: count / started.elapsed().as_secs_f64(),
                cpu_ms: (self.server.cpu_ms()? - cpu) / count,
            })
        })
    }
}
