//! The settings that every statement assumes of its session.

use serde::{Deserialize, Serialize};

/// The rest are the same for every project, such as `DateStyle = 'ISO, MDY'`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Session {
    /// An IANA name.
    pub time_zone: String,
    /// As in [`crate::Schema::text_search`].
    pub text_search: Option<String>,
    /// As in [`crate::Schema::extension_schemas`].
    pub extension_schemas: Vec<String>,
    /// The policy's `search_path`.
    pub policy_path: Vec<String>,
    /// Whether a tool may run SQL that the database holds, such as the body of a function beneath a
    /// view. The names in that must mean what they do in psql, so the search path then also has the
    /// database's own schemas and the policy's.
    pub runs_bodies: bool,
}

impl Session {
    pub const USUAL_TEXT_SEARCH: &str = "pg_catalog.english";

    /// The search path, unquoted, after `pg_catalog` and any schemas of the database's own path.
    pub fn path(&self) -> impl Iterator<Item = &String> {
        let of_policy = self.policy_path.iter().filter(|_| self.runs_bodies);
        (of_policy.chain(&self.extension_schemas)).filter(|schema| *schema != "pg_catalog")
    }
}
