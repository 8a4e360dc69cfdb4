//! Round trips, and a network that drops connections or stops carrying anything.

use std::net::Shutdown;
use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;

use serde_json::json;
use tallygate_cli::describe;
use tallygate_cli::target::Target;
use tallygate_compiler::{Project, Source};

use crate::rig::promises::{self, PAUSE};
use crate::rig::{self, Network, Site, eventually, failure, rows};
use crate::site;

#[test]
fn a_dropped_idle_connection_costs_no_call() {
    let (network, site) = Network::before(site());
    let mut gateway = site.gateway();
    gateway.assert_works();
    for client in network.clients.lock().unwrap().drain(..) {
        client.shutdown(Shutdown::Both).unwrap();
    }
    gateway.assert_works();
    assert_eq!(network.clients.lock().unwrap().len(), 1);
}

#[test]
fn a_silent_network_ends_in_the_timeout_and_leaks_nothing() {
    let (network, site) = Network::before(site());
    let mut gateway = site.gateway();
    for _ in 0..3 {
        gateway.begin("slow", json!({"seconds": 0.2}));
    }
    for _ in 0..3 {
        rows(&gateway.receive());
    }
    network.silent.store(true, SeqCst);
    failure(&gateway.call("hurried", json!({})), "time limit");
    // A new connection is given up long before this tool's 30 s.
    failure(&gateway.call("revenue", json!({})), "unavailable");
    eventually("every connection is closed", || {
        network.open.load(SeqCst) == 0
    });

    network.silent.store(false, SeqCst);
    gateway.assert_works();
    eventually("one connection is left", || site.connections() == 1);
}

#[test]
fn a_call_is_one_round_trip_whatever_else_is_written() {
    // On the shared server, other tests would be writing while a function runs.
    let server = rig::server();
    let (network, site) = Network::before(Site::on(&server));
    let mut gateway = site.gateway();
    // Three to sign in, one for the settings, four for the catalog and two for a first call.
    gateway.assert_works();
    assert_eq!(network.round_trips()[1], 10);
    // These read a table, a view, and functions beneath a view.
    for tool in ["counted_stores", "listed", "offer"] {
        rows(&gateway.call(tool, json!({})));
        assert_eq!(network.round_trips()[1], 2, "{tool}");
        for write in [
            "RESET ALL",
            "UPDATE stores SET region = region",
            "CREATE TABLE scratch (n int); DROP TABLE scratch",
            "CREATE TEMPORARY TABLE stores (n int)",
            "VACUUM ANALYZE",
        ] {
            site.change(write);
            rows(&gateway.call(tool, json!({})));
            assert_eq!(network.round_trips()[1], 1, "{tool} after {write}");
        }
    }
}

#[test]
fn it_connects_before_the_first_call_and_keeps_the_connection_through_a_pause() {
    let (network, site) = Network::before(site());
    let mut gateway = site.gateway();
    eventually("it has connected", || site.connections() == 1);
    gateway.assert_works();
    sleep(PAUSE);
    // A statement that is merely slow is not taken for a lost one.
    rows(&gateway.call("slow", json!({"seconds": 1})));
    let calls = Site::ask(
        &site.primary,
        "SELECT count(*)::text FROM pg_stat_activity WHERE datname = current_database() AND query LIKE '%tallygate_result%' AND pid <> pg_backend_pid() AND backend_start < now() - interval '2 s'",
    );
    assert_eq!(calls, "1");
    network.round_trips();
    gateway.assert_works();
    assert_eq!(network.round_trips()[1], 1);
}

#[test]
fn a_connection_that_was_dropped_in_silence_costs_no_call() {
    promises::a_connection_that_was_dropped_in_silence_costs_no_call(site());
}

/// Supabase's pooler trims the NULs from the packet's end, and refuses it if a value goes with them.
#[test]
fn each_start_up_packet_has_our_name_and_no_empty_value() {
    let (network, site) = Network::before(site());
    let mut gateway = site.gateway();
    // Stopping its query takes the same kind of connection as a pooler gets.
    failure(
        &gateway.call("hurried", json!({"seconds": 60})),
        "time limit",
    );
    eventually("it connects again", || {
        network.greetings.lock().unwrap().len() >= 2
    });
    for packet in network.greetings.lock().unwrap().iter() {
        let text = String::from_utf8_lossy(&packet[8..]);
        assert!(
            text.contains("application_name\0tallygate") && !text.contains("\0\0\0"),
            "{text:?}"
        );
    }
}

#[test]
fn more_tables_and_columns_cost_the_commands_no_round_trip() {
    let (network, site) = Network::before(site());
    let trips = [1, 30].map(|size| {
        let columns = Vec::from_iter((0..size).map(|n| format!("c{n}")));
        let mut policy = String::new();
        for table in (0..size).map(|n| format!("t{size}_{n}")) {
            site.change(&format!(
                "CREATE TABLE {table} ({} date)",
                columns.join(" date, ")
            ));
            policy += &format!("tables.{table}.public = true\n");
        }
        let file = Source::new(
            "queries/all.sql",
            &format!("-- All.\nSELECT * FROM t{size}_0"),
        );
        let project = Project::from_sources(&policy, None, [file]).unwrap();
        // This is what `prepare` and `try` ask of a database.
        rig::block_on(async {
            let mut target = Target::open(".".as_ref(), Some(&site.url)).await.unwrap();
            describe::one_tool(&mut target.connection, &project)
                .await
                .unwrap();
        });
        assert!(rig::doctor(&site.url).0);
        network.round_trips()[1]
    });
    // A goodbye may or may not have been counted yet.
    assert!(trips[1] <= trips[0] + 2, "{trips:?}");
}
