//! `gateway token`.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Subcommand;
use ring::rand::{SystemRandom, generate};

use crate::call::registry::Registry;
use crate::call::settings;
use crate::result;
use crate::serve::auth::token_file::{self, Line, PREFIX, Token};
use crate::serve::auth::{LONGEST_NAME, is_name};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Make a token and print it, once. The file keeps only its hash
    Add {
        /// What the audit log calls its holder
        name: String,
        /// A role for tools with `@roles`. Repeat it for more
        #[arg(long, value_name = "ROLE")]
        role: Vec<String>,
        #[arg(long, value_name = "FILE")]
        tokens: PathBuf,
    },
    /// End a token. A running gateway refuses it from its next request
    Revoke {
        name: String,
        #[arg(long, value_name = "FILE")]
        tokens: PathBuf,
    },
    /// List the tokens that are in force
    List {
        #[arg(long, value_name = "FILE")]
        tokens: PathBuf,
    },
}

pub(crate) fn run(command: &Command, registry: &Registry) -> Result<()> {
    match command {
        Command::Add { name, role, tokens } => add(tokens, name, role, registry),
        Command::Revoke { name, tokens } => revoke(tokens, name).with_context(about(tokens)),
        Command::List { tokens } => list(tokens).with_context(about(tokens)),
    }
}

fn about(path: &Path) -> impl FnOnce() -> String {
    move || format!("the token file {path:?}")
}

fn add(path: &Path, name: &str, roles: &[String], registry: &Registry) -> Result<()> {
    ensure!(
        is_name(name),
        "a name has 1 to {LONGEST_NAME} bytes, no control character, and no space at either end"
    );
    let roles = settings::roles(&roles.join(","))?;
    let random = generate::<[u8; 32]>(&SystemRandom::new());
    let random = random.map_err(|_| anyhow!("the system gives no random numbers"))?;
    let secret = format!("{PREFIX}{}", hex::encode(random.expose()));
    let token = Token {
        name: name.to_owned(),
        roles: roles.clone(),
        sha256: token_file::hash(&secret),
        time: now(),
    };
    append(path, true, name, |held| {
        ensure!(
            held.is_empty(),
            "{name:?} has a token already. Revoke it first, or choose another name"
        );
        Ok(vec![Line::Added(token)])
    })
    .with_context(about(path))?;
    let tools = || registry.specs();
    for role in roles
        .iter()
        .filter(|role| !tools().any(|tool| tool.roles.contains(*role)))
    {
        eprintln!("warning: no tool of this gateway has the role {role}");
    }
    writeln!(io::stdout(), "{secret}")
        .map_err(|error| anyhow!("cannot print the token, so revoke it and add it again: {error}"))
}

fn revoke(path: &Path, name: &str) -> Result<()> {
    append(path, false, name, |held| {
        ensure!(
            !held.is_empty(),
            "{name:?} has no token. `gateway token list` shows who has"
        );
        let revoked = |token| {
            Line::Revoked(Token {
                time: now(),
                ..token
            })
        };
        Ok(held.into_iter().map(revoked).collect())
    })
}

fn list(path: &Path) -> Result<()> {
    let tokens = token_file::parse(&fs::read_to_string(path)?)?.into_values();
    let mut lines: Vec<_> = tokens
        .map(|token| {
            let roles = Vec::from_iter(token.roles).join(", ");
            vec![token.name.into(), token.time.into(), roles.into()]
        })
        .collect();
    lines.sort();
    lines.insert(0, vec!["name".into(), "added".into(), "roles".into()]);
    Ok(result::table(&mut io::stdout().lock(), &lines)?)
}

fn now() -> String {
    format!("{:.0}", jiff::Timestamp::now())
}

/// Adds the lines that `decide` makes of the tokens that `name` holds.
fn append(
    path: &Path,
    create: bool,
    name: &str,
    decide: impl FnOnce(Vec<Token>) -> Result<Vec<Line>>,
) -> Result<()> {
    let mut options = OpenOptions::new();
    options.read(true).append(true).create(create);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let mut file: File = options.open(path)?;
    file.lock()?;
    let mut text = String::new();
    file.read_to_string(&mut text)?;
    let held = token_file::parse(&text)?.into_values();
    let is_open = !text.is_empty() && !text.ends_with('\n');
    let mut new = String::from(if is_open { "\n" } else { "" });
    for line in decide(held.filter(|token| token.name == name).collect())? {
        new += &(serde_json::to_string(&line)? + "\n");
    }
    // Half a line, as a full disk would leave, would stop every token.
    (file.write_all(new.as_bytes())).inspect_err(|_| drop(file.set_len(text.len() as u64)))?;
    Ok(file.sync_all()?)
}
