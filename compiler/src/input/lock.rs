//! `schema.lock`: what the database said when `prepare` last asked.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use tallygate_spec::{PgType, Schema, Table, TableColumn, TableKind, TableName};

use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Lock {
    schema: Schema,
    queries: BTreeMap<String, Described>,
}

/// A query's result types, and the fingerprint of what they were learnt from.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Described {
    pub fingerprint: String,
    pub columns: Vec<TableColumn>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    version: u32,
    #[serde(default)]
    deny: BTreeSet<String>,
    #[serde(default)]
    extension_schemas: BTreeSet<String>,
    #[serde(default)]
    overloaded_operators: BTreeSet<String>,
    #[serde(default)]
    functions: BTreeMap<String, String>,
    text_search: Option<String>,
    #[serde(default)]
    bodies: BTreeMap<String, String>,
    #[serde(default)]
    selects: BTreeMap<String, Vec<Vec<String>>>,
    #[serde(default)]
    enums: BTreeMap<PgType, Vec<String>>,
    #[serde(default)]
    tables: BTreeMap<String, BTreeMap<String, Entry>>,
    #[serde(default)]
    queries: BTreeMap<String, Described>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    kind: TableKind,
    definition: Option<String>,
    #[serde(default)]
    primary_key: Vec<String>,
    #[serde(default)]
    unique: Vec<Vec<String>>,
    columns: Vec<TableColumn>,
}

impl Lock {
    pub const PATH: &str = "queries/schema.lock";

    /// `queries` has what is known of each tool, by its name.
    pub(crate) fn of(schema: Schema, queries: BTreeMap<String, Described>) -> Self {
        Self { schema, queries }
    }

    /// The same queries over newer tables. Those that the change touches become unprepared.
    pub fn with_schema(&self, schema: Schema) -> Self {
        Self {
            schema,
            queries: self.queries.clone(),
        }
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(crate) fn described(&self, name: &str) -> Option<&Described> {
        self.queries.get(name)
    }

    pub(crate) fn parse(text: &str) -> Result<Self> {
        let unreadable = |span: Span, cause: &str| {
            Refusal::new(
                Code::Unprepared,
                span,
                format!("schema.lock cannot be read: {cause}"),
            )
            .help("run `tallygate prepare`")
        };
        let file: File = toml::from_str(text).map_err(|error| {
            unreadable(
                error.span().map(Span::from).unwrap_or_default(),
                error.message(),
            )
        })?;
        if file.version != VERSION {
            return Err(unreadable(
                Span::default(),
                &format!(
                    "it has version {}, and this tallygate knows {VERSION}",
                    file.version
                ),
            ));
        }
        let tables = file.tables.into_iter().flat_map(|(schema, tables)| {
            tables.into_iter().map(
                move |(
                    name,
                    Entry {
                        kind,
                        definition,
                        primary_key,
                        unique,
                        columns,
                    },
                )| Table {
                    name: TableName {
                        schema: schema.clone(),
                        name,
                    },
                    kind,
                    columns,
                    primary_key,
                    unique,
                    definition,
                },
            )
        });
        let schema = Schema {
            tables: tables.collect(),
            enums: file.enums,
            functions: file.functions,
            deny: file.deny,
            bodies: file.bodies,
            selects: file.selects,
            text_search: file.text_search,
            extension_schemas: file.extension_schemas,
            overloaded_operators: file.overloaded_operators,
        };
        Ok(Self {
            schema,
            queries: file.queries,
        })
    }
}

/// Laid out by hand, so that one changed column is one changed line.
impl fmt::Display for Lock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "# Written by `tallygate prepare`. Commit it, and do not edit it."
        )?;
        field(f, "version", VERSION)?;
        field(f, "deny", &self.schema.deny)?;
        field(f, "extension_schemas", &self.schema.extension_schemas)?;
        field(f, "overloaded_operators", &self.schema.overloaded_operators)?;
        field(f, "functions", &self.schema.functions)?;
        (self.schema.text_search.iter()).try_for_each(|name| field(f, "text_search", name))?;
        section(f, "enums", &self.schema.enums)?;
        section(f, "bodies", &self.schema.bodies)?;
        section(f, "selects", &self.schema.selects)?;
        for table in &self.schema.tables {
            writeln!(
                f,
                "\n[tables.{}.{}]",
                key(&table.name.schema),
                key(&table.name.name)
            )?;
            field(f, "kind", table.kind)?;
            table
                .definition
                .iter()
                .try_for_each(|hash| field(f, "definition", hash))?;
            field(f, "primary_key", &table.primary_key)?;
            field(f, "unique", &table.unique)?;
            columns(f, &table.columns)?;
        }
        for (name, described) in &self.queries {
            writeln!(f, "\n[queries.{}]", key(name))?;
            field(f, "fingerprint", &described.fingerprint)?;
            columns(f, &described.columns)?;
        }
        Ok(())
    }
}

fn inline(value: impl Serialize) -> Result<String, fmt::Error> {
    let mut text = String::new();
    value
        .serialize(toml::ser::ValueSerializer::new(&mut text))
        .map_err(|_| fmt::Error)?;
    Ok(text)
}

fn key(name: &str) -> String {
    toml_writer::ToTomlKey::to_toml_key(name)
}

fn field(f: &mut fmt::Formatter<'_>, name: &str, value: impl Serialize) -> fmt::Result {
    let value = inline(value)?;
    if value == "[]" || value == "{}" {
        Ok(())
    } else {
        writeln!(f, "{name} = {value}")
    }
}

fn section(
    f: &mut fmt::Formatter<'_>,
    title: &str,
    entries: &BTreeMap<impl ToString, impl Serialize>,
) -> fmt::Result {
    if !entries.is_empty() {
        writeln!(f, "\n[{title}]")?;
    }
    (entries.iter()).try_for_each(|(name, value)| {
        writeln!(f, "{} = {}", key(&name.to_string()), inline(value)?)
    })
}

fn columns(f: &mut fmt::Formatter<'_>, columns: &[TableColumn]) -> fmt::Result {
    writeln!(f, "columns = [")?;
    columns
        .iter()
        .try_for_each(|column| writeln!(f, "  {},", inline(column)?))?;
    writeln!(f, "]")
}
