//! The database: where it is, the connections to it, the fixed statements, and drift.

pub mod bind;
pub mod catalog;
pub(crate) mod connection;
pub mod drift;
pub(crate) mod host;
pub(crate) mod pace;
mod parameters;
mod password_file;
pub(crate) mod pool;
mod servers;
pub(crate) mod statements;
mod tls;
mod unreachable;
pub(crate) mod url;
mod views;
pub(crate) mod watch;

pub use connection::{Backend, terminate};
pub(crate) use parameters::Parameters;
pub use servers::{Server, Servers};

pub use unreachable::Unreachable;
