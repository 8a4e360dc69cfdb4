//! An approved query to the statement that runs.

use std::collections::{BTreeMap, BTreeSet};

use tallygate_spec::{Column, Guard, Param, TableName, Tool, Wire};

use super::prune::prune;
use super::{GuardId, Guards};
use crate::check::Parts;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::pg_type;
use crate::input::policy::Catalog;
use crate::resolve::introspection::EXPOSED;
use crate::source::Span;
use crate::syntax::tree::build::{
    self, call, column, derived, item, keyword, named, node, postfix,
};
use crate::syntax::tree::{Expr, Op, Query, Relation, Select, SubqueryKind, TypeName};
use crate::syntax::{parse, print};

pub const RESULT: &str = "tallygate_result";
pub const GUARDS: &str = "tallygate_guards";
pub const AGAIN: &str = "_again";

/// The types whose cast to `text` is what psql shows.
const PLAINLY_CAST: &[&str] = &[
    "varchar",
    "numeric",
    "float4",
    "float8",
    "date",
    "time",
    "timetz",
    "timestamp",
    "timestamptz",
    "interval",
    "uuid",
    "json",
    "jsonb",
];

/// All of a tool's statement but its last `SELECT`, which depends on the result's types.
#[derive(Clone, Debug)]
pub struct Statement {
    with: String,
    /// The result's columns, as SQL.
    columns: Vec<String>,
    pub guards: Vec<Guard>,
    pub reads: Vec<(TableName, Vec<String>)>,
    pub reads_catalog: bool,
    /// The schemas of the types and functions that it names, PostgreSQL's own aside.
    pub schemas: BTreeSet<String>,
}

impl Statement {
    pub fn new(
        parts: Parts,
        labels: &[String],
        params: &[Param],
        catalog: &Catalog,
        at: Span,
    ) -> Result<Self> {
        let Parts {
            query: mut result,
            outputs,
            guards: Guards { guards, statuses },
            removing,
            reordering,
            spare,
            ..
        } = parts;
        let blanking = outputs.iter().flat_map(|output| &output.blanking);
        let relevant: BTreeSet<GuardId> = blanking
            .chain(&removing)
            .chain(&reordering)
            .copied()
            .collect();
        let described = relevant.iter().map(|id| {
            let blanks = labels
                .iter()
                .zip(&outputs)
                .filter(|(_, output)| output.blanking.contains(id));
            guards[*id].0.describe(
                catalog.policy.min_group_size,
                removing.contains(id),
                blanks.map(|(label, _)| label.clone()).collect(),
            )
        });

        let names = result.column_names();
        let mut query = Query::from(build::select(
            build::columns(RESULT, &names),
            named(RESULT, RESULT),
        ));
        query.with = std::mem::take(&mut result.with);
        query.with.push(build::cte(RESULT, None, result));
        query
            .with
            .extend(statuses.into_iter().map(super::Status::into_cte));
        if !relevant.is_empty() {
            let counters = || relevant.iter().map(|id| &guards[*id].1);
            let most = |own: &Vec<super::Counter>| {
                own.iter()
                    .map(|counter| column(&counter.status, &counter.name))
                    .reduce(|a, b| keyword("greatest", [a, b]))
            };
            let statuses: BTreeSet<_> = counters()
                .flatten()
                .map(|counter| &counter.status)
                .collect();
            let counts = Select {
                items: vec![item(
                    node(Op::Array, counters().filter_map(most).collect::<Vec<_>>()),
                    "counts",
                )],
                from: statuses
                    .into_iter()
                    .map(|status| named(status, status))
                    .collect(),
                ..Select::default()
            };
            // Materialized, it cannot run in a worker, so its row comes first.
            query.with.push(build::cte(GUARDS, Some(true), counts));
            let select = query.select_mut().expect("made above");
            select.items.push(item(column(GUARDS, "counts"), GUARDS));
            select.from.push(named(GUARDS, GUARDS));
        }
        if !prune(&mut query, &spare) {
            return Err(parse::unsupported(
                at,
                "an aggregate that is computed for each group of another one over the same table",
            )
            .help("compute both in `WITH` steps with `GROUP BY`, and join the steps"));
        }
        let reads_catalog = bind(&mut query, params);
        spell_out(&mut query);
        if parse::generated(&print::query(&query)).ok().as_ref() != Some(&query) {
            return Err(Refusal::new(
                Code::Unsupported,
                at,
                "the checked query does not read back the same once it is printed",
            )
            .help(
                "write its most unusual construct in a plainer way, and please report this file",
            ));
        }
        let mut schemas = BTreeSet::new();
        query.visit(&mut |expr| match &expr.op {
            Op::Cast(ty) => schemas.extend(ty.schema.clone()),
            Op::Call(call) => schemas.extend(
                call.schema
                    .clone()
                    .filter(|schema| schema != build::CATALOG),
            ),
            _ => {}
        });
        Ok(Self {
            schemas,
            with: print::with(&query.with),
            columns: names
                .iter()
                .map(|name| format!("{RESULT}.{}", print::name(name)))
                .collect(),
            guards: described.collect(),
            reads: reads(&query, catalog),
            reads_catalog,
        })
    }

    /// Has the types of the author's columns.
    pub fn typed(&self) -> String {
        format!(
            "{}SELECT {} FROM {RESULT}",
            self.with,
            self.columns.join(", ")
        )
    }

    /// Keeps the contract that [`Tool`] describes.
    pub fn sql(&self, columns: &[Column], max_rows: u32) -> String {
        let alias = |field: &str| format!("\"{field}?: _\"");
        let list = |items: Vec<String>| items.join(",\n  ");
        let mut values: Vec<_> = self
            .columns
            .iter()
            .zip(columns)
            .map(|(sql, column)| format!("{} AS {}", rendered(sql, column), alias(&column.field)))
            .collect();
        let rows = |values| {
            format!(
                "SELECT\n  {}\nFROM {RESULT}\nLIMIT {}",
                list(values),
                u64::from(max_rows) + 1
            )
        };
        if self.guards.is_empty() {
            return format!("{}{}", self.with, rows(values));
        }
        values.push("NULL".to_owned());
        let nulls = columns
            .iter()
            .map(|column| format!("NULL AS {}", alias(&column.field)));
        let status = list(
            nulls
                .chain([format!("{GUARDS}.counts AS {}", alias(Tool::GUARDS_FIELD))])
                .collect(),
        );
        format!(
            "{}SELECT\n  {status}\nFROM {GUARDS}\nWHERE 0 < ANY ({GUARDS}.counts)\nUNION ALL\n({})",
            self.with,
            rows(values)
        )
    }
}

fn rendered(sql: &str, column: &Column) -> String {
    let ty = &column.ty;
    if column.wire() != Wire::Text || ty.0 == "text" {
        sql.to_owned()
    } else if ty.is_array() || PLAINLY_CAST.contains(&&*ty.0) {
        format!("{sql}::text")
    } else {
        // `concat` calls the type's own output function, where a cast might trim or pad.
        format!("CASE WHEN pg_catalog.num_nulls({sql}) = 0 THEN pg_catalog.concat({sql}) END")
    }
}

/// Turns each `:name` into a typed `$n`. Returns whether the catalog's own parameter is among them.
fn bind(query: &mut Query, params: &[Param]) -> bool {
    let typed = |expr: Expr, ty: TypeName| node(Op::Cast(ty), [expr]);
    let bound = |position: usize| {
        let (name, array) = params.get(position).map_or(("text", true), |param| {
            (param.ty.scalar.bound_as(), param.ty.array)
        });
        typed(
            node(Op::Bind(position + 1), []),
            TypeName {
                name: name.to_owned(),
                array,
                ..TypeName::default()
            },
        )
    };
    let position = |expr: &Expr| match &expr.op {
        Op::Param(name) if name == EXPOSED => Some(params.len()),
        Op::Param(name) => params.iter().position(|param| param.name == *name),
        _ => None,
    };
    let mut seen = BTreeSet::new();
    query.rewrite(&mut |expr| {
        // Tested as it is bound, `:p IS NULL OR …` folds away when PostgreSQL plans the call.
        let null_test = matches!(expr.op, Op::Postfix("IS NULL" | "IS NOT NULL"));
        let target = if null_test { &mut expr.args[0] } else { expr };
        let Some(position) = position(target) else {
            return false;
        };
        seen.insert(position);
        *target = bound(position);
        let own = params
            .get(position)
            .map(|param| TypeName::from(&pg_type(&param.ty)));
        if let Some(own) = own.filter(|own| !null_test && target.op != Op::Cast(own.clone())) {
            *target = typed(target.clone(), own);
        }
        true
    });
    // PostgreSQL must learn the type even of a parameter that only an unread column used.
    let unread = (0..params.len()).filter(|position| !seen.contains(position));
    let always = unread.map(|position| postfix(postfix(bound(position), "IS NULL"), "IS NOT NULL"));
    let result = query
        .with
        .iter_mut()
        .find(|cte| cte.name == RESULT)
        .and_then(|cte| cte.query.select_mut());
    result
        .expect("the result is a plain SELECT")
        .filter
        .extend(always);
    seen.contains(&params.len())
}

/// Replaces the two things that the tree says more briefly than SQL can.
fn spell_out(query: &mut Query) {
    query.rewrite_queries(&mut |inner| {
        let Some(select) = inner.select_mut() else {
            return;
        };

        // `GROUP BY ()` would keep PostgreSQL from using its workers.
        if select.has_aggregate() && select.group == [Vec::new()] {
            select.group.clear();
        }
        for own in &mut select.items {
            if own
                .expr
                .call_mut()
                .is_some_and(|call| std::mem::take(&mut call.summed_again))
            {
                let once = Select {
                    items: vec![item(own.expr.clone(), "once")],
                    ..Select::default()
                };
                let again = build::select(
                    vec![item(call("sum", [column(AGAIN, "once")]), "again")],
                    derived(once, AGAIN),
                );
                own.expr = build::subquery(SubqueryKind::Scalar, again);
            }
        }
    });
}

fn reads(query: &Query, catalog: &Catalog) -> Vec<(TableName, Vec<String>)> {
    let mut reads: BTreeMap<TableName, BTreeSet<String>> = BTreeMap::new();
    // An alias is looked up in the innermost query that has it, since a table may be wrapped under its own.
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
