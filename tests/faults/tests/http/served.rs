//! `gateway serve`, spoken to in raw HTTP so that a test can send anything.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Output;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{PATIENCE, Process, Site, command, eventually, request};

pub struct Tokens {
    pub path: String,
    _folder: TempDir,
}

impl Tokens {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self {
            path: format!("{}/tokens", folder.path().display()),
            _folder: folder,
        }
    }

    pub fn run(&self, arguments: &str) -> Output {
        let mut token = command("");
        token.arg("token").args(arguments.split(' '));
        token.args(["--tokens", &self.path]).output().unwrap()
    }

    /// The header that carries the new token.
    pub fn add(&self, arguments: &str) -> String {
        let output = self.run(&format!("add {arguments}"));
        assert!(output.status.success(), "{output:?}");
        bearer(str::from_utf8(&output.stdout).unwrap().trim_end())
    }
}

pub fn bearer(token: &str) -> String {
    format!("Authorization: Bearer {token}\r\n")
}

#[derive(Debug)]
pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    pub body: String,
}

impl Response {
    #[track_caller]
    pub fn read(mut stream: TcpStream) -> Self {
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").expect("a response");
        Self {
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.to_owned(),
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{self:?}");
        serde_json::from_str(&self.body).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, words: &str) {
        assert!(
            self.status == status && self.body.contains(words),
            "{self:?}"
        );
    }
}

pub struct Served {
    pub process: Process,
    pub address: String,
}

impl Served {
    pub fn start(site: &Site, flags: &[&str]) -> Self {
        let arguments = [&["serve", "--http", "127.0.0.1:0"], flags].concat();
        let process = Process::start(&site.url, &arguments, &[("TALLYGATE_ROLES", "finance")]);
        let address = || {
            let log = process.log();
            let (_, rest) = log.split_once("listening on http://")?;
            Some(rest.split_once("/mcp")?.0.to_owned())
        };
        eventually("it listens", || address().is_some());
        Self {
            address: address().unwrap(),
            process,
        }
    }

    pub fn with(site: &Site, tokens: &Tokens) -> Self {
        Self::start(site, &["--tokens", &tokens.path])
    }

    pub fn open(&self, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        stream.write_all(text.as_bytes()).unwrap();
        stream
    }

    /// `headers` end in CRLF, and may replace `Host` and `Connection`.
    pub fn text(&self, target: &str, headers: &str, body: &str) -> String {
        let mut text = format!(
            "{target} HTTP/1.1\r\n{headers}Content-Length: {}\r\nContent-Type: application/json\r\n\
             Accept: application/json, text/event-stream\r\n",
            body.len()
        );
        for (name, value) in [("Host:", &*self.address), ("Connection:", "close")] {
            text.extend((!headers.contains(name)).then(|| format!("{name} {value}\r\n")));
        }
        text + "\r\n" + body
    }

    #[track_caller]
    pub fn send(&self, target: &str, headers: &str, body: &str) -> Response {
        Response::read(self.open(&self.text(target, headers, body)))
    }

    #[track_caller]
    pub fn ask(&self, headers: &str, method: &str, params: Value) -> Response {
        let message = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        self.send("POST /mcp", headers, &message.to_string())
    }

    pub fn begin(&self, headers: &str, tool: &str, arguments: Value) -> TcpStream {
        let message = request(1, tool, arguments).to_string();
        self.open(&self.text("POST /mcp", headers, &message))
    }

    #[track_caller]
    pub fn call(&self, headers: &str, tool: &str) -> Response {
        Response::read(self.begin(headers, tool, json!({})))
    }

    #[track_caller]
    pub fn assert_works(&self, headers: &str, tool: &str) {
        let rows = crate::rig::rows(&self.call(headers, tool).json());
        assert_eq!(rows[1], json!({"region": "west", "revenue": "50.00"}));
    }

    /// A field of each audit line.
    pub fn audited(&self, field: &str) -> Vec<Value> {
        let lines = self.process.audit();
        lines.map(|line| line[field].clone()).collect()
    }
}
