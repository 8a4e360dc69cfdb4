//! How a tool's result is drawn. Columns are named as in the result.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Chart {
    pub kind: ChartKind,
    /// None for a row of totals, where each of `y` is a bar.
    pub x: Option<String>,
    /// Numbers, on one axis. Never empty.
    pub y: Vec<String>,
    /// Rows that differ in these columns belong to different lines, or bars of different colours.
    pub series: Vec<String>,
    /// A row in which `x` or one of `series` is null may be the total of other rows.
    pub has_totals: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChartKind {
    Line,
    Bar,
}

/// What a column's values are to a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Scale {
    Number,
    Time,
    Text,
}

impl crate::Column {
    pub fn scale(&self) -> Scale {
        match self.ty.0.as_str() {
            _ if self.mask.is_some() => Scale::Text,
            "int2" | "int4" | "int8" | "float4" | "float8" | "numeric" => Scale::Number,
            "date" | "timestamp" | "timestamptz" => Scale::Time,
            _ => Scale::Text,
        }
    }
}
