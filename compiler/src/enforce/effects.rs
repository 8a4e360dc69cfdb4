//! For the author alone: how far the bounds and `rows_per_entity` move each approximate figure.

use super::Enforcer;
use super::bounding::Aggregates;
use super::release::Prepared;
use crate::plan::build::{call, count_rows, form, group, join, number, one_row};
use crate::plan::{ColumnId, Expr, Form, Items, JoinKind, Rel, Type};
use crate::rules::{Approximate, Figure, Measure, Noise};
use crate::syntax::functions::Function;

/// One approximate figure of a tool, for its author and its reviewer.
#[derive(Clone, Debug, PartialEq)]
pub struct Approximation {
    /// The figure's name in the query: its alias, or else its function.
    pub figure: String,
    /// What makes it approximate: each `table.column` that `exact` does not cover, and each `table`
    /// with `exact = false`.
    pub because: std::collections::BTreeSet<String>,
    /// What its argument is clamped to. A count has none.
    pub bounds: Option<crate::input::policy::Bounds>,
    pub rows_per_entity: u32,
}

impl Enforcer<'_> {
    /// The approximate figures, and one row with an array of two percentages for each.
    pub(super) fn effects(&mut self) -> (Vec<Approximation>, Option<(Rel, ColumnId)>) {
        let (mut described, mut percentages, mut rel) = (Vec::new(), Vec::new(), one_row().rel());
        let mut seen = Vec::new();
        for (node, release) in self.approved.releases() {
            let (Some(noise), Some(released)) = (&release.noise, self.released.get(&node.id))
            else {
                continue;
            };
            let mut rows = released.rows.clone();
            if seen.contains(&rows.grouping.name) {
                continue;
            }
            seen.push(rows.grouping.name.clone());
            rows.grouping.sets = vec![(0..rows.grouping.keys.len()).collect()];
            for (column, figure, _) in &rows.figures {
                if let Figure::Approximate(approximate) = &release.figures[column] {
                    let (totals, own) = self.effects_on(&rows, figure, approximate, noise);
                    rel = join(JoinKind::Inner, rel, totals, Vec::new());
                    percentages.extend(own);
                    described.push(Approximation {
                        figure: self.columns.name(*column).to_owned(),
                        because: approximate.because.clone(),
                        bounds: approximate.measure.bounds(),
                        rows_per_entity: if matches!(approximate.measure, Measure::Entities) {
                            1
                        } else {
                            noise.rows_per_entity
                        },
                    });
                }
            }
        }
        let effects = (!percentages.is_empty())
            .then(|| self.add_column(&mut rel, "effects", form(Form::Array, percentages)));
        (
            described,
            effects.and_then(|effects| Some((rel, effects.column()?))),
        )
    }

    fn effects_on(
        &mut self,
        rows: &Prepared,
        figure: &Expr,
        approximate: &Approximate,
        noise: &Noise,
    ) -> (Rel, [Expr; 2]) {
        let mut each = self.by_entity(rows, &self.owner(rows, noise), noise.rows_per_entity);
        let mut totals = Items::new();
        let bounds = approximate.measure.bounds();
        let [whole, clamped, scaled] =
            [(None, false), (bounds, false), (bounds, true)].map(|(bounds, is_scaled)| {
                let Aggregates { total, values } = self.aggregates(figure, bounds);
                let mut overall = |aggregate: Expr| {
                    let part = self.add_figure(&mut each.groups.figures, "part", aggregate);
                    let part = if is_scaled { each.scaled(part) } else { part };
                    self.add_figure(
                        &mut totals,
                        "overall",
                        part.through(Function::Sum).cast(&Type::Float8),
                    )
                };
                match (approximate.measure, total) {
                    (Measure::Average { .. }, Some(total)) => {
                        overall(total).infix("/", unless_zero(overall(values)))
                    }
                    (Measure::Entities, _) => {
                        self.add_figure(&mut totals, "overall", count_rows().cast(&Type::Float8))
                    }
                    (_, total) => overall(total.unwrap_or(values)),
                }
            });
        let percent = |from: Expr, to: Expr| {
            to.infix("-", from)
                .infix("*", number(100))
                .infix("/", unless_zero(whole.clone().through(Function::Abs)))
        };
        let by_entity = self.aggregated(
            &rows.grouping,
            rows.grouping.rows.clone(),
            &each.groups,
            each.entity,
        );
        (
            group(by_entity, Items::new(), totals),
            [
                percent(whole.clone(), clamped.clone()),
                percent(clamped, scaled),
            ],
        )
    }
}

fn unless_zero(value: Expr) -> Expr {
    call(Function::NullIf, [value, number(0)])
}
