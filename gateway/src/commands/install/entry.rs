//! What a client needs to start this gateway from any folder, with no environment.

use std::path::{self, Path};

use anyhow::{Context, Result, ensure};
use url::Url;

use crate::call::settings::Settings;
use crate::db::Parameters;
use crate::db::url::with_parameter;

/// The URL's parameters that name a file.
const FILE_PARAMETERS: [&str; 4] = ["sslrootcert", "sslcert", "sslkey", "passfile"];

pub(super) struct Entry {
    pub command: String,
    pub env: Vec<(&'static str, String)>,
    /// The `PG*` variables that are in force here, and will not be there.
    pub not_copied: Vec<&'static str>,
}

impl Entry {
    pub(super) fn new(settings: &Settings) -> Result<Self> {
        let command = std::env::current_exe().context("cannot tell where this program is")?;
        let (mut env, mut not_copied) = (Vec::new(), Vec::new());
        for (name, value) in settings.variables() {
            let value = match name {
                "DATABASE_URL" => self_contained(&value, &mut not_copied)?,
                "TALLYGATE_AUDIT_LOG" => absolute(value.as_ref())?,
                _ => value,
            };
            ensure!(
                !value.contains("${"),
                "{name} contains `${{`, which a client would take for a variable. In a URL, write `$` as %24"
            );
            env.push((name, value));
        }
        Ok(Self {
            command: absolute(&command)?,
            env,
            not_copied,
        })
    }

    pub(super) fn without_secrets(mut self) -> Self {
        for (name, value) in &mut self.env {
            match *name {
                "DATABASE_URL" => {
                    *value = without_password(value)
                        .unwrap_or_else(|| "postgres://USER:PASSWORD@HOST/NAME".to_owned());
                }
                "TALLYGATE_MASK_KEY" => *value = "KEY".to_owned(),
                _ => {}
            }
        }
        self
    }
}

fn absolute(path: &Path) -> Result<String> {
    let path = path::absolute(path)?;
    let text = path
        .to_str()
        .with_context(|| format!("a config cannot hold {path:?}, which is not UTF-8"))?;
    Ok(text.to_owned())
}

/// The URL with absolute paths, and with what `PG*` variables demand of the connection, so that the
/// installed gateway's is no weaker. The other variables may be meant for another database.
fn self_contained(text: &str, not_copied: &mut Vec<&'static str>) -> Result<String> {
    let mut url = text.to_owned();
    for (name, given) in Parameters::read(text)?.all() {
        let is_file = FILE_PARAMETERS.contains(&name) && given.value != "system";
        match given.variable {
            Some(variable) if !given.is_demand => not_copied.push(variable),
            _ if is_file && Path::new(&given.value).is_relative() => {
                url = with_parameter(&url, name, &absolute(given.value.as_ref())?);
            }
            Some(_) => url = with_parameter(&url, name, &given.value),
            None => {}
        }
    }
    Ok(url)
}

/// `None` if a password may be anywhere but in its usual place, as after an unescaped `/` or `#`.
fn without_password(text: &str) -> Option<String> {
    let mut url = Url::parse(text).ok()?;
    if url[url::Position::AfterPort..].contains('@')
        || url.query_pairs().any(|(name, _)| name.contains("password"))
    {
        return None;
    }
    if url.password().is_some() {
        url.set_password(Some("PASSWORD")).ok()?;
    }
    Some(url.into())
}
