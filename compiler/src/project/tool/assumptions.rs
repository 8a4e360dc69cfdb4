//! What a statement takes for granted about the database, so that nothing else counts as drift.

use std::collections::BTreeSet;

use tallygate_spec::{Assumptions, Column, Constraint, FunctionName, Guard, Table, TableName};

use super::signature::params;
use super::{CheckedQuery, outputs};
use crate::analyze::Analysis;
use crate::enforce;
use crate::input::header::Header;
use crate::input::policy::{Catalog, Privacy};
use crate::postgres::{Draft, Statement};
use crate::resolve;
use crate::rules;
use crate::syntax::parse;
use crate::syntax::tree::build::CATALOG;

type Constraints = BTreeSet<(TableName, Constraint)>;

/// With every constraint on its tables, whether or not that makes a difference.
pub fn all(analysis: &Analysis, statement: &Statement) -> Assumptions {
    let Analysis { index, lineage, .. } = analysis;
    let mut found = Assumptions::default();
    // `avg(pay)` takes each row for one entity's if the entity is unique, and then never reads it.
    for table in involved(statement, index.catalog) {
        let not_null = (table.columns.iter().filter(|column| column.not_null))
            .map(|column| Constraint::NotNull(column.name.clone()));
        let constraints = not_null.chain(table.keys().cloned().map(Constraint::Unique));
        (found.constraints).extend(constraints.map(|own| (table.name.clone(), own)));
    }
    let read = statement.reads.iter().map(|(name, _)| name.clone());
    found.row_security = read
        .filter(|name| index.catalog.tables[name].row_security)
        .collect();
    let carried = (index.plan.outputs.iter()).flat_map(|output| lineage.of(output).carries);
    found.shown = carried
        .filter_map(|column| index.stored(column))
        .map(|(listed, ruled)| (listed.table.name.clone(), ruled.column.name.clone()))
        .collect();
    found.operators = statement
        .operators
        .iter()
        .map(ToString::to_string)
        .collect();
    let qualified = |(schema, name): (Option<&str>, &str)| FunctionName {
        schema: schema
            .unwrap_or(index.catalog.home_of_function(name))
            .to_owned(),
        name: name.to_owned(),
    };
    let functions = index.header.allowed_functions().map(qualified);
    found.functions = functions.filter(|own| own.schema != CATALOG).collect();
    found
}

/// The author's description, and what the assistant must know besides.
pub fn described(description: &str, assumptions: &Assumptions) -> String {
    let filtered = assumptions.row_security.iter().map(|table| &*table.name);
    match Vec::from_iter(filtered).join(", ") {
        tables if tables.is_empty() => description.to_owned(),
        tables => format!(
            "{description}\n\nRow-level security filters {tables}, so the result covers only the rows that the gateway's database role may see."
        ),
    }
}

impl CheckedQuery {
    /// Leaves out each constraint without which the checker writes the very same statement. So
    /// `SELECT count(*) FROM orders WHERE status = 'paid'` does not need `status` to be `NOT NULL`.
    pub(crate) fn fewest_assumptions(&self, catalog: &Catalog) -> Assumptions {
        let tables = involved(&self.statement, catalog);
        let is_enough = |kept: &Constraints| {
            let weakened: Vec<_> = tables.iter().map(|table| with_only(table, kept)).collect();
            self.redrafted(&catalog.over(&weakened))
                .is_some_and(|(draft, columns, guards)| {
                    let accuracy =
                        |column: &Column| (column.accuracy, column.combined, column.mask);
                    (draft == self.statement.draft && guards == self.spec.guards)
                        && (columns.iter().map(accuracy)).eq(self.spec.columns.iter().map(accuracy))
                })
        };
        let mut fewest = self.assumptions.clone();
        // Most statements need none, and most of the rest need only keys. So halves go first.
        let mut candidates = vec![Vec::from_iter(fewest.constraints.iter().cloned())];
        candidates[0].sort_by_key(|(_, constraint)| matches!(constraint, Constraint::Unique(_)));
        while let Some(mut dropped) = candidates.pop() {
            let mut kept = fewest.constraints.clone();
            kept.retain(|constraint| !dropped.contains(constraint));
            if dropped.is_empty() || is_enough(&kept) {
                fewest.constraints = kept;
            } else if dropped.len() > 1 {
                candidates.extend([dropped.split_off(dropped.len() / 2), dropped]);
            }
        }
        fewest
    }

    /// What the file comes to under another catalog, if it still passes.
    fn redrafted(&self, catalog: &Catalog) -> Option<(Draft, Vec<Column>, Vec<Guard>)> {
        let tokens = parse::tokenize(&self.source.text).ok()?;
        let header = Header::parse(&self.source.text, &tokens, catalog).ok()?;
        let resolved = resolve::resolve(parse::statement(tokens).ok()?, &header, catalog).ok()?;
        let plan = resolve::lower(&resolved, &header, catalog).ok()?;
        let approved = rules::approve(&plan, &header, catalog).ok()?;
        let guarded = enforce::guard(&approved, &resolved.labels);
        let params = params(&header, approved.demands());
        let draft = Draft::new(&guarded, &params, catalog, self.start).ok()?;
        let columns = outputs::columns(&approved, &guarded, &resolved.labels, &header);
        (params == self.spec.params).then_some((draft, columns, guarded.guards))
    }
}

/// The tables that it reads, and those that their arrows lead to.
fn involved<'a>(statement: &Statement, catalog: &Catalog<'a>) -> Vec<&'a Table> {
    let mut names = BTreeSet::new();
    for mut name in statement.reads.iter().map(|(name, _)| name) {
        while names.insert(name)
            && let Privacy::Arrow { table, .. } = &catalog.tables[name].privacy
        {
            name = table;
        }
    }
    let table = |name| catalog.tables[name].table;
    names.into_iter().map(table).collect()
}

fn with_only(table: &Table, kept: &Constraints) -> Table {
    let name = &table.name;
    let has = |constraint| kept.contains(&(name.clone(), constraint));
    let mut table = table.clone();
    for column in &mut table.columns {
        column.not_null = has(Constraint::NotNull(column.name.clone()));
    }
    table
        .unique
        .retain(|key| has(Constraint::Unique(key.clone())));
    if !has(Constraint::Unique(table.primary_key.clone())) {
        table.primary_key.clear();
    }
    table
}
