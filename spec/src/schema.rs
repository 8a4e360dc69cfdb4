//! The database's tables, as `schema.lock` records them and the gateway compares them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};

/// The part of a database that a policy lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Schema {
    /// Ordered by name.
    pub tables: Vec<Table>,
    /// The labels of every enum that those tables use, in the enum's order.
    pub enums: BTreeMap<PgType, Vec<String>>,
    /// The schemas of the extensions whose types those tables use. Their operators must be on the
    /// session's search path, or `citext` would compare as `text`.
    pub extension_schemas: BTreeSet<String>,
    /// The database's own operators on the session's search path that could run in place of PostgreSQL's.
    pub overloaded_operators: BTreeSet<String>,
    /// The schema of each function that a waiver names without one, unless that is `pg_catalog`.
    #[serde(default)]
    pub functions: BTreeMap<String, String>,
    /// The policy's `deny` when the tables were chosen. Only the database can tell what it covers.
    #[serde(default)]
    pub deny: BTreeSet<String>,
    /// A hash of the function bodies that each of these may run: a view, as `public.gold`, and a
    /// waived function, as `public.tier()`. A view that calls no such function has none.
    #[serde(default)]
    pub bodies: BTreeMap<String, String>,
    /// For each view, the names in each select list of its definition. They tell a new column from
    /// any other change.
    #[serde(default)]
    pub selects: BTreeMap<String, Vec<Vec<String>>>,
    /// The configuration that `to_tsvector(text)` takes in this database, unless that is English.
    #[serde(default)]
    pub text_search: Option<String>,
}

impl Schema {
    pub fn table(&self, name: &TableName) -> Option<&Table> {
        self.tables.iter().find(|table| table.name == *name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TableName {
    pub schema: String,
    pub name: String,
}

/// A name as SQL takes it, whatever is in it.
pub fn quote_name(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as SQL takes it. It reads the same whatever `standard_conforming_strings` says.
pub fn quote_text(text: &str) -> String {
    let prefix = if text.contains('\\') { "E" } else { "" };
    format!(
        "{prefix}'{}'",
        text.replace('\\', "\\\\").replace('\'', "''")
    )
}

impl TableName {
    pub fn quoted(&self) -> String {
        format!("{}.{}", quote_name(&self.schema), quote_name(&self.name))
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.schema, self.name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: TableName,
    pub kind: TableKind,
    /// In the table's own order.
    pub columns: Vec<TableColumn>,
    /// Empty when there is none.
    pub primary_key: Vec<String>,
    /// The other keys that hold for every row at every moment: valid, immediate, neither partial
    /// nor over expressions. A parent of inheriting tables has no keys at all.
    pub unique: Vec<Vec<String>>,
    /// For a view, a hash of its definition and those of the views beneath it.
    pub definition: Option<String>,
}

impl Table {
    pub fn column(&self, name: &str) -> Option<&TableColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The primary key and the unique keys.
    pub fn keys(&self) -> impl Iterator<Item = &Vec<String>> {
        std::iter::once(&self.primary_key)
            .chain(&self.unique)
            .filter(|key| !key.is_empty())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TableKind {
    /// Partitioned tables too.
    Table,
    View,
    MaterializedView,
    ForeignTable,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TableColumn {
    pub name: String,
    #[serde(rename = "type")]
    pub ty: PgType,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_null: bool,
}

/// A type by its `pg_type.typname`, with domains replaced by their base types and no modifiers:
/// `int8`, `numeric[]`, `public.citext`. Only types outside `pg_catalog` carry a schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct PgType(pub String);

impl PgType {
    pub fn is_integer(&self) -> bool {
        ["int2", "int4", "int8"].contains(&&*self.0)
    }

    pub fn is_array(&self) -> bool {
        self.0.ends_with("[]")
    }

    /// The name of the type, or of its elements if it is an array.
    pub fn element(&self) -> &str {
        self.0.strip_suffix("[]").unwrap_or(&self.0)
    }
}

impl fmt::Display for PgType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
