//! The throwaway database: what it loads, who can reach it, and that it goes away.

use std::sync::LazyLock;

use sqlx::{Connection, PgConnection};
use tallygate_cli::throwaway::{Database, Options, Server};

static SERVER: LazyLock<Server> = LazyLock::new(|| Server::start().unwrap());

async fn text(database: &Database, sql: &'static str) -> String {
    let mut connection = database.connect().await.unwrap();
    let value = sqlx::query_scalar(sql).fetch_one(&mut connection);
    value.await.unwrap()
}

async fn load(schema: &[u8], seed: &[u8]) -> anyhow::Result<Database> {
    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join("schema.sql"), schema)?;
    std::fs::write(project.path().join("seed.sql"), seed)?;
    let database = SERVER.database().await?;
    database.load_project(project.path()).await?;
    Ok(database)
}

#[tokio::test]
async fn loads_a_dump_saved_on_windows() {
    let dump = "\u{feff}--
\\restrict Zx9
SET a_setting_of_a_newer_version = 0;
SELECT pg_catalog.set_config('search_path', '', false);
CREATE DATABASE shop WITH LOCALE = 'xx_XX.UTF-8';
ALTER DATABASE shop OWNER TO postgres;
\\connect shop
CREATE TABLE public.notes (id integer, body text);
ALTER TABLE public.notes OWNER TO \"Shop \"\"Owner\";
GRANT SELECT ON public.notes TO analyst, auditor;
COPY public.notes (id, body) FROM stdin;
1\tit's; القاهرة
2\t\\N
\\.
\\unrestrict Zx9
";
    let seed = b"BEGIN; INSERT INTO notes VALUES (3, 'two\r\nlines')";
    let database = load(dump.replace('\n', "\r\n").as_bytes(), seed).await;
    let notes = "SELECT string_agg(body, '|' ORDER BY id) FROM notes";
    assert_eq!(
        text(&database.unwrap(), notes).await,
        "it's; القاهرة|two\nlines"
    );
}

#[tokio::test]
async fn an_error_names_the_file_and_line() {
    let table = b"CREATE TABLE t (id int PRIMARY KEY);";
    let cases: [(&[u8], &[u8], &str); 6] = [
        (
            "SELECT 1;\nCREATE TABLE \"ééééééé\" (\n  a int,\n b txet\n);".as_bytes(),
            b"",
            "schema.sql:4: type \"txet\" does not exist",
        ),
        (
            table,
            b"\nCOPY t FROM stdin;\n1\nx\n\\.\n",
            "seed.sql:4: invalid input syntax for type integer",
        ),
        (
            table,
            b"INSERT INTO t VALUES (1);\n-- again\nINSERT INTO t\nVALUES (1);",
            "seed.sql:3: duplicate key value",
        ),
        (
            table,
            b"\n\\i more.sql",
            "seed.sql:2: only psql can run \\i",
        ),
        (table, b"\n\n-- caf\xe9", "seed.sql:3: this is not UTF-8"),
        (b"\nSELECT 'open;\n", b"", "schema.sql:2: unterminated"),
    ];
    for (schema, seed, expected) in cases {
        let error = load(schema, seed).await.unwrap_err().to_string();
        assert!(error.starts_with(expected), "{error}");
    }
}

#[tokio::test]
async fn keeps_its_data_and_port_across_a_restart_and_is_gone_when_dropped() {
    let server = Server::start_with(&Options {
        tcp: true,
        settings: vec![("cluster_name".into(), r"it's a \ name".into())],
    })
    .unwrap();
    let database = server.database().await.unwrap();
    let create = "CREATE TABLE t AS SELECT current_setting('cluster_name') AS name";
    database.run("test", create).await.unwrap();

    server.stop().unwrap();
    assert!(database.connect().await.is_err());
    server.resume().unwrap();
    assert_eq!(text(&database, "TABLE t").await, r"it's a \ name");

    let port = server.port().unwrap();
    let stranger = format!("postgres://postgres:guess@127.0.0.1:{port}/postgres?sslmode=disable");
    let refusal = PgConnection::connect(&stranger).await.unwrap_err();
    assert!(refusal.to_string().contains("password"), "{refusal}");

    let folder = server.folder().to_owned();
    drop(server);
    assert!(!folder.exists());
    assert!(database.connect().await.is_err());
}

#[cfg(unix)]
mod unix {
    use std::io::{BufRead, BufReader, Read};
    use std::os::unix::fs::PermissionsExt;
    use std::os::unix::process::CommandExt;
    use std::path::PathBuf;
    use std::process::{Command, Stdio};
    use std::time::{Duration, Instant};
    use std::{env, fs, thread};

    use nix::errno::Errno;
    use nix::sys::signal::{Signal, kill, killpg};
    use nix::unistd::Pid;

    use super::*;

    #[tokio::test]
    async fn only_its_owner_can_reach_it() {
        let mode = SERVER.folder().metadata().unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700);
        let database = SERVER.database().await.unwrap();
        assert_eq!(text(&database, "SHOW listen_addresses").await, "");
    }

    /// Runs itself as the owner of a server, and ends that process without a destructor.
    #[test]
    fn is_gone_however_its_owner_ends() {
        const OWNER: &str = "TALLYGATE_TEST_OWNER";
        if env::var_os(OWNER).is_some() {
            eprintln!("{}", SERVER.folder().display());
            std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
            return;
        }
        for signal in [None, Some(Signal::SIGKILL)] {
            let mut owner = Command::new(env::current_exe().unwrap())
                .args(["is_gone_however_its_owner_ends", "--nocapture"])
                .env(OWNER, "1")
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut said = BufReader::new(owner.stderr.take().unwrap()).lines();
            let folder = PathBuf::from(said.next().unwrap().unwrap());
            let pid_file = fs::read_to_string(folder.join("data/postmaster.pid")).unwrap();
            let postgres = Pid::from_raw(pid_file.lines().next().unwrap().parse().unwrap());
            assert_eq!(kill(postgres, None), Ok(()));

            if let Some(signal) = signal {
                killpg(Pid::from_raw(owner.id().try_into().unwrap()), signal).unwrap();
            }
            owner.wait().unwrap();
            let deadline = Instant::now() + Duration::from_secs(20);
            while folder.exists() || is_running(postgres) {
                assert!(Instant::now() < deadline, "still there after {signal:?}");
                thread::sleep(Duration::from_millis(20));
            }
        }
    }

    /// A container's first process may never collect an orphan that has ended.
    fn is_running(pid: Pid) -> bool {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        kill(pid, None) != Err(Errno::ESRCH) && !status.contains("(zombie)")
    }
}

#[cfg(unix)]
#[test]
fn a_server_that_lacks_a_library_says_what_to_install() {
    use std::os::unix::fs::PermissionsExt;

    for (loader, advice) in [
        (
            "initdb: error while loading shared libraries: libxml2.so.2: cannot open shared object file",
            "lacks libxml2.so.2. Install PostgreSQL itself, which is then used: `apt install postgresql`",
        ),
        (
            "dyld[7]: Library not loaded: /opt/homebrew/opt/openssl@3/lib/libssl.3.dylib",
            "`brew install openssl@3`",
        ),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let runnable = || std::fs::Permissions::from_mode(0o755);
        std::fs::set_permissions(&folder, runnable()).unwrap();
        for program in ["initdb", "pg_ctl", "postgres"].map(|name| folder.path().join(name)) {
            std::fs::write(
                &program,
                format!("#!/bin/sh\necho '{loader}' >&2; exit 127"),
            )
            .unwrap();
            std::fs::set_permissions(program, runnable()).unwrap();
        }
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_tallygate"));
        command.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/.."));
        let output = command
            .args(["prepare", "--check"])
            .env("TALLYGATE_PG_BIN", folder.path())
            .output();
        let said = String::from_utf8(output.unwrap().stderr).unwrap();
        assert!(said.contains(advice), "{said}");
    }
}
