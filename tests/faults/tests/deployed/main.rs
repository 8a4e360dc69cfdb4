//! The gateway behind PgBouncer and over TLS. `.ci/deployed` supplies what these need.

mod connections;
mod pgbouncer;
#[path = "../rig/mod.rs"]
mod rig;
mod tls;

fn supplied(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run .ci/deployed"))
}
