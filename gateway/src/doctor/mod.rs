//! `gateway doctor`: whether this gateway can work here, and whether its role can do more than it must.

mod privileges;

use std::io::{self, Write};
use std::time::Duration;

use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tallygate_spec::Tool;

use crate::audit::AuditLog;
use crate::caller::Caller;
use crate::connection::Target;
use crate::json::printable;
use crate::registry::Registry;
use crate::result::Layout;
use crate::settings::Settings;
use crate::{catalog, drift, statements};
use privileges::Role;

/// The guards call `bit_count` and `hash_record`.
const OLDEST_POSTGRESQL: i32 = 14;
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    Ok,
    Warning,
    Failure,
}

struct Finding {
    verdict: Verdict,
    what: String,
    fix: String,
}

impl Finding {
    fn ok(what: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::Ok,
            what: what.into(),
            fix: String::new(),
        }
    }

    fn warning(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::Warning,
            what: what.into(),
            fix: fix.into(),
        }
    }

    fn failure(what: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            verdict: Verdict::Failure,
            ..Self::warning(what, fix)
        }
    }
}

/// Prints each finding, and fails if any is a failure.
pub(crate) async fn run(registry: &Registry, settings: &Settings) -> anyhow::Result<()> {
    let tools: Vec<_> = registry.tools.iter().map(|(tool, _)| tool).collect();
    let failure = |error| {
        Finding::failure(
            format!("settings: {error:#}"),
            "correct that setting; `gateway --help` lists them",
        )
    };
    let mut findings: Vec<_> = setting_problems(registry, settings)
        .chain(AuditLog::open(settings.audit_log()).err())
        .map(failure)
        .collect();
    match settings.database() {
        Ok(options) => {
            let examined = tokio::time::timeout(
                PATIENCE,
                database(
                    &options,
                    settings.database_is_local(&options),
                    registry,
                    &tools,
                ),
            )
            .await;
            let examined =
                examined.unwrap_or_else(|_| Err(io::Error::from(io::ErrorKind::TimedOut).into()));
            findings.extend(examined.unwrap_or_else(|error| vec![unreachable(&error)]));
        }
        Err(error) => findings.push(Finding::failure(
            format!("settings: {error:#}"),
            "correct DATABASE_URL",
        )),
    }

    let mut out = io::stdout().lock();
    for Finding { verdict, what, fix } in &findings {
        let mark = match verdict {
            Verdict::Ok => "ok     ",
            Verdict::Warning => "warning",
            Verdict::Failure => "FAILED ",
        };
        writeln!(out, "{mark} {}", printable(what))?;
        if !fix.is_empty() {
            writeln!(out, "        fix: {}", printable(fix))?;
        }
    }
    let failures = findings
        .iter()
        .filter(|finding| finding.verdict == Verdict::Failure)
        .count();
    anyhow::ensure!(failures == 0, "{failures} of the checks failed");
    Ok(())
}

/// What would stop the gateway as it starts, apart from the database and the audit log.
pub(crate) fn setting_problems(
    registry: &Registry,
    settings: &Settings,
) -> impl Iterator<Item = anyhow::Error> {
    let key = settings.mask_key();
    let problems = [
        (registry.tools.iter())
            .find_map(|(tool, _)| Layout::new(tool, key.as_ref()).err())
            .map(anyhow::Error::from),
        Caller::local("", settings).err(),
        settings.answer_limit().err(),
    ];
    problems.into_iter().flatten()
}

fn unreachable(error: &sqlx::Error) -> Finding {
    let code = error.as_database_error().and_then(|error| error.code());
    let fix = match code.as_deref() {
        Some("28P01" | "28000") => "check the user and the password in DATABASE_URL, and the server's pg_hba.conf",
        Some("3D000") => "check the database's name at the end of DATABASE_URL",
        _ => crate::failure::tls_hint(error).unwrap_or("check the host and the port in DATABASE_URL, and that the server is up and reachable from here"),
    };
    Finding::failure(format!("connection: {error}"), fix)
}

async fn database(
    options: &PgConnectOptions,
    local: bool,
    registry: &Registry,
    tools: &[&Tool],
) -> sqlx::Result<Vec<Finding>> {
    let target = Target::new(options.clone(), registry.session.clone(), PATIENCE);
    let mut connection = target.connect().await?;
    let route = if connection.is_pooled() {
        ", through a pooler"
    } else {
        ""
    };
    let mut conn = connection.scope(&target).await?;
    let role = statements::self_check(&mut conn).await?;
    let role: Role =
        serde_json::from_str(&role).map_err(|error| sqlx::Error::Decode(error.into()))?;
    let version = role.version / 10_000;
    if version < OLDEST_POSTGRESQL {
        let fix = format!("use PostgreSQL {OLDEST_POSTGRESQL} or later");
        return Ok(vec![Finding::failure(
            format!("connection: PostgreSQL {version} is too old for the guards"),
            fix,
        )]);
    }
    let mut findings = vec![
        Finding::ok(format!(
            "connection: PostgreSQL {version}, as {}{route}",
            role.role
        )),
        tls(options, local, &role),
    ];

    let tables: Vec<_> = registry
        .schema
        .tables
        .iter()
        .map(|table| table.name.clone())
        .collect();
    let live = catalog::schema(&mut conn, &tables).await?;
    conn.end().await?;
    connection.close().await?;
    let (mut sound, before) = (Vec::new(), findings.len());
    for tool in tools {
        match drift::difference(tool, &registry.schema, &live) {
            Some(change) => findings.push(Finding::failure(
                format!("drift: {} refuses to run. {change}", tool.name),
                "undo the change, or run `tallygate prepare --database-url …`, have the diff reviewed, and rebuild",
            )),
            None => sound.push(*tool),
        }
    }
    if findings.len() == before {
        findings.push(Finding::ok(
            "drift: the tables are those that the tools were checked against",
        ));
    }
    findings.extend(role.missing(&sound));
    findings.extend(role.needless(tools));
    Ok(findings)
}

fn tls(options: &PgConnectOptions, local: bool, role: &Role) -> Finding {
    let fix =
        "set sslmode=verify-full in DATABASE_URL, with sslrootcert=FILE for your provider's CA";
    match options.get_ssl_mode() {
        PgSslMode::VerifyFull => Finding::ok("TLS: on, with a verified certificate"),
        _ if local => Finding::ok("TLS: not needed, as the database is on this machine"),
        PgSslMode::VerifyCa => Finding::warning(
            "TLS: on, but the certificate's host name is not checked",
            fix,
        ),
        PgSslMode::Require => Finding::warning("TLS: on, but the certificate is not checked", fix),
        _ if role.encrypted => {
            Finding::warning("TLS: not demanded, and the certificate is not checked", fix)
        }
        _ => Finding::warning(
            "TLS: off, so results and perhaps the password cross the network in clear",
            fix,
        ),
    }
}
