//! A database that goes away and comes back.

use serde_json::json;

use crate::rig::{self, Site, failure};

#[test]
fn a_gateway_outlasts_its_database() {
    let server = rig::server();
    let site = Site::on(&server);
    server.stop().unwrap();
    let mut gateway = site.gateway();
    let listed = gateway.ask("tools/list", json!({}));
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 26);
    failure(&gateway.call("revenue", json!({})), "unavailable");
    gateway.await_log("gateway doctor");

    server.resume().unwrap();
    gateway.assert_works();

    // With several idle connections, a retry could land on another dead one.
    for _ in 0..4 {
        gateway.begin("slow", json!({"seconds": 0.2}));
    }
    for _ in 0..4 {
        rig::rows(&gateway.receive());
    }
    server.stop().unwrap();
    server.resume().unwrap();
    gateway.assert_works();

    assert!(site.kill_backends() > 0);
    gateway.assert_works();
}
