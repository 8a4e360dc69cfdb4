//! The operator's settings: flags, over the environment, over `.env`.

use std::fs;
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::Path;

use anyhow::{Context, anyhow, bail};
use sqlx::ConnectOptions;
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use tallygate_spec::{ROLE_RULE, Roles, parse_roles};
use url::Url;

use crate::host::is_loopback;
use crate::result::MaskKey;

const DEFAULT_RATE_LIMIT: u32 = 100;
const DEFAULT_ANSWER_LIMIT: u32 = 100;

// No `Debug`, and no values in `--help`: two of these are secrets.
#[derive(clap::Args)]
#[command(next_help_heading = "Settings")]
pub(crate) struct Settings {
    /// The database, as postgres://USER:PASSWORD@HOST/NAME
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "DATABASE_URL",
        hide_env_values = true
    )]
    database_url: Option<String>,
    /// Append the audit log to this file [default: stderr]
    #[arg(long, global = true, value_name = "FILE", env = "TALLYGATE_AUDIT_LOG")]
    audit_log: Option<String>,
    /// Calls a second for each caller, or 0 for no limit [default: 100]
    #[arg(long, global = true, value_name = "N", env = "TALLYGATE_RATE_LIMIT")]
    rate_limit: Option<String>,
    /// Fresh answers in 24 hours for each caller from each approximate tool, or 0 for no limit [default: 100]
    #[arg(long, global = true, value_name = "N", env = "TALLYGATE_ANSWER_LIMIT")]
    answer_limit: Option<String>,
    /// The secret of the `hash` mask
    #[arg(
        long,
        global = true,
        value_name = "KEY",
        env = "TALLYGATE_MASK_KEY",
        hide_env_values = true
    )]
    mask_key: Option<String>,
    /// Serve only the tools that read nothing but these tables, separated by commas
    #[arg(long, global = true, value_name = "TABLES", env = "EXPOSED_TABLES")]
    exposed_tables: Option<String>,
    /// Your roles, separated by commas, for tools with `@roles`. Callers over HTTP have their own
    #[arg(long, global = true, value_name = "ROLES", env = "TALLYGATE_ROLES")]
    roles: Option<String>,
}

/// Adds the current folder's `.env` beneath the environment. Call it before any thread starts.
pub(crate) fn load_dotenv() -> anyhow::Result<()> {
    let text = match fs::read_to_string(".env") {
        // A folder of that name is usually a Python environment.
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
            return Ok(());
        }
        text => text.context("cannot read .env, which must be UTF-8 text")?,
    };
    // dotenvy ends a line only at a line feed, and fails on a space at the end of the file.
    let text = text.replace("\r\n", "\n").replace('\r', "\n") + "\n";
    match dotenvy::from_read(text.as_bytes()) {
        // dotenvy's own message quotes the line, which may hold a password.
        Err(dotenvy::Error::LineParse(..)) => {
            bail!(
                ".env has a line that is not NAME=VALUE; put a value with spaces or symbols in single quotes"
            )
        }
        result => result.context("cannot read .env"),
    }
}

impl Settings {
    pub(crate) fn database(&self) -> anyhow::Result<PgConnectOptions> {
        let url = given(&self.database_url).context(
            "DATABASE_URL is not set. Set it to postgres://USER:PASSWORD@HOST/NAME in the environment or in .env, or pass --database-url",
        )?;
        connect_options(url).context("DATABASE_URL is not valid")
    }

    /// `options` are those of [`Self::database`].
    pub(crate) fn database_is_local(&self, options: &PgConnectOptions) -> bool {
        let url = given(&self.database_url).and_then(|url| Url::parse(url).ok());
        url.is_some_and(|url| is_local(options, &url))
    }

    pub(crate) fn audit_log(&self) -> Option<&Path> {
        given(&self.audit_log).map(Path::new)
    }

    pub(crate) fn rate_limit(&self) -> anyhow::Result<Option<NonZeroU32>> {
        limit(
            "TALLYGATE_RATE_LIMIT",
            &self.rate_limit,
            DEFAULT_RATE_LIMIT,
            "calls a second",
        )
    }

    pub(crate) fn answer_limit(&self) -> anyhow::Result<Option<NonZeroU32>> {
        limit(
            "TALLYGATE_ANSWER_LIMIT",
            &self.answer_limit,
            DEFAULT_ANSWER_LIMIT,
            "answers in 24 hours",
        )
    }

    pub(crate) fn mask_key(&self) -> Option<MaskKey> {
        given(&self.mask_key).map(MaskKey::new)
    }

    pub(crate) fn exposed_tables(&self) -> Option<&str> {
        given(&self.exposed_tables)
    }

    pub(crate) fn roles(&self) -> anyhow::Result<Roles> {
        roles(given(&self.roles).unwrap_or_default()).context("TALLYGATE_ROLES is not valid")
    }

    /// Each setting that is given, under its name in the environment.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'static str, &str)> {
        // With no `..`, a new setting cannot be forgotten here.
        let Self {
            database_url,
            audit_log,
            rate_limit,
            answer_limit,
            mask_key,
            exposed_tables,
            roles,
        } = self;
        [
            ("DATABASE_URL", database_url),
            ("TALLYGATE_AUDIT_LOG", audit_log),
            ("TALLYGATE_RATE_LIMIT", rate_limit),
            ("TALLYGATE_ANSWER_LIMIT", answer_limit),
            ("TALLYGATE_MASK_KEY", mask_key),
            ("EXPOSED_TABLES", exposed_tables),
            ("TALLYGATE_ROLES", roles),
        ]
        .into_iter()
        .filter_map(|(name, setting)| Some((name, given(setting)?)))
    }
}

/// `None` for no limit.
fn limit(
    variable: &str,
    setting: &Option<String>,
    default: u32,
    unit: &str,
) -> anyhow::Result<Option<NonZeroU32>> {
    let limit = given(setting).map_or(Ok(default), |text| {
        text.trim().parse().map_err(|_| {
            anyhow!(
                "{variable} is {text:?}, but must be a whole number of {unit}, or 0 for no limit"
            )
        })
    })?;
    Ok(NonZeroU32::new(limit))
}

pub(crate) fn roles(list: &str) -> anyhow::Result<Roles> {
    parse_roles(list).map_err(|entry| anyhow!("{entry:?} cannot name a role: {ROLE_RULE}"))
}

/// Claude Desktop passes a bundle's unset setting as its own placeholder.
fn given(setting: &Option<String>) -> Option<&str> {
    setting
        .as_deref()
        .filter(|text| !text.trim().is_empty() && !text.starts_with("${user_config."))
}

/// Off loopback, the certificate is verified unless the URL chooses an `sslmode`.
pub fn connect_options(url: &str) -> anyhow::Result<PgConnectOptions> {
    let url = Url::parse(url)
        .map_err(|error| anyhow!("{error}. Percent-encode any symbol in the password"))?;
    if !matches!(url.scheme(), "postgres" | "postgresql") {
        bail!("it must start with postgres://");
    }
    let mut options = PgConnectOptions::from_url(&url)
        .map_err(|error| anyhow!("{error}"))?
        .disable_statement_logging();
    if options.get_application_name().is_none() {
        options = options.application_name("tallygate");
    }
    // The usual default, `prefer`, verifies nothing and falls back to plain text.
    let mode_is_chosen = url
        .query_pairs()
        .any(|(key, _)| key == "sslmode" || key == "ssl-mode")
        || std::env::var_os("PGSSLMODE").is_some();
    if !mode_is_chosen && !is_local(&options, &url) {
        options = options.ssl_mode(PgSslMode::VerifyFull);
    }
    Ok(options)
}

fn is_local(options: &PgConnectOptions, url: &Url) -> bool {
    let address = url
        .query_pairs()
        .find(|(key, _)| key == "hostaddr")
        .map(|(_, address)| address);
    let host = address.as_deref().unwrap_or(options.get_host());
    options.get_socket().is_some() || host.starts_with('/') || is_loopback(host)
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
            ("postgres://db.example/x?sslmode=require", false),
            ("postgres://localhost/x", false),
            ("postgresql://127.0.0.1/x", false),
            ("postgres://[::1]/x", false),
            ("postgres:///x?host=/run/postgresql", false),
        ] {
            let mode = connect_options(url).unwrap().get_ssl_mode();
            assert_eq!(matches!(mode, PgSslMode::VerifyFull), verified, "{url}");
        }
    }

    #[test]
    fn a_bad_url_is_not_repeated() {
        for url in [
            "mysql://me:hunter2@db/x",
            "postgres://me:hunter2/@db/x",
            "hunter2",
        ] {
            let error = format!("{:#}", connect_options(url).unwrap_err());
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
