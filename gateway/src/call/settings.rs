//! The operator's settings: flags, over the environment, over a file.

use std::env;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::{Args, FromArgMatches};
use tallygate_spec::{ROLE_RULE, Roles, parse_roles};

use crate::call::env_file::EnvFile;
use crate::db::Servers;
use crate::result::MaskKey;

const DEFAULT_RATE_LIMIT: u32 = 100;
const DEFAULT_ANSWER_LIMIT: u32 = 100;
const DEFAULT_MAX_CONNECTIONS: usize = 16;
/// Whoever guesses the key can hash a guess at a value, and compare.
const SHORTEST_MASK_KEY: usize = 16;

const PREFIX: &str = "TALLYGATE_";

// No `Debug`, and no values in `--help`: two of these are secrets.
#[derive(Clone, clap::Args)]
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
    /// The most connections to the database, with one that is kept for stopping queries [default: 16]
    #[arg(
        long,
        global = true,
        value_name = "N",
        env = "TALLYGATE_MAX_CONNECTIONS"
    )]
    max_connections: Option<String>,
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
    /// Take further settings from this file [default: .env, unless DATABASE_URL is given]
    #[arg(long, global = true, value_name = "FILE")]
    env_file: Option<PathBuf>,
    /// Take no notice of .env
    #[arg(long, global = true, conflicts_with = "env_file")]
    no_env_file: bool,
}

impl Settings {
    /// For a program with a command line of its own.
    pub(crate) fn of_environment(database_url: &str) -> anyhow::Result<Self> {
        let flags = Self::augment_args(clap::Command::new(""))
            .try_get_matches_from(["", "--no-env-file"])?;
        let mut settings = Self::from_arg_matches(&flags)?;
        settings.database_url = Some(database_url.to_owned());
        settings.complete().map(|()| settings)
    }

    /// Adds the settings of a file, and refuses any that would be lost. Call it before any thread starts.
    pub(crate) fn complete(&mut self) -> anyhow::Result<()> {
        // The first is for the `tallygate` command. Kubernetes sets the rest for a service of our name.
        let is_for_others = |name: &str| {
            name == "TALLYGATE_PG_BIN" || name.contains("_PORT") || name.ends_with("_SERVICE_HOST")
        };
        let names = self.fields().map(|(name, _)| name);
        let is_ours =
            |name: &str| names.contains(&name) || name.starts_with(PREFIX) && !is_for_others(name);
        let file = match &self.env_file {
            Some(path) => {
                Some(EnvFile::read(path).with_context(|| format!("cannot read {path:?}"))?)
            }
            None if self.no_env_file => None,
            // A client starts us in any folder, whose file may be another program's.
            None if given(&self.database_url).is_some() => {
                let unused = EnvFile::usual().ok().flatten();
                let is_lost =
                    |name: &String| is_ours(name) && self.variables().all(|(own, _)| own != name);
                if let Some(name) = unused.iter().flat_map(EnvFile::names).find(is_lost) {
                    bail!(
                        ".env sets {name}, but is not read, since DATABASE_URL comes from the environment or a flag. \
                         Pass `--env-file .env` to use the file, or `--no-env-file` to do without it"
                    );
                }
                None
            }
            None => EnvFile::usual().context("cannot read .env")?,
        };
        let from_file = file.map(|file| file.load(is_ours)).transpose()?;
        let from_file = from_file.unwrap_or_default();
        let from_environment = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
        let mut all = from_environment.chain(from_file.iter().map(|(name, _)| name.clone()));
        if let Some(unknown) = all.find(|name| is_ours(name) && !names.contains(&&**name)) {
            bail!(
                "there is no setting {unknown}. The settings are {}",
                names.join(", ")
            );
        }
        for (name, setting) in self
            .fields()
            .into_iter()
            .filter(|(_, setting)| given(setting).is_none())
        {
            *setting =
                (from_file.iter().find(|(own, _)| own == name)).map(|(_, value)| value.clone());
        }
        Ok(())
    }

    pub(crate) fn database(&self) -> anyhow::Result<Servers> {
        let url = given(&self.database_url).context(
            "DATABASE_URL is not set. Set it to postgres://USER:PASSWORD@HOST/NAME in the environment or in .env, or pass --database-url",
        )?;
        Servers::of(url).context("DATABASE_URL is not valid")
    }

    pub(crate) fn max_connections(&self) -> anyhow::Result<usize> {
        let Some(text) = given(&self.max_connections) else {
            return Ok(DEFAULT_MAX_CONNECTIONS);
        };
        let number = text
            .trim()
            .parse()
            .ok()
            .filter(|number| (2..=1000).contains(number));
        number.with_context(|| format!("TALLYGATE_MAX_CONNECTIONS is {text:?}, but must be a whole number from 2 to 1000. One of them is kept for stopping queries"))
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

    pub(crate) fn mask_key(&self) -> anyhow::Result<Option<MaskKey>> {
        let key = given(&self.mask_key);
        ensure!(
            key.is_none_or(|key| key.chars().count() >= SHORTEST_MASK_KEY),
            "TALLYGATE_MASK_KEY is shorter than {SHORTEST_MASK_KEY} characters, so it could be guessed. Make one with `openssl rand -hex 32`"
        );
        Ok(key.map(MaskKey::new))
    }

    pub(crate) fn exposed_tables(&self) -> Option<&str> {
        given(&self.exposed_tables)
    }

    pub(crate) fn roles(&self) -> anyhow::Result<Roles> {
        roles(given(&self.roles).unwrap_or_default()).context("TALLYGATE_ROLES is not valid")
    }

    /// Each setting that is given, under its name in the environment.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&'static str, String)> {
        let owned = |(name, setting): (_, &mut _)| Some((name, given(setting)?.to_owned()));
        self.clone().fields().map(owned).into_iter().flatten()
    }

    fn fields(&mut self) -> [(&'static str, &mut Option<String>); 8] {
        // With no `..`, a new setting cannot be forgotten here.
        let Self {
            database_url,
            max_connections,
            audit_log,
            rate_limit,
            answer_limit,
            mask_key,
            exposed_tables,
            roles,
            env_file: _,
            no_env_file: _,
        } = self;
        [
            ("DATABASE_URL", database_url),
            ("TALLYGATE_MAX_CONNECTIONS", max_connections),
            ("TALLYGATE_AUDIT_LOG", audit_log),
            ("TALLYGATE_RATE_LIMIT", rate_limit),
            ("TALLYGATE_ANSWER_LIMIT", answer_limit),
            ("TALLYGATE_MASK_KEY", mask_key),
            ("EXPOSED_TABLES", exposed_tables),
            ("TALLYGATE_ROLES", roles),
        ]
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
