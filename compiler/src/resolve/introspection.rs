//! The `tallygate.*` relations: the live catalog, confined to listed tables and visible columns.

use crate::input::policy::{Catalog, Exactness};
use crate::syntax::parse;
use crate::syntax::tree::build::{boolean, cte, node, text};
use crate::syntax::tree::{Body, Cte, Expr, Op, Query, TypeName};

const SCHEMA: &str = "tallygate";

/// The parameter through which the gateway narrows the list. No `@param` can have this name.
pub const EXPOSED: &str = "tallygate$exposed";

pub struct View {
    name: &'static str,
    columns: &'static str,
    sql: &'static str,
}

const VIEWS: &[View] = &[
    View {
        name: "tables",
        columns: "table_schema table_name kind estimated_rows size_bytes comment",
        sql: include_str!("introspection/tables.sql"),
    },
    View {
        name: "columns",
        columns: "table_schema table_name column_name position data_type nullable comment",
        sql: include_str!("introspection/columns.sql"),
    },
    View {
        name: "constraints",
        columns: "table_schema table_name constraint_name kind columns referenced_schema \
                  referenced_table referenced_columns definition",
        sql: include_str!("introspection/constraints.sql"),
    },
    View {
        name: "indexes",
        columns: "table_schema table_name index_name is_unique definition",
        sql: include_str!("introspection/indexes.sql"),
    },
];

/// The steps that the views are built on, each after those that it reads.
pub const STEPS: [&str; 4] = [
    "tallygate_policy",
    "tallygate_listed",
    "tallygate_visible",
    "tallygate_concealed",
];

pub fn view(parts: &[String]) -> Option<&'static View> {
    let [schema, name] = parts else { return None };
    VIEWS
        .iter()
        .find(|view| schema == SCHEMA && view.name == name)
}

fn built_in(sql: &str) -> Query {
    let mut query = parse::generated(sql).expect("the built-in SQL parses");
    // As in the normal form, a total says so, and stays one row when its aggregates go unread.
    query.rewrite_queries(&mut |inner| {
        if let Some(select) = inner
            .select_mut()
            .filter(|select| select.group.is_empty() && select.has_aggregate())
        {
            select.group.push(Vec::new());
        }
    });
    query
}

impl View {
    pub fn columns(&self) -> impl Iterator<Item = &'static str> {
        self.columns.split(' ')
    }

    pub fn query(&self) -> Query {
        built_in(self.sql)
    }
}

pub fn steps(catalog: &Catalog) -> Vec<Cte> {
    let row = |schema: &str, name: &str, visible: Vec<Expr>, is_rounded: bool| {
        let texts = TypeName {
            name: "text".to_owned(),
            array: true,
            ..TypeName::default()
        };
        vec![
            text(schema),
            text(name),
            node(Op::Cast(texts), [node(Op::Array, visible)]),
            boolean(is_rounded),
        ]
    };
    let mut rows: Vec<_> = catalog
        .tables
        .iter()
        .map(|(table, listed)| {
            row(
                &table.schema,
                &table.name,
                listed
                    .visible()
                    .map(|ruled| text(&ruled.column.name))
                    .collect(),
                matches!(listed.exactness, Exactness::Nothing | Exactness::Undecided),
            )
        })
        .collect();
    if rows.is_empty() {
        rows.push(row("", "", Vec::new(), false));
    }
    let policy = Cte {
        columns: ["table_schema", "table_name", "visible", "is_rounded"]
            .map(str::to_owned)
            .into(),
        ..cte(STEPS[0], None, Body::Values(rows))
    };
    let rest = [
        include_str!("introspection/listed.sql"),
        include_str!("introspection/visible.sql"),
        include_str!("introspection/concealed.sql"),
    ];
    let rest = STEPS[1..]
        .iter()
        .zip(rest)
        .map(|(name, sql)| cte(name, None, built_in(sql)));
    std::iter::once(policy).chain(rest).collect()
}
