//! What the tests drive: the built gateway, its database, and a network between them.
#![allow(dead_code, unused_imports, reason = "each test program uses a part")]

mod gateway;
mod network;
mod process;
pub mod promises;
mod site;

use std::thread::sleep;
use std::time::{Duration, Instant};

pub use gateway::{Gateway, failure, request, rows};
pub use network::Network;
pub use process::{Process, command, doctor, signal};
pub use site::{Site, block_on, server, with_port};

/// Far longer than anything should take, and shorter than the `slow` tool's limit.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "never: {what}");
        sleep(Duration::from_millis(20));
    }
}
