//! A built gateway on a bad day, against real PostgreSQL.
#![cfg(unix)]

mod answers;
mod databases;
mod input;
mod limits;
mod network;
mod outages;
mod reuse;
#[path = "../rig/mod.rs"]
mod rig;

use std::sync::LazyLock;

use serde_json::json;
use tallygate_cli::throwaway::Server;

use rig::{Gateway, Site, eventually, failure, promises, rows, with_port};

static SERVER: LazyLock<Server> = LazyLock::new(rig::server);

fn site() -> Site {
    Site::on(&SERVER)
}

#[test]
fn the_limits_hold() {
    promises::the_limits_hold(&site());
}

#[test]
fn every_way_out_stops_the_query() {
    let site = site();
    promises::every_way_out_stops_the_query(&site);
    eventually("no connection is left", || site.connections() == 0);
}

#[test]
fn drift_stops_only_the_tools_that_it_affects() {
    promises::drift_stops_only_the_tools_that_it_affects(&site());
}

#[test]
fn a_killed_backend_costs_no_call() {
    promises::a_killed_backend_costs_no_call(&site());
}

#[test]
fn a_replica_keeps_the_same_promises() {
    let primary = rig::server();
    let site = Site::on(&primary);
    let replica = primary.replica().unwrap();
    let mut site = site.through(replica.port().unwrap());
    site.serving = with_port(&site.primary, replica.port().unwrap());
    assert_eq!(
        Site::ask(&site.url, "SELECT pg_is_in_recovery()::text"),
        "true"
    );
    promises::the_limits_hold(&site);
    promises::every_way_out_stops_the_query(&site);
    promises::drift_stops_only_the_tools_that_it_affects(&site);
}

#[cfg(target_os = "linux")]
#[test]
fn the_query_of_a_killed_gateway_stops() {
    let site = site();
    let mut gateway = site.gateway();
    gateway.begin("slow", json!({"seconds": 60}));
    site.await_sleepers(1);
    gateway.signal("KILL");
    site.await_sleepers(0);
}

#[test]
fn a_long_call_sends_progress_only_when_asked() {
    let site = site();
    let mut gateway = site.gateway();
    gateway.begin("slow", json!({"seconds": 60}));
    let mut asking = rig::request(99, "slow", json!({"seconds": 60}));
    asking["params"]["_meta"] = json!({"progressToken": "mine"});
    gateway.send(asking);
    for beat in [1.0, 2.0] {
        let message = gateway.receive();
        assert_eq!(message["method"], "notifications/progress");
        assert_eq!(message["params"]["progressToken"], "mine");
        assert_eq!(message["params"]["progress"].as_f64(), Some(beat));
    }
}

#[test]
fn a_missing_privilege_points_at_the_doctor() {
    let site = site();
    site.change("CREATE ROLE clerk LOGIN PASSWORD 'pw'; GRANT SELECT ON listed_stores TO clerk");
    let url = format!("{}&user=clerk&password=pw", site.url);
    let mut gateway = Gateway::start(&url, &[]);
    failure(
        &gateway.call("revenue", json!({})),
        "other arguments will not help",
    );
    gateway.await_log("lacks a privilege; run `gateway doctor`");
    assert_eq!(
        rows(&gateway.call("listed", json!({}))),
        json!([{"stores": 2}])
    );
    let (passed, report) = rig::doctor(&url);
    assert!(
        !passed && report.contains("revenue reads what the role may not"),
        "{report}"
    );
}

#[test]
fn the_doctor_sees_beneath_a_security_invoker_view() {
    let site = site();
    site.change(
        "CREATE ROLE invoker LOGIN PASSWORD 'invoker'; GRANT SELECT ON listed_stores TO invoker;
         ALTER VIEW open_stores SET (security_invoker)",
    );
    let url = format!("{}&user=invoker&password=invoker", site.url);
    let complaint = || {
        let mut doctor = std::process::Command::new(env!("CARGO_BIN_EXE_faults-gateway"));
        let report = doctor.args(["doctor", "--database-url", &url]).output();
        let report = String::from_utf8(report.unwrap().stdout).unwrap();
        assert!(report.contains("as invoker"), "{report}");
        let (_, rest) = report.split_once("privileges: listed reads what")?;
        Some(rest.lines().nth(1)?.trim().to_owned())
    };
    let grant = r#"GRANT SELECT ("id") ON "public"."stores" TO "invoker";"#;
    assert_eq!(complaint(), Some(format!("fix: {grant}")));
    site.change(grant);
    assert_eq!(complaint(), None);
}
