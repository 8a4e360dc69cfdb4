//! What a column's values are, to a reader of the result.

use crate::{Column, Mask};

/// Each has the name of the type in `tallygate::types` that holds such a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Bool,
    SmallInt,
    Integer,
    BigInt,
    Float,
    Decimal,
    Json,
    Date,
    Timestamp,
    Timestamptz,
    Timetz,
    Interval,
    Text,
    Masked,
    Hashed,
}

impl Column {
    /// That of its elements, if it [is an array](Self::is_array).
    pub fn kind(&self) -> Kind {
        match (self.mask, self.ty.element()) {
            (Some(Mask::Hash), _) => Kind::Hashed,
            (Some(_), _) => Kind::Masked,
            (_, "bool") => Kind::Bool,
            (_, "int2") => Kind::SmallInt,
            (_, "int4") => Kind::Integer,
            (_, "int8") => Kind::BigInt,
            (_, "float4" | "float8") => Kind::Float,
            (_, "numeric") => Kind::Decimal,
            (_, "json" | "jsonb") => Kind::Json,
            (_, "date") => Kind::Date,
            (_, "timestamp") => Kind::Timestamp,
            (_, "timestamptz") => Kind::Timestamptz,
            (_, "timetz") => Kind::Timetz,
            (_, "interval") => Kind::Interval,
            _ => Kind::Text,
        }
    }

    /// A mask takes the text of a whole array.
    pub fn is_array(&self) -> bool {
        self.ty.is_array() && self.mask.is_none()
    }
}
