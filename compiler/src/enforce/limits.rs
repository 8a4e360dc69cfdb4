//! `ORDER BY`, `LIMIT` and `DISTINCT ON` inside a query. [`super::result`] has the final ones.

use super::{Doubt, Enforcer, Guarded, step};
use crate::plan::build::{ascending, filter};
use crate::plan::{Expr, Limit, Node, Operator, Sort};

/// A [`Limit`] whose expressions have their guards.
pub struct Ranking {
    /// Over blanked values.
    pub limit: Limit,
    /// One for each key of the order.
    pub key_doubts: Vec<Doubt>,
    /// The rows whose place is withheld.
    pub place_doubt: Doubt,
    /// The same limit over true values, if every row's true place is known.
    pub truthful: Option<Limit>,
}

impl Enforcer<'_> {
    pub(super) fn limit(&mut self, node: &Node, written: &Limit) -> Guarded {
        let rows = self.input(node);
        self.pick(node, rows, written)
    }

    pub(super) fn pick(&mut self, node: &Node, mut rows: Guarded, written: &Limit) -> Guarded {
        let ranking = self.ranking(node, &mut rows, written);
        let unsure = rows.hidden.or(&ranking.place_doubt);
        if self.is_before_release(node) || !written.picks() || unsure.or(&rows.missing).is_none() {
            return Guarded {
                rel: Operator::Limit(ranking.limit).rel(),
                ..rows
            };
        }
        // As a value, the first by a figure is that figure's `min` or `max`, and is withheld like them.
        let is_extreme = !ranking.place_doubt.is_none() && self.analysis.index.is_in_subquery(node);
        let Some(truthful) = ranking
            .truthful
            .filter(|_| rows.missing.is_none() && !is_extreme)
        else {
            // Which rows come first is unknown while any is withheld, so none is picked.
            let all = step("ranked", None, ranking.limit.input.clone());
            let missing = self.anywhere(&all, unsure).or(&rows.missing);
            let limit = Limit {
                input: filter(all, [missing.is_clear()]),
                ..ranking.limit
            };
            return Guarded {
                rel: Operator::Limit(limit).rel(),
                hidden: Doubt::none(),
                missing,
                ..rows
            };
        };
        // That a withheld group is among the first would tell of its figure, so it loses its keys.
        let mut rel = Operator::Limit(truthful).rel();
        let hidden = self.name_doubt(&mut rel, unsure);
        for column in &node.columns {
            let extras = self.extras.entry(*column).or_default();
            (extras.doubt, extras.truth, extras.is_blanked) =
                (extras.doubt.or(&hidden.clone().unshown()), None, false);
        }
        Guarded {
            rel,
            hidden,
            faithful: false,
            ..rows
        }
    }

    pub(super) fn ranking(&mut self, node: &Node, rows: &mut Guarded, written: &Limit) -> Ranking {
        let (mut limit, mut known) = (written.clone(), Vec::<(Expr, Expr, Doubt)>::new());
        let mut doubts = Vec::new();
        // `DISTINCT ON` and `ORDER BY` must keep the very same expression.
        for key in limit
            .order
            .iter_mut()
            .map(|sort| &mut sort.expr)
            .chain(&mut limit.distinct_on)
        {
            if known.iter().all(|(own, ..)| own != key) {
                let (value, doubt) = self.settle(node, rows, key);
                let value = value
                    .column()
                    .filter(|_| !self.is_before_release(node))
                    .map_or(value, |column| self.shown(column));
                known.push((key.clone(), value, doubt));
            }
            let (_, value, doubt) = known
                .iter()
                .find(|(own, ..)| own == key)
                .expect("added above");
            *key = value.clone();
            doubts.push(doubt.clone());
        }
        for bound in limit.limit.iter_mut().chain(&mut limit.offset) {
            let (value, doubt) = self.expr(node, bound);
            *bound = if self.is_before_release(node) {
                value
            } else {
                doubt.blank(value)
            };
            // A blanked limit would let every row through.
            if !self.is_before_release(node) {
                rows.rel = filter(rows.rel.clone(), [doubt.is_clear()]);
                rows.missing = rows.missing.or(&doubt);
            }
        }
        limit.input = rows.rel.clone();
        let place_doubt = Doubt::any(doubts.iter().cloned());
        doubts.truncate(written.order.len());
        Ranking {
            truthful: self.truthful(rows, written, &limit),
            limit,
            key_doubts: doubts,
            place_doubt,
        }
    }

    fn truthful(&self, rows: &Guarded, written: &Limit, guarded: &Limit) -> Option<Limit> {
        let sort = |sort: &Sort| {
            Some(Sort {
                expr: self.truth(&sort.expr)?,
                ..sort.clone()
            })
        };
        let mut order: Vec<_> = written.order.iter().map(sort).collect::<Option<_>>()?;
        let distinct_on: Vec<_> = written
            .distinct_on
            .iter()
            .map(|key| self.truth(key))
            .collect::<Option<_>>()?;
        // Among equals psql may pick either, so the one that can be shown comes first.
        if !written.with_ties && !rows.hidden.is_none() && order.len() >= distinct_on.len() {
            order.push(ascending(rows.hidden.holds()));
        }
        (rows.faithful || rows.hidden.is_none()).then(|| Limit {
            order,
            distinct_on,
            ..guarded.clone()
        })
    }
}
