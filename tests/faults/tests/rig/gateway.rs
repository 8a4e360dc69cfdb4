//! The built gateway, spoken to in raw lines so that a test can send anything.

use std::io::{BufRead, BufReader, Write};
use std::ops::{Deref, DerefMut};
use std::process::ChildStdin;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread;

use serde_json::{Value, json};

use super::{PATIENCE, Process};

pub struct Gateway {
    process: Process,
    pub input: Option<ChildStdin>,
    messages: Receiver<Value>,
    sent: u64,
}

impl Deref for Gateway {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Gateway {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}

pub fn request(id: u64, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

#[track_caller]
pub fn rows(reply: &Value) -> Value {
    assert_eq!(reply["result"]["isError"], false, "{reply}");
    reply["result"]["structuredContent"]["rows"].clone()
}

/// Asserts that the call failed, with `words` in its message.
#[track_caller]
pub fn failure(reply: &Value, words: &str) {
    assert_eq!(reply["result"]["isError"], true, "{reply}");
    let text = reply["result"]["content"][0]["text"].as_str().unwrap();
    assert!(text.contains(words), "{text}");
}

impl Gateway {
    pub fn start(url: &str, settings: &[(&str, &str)]) -> Self {
        let mut process = Process::start(url, &[], settings);
        // With no room, a test that does not receive is a client that does not read.
        let (sender, messages) = sync_channel(0);
        let lines = BufReader::new(process.child.stdout.take().unwrap()).lines();
        thread::spawn(move || {
            // Killing the gateway may cut its last line short.
            let mut messages = lines.map_while(|line| serde_json::from_str(&line.ok()?).ok());
            messages.try_for_each(|message: Value| sender.send(message))
        });
        let input = process.child.stdin.take();
        let mut gateway = Self {
            process,
            input,
            messages,
            sent: 0,
        };
        let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
        gateway.ask("initialize", hello);
        gateway.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        gateway
    }

    pub fn send(&mut self, line: impl ToString) {
        let line = line.to_string() + "\n";
        self.input
            .as_mut()
            .unwrap()
            .write_all(line.as_bytes())
            .unwrap();
    }

    #[track_caller]
    pub fn receive(&self) -> Value {
        self.messages.recv_timeout(PATIENCE).expect("a message")
    }

    /// Whatever else it says before it ends.
    pub fn rest(&self) -> Vec<Value> {
        std::iter::from_fn(|| self.messages.recv_timeout(PATIENCE).ok()).collect()
    }

    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        self.send(json!({"jsonrpc": "2.0", "id": self.sent, "method": method, "params": params}));
        let reply = self.receive();
        assert_eq!(reply["id"], self.sent, "{reply}");
        reply
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// Sends a call without waiting, and gives its id.
    pub fn begin(&mut self, tool: &str, arguments: Value) -> u64 {
        self.sent += 1;
        self.send(request(self.sent, tool, arguments));
        self.sent
    }

    #[track_caller]
    pub fn assert_works(&mut self) {
        assert_eq!(
            rows(&self.call("revenue", json!({}))),
            json!([{"region": "east", "revenue": "25.00"}, {"region": "west", "revenue": "50.00"}])
        );
    }
}
