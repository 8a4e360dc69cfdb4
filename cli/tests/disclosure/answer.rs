//! A call's result, and how it is compared with the rows that a case gives.

use std::fmt;

use anyhow::{Context, Result};
use serde_json::Value;
use tallygate::result::Encoded;
use tallygate::spec::Tool;

pub type Row = Vec<Value>;

#[derive(PartialEq)]
pub struct Answer {
    pub rows: Vec<Row>,
    /// The columns that `small_groups_combined` has, in order.
    pub combined: Option<Row>,
    /// For each column, whether a null in it may be a blank.
    pub blanked: Vec<bool>,
}

/// An approximate value.
pub struct About {
    /// `None` if it is not a number.
    pub value: Option<f64>,
    pub margin: Option<f64>,
}

impl Answer {
    pub fn decode(tool: &Tool, result: &Encoded) -> Result<Self> {
        let json: Value = serde_json::from_str(&result.json)?;
        let names = || tool.columns.iter().map(|column| column.name.as_str());
        let row = |row: &Value| names().filter_map(|name| row.get(name).cloned()).collect();
        let blanked = json["blanked"].as_array();
        let is_blanked = |name| blanked.is_some_and(|all| all.contains(&Value::from(name)));
        let rows = json["rows"].as_array().context("no rows")?;
        Ok(Self {
            rows: rows.iter().map(row).collect(),
            combined: json.get("small_groups_combined").map(row),
            blanked: names().map(is_blanked).collect(),
        })
    }

    pub fn approximate_values(&self) -> impl Iterator<Item = About> {
        let rows = self.rows.iter().chain(&self.combined);
        rows.flatten().filter_map(About::of)
    }

    pub fn matches(&self, expected: &str) -> bool {
        let (rows, combined) = match expected.split_once(" + ") {
            Some((rows, combined)) => (rows, Some(combined)),
            None => (expected, None),
        };
        let rows: Vec<_> = rows.split("; ").filter(|row| *row != "none").collect();
        let same_combined = match (&self.combined, combined) {
            (Some(row), Some(expected)) => row_matches(row, expected),
            (row, expected) => row.is_none() && expected.is_none(),
        };
        let mut pairs = self.rows.iter().zip(&rows);
        same_combined
            && self.rows.len() == rows.len()
            && pairs.all(|(row, expected)| row_matches(row, expected))
    }
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.600}", show(&self.rows))?;
        match &self.combined {
            Some(row) => write!(f, " + {}", show_row(row)),
            None => Ok(()),
        }
    }
}

impl About {
    pub fn of(value: &Value) -> Option<Self> {
        Some(Self {
            value: number(value.get("about")?),
            margin: value.get("margin").and_then(number),
        })
    }

    pub fn has_margin(&self) -> bool {
        self.margin.is_some()
    }

    /// A value with no margin promises nothing.
    pub fn is_near(&self, truth: f64) -> bool {
        let within = |margin| {
            self.value
                .is_some_and(|value| (value - truth).abs() <= margin)
        };
        self.margin.is_none_or(within)
    }
}

pub fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn row_matches(row: &Row, expected: &str) -> bool {
    let expected: Vec<_> = expected.split('|').collect();
    let mut pairs = row.iter().zip(&expected);
    row.len() == expected.len() && pairs.all(|(value, expected)| value_matches(value, expected))
}

fn value_matches(value: &Value, expected: &str) -> bool {
    let Some(about) = About::of(value) else {
        return expected == show_value(value) || expected == "?" && !value.is_null();
    };
    match expected.split_once('±') {
        Some((truth, margin)) => {
            about.has_margin()
                && (margin == "?" || about.margin == margin.parse().ok())
                && (truth == "?" || truth.parse().is_ok_and(|truth| about.is_near(truth)))
        }
        None => expected == "~" && !about.has_margin(),
    }
}

pub fn show(rows: &[Row]) -> String {
    match rows {
        [] => "none".to_owned(),
        rows => rows.iter().map(show_row).collect::<Vec<_>>().join("; "),
    }
}

fn show_row(row: &Row) -> String {
    row.iter().map(show_value).collect::<Vec<_>>().join("|")
}

fn show_value(value: &Value) -> String {
    let is_hash = |text: &str| text.len() == 32 && text.bytes().all(|b| b.is_ascii_hexdigit());
    match (value, value.get("about"), value.get("margin")) {
        (_, Some(about), Some(margin)) => format!("{}±{}", show_value(about), show_value(margin)),
        (_, Some(about), None) => format!("~{}", show_value(about)),
        (Value::String(text), ..) if is_hash(text) => "#".to_owned(),
        (Value::String(text), ..) => text.clone(),
        _ => value.to_string(),
    }
}
