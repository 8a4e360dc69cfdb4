//! What a user waits for: calls now and then, to a database that is 20 ms away, with TLS and a password.

use std::fs::{self, Permissions};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tallygate_cli::throwaway::Server;
use url::Url;

use crate::client::Client;
use crate::process::Process;
use crate::servers::{self, NAMES};
use crate::table::Table;
use crate::{pgbench, relay};

/// In seconds, with how often each is tried.
const PAUSES: [(f64, usize); 3] = [(0.2, 15), (12., 3), (70., 3)];
const STARTS: usize = 5;

pub fn measure(table: &mut Table, server: &Server, url: &str) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    fs::set_permissions(folder, Permissions::from_mode(0o755))?;
    let near = Url::parse(url)?;
    turn_tls_on(server, url, folder)?;
    let (_pooler, pooler_port) = pooler(server, &near, folder)?;
    let routes = [
        ("Direct", near.port().context("no port")?),
        ("PgBouncer", pooler_port),
    ];

    let call = servers::call("two_rows");
    let mut waiting = Vec::new();
    for (route, port) in routes {
        let mut far = near.clone();
        far.set_port(Some(relay::start(port)?))
            .ok()
            .context("no host")?;
        far.set_query(Some("sslmode=require"));
        for name in NAMES {
            let start = || Client::start(servers::stdio(name, far.as_str(), folder)?);
            for _ in 0..STARTS {
                let started = Instant::now();
                start()?.ask("tools/call", &call)?;
                let took = started.elapsed().as_secs_f64() * 1e3;
                table.add(
                    &format!("{route}: from spawn to a first answer, in ms"),
                    name,
                    took,
                );
            }
            let mut client = None;
            for _ in 0..STARTS {
                let client = client.insert(start()?);
                sleep(Duration::from_secs(1));
                let row = format!("{route}: the first call, 1 s after `tools/list`, in ms");
                table.add(&row, name, client.timed(&call)?);
            }
            waiting.extend(client.map(|client| (route, name, client)));
        }
    }

    // All of them sit out each pause together.
    let writer = pgbench::Writer::start(url, folder)?;
    for (seconds, times) in PAUSES {
        for _ in 0..times {
            sleep(Duration::from_secs_f64(seconds));
            for (route, name, client) in &mut waiting {
                let row = format!("{route}: after writes and {seconds} s, in ms");
                table.add(&row, name, client.timed(&call)?);
            }
        }
    }
    writer.stop()
}

/// Leaves `server.crt` and `server.key` in `folder` too.
fn turn_tls_on(server: &Server, url: &str, folder: &Path) -> Result<()> {
    let run = |command: &mut Command| {
        let output = command.current_dir(folder).output()?;
        ensure!(output.status.success(), "{output:?}");
        Ok(())
    };
    let request =
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout server.key -out server.crt";
    run(Command::new("openssl").args(request.split(' ')))?;
    for file in ["server.crt", "server.key"] {
        server.write(file, &fs::read_to_string(folder.join(file))?)?;
    }
    run(Command::new("psql").args([
        url,
        "-c",
        "ALTER SYSTEM SET ssl = on",
        "-c",
        "SELECT pg_reload_conf()",
    ]))
}

/// PgBouncer in transaction mode, beside the database.
fn pooler(server: &Server, url: &Url, folder: &Path) -> Result<(Process, u16)> {
    let address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?;
    let password = url.password().context("no password")?;
    server.write("pooler_users", &format!("\"postgres\" \"{password}\"\n"))?;
    let data = server.folder().join("data");
    let data = data.display();
    let config = format!(
        "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {}\n\
         unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = {data}/pooler_users\npool_mode = transaction\n\
         client_tls_sslmode = require\nclient_tls_cert_file = {data}/server.crt\nclient_tls_key_file = {data}/server.key\n",
        url.port().context("no port")?,
        address.port(),
    );
    // It will not run as root, and the database's account may not reach the checkout.
    let program = folder.join("pgbouncer");
    fs::copy(servers::peers()?.join("pgbouncer"), &program)?;
    let account = server.folder().metadata()?;
    let mut command = Command::new(program);
    server.write("pooler.ini", &config)?;
    command
        .arg(format!("{data}/pooler.ini"))
        .uid(account.uid())
        .gid(account.gid());
    let mut process = Process::start(command.stderr(Stdio::null()))?;
    while TcpStream::connect(address).is_err() {
        ensure!(process.0.try_wait()?.is_none(), "PgBouncer has ended");
        sleep(Duration::from_millis(20));
    }
    Ok((process, address.port()))
}
