//! The types of columns and expressions, as far as they can be told without a database.

use tallygate_spec::PgType;

use super::{ColumnId, Expr, Form, Op};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

/// The numbers stand in the order in which a mix of two takes the later type.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Type {
    Int2,
    Int4,
    Int8,
    Numeric,
    Float4,
    Float8,
    Bool,
    Text,
    Date,
    Time,
    Timestamp,
    Timestamptz,
    /// Any other type, by its name.
    Named(PgType),
    /// Whatever is not worked out here. No guard may then assume anything about it.
    Unknown,
}

const NAMES: [(Type, &str); 13] = [
    (Type::Int2, "int2"),
    (Type::Int4, "int4"),
    (Type::Int8, "int8"),
    (Type::Numeric, "numeric"),
    (Type::Float4, "float4"),
    (Type::Float8, "float8"),
    (Type::Bool, "bool"),
    (Type::Text, "text"),
    (Type::Text, "varchar"),
    (Type::Date, "date"),
    (Type::Time, "time"),
    (Type::Timestamp, "timestamp"),
    (Type::Timestamptz, "timestamptz"),
];

impl From<&PgType> for Type {
    fn from(ty: &PgType) -> Self {
        let known = NAMES.into_iter().find(|(_, name)| *name == ty.0);
        known.map_or_else(|| Self::Named(ty.clone()), |(known, _)| known)
    }
}

impl Type {
    pub fn name(&self) -> Option<PgType> {
        match self {
            Self::Named(name) => Some(name.clone()),
            _ => NAMES
                .iter()
                .find(|(known, _)| known == self)
                .map(|(_, name)| PgType((*name).to_owned())),
        }
    }

    pub fn is_integer(&self) -> bool {
        *self <= Self::Int8
    }

    /// Whether a sum of these is the same in whatever order they are added.
    pub fn adds_exactly(&self) -> bool {
        *self <= Self::Numeric
    }

    pub fn is_number(&self) -> bool {
        *self <= Self::Float8
    }

    pub fn is_dated(&self) -> bool {
        matches!(self, Self::Date | Self::Timestamp | Self::Timestamptz)
    }

    pub fn is_citext(&self) -> bool {
        matches!(self, Self::Named(name) if name.element().ends_with(".citext"))
    }

    /// False for `money`, `bit`, an extension's type and any other that may have no hash function.
    pub fn is_hashable(&self) -> bool {
        const HASHABLE: [&str; 8] = [
            "uuid", "bpchar", "bytea", "inet", "cidr", "macaddr", "interval", "jsonb",
        ];
        match self {
            Self::Named(name) => self.is_citext() || HASHABLE.contains(&&*name.0),
            other => *other != Self::Unknown,
        }
    }
}

/// The name and the type of each column of a plan, and the types of its parameters.
#[derive(Clone, Default)]
pub struct Columns {
    all: Vec<(String, Type)>,
    pub params: Vec<(String, Type)>,
}

impl Columns {
    /// The name need not be unique. It only makes the final SQL easier to read.
    pub fn add(&mut self, name: &str, ty: Type) -> ColumnId {
        self.all.push((name.to_owned(), ty));
        ColumnId(self.all.len() - 1)
    }

    /// A new column that holds `expr`.
    pub fn define(&mut self, name: &str, expr: Expr) -> (ColumnId, Expr) {
        (self.add(name, self.type_of(&expr)), expr)
    }

    pub fn name(&self, column: ColumnId) -> &str {
        &self.all[column.0].0
    }

    pub fn type_of(&self, expr: &Expr) -> Type {
        let arg = |place: usize| {
            expr.args
                .get(place)
                .map_or(Type::Unknown, |arg| self.type_of(arg))
        };
        match &expr.op {
            _ if expr.is_comparison() || expr.is_connective() => Type::Bool,
            Op::Column(column) => self.all[column.0].1.clone(),
            Op::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar => {
                self.all[subquery.columns[0].0].1.clone()
            }
            Op::Form(Form::Number(digits)) if digits.parse::<i32>().is_ok() => Type::Int4,
            Op::Form(Form::Number(digits)) if digits.parse::<i64>().is_ok() => Type::Int8,
            Op::Form(Form::Number(_)) => Type::Numeric,
            Op::Form(Form::Bool(_)) => Type::Bool,
            Op::Form(Form::Cast(ty)) => Type::from(&PgType::from(ty)),
            Op::Form(Form::Param(name)) => {
                let declared = self.params.iter().find(|(own, _)| own == name);
                declared.map_or(Type::Unknown, |(_, ty)| ty.clone())
            }
            Op::Form(Form::Prefix("-" | "+")) => arg(0),
            Op::Form(Form::Infix(op @ ("+" | "-" | "*" | "/" | "%"))) => {
                arithmetic(op, arg(0), arg(1))
            }
            Op::Form(Form::Case { .. }) => self.common_type(expr.choices()),
            Op::Call(call) => match call.function {
                Function::Coalesce | Function::Least | Function::Greatest => {
                    self.common_type(&expr.args)
                }
                function => result_type(function, arg(0), expr.args.len()),
            },
            _ => Type::Unknown,
        }
    }

    /// The type of a value that is any one of `choices`.
    pub fn common_type<'e>(&self, choices: impl IntoIterator<Item = &'e Expr>) -> Type {
        let typed = choices
            .into_iter()
            .filter(|choice| !matches!(choice.form(), Some(Form::Null | Form::Text(_))));
        let mixed = |a: Type, b: Type| match (a, b) {
            (a, b) if a == b || (a.is_number() && b.is_number()) => a.max(b),
            (named @ Type::Named(_), Type::Text | Type::Unknown)
            | (Type::Unknown, named @ Type::Named(_)) => named,
            _ => Type::Unknown,
        };
        typed
            .map(|choice| self.type_of(choice))
            .reduce(mixed)
            .unwrap_or(Type::Unknown)
    }
}

fn arithmetic(op: &str, a: Type, b: Type) -> Type {
    match (a, b) {
        (Type::Float4, other) | (other, Type::Float4)
            if other.is_number() && other != Type::Float4 =>
        {
            Type::Float8
        }
        (a, b) if a.is_number() && b.is_number() => a.max(b),
        (Type::Date, Type::Date) => Type::Int4,
        (a, b) if a.is_dated() && b.is_dated() => Type::Named(PgType("interval".to_owned())),
        (Type::Date, days) if days.is_integer() => Type::Date,
        (Type::Time, other) | (other, Type::Time)
            if op != "*" && matches!(other, Type::Named(_) | Type::Unknown) =>
        {
            Type::Time
        }
        _ => Type::Unknown,
    }
}

fn result_type(function: Function, first: Type, arguments: usize) -> Type {
    use Function::*;
    match function {
        Count | RowNumber => Type::Int8,
        Sum if first <= Type::Int4 => Type::Int8,
        Sum | Avg if first.adds_exactly() => Type::Numeric,
        Avg if first.is_number() => Type::Float8,
        Sum if first.is_number() => first,
        Min | Max | Abs | NullIf | Lag | Lead | FirstValue | LastValue => first,
        Round | Trunc if arguments == 2 => Type::Numeric,
        Round | Trunc | Floor | Ceil | Ceiling if first == Type::Numeric => first,
        Round | Trunc | Floor | Ceil | Ceiling if first.is_number() => Type::Float8,
        Extract => Type::Numeric,
        DatePart => Type::Float8,
        Date | MakeDate | CurrentDate => Type::Date,
        BoolAnd | BoolOr => Type::Bool,
        Grouping => Type::Int4,
        _ => Type::Unknown,
    }
}
