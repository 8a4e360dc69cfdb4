//! What a tool's statement takes for granted about the database, besides the columns that it reads.
//!
//! A change to anything else cannot make its values or guards wrong, and so is not drift.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::TableName;

/// A function's schema and name, which stand for all its overloads.
pub type FunctionName = TableName;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assumptions {
    pub constraints: BTreeSet<(TableName, Constraint)>,
    /// The columns whose types decide the types of its results. In `SELECT sum(a) FROM t WHERE b > 0`
    /// that is `a`, while `b` may become a wider integer.
    pub shown: BTreeSet<(TableName, String)>,
    /// Each must be PostgreSQL's own, or an extension's.
    pub operators: BTreeSet<String>,
    /// Those that a waiver admits.
    pub functions: BTreeSet<FunctionName>,
    /// The tables whose policy entry says that row-level security is meant to filter them.
    pub row_security: BTreeSet<TableName>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Constraint {
    NotNull(String),
    Unique(Vec<String>),
}
