//! Single values.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

use super::{Field, Reading};
use crate::result::{Cell, Malformed, datetime, json};

/// The largest integer that a JavaScript client reads exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

pub type Bool = bool;
pub type SmallInt = i16;
pub type Integer = i32;
/// Text, and what psql shows for any type that has none of its own here, such as a `uuid`.
pub type Text = String;

/// A `bigint`. In JSON it is a string when it is too large for a client's numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BigInt(pub i64);

/// A `real` or a `double precision`, with PostgreSQL's own digits. `NaN` and the infinities are strings.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Float(Box<RawValue>);

/// A `json` or `jsonb` value, whose numbers are as they were stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Json(pub Box<RawValue>);

impl Serialize for BigInt {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0.unsigned_abs() <= MAX_SAFE_INTEGER {
            true => serializer.serialize_i64(self.0),
            false => serializer.collect_str(&self.0),
        }
    }
}

/// For an argument. serde alone would write a `NaN` as null, which leaves an argument out.
impl From<f64> for Float {
    fn from(number: f64) -> Self {
        let json = match number.is_finite() {
            true => to_raw_value(&number),
            false => to_raw_value(&number.to_string().replace("inf", "Infinity")),
        };
        Self(json.expect("a number and a string are JSON"))
    }
}

impl Float {
    pub fn to_f64(&self) -> f64 {
        self.0.get().trim_matches('"').parse().unwrap_or(f64::NAN)
    }
}

macro_rules! schema {
    ($name:ident, $schema:tt) => {
        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

schema!(BigInt, { "type": ["integer", "string"] });
schema!(Float, { "type": ["number", "string"] });
schema!(Json, { "type": ["object", "array", "string", "number", "boolean"] });

/// The body reads a cell. JSON is read by serde, unless a second body says how.
macro_rules! field {
    ($name:ty, |$cell:ident, $reading:pat_param| $read:expr) => {
        field!($name, |$cell, $reading| $read, |json| serde_json::from_str(
            json.get()
        ));
    };
    ($name:ty, |$cell:ident, $reading:pat_param| $read:expr, |$json:ident| $parse:expr) => {
        impl Field for $name {
            fn from_cell($cell: Cell, _: Cell, $reading: &Reading) -> Result<Self, Malformed> {
                $read
            }

            fn from_json($json: &RawValue) -> serde_json::Result<Self> {
                $parse
            }
        }
    };
}

field!(Text, |cell, _| cell.text());
field!(SmallInt, |cell, _| cell.integer());
field!(Integer, |cell, _| cell.integer());
field!(BigInt, |cell, _| cell.integer().map(Self), |json| {
    serde_json::from_str(json.get().trim_matches('"')).map(Self)
});
field!(Bool, |cell, _| match cell {
    Cell::Bool(value) => Ok(value),
    Cell::Text(text) if ["t", "f"].contains(&&*text) => Ok(text == "t"),
    _ => Err(Malformed),
});
// Both are JSON already. They are checked because one bad value would corrupt the reply.
field!(Json, |cell, _| {
    let text = cell.text()?;
    serde_json::from_str::<&RawValue>(&text).map_err(|_| Malformed)?;
    checked(json::compact(&text)).map(Self)
});
field!(
    Float,
    |cell, _| match cell.text()? {
        word if ["NaN", "Infinity", "-Infinity"].contains(&&*word) =>
            checked(format!("\"{word}\"")).map(Self),
        number => checked(number).map(Self),
    },
    |json| match json.get().starts_with('[') {
        // That is an array's next dimension.
        true => Err(serde::de::Error::custom("it is no number")),
        false => Ok(Self(json.to_owned())),
    }
);

fn checked(json: String) -> Result<Box<RawValue>, Malformed> {
    RawValue::from_string(json).map_err(|_| Malformed)
}

/// Types that are a string in JSON. The function turns PostgreSQL's text into that string.
macro_rules! text_types {
    ($($(#[$doc:meta])* $name:ident, $words:literal, $convert:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        /// For an argument, which the call checks.
        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.to_owned())
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        schema!($name, { "type": "string", "description": $words });
        field!($name, |cell, reading| $convert(cell.text()?, reading).map(Self).ok_or(Malformed));
    )*};
}

text_types! {
    /// A `numeric`, such as `-12.50`, with every digit.
    Decimal, "Exact decimal digits.", |text, _| Some(text);
    /// A `date`, such as `2026-01-31`. It may be `infinity`, or lie beyond the year 9999.
    Date, "ISO 8601.", date;
    /// A `timestamp`, such as `2026-01-31T10:00:00.5`.
    Timestamp, "ISO 8601.", date;
    /// A `timestamptz` in the policy's time zone, such as `2026-01-31T10:00:00+02:00`.
    Timestamptz, "ISO 8601.", date;
    /// A `timetz`, such as `10:00:00+02:00`.
    Timetz, "ISO 8601.", |text: String, _| Some(datetime::time(&text).concat());
    /// An `interval`, such as `P1Y2MT4H`.
    Interval, "ISO 8601.", interval;
    /// The part of a value that its mask shows, such as `***@example.com`.
    Masked, "Masked.", masked;
    /// A keyed hash of a value.
    Hashed, "Masked: equal values have equal hashes.", masked;
}

fn date(text: String, _: &Reading) -> Option<String> {
    // A plain date of our era is ISO 8601 already.
    match text.len() == "2026-01-31".len() || text.ends_with("infinity") {
        true => Some(text),
        false => datetime::date(&text),
    }
}

fn interval(text: String, _: &Reading) -> Option<String> {
    match text.ends_with("infinity") {
        true => Some(text),
        false => datetime::interval(&text),
    }
}

fn masked(text: String, reading: &Reading) -> Option<String> {
    Some(reading.masker.as_ref()?.apply(&text))
}
