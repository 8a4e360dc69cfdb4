//! The aggregates of a release: which may leave, and what each needs of its rows.

use super::Checker;
use super::contributes::zero;
use super::fact::{Cause, Fact, Open};
use super::grouping::{Grouping, Part};
use super::rows::Export;
use crate::guard::ROWS;
use crate::input::header::Rule;
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::Expr;
use crate::syntax::tree::build::{all, any, call, infix, keyword, number, postfix, when};

pub struct Figure {
    /// Its place among the grouping's items.
    pub index: usize,
    /// Over the columns of the release's rows.
    pub expr: Expr,
    /// What it aggregates, NULL where its `FILTER` fails.
    value: Expr,
    pub need: Need,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Need {
    /// A count, which may be as small as it is.
    Nothing,
    /// k entities among the rows that it reads.
    Rows,
    /// That, and k with a value other than zero.
    NonZero,
    /// The same value in every row, so that it tells no more than a key would.
    Constant,
    /// It cannot leave.
    Refused(Cause),
}

impl Checker<'_> {
    pub(super) fn figure(&self, grouping: &Grouping, index: usize, rows: &mut Export) -> Figure {
        let written = &grouping.select.items[index].expr;
        let need = self.need(grouping, written, &grouping.parts[index]);
        let mut expr = written.clone();
        let family = expr.aggregate();
        let call = expr.call_mut().expect("an aggregate is a call");
        let (within_group, mut filter) = (call.within_group, call.filter.take());
        let direct = if within_group { expr.args.len() } else { 0 };
        let mut value = None;
        // PostgreSQL must not compute an argument for the rows that the filter would leave out.
        for input in expr.children_mut().into_iter().skip(direct) {
            if let Some(filter) = &filter {
                *input = when(filter.clone(), input.clone());
            }
            if !input.columns().is_empty() {
                rows.carry(input, ROWS, "value");
            }
            value.get_or_insert_with(|| input.clone());
        }
        if value.is_none() || family == Some(Aggregate::Collector) {
            filter
                .iter_mut()
                .for_each(|filter| rows.carry(filter, ROWS, "counted"));
            expr.call_mut().expect("still a call").filter = filter;
        }
        for fraction in expr.args[..direct]
            .iter_mut()
            .filter(|fraction| !fraction.columns().is_empty())
        {
            rows.carry(fraction, ROWS, "fraction");
        }
        Figure {
            index,
            expr,
            value: value.unwrap_or_else(|| number(1)),
            need,
        }
    }

    fn need(&self, grouping: &Grouping, expr: &Expr, part: &Part) -> Need {
        let call = expr.call().expect("an aggregate is a call");
        let name = call.name.clone();
        match part.family {
            None | Some(Aggregate::Count | Aggregate::Level) => Need::Nothing,
            Some(Aggregate::Moment) if call.distinct => Need::Refused(Cause::DistinctFigure(name)),
            Some(Aggregate::Moment) if name == "sum" && part.value.indicator => Need::Nothing,
            Some(Aggregate::Moment) => Need::NonZero,
            Some(Aggregate::Truth) => Need::Rows,
            Some(Aggregate::Collector) => Need::Refused(Cause::Collector(name)),
            Some(Aggregate::Selector) if call.within_group => {
                let literal = |fraction: &Expr| {
                    fraction.is_literal()
                        || fraction.uncast().args.iter().all(Expr::is_literal)
                            && fraction.columns().is_empty()
                };
                if self.waives(&Rule::RowValues) && expr.args.iter().all(literal) {
                    Need::Rows
                } else {
                    Need::Refused(Cause::Selector(name))
                }
            }
            Some(Aggregate::Selector) => {
                let keys = grouping
                    .parts
                    .iter()
                    .zip(&grouping.select.items)
                    .filter(|(part, _)| part.family.is_none());
                let grouped: Vec<_> = keys.flat_map(|(_, key)| key.expr.relations()).collect();
                let beside_key = expr.relations().all(|alias| grouped.contains(&alias));
                match part.value.open {
                    _ if part.fact.sources.is_empty() && part.fact.param.is_some() => {
                        Need::Constant
                    }
                    _ if self.waives(&Rule::RowValues) => Need::Rows,
                    _ if part.fact.sources.is_empty() && (part.fact.released || beside_key) => {
                        Need::Constant
                    }
                    Open::Period => Need::Rows,
                    Open::Dated { grain, .. } => Need::Refused(Cause::Moment(grain)),
                    _ => Need::Refused(Cause::Selector(name)),
                }
            }
        }
    }
}

impl Figure {
    /// Whether it tells of the values in its rows, and not only of their number.
    pub fn is_guarded(&self) -> bool {
        matches!(
            self.need,
            Need::Rows | Need::NonZero | Need::Refused(Cause::Moment(_))
        )
    }

    /// The sets of rows that must each have k entities or be empty, each within the one before.
    pub fn subsets(&self, part: &Part, own_sources_feed: bool, rows: &mut Export) -> Vec<Expr> {
        let mut subsets = if self.is_guarded() {
            part.contributing.clone()
        } else {
            Vec::new()
        };
        // The size of the whole group is tested anyway, in the sources that feed it.
        if subsets.len() > 1 && own_sources_feed {
            subsets.retain(|subset| !subset.is_true());
        }
        subsets
            .iter_mut()
            .for_each(|subset| rows.carry(subset, ROWS, "contributes"));
        subsets
    }

    /// True in a group where a figure that must be constant is not.
    pub fn varies(&self) -> Option<Expr> {
        let of = |name| call(name, [self.value.clone()]);
        let partly = all([
            infix(of("count"), ">", number(0)),
            infix(of("count"), "<", call("count", [])),
        ]);
        (self.need == Need::Constant)
            .then(|| any([infix(of("min"), "IS DISTINCT FROM", of("max")), partly]))
    }

    /// Where the same sum is also returned whole, the rows that this one leaves out, and those
    /// that all its parts leave out together.
    pub fn complements(&self, figures: &[Self], parts: &[Part]) -> Vec<Expr> {
        let sums = || figures.iter().filter(|figure| figure.need == Need::NonZero);
        let whole_of = |figure: &Self| {
            let Part {
                value, filtered, ..
            } = &parts[figure.index];
            value.part_of.or(filtered.then_some(value.shape))
        };
        let Some(shape) = whole_of(self).filter(|_| self.need == Need::NonZero) else {
            return Vec::new();
        };
        let mut subsets = Vec::new();
        let is_whole = |figure: &&Self| {
            let value = &parts[figure.index].value;
            whole_of(figure).is_none()
                && value.shape == shape
                && (value.sources.is_empty()
                    || !value
                        .sources
                        .is_disjoint(parts[self.index].value.sources_of_whole()))
        };
        for whole in sums().filter(is_whole) {
            let siblings: Vec<_> = sums()
                .filter(|figure| whole_of(figure) == Some(shape))
                .collect();
            let unread = |part: &Self| postfix(part.value.clone(), "IS NULL");
            let known = &parts[whole.index].value;
            let or_zero = |figure: &Self| keyword("coalesce", [figure.value.clone(), zero(known)]);
            if !known.zero_filled {
                subsets.push(all([
                    postfix(whole.value.clone(), "IS NOT NULL"),
                    unread(self),
                ]));
            }
            subsets.push(infix(or_zero(whole), "<>", or_zero(self)));
            if siblings.len() > 1 {
                let empty = siblings
                    .iter()
                    .map(|part| infix(or_zero(part), "=", zero(known)));
                subsets.push(all([infix(whole.value.clone(), "<>", zero(known))]
                    .into_iter()
                    .chain(empty)));
            }
        }
        subsets
    }

    /// What is known of it once it is released, its doubts aside.
    pub fn fact(&self, part: &Part, written: &Expr) -> Fact {
        let mut fact = Fact {
            figure: part.fact.figure || !matches!(self.need, Need::Nothing | Need::Constant),
            ..part.fact.clone()
        };
        if let Need::Refused(cause) = &self.need {
            fact.loosen(written.span, cause.clone());
        }
        fact.open = if matches!(self.need, Need::Refused(Cause::Moment(_))) {
            part.value.open
        } else {
            Open::Secret
        };
        fact
    }
}
