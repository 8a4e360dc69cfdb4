//! A tool, and the contract of its statement.
//!
//! The statement binds each of `params` in order, as [`crate::Scalar::bound_as`] says. When
//! `reads_catalog` is set it binds one more, a `text[]` of the `schema.name`s that may be listed,
//! or NULL for all that the policy lists.
//!
//! It returns each of `columns` in order under the name of its `field`, and at most `max_rows + 1`
//! rows of data. Then comes one `text` column, in [`Column::margin_field`], for each column that has
//! an [`Accuracy::Margin`]. It holds a plain decimal, which is whole for a column of integers.
//!
//! When there are `guards` the last column is an `int8[]` in the field [`Tool::GUARDS_FIELD`]. That
//! is NULL in every row of data. If any guard withheld something, the first row is a status row: it
//! holds there, for each guard in order, how many rows that guard removed or blanked.
//!
//! If some column is [`Column::combined`], that array has one more item: how many withheld groups
//! `small_groups_combined` holds. Where this is above zero, those columns and their margins hold the
//! combined figures in the status row. Otherwise the result has no `small_groups_combined`.
//!
//! A gateway sends that statement together with the drift check. This binds three more values: the
//! watched schemas and names, and the write marker that was last seen. It adds the column
//! [`Tool::CATALOG_FIELD`], which is NULL but in one more row. There it has three texts: `0` if nobody
//! has written while the statement ran, the present marker or nothing, and the [`crate::FINGERPRINT`]
//! unless the marker is the one that was bound.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Chart, Param, PgType, Roles, TableName};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub params: Vec<Param>,
    pub columns: Vec<Column>,
    pub guards: Vec<Guard>,
    /// The final `ORDER BY` or `LIMIT` ranks only what is reported, which a note must say.
    pub ranked: bool,
    /// Set if the statement draws noise. It tells the assistant what is approximate, and within
    /// which bounds. Such a tool's answers are held, and count against the answer limit.
    pub approximation: Option<String>,
    pub timeout_ms: u64,
    pub max_rows: u32,
    /// How long a result may be given again.
    pub cache_ms: Option<u64>,
    /// A caller needs one of them. With none, the tool is open to every caller.
    pub roles: Roles,
    pub chart: Option<Chart>,
    /// Each table that the statement reads, with the columns that it reads there.
    pub reads: Vec<(TableName, Vec<String>)>,
    pub reads_catalog: bool,
    /// The SHA-256 of the statement that is sent, in hex, as in its file name in `.sqlx`.
    pub sql_hash: String,
}

impl Tool {
    pub const GUARDS_FIELD: &str = "tallygate_guards";
    pub const CATALOG_FIELD: &str = "tallygate_catalog";
}

/// Merges the `reads` of several tools, to each table once with all its columns.
pub fn columns_read<'a>(
    reads: impl IntoIterator<Item = &'a (TableName, Vec<String>)>,
) -> BTreeMap<&'a TableName, BTreeSet<&'a String>> {
    let mut tables: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
    for (table, columns) in reads {
        tables.entry(table).or_default().extend(columns);
    }
    tables
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// As psql shows it.
    pub name: String,
    /// A Rust identifier for it, unique in the tool and never a keyword.
    pub field: String,
    pub description: String,
    /// The type that the author's SQL gives it.
    pub ty: PgType,
    /// The gateway applies it to the value's text.
    pub mask: Option<Mask>,
    pub accuracy: Accuracy,
    /// Whether `small_groups_combined` has this column.
    pub combined: bool,
}

/// How far a column's values can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Accuracy {
    /// The value that psql gives.
    Exact,
    /// A number with noise: `{"about": …, "margin": …}`.
    Margin,
    /// A value of any type that is computed from noisy figures: `{"about": …}`.
    Derived,
}

impl Column {
    /// The field that holds its margin, if it has one. No other field has two underscores in a row.
    pub fn margin_field(&self) -> Option<String> {
        (self.accuracy == Accuracy::Margin).then(|| format!("{}__margin", self.field))
    }

    pub fn wire(&self) -> Wire {
        match self.ty.0.as_str() {
            _ if self.mask.is_some() => Wire::Text,
            "bool" => Wire::Bool,
            "int2" => Wire::Int2,
            "int4" => Wire::Int4,
            "int8" => Wire::Int8,
            _ => Wire::Text,
        }
    }
}

/// How a column comes back from PostgreSQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Bool,
    Int2,
    Int4,
    Int8,
    /// `text` that holds what psql would show, arrays included, under the session's settings.
    Text,
}

impl Wire {
    /// PostgreSQL's name for the type.
    pub fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int2 => "int2",
            Self::Int4 => "int4",
            Self::Int8 => "int8",
            Self::Text => "text",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mask {
    Domain,
    Partial,
    Hash,
    Redact,
}

impl Mask {
    pub fn name(self) -> &'static str {
        match self {
            Self::Domain => "domain",
            Self::Partial => "partial",
            Self::Hash => "hash",
            Self::Redact => "redact",
        }
    }
}

/// One reason for which the statement may withhold something.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Guard {
    pub kind: GuardKind,
    /// It is reported in every result, since nobody may learn whether it withheld anything.
    pub always: bool,
    /// Whether rows may be missing when it applies.
    pub removes_rows: bool,
    /// The output columns in which a null may then stand for a withheld value.
    pub blanks: Vec<String>,
    /// For the assistant: why something is missing, and what to ask instead.
    pub note: String,
    /// For the author: what the guard demands, in plain words.
    pub demands: String,
    /// For the author: the best fix.
    pub fix: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GuardKind {
    /// A group has too few entities.
    Group,
    /// A figure is computed from too few.
    Figure,
}

impl GuardKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Group => "group",
            Self::Figure => "figure",
        }
    }
}
