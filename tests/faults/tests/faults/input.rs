//! A client that sends nonsense, or too much.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::rig::{Gateway, eventually, failure, request, rows};
use crate::site;

#[test]
fn nonsense_is_refused_and_the_session_goes_on() {
    let mut gateway = site().gateway();
    gateway.assert_works();
    let before = gateway.resident_kib();
    for (line, code) in [
        ("{\"jsonrpc\":".to_owned(), -32700),
        ("[]".to_owned(), -32600),
        ("x".repeat(100 << 20), -32600),
    ] {
        gateway.send(&line);
        assert_eq!(gateway.receive()["error"]["code"], code, "{line:.20}");
    }
    assert!(gateway.resident_kib() < before + (64 << 10));

    let deep = "[".repeat(100_000) + &"]".repeat(100_000);
    gateway.send(
        request(0, "share", json!({"n": "DEEP"}))
            .to_string()
            .replace("\"DEEP\"", &deep),
    );
    failure(&gateway.receive(), "Invalid arguments");
    failure(
        &gateway.call("share", json!({"n": "1".repeat(2 << 20)})),
        "larger than",
    );
    gateway.assert_works();
}

#[test]
fn the_queue_is_bounded() {
    let site = site();
    let mut gateway = site.gateway();
    for _ in 0..300 {
        gateway.begin("slow", json!({"seconds": 60}));
    }
    for _ in 256..300 {
        failure(&gateway.receive(), "Too many calls");
    }
    site.await_sleepers(11);
    gateway.signal("TERM");
    gateway.rest();
    gateway.await_clean_exit();
    site.await_sleepers(0);
    assert_eq!(gateway.audit().count(), 300);
}

#[test]
fn a_client_that_floods_and_does_not_read_is_made_to_wait() {
    const CALLS: u64 = 10_000;
    let mut gateway = site().gateway();
    let (mut input, sent) = (gateway.input.take().unwrap(), Arc::new(AtomicU64::new(0)));
    let flood = thread::spawn({
        let sent = Arc::clone(&sent);
        move || {
            for id in 100..100 + CALLS {
                let line = format!("{}\n", request(id, "share", json!({})));
                input.write_all(line.as_bytes()).unwrap();
                sent.fetch_add(1, SeqCst);
            }
            input
        }
    });
    eventually("the flood stalls", || {
        let before = sent.load(SeqCst);
        thread::sleep(Duration::from_millis(300));
        before > 0 && before == sent.load(SeqCst)
    });
    assert!(sent.load(SeqCst) < CALLS / 2);
    for _ in 0..CALLS {
        failure(&gateway.receive(), "Invalid arguments");
    }
    gateway.input = Some(flood.join().unwrap());
    gateway.assert_works();
}

#[test]
fn the_rate_limit_applies_and_lifts() {
    let mut gateway = Gateway::start(&site().url, &[("TALLYGATE_RATE_LIMIT", "5")]);
    let started = Instant::now();
    for _ in 0..200 {
        gateway.begin("slow", json!({}));
    }
    let replies = (0..200).map(|_| gateway.receive());
    let (served, refused): (Vec<_>, Vec<_>) =
        replies.partition(|reply| reply["result"]["isError"] == false);
    let allowed = 5 + 5 * (started.elapsed().as_secs() as usize + 1);
    assert!((5..=allowed).contains(&served.len()), "{}", served.len());
    refused
        .iter()
        .for_each(|reply| failure(reply, "rate limit"));
    thread::sleep(Duration::from_millis(250));
    rows(&gateway.call("slow", json!({})));
}
