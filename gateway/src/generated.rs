//! What the code that [`main!`](crate::main) and [`tools!`](crate::tools) write refers to.

use std::borrow::Cow;

pub use anyhow::Result as AnyResult;
pub use mimalloc::MiMalloc;
pub use schemars::{JsonSchema, Schema, SchemaGenerator};
pub use serde::ser::{Serialize, SerializeStruct, Serializer};
pub use sqlx::{PgConnection, Result};

pub use crate::call::project::{Project, Registration, Rows};
pub use crate::client::{Answer, Client, Members};
pub use crate::commands::main;
pub use crate::db::bind::{Binds, bound};
pub use crate::db::statements::SessionSql;
pub use crate::db::watch::{Baseline, Sighting};
pub use crate::result::schema::row as row_schema;
pub use crate::result::{Encoder, types};

pub type Name = Cow<'static, str>;

/// The schema of a tool's `Arguments`, as `tools/list` shows it.
pub fn arguments_schema(project: &Project, registration: &Registration) -> Schema {
    let described = || {
        let session = serde_json::from_str(project.session)?;
        let zone = crate::call::registry::zone(&session)?;
        anyhow::Ok(crate::input_schema(
            &serde_json::from_str(registration.spec)?,
            &zone,
        ))
    };
    described().expect("the compiler has checked both").into()
}
