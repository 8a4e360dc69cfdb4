//! The limits that the database's administrator has set, and a log that nobody reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::rig::{self, Gateway, Site, eventually, failure, request, rows};
use crate::site;

fn role(site: &Site, name: &str, more: &str) -> String {
    site.change(&format!(
        "CREATE ROLE {name} LOGIN PASSWORD 'pw' {more} IN ROLE pg_read_all_data"
    ));
    format!("{}&user={name}&password=pw", site.url)
}

#[test]
fn calls_wait_under_a_roles_connection_limit() {
    let site = site();
    let url = role(&site, "narrow", "CONNECTION LIMIT 3");
    // The first keeps two connections, which leaves one to the second.
    let [_first, second] = [(); 2].map(|()| {
        let mut gateway = Gateway::start(&url, &[]);
        for _ in 0..12 {
            gateway.begin("slow", json!({"seconds": 0.2}));
        }
        for _ in 0..12 {
            assert_eq!(rows(&gateway.receive()), json!([{"done": true}]));
        }
        gateway
    });
    second.await_log("CONNECTION LIMIT");
}

#[test]
fn under_that_limit_too_one_tool_leaves_a_connection_to_the_others() {
    let site = site();
    let mut gateway = Gateway::start(&role(&site, "crowded", "CONNECTION LIMIT 3"), &[]);
    gateway.assert_works();
    for _ in 0..12 {
        gateway.begin("slow", json!({"seconds": 25}));
    }
    site.await_sleepers(2);
    gateway.assert_works();
}

#[test]
fn a_time_limit_of_the_role_or_the_url_is_never_raised() {
    let site = site();
    let of_role = role(&site, "hasty", "");
    site.change("ALTER ROLE hasty SET statement_timeout = '2s'");
    for url in [
        of_role,
        format!("{}&options=-c%20statement_timeout%3D2000", site.url),
    ] {
        let mut gateway = Gateway::start(&url, &[]);
        let seen = rows(&gateway.call("setting", json!({"name": "statement_timeout"})));
        assert_eq!(seen, json!([{"value": "2s"}]));
        failure(
            &gateway.call("slow", json!({"seconds": 15})),
            "time limit of its own",
        );
        assert_eq!(gateway.audit().last().unwrap()["outcome"], "timeout");
    }
}

#[test]
fn one_tool_leaves_connections_to_the_others() {
    let site = site();
    let mut gateway = Gateway::start(&site.url, &[("TALLYGATE_MAX_CONNECTIONS", "5")]);
    for _ in 0..10 {
        gateway.begin("slow", json!({"seconds": 25}));
    }
    site.await_sleepers(3);
    gateway.assert_works();
    assert_eq!(site.connections(), 4);
}

#[test]
fn a_client_that_does_not_read_stderr_gets_pings_and_failures_and_can_stop_us() {
    let site = site();
    let mut command = rig::command(&site.url);
    command.env("TALLYGATE_RATE_LIMIT", "0");
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = piped.stderr(Stdio::piped()).spawn().unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut replies = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut ask = |message: Value| -> Value {
        writeln!(input, "{message}").unwrap();
        serde_json::from_str(&replies.next().unwrap().unwrap()).unwrap()
    };
    let hello = json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "0"}});
    ask(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello}));
    let arguments = json!({"region": "x".repeat(1000)});
    let mut calls = (1..1000).map(|id| (id, ask(request(id, "counted_stores", arguments.clone()))));
    let (refused, reply) = (calls.find(|(_, reply)| reply["result"]["isError"] == true)).unwrap();
    failure(&reply, "audit log cannot be written");
    let pong = ask(json!({"jsonrpc": "2.0", "id": "ping", "method": "ping"}));
    assert_eq!(pong["result"], json!({}));

    rig::signal(&child, "TERM");
    eventually("it stops", || child.try_wait().unwrap().is_some());
    let mut log = String::new();
    child.stderr.unwrap().read_to_string(&mut log).unwrap();
    assert_eq!(log.matches(r#""outcome":"ok""#).count() as u64, refused - 1);
}
