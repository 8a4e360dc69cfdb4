//! What the code that [`main!`](crate::main) writes refers to.

pub use mimalloc::MiMalloc;
pub use sqlx::{PgConnection, Result};

pub use crate::command::main;
pub use crate::db::bind::{Binds, Date, Timestamp, Timestamptz};
pub use crate::result::{AsCell, Encoder};

/// A running statement. Each item is a row that went into the encoder.
pub type Rows<'a> = futures_util::stream::BoxStream<'a, Result<()>>;

/// A tool's function. It returns a stream because an `async fn` for each tool is slow to compile.
pub type Statement =
    for<'a> fn(&'a mut PgConnection, Binds<'_>, &'a mut Encoder<'_>) -> Result<Rows<'a>>;

/// A compiled project. Its descriptions are JSON, which rustc takes faster than the same as code.
pub struct Project {
    pub name: &'static str,
    pub version: &'static str,
    /// A [`tallygate_spec::Session`].
    pub session: &'static str,
    /// A [`tallygate_spec::Schema`].
    pub schema: &'static str,
    pub tools: &'static [Registration],
}

pub struct Registration {
    /// A [`tallygate_spec::Tool`].
    pub spec: &'static str,
    /// A [`tallygate_spec::Assumptions`].
    pub assumptions: &'static str,
    pub statement: Statement,
}
