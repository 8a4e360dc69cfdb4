//! `schema.sql` as `prepare --database-url` writes it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tallygate::spec::{Schema, TableName};
use tallygate_compiler::Project;

use super::changes::if_present;
use crate::describe;
use crate::target::Target;
use crate::throwaway::{SCHEMA_FILE, Throwaway};

const HEADER: &str = "-- Written by `tallygate prepare --database-url`. Commit it, and do not edit it.\n-- checksum ";
const VIEW: &str = "-- view ";
const DATABASE: &str = "-- database ";

/// What is in the project now.
pub(super) enum SchemaFile {
    /// Missing, or as `init` wrote it.
    Blank,
    /// The text below the header, which nobody has edited.
    Generated(String),
    HandWritten(String),
}

impl SchemaFile {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let text = if_present(fs::read_to_string(root.join(SCHEMA_FILE)))
            .with_context(|| format!("cannot read {SCHEMA_FILE}"))?
            .unwrap_or_default();
        let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        if plain.trim().is_empty() || plain == include_str!("../../template/schema.sql") {
            return Ok(Self::Blank);
        }
        let parts = plain
            .strip_prefix(HEADER)
            .and_then(|it| it.split_once('\n'));
        Ok(match parts {
            Some((sum, body)) if sum == checksum(body) => Self::Generated(body.to_owned()),
            _ => Self::HandWritten(text),
        })
    }

    /// Puts in `schema` what only the real database can tell, since that is what the gateway will meet.
    /// For one, PostgreSQL words a view differently once it is reloaded, and from version to version.
    pub(super) fn restore(&self, schema: &mut Schema) {
        let Self::Generated(body) = self else { return };
        let lines = |prefix| {
            let comments = body.lines().take_while(|line| !line.is_empty());
            comments.filter_map(move |line| line.strip_prefix(prefix))
        };
        for (name, hash) in lines(VIEW).flat_map(serde_json::from_str::<(TableName, String)>) {
            if let Some(table) = schema.tables.iter_mut().find(|table| table.name == name) {
                table.definition = Some(hash);
            }
        }
        for real in lines(DATABASE).flat_map(serde_json::from_str::<RealDatabase>) {
            // The policy may list less by now.
            let is_listed =
                |key: &String| schema.selects.contains_key(key) || schema.bodies.contains_key(key);
            let bodies = Vec::from_iter(real.bodies.into_iter().filter(|(key, _)| is_listed(key)));
            let selects =
                Vec::from_iter(real.selects.into_iter().filter(|(key, _)| is_listed(key)));
            schema.bodies.extend(bodies);
            schema.selects.extend(selects);
            schema
                .overloaded_operators
                .extend(real.overloaded_operators);
            schema.text_search = real.text_search;
        }
    }
}

/// These parts of a [`Schema`], as the real database has them.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct RealDatabase {
    bodies: BTreeMap<String, String>,
    selects: BTreeMap<String, Vec<Vec<String>>>,
    overloaded_operators: BTreeSet<String>,
    text_search: Option<String>,
}

pub(super) fn text(schema: &Schema, statements: &[String]) -> Result<String> {
    let mut body = String::new();
    for table in &schema.tables {
        if let Some(hash) = &table.definition {
            body += &format!("{VIEW}{}\n", serde_json::to_string(&(&table.name, hash))?);
        }
    }
    let real = RealDatabase {
        bodies: schema.bodies.clone(),
        selects: schema.selects.clone(),
        overloaded_operators: schema.overloaded_operators.clone(),
        text_search: schema.text_search.clone(),
    };
    if real != RealDatabase::default() {
        body += &format!("{DATABASE}{}\n", serde_json::to_string(&real)?);
    }
    body += "\nSET check_function_bodies = off;\n";
    for statement in statements {
        // A function's body may have either line end, and a checkout may change them.
        body += &format!("\n{}\n", statement.replace("\r\n", "\n"));
    }
    Ok(format!("{HEADER}{}\n{body}", checksum(&body)))
}

/// The file is committed, and a body cannot be left out of it. Quotes no secret.
pub(super) fn secret_warnings(statements: &[String]) -> impl Iterator<Item = String> {
    const SIGNS: [&str; 6] = [
        "password=",
        "postgres://",
        "postgresql://",
        "crypt(",
        "crypt_",
        "hmac(",
    ];
    statements.iter().filter_map(|statement| {
        let lower = statement.to_lowercase().replace(' ', "");
        let sign = SIGNS.iter().find(|sign| lower.contains(*sign))?;
        let start = statement.split(['\n', '(', '\'']).next()?.split(" AS ").next()?;
        Some(format!(
            "{SCHEMA_FILE} may hold a password or a key: `{start}` has `{sign}`. Look before you commit it"
        ))
    })
}

/// A name beside `schema.sql` that no file has.
pub(super) fn spare_name(root: &Path) -> String {
    (1..)
        .map(|number| format!("schema.old-{number}.sql"))
        .find(|name| root.join(name).symlink_metadata().is_err())
        .expect("a folder has only so many files")
}

/// Loads the new file as CI will, so that its author is the first to hear of a difference.
pub(super) async fn rehearse(root: &Path, project: &Project, real: &Schema) -> Result<()> {
    let throwaway = Throwaway::of_schema(root).await?;
    let mut target = Target::reading(throwaway.database.connect().await?, None).await?;
    let mut schema = describe::tables(&mut target.connection, project).await?;
    SchemaFile::read(root)?.restore(&mut schema);
    ensure!(
        schema == *real,
        "{SCHEMA_FILE} does not give the same tables as --database-url"
    );
    throwaway.database.load_seed(root).await
}

fn checksum(body: &str) -> String {
    let digest = Sha256::digest(body);
    digest[..8]
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect()
}

#[test]
fn a_likely_secret_is_pointed_at_and_not_repeated() {
    let statements = [
        "CREATE VIEW a AS SELECT * FROM dblink('host=h Password = HUNTER2', 'SELECT 1') t(x int)",
        "CREATE VIEW b AS\n SELECT pgp_sym_decrypt(c, 'HUNTER2') FROM t",
        "CREATE TABLE users (password text)",
    ]
    .map(str::to_owned);
    let told: Vec<_> = secret_warnings(&statements).collect();
    assert_eq!(told.len(), 2);
    assert!(told[0].contains("`CREATE VIEW a`") && !told.concat().contains("HUNTER2"));
}
