//! A tool's parameters.

use serde::{Deserialize, Serialize};

use crate::PgType;

/// One `@param`. Its literals are held as text, unquoted: `10`, `paid`, `2026-01-01`, `true`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Param {
    pub name: String,
    /// A Rust identifier for it, unique in the tool and never a keyword.
    pub field: String,
    pub description: String,
    pub ty: ParamType,
    /// Left out, it is NULL.
    pub optional: bool,
    /// One item for a scalar, any number for an array.
    pub default: Option<Vec<String>>,
    /// From `in (…)`, or else an enum's labels. Empty when any value will do.
    pub allowed: Vec<String>,
    /// From `between A and B`, both included.
    pub between: Option<(String, String)>,
    /// Where a date or timestamp must fall. All of them hold.
    pub boundaries: Vec<Boundary>,
    /// The same, where another parameter names the grain, as in `date_trunc(:grain, paid_on) >= :since`.
    /// Each has that parameter's name. A value of it that names no [`Grain`] demands nothing.
    pub chosen_boundaries: Vec<(String, Edge)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ParamType {
    pub scalar: Scalar,
    pub array: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    Bool,
    Int2,
    Int4,
    Int8,
    Float4,
    Float8,
    Numeric,
    Text,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    Interval,
    Uuid,
    Json,
    Jsonb,
    Inet,
    Cidr,
    /// An enum or `citext`, which takes any text that `allowed` admits.
    Named(PgType),
}

impl Scalar {
    /// The type that the statement binds. Where this is `text`, the statement does the cast.
    ///
    /// Dates are bound as they are because PostgreSQL would parse their text again for each row.
    pub fn bound_as(&self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::Int2 => "int2",
            Self::Int4 => "int4",
            Self::Int8 => "int8",
            Self::Float4 => "float4",
            Self::Float8 => "float8",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Timestamptz => "timestamptz",
            _ => "text",
        }
    }
}

/// The first or last day of a period. A timestamp must also be midnight in the policy's zone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Boundary {
    pub grain: Grain,
    pub edge: Edge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Edge {
    FirstDay,
    LastDay,
    /// Either will do, as for the end of `month BETWEEN :first AND :last`.
    FirstOrLastDay,
}

/// Weeks begin on Monday, as `date_trunc` has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grain {
    Day,
    Week,
    Month,
    Quarter,
    Year,
}

impl Grain {
    pub const ALL: [Self; 5] = [
        Self::Day,
        Self::Week,
        Self::Month,
        Self::Quarter,
        Self::Year,
    ];

    /// The grain of this name, in any case, as `date_trunc` reads it.
    pub fn named(name: &str) -> Option<Self> {
        (Self::ALL.into_iter()).find(|grain| grain.name().eq_ignore_ascii_case(name))
    }

    /// Whether every `outer` period is made of whole periods of this grain.
    pub fn nests_in(self, outer: Self) -> bool {
        self == outer || self == Self::Day || (self != Self::Week && self < outer)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
            Self::Quarter => "quarter",
            Self::Year => "year",
        }
    }
}
