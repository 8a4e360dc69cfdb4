//! The groups of a release, each with a flag for every guard that it fails.
//!
//! Counting distinct entities takes a sort. So the groups are first made with a cheap lower bound,
//! which passes nearly all, and only those that it leaves in doubt are made again with exact counts.

use super::partial::{ExactSum, in_parts};
use super::spread::Levels;
use super::unit::LARGEST_QUICK_K;
use super::{Counted, ROWS};
use crate::syntax::tree::build::{
    self, all, any, boolean, call, column, derived, infix, item, named, node, not, number,
    subquery, union_all,
};
use crate::syntax::tree::{Cte, Expr, Item, Names, Op, Query, Select, SubqueryKind};

pub const QUICK: &str = "_quick";

pub struct Groups {
    /// One flat list of what the rest reads, under the alias [`ROWS`].
    pub rows: Select,
    /// What the size of a group is counted in.
    pub counted: Vec<Counted>,
    /// Rows that some figure must test anyway, and that most rows are likely to be among.
    pub dense: Option<Expr>,
    /// The values among `rows` whose sums never round.
    pub exact: Vec<(Expr, ExactSum)>,
    levels: Levels,
    hashable: bool,
    names: Names,
    /// Keys and aggregates.
    items: Vec<Item>,
    verdicts: Vec<Verdict>,
    flags: Vec<FigureFlags<String>>,
}

/// A flag that is true where one of `subsets` has too few of one of `counted`, or `also` holds.
struct Verdict {
    name: String,
    counted: Vec<Counted>,
    subsets: Vec<Expr>,
    /// Rows within all of `subsets`. If they have k entities, so has each.
    witness: Option<Expr>,
    also: Option<Expr>,
}

pub struct Flags {
    pub small: Expr,
    /// In the order in which the figures were added.
    pub figures: Vec<FigureFlags<Expr>>,
}

/// Why a figure may be blanked. None where that cannot happen.
pub struct FigureFlags<T> {
    pub thin: Option<T>,
    pub rest: Option<T>,
    pub cell: Option<T>,
    pub total: Option<T>,
    /// It is more than a count.
    pub guarded: bool,
}

impl Groups {
    /// `names` are taken by the author's keys and figures. `hashable` if PostgreSQL can hash the keys.
    pub fn new(
        names: Names,
        keys: Vec<Item>,
        sets: Vec<Vec<Expr>>,
        cells: Vec<Expr>,
        hashable: bool,
    ) -> Self {
        Self {
            rows: Select::default(),
            counted: Vec::new(),
            dense: None,
            exact: Vec::new(),
            levels: Levels::new(&keys, sets, cells),
            hashable,
            names,
            items: keys,
            verdicts: Vec::new(),
            flags: Vec::new(),
        }
    }

    pub fn add_column(&mut self, aggregate: Expr, hint: &str) -> String {
        let name = self.names.fresh(hint);
        self.items.push(item(aggregate, &name));
        name
    }

    /// `subsets` are the rows that the figure reads, and `complements` those that it leaves out.
    pub fn add_figure(
        &mut self,
        figure: Item,
        counted: Vec<Counted>,
        subsets: Vec<Expr>,
        complements: Vec<Expr>,
        also: Option<Expr>,
    ) {
        let guarded = !subsets.is_empty();
        let mut verdict = |role: &str, witness, subsets: Vec<Expr>, also: Option<Expr>| {
            (!subsets.is_empty() || also.is_some()).then(|| {
                let name = self.names.fresh(&format!("{}_{role}", figure.name));
                self.verdicts.push(Verdict {
                    name: name.clone(),
                    counted: counted.clone(),
                    subsets,
                    witness,
                    also,
                });
                name
            })
        };
        let (thin, rest) = (
            verdict("thin", subsets.last().cloned(), subsets, also),
            verdict("thin_rest", None, complements, None),
        );
        self.flags.push(FigureFlags {
            thin,
            rest,
            cell: None,
            total: None,
            guarded,
        });
        self.items.push(figure);
    }

    /// Returns the steps that it needs, the groups, and their flags under `alias`. Without `steps`,
    /// the names for two CTEs, it makes one query, which can stand where it reads an outer row.
    pub fn write(
        mut self,
        k: u32,
        steps: Option<[String; 2]>,
        alias: &str,
    ) -> (Vec<Cte>, Query, Flags) {
        let small = self.names.fresh("too_small");
        self.verdicts.insert(
            0,
            Verdict {
                name: small.clone(),
                counted: self.counted.clone(),
                subsets: vec![boolean(true)],
                witness: self.dense.clone(),
                also: None,
            },
        );
        let level = self
            .levels
            .expr()
            .map(|level| self.add_column(level, "level"));
        let has_entities = self
            .verdicts
            .iter()
            .flat_map(|verdict| &verdict.counted)
            .any(|counted| counted.bit().is_some());
        let (ctes, mut query) = match steps.filter(|_| has_entities && k <= LARGEST_QUICK_K) {
            Some(steps) => self.in_two_steps(k, steps),
            None => (
                Vec::new(),
                self.tested(derived(self.rows.clone(), ROWS), |counted, subset, _| {
                    counted.exactly(subset, k)
                })
                .into(),
            ),
        };
        if let Some(level) = level {
            query = self
                .levels
                .spread(query, &level, &small, &mut self.flags, &mut self.names);
        }
        let flag = |name: Option<String>| name.map(|name| column(alias, &name));
        let figures = self.flags.into_iter().map(|own| FigureFlags {
            thin: flag(own.thin),
            rest: flag(own.rest),
            cell: flag(own.cell),
            total: flag(own.total),
            guarded: own.guarded,
        });
        (
            ctes,
            query,
            Flags {
                small: column(alias, &small),
                figures: figures.collect(),
            },
        )
    }

    fn tested(
        &self,
        rows: crate::syntax::tree::Input,
        mut passes: impl FnMut(&Counted, &Expr, &Expr) -> Expr,
    ) -> Select {
        let mut items = self.items.clone();
        for Verdict {
            name,
            counted,
            subsets,
            witness,
            also,
        } in &self.verdicts
        {
            let tests = counted
                .iter()
                .flat_map(|counted| subsets.iter().map(move |subset| (counted, subset)));
            let failures: Vec<_> = tests
                .map(|(counted, subset)| {
                    not(passes(counted, subset, witness.as_ref().unwrap_or(subset)))
                })
                .collect();
            items.push(item(any(failures.into_iter().chain(also.clone())), name));
        }
        Select {
            group: self.levels.sets(),
            ..build::select(items, rows)
        }
    }

    fn in_two_steps(&mut self, k: u32, [rows_step, quick_step]: [String; 2]) -> (Vec<Cte>, Query) {
        let mut rows = self.rows.clone();
        let mut row_names: Names = rows.items.iter().map(|item| &*item.name).collect();
        let mut bounds = Vec::new();
        let mut quick = self.tested(named(&rows_step, ROWS), |counted, subset, witness| {
            let Some(mut bit) = counted.bit() else {
                return counted.exactly(subset, k);
            };
            // As a column of the rows, it is written once however many tests use it.
            bit.rewrite(&mut |part| {
                let own = part
                    .column()
                    .and_then(|(_, name)| rows.items.iter().find(|item| item.name == name));
                own.map(|item| item.expr.clone())
                    .map(|expr| *part = expr)
                    .is_some()
            });
            if rows.items.iter().all(|item| item.expr != bit) {
                rows.items
                    .push(item(bit.clone(), &row_names.fresh("entity_bit")));
            }
            let name = &rows
                .items
                .iter()
                .find(|item| item.expr == bit)
                .expect("added above")
                .name;
            bounds.push(counted.surely(&column(ROWS, name), subset, witness, k));
            bounds[bounds.len() - 1].clone()
        });
        let columns = Query::from(quick.clone()).column_names();
        let (unsure, bucket) = (self.names.fresh("unsure"), self.names.fresh("bucket"));
        quick.items.push(item(
            all([infix(call("count", []), ">=", number(k)), not(all(bounds))]),
            &unsure,
        ));

        let doubted = |value: Expr| Select {
            filter: vec![column(QUICK, &unsure)],
            ..build::select(vec![item(value, &bucket)], named(&quick_step, QUICK))
        };
        let any_doubt = subquery(SubqueryKind::Exists, doubted(number(1)));
        let mut settled = build::select(build::columns(QUICK, columns), named(&quick_step, QUICK));
        let mut exact = self.tested(named(&rows_step, ROWS), |counted, subset, _| {
            counted.exactly(subset, k)
        });
        exact.filter.push(any_doubt.clone());
        match self.levels.shared_keys().filter(|_| self.hashable) {
            // By hash, because NULL keys join on nothing else that is quick. A group that shares a
            // doubted one's hash is only counted exactly for no reason.
            Some(keys) => {
                let hash = call("hash_record", [node(Op::Row, keys)]);
                let is_doubted = |hash| {
                    node(
                        Op::Subquery(
                            SubqueryKind::Quantified {
                                op: "=",
                                all: false,
                            },
                            Box::new(doubted(column(QUICK, &bucket)).into()),
                        ),
                        [hash],
                    )
                };
                quick.items.push(item(hash.clone(), &bucket));
                settled.filter.push(not(is_doubted(column(QUICK, &bucket))));
                exact.filter.push(is_doubted(hash));
            }
            // A total comes out even of no rows.
            None => {
                settled.filter.push(not(any_doubt.clone()));
                exact.having.push(any_doubt);
            }
        }
        (
            vec![
                build::cte(&rows_step, Some(false), rows),
                build::cte(
                    &quick_step,
                    Some(true),
                    in_parts(&quick, &self.exact).unwrap_or(quick),
                ),
            ],
            union_all(settled, exact),
        )
    }
}
