//! A grouping by the entity, or by a key that belongs to one. Its rows are private rows again.
//!
//! Another source may have many entities in a group, as a salesperson has customers. One of them
//! then stands for all, so that counting the groups' entities gives a lower bound.

use std::collections::BTreeSet;

use super::Checker;
use super::fact::Doubt;
use super::grouping::{Grouping, Part};
use super::rows::{Checked, Export, Rows, Source, SourceId};
use crate::guard::Unit;
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::build::{all, any, ascending, boolean, call, infix, node, number, when};
use crate::syntax::tree::{Expr, Op, Sort};

impl Checker<'_> {
    /// `fixed` are the sources that have one entity in each group.
    pub(super) fn per_entity(
        &mut self,
        mut grouping: Grouping,
        fixed: &BTreeSet<SourceId>,
    ) -> Checked {
        let never_empty = grouping.sets.iter().all(|set| !set.is_empty());
        let (owners, others): (Vec<_>, Vec<_>) = grouping
            .rows
            .sources
            .iter()
            .partition(|source| fixed.contains(&source.id));
        let owner = owners[0].unit.value();
        let mut rows = Rows {
            solid: grouping.rows.solid && never_empty,
            sources: Vec::new(),
            doubt: in_any_row(&grouping.rows.doubt),
            ..grouping.rows.clone()
        };
        for source in &grouping.rows.sources {
            let mut one = match fixed.contains(&source.id) {
                true => the_entity(source, &grouping),
                false => representative(source, owner, boolean(true), None),
            };
            if source.present.is_true() && never_empty {
                one.present = boolean(true);
            }
            rows.sources.push(one);
        }
        let mut columns = Vec::new();
        for (index, (part, item)) in grouping
            .parts
            .iter()
            .zip(&grouping.select.items)
            .enumerate()
        {
            let mut fact = if part.family.is_some() {
                part.fact.clone()
            } else {
                grouping.key(index)
            };
            if part
                .family
                .is_some_and(|family| !matches!(family, Aggregate::Level | Aggregate::Count))
            {
                // A public value is picked by the private rows that it is joined to.
                let read = |source: &&&Source| {
                    part.fact.sources.is_empty() || part.fact.sources.contains(&source.id)
                };
                for source in others.iter().filter(read) {
                    let id = self.pass.next_source;
                    self.pass.next_source += 1;
                    fact.sources.remove(&source.id);
                    fact.sources.insert(id);
                    rows.sources.push(Source {
                        id,
                        feeds: false,
                        ..contributor(source, owner, &item.expr, part)
                    });
                }
            }
            if part.family.is_some_and(|family| family != Aggregate::Level) {
                fact.sources.extend(fixed);
                fact.absorb_origin(&rows.presence);
            }
            fact.doubt = in_any_row(&fact.doubt);
            columns.push((item.name.clone(), fact));
        }
        let unique = grouping.unique();
        let mut export = Export::new(std::mem::take(&mut grouping.select.items));
        export.carry_all(&mut columns, &mut rows);
        grouping.select.items = export.items;
        Checked {
            unique,
            ..Checked::new(grouping.select.into(), columns, rows)
        }
    }
}

/// The doubt of what a group computes from its rows.
pub fn in_any_row(doubt: &Doubt) -> Doubt {
    let flags =
        (!doubt.flags.is_empty()).then(|| call("bool_or", [any(doubt.flags.iter().cloned())]));
    Doubt {
        flags: flags.into_iter().collect(),
        ..doubt.clone()
    }
}

/// The first entity of the group's `rows`, in `order`. Not every type has a `min`.
fn first(entity: &Expr, rows: Expr, order: Vec<Sort>) -> Expr {
    let mut entities = call("array_agg", [entity.clone()]).only(rows);
    entities.call_mut().expect("made above").order = order;
    node(Op::Subscript, [entities, number(1)])
}

/// A source that has one entity in each group.
fn the_entity(source: &Source, grouping: &Grouping) -> Source {
    let mut one = Source {
        present: call("bool_or", [source.present.clone()]),
        ..source.clone()
    };
    match &mut one.unit {
        Unit::Entity { value, .. }
            if grouping.select.group.iter().all(|set| set.contains(value)) => {}
        Unit::Entity { value, ty, .. }
            if ["int2", "int4", "int8", "numeric", "text", "varchar"].contains(&&*ty.0) =>
        {
            *value = call("min", [value.clone()]).only(source.present.clone());
        }
        Unit::Entity { value, .. } | Unit::Weight { value, .. } => {
            *value = first(value, source.present.clone(), Vec::new())
        }
    }
    one
}

/// One entity of the rows that pass `filter`: the first by `preference`, and among equals one that
/// differs from `owner` to `owner`, so that groups seldom pick the same.
fn representative(source: &Source, owner: &Expr, filter: Expr, preference: Option<Sort>) -> Source {
    let rows = all([source.present.clone(), filter]);
    let mut one = Source {
        present: call("bool_or", [rows.clone()]),
        ..source.clone()
    };
    match &mut one.unit {
        Unit::Entity { value, .. } => {
            let spread = ascending(call(
                "hash_record",
                [node(Op::Row, [value.clone(), owner.clone()])],
            ));
            *value = first(
                value,
                rows,
                preference.into_iter().chain([spread]).collect(),
            );
        }
        // Rows of unequal weight are surely different rows.
        Unit::Weight {
            value,
            row,
            repeated,
            ..
        } => {
            let heaviest = Sort {
                descending: true,
                nulls_first: Some(false),
                ..ascending(value.clone())
            };
            *value = first(
                value,
                rows,
                preference.into_iter().chain([heaviest]).collect(),
            );
            (*row, *repeated) = (Some(number(0)), true);
        }
    }
    one
}

/// An entity whose own value is in `aggregate`.
fn contributor(source: &Source, owner: &Expr, aggregate: &Expr, part: &Part) -> Source {
    let filter = aggregate
        .call()
        .and_then(|call| call.filter.clone())
        .unwrap_or_else(|| boolean(true));
    let best = |key: Expr, descending| {
        Some(Sort {
            expr: when(filter.clone(), key),
            descending,
            nulls_first: Some(false),
        })
    };
    let preference = match (part.family, aggregate.function(), &aggregate.args[..]) {
        (Some(Aggregate::Moment | Aggregate::Truth), ..) => part
            .contributing
            .last()
            .and_then(|rows| best(rows.clone(), true)),
        (_, name @ ("min" | "max"), [value]) => best(value.clone(), name == "max"),
        _ => None,
    };
    let known = preference.is_some();
    let mut one = representative(source, owner, filter.clone(), preference);
    // A list or a percentile of several entities' values is nobody's.
    if let (
        false,
        Unit::Entity {
            value, null_counts, ..
        },
    ) = (known, &mut one.unit)
    {
        let count =
            |args: &[Expr]| call("count", args).only(all([source.present.clone(), filter.clone()]));
        let each = std::slice::from_ref(source.unit.value());
        let alone = all([
            infix(count(each).distinct(), "=", number(1)),
            infix(count(each), "=", count(&[])),
        ]);
        (*value, *null_counts) = (when(alone, value.clone()), false);
    }
    one
}
