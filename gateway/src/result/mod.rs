//! A statement's rows, encoded as the JSON object that a call returns.

mod cell;
mod datetime;
mod encoder;
mod flags;
pub(crate) mod json;
mod layout;
mod mask;
mod render;
pub(crate) mod schema;
pub mod types;

pub use cell::{Cell, Malformed};
pub(crate) use datetime::moment;
pub use encoder::{Encoded, Encoder, MAX_CHARACTERS};
pub use layout::Layout;
pub use mask::{MaskKey, MissingMaskKey};
pub(crate) use render::table;
pub use render::{Format, render};
