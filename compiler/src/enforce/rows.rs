//! The operators that take each row by itself: computed columns, filters and functions that return rows.

use super::{Doubt, Enforcer, Extras, Guarded};
use crate::plan::build::{boolean, choose, compute, filter, join};
use crate::plan::{ColumnId, Expr, Items, JoinKind, Node, Operator};

impl Enforcer<'_> {
    /// Like [`Self::expr`], and adds its doubt to the rows. After release it is blanked where that holds.
    pub(super) fn settle(
        &mut self,
        node: &Node,
        rows: &mut Guarded,
        written: &Expr,
    ) -> (Expr, Doubt) {
        let (expr, doubt) = self.expr_among(node, rows, written);
        let is_blanked = !self.is_before_release(node) && expr.column().is_none();
        (if is_blanked { doubt.blank(expr) } else { expr }, doubt)
    }

    /// Like [`Self::expr`], and adds its doubt to the rows.
    fn expr_among(&mut self, node: &Node, rows: &mut Guarded, written: &Expr) -> (Expr, Doubt) {
        // Joined, a correlated total gives its value and its doubt from one pass over its rows.
        self.lifted = Some(Vec::new());
        let (expr, doubt) = self.expr(node, written);
        for total in self.lifted.take().into_iter().flatten() {
            rows.rel = join(JoinKind::Inner, rows.rel.clone(), total, Vec::new());
        }
        (expr, self.name_doubt(&mut rows.rel, doubt))
    }

    pub(super) fn computed(&mut self, node: &Node, items: &Items) -> Guarded {
        let mut rows = self.input(node);
        self.define(node, &mut rows, items);
        rows
    }

    pub(super) fn define(&mut self, node: &Node, rows: &mut Guarded, items: &[(ColumnId, Expr)]) {
        let mut defined = Items::new();
        for (column, written) in items {
            let (expr, doubt) = self.expr_among(node, rows, written);
            let mut extras = Extras {
                doubt,
                ..Extras::default()
            };
            let mut value = expr.clone();
            if !self.is_before_release(node) {
                extras.bare_figure = self.bare_figure(written);
                let truth = self
                    .truth(written)
                    .filter(|_| !extras.doubt.is_none() || extras.bare_figure.is_some());
                extras.truth = truth.map(|truth| self.name(&mut rows.rel, "true_value", truth));
                extras.margin = self
                    .margin(&expr)
                    .map(|margin| self.name(&mut rows.rel, "margin", margin));
                (value, extras.is_blanked) = (extras.doubt.blank(expr), true);
            }
            self.extras.insert(*column, extras);
            defined.push((*column, value));
        }
        rows.rel = compute(rows.rel.clone(), defined);
    }

    pub(super) fn filter(&mut self, node: &Node, terms: &[Expr]) -> Guarded {
        let mut rows = self.input(node);
        let early = self
            .approved
            .release(node.inputs()[0])
            .map_or(&[][..], |release| &release.early_terms);
        self.keep_where(
            node,
            &mut rows,
            terms.iter().filter(|term| !early.contains(term)),
        );
        rows
    }

    /// A row for which a term is unknown stays, hidden. So no filter tells anything of what is withheld.
    pub(super) fn keep_where<'e>(
        &mut self,
        node: &Node,
        rows: &mut Guarded,
        terms: impl IntoIterator<Item = &'e Expr>,
    ) {
        let (mut kept, mut hidden) = (Vec::new(), rows.hidden.clone());
        for written in terms {
            if self.is_before_release(node) {
                kept.push(self.expr(node, written).0);
                continue;
            }
            let (term, doubt) = self.expr_among(node, rows, written);
            kept.push(choose(doubt.holds(), boolean(true), term));
            rows.faithful &= doubt.is_none();
            hidden = hidden.or(&doubt);
        }
        rows.rel = filter(rows.rel.clone(), kept);
        rows.hidden = self.name_doubt(&mut rows.rel, hidden);
    }

    pub(super) fn series(
        &mut self,
        node: &Node,
        call: &Expr,
        ordinality: bool,
        columns: &[ColumnId],
    ) -> Guarded {
        let (mut call, mut doubt) = (call.clone(), Doubt::none());
        for arg in &mut call.args {
            let (expr, own) = self.expr(node, arg);
            *arg = if self.is_before_release(node) {
                expr
            } else {
                own.blank(expr)
            };
            doubt = doubt.or(&own);
        }
        let mut rows = Guarded::from(
            Operator::Series {
                call,
                ordinality,
                columns: columns.to_vec(),
            }
            .rel(),
        );
        if self.is_before_release(node) {
            let doubt = self.name_doubt(&mut rows.rel, doubt);
            self.extras.extend(columns.iter().map(|column| {
                (
                    *column,
                    Extras {
                        doubt: doubt.clone(),
                        ..Extras::default()
                    },
                )
            }));
        } else {
            // A blanked argument gives no rows, so those that there are stand firm.
            rows.missing = doubt;
        }
        rows
    }
}
