//! A project's compiled tools, narrowed by `EXPOSED_TABLES`.

use anyhow::Context;
use jiff::tz::TimeZone;
use tallygate_spec::{Assumptions, Limits, Schema, Session, TableName, Tool};
use wildmatch::WildMatch;

use super::project::{Project, Statement};
use crate::db::drift::Checked;
use crate::db::statements::SessionSql;
use crate::result::schema::SchemaOf;

pub(crate) struct Registry {
    pub session: Session,
    pub session_sql: SessionSql,
    /// Those that `session_sql` sets.
    pub limits: Limits,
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
    pub row_schema: SchemaOf,
}

impl Registered {
    pub(crate) fn checked<'a>(&'a self, schema: &'a Schema, session: &'a Session) -> Checked<'a> {
        Checked {
            tool: &self.spec,
            assumptions: &self.assumptions,
            schema,
            session,
        }
    }
}

pub(crate) fn zone(session: &Session) -> anyhow::Result<TimeZone> {
    // Any lookup first walks the system's whole folder of zones.
    match session.time_zone.as_str() {
        "UTC" => Ok(TimeZone::UTC),
        name => TimeZone::get(name).context("the policy's time zone is unknown here"),
    }
}

impl Registry {
    pub(crate) fn specs(&self) -> impl Iterator<Item = &Tool> {
        self.tools.iter().map(|tool| &tool.spec)
    }

    pub(crate) fn load(project: &Project, exposed_tables: Option<&str>) -> anyhow::Result<Self> {
        let session: Session = serde_json::from_str(project.session)?;
        let schema: Schema = serde_json::from_str(project.schema)?;
        let specs = project
            .tools
            .iter()
            .map(|own| serde_json::from_str(own.spec));
        let specs = specs.collect::<Result<Vec<Tool>, _>>()?;
        let limits = Limits::of(specs.iter());
        let exposed = exposed_tables.map(|list| select(&schema, list));
        let mut tools = Vec::with_capacity(project.tools.len());
        for (registration, tool) in project.tools.iter().zip(specs) {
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
                    row_schema: registration.row_schema,
                });
            }
        }
        tools.sort_by(|a, b| a.spec.name.cmp(&b.spec.name));
        let exposed = exposed.map(|tables| tables.iter().map(ToString::to_string).collect());
        Ok(Self {
            zone: zone(&session)?,
            session,
            session_sql: project.session_sql,
            limits,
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
