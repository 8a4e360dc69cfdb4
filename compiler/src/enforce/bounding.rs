//! Bounds what one entity adds to an approximate figure: its values are clamped, and its rows scaled down.

use std::collections::BTreeMap;

use super::release::Prepared;
use super::threshold::Groups;
use super::{Enforcer, Tally};
use crate::analyze::entities::Unit;
use crate::input::policy::Bounds;
use crate::plan::build::{all, any, boolean, call, choose, count_rows, form, group, number, when};
use crate::plan::{ColumnId, Expr, Form, Items, Rel, Type};
use crate::rules::{Figure, Noise, Release};
use crate::syntax::functions::Function;

/// The groups' figures before noise.
pub struct Bounded {
    pub owner: Tally,
    /// How many entities each group has.
    pub entities: Expr,
    pub sums: BTreeMap<ColumnId, Sums>,
    /// If these took a grouping by entity: that relation, and the columns that tell its groups apart.
    pub by_entity: Option<(Rel, Vec<Expr>)>,
}

/// What one figure is made from.
pub struct Sums {
    /// Of its clamped values. A count has none.
    pub total: Option<Expr>,
    pub values: Expr,
    /// How many entities have a value.
    pub entities: Expr,
}

/// The aggregates of one figure over raw rows.
pub struct Aggregates {
    pub total: Option<Expr>,
    pub values: Expr,
}

/// One row for each entity in each group.
pub struct ByEntity {
    pub groups: Groups,
    pub entity: Items,
    /// False for the public rows that an outer join keeps, which belong to nobody.
    is_entity: Expr,
    size: Expr,
    most: u32,
}

impl ByEntity {
    pub fn scaled(&self, sum: Expr) -> Expr {
        let has_too_many = all([
            self.is_entity.clone(),
            self.size.clone().infix(">", number(self.most)),
        ]);
        choose(
            has_too_many,
            sum.clone()
                .cast(&Type::Numeric)
                .infix("*", number(self.most))
                .infix("/", self.size.clone()),
            sum,
        )
    }
}

impl Enforcer<'_> {
    pub(super) fn owner(&self, rows: &Prepared, noise: &Noise) -> Tally {
        let tallies: Vec<_> = noise
            .owners
            .iter()
            .map(|source| &rows.tallies[&Unit::Source(*source)])
            .collect();
        match tallies[..] {
            [only] => only.clone(),
            _ => Tally {
                present: any(tallies.iter().map(|tally| tally.present.clone())),
                ..Tally::of(call(
                    Function::Coalesce,
                    tallies
                        .iter()
                        .map(|tally| when(tally.present.clone(), tally.value.clone()))
                        .collect::<Vec<_>>(),
                ))
            },
        }
    }

    /// `bounds` is None to leave the values as they are.
    pub(super) fn aggregates(&self, figure: &Expr, bounds: Option<Bounds>) -> Aggregates {
        let filter = figure.filter_or_true();
        let value = figure.args.first().map(|value| self.contribution(value));
        let total = value
            .clone()
            .filter(|_| figure.function() != Function::Count)
            .map(|value| {
                let value = if self.columns.type_of(&value) == Type::Float4 {
                    value.cast(&Type::Float8)
                } else {
                    value
                };
                bounds
                    .map_or(value.clone(), |bounds| clamped(value, bounds))
                    .through(Function::Sum)
                    .only(filter.clone())
            });
        Aggregates {
            total,
            values: call(Function::Count, Vec::from_iter(value)).only(filter),
        }
    }

    pub(super) fn bounded(
        &mut self,
        rows: &Prepared,
        groups: &mut Groups,
        release: &Release,
        noise: &Noise,
    ) -> Bounded {
        let owner = self.owner(rows, noise);
        let mut figures = Vec::new();
        for (column, figure, _) in &rows.figures {
            if let Figure::Approximate(approximate) = &release.figures[column] {
                figures.push((
                    *column,
                    self.aggregates(figure, approximate.measure.bounds()),
                ));
            }
        }
        if !noise.one_row_each {
            return self.scaled(rows, owner, figures, noise.rows_per_entity);
        }
        let mut add = |this: &mut Self, hint: &str, aggregate: Expr| {
            this.add_figure(&mut groups.figures, hint, aggregate)
        };
        let mut sums = BTreeMap::new();
        for (column, Aggregates { total, values }) in figures {
            let with_entity = values
                .clone()
                .only(all([values.filter_or_true(), owner.present.clone()]));
            let total = total.map(|total| add(self, "total", total));
            sums.insert(
                column,
                Sums {
                    total,
                    values: add(self, "values", values),
                    entities: add(self, "entities", with_entity),
                },
            );
        }
        Bounded {
            entities: add(self, "entities", count_rows().only(owner.present.clone())),
            owner,
            sums,
            by_entity: None,
        }
    }

    /// Groups by entity first, and scales an entity with too many rows down to `most`.
    fn scaled(
        &mut self,
        rows: &Prepared,
        owner: Tally,
        figures: Vec<(ColumnId, Aggregates)>,
        most: u32,
    ) -> Bounded {
        let mut each = self.by_entity(rows, &owner, most);
        let (mut totals, mut sums) = (Items::new(), BTreeMap::new());
        for (column, Aggregates { total, values }) in figures {
            let total =
                total.map(|total| self.add_figure(&mut each.groups.figures, "total", total));
            let values = self.add_figure(&mut each.groups.figures, "values", values);
            let has_value = all([each.is_entity.clone(), values.clone().infix(">", number(0))]);
            let sums_of = Sums {
                total: total.map(|total| {
                    self.add_figure(
                        &mut totals,
                        "total",
                        each.scaled(total).through(Function::Sum),
                    )
                }),
                values: self.add_figure(
                    &mut totals,
                    "values",
                    each.scaled(values).through(Function::Sum),
                ),
                entities: self.add_figure(&mut totals, "entities", count_rows().only(has_value)),
            };
            sums.insert(column, sums_of);
        }
        let entities = self.add_figure(
            &mut totals,
            "entities",
            count_rows().only(each.is_entity.clone()),
        );
        let keys: Items = each
            .groups
            .identity()
            .into_iter()
            .map(|key| self.columns.define("key", key))
            .collect();
        let identity = keys.iter().map(|(column, _)| column.expr()).collect();
        let rel = group(
            self.aggregated(
                &rows.grouping,
                rows.grouping.rows.clone(),
                &each.groups,
                each.entity,
            ),
            keys,
            totals,
        );
        Bounded {
            owner,
            entities: entities.or_else(number(0)),
            sums,
            by_entity: Some((rel, identity)),
        }
    }

    pub(super) fn by_entity(&mut self, rows: &Prepared, owner: &Tally, most: u32) -> ByEntity {
        let mut groups = self.groups(&rows.grouping);
        // PostgreSQL takes two equal keys for one, and a grouping set may leave the author's own out.
        let is_also_a_key =
            rows.grouping.sets.len() > 1 && rows.grouping.keys.contains(&owner.value);
        let value = if is_also_a_key {
            owner.value.clone().through(Function::Coalesce)
        } else {
            owner.value.clone()
        };
        let mut entity = vec![self.columns.define("entity", value)];
        entity.extend(
            (!owner.present.is_true())
                .then(|| self.columns.define("present", owner.present.clone())),
        );
        let is_entity = entity
            .get(1)
            .map_or(boolean(true), |(present, _)| present.expr());
        ByEntity {
            size: self.add_figure(&mut groups.figures, "row_count", count_rows()),
            groups,
            entity,
            is_entity,
            most,
        }
    }
}

/// NULL stays NULL, and NaN counts as the upper bound.
pub(super) fn clamped(value: Expr, Bounds { low, high }: Bounds) -> Expr {
    let ends = [("<", low), (">", high)]
        .into_iter()
        .filter(|(_, end)| end.is_finite());
    let arms: Vec<_> = ends
        .flat_map(|(op, end)| [value.clone().infix(op, number(end)), number(end)])
        .collect();
    match arms.is_empty() {
        true => value,
        false => form(
            Form::Case {
                operand: false,
                otherwise: true,
            },
            [arms, vec![value]].concat(),
        ),
    }
}
