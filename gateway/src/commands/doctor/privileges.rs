//! What the role may do, against what the tools read.

use std::collections::BTreeSet;

use serde::Deserialize;
use tallygate_spec::{TableName, Tool, columns_read, quote_name};

use super::Finding;
use crate::db::catalog::{Found, Reached};

/// More would bury the other findings.
const TABLES_SHOWN: usize = 10;

const NEW_ROLE: &str = "connect as the role that `tallygate grants --role NAME` makes";

#[derive(Deserialize)]
pub(super) struct Role {
    pub role: String,
    pub version: i32,
    pub encrypted: bool,
    powers: Vec<String>,
    /// Of PostgreSQL's predefined roles.
    memberships: Vec<String>,
    tables: Vec<Access>,
}

#[derive(Deserialize)]
struct Access {
    name: TableName,
    /// The role may use its schema.
    usable: bool,
    from_extension: bool,
    writable: bool,
    readable: Vec<String>,
    /// What a `security_invoker` view here or below reads, with the role's own privileges.
    beneath: Vec<Read>,
}

type Read = (TableName, Vec<String>);

fn quoted<'a>(columns: impl IntoIterator<Item = &'a String>) -> String {
    columns
        .into_iter()
        .map(|column| quote_name(column))
        .collect::<Vec<_>>()
        .join(", ")
}

/// Only a warning, since a body's word may name a table without reading it.
pub(super) fn missing_in_bodies(found: &Found) -> impl Iterator<Item = Finding> {
    found.unreadable.iter().map(|Reached { from, table, role }| {
        Finding::warning(
            format!("privileges: {from} runs a function that names {table}, which {role} may not read"),
            format!("GRANT SELECT (the columns that it reads) ON {} TO {};", table.quoted(), quote_name(role)),
        )
    })
}

impl Role {
    fn access(&self, table: &TableName) -> Option<&Access> {
        self.tables.iter().find(|access| access.name == *table)
    }

    fn reads<'a>(&'a self, tool: &'a Tool) -> impl Iterator<Item = &'a Read> {
        let views = tool
            .reads
            .iter()
            .filter_map(|(table, _)| self.access(table));
        tool.reads
            .iter()
            .chain(views.flat_map(|view| &view.beneath))
    }

    pub(super) fn missing(&self, tools: &[&Tool]) -> Vec<Finding> {
        let role = quote_name(&self.role);
        let mut findings = Vec::new();
        for tool in tools {
            let mut grants = BTreeSet::new();
            for (table, columns) in self.reads(tool) {
                let Some(access) = self.access(table) else {
                    continue;
                };
                let lacking: Vec<_> = columns
                    .iter()
                    .filter(|column| !access.readable.contains(column))
                    .collect();
                if !access.usable && tool.reads.iter().any(|(named, _)| named == table) {
                    grants.insert(format!(
                        "GRANT USAGE ON SCHEMA {} TO {role};",
                        quote_name(&table.schema)
                    ));
                }
                if !lacking.is_empty() {
                    grants.insert(format!(
                        "GRANT SELECT ({}) ON {} TO {role};",
                        quoted(lacking),
                        table.quoted()
                    ));
                }
            }
            if !grants.is_empty() {
                let what = format!("privileges: {} reads what the role may not", tool.name);
                findings.push(Finding::failure(what, Vec::from_iter(grants).join(" ")));
            }
        }
        if findings.is_empty() {
            findings.push(Finding::ok(
                "privileges: the role may read all that the tools do",
            ));
        }
        findings
    }

    /// Which columns of `in_bodies` are read cannot be told, so any may be needed.
    pub(super) fn needless(&self, tools: &[&Tool], in_bodies: &[TableName]) -> Vec<Finding> {
        let warn =
            |what: String| Finding::warning(format!("least privilege: the role {what}"), NEW_ROLE);
        if self.powers.iter().any(|power| power == "SUPERUSER") {
            return vec![warn("is a superuser".to_owned())];
        }
        let mut findings: Vec<_> = self
            .powers
            .iter()
            .map(|power| warn(format!("has {power}")))
            .collect();
        findings.extend(
            self.memberships
                .iter()
                .map(|name| warn(format!("is a member of {name}"))),
        );

        let read = columns_read(tools.iter().flat_map(|tool| self.reads(tool)));
        let role = quote_name(&self.role);
        let excess = self.tables.iter().filter(|access| access.usable && !access.from_extension).filter_map(|access| {
            let needed = read.get(&access.name);
            let unread: Vec<_> = access.readable.iter().filter(|column| needed.is_none_or(|needed| !needed.contains(column))).collect();
            let what = match (access.writable, &unread[..]) {
                (false, []) => return None,
                (false, _) if in_bodies.contains(&access.name) => return None,
                (true, _) => format!("may write to {}", access.name),
                (false, _) => format!("may read {} ({}), which no tool does", access.name, quoted(unread)),
            };
            let table = access.name.quoted();
            let keep = needed.map(|needed| format!(" GRANT SELECT ({}) ON {table} TO {role};", quoted(needed.iter().copied())));
            let fix = format!("REVOKE ALL ON {table} FROM {role};{} Look also at what PUBLIC and the role's groups hold.", keep.unwrap_or_default());
            Some(Finding { fix, ..warn(what) })
        });
        let mut excess: Vec<_> = excess.collect();
        let more = excess.split_off(excess.len().min(TABLES_SHOWN)).len();
        findings.extend(excess);
        findings.extend(
            (more > 0).then(|| warn(format!("may do more than it must on {more} other tables"))),
        );
        if findings.is_empty() {
            findings.push(Finding::ok(
                "least privilege: the role may read nothing else, and write to no table",
            ));
        }
        findings
    }
}
