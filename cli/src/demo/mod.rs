//! `tallygate demo`: the project's gateway, its sample data and a real MCP client.

mod examples;
mod refused;

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use tallygate_compiler::Project;

use crate::cargo;
use crate::client::Client;
use crate::grants;
use crate::terminal::{output, progress};
use crate::throwaway::Throwaway;

pub async fn run(root: &Path, serve: bool) -> Result<()> {
    // A refused query is reported in a moment here, and only after minutes by a first build.
    let compiled = Project::read(root)?.compile()?;
    let gateway = cargo::build_gateway(root).await?;
    let throwaway = Throwaway::of_project(root).await?;
    let url = &grants::least_privileged(&throwaway.database, &compiled).await?;

    progress("Calling", "each tool over MCP. The audit log is on stderr");
    let mut command = Command::new(&gateway);
    let roles = compiled.tools.iter().flat_map(|tool| &tool.spec().roles);
    let roles: Vec<_> = roles.map(|role| format!("\"{role}\"")).collect();
    command
        .env("DATABASE_URL", url)
        .env("TALLYGATE_ROLES", roles.join(","));
    let client = Client::start(command).await?;
    examples::call_all(&client, &compiled.tools).await?;
    client.close().await?;
    refused::show(root, &compiled.schema)?;

    if serve {
        progress(
            "Serving",
            "until Ctrl-C. Add this to claude_desktop_config.json, or to another client's config:",
        );
        let server = json!({"command": gateway.to_string_lossy(), "env": {"DATABASE_URL": url}});
        output(&format!(
            "{:#}",
            json!({"mcpServers": {"tallygate": server}})
        ));
        std::future::pending::<()>().await;
    }
    Ok(())
}
