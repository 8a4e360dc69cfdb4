//! Where parameters may meet private rows, and the cells that they then cut along.

use super::fact::{Fact, Open, add_cell};
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::input::header::Rule;
use crate::source::Span;
use crate::syntax::tree::{Expr, Op};

impl Checker<'_> {
    /// Finds the cells of the frame's conditions. Whatever the arguments, each condition then
    /// holds for all the rows of a cell or for none.
    pub(super) fn cells(&mut self) -> Result<()> {
        if self.waives(&Rule::Differencing) {
            return Ok(());
        }
        let terms = self
            .frame()
            .terms
            .iter()
            .filter_map(|term| Some((term.expr.clone(), term.fact.param?)));
        for (term, param) in terms.collect::<Vec<_>>() {
            self.cut(&term, param)?;
            self.frame_mut().rows.filtered.get_or_insert(param);
        }
        Ok(())
    }

    /// What is known of an expression, which stays as it is.
    pub(super) fn peek(&mut self, expr: &Expr) -> Result<Fact> {
        self.value(&mut expr.clone())
    }

    fn cut(&mut self, expr: &Expr, param: Span) -> Result<()> {
        let mut checked = expr.clone();
        let fact = self.value(&mut checked)?;
        let Some(param) = fact.param else {
            return self.cell(checked, &fact, param);
        };
        if self.date_bound(expr)? {
            return Ok(());
        }
        let mut parts = expr.children();
        match &expr.op {
            Op::Subquery(_, query) => parts.extend(query.outer_columns()),
            Op::Column(_) if fact.open != Open::Constant => {
                return Err(refusals::not_a_dimension(param, expr.span, &fact));
            }
            _ => {}
        }
        parts.into_iter().try_for_each(|part| self.cut(part, param))
    }

    /// `expr` is as large a part of a condition as has no parameter in it.
    pub(super) fn cell(&mut self, expr: Expr, fact: &Fact, param: Span) -> Result<()> {
        match fact.open {
            Open::Constant => Ok(()),
            Open::Period | Open::Dimension => {
                let rows = &mut self.frame_mut().rows;
                rows.picked = rows.picked.or(fact.repeats.then_some(param));
                let cells = &mut rows.cells;
                [fact.cell(expr)]
                    .into_iter()
                    .chain(fact.links.iter().cloned())
                    .for_each(|cell| add_cell(cells, cell));
                Ok(())
            }
            Open::Dated { grain, day } => Err(refusals::off_grain(expr.span, grain, day)),
            Open::Finer(grain) => Err(refusals::off_grain(expr.span, grain, false)),
            Open::Secret => Err(refusals::not_a_dimension(param, expr.span, fact)),
        }
    }

    /// `fact` stands among private rows, at a `place` where no cell can account for a parameter.
    pub(super) fn no_parameter(&self, fact: &Fact, at: Span, place: &str) -> Result<()> {
        match fact.param {
            None => Ok(()),
            Some(param) if fact.open == Open::Secret && self.waives(&Rule::Differencing) => {
                Err(refusals::not_a_dimension(param, at, fact))
            }
            Some(_) if self.waives(&Rule::Differencing) => Ok(()),
            Some(param) => Err(refusals::parameter_misplaced(param, at, place, fact)),
        }
    }

    /// `step` mixes the rows of several cells, so no parameter may have filtered them before it.
    pub(super) fn no_filter_before(&self, at: Span, step: &str) -> Result<()> {
        self.frame().rows.filtered.map_or(Ok(()), |param| {
            Err(refusals::step_after_parameter(param, at, step))
        })
    }
}
