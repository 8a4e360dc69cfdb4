//! Figures that have noise.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use super::{Field, Reading};
use crate::result::schema::{forms, nullable, record};
use crate::result::{Cell, Malformed};

/// A number with noise. The true figure is off from `about` by at most `margin`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Approximate<T> {
    pub about: T,
    pub margin: T,
}

/// A value that is computed from figures with noise, and so has no known margin.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Derived<T> {
    pub about: T,
}

impl<T: Field> Field for Approximate<T> {
    fn from_cell(cell: Cell, margin: Cell, reading: &Reading) -> Result<Self, Malformed> {
        Ok(Self {
            about: T::from_cell(cell, Cell::Null, reading)?,
            // A figure whose margin is unknown must not leave.
            margin: T::from_cell(Cell::Text(margin.text()?), Cell::Null, reading)?,
        })
    }

    fn from_json(json: &RawValue) -> serde_json::Result<Self> {
        let Approximate { about, margin } = serde_json::from_str(json.get())?;
        Ok(Self {
            about: T::from_json(about)?,
            margin: T::from_json(margin)?,
        })
    }
}

impl<T: Field> Field for Derived<T> {
    fn from_cell(cell: Cell, _: Cell, reading: &Reading) -> Result<Self, Malformed> {
        T::from_cell(cell, Cell::Null, reading).map(|about| Self { about })
    }

    fn from_json(json: &RawValue) -> serde_json::Result<Self> {
        let Derived { about } = serde_json::from_str(json.get())?;
        T::from_json(about).map(|about| Self { about })
    }
}

impl<T: JsonSchema> JsonSchema for Approximate<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Approximate{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let number = json!({ "anyOf": forms(&T::json_schema(generator)) });
        let words = "Approximate: `about` is off by at most `margin`.";
        record(&["about", "margin"], &number, words)
    }
}

impl<T: JsonSchema> JsonSchema for Derived<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("Derived{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        // A value of a JSON type can be JSON's null.
        let value = nullable(forms(&T::json_schema(generator)));
        record(
            &["about"],
            &value,
            "Approximate: computed from figures that have noise.",
        )
    }
}
