//! The three servers, each with the same three tools.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use url::Url;

pub const NAMES: [&str; 3] = ["tallygate", "Toolbox", "DBHub"];

pub const TOOLS: [&str; 3] = ["two_rows", "wide", "large_sum"];

/// The peers also have the large sum as it is written.
pub const UNGUARDED_SUM: &str = "unguarded_sum";

pub fn peers() -> Result<PathBuf> {
    Ok(env::var_os("PEERS")
        .context("PEERS is not set; use benches/run")?
        .into())
}

/// The file's own SQL, with no guard.
pub fn plain_sql(tool: &str) -> Result<String> {
    let file = fs::read_to_string(
        Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("queries/{tool}.sql")),
    )?;
    Ok(file
        .lines()
        .filter(|line| !line.starts_with("--"))
        .collect::<String>()
        .replace(":other_than", "$1"))
}

/// What the peers run. Only the large sum gets a guard, the one that their users would write.
fn peer_sql(tool: &str) -> Result<String> {
    if tool == UNGUARDED_SUM {
        return plain_sql("large_sum");
    }
    Ok(plain_sql(tool)?.replace(
        "GROUP BY store",
        "GROUP BY store HAVING count(DISTINCT customer_id) >= 5",
    ))
}

pub fn call(tool: &str) -> String {
    let arguments = if tool == "two_rows" {
        json!({"other_than": "east"})
    } else {
        json!({})
    };
    json!({"name": tool, "arguments": arguments}).to_string()
}

pub fn stdio(name: &str, url: &str, folder: &Path) -> Result<Command> {
    let mut command = command(name, url, folder)?;
    match name {
        "tallygate" => &mut command,
        "Toolbox" => command.args(["--stdio", "--disable-reload"]),
        _ => command.args(["--transport", "stdio"]),
    };
    Ok(command)
}

/// Listens on loopback.
pub fn http(name: &str, url: &str, folder: &Path, port: u16) -> Result<Command> {
    let (mut command, port) = (command(name, url, folder)?, port.to_string());
    match name {
        "tallygate" => command.args([
            "serve",
            "--tokens=tokens",
            "--http",
            &format!("127.0.0.1:{port}"),
        ]),
        // Its line for each request is turned off, which favours it.
        "Toolbox" => command.args([
            "--disable-reload",
            "--log-level=WARN",
            "--address=127.0.0.1",
            "--port",
            &port,
        ]),
        _ => command
            .args(["--transport=http", "--port", &port])
            .env("DBHUB_HOST", "127.0.0.1"),
    };
    Ok(command)
}

/// A new caller's token for tallygate. The peers run without authentication.
pub fn token(caller: usize, folder: &Path) -> Result<String> {
    let mut add = command("tallygate", "", folder)?;
    let output = add
        .args([
            "token",
            "add",
            &format!("caller{caller}"),
            "--tokens=tokens",
        ])
        .output()?;
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}

/// Calls `two_rows` and ends. DBHub has no such command.
pub fn one_call(name: &str, url: &str, folder: &Path) -> Result<Option<Command>> {
    let verb = match name {
        "tallygate" => "call",
        "Toolbox" => "invoke",
        _ => return Ok(None),
    };
    let mut command = command(name, url, folder)?;
    command.args([verb, "two_rows", r#"{"other_than": "east"}"#]);
    Ok(Some(command))
}

/// One of [`NAMES`], with its configuration and its audit log in `folder`.
fn command(name: &str, url: &str, folder: &Path) -> Result<Command> {
    let peers = peers()?;
    let parameter = json!({"name": "other_than", "type": "string", "description": "A region."});
    let mut command;
    match name {
        "tallygate" => {
            command = Command::new(env!("CARGO_BIN_EXE_bench-gateway"));
            command
                .env("DATABASE_URL", url)
                .env("TALLYGATE_AUDIT_LOG", folder.join("audit.jsonl"));
            // The limiter stays on, far above what the run can reach.
            command.env("TALLYGATE_RATE_LIMIT", "1000000");
        }
        "Toolbox" => {
            let url = Url::parse(url)?;
            let mut config = json!({"sources": {"db": {
                "kind": "postgres", "host": url.host_str(), "port": url.port(), "database": &url.path()[1..],
                "user": url.username(), "password": url.password(),
                "queryParams": serde_json::Map::from_iter(url.query_pairs().map(|(name, value)| (name.into(), value.into()))),
            }}});
            for tool in TOOLS.into_iter().chain([UNGUARDED_SUM]) {
                let parameters: Vec<_> = (tool == "two_rows")
                    .then_some(&parameter)
                    .into_iter()
                    .collect();
                config["tools"][tool] = json!({
                    "kind": "postgres-sql", "source": "db", "description": tool, "statement": peer_sql(tool)?, "parameters": parameters,
                });
            }
            // JSON is YAML.
            fs::write(folder.join("tools.yaml"), format!("{config:#}"))?;
            command = Command::new(peers.join("toolbox/toolbox_server/bin/toolbox"));
            command
                .args(["--disable-version-check", "--config"])
                .arg(folder.join("tools.yaml"));
        }
        _ => {
            let mut config = format!("[[sources]]\nid = \"db\"\ndsn = {}\n", Value::from(url));
            for tool in TOOLS.into_iter().chain([UNGUARDED_SUM]) {
                let sql = Value::from(peer_sql(tool)?);
                config += &format!(
                    "[[tools]]\nname = \"{tool}\"\ndescription = \"{tool}\"\nsource = \"db\"\nstatement = {sql}\n"
                );
                if tool == "two_rows" {
                    config += "[[tools.parameters]]\nname = \"other_than\"\ntype = \"string\"\ndescription = \"A region.\"\n";
                }
            }
            fs::write(folder.join("dbhub.toml"), config)?;
            command = Command::new(peers.join("node/bin/node"));
            command.arg(peers.join("dbhub/node_modules/@bytebase/dbhub/dist/index.js"));
            command.arg("--config").arg(folder.join("dbhub.toml"));
        }
    }
    command.current_dir(folder).env("TZ", "UTC");
    Ok(command)
}

/// A result's rows, however its server wraps them and spells numbers and dates.
pub fn figures(result: &Value) -> Result<Vec<Value>> {
    fn rows(value: Value, found: &mut Vec<Value>) {
        match value {
            Value::Object(row)
                if ["region", "id", "store"]
                    .iter()
                    .any(|key| row.contains_key(*key)) =>
            {
                found.push(
                    row.into_iter()
                        .map(|(name, value)| (name, plain(value)))
                        .collect(),
                );
            }
            Value::Object(members) => members
                .into_iter()
                .for_each(|(_, value)| rows(value, found)),
            Value::Array(items) => items.into_iter().for_each(|value| rows(value, found)),
            _ => {}
        }
    }
    fn plain(value: Value) -> Value {
        match &value {
            Value::String(text) => text
                .parse::<f64>()
                .map_or_else(|_| text.split("T00:00:00").next().into(), Value::from),
            _ => value.as_f64().map_or(value, Value::from),
        }
    }
    let mut found = Vec::new();
    for block in result["content"].as_array().context("no content")? {
        rows(
            serde_json::from_str(block["text"].as_str().context("no text")?)?,
            &mut found,
        );
    }
    Ok(found)
}
