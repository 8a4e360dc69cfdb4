//! Short ways to write expressions and operators.

use std::rc::Rc;

use super::{
    Aggregate, Call, ColumnId, Expr, Form, Intrinsic, Items, JoinKind, Limit, Node, Op, Operator,
    Over, Rel, Sort, Subquery, Type,
};
use crate::source::Span;
use crate::syntax::functions::{self, Function, Kind};
use crate::syntax::tree::build::CATALOG;
use crate::syntax::tree::{SubqueryKind, TypeName};

fn node(op: Op, args: impl Into<Vec<Expr>>) -> Expr {
    Expr {
        op,
        args: args.into(),
        span: Span::default(),
    }
}

pub fn form(form: Form, args: impl Into<Vec<Expr>>) -> Expr {
    node(Op::Form(form), args)
}

pub fn intrinsic(intrinsic: Intrinsic, args: impl Into<Vec<Expr>>) -> Expr {
    node(Op::Intrinsic(intrinsic), args)
}

pub fn number(value: impl ToString) -> Expr {
    let digits = value.to_string();
    match digits.strip_prefix('-') {
        Some(positive) => form(Form::Prefix("-"), [number(positive)]),
        None => form(Form::Number(digits), []),
    }
}

pub fn text(value: &str) -> Expr {
    form(Form::Text(value.to_owned()), [])
}

pub fn boolean(value: bool) -> Expr {
    form(Form::Bool(value), [])
}

pub fn null() -> Expr {
    form(Form::Null, [])
}

pub fn not(expr: Expr) -> Expr {
    match expr.form() {
        Some(Form::Bool(value)) => boolean(!value),
        _ => form(Form::Not, [expr]),
    }
}

pub fn all(terms: impl IntoIterator<Item = Expr>) -> Expr {
    connect(Form::And, true, terms)
}

pub fn any(terms: impl IntoIterator<Item = Expr>) -> Expr {
    connect(Form::Or, false, terms)
}

fn connect(op: Form, neutral: bool, terms: impl IntoIterator<Item = Expr>) -> Expr {
    let parts = terms
        .into_iter()
        .flat_map(|term| if term.is(&op) { term.args } else { vec![term] });
    let mut kept = super::distinct(parts.filter(|part| !part.is(&Form::Bool(neutral))));
    match kept.len() {
        0 => boolean(neutral),
        1 => kept.remove(0),
        _ => form(op, kept),
    }
}

/// `CASE WHEN condition THEN value END`
pub fn when(condition: Expr, value: Expr) -> Expr {
    match condition.is_true() {
        true => value,
        false => form(
            Form::Case {
                operand: false,
                otherwise: false,
            },
            [condition, value],
        ),
    }
}

pub fn choose(condition: Expr, value: Expr, otherwise: Expr) -> Expr {
    match condition.form() {
        Some(Form::Bool(true)) => value,
        Some(Form::Bool(false)) => otherwise,
        _ => form(
            Form::Case {
                operand: false,
                otherwise: true,
            },
            [condition, value, otherwise],
        ),
    }
}

pub fn call(function: Function, args: impl Into<Vec<Expr>>) -> Expr {
    let kind = functions::kind(function.name()).expect("a function of the allowlist");
    let is_keyword = kind == Kind::Keyword || function == Function::Grouping;
    let call = Call {
        function,
        kind,
        schema: (!is_keyword).then(|| CATALOG.to_owned()),
        name: function.name().to_owned(),
        labels: Vec::new(),
        distinct: false,
        order: Vec::new(),
        within_group: false,
        filter: None,
        over: None,
    };
    node(Op::Call(Box::new(call)), args)
}

/// `count(*)`
pub fn count_rows() -> Expr {
    call(Function::Count, [])
}

pub fn subquery(kind: SubqueryKind, rel: Rel, columns: Vec<ColumnId>) -> Expr {
    node(Op::Subquery(Subquery { kind, rel, columns }), [])
}

pub fn ascending(expr: Expr) -> Sort {
    Sort {
        expr,
        descending: false,
        nulls_first: None,
    }
}

impl ColumnId {
    pub fn expr(self) -> Expr {
        node(Op::Column(self), [])
    }
}

impl Expr {
    pub fn at(self, span: Span) -> Self {
        Self { span, ..self }
    }

    pub fn infix(self, op: &'static str, right: Self) -> Self {
        form(Form::Infix(op), [self, right])
    }

    /// `IS NULL` and its like.
    pub fn test(self, words: &'static str) -> Self {
        form(Form::Postfix(words), [self])
    }

    /// Leaves it as it is if the type is unknown.
    pub fn cast(self, ty: &Type) -> Self {
        match ty.name() {
            Some(name) => form(Form::Cast(TypeName::from(&name)), [self]),
            None => self,
        }
    }

    /// `coalesce(self, other)`
    pub fn or_else(self, other: Self) -> Self {
        call(Function::Coalesce, [self, other])
    }

    /// `function(self)`
    pub fn through(self, function: Function) -> Self {
        call(function, [self])
    }

    pub fn with_call(mut self, change: impl FnOnce(&mut Call)) -> Self {
        if let Op::Call(call) = &mut self.op {
            change(call);
        }
        self
    }

    /// This aggregate, over only the rows that pass `condition`.
    pub fn only(self, condition: Expr) -> Self {
        self.with_call(|call| {
            call.filter = Some(condition).filter(|condition| !condition.is_true())
        })
    }

    /// The condition that this aggregate's rows pass, which is `true` if it has no `FILTER`.
    pub fn filter_or_true(&self) -> Self {
        self.filter().cloned().unwrap_or_else(|| boolean(true))
    }

    /// This aggregate, over distinct values.
    pub fn distinct(self) -> Self {
        self.with_call(|call| call.distinct = true)
    }

    pub fn over(self, over: Over) -> Self {
        self.with_call(|call| call.over = Some(over))
    }
}

impl Operator {
    pub fn rel(self) -> Rel {
        Rc::new(Node::new(self))
    }
}

/// What a `SELECT` with no `FROM` reads.
pub fn one_row() -> Operator {
    Operator::Values {
        columns: Vec::new(),
        rows: vec![Vec::new()],
    }
}

pub fn filter(input: Rel, terms: impl IntoIterator<Item = Expr>) -> Rel {
    let terms: Vec<_> = terms.into_iter().filter(|term| !term.is_true()).collect();
    if terms.is_empty() {
        input
    } else {
        Operator::Filter { input, terms }.rel()
    }
}

pub fn compute(input: Rel, items: Items) -> Rel {
    let is_window = |part: &&Expr| part.call().is_some_and(|call| call.over.is_some());
    match items
        .iter()
        .any(|(_, expr)| expr.parts().iter().any(is_window))
    {
        true => Operator::Window { input, items }.rel(),
        false if items.is_empty() => input,
        false => Operator::Compute { input, items }.rel(),
    }
}

pub fn join(kind: JoinKind, left: Rel, right: Rel, on: Vec<Expr>) -> Rel {
    Operator::Join {
        kind,
        left,
        right,
        on,
    }
    .rel()
}

/// A plain `GROUP BY`, or a total if there are no keys.
pub fn group(input: Rel, keys: Items, figures: Items) -> Rel {
    let sets = vec![keys.iter().map(|(key, _)| *key).collect()];
    Operator::Aggregate(Aggregate {
        name: String::new(),
        input,
        keys,
        sets,
        figures,
    })
    .rel()
}

/// An `ORDER BY` that keeps every row.
pub fn ordered(input: Rel, order: Vec<Sort>) -> Limit {
    Limit {
        input,
        order,
        distinct_on: Vec::new(),
        limit: None,
        offset: None,
        with_ties: false,
    }
}
