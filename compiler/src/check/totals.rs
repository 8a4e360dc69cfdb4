//! A second aggregate of the same table. What one release withholds must not be the difference
//! between another and the groups that are shown.

use std::collections::BTreeSet;

use super::Checker;
use super::fact::{Fact, Open};
use super::figure::Figure;
use super::grouping::Grouping;
use crate::guard::{Counter, Flags, Reason, Status};
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::Op;
use crate::syntax::tree::build::any;

/// As much of a release as the others need to know.
#[derive(Clone, PartialEq)]
pub struct Summary {
    tables: BTreeSet<String>,
    /// The shapes of its keys, and of its conditions.
    keys: BTreeSet<u64>,
    conditions: BTreeSet<u64>,
    /// Its groups overlap in whom they count, so they add up to nothing.
    only_distinct_counts: bool,
    /// Counts its small groups, whatever its `HAVING` says.
    small: Counter,
    /// For each guarded figure, the columns that it reads and what counts its blanks.
    figures: Vec<(BTreeSet<String>, Counter)>,
}

impl Summary {
    /// Whether a group of this release may hold a group of `part` and more.
    fn covers(&self, part: &Self) -> bool {
        let wider = self.keys.is_empty()
            && self.conditions.is_subset(&part.conditions)
            && self.conditions != part.conditions;
        !self.tables.is_disjoint(&part.tables) && (!part.keys.is_subset(&self.keys) || wider)
    }
}

/// The conditions `own = outer` of a grouping, which make it one group for each outer row.
pub struct Correlation {
    /// The shapes of its own columns there, which act as keys.
    pub keys: BTreeSet<u64>,
    /// How many outer columns those conditions read.
    pub ties: usize,
}

impl Checker<'_> {
    pub(super) fn correlation(&self) -> Correlation {
        let frame = self.frame();
        let is_own = |alias: &str| frame.input(alias).is_some();
        let mut found = Correlation {
            keys: BTreeSet::new(),
            ties: 0,
        };
        for term in frame
            .terms
            .iter()
            .filter(|term| term.expr.op == Op::Infix("="))
        {
            for (own, outer) in
                [(0, 1), (1, 0)].map(|(a, b)| (&term.expr.args[a], &term.expr.args[b]))
            {
                if outer.relations().next().is_some()
                    && own.relations().all(is_own)
                    && !outer.relations().any(is_own)
                {
                    found.ties += outer.columns().len();
                    found
                        .keys
                        .extend(own.column().map(|_| self.column_fact(own).shape));
                }
            }
        }
        found
    }

    pub(super) fn totals(
        &mut self,
        grouping: &Grouping,
        figures: &[Figure],
        flags: &Flags,
        mut keys: BTreeSet<u64>,
        status: &mut Status,
        facts: &mut [Fact],
    ) {
        let parts = &grouping.parts;
        keys.extend(
            parts
                .iter()
                .filter(|part| {
                    part.family.is_none()
                        && (part.fact.open != Open::Constant
                            || part.fact.param.is_some() && !part.fact.released)
                })
                .map(|part| part.fact.shape),
        );
        let guarded = figures
            .iter()
            .zip(&flags.figures)
            .filter(|(figure, _)| figure.is_guarded());
        let blanks = guarded.map(|(figure, own)| {
            let flags = [&own.thin, &own.rest, &own.cell]
                .into_iter()
                .flatten()
                .cloned();
            (
                parts[figure.index].value.reads.clone(),
                status.count(any(flags)),
            )
        });
        let summary = Summary {
            figures: blanks.collect(),
            tables: grouping
                .rows
                .sources
                .iter()
                .map(|source| source.table.clone())
                .collect(),
            keys,
            conditions: grouping.rows.conditions.clone(),
            only_distinct_counts: figures.iter().all(|figure| {
                figure.need == super::figure::Need::Constant
                    || figure.expr.call().is_some_and(|call| call.distinct)
            }),
            small: status.count(flags.small.clone()),
        };
        let covered = self
            .plan
            .releases
            .iter()
            .filter(|(alias, part)| **alias != grouping.alias && summary.covers(part));
        for (_, part) in covered {
            for figure in figures
                .iter()
                .filter(|figure| parts[figure.index].family != Some(Aggregate::Level))
            {
                // As a cohort's size is beside the number of its members who came back each month.
                if part.only_distinct_counts && !figure.is_guarded() && !summary.keys.is_empty() {
                    continue;
                }
                let reads = &parts[figure.index].value.reads;
                let alike = part
                    .figures
                    .iter()
                    .filter(|(own, _)| figure.is_guarded() && !own.is_disjoint(reads));
                let counters = alike
                    .map(|(_, counter)| counter)
                    .chain([&part.small])
                    .cloned()
                    .collect();
                let (guard, doubt) = (
                    self.pass.guards.add(Reason::SecondAggregate, counters),
                    &mut facts[figure.index].doubt,
                );
                doubt.anywhere.insert(guard);
                doubt.causes.insert(guard);
            }
        }
        self.pass.releases.insert(grouping.alias.clone(), summary);
    }
}
