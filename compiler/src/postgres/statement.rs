//! The statement that runs. It keeps the contract that [`Tool`] describes.

use std::collections::BTreeSet;
use std::sync::Arc;

use tallygate_spec::{Column, Param, TableName, Tool, Wire};

use super::bind::bind;
use super::prune::prune;
use super::reads;
use super::write::Writer;
use crate::diagnostic::{Code, Refusal, Result};
use crate::enforce::{GuardedPlan, Output};
use crate::input::policy::Catalog;
use crate::plan::{ColumnId, Operator, Rel, check_expansion};
use crate::resolve::refuse_overloads;
use crate::source::Span;
use crate::syntax::tree::build::{
    call, cast, column, infix, item, named, null, number, union_all, when,
};
use crate::syntax::tree::{Expr, Item, Query, Select};
use crate::syntax::{parse, print};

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

/// A statement's tree, which has not been printed yet.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    /// Every step, and a `SELECT` of the author's columns from the last.
    typed: Arc<Query>,
    rows: Row,
    /// With the column that has its counts.
    status: Option<(Row, Expr)>,
    pub reads_catalog: bool,
}

/// All of a tool's statement but how its values are rendered, which depends on their types.
#[derive(Clone, Debug)]
pub struct Statement {
    pub draft: Draft,
    typed_sql: String,
    at: Span,
    pub effects_sql: Option<String>,
    pub reads: Vec<(TableName, Vec<String>)>,
    pub operators: BTreeSet<&'static str>,
    /// The schemas of the types and functions that it names, PostgreSQL's own aside.
    pub schemas: BTreeSet<String>,
}

/// The step that rows of the result come from.
#[derive(Clone, Debug, PartialEq)]
struct Row {
    step: String,
    /// For each of the author's columns, its value and its margin, where this step has them.
    values: Vec<[Option<Expr>; 2]>,
}

impl Draft {
    pub fn new(plan: &GuardedPlan, params: &[Param], catalog: &Catalog, at: Span) -> Result<Self> {
        let mut writer = Writer::new(&plan.columns, catalog, at);
        let (rows, _) = row(
            &mut writer,
            &plan.rows,
            plan.outputs.iter().copied().map(Some),
            None,
        )?;
        let status = plan.status.as_ref().map(|status| {
            row(
                &mut writer,
                &status.rel,
                status.combined.iter().copied(),
                Some(status.counts),
            )
        });
        let status = status
            .transpose()?
            .and_then(|(row, counts)| Some((row, counts?)));

        let both = std::iter::once(&rows).chain(status.as_ref().map(|(row, _)| row));
        let read = both
            .clone()
            .flat_map(|row| row.values.iter().flatten().flatten())
            .chain(status.as_ref().map(|(_, counts)| counts));
        let everything = Select {
            items: read.map(|value| item(value.clone(), "value")).collect(),
            from: both.map(|row| named(&row.step, &row.step)).collect(),
            ..Select::default()
        };
        let mut query = Query {
            with: writer.steps,
            ..everything.into()
        };
        prune(&mut query);
        let reads_catalog = bind(&mut query, params);
        let select = query.select_mut().expect("made above");
        select.from.truncate(1);
        select.items = (0..)
            .zip(rows.values.iter().flat_map(|[value, _]| value))
            .map(|(place, value)| item(value.clone(), &format!("column_{place}")))
            .collect();
        Ok(Self {
            typed: Arc::new(query),
            rows,
            status,
            reads_catalog,
        })
    }
}

impl Statement {
    pub fn new(plan: &GuardedPlan, params: &[Param], catalog: &Catalog, at: Span) -> Result<Self> {
        let status = plan.status.iter().map(|status| &status.rel);
        check_expansion([&plan.rows].into_iter().chain(status), at)?;
        let draft = Draft::new(plan, params, catalog, at)?;
        let query = &*draft.typed;
        // The guards have operators of their own.
        let operators = reads::operators(query);
        refuse_overloads(&Vec::from_iter(operators.iter().copied()), at, catalog)?;
        Ok(Self {
            typed_sql: printed(query, at)?,
            effects_sql: plan
                .effects
                .as_ref()
                .map(|(rel, effects)| {
                    effects_sql(
                        Writer::new(&plan.columns, catalog, at),
                        rel,
                        *effects,
                        params,
                        at,
                    )
                })
                .transpose()?,
            reads: reads::tables(query, catalog),
            schemas: reads::schemas(query),
            operators,
            draft,
            at,
        })
    }

    /// Has the types of the author's columns.
    pub fn typed(&self) -> &str {
        &self.typed_sql
    }

    /// `columns` are the tool's, with their types.
    pub fn sql(&self, columns: &[Column], max_rows: u32) -> Result<String> {
        let draft = &self.draft;
        let mut rows = Query::clone(&draft.typed);
        let with = std::mem::take(&mut rows.with);
        rows.limit = Some(number(u64::from(max_rows) + 1));
        rows.select_mut().expect("a plain SELECT").items = draft
            .rows
            .items(columns, draft.status.as_ref().map(|_| null()));
        let body = match &draft.status {
            Some((status, counts)) => {
                let items = status.items(columns, Some(counts.clone()));
                union_all(
                    Select {
                        items,
                        from: vec![named(&status.step, &status.step)],
                        ..Select::default()
                    },
                    rows,
                )
            }
            None => rows,
        };
        printed(&Query { with, ..body }, self.at)
    }
}

impl Row {
    fn items(&self, columns: &[Column], counts: Option<Expr>) -> Vec<Item> {
        let field = |value: Option<Expr>, field: &str| item(value.unwrap_or_else(null), field);
        let both = || self.values.iter().zip(columns);
        let values = both().map(|([value, _], column)| {
            field(
                value.clone().map(|value| rendered(value, column)),
                &column.field,
            )
        });
        let as_text = |margin: Expr| cast(call("trim_scale", [margin]), "text");
        let margins = both().filter_map(|([_, margin], column)| {
            let is_whole = matches!(column.wire(), Wire::Int2 | Wire::Int4 | Wire::Int8);
            let margin = margin.clone().map(|margin| {
                if is_whole {
                    call("ceil", [margin])
                } else {
                    margin
                }
            });
            Some(field(margin.map(as_text), &column.margin_field()?))
        });
        values
            .chain(margins)
            .chain(counts.map(|counts| field(Some(counts), Tool::GUARDS_FIELD)))
            .collect()
    }
}

/// Writes the step `rel`. Returns how to read `outputs` from it, and how to read `counts`.
fn row(
    writer: &mut Writer,
    rel: &Rel,
    outputs: impl Iterator<Item = Option<Output>>,
    counts: Option<ColumnId>,
) -> Result<(Row, Option<Expr>)> {
    let (step, names) = writer.step(rel)?;
    let read = |id: ColumnId| {
        Some(column(
            &step,
            &names[rel.columns.iter().position(|own| *own == id)?],
        ))
    };
    let values = outputs
        .map(|output| {
            [
                output.map(|own| own.value),
                output.and_then(|own| own.margin),
            ]
            .map(|id| id.and_then(read))
        })
        .collect();
    let counts = counts.and_then(read);
    Ok((Row { step, values }, counts))
}

fn effects_sql(
    mut writer: Writer,
    rel: &Rel,
    effects: ColumnId,
    params: &[Param],
    at: Span,
) -> Result<String> {
    let step = Operator::Step {
        name: "tallygate_effects".to_owned(),
        materialized: None,
        input: rel.clone(),
    }
    .rel();
    let mut query = writer.query(&step, &[effects])?;
    query.with = writer.steps;
    prune(&mut query);
    bind(&mut query, params);
    printed(&query, at)
}

/// The SQL of `query`, if it reads back as the very same tree.
fn printed(query: &Query, at: Span) -> Result<String> {
    let sql = print::query(query);
    match parse::generated(&sql).ok().as_ref() == Some(query) {
        true => Ok(sql),
        false => Err(Refusal::new(
            Code::Unsupported,
            at,
            "the checked query does not read back the same once it is printed",
        )
        .help("write its most unusual construct in a plainer way, and please report this file")),
    }
}

fn rendered(value: Expr, column: &Column) -> Expr {
    let ty = &column.ty;
    if column.wire() != Wire::Text || ty.0 == "text" {
        value
    } else if ty.is_array() || PLAINLY_CAST.contains(&&*ty.0) {
        cast(value, "text")
    } else {
        // `concat` calls the type's own output function, where a cast might trim or pad.
        when(
            infix(call("num_nulls", [value.clone()]), "=", number(0)),
            call("concat", [value]),
        )
    }
}
