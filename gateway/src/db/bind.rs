//! Validated arguments as the Rust values that a statement binds.

use jiff::civil;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgArguments, PgHasArrayType, PgTypeInfo};
use sqlx::{Arguments as _, Encode, Postgres, Type};
use tallygate_spec::{Arguments, ParamType, Tool, Value};

/// All that one call binds.
#[derive(Clone, Copy, Debug)]
pub struct Binds<'a> {
    pub arguments: &'a Arguments,
    /// The `schema.name`s that a catalog tool may list, or `None` for all that the policy lists.
    pub tables: Option<&'a [String]>,
}

impl Binds<'_> {
    /// The value of the parameter at `index`.
    pub fn get<T: FromValue>(self, index: usize) -> sqlx::Result<T> {
        let value = self.arguments.values().get(index).and_then(T::from_value);
        value.ok_or_else(|| {
            sqlx::Error::Encode(
                format!("argument {index} has another type than its parameter").into(),
            )
        })
    }

    /// What the tool's generated function binds, for running its statement without a build.
    pub fn to_dynamic(self, tool: &Tool) -> sqlx::Result<PgArguments> {
        let mut out = PgArguments::default();
        for (index, param) in tool.params.iter().enumerate() {
            let add = adder(param.ty.scalar.bound_as());
            add(self, index, &param.ty, &mut out).map_err(sqlx::Error::Encode)?;
        }
        if tool.reads_catalog {
            out.add(self.tables).map_err(sqlx::Error::Encode)?;
        }
        Ok(out)
    }

    fn add<T>(self, index: usize, ty: &ParamType, out: &mut PgArguments) -> Result<(), BoxDynError>
    where
        T: FromValue + Type<Postgres> + PgHasArrayType + for<'q> Encode<'q, Postgres>,
    {
        if ty.array {
            out.add(self.get::<Option<Vec<T>>>(index)?)
        } else {
            out.add(self.get::<Option<T>>(index)?)
        }
    }
}

type Adder<'a> = fn(Binds<'a>, usize, &ParamType, &mut PgArguments) -> Result<(), BoxDynError>;

macro_rules! bound_types {
    ($($name:ident = $ty:ty),*) => {
        /// The Rust type for each type that a statement binds or returns, under PostgreSQL's name for it.
        #[allow(non_camel_case_types)]
        pub mod bound {
            $(pub type $name = $ty;)*
        }

        fn adder<'a>(name: &str) -> Adder<'a> {
            match name {
                $(stringify!($name) => Binds::add::<bound::$name>,)*
                _ => unreachable!("no parameter is bound as {name}"),
            }
        }
    };
}

bound_types! {
    bool = std::primitive::bool, int2 = i16, int4 = i32, int8 = i64, float4 = f32, float8 = f64, text = String,
    date = super::Date, timestamp = super::Timestamp, timestamptz = super::Timestamptz
}

/// A Rust type that an argument can be bound as.
pub trait FromValue: Sized {
    /// `None` if the value has another type.
    fn from_value(value: &Value) -> Option<Self>;
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Null => Some(None),
            value => T::from_value(value).map(Some),
        }
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Array(items) => items.iter().map(T::from_value).collect(),
            _ => None,
        }
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Option<Self> {
        (!matches!(value, Value::Null | Value::Array(_))).then(|| value.to_string())
    }
}

macro_rules! from_variant {
    ($($variant:ident => $ty:ty),*) => {$(
        impl FromValue for $ty {
            fn from_value(value: &Value) -> Option<Self> {
                match *value {
                    Value::$variant(value) => Some(value.into()),
                    _ => None,
                }
            }
        }
    )*};
}

from_variant!(Bool => bool, Int2 => i16, Int4 => i32, Int8 => i64, Float4 => f32, Float8 => f64);
from_variant!(Date => Date, Timestamp => Timestamp, Timestamptz => Timestamptz);

/// sqlx has no mapping for jiff, `jiff-sqlx` is for jiff 0.2, and these three are plain counts on the wire.
macro_rules! counted_type {
    ($(#[$doc:meta])* $name:ident($count:ty), $oid:literal, $array_oid:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $name($count);

        impl Type<Postgres> for $name {
            fn type_info() -> PgTypeInfo {
                PgTypeInfo::with_oid(Oid($oid))
            }
        }

        impl PgHasArrayType for $name {
            fn array_type_info() -> PgTypeInfo {
                PgTypeInfo::with_oid(Oid($array_oid))
            }
        }

        impl Encode<'_, Postgres> for $name {
            fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
                Encode::<Postgres>::encode_by_ref(&self.0, buffer)
            }
        }
    };
}

counted_type!(
    /// A `date`: days since PostgreSQL's epoch.
    Date(i32), 1082, 1182
);
counted_type!(
    /// A `timestamp`: microseconds since PostgreSQL's epoch.
    Timestamp(i64), 1114, 1115
);
counted_type!(
    /// A `timestamptz`: microseconds since PostgreSQL's epoch in UTC.
    Timestamptz(i64), 1184, 1185
);

const EPOCH: civil::DateTime = civil::datetime(2000, 1, 1, 0, 0, 0, 0);

// jiff's years have four digits, so neither cast can overflow.
impl From<civil::Date> for Date {
    fn from(date: civil::Date) -> Self {
        Self((date.duration_since(EPOCH.date()).as_hours() / 24) as i32)
    }
}

impl From<civil::DateTime> for Timestamp {
    fn from(at: civil::DateTime) -> Self {
        Self(at.duration_since(EPOCH).as_micros() as i64)
    }
}

impl From<jiff::Timestamp> for Timestamptz {
    fn from(at: jiff::Timestamp) -> Self {
        Self(Timestamp::from(jiff::tz::Offset::UTC.to_datetime(at)).0)
    }
}
