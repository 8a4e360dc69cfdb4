//! Callers who leave, and tables that are locked.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use serde_json::json;

use crate::rig::{Site, eventually, failure, rows};
use crate::served::{Response, Served, Tokens};
use crate::site;

#[test]
fn callers_who_leave_add_no_server_process() {
    // Each process of the gateway's that is there for more than a moment. One that has been told to go
    // may still be listed.
    const MOST: &str = "
        CREATE FUNCTION pg_temp.most() RETURNS text LANGUAGE plpgsql AS $$
        DECLARE most int := 0; before int[]; now int[];
        BEGIN
            FOR sample IN 1..300 LOOP
                PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
                now := ARRAY(SELECT pid FROM pg_stat_activity
                             WHERE datname = current_database() AND application_name ~ '^tallygate');
                most := greatest(most, (SELECT count(*) FROM unnest(now) pid WHERE pid = ANY (before)));
                before := now;
            END LOOP;
            RETURN most;
        END $$;
        SELECT pg_temp.most()";
    let (site, tokens) = (site(), Tokens::new());
    let callers = ["a", "b", "c"].map(|name| tokens.add(name));
    let served = Served::start(&site, &["--tokens", &tokens.path, "--max-connections", "6"]);
    let is_done = AtomicBool::new(false);
    let most = thread::scope(|scope| {
        scope.spawn(|| {
            for pause in [1, 20, 60, 200]
                .into_iter()
                .cycle()
                .take_while(|_| !is_done.load(Relaxed))
            {
                let calls = callers.iter().flat_map(|caller| {
                    ["slow", "hurried"]
                        .map(|tool| served.begin(caller, tool, json!({"seconds": 20})))
                });
                let _left: Vec<_> = calls.collect();
                thread::sleep(Duration::from_millis(pause));
            }
        });
        let most = Site::ask(&site.url, MOST);
        is_done.store(true, Relaxed);
        most.parse::<u32>().unwrap()
    });
    assert!((3..=6).contains(&most), "{most}");
    served.assert_works(&callers[0], "revenue");
    site.await_sleepers(0);
}

#[test]
fn a_locked_table_holds_up_only_its_own_tools_and_says_so() {
    let (site, tokens) = (site(), Tokens::new());
    let [a, b, other] = ["a", "b", "other"].map(|name| tokens.add(name));
    let served = Served::with(&site, &tokens);
    let lock = site.hold("LOCK stores");
    let tools = ["revenue", "counted_stores", "listed"]
        .into_iter()
        .cycle()
        .take(12);
    let waiting: Vec<_> = tools
        .flat_map(|tool| [&a, &b].map(|caller| served.begin(caller, tool, json!({}))))
        .collect();
    eventually("they wait", || site.lock_waiters() >= 4);
    assert_eq!(rows(&served.call(&other, "offer").json())[0]["gold"], 75);
    eventually("most have given their connection back", || {
        site.lock_waiters() <= 4
    });

    let reply = served.call(&other, "hurried_stores").json();
    failure(&reply, "holds a lock");
    assert_eq!(served.audited("outcome"), ["ok", "locked"]);
    drop(lock);
    waiting
        .into_iter()
        .for_each(|call| drop(rows(&Response::read(call).json())));
}
