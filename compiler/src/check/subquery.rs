//! Subqueries inside expressions.

use super::fact::{Cause, Doubt, Fact, Masking, Open};
use super::rows::Checked;
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::syntax::tree::build::{column, lateral};
use crate::syntax::tree::{Expr, Op, Query, SubqueryKind};

impl Checker<'_> {
    pub(super) fn subquery(&mut self, expr: &mut Expr) -> Result<Fact> {
        let span = expr.span;
        let Op::Subquery(kind, query) = &mut expr.op else {
            unreachable!("the caller matched a subquery")
        };
        let mut checked = self.select(query, false)?;
        let Checked { columns, rows, .. } = &checked;
        if let Some(param) = rows.filtered {
            return Err(refusals::step_after_parameter(param, span, "a subquery"));
        }
        let outer = query.outer_columns();
        let mut fact = match (*kind, &columns[..]) {
            (SubqueryKind::Exists, _) => Fact::default(),
            (SubqueryKind::Scalar, [(_, only)]) => Fact {
                keys: Vec::new(),
                not_null: false,
                ..only.clone()
            },
            _ => Fact::of(columns.iter().map(|(_, fact)| fact)),
        };
        fact.absorb_origin(&rows.presence);

        // Its rows are those of one entity only if they are tied to an entity outside.
        let fixed = rows.fixed_by([]);
        let own: Vec<_> = fact
            .sources
            .iter()
            .copied()
            .filter(|id| rows.owns(*id))
            .collect();
        let feeding = || {
            rows.sources
                .iter()
                .filter(|source| source.feeds)
                .map(|source| source.id)
                .collect()
        };
        let needed = if own.is_empty() && *kind != SubqueryKind::Exists {
            feeding()
        } else {
            own
        };
        fact.sources.retain(|id| !rows.owns(*id));
        fact.sources.extend(rows.anchors());
        let tied = !fixed.is_empty() && needed.iter().all(|id| fixed.contains(id));
        fact.links.clear();
        if rows.sources.is_empty() {
            fact.open = if fact.is_public() {
                Open::Constant
            } else {
                fact.open.max(Open::Dimension)
            };
        } else if !tied {
            fact.loosen(span, Cause::Subquery);
        }
        // A lookup of a dimension is that dimension. Anything else is as open as what it looks up by.
        let looks_up = tied && *kind == SubqueryKind::Scalar;
        let around = self.surroundings(&outer);
        fact.absorb_origin(&around);
        fact.own_row = !fact.sources.is_empty()
            && (fact.loose.is_empty()
                || !matches!(kind, SubqueryKind::Scalar | SubqueryKind::Array));
        if !looks_up {
            let inside = if rows.sources.is_empty()
                && rows.presence.loose.is_empty()
                && !rows.presence.released
            {
                Open::Constant
            } else {
                Open::Secret
            };
            fact.open = fact.open.max(around.open).max(inside);
            fact.links = around.links;
        }
        if fact.param.is_some() && self.raw() {
            self.leave(&fact, span)?;
        }

        let per_row = *kind == SubqueryKind::Scalar
            && !outer.is_empty()
            && !fact.doubt.flags.is_empty()
            && !self.raw();
        if let Some(alias) = one_row(query).filter(|_| per_row && self.frame().lifted.is_some()) {
            // In `FROM` it can say for each row whether its value is withheld.
            let alias = self.name(alias, "value");
            checked.rename(|name| column(&alias, name));
            let (name, own) = checked.columns.remove(0);
            let (input, lifted) = (
                lateral(checked.query, &alias),
                self.frame_mut().lifted.get_or_insert_default(),
            );
            if !lifted.contains(&input) {
                lifted.push(input);
            }
            *expr = column(&alias, &name).at(span);
            return Ok(Fact {
                doubt: own.doubt,
                ..fact
            });
        }
        fact.doubt = fact.doubt.across(&rows.missing);
        fact.blanked = false;
        let shown = columns.len().max(1);
        checked
            .query
            .select_mut()
            .expect("a subquery is a plain SELECT")
            .items
            .truncate(shown);
        **query = checked.query;
        for arg in &mut expr.args {
            fact.absorb(&self.value(arg)?);
        }
        Ok(fact)
    }

    /// What a subquery takes on from the `columns` that it reads outside itself. Their masks and
    /// doubts are already in whatever it computes from them.
    pub(super) fn surroundings(&self, columns: &[&Expr]) -> Fact {
        // Once checked, it also reads the flags of those doubts, which are none of the author's columns.
        let facts: Vec<_> = columns
            .iter()
            .filter_map(|column| self.written_column(column))
            .collect();
        Fact {
            masking: Masking::None,
            own_row: false,
            doubt: Doubt::default(),
            ..Fact::of(&facts)
        }
    }
}

/// The alias of the grouping under a query that always has exactly one row.
fn one_row(query: &Query) -> Option<&str> {
    let (alias, grouping) = query.grouping()?;
    let whole =
        query.select()?.filter.is_empty() && !query.is_limited() && query.leaves().len() == 1;
    (whole && grouping.group == [Vec::new()]).then_some(alias)
}
