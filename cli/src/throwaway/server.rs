//! Creates, starts and stops the server.

use std::env;
use std::fmt::Write;
use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::{AssertSqlSafe, Connection};

use super::folder::{Folder, HAS_SOCKETS};
use super::{Database, binaries};

const LOG: &str = "log";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-');

/// Only Linux is sure to have a locale that folds the case of every script.
const CHARACTER_CLASSES: &str = if cfg!(target_os = "linux") {
    "--lc-ctype=C.UTF-8"
} else {
    "--lc-ctype=C"
};

/// The folder is the lock on the socket. A port is open to every local user, so it has a password.
const ACCESS: &str = if HAS_SOCKETS {
    "local all all trust\nlocal replication all trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
} else {
    "host all all 127.0.0.1/32 scram-sha-256\n"
};

/// The data is thrown away, so nothing is spent on keeping it. The rest would vary with the machine.
const SETTINGS: [(&str, &str); 6] = [
    ("fsync", "off"),
    ("full_page_writes", "off"),
    ("synchronous_commit", "off"),
    ("timezone", "UTC"),
    ("lc_messages", "C"),
    ("default_text_search_config", "pg_catalog.english"),
];

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Listen on a free loopback port, and give out URLs with that port and a random password.
    pub tcp: bool,
    /// More lines for `postgresql.conf`, as names and unquoted values.
    pub settings: Vec<(String, String)>,
}

pub struct Server {
    binaries: PathBuf,
    folder: Folder,
    port: Option<u16>,
    password: String,
    databases: AtomicUsize,
}

impl Server {
    pub fn start() -> Result<Self> {
        Self::start_with(&Options::default())
    }

    /// A folder with no data yet.
    fn empty(password: String) -> Result<Self> {
        let binaries = binaries::find()?;
        Ok(Self {
            folder: Folder::create(&binaries.join("pg_ctl"))?,
            binaries,
            port: None,
            password,
            databases: AtomicUsize::new(0),
        })
    }

    pub fn start_with(options: &Options) -> Result<Self> {
        let server = Self::empty(uuid::Uuid::new_v4().simple().to_string())?;
        let password = server.folder.write("password", &server.password)?;
        server.run(
            "initdb",
            &[
                "--username=postgres",
                &format!("--pwfile={}", password.display()),
                "--auth=scram-sha-256",
                "--encoding=UTF8",
                "--locale=C",
                CHARACTER_CLASSES,
                "--no-sync",
            ],
        )?;
        server.launch(options)
    }

    /// A read replica with the default settings and a port of its own, which follows this server.
    #[cfg(unix)]
    pub fn replica(&self) -> Result<Self> {
        let replica = Self::empty(self.password.clone())?;
        let socket = utf8_percent_encode(&self.folder().to_string_lossy(), ESCAPED).to_string();
        let primary = format!("postgres://postgres@{socket}:{}", self.port.unwrap_or(5432));
        let data = replica.folder().join("data");
        let data = format!("--pgdata={}", data.display());
        // `PATH` may hold links to only some of the server's programs.
        let backup =
            fs::canonicalize(self.binaries.join("initdb"))?.with_file_name("pg_basebackup");
        replica.run(
            backup,
            &[
                &data,
                "--dbname",
                &primary,
                "--checkpoint=fast",
                "--no-sync",
            ],
        )?;
        replica.write("standby.signal", "")?;
        replica.launch(&Options {
            tcp: true,
            settings: vec![("primary_conninfo".into(), primary)],
        })
    }

    fn launch(mut self, options: &Options) -> Result<Self> {
        if options.tcp || !HAS_SOCKETS {
            let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            self.port = Some(free.local_addr()?.port());
        }
        self.configure(options)?;
        self.resume()?;
        Ok(self)
    }

    /// Puts a file, such as `server.key`, into the data folder, for the server alone to read.
    pub fn write(&self, name: &str, contents: &str) -> Result<()> {
        self.folder
            .write(&format!("data/{name}"), contents)
            .map(drop)
    }

    /// A new, empty database.
    pub async fn database(&self) -> Result<Database> {
        let number = self.databases.fetch_add(1, Ordering::Relaxed) + 1;
        let name = format!("throwaway_{number}");
        let mut connection = Database::at(self.url("postgres")).connect().await?;
        // Unlike template1, template0 admits no connections, which would block the copy.
        let create = format!("CREATE DATABASE {name} TEMPLATE template0");
        sqlx::raw_sql(AssertSqlSafe(create))
            .execute(&mut connection)
            .await?;
        connection.close().await?;
        Ok(Database::at(self.url(&name)))
    }

    /// Shuts down and keeps the data. Open connections are cut.
    pub fn stop(&self) -> Result<()> {
        self.run("pg_ctl", &["stop", "--mode=fast"])
    }

    /// Starts again after [`Self::stop`], at the same URLs.
    pub fn resume(&self) -> Result<()> {
        self.run("pg_ctl", &["start"])
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// All that the server and its programs have logged.
    pub fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.folder().join(LOG))?).into_owned())
    }

    pub fn port(&self) -> Option<u16> {
        self.port
    }

    /// Every part is spelt out, so that no `PG*` variable can redirect a client.
    fn url(&self, database: &str) -> String {
        let address = match self.port {
            Some(port) => format!("postgres:{}@127.0.0.1:{port}", self.password),
            None => {
                let socket = self.folder().to_string_lossy();
                let socket = utf8_percent_encode(&socket, ESCAPED);
                format!("postgres@{socket}:5432")
            }
        };
        format!("postgres://{address}/{database}?sslmode=disable")
    }

    fn configure(&self, options: &Options) -> Result<()> {
        let port = self.port.unwrap_or(5432).to_string();
        let sockets = match HAS_SOCKETS {
            true => format!(
                "\"{}\"",
                self.folder().to_string_lossy().replace('"', "\"\"")
            ),
            false => String::new(),
        };
        let addresses = [
            ("listen_addresses", self.port.map_or("", |_| "127.0.0.1")),
            ("port", &port),
            ("unix_socket_directories", &sockets),
        ];
        let chosen = options.settings.iter();
        let chosen = chosen.map(|(name, value)| (name.as_str(), value.as_str()));
        let mut text = String::new();
        for (name, value) in SETTINGS.into_iter().chain(addresses).chain(chosen) {
            let value = value.replace('\\', "\\\\").replace('\'', "''");
            writeln!(text, "{name} = '{value}'")?;
        }
        self.folder.write("data/postgresql.auto.conf", &text)?;
        self.folder.write("data/pg_hba.conf", ACCESS)?;
        Ok(())
    }

    fn run(&self, program: impl AsRef<Path>, arguments: &[&str]) -> Result<()> {
        let program = self.binaries.join(program);
        let log = self.folder().join(LOG);
        let log = File::options().create(true).append(true).open(log)?;

        let mut command = self.folder.command(&program)?;
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"PG") {
                command.env_remove(name);
            }
        }
        let status = command
            .args(arguments)
            .env("PGDATA", self.folder().join("data"))
            // On macOS the server will not start under a locale that is unset or unknown.
            .env("LC_ALL", "C")
            .stdout(log.try_clone()?)
            .stderr(log)
            .status()
            .with_context(|| match self.folder.account() {
                Some(account) => format!(
                    "cannot run {} as `{account}`, the account that stands in for root",
                    program.display()
                ),
                None => format!("cannot run {}", program.display()),
            })?;
        if status.success() {
            return Ok(());
        }
        let log = self.log()?;
        let failed = || format!("{} failed:\n{}", program.display(), log.trim_end());
        bail!(super::libraries::advice(&log).unwrap_or_else(failed))
    }
}
