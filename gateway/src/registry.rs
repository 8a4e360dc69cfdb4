//! A project's compiled tools, narrowed by `EXPOSED_TABLES`.

use anyhow::Context;
use jiff::tz::TimeZone;
use tallygate_spec::{Assumptions, Schema, Session, TableName, Tool};
use wildmatch::WildMatch;

use crate::generated::{Project, Statement};

pub(crate) struct Registry {
    pub session: Session,
    pub zone: TimeZone,
    pub schema: Schema,
    /// Ordered by name.
    pub tools: Vec<Registered>,
    /// The `schema.name`s that catalog tools may list, or `None` for all of the policy's.
    pub exposed: Option<Vec<String>>,
}

pub(crate) struct Registered {
    pub spec: Tool,
    pub assumptions: Assumptions,
    pub statement: Statement,
}

impl Registry {
    pub(crate) fn specs(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().map(|tool| &tool.spec)
    }

    pub(crate) fn load(project: &Project, exposed_tables: Option<&str>) -> anyhow::Result<Self> {
        let session: Session = serde_json::from_str(project.session)?;
        let schema: Schema = serde_json::from_str(project.schema)?;
        // Any lookup first walks the system's whole folder of zones.
        let zone = match session.time_zone.as_str() {
            "UTC" => TimeZone::UTC,
            name => TimeZone::get(name).context("the policy's time zone is unknown here")?,
        };
        let exposed = exposed_tables.map(|list| select(&schema, list));
        let mut tools = Vec::with_capacity(project.tools.len());
        for registration in project.tools {
            let tool: Tool = serde_json::from_str(registration.spec)?;
            let is_exposed = |table| {
                exposed
                    .as_ref()
                    .is_none_or(|exposed| exposed.contains(&table))
            };
            if tool.reads.iter().all(|(table, _)| is_exposed(table)) {
                tools.push(Registered {
                    spec: tool,
                    assumptions: serde_json::from_str(registration.assumptions)?,
                    statement: registration.statement,
                });
            }
        }
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        let exposed = exposed.map(|tables| tables.iter().map(ToString::to_string).collect());
        Ok(Self {
            session,
            zone,
            schema,
            tools,
            exposed,
        })
    }
}

/// The policy's tables that a comma-separated list names, by `name`, `schema.name` or a glob.
fn select<'a>(schema: &'a Schema, list: &str) -> Vec<&'a TableName> {
    let mut selected = Vec::new();
    for entry in list
        .split(',')
        .map(str::trim)
        .filter(|entry| !entry.is_empty())
    {
        let pattern = WildMatch::new_case_insensitive(entry);
        let before = selected.len();
        let tables = schema.tables.iter().map(|table| &table.name);
        selected.extend(tables.filter(|table| {
            if entry.contains('.') {
                pattern.matches(&table.to_string())
            } else {
                pattern.matches(&table.name)
            }
        }));
        if selected.len() == before {
            tracing::warn!(
                "EXPOSED_TABLES names {entry:?}, which the policy does not list; it exposes nothing"
            );
        }
    }
    selected.sort();
    selected.dedup();
    selected
}
