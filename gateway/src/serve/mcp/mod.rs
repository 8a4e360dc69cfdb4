//! The Model Context Protocol. Only this module knows rmcp.

mod apps;
mod handler;
mod message;
mod stdio;
mod streamable;
mod transport;

pub(crate) use handler::{Handler, describe};
pub(crate) use stdio::serve_stdio;
pub(crate) use streamable::Streamable;
