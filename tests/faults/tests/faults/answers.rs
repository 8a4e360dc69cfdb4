//! An approximate tool's held answers, and the limit on its fresh ones.

use serde_json::{Value, json};

use crate::rig::{Gateway, Site, command, eventually, failure, rows};
use crate::site;

fn limited(url: &str, answers: &str) -> Gateway {
    Gateway::start(url, &[("TALLYGATE_ANSWER_LIMIT", answers)])
}

/// Everyone was hired long before, so each `year` asks the same thing in other words.
fn pay(gateway: &mut Gateway, year: u32) -> Value {
    gateway.call("pay", json!({"before": format!("{year}-01-01")}))
}

fn audited(gateway: &Gateway, field: &str) -> Vec<Value> {
    gateway.audit().map(|line| line[field].clone()).collect()
}

#[test]
fn an_answer_is_within_its_margin_and_held_while_the_rows_change() {
    let site = site();
    let mut gateway = site.gateway();
    let first = gateway.call("pay", json!({}));
    let teams = rows(&first);
    assert_eq!(teams.as_array().unwrap().len(), 20);
    for row in teams.as_array().unwrap() {
        assert_eq!(row["people"], 50);
        let [pay, margin] =
            ["about", "margin"].map(|part| row["pay"][part].as_str().unwrap().parse::<f64>());
        assert_eq!(margin, Ok(7800.0));
        assert!((pay.unwrap() - 60_000.0).abs() <= 7800.0, "{row}");
        assert_eq!(row["sick"]["margin"], 5);
        assert!((10..=20).contains(&row["sick"]["about"].as_i64().unwrap()));
    }
    let result = &first["result"]["structuredContent"];
    assert!(result["computed_at"].is_string() && result["note"].is_string());

    assert_ne!(rows(&pay(&mut gateway, 2031)), teams);
    site.change("INSERT INTO staff VALUES (0, 1, NULL, '2026-01-01', 90000, true)");
    for same in [
        json!({"before": null}),
        json!({"before": "2030-01-01T00:00"}),
    ] {
        assert_eq!(gateway.call("pay", same)["result"], first["result"]);
    }
    gateway.assert_works();
    let marks = |field| Vec::from_iter(audited(&gateway, field).iter().map(|mark| mark == true));
    assert_eq!(marks("approximate"), [true, true, true, true, false]);
    assert_eq!(marks("cached"), [false, false, true, true, false]);
}

#[test]
fn the_hundred_and_first_fresh_answer_is_refused_unless_the_limit_is_off() {
    let site = site();
    let mut gateway = site.gateway();
    let mut unlimited = limited(&site.url, "0");
    for year in 2100..2200 {
        rows(&pay(&mut gateway, year));
        rows(&pay(&mut unlimited, year));
    }
    rows(&pay(&mut unlimited, 2200));
    let refusal = pay(&mut gateway, 2200);
    failure(&refusal, "100 fresh answers");
    failure(&refusal, "Ask again at 2");
    let line = gateway.audit().last().unwrap();
    assert!(line["outcome"] == "answer_limit" && line["approximate"].is_null());

    // A held answer, another approximate tool and an exact one all still work.
    rows(&pay(&mut gateway, 2100));
    rows(&gateway.call("slow_pay", json!({})));
    gateway.assert_works();
}

#[test]
fn calls_in_progress_cannot_pass_the_limit_and_those_that_share_a_statement_cost_one() {
    let site = site();
    let mut gateway = limited(&site.url, "3");
    for _ in 0..10 {
        gateway.begin("slow_pay", json!({"seconds": 0.3}));
    }
    let shared = [(); 10].map(|()| rows(&gateway.receive()));
    assert!(shared.iter().all(|rows| *rows == shared[0]));
    for parts in 2..12 {
        gateway.begin("slow_pay", json!({"seconds": 0.3, "parts": parts}));
    }
    let replies = [(); 10].map(|()| gateway.receive());
    let answered = replies.iter().filter(|it| it["result"]["isError"] == false);
    assert_eq!(answered.count(), 2);
}

#[test]
fn a_statement_that_fails_or_is_cancelled_costs_an_answer() {
    let site = site();
    let mut gateway = limited(&site.url, "2");
    failure(&gateway.call("slow_pay", json!({"parts": 0})), "failed");
    let id = gateway.begin("slow_pay", json!({"seconds": 20}));
    site.await_sleepers(1);
    gateway.send(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
    );
    eventually("it is audited", || gateway.audit().count() == 2);
    failure(&gateway.call("slow_pay", json!({})), "answer limit");
    assert_eq!(
        audited(&gateway, "outcome"),
        ["database_error", "cancelled", "answer_limit"]
    );
}

#[test]
fn a_call_that_starts_no_statement_costs_nothing() {
    let site = site();
    site.change("CREATE ROLE newcomer SUPERUSER PASSWORD 'pw'");
    let mut gateway = limited(&format!("{}&user=newcomer&password=pw", site.url), "1");
    failure(&gateway.call("pay", json!({"before": "soon"})), "Invalid");
    failure(&pay(&mut gateway, 2100), "unavailable");
    Site::ask(&site.primary, "ALTER ROLE newcomer LOGIN");
    rows(&pay(&mut gateway, 2100));
    failure(&pay(&mut gateway, 2101), "answer limit");
}

#[test]
fn call_prints_margins_and_refuses_a_limit_that_is_no_number() {
    let site = site();
    let call = |flag: &str| {
        let output = command(&site.url).args(["call", "pay", flag]).output();
        let output = output.unwrap();
        [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap())
    };
    let [table, _] = call("--format=table");
    assert!(
        table.contains(" ± 7800 ") && table.contains("\nNote: "),
        "{table}"
    );
    let [csv, note] = call("--format=csv");
    assert!(csv.starts_with("team,people,pay.about,pay.margin,sick.about,sick.margin\n1,50,"));
    assert!(csv.lines().count() == 21 && note.contains("Note: "));
    let [nothing, error] = call("--answer-limit=many");
    assert!(nothing.is_empty() && error.contains("TALLYGATE_ANSWER_LIMIT is \"many\""));
}
