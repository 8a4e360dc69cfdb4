//! A compiled project, as the macros hand it over.

use futures_util::stream::BoxStream;
use sqlx::{PgConnection, Result};

use crate::db::bind::Binds;
use crate::db::statements::SessionSql;
use crate::db::watch::{Baseline, Sighting};
use crate::result::Encoder;
use crate::result::schema::SchemaOf;

/// A running statement. Each item is a row that went into the encoder or the sighting.
pub type Rows<'a> = BoxStream<'a, Result<()>>;

/// A tool's function. It returns a stream because an `async fn` for each tool is slow to compile.
pub type Statement = for<'a> fn(
    &'a mut PgConnection,
    Binds<'_>,
    &Baseline,
    &'a mut Encoder<'_>,
    &'a mut Sighting,
) -> Result<Rows<'a>>;

/// A project's tools. Their descriptions are JSON, which rustc takes faster than the same as code.
pub struct Project {
    pub name: &'static str,
    pub version: &'static str,
    /// A [`tallygate_spec::Session`].
    pub session: &'static str,
    pub session_sql: SessionSql,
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
    pub row_schema: SchemaOf,
}
