//! The types of the fields of a tool's `Row` and `Arguments`. None loses a digit.
//!
//! Each says once how it is read from PostgreSQL, how it is written as JSON, and what its schema is.

mod approximate;
mod array;
mod scalar;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use tallygate_spec::{Accuracy, Column, Kind};

use super::mask::Masker;
use super::{Cell, Malformed};
pub use approximate::{Approximate, Derived};
pub use array::{Array, Item};
pub use scalar::{
    BigInt, Bool, Date, Decimal, Float, Hashed, Integer, Interval, Json, Masked, SmallInt, Text,
    Timestamp, Timestamptz, Timetz,
};

/// The type of a column, without the `Option` that any column has.
pub trait Field: Serialize + JsonSchema + Sized {
    /// `cell` is not NULL. `margin` is, unless the column has one.
    #[doc(hidden)]
    fn from_cell(cell: Cell, margin: Cell, reading: &Reading) -> Result<Self, Malformed>;

    /// The reverse of serializing.
    #[doc(hidden)]
    fn from_json(json: &RawValue) -> serde_json::Result<Self>;
}

/// What reading a column takes, besides its field's type.
#[doc(hidden)]
pub struct Reading {
    pub(super) masker: Option<Masker>,
    /// What separates an array's elements.
    pub(super) delimiter: u8,
}

/// [`Field::from_cell`] and serializing, for a type that is chosen at run time.
pub(super) type Transcribe = fn(Cell, Cell, &Reading) -> Result<Box<RawValue>, Malformed>;

/// Takes the type that the macro gives this column's field.
pub(super) fn transcriber(column: &Column) -> Transcribe {
    fn transcribe<T: Field>(
        cell: Cell,
        margin: Cell,
        reading: &Reading,
    ) -> Result<Box<RawValue>, Malformed> {
        to_raw_value(&T::from_cell(cell, margin, reading)?).map_err(|_| Malformed)
    }
    fn with_accuracy<T: Field>(column: &Column) -> Transcribe {
        match column.accuracy {
            Accuracy::Exact => transcribe::<T>,
            Accuracy::Margin => transcribe::<Approximate<T>>,
            Accuracy::Derived => transcribe::<Derived<T>>,
        }
    }
    macro_rules! by_kind {
        ($($name:ident)*) => {
            match (column.kind(), column.is_array()) {
                $((Kind::$name, false) => with_accuracy::<$name>(column),
                (Kind::$name, true) => with_accuracy::<Array<$name>>(column),)*
            }
        };
    }
    by_kind!(Bool SmallInt Integer BigInt Float Decimal Json Date Timestamp Timestamptz Timetz Interval Text Masked Hashed)
}
