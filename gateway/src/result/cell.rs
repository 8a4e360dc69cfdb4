//! One value of a row, as it came over the wire.

use sqlx::Row;
use sqlx::postgres::PgRow;
use tallygate_spec::Wire;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    Null,
    Bool(bool),
    Integer(i64),
    Text(String),
}

/// PostgreSQL's text was not of the column's type. It holds no value, so it is safe to log.
#[derive(Debug, PartialEq, Eq)]
pub struct Malformed;

impl From<Malformed> for sqlx::Error {
    fn from(_: Malformed) -> Self {
        Self::Decode("a value is not of its column's type".into())
    }
}

macro_rules! wire_types {
    ($($wire:ident: $ty:ty => $variant:ident),*) => {
        $(impl From<Option<$ty>> for Cell {
            fn from(value: Option<$ty>) -> Self {
                value.map_or(Self::Null, |value| Self::$variant(value.into()))
            }
        })*

        impl Cell {
            pub(super) fn of_row(row: &PgRow, index: usize, wire: Wire) -> sqlx::Result<Self> {
                match wire {
                    $(Wire::$wire => row.try_get::<Option<$ty>, _>(index).map(Self::from),)*
                }
            }
        }
    };
}

wire_types!(Bool: bool => Bool, Int2: i16 => Integer, Int4: i32 => Integer, Int8: i64 => Integer, Text: String => Text);

impl Cell {
    pub(super) fn text(self) -> Result<String, Malformed> {
        match self {
            Self::Text(text) => Ok(text),
            _ => Err(Malformed),
        }
    }

    /// An array's element and a margin come as text.
    pub(super) fn integer<T: TryFrom<i64>>(self) -> Result<T, Malformed> {
        let value = match self {
            Self::Integer(value) => value,
            other => other.text()?.parse().map_err(|_| Malformed)?,
        };
        value.try_into().map_err(|_| Malformed)
    }
}
