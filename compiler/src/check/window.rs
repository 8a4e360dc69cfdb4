//! Window functions.

use std::collections::BTreeSet;

use super::Checker;
use super::fact::{Cause, Fact, Masking, Open, shape};
use super::rows::Source;
use crate::diagnostic::Result;
use crate::guard::Unit;
use crate::syntax::functions::Kind;
use crate::syntax::tree::Expr;
use crate::syntax::tree::build::{all, postfix, when};

impl Checker<'_> {
    pub(super) fn window(&mut self, expr: &mut Expr) -> Result<Fact> {
        let mut parts = expr
            .children_mut()
            .into_iter()
            .map(|part| self.settled(part))
            .collect::<Result<Vec<_>>>()?;
        let call = expr.call().expect("a window is a call");
        let keys = call
            .over
            .as_ref()
            .map_or(Vec::new(), |window| window.partition.clone());
        let first_key = expr.args.len() + call.order.len() + usize::from(call.filter.is_some());
        let counts = call.name == "count";
        // A masked column may be counted, and grouped on.
        let unmasked = parts.iter_mut().enumerate().filter(|(index, _)| {
            if *index < first_key {
                counts
            } else {
                *index < first_key + keys.len()
            }
        });
        unmasked.for_each(|(_, part)| part.masking = Masking::None);

        let mut fact = Fact::of(&parts).unlinked();
        fact.shape = shape((&call.name, fact.shape));
        fact.repeats = false;
        self.keep_type(expr, &parts[..expr.args.len()], &mut fact);
        let frame = self.frame();
        fact.doubt = fact.doubt.across(&frame.rows.missing);
        fact.absorb_origin(&frame.rows.presence);
        if !frame.private {
            self.decides(&fact, expr.span)?;
            fact.open = fact.open.max(Open::Dimension);
            return Ok(fact);
        }
        self.no_filter_before(expr.span, "a window")?;
        self.no_parameter(&fact, expr.span, "a window")?;
        fact.param = None;
        let (inputs, partition) = (
            Fact::of(&parts[..first_key]),
            &parts[first_key..first_key + keys.len()],
        );
        let fixed = frame.rows.fixed_by(partition);
        fact.open = match (expr.function(), &parts[..first_key]) {
            ("min" | "max", [only]) => only.clone().unlinked().open,
            _ => Open::Secret,
        };
        if expr.kind() == Some(Kind::Rank) {
            fact.loose = inputs.loose;
            fact.sources.extend(
                frame
                    .rows
                    .sources
                    .iter()
                    .filter(|source| source.feeds)
                    .map(|source| source.id),
            );
        } else if fixed.is_empty()
            || inputs
                .sources
                .iter()
                .any(|id| frame.rows.owns(*id) && !fixed.contains(id))
        {
            fact.loosen(expr.span, Cause::Window);
        } else {
            let nullable = keys
                .into_iter()
                .zip(partition)
                .filter(|(_, key)| !key.keys.is_empty() && !key.not_null);
            let keyed = all(nullable.map(|(key, _)| postfix(key, "IS NOT NULL")));
            fact.sources.extend(self.one_where(&fixed, keyed));
        }
        Ok(fact)
    }

    /// The rows whose key is NULL share one partition, whoever they belong to, and so one value.
    /// For that value they count as one entity.
    fn one_where(&mut self, fixed: &BTreeSet<usize>, keyed: Expr) -> BTreeSet<usize> {
        if keyed.is_true() {
            return fixed.clone();
        }
        let sources: Vec<_> = self
            .frame()
            .rows
            .sources
            .iter()
            .filter(|source| fixed.contains(&source.id))
            .cloned()
            .collect();
        let mut ids = BTreeSet::new();
        for mut source in sources {
            if let Unit::Entity { value, .. } = &mut source.unit {
                *value = when(keyed.clone(), value.clone());
            }
            let id = self.pass.next_source;
            self.pass.next_source += 1;
            ids.insert(id);
            let rows = &mut self.frame_mut().rows;
            rows.same.push((source.id, id));
            rows.sources.push(Source {
                id,
                feeds: false,
                ..source
            });
        }
        ids
    }
}
