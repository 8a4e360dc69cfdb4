//! The least and the most that a number can count for, by the policy's `bounds` and by literals.
//!
//! With `salary = [20000, 150000]`, `salary * 12` lies within 240,000 and 1,800,000. A total for
//! each entity has no upper bound until the query gives one, as in `least(total, 5000)`.

use std::collections::BTreeMap;

use super::entities::{Entities, Role};
use super::index::Index;
use super::values::Values;
use crate::input::policy::Bounds;
use crate::plan::{ColumnId, Definition, Expr, Form, Op, Operator, Type};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

const ANY: Bounds = Bounds {
    low: f64::NEG_INFINITY,
    high: f64::INFINITY,
};
const ZERO_OR_ONE: Bounds = Bounds { low: 0., high: 1. };

pub struct Ranges(BTreeMap<ColumnId, Bounds>);

impl Ranges {
    pub fn new(index: &Index, entities: &Entities, values: &Values) -> Self {
        let mut ranges = Self(BTreeMap::new());
        for (column, node, definition) in index.columns() {
            let of = |expr: &Expr| ranges.of(index, values, expr);
            let is_partial = entities.role(node) == Some(&Role::Partial);
            let range = match definition {
                Definition::Stored(_) => index
                    .stored(column)
                    .and_then(|(_, ruled)| ruled.rules.bounds)
                    .unwrap_or(ANY),
                Definition::Generated if !matches!(node.operator, Operator::Values { .. }) => ANY,
                Definition::Figure(expr) | Definition::Window(expr) => {
                    match (expr.function(), expr.args.first().map(of)) {
                        (Function::Count, _) if is_partial => ZERO_OR_ONE,
                        (Function::Sum, Some(range)) if is_partial => range,
                        (Function::Count, _) => Bounds { low: 0., ..ANY },
                        (Function::Sum, Some(range)) => product(range, Bounds { low: 0., ..ANY }),
                        (
                            Function::Avg
                            | Function::Min
                            | Function::Max
                            | Function::FirstValue
                            | Function::LastValue,
                            Some(range),
                        ) => range,
                        (Function::Lag | Function::Lead, Some(range)) => {
                            hull(expr.args.get(2).map(of).into_iter().chain([range]))
                        }
                        _ => ANY,
                    }
                }
                _ => hull(
                    node.parts_of(column)
                        .into_iter()
                        .filter(|part| !part.is_null())
                        .map(of),
                ),
            };
            ranges.0.insert(column, range);
        }
        ranges
    }

    /// Either end may be infinite.
    pub fn of(&self, index: &Index, values: &Values, expr: &Expr) -> Bounds {
        let args: Vec<_> = expr
            .args
            .iter()
            .map(|arg| self.of(index, values, arg))
            .collect();
        let choices = || {
            expr.args
                .iter()
                .zip(args.iter().copied())
                .filter(|(arg, _)| !arg.is_null())
        };
        // `least` skips NULLs, so only an argument that is never NULL caps it.
        let capping = || {
            choices()
                .filter(|(arg, _)| values.is_never_null(arg))
                .map(|(_, range)| range)
        };
        let either = hull(choices().map(|(_, range)| range));
        match (&expr.op, &args[..]) {
            (Op::Column(column), _) => self.0[column],
            (Op::Subquery(subquery), _) if subquery.kind == SubqueryKind::Scalar => {
                self.0[&subquery.columns[0]]
            }
            (Op::Form(Form::Number(_)), _) => expr.number().map_or(ANY, |number| Bounds {
                low: number,
                high: number,
            }),
            (Op::Form(Form::Cast(_)), _) if index.type_of(&expr.args[0]) == Type::Bool => {
                ZERO_OR_ONE
            }
            (Op::Form(Form::Cast(ty)), [range])
                if index.type_of(expr).is_integer() || !ty.modifier.is_empty() =>
            {
                widened(*range)
            }
            (Op::Form(Form::Cast(_) | Form::Prefix("+")), [range]) => *range,
            (Op::Form(Form::Prefix("-")), [range]) => negated(*range),
            (Op::Form(Form::Infix("+")), [a, b]) => sum(*a, *b),
            (Op::Form(Form::Infix("-")), [a, b]) => sum(*a, negated(*b)),
            (Op::Form(Form::Infix("*")), [a, b]) => product(*a, *b),
            (Op::Form(Form::Infix("/")), [a, b]) if b.low > 0. || b.high < 0. => {
                let quotient = corners(*a, *b, |a, b| a / b);
                if index.type_of(expr).is_integer() {
                    widened(quotient)
                } else {
                    quotient
                }
            }
            (Op::Form(Form::Case { .. }), _) => hull(
                expr.case_places()
                    .into_iter()
                    .filter(|place| !expr.args[*place].is_null())
                    .map(|place| args[place]),
            ),
            (Op::Call(call), [first, ..]) => match call.function {
                Function::Coalesce => either,
                Function::NullIf => *first,
                Function::Least => Bounds {
                    high: capping()
                        .map(|range| range.high)
                        .fold(either.high, f64::min),
                    ..either
                },
                Function::Greatest => Bounds {
                    low: capping().map(|range| range.low).fold(either.low, f64::max),
                    ..either
                },
                Function::Abs => Bounds {
                    low: first.low.max(-first.high).max(0.),
                    high: first.high.max(-first.low),
                },
                Function::Round | Function::Trunc
                    if args.get(1).is_some_and(|digits| digits.low < 0.) =>
                {
                    ANY
                }
                Function::Round
                | Function::Trunc
                | Function::Floor
                | Function::Ceil
                | Function::Ceiling => widened(*first),
                _ => ANY,
            },
            _ => ANY,
        }
    }
}

fn hull(ranges: impl IntoIterator<Item = Bounds>) -> Bounds {
    let both = |a: Bounds, b: Bounds| Bounds {
        low: a.low.min(b.low),
        high: a.high.max(b.high),
    };
    ranges.into_iter().reduce(both).unwrap_or(ANY)
}

/// To whole numbers, outwards.
fn widened(range: Bounds) -> Bounds {
    Bounds {
        low: range.low.floor(),
        high: range.high.ceil(),
    }
}

fn negated(range: Bounds) -> Bounds {
    Bounds {
        low: -range.high,
        high: -range.low,
    }
}

fn sum(a: Bounds, b: Bounds) -> Bounds {
    Bounds {
        low: a.low + b.low,
        high: a.high + b.high,
    }
}

fn product(a: Bounds, b: Bounds) -> Bounds {
    corners(a, b, |a, b| a * b)
}

/// Zero times infinity counts as zero, since an infinite end only says that there is no bound.
fn corners(a: Bounds, b: Bounds, combine: fn(f64, f64) -> f64) -> Bounds {
    let each = [
        (a.low, b.low),
        (a.low, b.high),
        (a.high, b.low),
        (a.high, b.high),
    ]
    .map(|(a, b)| combine(a, b));
    hull(
        each.map(|value| if value.is_nan() { 0. } else { value })
            .map(|value| Bounds {
                low: value,
                high: value,
            }),
    )
}
