//! Counts to k in each group.
//!
//! Counting distinct entities is slow. So the groups are first made with a cheap lower bound: each
//! entity sets one of 64 bits, and k bits take k entities. That passes nearly all groups, and only
//! those that it leaves unsure are counted again, exactly.

use super::{Enforcer, Tally, step};
use crate::plan::build::{
    all, any, boolean, call, compute, count_rows, filter, group, intrinsic, join, not, number,
    ordered, subquery,
};
use crate::plan::{
    Aggregate, ColumnId, Expr, Intrinsic, Items, JoinKind, Limit, Operator, Rel, Type,
};
use crate::rules::Counting;
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

/// Past this, too few of 64 bits are set by enough entities for the bound to settle much.
const LARGEST_QUICK_K: u32 = 40;

/// Rows, and the groups to make of them.
#[derive(Clone)]
pub struct Grouping {
    pub name: String,
    pub rows: Rel,
    /// Each is a column of `rows`.
    pub keys: Vec<Expr>,
    /// The grouping sets, as places in `keys`.
    pub sets: Vec<Vec<usize>>,
    /// Whether the keys can be hashed, and tell every group from all others.
    pub is_joinable: bool,
    /// The same rows in smaller groups, with the aggregates that those have.
    pub parts: Option<(Rel, Items)>,
}

/// One way to group those rows, with the figures that it has so far.
pub struct Groups {
    pub keys: Items,
    pub figures: Items,
    /// The column that tells grouping sets apart, if there are several.
    level: Option<Expr>,
    unsettled: Vec<Unsettled>,
}

/// A test that the lower bound may leave open.
struct Unsettled {
    /// The column that will hold the outcome.
    has_enough: ColumnId,
    entity: Expr,
    rows: Expr,
    is_sure: Expr,
    is_empty: Expr,
}

/// The outcome of counting one unit among some of a group's rows.
#[derive(Clone)]
pub struct Count {
    pub has_enough: Expr,
    pub is_empty: Expr,
}

/// Which rows to count among.
pub struct Subset {
    pub rows: Expr,
    /// Rows within those that the bound looks at, since another test needs them anyway.
    pub witness: Expr,
    /// An aggregate that is computed anyway, and is NULL exactly if there are none of `rows`.
    pub null_if_empty: Option<Expr>,
}

impl Groups {
    /// The columns that tell one group from all others.
    pub fn identity(&self) -> Vec<Expr> {
        self.keys
            .iter()
            .map(|(column, _)| column.expr())
            .chain(self.level.clone())
            .collect()
    }
}

impl Enforcer<'_> {
    pub(super) fn groups(&mut self, grouping: &Grouping) -> Groups {
        let key = |key: &Expr| {
            let name = key
                .column()
                .map_or("key", |column| self.columns.name(column))
                .to_owned();
            self.columns.define(&name, key.clone())
        };
        let keys: Items = grouping.keys.iter().map(key).collect();
        let mut figures = Items::new();
        let columns: Vec<_> = keys.iter().map(|(column, _)| column.expr()).collect();
        let level = (grouping.sets.len() > 1 && !keys.is_empty())
            .then(|| self.add_figure(&mut figures, "level", call(Function::Grouping, columns)));
        Groups {
            keys,
            figures,
            level,
            unsettled: Vec::new(),
        }
    }

    /// The aggregate itself, where every grouping set also has the keys `within`.
    pub(super) fn aggregated(
        &self,
        grouping: &Grouping,
        rows: Rel,
        groups: &Groups,
        within: Items,
    ) -> Rel {
        let set = |set: &Vec<usize>| {
            set.iter()
                .map(|place| groups.keys[*place].0)
                .chain(within.iter().map(|(column, _)| *column))
                .collect()
        };
        let sets = grouping.sets.iter().map(set).collect();
        let keys = [groups.keys.clone(), within].concat();
        Operator::Aggregate(Aggregate {
            name: grouping.name.clone(),
            input: rows,
            keys,
            sets,
            figures: groups.figures.clone(),
        })
        .rel()
    }

    pub(super) fn count(
        &mut self,
        grouping: &Grouping,
        groups: &mut Groups,
        tally: &Tally,
        how: Counting,
        subset: &Subset,
    ) -> Count {
        let (k, ty) = (self.k(), self.columns.type_of(&tally.value));
        let [rows, witness] =
            [&subset.rows, &subset.witness].map(|rows| all([tally.present.clone(), rows.clone()]));
        let can_look_twice = grouping.is_joinable && grouping.rows.outer.is_empty();
        let is_quick = how == Counting::DistinctValues
            && ty.is_hashable()
            && k <= LARGEST_QUICK_K
            && can_look_twice;
        let bits = intrinsic(Intrinsic::EntityBit, [tally.value.clone()])
            .through(Function::BitOr)
            .only(witness.clone());
        let mut figure = |this: &mut Self, hint: &str, figure: Expr| {
            this.add_figure(&mut groups.figures, hint, figure)
        };
        let is_empty = match subset
            .null_if_empty
            .clone()
            .filter(|_| tally.present.is_true())
        {
            Some(aggregate) => figure(self, "value", aggregate).test("IS NULL"),
            None if is_quick && rows == witness => {
                figure(self, "entity_bits", bits.clone()).test("IS NULL")
            }
            None => {
                figure(self, "row_count", count_rows().only(rows.clone())).infix("=", number(0))
            }
        };
        if !is_quick {
            let count = figure(self, "entities", exact_count(tally, how, rows));
            return Count {
                has_enough: count.infix(">=", number(k)).test("IS TRUE"),
                is_empty,
            };
        }
        let is_sure = intrinsic(Intrinsic::BitsSet, [figure(self, "entity_bits", bits)])
            .infix(">=", number(k))
            .test("IS TRUE");
        let known = groups
            .unsettled
            .iter()
            .find(|test| test.entity == tally.value && test.rows == rows);
        let has_enough = known.map(|test| test.has_enough).unwrap_or_else(|| {
            let has_enough = self.columns.add("has_enough", Type::Bool);
            groups.unsettled.push(Unsettled {
                has_enough,
                entity: tally.value.clone(),
                rows,
                is_sure,
                is_empty: is_empty.clone(),
            });
            has_enough
        });
        Count {
            has_enough: has_enough.expr(),
            is_empty,
        }
    }

    /// The groups' figures, from those of smaller groups where that is quicker.
    fn first_pass(&mut self, grouping: &Grouping, groups: &Groups) -> Rel {
        if let Some((rel, known)) = &grouping.parts {
            let mut parts = known.clone();
            if let Some(figures) = self
                .merged(&groups.figures, &mut parts)
                .filter(|_| parts.len() == known.len())
            {
                return group(rel.clone(), Items::new(), figures);
            }
        }
        let mut parts = Items::new();
        let Some(figures) = self
            .merged(&groups.figures, &mut parts)
            .filter(|_| grouping.sets.len() > 1 && !grouping.keys.is_empty())
        else {
            return self.aggregated(grouping, grouping.rows.clone(), groups, Items::new());
        };
        let finest = self.groups(grouping).keys;
        let keys = groups
            .keys
            .iter()
            .zip(&finest)
            .map(|((column, _), (own, _))| (*column, own.expr()))
            .collect();
        let merged = Groups {
            keys,
            figures,
            level: None,
            unsettled: Vec::new(),
        };
        self.aggregated(
            grouping,
            group(grouping.rows.clone(), finest, parts),
            &merged,
            Items::new(),
        )
    }

    /// The groups, with every column that [`Self::count`] has promised.
    pub(super) fn counted_groups(&mut self, grouping: &Grouping, mut groups: Groups) -> Rel {
        if groups.unsettled.is_empty() {
            return self.first_pass(grouping, &groups);
        }
        let size = self.add_figure(&mut groups.figures, "row_count", count_rows());
        let mut quick = self.first_pass(grouping, &groups);
        let mut is_sure = Items::new();
        for test in &mut groups.unsettled {
            test.is_sure = self.add_figure(&mut is_sure, "surely_enough", test.is_sure.clone());
        }
        quick = compute(quick, is_sure);
        let is_settled = all(groups
            .unsettled
            .iter()
            .map(|test| any([test.is_sure.clone(), test.is_empty.clone()])));
        let is_unsure = self.add_column(
            &mut quick,
            "unsure",
            all([size.clone().infix(">=", number(self.k())), not(is_settled)]),
        );
        let quick = step(&format!("{}_quick", grouping.name), Some(true), quick);

        let unsure = filter(quick.clone(), [is_unsure.clone()]);
        // Where most rows are in unsure groups, picking them out costs more than it saves.
        let all_rows = size.through(Function::Sum);
        let is_most = all_rows
            .clone()
            .only(is_unsure)
            .infix("*", number(2))
            .infix(">", all_rows);
        let is_most = self.total(&quick, is_most);
        let shared = (0..grouping.keys.len())
            .filter(|place| grouping.sets.iter().all(|set| set.contains(place)));
        let (of_rows, of_groups): (Vec<_>, Vec<_>) = shared
            .map(|place| (grouping.keys[place].clone(), groups.keys[place].0.expr()))
            .unzip();
        let few = filter(unsure.clone(), [not(is_most.clone())]);
        let is_among = self.is_among(of_rows, &few, of_groups);
        let rows = filter(
            grouping.rows.clone(),
            is_among.map(|is_among| any([is_most, is_among])),
        );
        let (recounted, identity, counts) = self.recount(grouping, rows, &groups.unsettled);
        let rel = join(
            JoinKind::Left,
            quick,
            only_if_any(recounted, unsure),
            same_group(grouping, &groups.identity(), &identity),
        );
        let outcome = |(test, count): (&Unsettled, Expr)| {
            (
                test.has_enough,
                any([
                    test.is_sure.clone(),
                    count.infix(">=", number(self.k())).test("IS TRUE"),
                ]),
            )
        };
        compute(
            rel,
            groups.unsettled.iter().zip(counts).map(outcome).collect(),
        )
    }

    /// Whether a row's keys may be those of one of `groups`, as far as a hash can tell. None without keys.
    pub(super) fn is_among(
        &mut self,
        of_rows: Vec<Expr>,
        groups: &Rel,
        of_groups: Vec<Expr>,
    ) -> Option<Expr> {
        if of_rows.is_empty() {
            return None;
        }
        let [of_rows, of_groups] =
            [of_rows, of_groups].map(|keys| intrinsic(Intrinsic::Hash, keys));
        let hashes = self.total(
            groups,
            intrinsic(Intrinsic::SetOfOne, [of_groups]).through(Function::BitOr),
        );
        Some(intrinsic(Intrinsic::MayBeInSet, [of_rows, hashes]))
    }

    /// The exact count of each test in each group. Grouping by entity first makes that cheap.
    fn recount(
        &mut self,
        grouping: &Grouping,
        rows: Rel,
        tests: &[Unsettled],
    ) -> (Rel, Vec<Expr>, Vec<Expr>) {
        let (mut keys, mut flags) = (Items::new(), Items::new());
        let mut distinct = grouping.clone();
        distinct
            .keys
            .iter_mut()
            .for_each(|key| *key = self.add_figure(&mut keys, "key", key.clone()));
        let tally = |test: &Unsettled| Tally {
            present: if test.rows.is_true() {
                boolean(true)
            } else {
                self.add_figure(
                    &mut flags,
                    "contributes",
                    test.rows.clone().through(Function::BoolOr),
                )
            },
            ..Tally::of(self.add_figure(&mut keys, "entity", test.entity.clone()))
        };
        let tallies: Vec<_> = tests.iter().map(tally).collect();
        let has_one_row_each =
            grouping.sets.len() == 1 && tallies.iter().all(|tally| tally.value == tallies[0].value);
        let how = if has_one_row_each {
            Counting::Rows
        } else {
            Counting::DistinctValues
        };
        let mut groups = self.groups(&distinct);
        let counts = tallies
            .iter()
            .map(|tally| {
                self.add_figure(
                    &mut groups.figures,
                    "entities",
                    exact_count(tally, how, tally.present.clone()),
                )
            })
            .collect();
        (
            self.aggregated(&distinct, group(rows, keys, flags), &groups, Items::new()),
            groups.identity(),
            counts,
        )
    }
}

/// `rel`, which is empty and not even begun unless `groups` has a row. The offset keeps PostgreSQL
/// from moving that test down, to where it has already started its workers.
pub fn only_if_any(rel: Rel, groups: Rel) -> Rel {
    let fenced = Limit {
        offset: Some(number(0)),
        ..ordered(rel, Vec::new())
    };
    filter(
        Operator::Limit(fenced).rel(),
        [subquery(SubqueryKind::Exists, groups, Vec::new())],
    )
}

/// The terms that join two relations of groups. NULL keys are equal here.
pub fn same_group(grouping: &Grouping, left: &[Expr], right: &[Expr]) -> Vec<Expr> {
    let [a, b] = [left, right].map(|side| intrinsic(Intrinsic::Hash, side));
    let by_hash = (grouping.is_joinable && !left.is_empty()).then(|| a.infix("=", b));
    by_hash
        .into_iter()
        .chain(
            left.iter()
                .zip(right)
                .map(|(a, b)| a.clone().infix("IS NOT DISTINCT FROM", b.clone())),
        )
        .collect()
}

/// How many entities, or how much weight, a group has among `rows`.
pub fn exact_count(tally: &Tally, how: Counting, rows: Expr) -> Expr {
    let over = |function, value: Expr| value.through(function).only(rows.clone());
    match (how, &tally.row) {
        (Counting::Rows, _) => count_rows().only(rows),
        (Counting::DistinctValues, _) => {
            let has_null = over(Function::BoolOr, tally.value.clone().test("IS NULL"));
            over(Function::Count, tally.value.clone())
                .distinct()
                .infix("+", has_null.cast(&Type::Int4))
        }
        // With each row's number far above any weight, `DISTINCT` takes each row once.
        (Counting::Weights { may_repeat: true }, Some(row)) => {
            let place = row.clone().infix("*", number("1e30"));
            let weight = tally.value.clone().cast(&Type::Numeric).or_else(number(0));
            over(Function::Sum, place.clone().infix("+", weight))
                .distinct()
                .infix("-", over(Function::Sum, place).distinct())
        }
        (Counting::Weights { .. }, _) => over(Function::Sum, tally.value.clone()),
    }
}
