//! Which rows contribute to a figure, said without computing its value again.
//!
//! A guard tests every row, and arithmetic on `numeric` costs more than all the rest of the test.

use super::Checker;
use super::fact::Fact;
use crate::guard::ExactSum;
use crate::syntax::tree::build::{all, boolean, infix, node, postfix, text};
use crate::syntax::tree::{Expr, Op};

/// The quoted zero takes the value's type, be that a number, an interval or money.
pub fn zero(fact: &Fact) -> Expr {
    text(if fact.ty.as_ref().is_some_and(|ty| ty.0 == "time") {
        "00:00"
    } else {
        "0"
    })
}

impl Checker<'_> {
    /// True where `value` is not NULL.
    pub(super) fn is_read(&self, value: &Expr) -> Expr {
        let always = |choice: &Expr| self.is_read(choice).is_true();
        let never_null = match &value.op {
            Op::Number(_) => true,
            Op::Column(_) => self.written_column(value).is_some_and(|fact| fact.not_null),
            Op::Infix("+" | "-" | "*" | "/") | Op::Prefix("-") => {
                return all(value.args.iter().map(|arg| self.is_read(arg)));
            }
            Op::Case {
                otherwise: true, ..
            } => value.case_results().all(always),
            _ => value.function() == "coalesce" && value.args.iter().any(always),
        };
        if never_null {
            boolean(true)
        } else {
            postfix(value.clone(), "IS NOT NULL")
        }
    }

    /// True where `value` is neither NULL nor zero.
    pub(super) fn is_not_zero(&self, value: &Expr, fact: &Fact) -> Expr {
        match (&value.op, &value.args[..]) {
            _ if self.exact_sum(value).is_none() => {}
            (Op::Infix("*"), factors) => {
                return all(factors.iter().map(|factor| self.is_not_zero(factor, fact)));
            }
            (Op::Infix("-"), [a, b]) => return infix(a.clone(), "<>", b.clone()),
            (Op::Infix("+"), [a, b]) if a.is_literal() => {
                return infix(b.clone(), "<>", node(Op::Prefix("-"), [a.clone()]));
            }
            _ => {}
        }
        infix(value.clone(), "<>", zero(fact))
    }

    /// What its sum is, if it is arithmetic that never rounds.
    pub(super) fn exact_sum(&self, value: &Expr) -> Option<ExactSum> {
        let widest = |parts: &mut dyn Iterator<Item = &Expr>| {
            let parts = parts
                .filter(|part| part.op != Op::Null)
                .map(|part| self.exact_sum(part));
            parts.collect::<Option<Vec<_>>>()?.into_iter().max()
        };
        match &value.op {
            Op::Number(digits) => Some(if digits.parse::<i32>().is_ok() {
                ExactSum::Int8
            } else {
                ExactSum::Numeric
            }),
            Op::Column(_) => match &*self.written_column(value)?.ty?.0 {
                "int2" | "int4" => Some(ExactSum::Int8),
                "int8" | "numeric" => Some(ExactSum::Numeric),
                _ => None,
            },
            Op::Infix("+" | "-" | "*") => widest(&mut value.args.iter()),
            Op::Case { .. } => widest(&mut value.case_results()),
            _ if value.function() == "coalesce" => widest(&mut value.args.iter()),
            _ => None,
        }
    }
}
