//! How far it is a secret which values something takes, and so whether a parameter may meet it.

use std::collections::BTreeMap;

use tallygate_spec::Grain;

use super::dates;
use super::entities::{Entities, Role};
use super::index::Index;
use super::matches::Matches;
use crate::input::policy::{Dimension, is_dated};
use crate::plan::{ColumnId, Definition, Expr, Form, Node, Op};
use crate::syntax::functions::{Function, Kind};
use crate::syntax::tree::SubqueryKind;

/// A value that is computed from several is as secret as the latest of them here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exposure {
    /// The same in every row.
    Constant,
    /// A date dimension that has no grain, or one in whole periods: `date_trunc('month', paid_on)`.
    Period,
    /// Any other dimension, a public column, or a value that is already released.
    Dimension,
    /// A date dimension with a grain, which takes bounds on that grain.
    Dated {
        grain: Grain,
        is_date: bool,
    },
    /// Computed from such a date, more finely than its grain: `extract(day FROM paid_on)`.
    Finer(Grain),
    Secret,
}

impl Exposure {
    /// What is left of it in a value that is computed from it.
    fn computed(self) -> Self {
        match self {
            Self::Period => Self::Dimension,
            Self::Dated { grain, .. } => Self::Finer(grain),
            other => other,
        }
    }

    pub fn is_open(self) -> bool {
        self <= Self::Dimension
    }
}

pub struct Exposures(BTreeMap<ColumnId, Exposure>);

impl Exposures {
    pub fn new(index: &Index, matches: &Matches, entities: &Entities) -> Self {
        let mut exposures = Self(BTreeMap::new());
        for (column, node, definition) in index.columns() {
            let of = |expr| exposures.of(index, expr);
            let is_released = entities.is_across(node) && !entities.is_inner(node);
            let exposure = match definition {
                Definition::Stored(_) => stored(index, matches, column),
                Definition::Generated if matches.naming_entities.contains(&node.id) => {
                    Exposure::Secret
                }
                Definition::Generated => node
                    .parts_of(column)
                    .into_iter()
                    .map(|part| of(part).computed())
                    .fold(Exposure::Dimension, Ord::max),
                Definition::Key(_) if is_released => Exposure::Dimension,
                Definition::Computed(expr) | Definition::Key(expr) => of(expr),
                Definition::Figure(expr) | Definition::Window(expr) => {
                    match exposures.across_rows(index, entities, node, expr) {
                        Exposure::Secret | Exposure::Finer(_) if is_released => Exposure::Dimension,
                        exposure => exposure,
                    }
                }
                Definition::Either(values) => match values.map(of) {
                    [a, b] if a == b => a.max(Exposure::Period),
                    [only, Exposure::Constant] | [Exposure::Constant, only] => only,
                    [a, b] => a.computed().max(b.computed()),
                },
            };
            exposures.0.insert(column, exposure);
        }
        exposures
    }

    pub fn of(&self, index: &Index, expr: &Expr) -> Exposure {
        let args: Vec<_> = expr.args.iter().map(|arg| self.of(index, arg)).collect();
        let mixed = args
            .iter()
            .map(|arg| arg.computed())
            .fold(Exposure::Constant, Ord::max);
        match &expr.op {
            Op::Column(column) => self.0[column],
            Op::Subquery(subquery) if subquery.kind == SubqueryKind::Scalar => {
                self.0[&subquery.columns[0]].max(Exposure::Period)
            }
            Op::Subquery(subquery) => {
                let inside = subquery
                    .rel
                    .nodes()
                    .into_iter()
                    .flat_map(|node| &node.columns)
                    .chain(&subquery.rel.outer);
                inside
                    .map(|column| self.0[column].computed())
                    .fold(mixed.max(Exposure::Dimension), Ord::max)
            }
            // `CASE WHEN paid THEN paid_on END` tells no more than `WHERE paid` and the dimension would.
            Op::Form(Form::Case { .. }) if expr.choices().len() == 1 => {
                let place = expr
                    .case_places()
                    .into_iter()
                    .find(|place| !expr.args[*place].is_null());
                match place.map(|place| args[place]) {
                    Some(Exposure::Period | Exposure::Dimension) => Exposure::Dimension,
                    _ => mixed,
                }
            }
            _ => dates::coarsened(index, expr, &args).unwrap_or(mixed),
        }
    }

    /// For an aggregate or a window.
    fn across_rows(
        &self,
        index: &Index,
        entities: &Entities,
        node: &Node,
        expr: &Expr,
    ) -> Exposure {
        let value = expr
            .argument()
            .map_or(Exposure::Constant, |value| self.of(index, value));
        let is_neighbour = expr.call().is_some_and(|call| call.kind == Kind::Neighbour);
        let counts_groups = expr.function() == Function::Count
            && entities.role(node) == Some(&Role::AcrossEntities);
        match expr.function() {
            Function::Min | Function::Max if value != Exposure::Constant => value,
            _ if is_neighbour && expr.args.len() < 3 && value != Exposure::Constant => value,
            Function::Grouping => Exposure::Dimension,
            _ if counts_groups => Exposure::Dimension,
            _ if entities.input(node).is_private() => Exposure::Secret,
            _ => expr
                .args
                .iter()
                .map(|arg| self.of(index, arg).computed())
                .fold(value.computed().max(Exposure::Dimension), Ord::max),
        }
    }
}

fn stored(index: &Index, matches: &Matches, column: ColumnId) -> Exposure {
    let (_, ruled) = index.stored(column).expect("a stored column");
    let (scan, ty) = (index.home(column).id, &ruled.column.ty);
    let is_date = ty.0 == "date";
    match ruled.rules.dimension {
        _ if !matches.is_private(index, scan) && !matches.naming_entities.contains(&scan) => {
            Exposure::Dimension
        }
        Some(Dimension::Dated(Grain::Day)) if is_date => Exposure::Period,
        Some(Dimension::Dated(grain)) => Exposure::Dated { grain, is_date },
        Some(Dimension::Plain) if is_dated(ty) => Exposure::Period,
        Some(Dimension::Plain) => Exposure::Dimension,
        None => Exposure::Secret,
    }
}
