//! The group guard and the figure guard: which counts each takes, and when it fails.

use std::collections::BTreeMap;

use super::bounding::Bounded;
use super::contribution::contributing_rows;
use super::reason::Reason;
use super::release::{Computed, Prepared};
use super::threshold::{Count, Grouping, Groups, Subset, exact_count};
use super::{Doubt, Enforcer, Guarded};
use crate::analyze::entities::Unit;
use crate::plan::build::{
    all, any, boolean, count_rows, filter, not, number, subquery, text, when,
};
use crate::plan::{ColumnId, Expr, Type};
use crate::rules::{Approximate, Counted, Figure, Need, Release};
use crate::syntax::functions::{Aggregate as Family, Function};
use crate::syntax::tree::SubqueryKind;

impl Enforcer<'_> {
    /// Whether a group fails the group guard, and whether it has k of anybody. Where presence is
    /// approximate, the caller still has to count the entity that the noise protects.
    pub(super) fn group_guard(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
        bounded: Option<&Bounded>,
        is_combined: bool,
    ) -> [Expr; 2] {
        // The rows that a figure's guard looks at anyway, and that most rows are likely to be among.
        let is_dense = |(column, figure, _): &&(ColumnId, Expr, Doubt)| {
            let is_tested = matches!(
                release.figures[column],
                Figure::Guarded {
                    need: Need::NonZero,
                    ..
                }
            );
            is_tested && figure.filter().is_none() && figure.args[0].case_places().is_empty()
        };
        let dense = rows.figures.iter().find(is_dense).map(|(_, figure, _)| {
            contributing_rows(&self.columns, figure, &self.contribution(&figure.args[0]))[1].clone()
        });
        let everyone = Subset {
            rows: boolean(true),
            witness: dense.unwrap_or_else(|| boolean(true)),
            null_if_empty: None,
        };
        if release.hides_presence() {
            let has_many = self.has_many(rows, groups, &release.counted, &boolean(true));
            return [not(has_many), boolean(true)];
        }
        let count = |counted: &Counted| match bounded.filter(|bounded| {
            bounded.by_entity.is_some() && bounded.owner == rows.tallies[&counted.unit]
        }) {
            Some(bounded) => Count {
                has_enough: bounded.entities.clone().infix(">=", number(self.k())),
                is_empty: bounded.entities.clone().infix("=", number(0)),
            },
            None => self.count(
                &rows.grouping,
                groups,
                &rows.tallies[&counted.unit],
                counted.how,
                &everyone,
            ),
        };
        let counts: Vec<_> = release.counted.iter().map(count).collect();

        [
            fails(
                &release.counted,
                &counts,
                release.empty_is_secret || is_combined,
            ),
            any(counts.into_iter().map(|count| count.has_enough)),
        ]
    }

    /// Whether a noisy count of each unit among `subset` is high enough. An exact test would tell of
    /// the one confidential row that tips it.
    fn has_many(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        counted: &[Counted],
        subset: &Expr,
    ) -> Expr {
        let test = |own: &Counted| {
            let tally = &rows.tallies[&own.unit];
            let count = exact_count(tally, own.how, all([tally.present.clone(), subset.clone()]));
            let count = self.add_figure(&mut groups.figures, "entities", count);
            self.passes_noisy_threshold(count.cast(&Type::Numeric))
        };
        all(counted.iter().map(test).collect::<Vec<_>>())
    }

    /// For each approximate figure that adds up the values of other entities: where it has few of them.
    pub(super) fn few_others(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
    ) -> BTreeMap<ColumnId, Doubt> {
        let mut doubts = BTreeMap::new();
        for (column, figure, _) in &rows.figures {
            if let Figure::Approximate(Approximate { others, .. }) = &release.figures[column]
                && !others.is_empty()
            {
                let [_, not_zero] =
                    contributing_rows(&self.columns, figure, &self.contribution(&figure.args[0]));
                let has_many = self.has_many(rows, groups, others, &not_zero);
                let name = Some(self.columns.name(*column).to_owned());
                doubts.insert(
                    *column,
                    self.reasons
                        .doubt(Reason::NoisyFigure { name })
                        .only_where(not(has_many)),
                );
            }
        }
        doubts
    }

    /// One figure that takes no noise.
    pub(super) fn figure(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
        (column, written, _): &(ColumnId, Expr, Doubt),
    ) -> Option<Computed> {
        let name = self.columns.name(*column).to_owned();
        let key = |part: &Expr| {
            Some(
                groups.keys[rows
                    .keys
                    .iter()
                    .position(|(key, _)| Some(*key) == part.column())?]
                .0
                .expr(),
            )
        };
        let figure = if written.function() == Function::Grouping {
            written.replace(&mut |part| key(part))
        } else {
            written.clone()
        };
        let doubt = match &release.figures[column] {
            Figure::Approximate(_) => return None,
            Figure::Count | Figure::Unguarded => Doubt::none(),
            Figure::Constant => {
                let value = when(figure.filter_or_true(), figure.args[0].clone());
                let of = |function| {
                    figure.clone().with_call(|call| {
                        (call.function, call.name) = (function, Function::name(function).to_owned())
                    })
                };
                let values = value.through(Function::Count);
                let is_partly_null = all([
                    values.clone().infix(">", number(0)),
                    values.infix("<", count_rows()),
                ]);
                let varies = any([
                    of(Function::Min).infix("IS DISTINCT FROM", of(Function::Max)),
                    is_partly_null,
                ]);
                let varies = self.add_figure(&mut groups.figures, "varies", varies);
                self.reasons
                    .doubt(Reason::Varies {
                        name: Some(name.clone()),
                    })
                    .only_where(varies)
            }
            Figure::Guarded {
                need,
                counted,
                empty_is_secret,
            } => {
                let is_thin =
                    self.is_thin(rows, groups, &figure, (*need, counted, *empty_is_secret));
                self.reasons
                    .doubt(Reason::Figure {
                        who: self.who(counted),
                        name: Some(name.clone()),
                    })
                    .only_where(is_thin)
            }
        };
        Some(Computed {
            column: *column,
            value: self.add_figure(&mut groups.figures, &name, figure),
            doubt,
            margin: None,
        })
    }

    /// True where too few are behind `figure`.
    fn is_thin(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        figure: &Expr,
        (need, counted, empty_is_secret): (Need, &[Counted], bool),
    ) -> Expr {
        let value = figure
            .argument()
            .map_or_else(|| number(1), |value| self.contribution(value));
        let [read, not_zero] = contributing_rows(&self.columns, figure, &value);
        let is_null_if_empty = matches!(figure.family(), Some(Family::Selector | Family::Truth))
            || matches!(figure.function(), Function::Sum | Function::Avg);
        let witness = if need == Need::NonZero {
            not_zero
        } else {
            read.clone()
        };
        let mut subsets = vec![Subset {
            rows: read,
            witness: witness.clone(),
            null_if_empty: is_null_if_empty.then(|| figure.clone()),
        }];
        subsets.extend((need == Need::NonZero).then(|| Subset {
            rows: witness.clone(),
            witness,
            null_if_empty: None,
        }));
        let mut failures = Vec::new();
        for subset in &subsets {
            let count = |own: &Counted| {
                self.count(
                    &rows.grouping,
                    groups,
                    &rows.tallies[&own.unit],
                    own.how,
                    subset,
                )
            };
            let counts: Vec<_> = counted.iter().map(count).collect();
            failures.push(fails(counted, &counts, empty_is_secret));
            // Judged by its parts, `NaN * 0` looks like zero. Then only the figure itself shows that it is not.
            if subset.null_if_empty.is_none()
                && value.form().is_some()
                && self.columns.type_of(figure) == Type::Numeric
            {
                let own = self.add_figure(&mut groups.figures, "value", figure.clone());
                let is_nan = own.infix("=", text("NaN")).test("IS TRUE");
                failures.push(all(counts
                    .into_iter()
                    .map(|count| count.is_empty)
                    .chain([is_nan])));
            }
        }
        any(failures)
    }

    /// Where a public row has some of the private `rows` that `matches` pick, and fewer than k entities.
    pub(super) fn has_few(
        &mut self,
        rows: &Guarded,
        matches: Vec<Expr>,
        counted: &[Counted],
    ) -> Doubt {
        let grouping = Grouping {
            name: "found".to_owned(),
            rows: filter(rows.rel.clone(), matches),
            keys: Vec::new(),
            sets: vec![Vec::new()],
            is_joinable: false,
            parts: None,
        };
        let (mut groups, everyone) = (
            self.groups(&grouping),
            Subset {
                rows: boolean(true),
                witness: boolean(true),
                null_if_empty: None,
            },
        );
        let counts: Vec<_> = counted
            .iter()
            .map(|own| {
                self.count(
                    &grouping,
                    &mut groups,
                    &rows.tallies[&own.unit],
                    own.how,
                    &everyone,
                )
            })
            .collect();
        let mut rel = self.counted_groups(&grouping, groups);
        let is_small = self.add_column(&mut rel, "too_small", fails(counted, &counts, false));
        let is_small = subquery(
            SubqueryKind::Scalar,
            rel,
            is_small.column().into_iter().collect(),
        );
        self.reasons
            .doubt(Reason::Group {
                who: self.who(counted),
            })
            .only_where(is_small)
    }
}

/// True if some unit has a few, or if there is nobody at all where that is a secret.
fn fails(counted: &[Counted], counts: &[Count], empty_is_secret: bool) -> Expr {
    let has_few = counts
        .iter()
        .map(|count| not(any([count.has_enough.clone(), count.is_empty.clone()])));
    let sources = counted
        .iter()
        .zip(counts)
        .filter(|(own, _)| matches!(own.unit, Unit::Source(_)));
    let has_nobody = empty_is_secret.then(|| all(sources.map(|(_, count)| count.is_empty.clone())));
    any(has_few.chain(has_nobody))
}
