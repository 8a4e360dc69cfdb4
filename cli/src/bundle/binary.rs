//! Keeps a stale or foreign binary out of a bundle whose manifest would describe other tools.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use tallygate::spec::Tool;

#[derive(Deserialize)]
struct Listing {
    tools: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
}

pub(super) fn read_matching(path: &Path, tools: &[&Tool]) -> Result<Vec<u8>> {
    let shown = path.display();
    let binary = fs::read(path).with_context(|| format!("cannot read {shown}"))?;
    // A gateway holds each tool's spec as JSON, with its masks and the hash of its SQL.
    for tool in tools {
        ensure!(
            memchr::memmem::find(&binary, &serde_json::to_vec(tool)?).is_some(),
            "{shown} does not have `{}` as it is now; build this project's gateway again",
            tool.name
        );
    }
    let listed = tool_names(path)
        .with_context(|| format!("{shown} does not run as a gateway on this platform"))?;
    let known: BTreeSet<_> = tools.iter().map(|tool| tool.name.clone()).collect();
    let extra: Vec<_> = listed.difference(&known).collect();
    ensure!(
        extra.is_empty(),
        "{shown} has tools that queries/ does not, {extra:?}; build this project's gateway again"
    );
    Ok(binary)
}

fn tool_names(path: &Path) -> Result<BTreeSet<String>> {
    // Away from any `.env`, which could narrow the list.
    let empty = tempfile::tempdir()?;
    let listing = Command::new(path)
        .args(["tools", "--all", "--format", "json"])
        .env_remove("EXPOSED_TABLES")
        .current_dir(&empty)
        .output()?;
    let listing: Listing = serde_json::from_slice(&listing.stdout)?;
    Ok(listing.tools.into_iter().map(|tool| tool.name).collect())
}
