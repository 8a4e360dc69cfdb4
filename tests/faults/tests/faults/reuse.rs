//! What one call leaves for the next: cached results, and cached plans.

use serde_json::{Value, json};

use crate::rig::{Site, eventually, failure, rows};
use crate::site;

fn stores(reply: &Value) -> i64 {
    rows(reply)[0]["stores"].as_i64().unwrap()
}

#[test]
fn a_cached_result_says_so_is_audited_and_expires() {
    let site = site();
    let mut gateway = site.gateway();
    // All three are in flight together, and two of them are one call in other words.
    for arguments in [
        json!({"seconds": 0.3}),
        json!({"seconds": "0.3", "parts": 1}),
        json!({"seconds": 0.3, "parts": 2}),
    ] {
        gateway.begin("cached", arguments);
    }
    let replies = [(); 3].map(|()| gateway.receive());
    assert!(
        replies
            .iter()
            .all(|reply| reply["result"]["structuredContent"]["computed_at"].is_string()),
        "{replies:?}"
    );
    let cached: Vec<_> = gateway.audit().map(|line| line["cached"] == true).collect();
    assert_eq!(
        (
            cached.len(),
            cached.iter().filter(|cached| **cached).count()
        ),
        (3, 1)
    );

    let before = stores(&gateway.call("cached", json!({})));
    site.change("INSERT INTO stores VALUES (99, 'far')");
    assert_eq!(stores(&gateway.call("cached", json!({}))), before);
    let uncached = gateway.call("counted_stores", json!({}));
    assert_eq!(stores(&uncached), before + 1);
    assert!(uncached["result"]["structuredContent"]["computed_at"].is_null());
    eventually("the result expires", || {
        std::thread::sleep(std::time::Duration::from_millis(100));
        stores(&gateway.call("cached", json!({}))) == before + 1
    });
}

#[test]
fn a_result_ages_from_the_start_of_its_query() {
    let site = site();
    let mut gateway = site.gateway();
    // The query takes longer than its result may be kept.
    let slow = json!({"seconds": 3.1});
    assert!(stores(&gateway.call("cached", slow.clone())) > 0);
    gateway.begin("cached", slow);
    site.await_sleepers(1);
}

#[test]
fn a_failure_is_not_cached() {
    let site = site();
    let mut gateway = site.gateway();
    site.change("ALTER FUNCTION pause RENAME TO paused");
    failure(&gateway.call("cached", json!({})), "id");
    site.change("ALTER FUNCTION paused RENAME TO pause");
    assert!(stores(&gateway.call("cached", json!({}))) > 0);
}

#[test]
fn cancelled_calls_leave_their_query_to_one_that_shares_it() {
    const CALLS: usize = 230;
    let site = site();
    let mut gateway = site.gateway();
    let mut calls =
        Vec::from([(); CALLS].map(|()| gateway.begin("cached", json!({"seconds": 20}))));
    let last = calls.pop().unwrap();
    site.await_sleepers(1);
    let sleeper = || {
        Site::ask(
            &site.url,
            "SELECT concat(array_agg(pid)) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()",
        )
    };
    let first = sleeper();
    let cancel = |id| json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}});
    for call in calls {
        gateway.send(cancel(call));
    }
    eventually("each is audited", || gateway.audit().count() == CALLS - 1);
    gateway.assert_works();
    assert_eq!(sleeper(), first);
    gateway.send(cancel(last));
    site.await_sleepers(0);
}

#[test]
fn a_selective_filter_stays_indexed_after_calls_without_it() {
    let site = site();
    site.change(
        "INSERT INTO stores SELECT n, 'r' || n FROM generate_series(100, 5000) AS n;
         CREATE INDEX by_region ON stores (region); ANALYZE stores",
    );
    let mut gateway = site.gateway();
    for call in 0..240 {
        let arguments = if call < 40 {
            json!({})
        } else {
            json!({"region": "r700"})
        };
        assert!(stores(&gateway.call("counted_stores", arguments)) > 0);
    }
    drop(gateway);
    let scans =
        "SELECT (idx_scan >= 200)::text FROM pg_stat_user_indexes WHERE indexrelname = 'by_region'";
    eventually("each filtered call has used the index", || {
        Site::ask(&site.url, scans) == "true"
    });
}
