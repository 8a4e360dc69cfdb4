//! An aggregate that needs no guard of its own: one over public or released rows, or one across
//! entities of which nothing leaves. A figure that reads anything withheld is withheld too.

use super::{Doubt, Enforcer, Extras, Guarded};
use crate::plan::build::compute;
use crate::plan::{Aggregate, ColumnId, Expr, Items, Node, Operator, Over};
use crate::syntax::functions::Function;

/// The keys and figures of an aggregate with guards in them, each with its doubt in one input row.
pub struct Parts {
    pub keys: Vec<(ColumnId, Expr, Doubt)>,
    pub figures: Vec<(ColumnId, Expr, Doubt)>,
}

impl Enforcer<'_> {
    pub(super) fn parts(
        &mut self,
        node: &Node,
        aggregate: &Aggregate,
        rows: &mut Guarded,
    ) -> Parts {
        let mut parts = Parts {
            keys: Vec::new(),
            figures: Vec::new(),
        };
        for (column, key) in &aggregate.keys {
            let (key, doubt) = self.settle(node, rows, key);
            parts.keys.push((*column, key, doubt));
        }
        for (column, written) in &aggregate.figures {
            let (mut figure, mut doubt) = (written.clone(), Doubt::none());
            for child in figure
                .children_mut()
                .into_iter()
                .filter(|_| written.function() != Function::Grouping)
            {
                let own;
                (*child, own) = self.settle(node, rows, child);
                doubt = doubt.or(&own);
            }
            parts.figures.push((*column, figure, doubt));
        }
        parts
    }

    /// The same aggregate, whose columns are in doubt where any row of their group is.
    pub(super) fn with_doubts(
        &mut self,
        aggregate: &Aggregate,
        input: &Guarded,
        parts: Parts,
    ) -> Aggregate {
        let mut figures = Items::new();
        for (column, _, doubt) in parts.keys.iter().chain(&parts.figures) {
            let doubt = doubt
                .clone()
                .in_any_row()
                .map(|bits| self.add_figure(&mut figures, "withheld_by", bits));
            self.extras.insert(
                *column,
                Extras {
                    doubt,
                    ..Extras::default()
                },
            );
        }
        figures.splice(
            0..0,
            parts
                .figures
                .into_iter()
                .map(|(column, figure, _)| (column, figure)),
        );
        let keys = parts
            .keys
            .into_iter()
            .map(|(column, key, _)| (column, key))
            .collect();
        Aggregate {
            input: input.rel.clone(),
            keys,
            figures,
            ..aggregate.clone()
        }
    }

    /// The column of `figures` that holds `figure`, which they gain if they lack it.
    pub(super) fn add_figure(&mut self, figures: &mut Items, hint: &str, figure: Expr) -> Expr {
        if figures.iter().all(|(_, known)| *known != figure) {
            figures.push(self.columns.define(hint, figure.clone()));
        }
        figures
            .iter()
            .find(|(_, known)| *known == figure)
            .expect("added above")
            .0
            .expr()
    }

    pub(super) fn regroup(&mut self, node: &Node, aggregate: &Aggregate) -> Guarded {
        let mut rows = self.input(node);
        let parts = self.parts(node, aggregate, &mut rows);
        let key_doubt = Doubt::any(parts.keys.iter().map(|(.., doubt)| doubt.clone()));
        let unsure = rows.hidden.or(&key_doubt);
        let is_all_sure = unsure.or(&rows.missing).is_none()
            && parts.figures.iter().all(|(.., doubt)| doubt.is_none());
        let may_lack = if aggregate.is_total() {
            Doubt::none()
        } else {
            rows.may_lack.clone()
        };
        if self.is_before_release(node) || is_all_sure {
            return Guarded {
                may_lack,
                ..Operator::Aggregate(self.with_doubts(aggregate, &rows, parts))
                    .rel()
                    .into()
            };
        }

        let mut figures = Items::new();
        let mut across = |this: &mut Self, doubt: Doubt| {
            doubt.map(|bits| this.add_figure(&mut figures, "withheld_by", bits))
        };
        let is_all_unsure = unsure.holds().through(Function::BoolAnd);
        let hidden = if aggregate.is_total() {
            Doubt::none()
        } else {
            across(self, unsure.clone().in_any_row().only_where(is_all_unsure))
        };
        let keyless = across(self, key_doubt.clone().in_any_row());
        let read: Vec<_> = parts
            .figures
            .iter()
            .map(|(.., doubt)| across(self, rows.hidden.or(doubt).in_any_row()))
            .collect();
        let values: Vec<_> = parts
            .figures
            .iter()
            .map(|(column, figure, _)| {
                self.add_figure(
                    &mut figures,
                    self.columns.name(*column).to_owned().as_str(),
                    figure.clone(),
                )
            })
            .collect();
        let mut keys: Items = parts
            .keys
            .iter()
            .map(|(column, key, _)| (*column, key.clone()))
            .collect();
        // A withheld key is NULL, and must not vanish in the group of a key that really is.
        let mut sets = aggregate.sets.clone();
        for (column, _, doubt) in parts.keys.iter().filter(|(.., doubt)| !doubt.is_none()) {
            let apart = self.add_figure(
                &mut keys,
                "key_is_withheld",
                doubt.holds().through(Function::Coalesce),
            );
            let apart = apart.column().expect("a key is a column");
            sets.iter_mut()
                .filter(|set| set.contains(column) && !set.contains(&apart))
                .for_each(|set| set.push(apart));
        }
        let mut rel = Operator::Aggregate(Aggregate {
            input: rows.rel,
            keys,
            sets,
            figures,
            ..aggregate.clone()
        })
        .rel();

        // A row whose key is withheld may belong to any group.
        let anywhere = self.name_doubt(
            &mut rel,
            keyless
                .in_any_row_of(Over::default())
                .or(&rows.missing.clone().spread()),
        );
        for (column, _, doubt) in &parts.keys {
            let doubt = if doubt.is_none() {
                Doubt::none()
            } else {
                hidden.clone().unshown()
            };
            self.extras.insert(
                *column,
                Extras {
                    doubt,
                    ..Extras::default()
                },
            );
        }
        let mut blanked = Items::new();
        for (((column, figure, _), read), value) in parts.figures.iter().zip(read).zip(values) {
            let doubt = if figure.function() == Function::Grouping {
                Doubt::none()
            } else {
                self.name_doubt(&mut rel, read.or(&anywhere))
            };
            blanked.push((*column, doubt.blank(value)));
            self.extras.insert(
                *column,
                Extras {
                    doubt,
                    ..Extras::default()
                },
            );
        }
        let missing = if aggregate.is_total() {
            Doubt::none()
        } else {
            rows.missing
        };
        Guarded {
            hidden,
            missing,
            may_lack,
            faithful: rows.faithful && key_doubt.is_none(),
            ..compute(rel, blanked).into()
        }
    }
}
