//! PgBouncer in transaction mode, with its other settings at their defaults.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::json;
use tallygate_cli::throwaway::Server;
use tempfile::TempDir;
use url::Url;

use crate::rig::{self, Network, Site, eventually, failure, promises, rows};
use crate::supplied;

static SERVER: LazyLock<Server> = LazyLock::new(rig::server);

struct Pooler {
    process: Child,
    site: Site,
    _folder: TempDir,
}

impl Pooler {
    fn start(pool_size: usize, more: &str) -> Self {
        let site = Site::on(&SERVER);
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))
            .unwrap()
            .local_addr()
            .unwrap();
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let (users, config) = (folder.path().join("users"), folder.path().join("ini"));
        let url = Url::parse(&site.url).unwrap();
        fs::write(
            &users,
            format!("\"postgres\" \"{}\"\n", url.password().unwrap()),
        )
        .unwrap();
        // Unoptimised, sixteen SCRAM handshakes at once can outlast the time allowed to connect.
        let text = format!(
            "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
             listen_port = {}\nunix_socket_dir =\nauth_type = md5\nauth_file = {}\n\
             pool_mode = transaction\ndefault_pool_size = {pool_size}\n{more}\n",
            url.port().unwrap(),
            free.port(),
            users.display(),
        );
        fs::write(&config, text).unwrap();
        // Like PostgreSQL it will not run as root, and that account may not reach the checkout.
        let program = folder.path().join("pgbouncer");
        let copied = Command::new("cp")
            .arg(supplied("PGBOUNCER"))
            .arg(&program)
            .status();
        assert!(copied.unwrap().success());
        let account = SERVER.folder().metadata().unwrap();
        let mut command = Command::new(program);
        command.arg(config).uid(account.uid()).gid(account.gid());
        let pooler = Self {
            process: command.stderr(Stdio::null()).spawn().unwrap(),
            site: site.through(free.port()),
            _folder: folder,
        };
        eventually("PgBouncer listens", || TcpStream::connect(free).is_ok());
        pooler
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[test]
fn the_limits_hold() {
    promises::the_limits_hold(&Pooler::start(1, "").site);
}

#[test]
fn every_way_out_stops_the_query() {
    promises::every_way_out_stops_the_query(&Pooler::start(2, "").site);
}

#[test]
fn drift_stops_only_the_tools_that_it_affects() {
    promises::drift_stops_only_the_tools_that_it_affects(&Pooler::start(2, "").site);
}

#[test]
fn a_killed_backend_costs_no_call() {
    promises::a_killed_backend_costs_no_call(&Pooler::start(2, "").site);
}

#[test]
fn a_connection_that_was_dropped_in_silence_costs_no_call() {
    let pooler = Pooler::start(2, "");
    promises::a_connection_that_was_dropped_in_silence_costs_no_call(pooler.site.clone());
}

#[test]
fn a_reply_takes_two_round_trips_or_three_and_does_not_wait_for_the_rollback() {
    let version = Command::new(supplied("PGBOUNCER"))
        .arg("--version")
        .output()
        .unwrap()
        .stdout;
    let minor = String::from_utf8(version)
        .unwrap()
        .split('.')
        .nth(1)
        .unwrap()
        .parse::<u32>()
        .unwrap();
    let cases = match minor {
        ..21 => vec![("", 3)],
        _ => vec![
            ("max_prepared_statements = 0", 3),
            ("max_prepared_statements = 100", 2),
        ],
    };
    for (setting, expected) in cases {
        let pooler = Pooler::start(2, setting);
        let (network, site) = Network::before(pooler.site.clone());
        let mut gateway = site.gateway();
        gateway.assert_works();
        site.change("UPDATE stores SET region = region");
        let is_idle = || {
            Site::ask(
                &site.primary,
                "SELECT count(*)::text FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'",
            ) == "0"
        };
        eventually("the transaction has ended", is_idle);
        network.round_trips();
        let held = network.rollback.lock().unwrap();
        gateway.assert_works();
        assert_eq!(network.round_trips()[0], expected, "{setting}");
        assert!(!is_idle());
        drop(held);
        eventually("the transaction has ended", is_idle);
    }
}

#[test]
fn many_calls_share_few_server_processes() {
    let pooler = Pooler::start(2, "");
    let mut gateway = pooler.site.gateway();
    let first = gateway.begin("share", json!({"n": 0}));
    for n in 1..200 {
        gateway.begin("share", json!({"n": n}));
    }
    for _ in 0..200 {
        let reply = gateway.receive();
        let n = reply["id"].as_u64().unwrap() - first;
        assert_eq!(rows(&reply), json!([{"share": n * 3}]));
    }
}

#[test]
fn nothing_leaks_to_the_next_client_of_the_same_process() {
    const STATE: &str = "
        SELECT concat(pg_backend_pid(), (SELECT count(*) FROM pg_prepared_statements WHERE name !~ '^PGBOUNCER_'),
            string_agg(name || '=' || setting, ' ' ORDER BY name)) FROM pg_settings";
    // For the other client, which is stock sqlx.
    let pooler = Pooler::start(1, "ignore_startup_parameters = extra_float_digits");
    // PgBouncer leaves each client's name on the process, for the next client that has none.
    let url = &format!("{}&application_name=other", pooler.site.url);
    let before = Site::ask(url, STATE);
    let mut gateway = pooler.site.gateway();
    gateway.assert_works();
    assert_eq!(Site::ask(url, STATE), before);
    failure(
        &gateway.call("share", json!({"n": 1, "parts": 0})),
        "query failed",
    );
    assert!(rig::doctor(url).0);
    assert_eq!(Site::ask(url, STATE), before);

    // Nor does the other client's session reach a tool.
    Site::ask(
        url,
        "INSERT INTO notes VALUES ('theirs'); SET statement_timeout = 0; SET bytea_output = escape;
         CREATE TEMPORARY TABLE discounts AS SELECT 555 AS percent",
    );
    let seen = rows(&gateway.call("setting", json!({"name": "bytea_output"})));
    assert_eq!(seen, json!([{"value": "hex"}]));
    assert_eq!(rows(&gateway.call("offer", json!({})))[0]["percent"], 10);
}

#[test]
fn the_doctor_sees_through_it() {
    let pooler = Pooler::start(1, "");
    let (passed, report) = rig::doctor(&pooler.site.url);
    assert!(passed && report.contains("through a pooler"), "{report}");
    assert!(!rig::doctor(&pooler.site.primary).1.contains("pooler"));
    pooler.site.change("ALTER TABLE sales DROP amount");
    let (passed, report) = rig::doctor(&pooler.site.url);
    assert!(
        !passed && report.contains("revenue refuses to run"),
        "{report}"
    );
}
