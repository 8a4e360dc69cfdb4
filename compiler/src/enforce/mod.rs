//! An approved plan to a guarded plan. It carries out what the rules decided, and decides nothing.
//!
//! Up to a release, each private row carries its entity along. The release flags the groups and
//! figures that fail a guard. From there on a withheld group stays in the plan as a *hidden* row
//! whose secrets are NULL, so that totals and ranks can count it, and only [`result`] removes it.

mod bounding;
mod contribution;
mod doubt;
mod effects;
mod expr;
mod figures;
mod guards;
mod joins;
mod limits;
mod merge;
mod noise;
mod per_entity;
mod reason;
mod regroup;
mod release;
mod result;
mod rows;
mod shown;
mod stacks;
mod tally;
mod threshold;
mod windows;

use std::collections::{BTreeMap, BTreeSet};

pub use effects::Approximation;
pub use result::{GuardedPlan, Output, guard};

use crate::analyze::Analysis;
use crate::analyze::entities::{Role, Unit};
use crate::plan::build::compute;
use crate::plan::{ColumnId, Columns, Expr, Node, NodeId, Operator, Rel};
use crate::rules::Approved;
use doubt::Doubt;
use tally::Tally;

/// A relation with its guards.
#[derive(Clone)]
struct Guarded {
    rel: Rel,
    /// Before release, whose each row is.
    tallies: BTreeMap<Unit, Tally>,
    /// The rows that must not be shown, though psql may have them.
    hidden: Doubt,
    /// Whether psql's relation may have rows that this one lacks. It is the same in every row.
    missing: Doubt,
    /// The same for groups that a noisy count has removed. What is computed across the other groups
    /// is not blanked for them, since nobody may learn whether there were any.
    may_lack: Doubt,
    /// Whether psql's relation has each of the hidden rows for sure.
    faithful: bool,
}

impl From<Rel> for Guarded {
    fn from(rel: Rel) -> Self {
        Self {
            rel,
            tallies: BTreeMap::new(),
            hidden: Doubt::none(),
            missing: Doubt::none(),
            may_lack: Doubt::none(),
            faithful: true,
        }
    }
}

/// What guards add to one of the author's columns.
#[derive(Clone, Default)]
struct Extras {
    /// The rows in which its value is withheld.
    doubt: Doubt,
    /// Its value in psql, in those rows too. It may order and be totalled, and never leaves itself.
    truth: Option<Expr>,
    /// If it is an exact figure itself, or one that is only rounded or cast: whether its group has any
    /// entity. An outer join gives an empty group one row, so even its `count(*)` is not zero.
    bare_figure: Option<Expr>,
    margin: Option<Expr>,
    /// The column itself is NULL wherever its doubt holds in a row that is shown.
    is_blanked: bool,
    /// For an inner sum that is only added up again, what the private row itself adds to it.
    contribution: Option<Expr>,
}

struct Enforcer<'a> {
    approved: &'a Approved<'a>,
    analysis: &'a Analysis<'a>,
    columns: Columns,
    extras: BTreeMap<ColumnId, Extras>,
    reasons: reason::Reasons,
    /// The sources that some guard counts, and those of them whose rows it must tell apart.
    counted: BTreeSet<NodeId>,
    numbered: BTreeSet<NodeId>,
    /// The pairs of values that an outer join equates.
    equated: Vec<(Expr, Expr)>,
    /// The subqueries of one row that the operator at hand will join. None where it cannot.
    lifted: Option<Vec<Rel>>,
    /// What is withheld from the result as a whole, whatever its rows.
    throughout: Doubt,
    released: BTreeMap<NodeId, release::Released>,
}

impl<'a> Enforcer<'a> {
    fn new(approved: &'a Approved<'a>) -> Self {
        let (counted, numbered) = tally::sources_counted(approved);
        Self {
            approved,
            analysis: approved.analysis(),
            columns: approved.analysis().index.plan.columns.clone(),
            extras: BTreeMap::new(),
            reasons: reason::Reasons::default(),
            counted,
            numbered,
            equated: Vec::new(),
            lifted: None,
            throughout: Doubt::none(),
            released: BTreeMap::new(),
        }
    }

    fn guard(&mut self, node: &Rel) -> Guarded {
        let around = self.lifted.take();
        let guarded = match &node.operator {
            Operator::Scan { .. } => self.scan(node),
            Operator::Catalog { .. } => node.clone().into(),
            Operator::Values { columns, rows } => self.values(node, columns, rows),
            Operator::Series {
                call,
                ordinality,
                columns,
            } => self.series(node, call, *ordinality, columns),
            Operator::Step {
                name,
                materialized,
                input,
            } => {
                let input = self.guard(input);
                Guarded {
                    rel: step(name, *materialized, input.rel.clone()),
                    ..input
                }
            }
            Operator::Filter { terms, .. } => self.filter(node, terms),
            Operator::Compute { items, .. } => self.computed(node, items),
            Operator::Window { items, .. } => self.windows(node, items),
            Operator::Join {
                kind,
                left,
                right,
                on,
            } => self.join(node, *kind, [left, right], on),
            Operator::Union { columns, arms } => self.union(node, columns, arms),
            Operator::Limit(limit) => self.limit(node, limit),
            Operator::Aggregate(aggregate) => match (
                self.analysis.entities.role(node),
                self.approved.release(node),
            ) {
                (_, Some(release)) => self.release(node, aggregate, release),
                (Some(Role::PerEntity(fixed)), _) => self.per_entity(node, aggregate, fixed),
                (Some(Role::Partial), _) => self.partial(node, aggregate),
                _ => self.regroup(node, aggregate),
            },
        };
        self.lifted = around;
        guarded
    }

    /// The guarded input of an operator that has one.
    fn input(&mut self, node: &Node) -> Guarded {
        let mut input = self.guard(node.inputs()[0]);
        self.add_lookups(node, &mut input);
        input
    }

    fn is_before_release(&self, node: &Node) -> bool {
        self.analysis.entities.is_before_release(node)
    }

    fn k(&self) -> u32 {
        self.analysis.index.catalog.policy.min_group_size
    }

    fn extras(&self, column: ColumnId) -> Extras {
        self.extras.get(&column).cloned().unwrap_or_default()
    }

    /// Where any of these columns is withheld.
    fn doubt_in<'c>(&self, columns: impl IntoIterator<Item = &'c ColumnId>) -> Doubt {
        Doubt::any(columns.into_iter().map(|column| self.extras(*column).doubt))
    }

    /// The column as a row that is shown may have it.
    fn shown(&self, column: ColumnId) -> Expr {
        match self.extras(column) {
            Extras {
                doubt,
                is_blanked: false,
                ..
            } if doubt.shown != 0 => doubt.blank(column.expr()),
            _ => column.expr(),
        }
    }

    /// Adds a column to `rel`, so that `value` is computed once.
    fn add_column(&mut self, rel: &mut Rel, hint: &str, value: Expr) -> Expr {
        let item = self.columns.define(hint, value);
        let column = item.0.expr();
        *rel = compute(rel.clone(), vec![item]);
        column
    }

    /// The same, unless it is a column or a literal already.
    fn name(&mut self, rel: &mut Rel, hint: &str, value: Expr) -> Expr {
        match value.column().is_some() || value.is_literal() {
            true => value,
            false => self.add_column(rel, hint, value),
        }
    }

    fn name_doubt(&mut self, rel: &mut Rel, doubt: Doubt) -> Doubt {
        doubt.map(|bits| self.name(rel, "withheld_by", bits))
    }
}

/// A relation that is written once however often it is read. A correlated one cannot be.
fn step(name: &str, materialized: Option<bool>, input: Rel) -> Rel {
    match input.outer.is_empty() {
        true => Operator::Step {
            name: name.to_owned(),
            materialized,
            input,
        }
        .rel(),
        false => input,
    }
}
