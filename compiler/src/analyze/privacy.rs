//! Whose each value is, and what it borrows from other entities.
//!
//! ```sql
//! SELECT salary,                          -- the row's own
//!        avg(salary) OVER () AS mean,     -- borrowed from other rows, so it may only filter
//!        salary > avg(salary) OVER ()     -- the row's own again: it only sorts rows into two kinds
//! FROM emp
//! ```
//!
//! This file has every place where a value becomes less restricted than its parts. There are four:
//! [`Value::compared`], [`Value::coarsened`], a subquery that is tied to the row's entity, and a rank,
//! which is the row's own whatever it is ranked among.

use std::collections::{BTreeMap, BTreeSet};

use super::entities::{Entities, Role, Unit};
use super::exposure::{Exposure, Exposures};
use super::index::Index;
use super::keys::Domain;
use crate::plan::{ColumnId, Definition, Expr, Node, NodeId, Op, Subquery};
use crate::source::Span;
use crate::syntax::functions::{Aggregate, Kind};
use crate::syntax::tree::SubqueryKind;

/// A value that is computed from several has the latest of their classes here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Class {
    Public,
    /// It tells only of other entities than the row's own, such as a group's figure.
    Borrowed,
    /// Some part of it is a private row's own.
    Row,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub class: Class,
    /// Whose values it is made from.
    pub units: BTreeSet<Unit>,
    pub borrowed: Vec<Borrowed>,
}

/// Something that a rule must admit before it may do more than filter private rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Borrowed {
    pub what: Loan,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loan {
    /// Which groups this aggregate across entities has, and their keys.
    Groups(NodeId),
    /// One of its figures.
    Figure(ColumnId),
    /// The same, where that is a date and only its whole period is taken.
    PeriodOfFigure(ColumnId),
    /// What a subquery finds among these private rows.
    Subquery(NodeId),
    /// What a window takes from the rows of other entities.
    Window,
}

impl Value {
    const PUBLIC: Self = Self {
        class: Class::Public,
        units: BTreeSet::new(),
        borrowed: Vec::new(),
    };

    fn with(mut self, other: &Self) -> Self {
        self.class = self.class.max(other.class);
        self.units.extend(other.units.iter().cloned());
        other
            .borrowed
            .iter()
            .for_each(|borrowed| self.borrow(borrowed.what, borrowed.span));
        self
    }

    fn borrow(&mut self, what: Loan, span: Span) {
        self.class = self.class.max(Class::Borrowed);
        if self.borrowed.iter().all(|known| known.what != what) {
            self.borrowed.push(Borrowed { what, span });
        }
    }

    /// A value that is nobody's own.
    fn loan(what: Loan, span: Span) -> Self {
        let mut value = Self::PUBLIC;
        value.borrow(what, span);
        value
    }

    /// Compared with a row's own value, a borrowed one only sorts rows into two kinds.
    fn compared(mut self) -> Self {
        if self.class == Class::Row {
            self.borrowed.clear();
        }
        self
    }

    /// `date_trunc('month', min(paid_on))` shows the month, and not the row's own date.
    fn coarsened(mut self) -> Self {
        for borrowed in &mut self.borrowed {
            if let Loan::Figure(figure) = borrowed.what {
                borrowed.what = Loan::PeriodOfFigure(figure);
            }
        }
        self
    }
}

#[derive(Default)]
pub struct Privacy {
    values: BTreeMap<ColumnId, Value>,
    /// What decides which rows each operator has, and their order.
    presence: BTreeMap<NodeId, Vec<Borrowed>>,
}

/// The analyses that this one builds on.
#[derive(Clone, Copy)]
struct Known<'a> {
    index: &'a Index<'a>,
    entities: &'a Entities,
    exposure: &'a Exposures,
}

impl Privacy {
    pub fn new(index: &Index, entities: &Entities, exposure: &Exposures) -> Self {
        let (mut privacy, known) = (
            Self::default(),
            Known {
                index,
                entities,
                exposure,
            },
        );
        for node in &index.nodes {
            let mut presence = privacy.of_all(known, node.conditions());
            let below = node
                .inputs()
                .into_iter()
                .flat_map(|input| &privacy.presence[&input.id]);
            below.for_each(|borrowed| presence.borrow(borrowed.what, borrowed.span));
            let keys = node
                .aggregate()
                .into_iter()
                .flat_map(|aggregate| &aggregate.keys);
            presence = presence.with(&privacy.of_all(known, keys.map(|(_, key)| key)));
            for (column, definition) in node.definitions() {
                let value = privacy.define(known, node, column, definition, &presence);
                privacy.values.insert(column, value);
            }
            let borrowed = match node.aggregate() {
                Some(aggregate) if aggregate.is_total() => Vec::new(),
                Some(_) if entities.is_across(node) => {
                    Value::loan(Loan::Groups(node.id), node.span).borrowed
                }
                _ => presence.borrowed,
            };
            privacy.presence.insert(node.id, borrowed);
        }
        privacy
    }

    fn define(
        &self,
        known: Known,
        node: &Node,
        column: ColumnId,
        definition: Definition,
        presence: &Value,
    ) -> Value {
        let entities = known.entities;
        let rows = entities.input(node);
        let value = self.of_all(known, node.parts_of(column));
        let own = |units: BTreeSet<Unit>| Value {
            class: Class::Row,
            units,
            borrowed: value.borrowed.clone(),
        };
        match (definition, entities.role(node)) {
            (Definition::Stored(_), _) if rows.is_private() => own([Unit::Source(node.id)].into()),
            (Definition::Key(key), Some(Role::AcrossEntities)) => {
                Value::loan(Loan::Groups(node.id), key.span)
            }
            (Definition::Figure(figure), Some(Role::AcrossEntities)) => {
                Value::loan(Loan::Figure(column), figure.span)
            }
            (Definition::Figure(figure), Some(Role::PerEntity(fixed))) => {
                let is_fixed = |unit: &Unit| matches!(unit, Unit::Source(source) if fixed.contains(source) || !rows.has(*source));
                // A public value is picked by the private rows that it is joined to.
                let read = if value.units.is_empty() {
                    rows.units.iter().cloned().collect()
                } else {
                    value.units.clone()
                };
                let shows_values =
                    !matches!(figure.family(), Some(Aggregate::Count | Aggregate::Level));
                let others = read
                    .into_iter()
                    .filter(|unit| shows_values && !is_fixed(unit));
                own(others
                    .map(|unit| Unit::Behind(column, Box::new(unit)))
                    .chain(fixed.iter().copied().map(Unit::Source))
                    .collect())
            }
            (Definition::Figure(_), Some(Role::Partial)) => own(value.units.clone()),
            (Definition::Window(window), _) if rows.is_private() => {
                self.window(known, node, column, window)
            }
            (Definition::Figure(_) | Definition::Window(_), _) => value.with(presence),
            _ => value,
        }
    }

    /// A window over private rows.
    fn window(&self, known: Known, node: &Node, column: ColumnId, window: &Expr) -> Value {
        let entities = known.entities;
        let (rows, call) = (
            entities.input(node),
            window.call().expect("a window is a call"),
        );
        let partition = call.over.iter().flat_map(|over| &over.partition);
        let fixed = entities.fixed_by(rows, partition.clone());
        let mut value = self.of_all(known, window.args.iter().chain(window.filter()));
        let is_foreign = |unit: &Unit| !matches!(unit, Unit::Source(source) if fixed.contains(source) || !rows.has(*source));
        if call.kind != Kind::Rank && (fixed.is_empty() || value.units.iter().any(is_foreign)) {
            return Value::loan(Loan::Window, window.span);
        }
        // The rows whose key is NULL share one partition, whoever they belong to, and so one value.
        let is_by_entity = partition
            .flat_map(|key| entities.keys(key))
            .any(|key| key.domain == Domain::Entity);
        let shared = fixed
            .iter()
            .filter(|_| call.kind != Kind::Rank && !is_by_entity);
        value
            .units
            .extend(shared.map(|source| Unit::Behind(column, Box::new(Unit::Source(*source)))));
        Value {
            class: Class::Row,
            ..value
        }
    }

    fn of_all<'e>(&self, known: Known, exprs: impl IntoIterator<Item = &'e Expr>) -> Value {
        exprs
            .into_iter()
            .fold(Value::PUBLIC, |all, expr| all.with(&self.of(known, expr)))
    }

    fn of(&self, known: Known, expr: &Expr) -> Value {
        let Known {
            index, exposure, ..
        } = known;
        let value = match &expr.op {
            Op::Column(column) => return self.values[column].clone(),
            Op::Subquery(subquery) => self
                .subquery(known, subquery, expr.span)
                .with(&self.of_all(known, &expr.args)),
            _ => self.of_all(known, expr.children()),
        };
        let is_dated = |arg: &Expr| matches!(exposure.of(index, arg), Exposure::Dated { .. });
        match expr.is_comparison() {
            true => value.compared(),
            false
                if !value.borrowed.is_empty()
                    && expr.args.iter().any(is_dated)
                    && exposure.of(index, expr) == Exposure::Period =>
            {
                value.coarsened()
            }
            false => value,
        }
    }

    fn subquery(&self, known: Known, subquery: &Subquery, span: Span) -> Value {
        let entities = known.entities;
        let rows = entities.output(&subquery.rel);
        let mut value = subquery
            .columns
            .iter()
            .fold(Value::PUBLIC, |all, column| all.with(&self.values[column]));
        let is_own = |unit: &Unit| !matches!(unit, Unit::Source(source) if !rows.has(*source));
        let is_tied = |unit: &Unit| matches!(unit, Unit::Source(source) if entities.tied.contains_key(source));
        let mut read: Vec<_> = value.units.iter().filter(|unit| is_own(unit)).collect();
        if read.is_empty() {
            read.extend(&rows.units);
        }
        if !read.into_iter().all(is_tied) {
            value = Value {
                class: Class::Borrowed,
                units: BTreeSet::new(),
                ..value
            };
            value.borrow(Loan::Subquery(subquery.rel.id), span);
        } else if rows.is_private() {
            value.units.retain(|unit| !is_own(unit));
            value.class = Class::Row;
        } else {
            self.presence[&subquery.rel.id]
                .iter()
                .for_each(|borrowed| value.borrow(borrowed.what, borrowed.span));
        }
        // What it reads of the outer row makes a test the row's own, and not a value that it finds.
        let is_test = !matches!(subquery.kind, SubqueryKind::Scalar | SubqueryKind::Array);
        for outer in subquery.rel.outer.iter().map(|column| &self.values[column]) {
            let class = if is_test || value.borrowed.is_empty() {
                outer.class
            } else {
                Class::Borrowed
            };
            value = value.with(&Value {
                class,
                ..outer.clone()
            });
        }
        value
    }

    pub fn column(&self, column: ColumnId) -> &Value {
        &self.values[&column]
    }

    pub fn presence(&self, node: &Node) -> &[Borrowed] {
        &self.presence[&node.id]
    }
}

impl super::Analysis<'_> {
    pub fn value(&self, expr: &Expr) -> Value {
        self.privacy.of(
            Known {
                index: &self.index,
                entities: &self.entities,
                exposure: &self.exposure,
            },
            expr,
        )
    }
}
