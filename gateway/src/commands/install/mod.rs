//! `gateway install`: adds this gateway to an MCP client's config.

mod client;
mod edit;
mod entry;
mod file;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

pub(crate) use self::client::Client;
use self::entry::Entry;
use crate::call::audit::AuditLog;
use crate::call::registry::Registry;
use crate::call::settings::Settings;
use crate::commands::doctor::setting_problems;
use crate::result::json::printable;

pub(crate) fn run(
    name: &str,
    registry: &Registry,
    settings: &Settings,
    client: Client,
    print: bool,
) -> Result<()> {
    // Here a bad setting has a message, while a client would only show no tools.
    settings.database()?;
    if let Some(problem) = setting_problems(registry, settings).next() {
        return Err(problem);
    }
    let entry = Entry::new(settings)?;
    for variable in &entry.not_copied {
        eprintln!(
            "Note: {variable} is not copied. If the gateway needs it, put its value in the URL."
        );
    }

    let mut out = io::stdout().lock();
    if print {
        let text = edit::with_entry("", client, name, &entry.without_secrets())?;
        writeln!(out, "{}", text.trim_end())?;
        eprintln!(
            "Nothing was written. Any password or key is shown as a placeholder in capitals."
        );
        return Ok(());
    }

    AuditLog::open(settings.audit_log())?;
    let path = client.config()?;
    let shown = |path: &Path| printable(&path.to_string_lossy()).into_owned();
    let backup = add(&path, client, name, &entry)
        .with_context(|| format!("{} was left as it is", path.display()))?;
    writeln!(out, "Installed `{name}` in {}", shown(&path))?;
    if let Some(backup) = backup {
        writeln!(out, "The file as it was is {}", shown(&backup))?;
    }
    writeln!(out, "Restart {} to see the tools.", client.title())?;
    Ok(())
}

fn add(path: &Path, client: Client, name: &str, entry: &Entry) -> Result<Option<PathBuf>> {
    let old = file::read(path)?;
    let new = edit::with_entry(old.as_deref().unwrap_or_default(), client, name, entry)?;
    file::replace(path, old.as_deref(), &new)
}
