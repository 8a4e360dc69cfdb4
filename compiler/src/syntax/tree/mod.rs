//! The one tree that every stage reads and writes. It can hold only SQL that the checker knows.

pub mod build;
mod names;
mod walk;

pub use names::{Names, clip};

use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: Body,
    pub order: Vec<Sort>,
    pub limit: Option<Expr>,
    pub with_ties: bool,
    pub offset: Option<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cte {
    pub name: String,
    pub columns: Vec<String>,
    pub materialized: Option<bool>,
    pub query: Query,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Body {
    Select(Box<Select>),
    Set(Box<Set>),
    Values(Vec<Vec<Expr>>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Set {
    pub op: SetOp,
    pub left: Query,
    pub right: Query,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SetOp {
    UnionAll,
    Union,
    Intersect,
    Except,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Select {
    pub distinct: bool,
    pub distinct_on: Vec<Expr>,
    pub items: Vec<Item>,
    pub from: Vec<Input>,
    /// The `AND` terms of `WHERE`.
    pub filter: Vec<Expr>,
    /// The grouping sets: one for a plain `GROUP BY`, none without.
    pub group: Vec<Vec<Expr>>,
    pub having: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Item {
    pub expr: Expr,
    /// Empty until names are resolved, unless the author gave one.
    pub name: String,
}

/// An entry of `FROM`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Input {
    Leaf(Leaf),
    Join(Box<Join>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub relation: Relation,
    /// Empty until names are resolved, unless the author gave one.
    pub alias: String,
    pub columns: Vec<String>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Relation {
    /// Once resolved, a table has two parts and a CTE one.
    Named(Vec<String>),
    Derived {
        query: Box<Query>,
        lateral: bool,
    },
    Function {
        call: Expr,
        ordinality: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Join {
    pub kind: JoinKind,
    pub left: Input,
    pub right: Input,
    /// The `AND` terms of `ON`.
    pub on: Vec<Expr>,
    pub using: Vec<(String, Span)>,
    pub natural: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum JoinKind {
    Inner,
    Left,
    Right,
    Full,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sort {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Once resolved, exactly a relation's alias and a column's name.
    Column(Vec<String>),
    /// `*`, with what qualifies it.
    Star(Vec<String>),
    Number(String),
    Text(String),
    Bool(bool),
    Null,
    /// `:name`
    Param(String),
    /// `$1`
    Bind(usize),
    And,
    Or,
    Not,
    Prefix(&'static str),
    /// A third argument is the `ESCAPE` of a pattern.
    Infix(&'static str),
    /// `IS NULL` and its like.
    Postfix(&'static str),
    Between,
    InList,
    /// `x op ANY (array)`, or `ALL`.
    Quantified {
        op: &'static str,
        all: bool,
    },
    /// The arguments are the operand if any, each condition and its result, and `ELSE` if any.
    Case {
        operand: bool,
        otherwise: bool,
    },
    Cast(TypeName),
    Collate(Vec<String>),
    Call(Box<Call>),
    Row,
    Array,
    Subscript,
    Slice {
        lower: bool,
        upper: bool,
    },
    Subquery(SubqueryKind, Box<Query>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubqueryKind {
    Scalar,
    Exists,
    Array,
    /// `x op ANY (SELECT …)`, or `ALL`. `IN` is `= ANY`.
    Quantified {
        op: &'static str,
        all: bool,
    },
}

impl SubqueryKind {
    pub const IN: Self = Self::Quantified {
        op: "=",
        all: false,
    };
    pub const NOT_IN: Self = Self::Quantified {
        op: "<>",
        all: true,
    };
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TypeName {
    pub schema: Option<String>,
    /// As `pg_type` has it.
    pub name: String,
    /// What follows the name: `(10,2)`, or an interval's ` day to hour`.
    pub modifier: String,
    pub array: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// None, once resolved, for the forms that are keywords: `coalesce`, `current_date`.
    pub schema: Option<String>,
    pub name: String,
    /// `count(*)`
    pub star: bool,
    pub distinct: bool,
    /// The names of the last arguments, as in `months => 1`.
    pub labels: Vec<String>,
    pub order: Vec<Sort>,
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Window>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Window {
    pub partition: Vec<Expr>,
    pub order: Vec<Sort>,
    /// `ROWS`, `RANGE` or `GROUPS`, and where the frame starts and ends.
    pub frame: Option<(&'static str, [Bound; 2])>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Bound {
    pub offset: Option<Expr>,
    pub words: &'static str,
}

/// The operators that yield a truth value, and bind less tightly than all others.
pub const COMPARISONS: &[&str] = &[
    "=",
    "<>",
    "<",
    "<=",
    ">",
    ">=",
    "LIKE",
    "ILIKE",
    "SIMILAR TO",
    "IS DISTINCT FROM",
    "IS NOT DISTINCT FROM",
];

/// The other operators that yield a truth value.
pub const TESTS: &[&str] = &[
    "~", "~*", "!~", "!~*", "~~", "~~*", "!~~", "!~~*", "^@", "@>", "<@", "&&", "?", "?|", "?&",
    "@@", "@?", "-|-",
];

pub const ARITHMETIC: &[&str] = &[
    "+", "-", "*", "/", "%", "^", "||", "&", "|", "#", "<<", ">>", "->", "->>", "#>", "#>>", "#-",
];

impl Expr {
    pub fn call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn call_mut(&mut self) -> Option<&mut Call> {
        match &mut self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The function's name, or nothing if this is no call.
    pub fn function(&self) -> &str {
        self.call().map_or("", |call| &call.name)
    }

    /// The relation's alias and the column's name, for a resolved column.
    pub fn column(&self) -> Option<(&str, &str)> {
        match &self.op {
            Op::Column(parts) if parts.len() == 2 => Some((&parts[0], &parts[1])),
            _ => None,
        }
    }

    pub fn is_literal(&self) -> bool {
        match self.op {
            Op::Number(_) | Op::Text(_) | Op::Bool(_) | Op::Null => true,
            Op::Prefix("-") => self.args[0].is_literal(),
            _ => false,
        }
    }

    pub fn is_true(&self) -> bool {
        self.op == Op::Bool(true)
    }

    pub fn is_window(&self) -> bool {
        self.call().is_some_and(|call| call.over.is_some())
    }
}

impl Query {
    pub fn select(&self) -> Option<&Select> {
        match &self.body {
            Body::Select(select) => Some(select),
            _ => None,
        }
    }

    pub fn select_mut(&mut self) -> Option<&mut Select> {
        match &mut self.body {
            Body::Select(select) => Some(select),
            _ => None,
        }
    }

    /// Whether it keeps only some of its rows, by their order.
    pub fn is_limited(&self) -> bool {
        self.limit.is_some() || self.offset.is_some()
    }
}
