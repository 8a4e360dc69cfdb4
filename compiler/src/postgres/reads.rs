//! What a statement reads and names, and so what its role must be granted.

use std::collections::{BTreeMap, BTreeSet};

use tallygate_spec::TableName;

use crate::input::policy::Catalog;
use crate::syntax::tree::build::CATALOG;
use crate::syntax::tree::{Op, Query, Relation};

/// The schemas of the types and functions that it names, PostgreSQL's own aside.
pub fn schemas(query: &Query) -> BTreeSet<String> {
    let mut schemas = BTreeSet::new();
    query.visit(&mut |expr| match &expr.op {
        Op::Cast(ty) => schemas.extend(ty.schema.clone()),
        Op::Call(call) => schemas.extend(call.schema.clone().filter(|schema| schema != CATALOG)),
        _ => {}
    });
    schemas
}

pub fn operators(query: &Query) -> BTreeSet<&'static str> {
    let mut operators = BTreeSet::new();
    query.visit(&mut |expr| operators.extend(expr.operators()));
    operators
}

/// Each table with the columns that are read there.
pub fn tables(query: &Query, catalog: &Catalog) -> Vec<(TableName, Vec<String>)> {
    let mut reads: BTreeMap<TableName, BTreeSet<String>> = BTreeMap::new();
    // Another step may use the same alias, so each is looked up in the query that has it.
    query.visit_queries(&mut |inner| {
        for leaf in inner.leaves() {
            let Relation::Named(parts) = &leaf.relation else {
                continue;
            };
            let Some(listed) = catalog.table(parts) else {
                continue;
            };
            let columns = reads.entry(listed.table.name.clone()).or_default();
            inner.visit(&mut |expr| {
                columns.extend(
                    expr.column()
                        .filter(|(alias, _)| *alias == leaf.alias)
                        .map(|(_, name)| name.to_owned()),
                )
            });
        }
    });
    // Even to count a table's rows takes the privilege to read one of its columns.
    for (table, columns) in reads.iter_mut().filter(|(_, columns)| columns.is_empty()) {
        columns.extend(
            catalog.tables[table]
                .visible()
                .take(1)
                .map(|ruled| ruled.column.name.clone()),
        );
    }
    reads
        .into_iter()
        .map(|(table, columns)| (table, columns.into_iter().collect()))
        .collect()
}
