//! Computes an aggregate of large groups from those of the smaller groups that they are made of.
//!
//! That spares a pass over the rows for the small groups together. It also speeds up grouping sets,
//! which PostgreSQL runs without its workers and for which it feeds each row to every set.

use super::Enforcer;
use crate::plan::build::{call, number};
use crate::plan::{Expr, Items, Type};
use crate::syntax::functions::Function;

impl Enforcer<'_> {
    /// The same figures, over the columns of `parts`, which gain the aggregates that this takes. None
    /// if one of them cannot be merged, or would not come out with the very same digits.
    pub(super) fn merged(&mut self, figures: &Items, parts: &mut Items) -> Option<Items> {
        let mut is_possible = true;
        let mut merge = |aggregate: &Expr| {
            aggregate
                .family()
                .filter(|_| aggregate.function() != Function::Grouping)?;
            let merged = self.merged_aggregate(aggregate, parts);
            is_possible &= merged.is_some();
            merged
        };
        let merged = figures
            .iter()
            .map(|(column, figure)| (*column, figure.replace(&mut merge)))
            .collect();
        is_possible.then_some(merged)
    }

    fn merged_aggregate(&mut self, aggregate: &Expr, parts: &mut Items) -> Option<Expr> {
        use Function::{Avg, BitOr, BoolAnd, BoolOr, Count, Max, Min, Sum};
        let own = aggregate
            .call()
            .filter(|call| !call.distinct && call.order.is_empty())?;
        let ty = self.columns.type_of(aggregate);
        let mut of_parts = |outer: Function, inner: Function| {
            let part = call(inner, aggregate.args.clone())
                .with_call(|call| call.filter.clone_from(&own.filter));
            self.add_figure(parts, "part", part).through(outer)
        };
        match own.function {
            Count => Some(of_parts(Sum, Count).or_else(number(0)).cast(&Type::Int8)),
            Sum if ty.adds_exactly() => Some(of_parts(Sum, Sum).cast(&ty)),
            Avg if ty.adds_exactly() => Some(of_parts(Sum, Sum).infix("/", of_parts(Sum, Count))),
            Min | Max if ty.is_number() || ty.is_dated() => {
                Some(of_parts(own.function, own.function))
            }
            BitOr | BoolAnd | BoolOr => Some(of_parts(own.function, own.function)),
            _ => None,
        }
    }
}
