//! The SQL of the guards. What needs guarding is the checker's to decide.

mod groups;
mod partial;
mod prune;
mod reason;
mod spread;
mod statement;
mod unit;

use std::collections::BTreeSet;

pub use groups::{Flags, Groups};
pub use partial::ExactSum;
pub use reason::Reason;
pub use statement::Statement;
pub use unit::{Counted, Unit};

use crate::source::Span;
use crate::syntax::tree::build::{self, any, call, column, derived, infix, item, named, number};
use crate::syntax::tree::{Cte, Expr, Input, Item, Query, Relation, SubqueryKind};

/// The alias of a release's rows.
pub const ROWS: &str = "_rows";

/// What generated SQL calls its own steps. No relation of the author's keeps one of these names.
pub const RESERVED_NAMES: [&str; 6] = [
    ROWS,
    groups::QUICK,
    spread::TESTED,
    statement::AGAIN,
    statement::RESULT,
    statement::GUARDS,
];

pub type GuardId = usize;

/// A column of a status.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Counter {
    status: String,
    name: String,
}

/// One row that says how many of a release's groups each guard applies to.
pub struct Status {
    name: String,
    pub alias: String,
    /// All the groups, with their flags.
    pub groups: Query,
    /// Where it reads an outer row otherwise than as a key, so that two such rows' groups may overlap.
    pub overlaps: Option<Span>,
    counters: Vec<Item>,
}

/// The guards of one statement.
#[derive(Default)]
pub struct Guards {
    guards: Vec<(Reason, Vec<Counter>)>,
    statuses: Vec<Status>,
}

impl Status {
    pub fn new(name: String, alias: &str, groups: Query) -> Self {
        Self {
            name,
            alias: alias.to_owned(),
            groups,
            overlaps: None,
            counters: Vec::new(),
        }
    }

    /// Counts the groups where `condition` holds.
    pub fn count(&mut self, condition: Expr) -> Counter {
        let count = call("count", []).only(condition);
        let known = self
            .counters
            .iter()
            .position(|counter| counter.expr == count);
        let name = format!("guard_{}", known.unwrap_or(self.counters.len()) + 1);
        self.counters
            .extend(known.is_none().then(|| item(count, &name)));
        Counter {
            status: self.name.clone(),
            name,
        }
    }

    fn into_cte(self) -> Cte {
        let from = match self.groups.leaves()[..] {
            [leaf] if matches!(leaf.relation, Relation::Named(_)) => Input::Leaf(leaf.clone()),
            _ => derived(self.groups, &self.alias),
        };
        let select = crate::syntax::tree::Select {
            group: vec![Vec::new()],
            ..build::select(self.counters, from)
        };
        build::cte(&self.name, None, select)
    }
}

impl Guards {
    /// A guard that applies when one of `counters` is above zero.
    pub fn add(&mut self, reason: Reason, counters: Vec<Counter>) -> GuardId {
        let guard = (reason, counters);
        self.guards
            .iter()
            .position(|known| *known == guard)
            .unwrap_or_else(|| {
                self.guards.push(guard);
                self.guards.len() - 1
            })
    }

    pub fn register(&mut self, status: Status) {
        self.statuses.retain(|known| known.name != status.name);
        self.statuses.push(status);
    }

    pub fn statuses_mut(&mut self) -> &mut [Status] {
        &mut self.statuses
    }

    /// True if any of `guards` applied to any group. Never NULL.
    pub fn applied(&self, guards: &BTreeSet<GuardId>) -> Expr {
        let counters = || guards.iter().flat_map(|guard| &self.guards[*guard].1);
        let statuses: BTreeSet<_> = counters().map(|counter| &counter.status).collect();
        any(statuses.into_iter().map(|status| {
            let own = counters().filter(|counter| counter.status == *status);
            let applied =
                any(own.map(|counter| infix(column(status, &counter.name), ">", number(0))));
            build::subquery(
                SubqueryKind::Scalar,
                build::select(vec![item(applied, "applied")], named(status, status)),
            )
        }))
    }
}
