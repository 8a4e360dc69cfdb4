//! Short ways to write generated SQL.

use tallygate_spec::PgType;

use super::{
    Body, Call, Cte, Expr, Input, Item, Join, JoinKind, Leaf, Op, Query, Relation, Select, Set,
    SetOp, SubqueryKind, TypeName,
};
use crate::source::Span;

pub const CATALOG: &str = "pg_catalog";

pub fn node(op: Op, args: impl Into<Vec<Expr>>) -> Expr {
    let args = args.into();
    let span = args
        .iter()
        .fold(Span::default(), |span, arg| span.to(arg.span));
    Expr { op, args, span }
}

pub fn column(relation: &str, name: &str) -> Expr {
    node(Op::Column(vec![relation.to_owned(), name.to_owned()]), [])
}

pub fn number(value: impl ToString) -> Expr {
    node(Op::Number(value.to_string()), [])
}

pub fn text(value: &str) -> Expr {
    node(Op::Text(value.to_owned()), [])
}

pub fn boolean(value: bool) -> Expr {
    node(Op::Bool(value), [])
}

pub fn null() -> Expr {
    node(Op::Null, [])
}

pub fn infix(left: Expr, op: &'static str, right: Expr) -> Expr {
    node(Op::Infix(op), [left, right])
}

pub fn postfix(expr: Expr, op: &'static str) -> Expr {
    node(Op::Postfix(op), [expr])
}

pub fn not(expr: Expr) -> Expr {
    node(Op::Not, [expr])
}

/// `CASE WHEN condition THEN value END`
pub fn when(condition: Expr, value: Expr) -> Expr {
    node(
        Op::Case {
            operand: false,
            otherwise: false,
        },
        [condition, value],
    )
}

pub fn cast(expr: Expr, name: &str) -> Expr {
    node(
        Op::Cast(TypeName {
            name: name.to_owned(),
            ..TypeName::default()
        }),
        [expr],
    )
}

pub fn call_with(call: Call, args: impl Into<Vec<Expr>>) -> Expr {
    node(Op::Call(Box::new(call)), args)
}

/// A function of PostgreSQL's own.
pub fn call(name: &str, args: impl Into<Vec<Expr>>) -> Expr {
    let args = args.into();
    let star = name == "count" && args.is_empty();
    let schema = Some(CATALOG.to_owned());
    call_with(
        Call {
            schema,
            name: name.to_owned(),
            star,
            ..Call::default()
        },
        args,
    )
}

/// A form that looks like a function but is a keyword.
pub fn keyword(name: &str, args: impl Into<Vec<Expr>>) -> Expr {
    call_with(
        Call {
            name: name.to_owned(),
            ..Call::default()
        },
        args,
    )
}

pub fn subquery(kind: SubqueryKind, query: impl Into<Query>) -> Expr {
    node(Op::Subquery(kind, Box::new(query.into())), [])
}

pub fn item(expr: Expr, name: &str) -> Item {
    Item {
        expr,
        name: name.to_owned(),
    }
}

/// The columns `names` of `relation`, each under its own name.
pub fn columns<S: AsRef<str>>(relation: &str, names: impl IntoIterator<Item = S>) -> Vec<Item> {
    let pass = |name: S| item(column(relation, name.as_ref()), name.as_ref());
    names.into_iter().map(pass).collect()
}

pub fn leaf(relation: Relation, alias: &str) -> Input {
    Input::Leaf(Leaf {
        relation,
        alias: alias.to_owned(),
        columns: Vec::new(),
        span: Span::default(),
    })
}

pub fn named(name: &str, alias: &str) -> Input {
    leaf(Relation::Named(vec![name.to_owned()]), alias)
}

pub fn derived(query: impl Into<Query>, alias: &str) -> Input {
    leaf(
        Relation::Derived {
            query: Box::new(query.into()),
            lateral: false,
        },
        alias,
    )
}

pub fn join(kind: JoinKind, left: Input, right: Input, on: Vec<Expr>) -> Input {
    Input::Join(Box::new(Join {
        kind,
        left,
        right,
        on,
        using: Vec::new(),
        natural: false,
    }))
}

pub fn select(items: Vec<Item>, from: Input) -> Select {
    Select {
        items,
        from: vec![from],
        ..Select::default()
    }
}

pub fn union_all(left: impl Into<Query>, right: impl Into<Query>) -> Query {
    Body::Set(Box::new(Set {
        op: SetOp::UnionAll,
        left: left.into(),
        right: right.into(),
    }))
    .into()
}

pub fn cte(name: &str, materialized: Option<bool>, query: impl Into<Query>) -> Cte {
    let (name, query) = (name.to_owned(), query.into());
    Cte {
        name,
        columns: Vec::new(),
        materialized,
        query,
        span: Span::default(),
    }
}

impl Expr {
    pub fn at(mut self, span: Span) -> Self {
        self.span = span;
        self
    }

    /// This aggregate, over only the rows that pass `condition`.
    pub fn only(mut self, condition: Expr) -> Self {
        if let Some(call) = self.call_mut().filter(|_| !condition.is_true()) {
            call.filter = Some(condition);
        }
        self
    }
}

impl From<Body> for Query {
    fn from(body: Body) -> Self {
        Self {
            with: Vec::new(),
            body,
            order: Vec::new(),
            limit: None,
            with_ties: false,
            offset: None,
        }
    }
}

impl From<Select> for Query {
    fn from(select: Select) -> Self {
        Body::Select(Box::new(select)).into()
    }
}

impl From<&PgType> for TypeName {
    fn from(ty: &PgType) -> Self {
        let (schema, name) = ty
            .element()
            .split_once('.')
            .map_or((None, ty.element()), |(schema, name)| (Some(schema), name));
        Self {
            schema: schema.map(str::to_owned),
            name: name.to_owned(),
            modifier: String::new(),
            array: ty.is_array(),
        }
    }
}

impl From<&TypeName> for PgType {
    fn from(ty: &TypeName) -> Self {
        let schema = ty
            .schema
            .iter()
            .map(|schema| format!("{schema}."))
            .collect::<String>();
        Self(format!(
            "{schema}{}{}",
            ty.name,
            if ty.array { "[]" } else { "" }
        ))
    }
}
