//! Calls from a Rust program. They take the path of an assistant's, with its guards, masks and audit line.

use std::collections::HashMap;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use tokio_util::sync::CancellationToken;

use crate::call::caller::Caller;
use crate::call::project::Project;
use crate::call::registry::Registry;
use crate::call::settings::Settings;
use crate::call::{Call, Gateway};
use crate::result::types::Field;

/// A gateway inside your own program. Pass it to a tool's `call`, on a tokio runtime.
pub struct Client {
    gateway: Gateway,
    caller: Caller,
}

/// What a tool returns.
#[derive(Debug)]
#[non_exhaustive]
pub struct Answer<Row> {
    pub rows: Vec<Row>,
    /// The groups that are too small to list, taken together. Only its figures are set.
    pub small_groups_combined: Option<Row>,
    /// Rows were cut at the size limit.
    pub truncated: bool,
    /// Rows or values were left out for privacy.
    pub withheld: bool,
    /// The columns in which `None` may stand for a withheld value.
    pub blanked: Vec<String>,
    /// What is approximate or missing, and what to ask instead.
    pub note: Option<String>,
    /// When an answer that may be given again was computed.
    pub computed_at: Option<String>,
}

/// One row of a result, from which a tool's `Row` is filled.
#[derive(Deserialize)]
pub struct Members<'a>(#[serde(borrow)] HashMap<String, Option<&'a RawValue>>);

impl Members<'_> {
    pub fn get<T: Field>(&self, name: &str) -> Result<Option<T>> {
        let value = self.0.get(name).copied().flatten();
        let value = value.map(T::from_json).transpose();
        value.with_context(|| format!("the column {name} has another type than its field"))
    }
}

impl Client {
    /// `project` is `tools::PROJECT`. The other settings come from the environment, as for a gateway,
    /// but not from `.env`. It connects at the first call.
    pub fn new(project: &Project, database_url: &str) -> Result<Self> {
        let settings = Settings::of_environment(database_url)?;
        let registry = Registry::load(project, settings.exposed_tables())?;
        Ok(Self {
            gateway: Gateway::new(registry, &settings, None)?,
            caller: Caller::local("program", &settings)?,
        })
    }

    /// Makes sure that no query outlives the program.
    pub async fn close(self) {
        self.gateway.close().await;
    }

    /// The rows are read from the finished result, since that is what is limited, audited and held.
    #[doc(hidden)]
    pub async fn call<Row>(
        &self,
        tool: &str,
        arguments: &(impl Serialize + Sync),
        row: fn(&Members<'_>) -> Result<Row>,
    ) -> Result<Answer<Row>> {
        #[derive(Deserialize)]
        struct Parts<'a> {
            #[serde(borrow)]
            rows: Vec<Members<'a>>,
            small_groups_combined: Option<Members<'a>>,
            truncated: bool,
            withheld: bool,
            #[serde(default)]
            blanked: Vec<String>,
            note: Option<String>,
            computed_at: Option<String>,
        }

        let (caller, arguments) = (&self.caller, &serde_json::to_string(arguments)?);
        let call = Call {
            caller,
            tool,
            arguments,
        };
        let result = self.gateway.call(call, &CancellationToken::new()).await?;
        let parts: Parts<'_> = serde_json::from_str(&result.json)?;
        Ok(Answer {
            rows: parts.rows.iter().map(row).collect::<Result<_>>()?,
            small_groups_combined: parts.small_groups_combined.as_ref().map(row).transpose()?,
            truncated: parts.truncated,
            withheld: parts.withheld,
            blanked: parts.blanked,
            note: parts.note,
            computed_at: parts.computed_at,
        })
    }
}
