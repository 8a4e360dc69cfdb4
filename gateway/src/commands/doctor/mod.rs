//! `gateway doctor`: whether this gateway can work here, and whether its role can do more than it must.

mod privileges;

use std::io::{self, Write};
use std::time::Duration;

use sqlx::postgres::PgSslMode;

use crate::call::audit::AuditLog;
use crate::call::caller::Caller;
use crate::call::registry::{Registered, Registry};
use crate::call::settings::Settings;
use crate::db::catalog::{Found, Wanted};
use crate::db::connection::Target;
use crate::db::drift::{Checked, Obstacle};
use crate::db::{Server, Servers, Unreachable, statements};
use crate::result::Layout;
use crate::result::json::printable;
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
        Ok(servers) => {
            let examined = tokio::time::timeout(PATIENCE, database(servers, registry)).await;
            let timed_out = || sqlx::Error::from(io::Error::from(io::ErrorKind::TimedOut)).into();
            match examined.unwrap_or_else(|_| Err(timed_out())) {
                Ok(found) => findings.extend(found),
                Err(Unreachable { cause, fix, .. }) => {
                    findings.push(Finding::failure(format!("connection: {cause}"), fix))
                }
            }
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
    let unmasked = |key: Option<_>| {
        let mut layouts = registry.specs().map(|tool| Layout::new(tool, key.as_ref()));
        layouts.find_map(Result::err).map(anyhow::Error::from)
    };
    let problems = [
        settings.mask_key().map_or_else(Some, unmasked),
        Caller::local("", settings).err(),
        settings.answer_limit().err(),
        settings.max_connections().err(),
    ];
    problems.into_iter().flatten()
}

async fn database(servers: Servers, registry: &Registry) -> Result<Vec<Finding>, Unreachable> {
    let target = Target::new(servers, registry.session_sql);
    let mut connection = target.connect().await?;
    let server = connection.server.clone();
    let route = if connection.is_pooled() {
        ", through a pooler"
    } else {
        ""
    };
    let role = statements::self_check(connection.begin(&target).await?).await?;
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
        tls(&server, &role),
    ];

    let checked = |tool| Registered::checked(tool, &registry.schema, &registry.session);
    let tools = Vec::from_iter(registry.tools.iter().map(checked));
    let wanted = Wanted::by(tools.iter().copied());
    let found = connection.read_catalog(&target, &wanted).await?;
    connection.close().await?;
    findings.extend(obstacles(&tools, &found));
    let is_unchanged = |tool: &&Checked| !matches!(tool.obstacle(&found), Some(Obstacle::Drift(_)));
    let unchanged = Vec::from_iter(
        tools
            .iter()
            .filter(is_unchanged)
            .map(|checked| checked.tool),
    );
    findings.extend(role.missing(&unchanged));
    findings.extend(privileges::missing_in_bodies(&found));
    findings.extend(role.needless(&Vec::from_iter(registry.specs()), &found.in_bodies));
    Ok(findings)
}

fn obstacles(tools: &[Checked], found: &Found) -> Vec<Finding> {
    let finding = |checked: &Checked| {
        let obstacle = checked.obstacle(found)?;
        let topic = match obstacle {
            Obstacle::Drift(_) => "drift",
            Obstacle::RowSecurity { .. } => "row security",
            Obstacle::UnusableSchema { .. } => "privileges",
        };
        let what = format!("{topic}: {} refuses to run. {obstacle}", checked.tool.name);
        Some(Finding::failure(what, obstacle.fix()))
    };
    let mut findings: Vec<_> = tools.iter().filter_map(finding).collect();
    if findings.is_empty() {
        findings.push(Finding::ok(
            "drift: the tables are those that the tools were checked against",
        ));
    }
    findings
}

fn tls(server: &Server, role: &Role) -> Finding {
    let fix =
        "set sslmode=verify-full in DATABASE_URL, with sslrootcert=FILE for your provider's CA";
    match server.options.get_ssl_mode() {
        PgSslMode::VerifyFull => Finding::ok("TLS: on, with a verified certificate"),
        _ if server.is_local => Finding::ok("TLS: not needed, as the database is on this machine"),
        PgSslMode::VerifyCa => Finding::warning(
            "TLS: on, but the host name is not checked, and a certificate from any public CA passes too",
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
