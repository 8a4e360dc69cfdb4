//! Who may call a tool, and each way in which a change shows restricted figures to more callers.

use std::collections::{BTreeMap, BTreeSet};

use tallygate::spec::Roles;
use tallygate_compiler::{CheckedQuery, CheckedTool, Standing};

use super::markdown::{code, codes};

pub fn audience(roles: &Roles) -> String {
    match roles.len() {
        0 => "every caller".to_owned(),
        1 => format!("callers with the role {}", codes(roles)),
        _ => format!("callers with any of the roles {}", codes(roles)),
    }
}

fn is_wider(is: &Roles, was: &Roles) -> bool {
    !was.is_empty() && (is.is_empty() || !is.is_subset(was))
}

/// The columns behind what it returns, or for a bare count the tables. Keys only name the groups.
fn sources(query: &CheckedQuery) -> BTreeSet<String> {
    let origins = || query.origins().iter();
    let has_more = origins().any(|origin| origin.standing != Standing::Key);
    let mut sources = BTreeSet::new();
    for origin in origins().filter(|origin| origin.standing != Standing::Key || !has_more) {
        if origin.standing == Standing::Count && origin.reads.is_empty() {
            sources.extend(query.tables_read().map(ToString::to_string));
        }
        sources.extend(origin.reads.iter().cloned());
    }
    sources
}

/// One line of Markdown for each. `base` has None for a file that cannot be read.
pub fn widenings(
    changed: &[&CheckedTool],
    base: &BTreeMap<String, Option<CheckedQuery>>,
    kept: &BTreeSet<&str>,
) -> Vec<String> {
    let restricted: Vec<_> = (base.values().flatten())
        .filter(|old| !old.roles().is_empty())
        .map(|old| (old, old.typed_sql(), sources(old)))
        .collect();
    let mut found = Vec::new();
    for now in changed.iter().map(|tool| tool.query()) {
        let (name, open) = (code(&now.name()), audience(now.roles()));
        let was = base.get(now.name()).and_then(Option::as_ref);
        if let Some(was) = was.filter(|was| is_wider(now.roles(), was.roles())) {
            let old = audience(was.roles());
            found.push(format!(
                "**Wider roles:** {name} is open to {open}. It was open to {old}."
            ));
            continue;
        }
        // A restricted file's SQL may have been renamed, copied or moved into this one.
        let all = sources(now);
        let new = &all - &was.map(sources).unwrap_or_default();
        let (sql, sql_before) = (now.typed_sql(), was.map(CheckedQuery::typed_sql));
        let has_new_sql = sql_before.as_ref() != Some(&sql);
        let mut narrower =
            (restricted.iter()).filter(|(old, ..)| is_wider(now.roles(), old.roles()));
        found.extend(narrower.find_map(|(old, old_sql, hidden)| {
            let is_copy = has_new_sql && *old_sql == sql;
            let shared = if is_copy { &all } else { &new } & hidden;
            (!shared.is_empty()).then(|| {
                format!(
                    "**Wider roles, through another tool:** {name} shows {} to {open}. {} showed that to {}.",
                    codes(&shared),
                    code(&old.name()),
                    audience(old.roles())
                )
            })
        }));
    }
    let is_changed = |name: &str| changed.iter().any(|tool| tool.query().name() == name);
    for (name, _) in base.iter().filter(|(_, query)| query.is_none()) {
        if is_changed(name) || !kept.contains(&**name) && !changed.is_empty() {
            found.push(format!(
                "**Roles not compared:** the base's {} cannot be read, so check its `@roles` yourself.",
                code(name)
            ));
        }
    }
    found
}
