//! The servers that a URL names, and the first of them that suits it.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, PgConnection};
use tokio::time::timeout;

use super::tls::{self, Distance};
use super::{Parameters, Unreachable, password_file, statements};
use crate::db::host::is_loopback;

/// For each server, unless the URL has `connect_timeout`.
const PATIENCE: Duration = Duration::from_secs(5);

/// What `target_session_attrs` asks of a server.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Any,
    Standby(bool),
    ReadOnly(bool),
}

/// Every server is tried for the first kind, and then for the next.
const KINDS: [(&str, &[Kind]); 6] = [
    ("any", &[Kind::Any]),
    ("read-write", &[Kind::ReadOnly(false)]),
    ("read-only", &[Kind::ReadOnly(true)]),
    ("primary", &[Kind::Standby(false)]),
    ("standby", &[Kind::Standby(true)]),
    ("prefer-standby", &[Kind::Standby(true), Kind::Any]),
];

pub struct Servers {
    each: Vec<Server>,
    kinds: &'static [Kind],
}

#[derive(Clone)]
pub struct Server {
    pub(crate) options: PgConnectOptions,
    /// Its traffic stays on this machine.
    pub(crate) is_local: bool,
    /// Among those of its URL.
    pub(crate) place: usize,
    pub(crate) patience: Duration,
}

impl Servers {
    pub fn of(url: &str) -> Result<Self> {
        let given = Parameters::read(url)?;
        let list =
            |name| Vec::from_iter(given.get(name).into_iter().flat_map(|all| all.split(',')));
        let [hosts, addresses, ports] = ["host", "hostaddr", "port"].map(list);
        let count = hosts.len().max(addresses.len()).max(1);
        ensure!(
            [hosts.len(), addresses.len()]
                .iter()
                .all(|own| [0, count].contains(own))
                && [0, 1, count].contains(&ports.len()),
            "its hosts, addresses and ports are not as many as each other"
        );
        let server = |place: usize| {
            let own = [&hosts, &addresses, &ports]
                .map(|all| (all.get(place).or(all.first()).copied()).filter(|own| !own.is_empty()));
            Server::new(&given, own, place)
        };
        Ok(Self {
            each: (0..count).map(server).collect::<Result<_>>()?,
            kinds: (given.choice("target_session_attrs", &KINDS)?).unwrap_or(&[Kind::Any]),
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.each.len()
    }

    pub async fn connect(&self) -> Result<(PgConnection, &Server), Unreachable> {
        self.connect_as(|server| server.options.clone()).await
    }

    /// `options` may adjust those of a server.
    pub(crate) async fn connect_as(
        &self,
        options: impl Fn(&Server) -> PgConnectOptions,
    ) -> Result<(PgConnection, &Server), Unreachable> {
        let mut failures: Vec<Unreachable> = Vec::new();
        'kinds: for kind in self.kinds {
            failures.clear();
            for server in &self.each {
                let failure = match server.in_time(suitable(options(server), *kind)).await {
                    Ok(conn) => return Ok((conn, server)),
                    Err(error) => Unreachable::from(error),
                };
                // As in psql, a refused password is not shown to the next server.
                let is_refused =
                    (failure.sqlstate.as_ref()).is_some_and(|code| code.starts_with("28"));
                failures.push(failure);
                if is_refused {
                    break 'kinds;
                }
            }
        }
        let numbered =
            |(place, own): (usize, &Unreachable)| format!("host {}: {}", place + 1, own.cause);
        let cause = match &failures[..] {
            [only] => only.cause.clone(),
            all => Vec::from_iter(all.iter().enumerate().map(numbered)).join("; "),
        };
        let telling = failures.into_iter().max_by_key(Unreachable::is_full);
        Err(Unreachable {
            cause,
            ..telling.expect("there is at least one server")
        })
    }
}

impl Server {
    fn new(
        given: &Parameters,
        [host, address, port]: [Option<&str>; 3],
        place: usize,
    ) -> Result<Self> {
        // sqlx takes `options` only from a URL.
        let mut url = url::Url::parse("postgres://")?;
        if let Some(options) = given.get("options") {
            url.set_query(Some(&format!(
                "options={}",
                utf8_percent_encode(options, NON_ALPHANUMERIC)
            )));
        }
        let mut options = PgConnectOptions::from_url(&url)?
            .disable_statement_logging()
            .application_name(given.get("application_name").unwrap_or("tallygate"))
            // PgBouncer refuses this start-up parameter, and the session sets it anyway.
            .extra_float_digits(None);
        if let Some(port) = port {
            let port = port.parse().ok();
            options = options.port(
                port.context("its port is no number. Percent-encode any symbol in the password")?,
            );
        }
        let host = host.or(address).unwrap_or(options.get_host()).to_owned();
        let host = if host.is_empty() { "localhost" } else { &host };
        let distance = match address.unwrap_or(host) {
            path if path.starts_with('/') => Distance::Socket,
            host if is_loopback(host) => Distance::Loopback,
            _ => Distance::Network,
        };
        options = options.host(address.filter(|_| host.starts_with('/')).unwrap_or(host));
        if let Some(address) = address {
            let wrong = || format!("{} is no IP address", given.source("hostaddr"));
            options = options.hostaddr(address.parse::<IpAddr>().with_context(wrong)?);
        }
        let user = given
            .get("user")
            .unwrap_or(options.get_username())
            .to_owned();
        let name = given.get("dbname").unwrap_or(&user);
        let port = options.get_port().to_string();
        let in_file =
            |host| password_file::look_up(given.get("passfile"), [host, &port, name, &user]);
        let password = match given.get("password") {
            Some(password) => Some(password.to_owned()),
            None if distance == Distance::Socket => in_file(host)?.or(in_file("localhost")?),
            None => in_file(host)?,
        };
        // Always set, or sqlx would send the one that it has found for its own default host.
        let options =
            (options.username(&user).database(name)).password(&password.unwrap_or_default());
        let seconds = given
            .get("connect_timeout")
            .map(str::parse::<i32>)
            .transpose();
        let seconds = seconds
            .with_context(|| format!("{} is no whole number", given.source("connect_timeout")))?;
        Ok(Self {
            options: tls::protect(options, given, distance)?,
            is_local: distance != Distance::Network,
            place,
            patience: match seconds {
                Some(seconds @ 1..) => Duration::from_secs(seconds.unsigned_abs().into()),
                _ => PATIENCE,
            },
        })
    }

    /// Gives `work` as long as connecting may take.
    pub(crate) async fn in_time<T>(
        &self,
        work: impl Future<Output = sqlx::Result<T>>,
    ) -> sqlx::Result<T> {
        let timed_out = |_| io::Error::from(io::ErrorKind::TimedOut);
        timeout(self.patience, work).await.map_err(timed_out)?
    }
}

async fn suitable(options: PgConnectOptions, kind: Kind) -> sqlx::Result<PgConnection> {
    let mut conn = options.connect().await?;
    if kind == Kind::Any {
        return Ok(conn);
    }
    let (is_standby, is_read_only) = statements::kind_of_server(&mut conn).await?;
    if [Kind::Standby(is_standby), Kind::ReadOnly(is_read_only)].contains(&kind) {
        return Ok(conn);
    }
    conn.close().await?;
    let what = match kind {
        Kind::Standby(true) => "a primary",
        Kind::Standby(false) => "a standby",
        Kind::ReadOnly(true) => "not read-only",
        _ => "read-only",
    };
    Err(sqlx::Error::Configuration(
        format!("the session is {what}, against target_session_attrs").into(),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_local_database_or_an_explicit_mode_goes_unverified() {
        for (url, verified) in [
            ("postgres://db.example/x", true),
            ("postgres://localhost/x?host=db.example", true),
            ("postgres://localhost/x?hostaddr=192.0.2.1", true),
            ("postgres://localhost,db.example/x", true),
            (
                "postgres://db.example/x?sslmode=require&channel_binding=require",
                true,
            ),
            ("postgres://db.example/x?sslmode=verify-ca", true),
            ("postgres://db.example/x?sslmode=require", false),
            ("postgres://localhost/x", false),
            ("postgresql://127.0.0.1/x", false),
            ("postgres://[::1]/x", false),
            ("postgres:///x?host=/run/postgresql", false),
        ] {
            let mode = Servers::of(url)
                .unwrap()
                .each
                .pop()
                .unwrap()
                .options
                .get_ssl_mode();
            assert_eq!(
                matches!(mode, sqlx::postgres::PgSslMode::VerifyFull),
                verified,
                "{url}"
            );
        }
    }

    #[test]
    fn a_bad_url_is_not_repeated() {
        for url in [
            "mysql://me:hunter2@db/x",
            "postgres://me:hunter2/@db/x",
            "postgres://me:1/?hunter2=@db/x",
            "postgres://me:hunter2",
            "hunter2",
        ] {
            let error = format!("{:#}", Servers::of(url).err().unwrap());
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
