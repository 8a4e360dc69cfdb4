//! A statement's rows, encoded as the JSON object that a call returns.

mod array;
mod datetime;
mod encoder;
mod flags;
mod layout;
mod mask;
mod render;
mod value;

pub(crate) use datetime::moment;
pub use encoder::{AsCell, Cell, Encoded, Encoder, MAX_CHARACTERS};
pub use layout::Layout;
pub use mask::{MaskKey, MissingMaskKey};
pub(crate) use render::table;
pub use render::{Format, render};
pub(crate) use value::Kind;

/// PostgreSQL's text was not of the column's type. It holds no value, so it is safe to log.
#[derive(Debug, PartialEq, Eq)]
struct Malformed;
