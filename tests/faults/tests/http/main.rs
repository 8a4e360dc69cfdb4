//! A built gateway serving a team over HTTP, against real PostgreSQL and a local issuer.
#![cfg(unix)]

mod callers;
mod issuer;
mod load;
mod oidc;
mod providers;
#[path = "../rig/mod.rs"]
mod rig;
mod roles;
mod served;
mod sharing;
mod transport;

use std::sync::LazyLock;

use tallygate_cli::throwaway::Server;

use rig::Site;

static SERVER: LazyLock<Server> = LazyLock::new(rig::server);

fn site() -> Site {
    Site::on(&SERVER)
}
