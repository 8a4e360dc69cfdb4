//! One caller cannot starve the others, and the metrics show the load.

use std::io::Read;

use serde_json::json;

use crate::rig::{eventually, failure, rows};
use crate::served::{Response, Served, Tokens};
use crate::site;

#[test]
fn each_caller_has_a_rate_of_their_own() {
    let tokens = Tokens::new();
    let [greedy, other] = ["greedy", "other"].map(|name| tokens.add(name));
    let served = Served::start(&site(), &["--tokens", &tokens.path, "--rate-limit", "1"]);
    let reply = || served.call(&greedy, "revenue").json();
    eventually("its calls are limited", || {
        reply()["result"]["isError"] == true
    });
    served.assert_works(&other, "revenue");
    assert!(served.audited("outcome").contains(&json!("rate_limited")));

    // A flood is then turned away before it reaches the audit log.
    let status = || served.call(&greedy, "revenue").status;
    assert!((0..2000).any(|_| status() == 429));
    assert_eq!(served.ask(&other, "tools/list", json!({})).status, 200);
}

#[test]
fn each_caller_has_an_answer_limit_of_their_own_and_all_get_the_held_answers() {
    let (site, tokens) = (site(), Tokens::new());
    let [greedy, other] = ["greedy", "other"].map(|name| tokens.add(name));
    let served = Served::start(&site, &["--tokens", &tokens.path, "--answer-limit", "2"]);
    let begin =
        |caller, seconds: f64| served.begin(caller, "slow_pay", json!({"seconds": seconds}));
    let call = |caller, seconds| Response::read(begin(caller, seconds)).json();
    let held = call(&greedy, 0.0);
    rows(&call(&greedy, 0.001));
    failure(&call(&greedy, 0.002), "answer limit");
    assert_eq!(call(&other, 0.0), held);

    // A caller with no answer left may still share another's statement.
    let running = begin(&other, 2.0);
    site.await_sleepers(1);
    assert_eq!(
        rows(&call(&greedy, 2.0)),
        rows(&Response::read(running).json())
    );
    rows(&call(&other, 0.002));
    failure(&call(&other, 0.003), "answer limit");

    let metrics = served.send("GET /metrics", &other, "").body;
    let line = r#"tallygate_calls_total{tool="slow_pay",outcome="answer_limit"} 2"#;
    assert!(metrics.contains(line), "{metrics}");
    let refused = served.process.audit();
    let refused = refused.filter(|line| line["outcome"] == "answer_limit");
    let callers: Vec<_> = refused.map(|line| line["caller"].clone()).collect();
    assert_eq!(callers, ["greedy", "other"]);
}

#[test]
fn slow_calls_of_one_caller_leave_the_database_to_the_rest() {
    let (site, tokens) = (site(), Tokens::new());
    let [greedy, other] = ["greedy", "other"].map(|name| tokens.add(name));
    let served = Served::with(&site, &tokens);
    let slow = || served.begin(&greedy, "slow", json!({"seconds": 25}));
    let metrics = || served.send("GET /metrics", &other, "").body;
    let mut calls: Vec<_> = (0..127).map(|_| slow()).collect();
    site.await_sleepers(8);
    // Another caller's same call does not wait for this one's turn.
    calls.push(served.begin(&greedy, "cached", json!({})));
    eventually("all are in", || {
        metrics().contains("calls_in_progress 128\n")
    });
    failure(&Response::read(slow()).json(), "Too many calls");
    served.assert_works(&other, "revenue");
    assert_eq!(
        served.call(&other, "cached").json()["result"]["isError"],
        false
    );

    let text = metrics();
    for line in [
        r#"tallygate_calls_total{tool="revenue",outcome="ok"} 1"#,
        r#"tallygate_calls_total{tool="slow",outcome="busy"} 1"#,
        r#"tallygate_call_duration_seconds_count{tool="revenue"} 1"#,
        "tallygate_pool_connections 9",
        "tallygate_pool_idle_connections 1",
    ] {
        assert!(text.lines().any(|own| own == line), "{line} in {text}");
    }
    assert!(!text.contains("greedy"));
    drop(calls);
    site.await_sleepers(0);
}

/// Requests that lack their last byte. It returns once the server has begun on each.
fn unfinished(served: &Served, headers: &str, count: usize) -> Vec<std::net::TcpStream> {
    let whole = served.text(
        "POST /mcp",
        &format!("{headers}Expect: 100-continue\r\n"),
        "{}",
    );
    let begin = |_| {
        let mut stream = served.open(&whole[..whole.len() - 1]);
        stream.read_exact(&mut [0]).unwrap();
        stream
    };
    (0..count).map(begin).collect()
}

#[test]
fn unfinished_requests_of_one_caller_are_bounded() {
    let tokens = Tokens::new();
    let [greedy, other] = ["greedy", "other"].map(|name| tokens.add(name));
    let served = Served::with(&site(), &tokens);
    let _held = unfinished(&served, &greedy, 192);
    eventually("it is refused", || {
        served.call(&greedy, "revenue").status == 429
    });
    served.assert_works(&other, "revenue");
}

#[test]
fn a_reply_counts_against_its_caller_until_it_is_read_or_given_up() {
    let tokens = Tokens::new();
    let greedy = tokens.add("greedy --role audit");
    let served = Served::with(&site(), &tokens);
    let staying = greedy.clone() + "Connection: keep-alive\r\n";
    let page = json!({"jsonrpc": "2.0", "id": 1, "method": "resources/read", "params": {"uri": "ui://tallygate/restricted"}});
    // Far more than the sockets hold.
    let mut unread = served.open(
        &served
            .text("POST /mcp", &staying, &page.to_string())
            .repeat(300),
    );
    unread.read_exact(&mut [0]).unwrap();
    let status = || served.ask(&greedy, "ping", json!({})).status;
    let _held = unfinished(&served, &greedy, 191);
    eventually("it stays refused", || (0..50).all(|_| status() == 429));
    drop(unread);
    eventually("it is let in", || status() == 200);
}

#[test]
fn the_wait_for_a_turn_counts_against_the_time_limit() {
    let (site, tokens) = (site(), Tokens::new());
    let greedy = tokens.add("greedy --role audit");
    let served = Served::with(&site, &tokens);
    served.assert_works(&greedy, "restricted");
    let slow = |()| served.begin(&greedy, "slow", json!({"seconds": 25}));
    let _calls = [(); 8].map(slow);
    site.await_sleepers(8);
    failure(&served.call(&greedy, "hurried").json(), "time limit");
    // A result that is kept needs no turn.
    served.assert_works(&greedy, "restricted");
    site.await_sleepers(8);
}
