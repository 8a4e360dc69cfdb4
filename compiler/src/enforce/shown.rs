//! Hands a release's groups to the rest of the query, with each withheld value blanked.

use super::reason::Reason;
use super::release::{Computed, Released};
use super::{Doubt, Enforcer, Extras, Guarded};
use crate::plan::build::{compute, filter, not};
use crate::plan::{ColumnId, Expr, Items, Node};
use crate::rules::Release;
use crate::syntax::functions::Function;

impl Enforcer<'_> {
    /// The groups as the rest of the query sees them, under the author's own columns.
    pub(super) fn show(
        &mut self,
        node: &Node,
        release: &Release,
        released: &Released,
        figures: Vec<Computed>,
        of_keys: Doubt,
    ) -> Guarded {
        let (is_total, is_inner) = (
            released.rows.keys.is_empty(),
            self.analysis.entities.is_inner(node),
        );
        let hides_presence = release.hides_presence();
        let who = self.who(&release.counted);
        let guard = self.reasons.doubt(match (hides_presence, is_total) {
            (true, true) => Reason::NoisyGroup,
            (true, false) => Reason::NoisyGroups,
            _ if release.empty_is_secret => Reason::GroupOrEmpty { who },
            _ => Reason::Group { who },
        });
        // A `HAVING` on counts could single one withheld group out for a total.
        let mut shown = Guarded {
            faithful: release.early_terms.is_empty(),
            ..released.groups.clone().into()
        };
        let mut small = guard.clone().only_where(released.is_small.clone());
        let is_listed_anyway = release
            .noise
            .as_ref()
            .is_some_and(|noise| hides_presence && noise.has_public_groups);
        if hides_presence && !is_total {
            self.throughout = self.throughout.or(&guard);
            if !is_listed_anyway {
                (shown.rel, shown.may_lack, small) = (
                    filter(shown.rel, [not(released.is_small.clone())]),
                    guard,
                    Doubt::none(),
                );
            }
        }
        let gone = self.name_doubt(&mut shown.rel, small.or(&of_keys));
        // An exact inner release keeps its true values, so that the figures over its rows are exact.
        let keeps_true_values = is_inner && release.noise.is_none();
        let removes =
            !keeps_true_values && !is_listed_anyway && (!is_total || release.stands_alone);
        let gone_too = if removes {
            gone.clone().unshown()
        } else {
            gone.clone()
        };

        let mut items = Items::new();
        let mut define = |this: &mut Self, column: ColumnId, value: Expr, mut extras: Extras| {
            let is_steered = this
                .analysis
                .parameters
                .chosen(&this.analysis.index, &column.expr())
                .is_some();
            let is_noisy = this.analysis.provenance.is_noisy(&column.expr());
            extras.is_blanked = true;
            extras.bare_figure.take_if(|_| is_noisy);
            extras.truth = Some(value.clone()).filter(|_| !is_noisy && !is_steered);
            items.push((
                column,
                if keeps_true_values {
                    value
                } else {
                    extras.doubt.blank(value)
                },
            ));
            this.extras.insert(column, extras);
        };
        for ((column, carried), value) in released.rows.keys.iter().zip(&released.true_keys) {
            let is_open =
                (release.open_keys.contains(column) || is_listed_anyway) && carried.is_none();
            define(
                self,
                *column,
                value.clone(),
                Extras {
                    doubt: if is_open {
                        Doubt::none()
                    } else {
                        gone_too.clone()
                    },
                    ..Extras::default()
                },
            );
        }
        let mut blanks = Doubt::none();
        for Computed {
            column,
            value,
            doubt,
            margin,
        } in figures
        {
            let is_level = node.parts_of(column)[0].function() == Function::Grouping;
            let doubt = if is_level {
                Doubt::none()
            } else {
                self.name_doubt(&mut shown.rel, gone_too.otherwise(doubt))
            };
            let margin =
                margin.map(|margin| self.name(&mut shown.rel, "margin", doubt.blank(margin)));
            blanks = blanks.or(&doubt);
            define(
                self,
                column,
                value,
                Extras {
                    doubt,
                    bare_figure: (!is_level).then(|| released.has_somebody.clone()),
                    margin,
                    ..Extras::default()
                },
            );
        }
        let unread = node
            .aggregate()
            .into_iter()
            .flat_map(|aggregate| &aggregate.figures)
            .filter(|(column, _)| !release.figures.contains_key(column));
        items.extend(unread.map(|(column, figure)| (*column, self.nothing_like(figure))));
        shown.rel = compute(shown.rel, items);

        match (is_inner, keeps_true_values) {
            (true, true) => {}
            // Private rows meet only what could be shown, so the result may lack some of them.
            (true, false) => {
                let anywhere = self.anywhere(&shown.rel, gone.or(&blanks));
                self.throughout = self.throughout.or(&anywhere);
                shown = filter(shown.rel, removes.then(|| gone.is_clear())).into();
            }
            (false, _) => shown.hidden = if removes { gone } else { Doubt::none() },
        }
        shown
    }
}
