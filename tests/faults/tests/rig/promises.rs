//! What must hold by every route: directly, on a replica and through PgBouncer.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;
use std::time::Duration;

use serde_json::json;

use super::{Gateway, Network, Site, failure, rows};

/// After this long, the gateway reckons that a connection may have been dropped.
pub const PAUSE: Duration = Duration::from_millis(1200);

pub fn a_connection_that_was_dropped_in_silence_costs_no_call(site: Site) {
    let (network, site) = Network::before(site);
    let mut gateway = site.gateway();
    gateway.assert_works();
    sleep(PAUSE);
    let made = network.clients.lock().unwrap().len();
    network.forgotten.store(made, SeqCst);
    gateway.assert_works();
}

pub fn the_limits_hold(site: &Site) {
    let mut gateway = site.gateway();
    gateway.assert_works();
    for (name, value) in [
        ("transaction_read_only", "on"),
        ("statement_timeout", "31s"),
        ("TimeZone", "Asia/Tokyo"),
        ("application_name", "tallygate"),
    ] {
        let seen = rows(&gateway.call("setting", json!({"name": name})));
        assert_eq!(seen, json!([{"value": value}]), "{name}");
    }

    failure(
        &gateway.call("scribble", json!({"really": true})),
        "gateway doctor",
    );
    assert_eq!(gateway.audit().last().unwrap()["sqlstate"], "25006");
    assert_eq!(
        Site::ask(&site.primary, "SELECT count(*)::text FROM notes"),
        "0"
    );

    failure(
        &gateway.call("hurried", json!({"seconds": 60})),
        "time limit of 1s",
    );
    site.await_sleepers(0);
    gateway.assert_works();
}

pub fn every_way_out_stops_the_query(site: &Site) {
    let busy = || {
        let mut gateway = site.gateway();
        let id = gateway.begin("slow", json!({"seconds": 60}));
        site.await_sleepers(1);
        (gateway, id)
    };
    let stopped = |gateway: &Gateway| {
        site.await_sleepers(0);
        let slow = gateway.audit().filter(|line| line["tool"] == "slow");
        let outcomes: Vec<_> = slow.map(|line| line["outcome"].clone()).collect();
        assert_eq!(outcomes, ["cancelled"]);
        assert_eq!(gateway.log(), "");
    };

    let (mut gateway, id) = busy();
    // The slow call blocks no other.
    gateway.assert_works();
    gateway.send(
        json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}),
    );
    stopped(&gateway);
    gateway.assert_works();

    let (mut gateway, _) = busy();
    gateway.input = None;
    gateway.await_clean_exit();
    stopped(&gateway);

    let (mut gateway, _) = busy();
    gateway.signal("TERM");
    gateway.await_clean_exit();
    stopped(&gateway);
}

pub fn drift_stops_only_the_tools_that_it_affects(site: &Site) {
    let mut gateway = site.gateway();
    let change = |sql| site.change(sql);
    let all_work = |gateway: &mut Gateway| {
        gateway.assert_works();
        assert_eq!(
            rows(&gateway.call("listed", json!({}))),
            json!([{"stores": 2}])
        );
    };
    all_work(&mut gateway);
    change("ALTER TABLE sales ADD note text; ALTER TABLE stores ALTER region TYPE varchar(20)");
    all_work(&mut gateway);

    for (drift, undo, affected, other) in [
        (
            "ALTER TABLE sales ALTER amount TYPE float8",
            "ALTER TABLE sales ALTER amount TYPE numeric",
            "revenue",
            "listed",
        ),
        (
            "ALTER TABLE sales DROP amount",
            "ALTER TABLE sales ADD amount numeric NOT NULL DEFAULT 1.25",
            "revenue",
            "listed",
        ),
        (
            "ALTER TABLE stores DROP CONSTRAINT stores_pkey",
            "ALTER TABLE stores ADD PRIMARY KEY (id)",
            "revenue",
            "listed",
        ),
        (
            "CREATE TABLE kiosks () INHERITS (stores)",
            "DROP TABLE kiosks",
            "revenue",
            "listed",
        ),
        (
            "CREATE OR REPLACE VIEW open_stores AS SELECT id FROM stores",
            "CREATE OR REPLACE VIEW open_stores AS SELECT id FROM stores WHERE id < 3",
            "listed",
            "revenue",
        ),
    ] {
        change(drift);
        failure(&gateway.call(affected, json!({})), "schema has changed");
        assert_ne!(rows(&gateway.call(other, json!({}))), json!([]), "{drift}");
        change(undo);
        all_work(&mut gateway);
    }

    // A busy tool on a database that is being written gets no grace.
    for _ in 0..25 {
        change("UPDATE stores SET region = region");
        gateway.assert_works();
    }
    change("ALTER TABLE stores DROP CONSTRAINT stores_pkey");
    failure(&gateway.call("revenue", json!({})), "schema has changed");
    gateway.await_log("(id) is no longer a unique key");
}

pub fn a_killed_backend_costs_no_call(site: &Site) {
    let mut gateway = site.gateway();
    gateway.assert_works();
    gateway.begin("slow", json!({"seconds": 1}));
    site.await_sleepers(1);
    assert!(site.kill_backends() > 0);
    assert_eq!(rows(&gateway.receive()), json!([{"done": true}]));
    gateway.assert_works();
}
