//! Requests and connections: exact values, limits, hanging up and stopping.

use std::io::Read;
use std::net::TcpStream;

use serde_json::json;

use crate::rig::{Site, eventually, rows};
use crate::served::{Response, Served, Tokens};
use crate::site;

fn serve(site: &Site) -> (Served, String, Tokens) {
    let tokens = Tokens::new();
    let token = tokens.add("caller");
    (Served::with(site, &tokens), token, tokens)
}

#[test]
fn every_digit_passes_both_ways_with_progress_or_without() {
    let (served, token, _file) = serve(&site());
    let value = r#"[123456789012345678901234567890.10,{"structuredContent":{}}]"#;
    for (seconds, meta) in [(0., "{}"), (1.3, r#"{"progressToken":7}"#)] {
        let message = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"echo","_meta":{meta},
            "arguments":{{"value":{value},"seconds":{seconds}}}}}}}"#
        );
        let Response { head, body, .. } = served.send("POST /mcp", &token, &message);
        let structured = format!(r#""structuredContent":{{"rows":[{{"value":{value},"#);
        assert!(body.contains(&structured), "{body}");
        assert_eq!(body.contains("notifications/progress"), seconds > 1.);
        assert!(!head.contains("mcp-session-id"));
    }
}

#[test]
fn what_is_malformed_or_too_large_is_refused() {
    let (served, token, _file) = serve(&site());
    let deep = "[".repeat(100_000);
    for (target, body, status, words) in [
        ("POST /mcp", "{", 400, "-32700"),
        ("POST /mcp", "", 400, "-32700"),
        ("POST /mcp", "[]", 400, "-32600"),
        ("POST /mcp", &deep, 400, "error"),
        ("POST /mcp", &" ".repeat((1 << 20) + 1), 413, "larger than"),
        ("GET /mcp", "", 405, "method"),
        ("POST /", "", 404, "/mcp"),
    ] {
        served
            .send(target, &token, body)
            .assert_refused(status, words);
    }
    let endless = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\n{token}Transfer-Encoding: chunked\r\n\r\n{}",
        format!("1000\r\n{}\r\n", " ".repeat(4096)).repeat(260)
    );
    Response::read(served.open(&endless)).assert_refused(413, "larger than");
    served.assert_works(&token, "revenue");
}

#[test]
fn slow_clients_are_sent_away_and_slow_calls_are_not() {
    let (served, token, _file) = serve(&site());
    let whole = served.text("POST /mcp", &token, "{}");
    let call = served.begin(&token, "slow", json!({"seconds": 10.5}));
    let [silent, headless, bodiless] =
        [0, 20, whole.len() - 1].map(|end| served.open(&whole[..end]));
    for mut stream in [silent, headless] {
        assert_eq!(stream.read(&mut [0]).unwrap(), 0);
    }
    Response::read(bodiless).assert_refused(408, "in time");
    assert_eq!(rows(&Response::read(call).json())[0]["done"], true);
}

#[test]
fn hanging_up_stops_the_query() {
    let site = site();
    let (served, token, _file) = serve(&site);
    let plain = served.begin(&token, "slow", json!({"seconds": 25}));
    let params =
        json!({"name": "slow", "arguments": {"seconds": 25}, "_meta": {"progressToken": 1}});
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    let mut streamed = served.open(&served.text("POST /mcp", &token, &message.to_string()));
    streamed.read_exact(&mut [0]).unwrap();
    site.await_sleepers(2);
    drop((plain, streamed));
    site.await_sleepers(0);
    assert_eq!(served.audited("outcome"), ["cancelled"; 2]);
}

#[test]
fn on_sigterm_calls_in_progress_finish_and_no_new_one_starts() {
    let site = site();
    let (mut served, token, _file) = serve(&site);
    served.process.signal("HUP");
    served.assert_works(&token, "revenue");
    let staying = token + "Connection: keep-alive\r\n";
    let mut idle = served.begin(&staying, "revenue", json!({}));
    idle.read_exact(&mut [0]).unwrap();
    let call = served.begin(&staying, "slow", json!({"seconds": 2}));
    site.await_sleepers(1);
    served.process.signal("TERM");
    eventually("it stops listening", || {
        TcpStream::connect(&served.address).is_err()
    });
    assert_eq!(rows(&Response::read(call).json())[0]["done"], true);
    served.process.await_clean_exit();
    assert_eq!(served.audited("outcome"), ["ok"; 3]);
    assert!(!served.process.log().contains("cancelled"));
}

#[test]
fn a_client_may_accept_anything() {
    let tokens = Tokens::new();
    let caller = tokens.add("caller");
    let served = Served::with(&site(), &tokens);
    let list = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).to_string();
    let request = served.text("POST /mcp", &caller, &list);
    let accepting = |header| {
        let usual = "Accept: application/json, text/event-stream\r\n";
        crate::served::Response::read(served.open(&request.replace(usual, header)))
    };
    for header in ["Accept: */*\r\n", ""] {
        let tool = &accepting(header).json()["result"]["tools"][0];
        assert_eq!(tool["_meta"]["anthropic/maxResultSizeChars"], 140_000);
    }
    assert_eq!(accepting("Accept: text/html\r\n").status, 406);
}
