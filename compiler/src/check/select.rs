//! A plain `SELECT`: its list, its order and its limit.

use super::fact::{Doubt, Fact, Masking};
use super::frame::Frame;
use super::rows::{Checked, Export};
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::syntax::tree::build::{self, ascending, boolean, column, not, postfix};
use crate::syntax::tree::{Body, Query, Select};

impl Checker<'_> {
    /// `last` for the statement's own `SELECT`, whose order and limit rank only what is reported.
    pub(super) fn select(&mut self, written: &Query, last: bool) -> Result<Checked> {
        let mut query = written.clone();
        let Body::Select(mut select) = std::mem::replace(&mut query.body, Body::Values(Vec::new()))
        else {
            unreachable!("the normal form has a plain SELECT here");
        };
        self.open(&mut select)?;
        let private = self.frame().private;
        let mut columns = Vec::new();
        for item in &mut select.items {
            let span = item.expr.span;
            let constant = (select.from.is_empty() && item.expr.columns().is_empty())
                .then(|| item.expr.clone());
            let mut fact = self.settled(&mut item.expr)?;
            fact.constant = constant.or(fact.constant);
            if private {
                self.no_parameter(&fact, span, "a column of private rows")?;
            }
            columns.push((item.name.clone(), fact));
        }
        self.rank(&mut query, &mut select, last)?;
        let frame = self.close(&mut select)?;
        let unique = unique_keys(&frame, written.select().expect("matched above"));
        let mut rows = frame.rows;
        let mut export = Export::new(std::mem::take(&mut select.items));
        export.carry_all(&mut columns, &mut rows);
        let marker = Some(column("", &export.add(boolean(true), "present")));
        select.items = export.items;
        query.body = Body::Select(select);
        Ok(Checked {
            query,
            columns,
            rows,
            unique,
            marker,
        })
    }

    /// `ORDER BY`, and what picks rows by it: `DISTINCT ON`, `LIMIT` and `OFFSET`.
    fn rank(&mut self, query: &mut Query, select: &mut Select, last: bool) -> Result<()> {
        let distinct = !select.distinct_on.is_empty();
        let mut order = Fact::default();
        for key in &mut select.distinct_on {
            order.absorb(&self.settled(key)?);
        }
        for mut sort in std::mem::take(&mut query.order) {
            let span = sort.expr.span;
            let fact = self.settled(&mut sort.expr)?;
            if fact.masking != Masking::None && (last || !distinct) && !self.frame().private {
                return Err(refusals::masked(
                    span,
                    "is masked, and its order would tell of it",
                ));
            }
            if last && !distinct && !fact.doubt.is_none() {
                query
                    .order
                    .push(ascending(postfix(self.doubtful(&fact.doubt), "IS TRUE")));
            }
            query.order.push(sort);
            order.absorb(&fact);
        }
        self.pass.reordering.extend(&order.doubt.causes);
        let lifted = self.frame_mut().lifted.take();
        let mut bounds = Fact::default();
        for bound in query.limit.iter_mut().chain(&mut query.offset) {
            bounds.absorb(&self.settled(bound)?);
        }
        self.frame_mut().lifted = lifted;
        order.absorb(&bounds);
        let picks = distinct || query.is_limited();
        let at = query
            .limit
            .iter()
            .chain(&query.offset)
            .chain(&select.distinct_on)
            .next()
            .map_or(select.span, |expr| expr.span.or(select.span));

        if self.frame().private {
            if let Some(param) = bounds.param {
                return Err(refusals::parameter_limits_rows(param));
            }
            self.no_parameter(&order, at, "the order of private rows")?;
            if picks {
                self.no_filter_before(at, if distinct { "`DISTINCT ON`" } else { "a limit" })?;
            }
            let rows = &mut self.frame_mut().rows;
            if !rows.solid {
                rows.presence.loose.extend(order.loose);
            }
            if picks {
                rows.conditions.insert(order.shape);
            }
            return Ok(());
        }
        self.frame_mut().rows.presence.absorb_origin(&order);
        if picks {
            self.decides(&self.frame().rows.presence, at)?;
            // Which rows come first is unknown while any is missing or its place is in doubt.
            let unsure = if last && !distinct {
                bounds.doubt.causes
            } else {
                order.doubt.across(&self.frame().rows.missing).causes
            };
            if self.raw() {
                self.frame_mut()
                    .rows
                    .doubt
                    .add(&Doubt::default().across(&unsure));
            } else if !unsure.is_empty() {
                select.filter.push(not(self.pass.guards.applied(&unsure)));
            }
            self.frame_mut().rows.missing.extend(unsure);
        }
        Ok(())
    }
}

/// The keys of a query's only input that its list passes on, and the key that `DISTINCT ON` makes.
fn unique_keys(frame: &Frame, select: &Select) -> Vec<Vec<String>> {
    let mut keys = match &frame.inputs[..] {
        [] => vec![Vec::new()],
        [only] => only
            .unique
            .iter()
            .map(|key| {
                key.iter()
                    .map(|name| build::column(&only.leaf.alias, name))
                    .collect()
            })
            .collect(),
        _ => Vec::new(),
    };
    keys.extend(Some(select.distinct_on.clone()).filter(|key| !key.is_empty()));
    let output = |expr| {
        select
            .items
            .iter()
            .find(|item| item.expr == expr)
            .map(|item| item.name.clone())
    };
    keys.into_iter()
        .filter_map(|key| key.into_iter().map(output).collect())
        .collect()
}
