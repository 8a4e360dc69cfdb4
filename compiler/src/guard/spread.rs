//! Grouping sets, and how a failure spreads from a finer one to the rows above it.
//!
//! Cells are one more grouping set, finer than all of the author's, whose rows never leave.

use super::groups::FigureFlags;
use crate::syntax::tree::build::{
    self, all, any, call, column, derived, infix, item, keyword, node, number, postfix,
};
use crate::syntax::tree::{Expr, Item, Names, Op, Query, Select, Window};

pub const TESTED: &str = "_tested";

/// For a grouping set, which rows lie below its own, and the keys that they share with those.
type Below<'a> = dyn Fn(&[Expr]) -> Option<(Expr, Vec<Expr>)> + 'a;

pub struct Levels {
    keys: Vec<Item>,
    /// The author's.
    sets: Vec<Vec<Expr>>,
    cells: Option<Vec<Expr>>,
}

impl Levels {
    pub fn new(keys: &[Item], sets: Vec<Vec<Expr>>, cells: Vec<Expr>) -> Self {
        let mut finest: Vec<_> = keys.iter().map(|key| key.expr.clone()).collect();
        // A filter on a key adds no cells.
        let divides = cells
            .iter()
            .any(|cell| sets.iter().any(|set| !set.contains(cell)));
        finest.extend(
            cells
                .into_iter()
                .filter(|cell| keys.iter().all(|key| key.expr != *cell)),
        );
        let is_new = sets.iter().all(|set| set.len() < finest.len());
        Self {
            keys: keys.to_vec(),
            sets,
            cells: (divides && is_new).then_some(finest),
        }
    }

    pub fn sets(&self) -> Vec<Vec<Expr>> {
        self.sets.iter().chain(&self.cells).cloned().collect()
    }

    /// The keys that every set has, if there are any.
    pub fn shared_keys(&self) -> Option<Vec<Expr>> {
        let shared: Vec<_> = self.sets[0]
            .iter()
            .filter(|key| self.is_shared(key))
            .cloned()
            .collect();
        Some(shared).filter(|shared| !shared.is_empty())
    }

    fn is_shared(&self, key: &Expr) -> bool {
        self.sets.iter().all(|set| set.contains(key))
    }

    fn varying(&self) -> Vec<Expr> {
        let keys = self
            .cells
            .clone()
            .unwrap_or_else(|| self.keys.iter().map(|key| key.expr.clone()).collect());
        keys.into_iter()
            .filter(|key| !self.is_shared(key))
            .collect()
    }

    /// What tells the sets apart, if they differ.
    pub fn expr(&self) -> Option<Expr> {
        Some(self.varying())
            .filter(|keys| !keys.is_empty())
            .map(|keys| keyword("grouping", keys))
    }

    /// The value of `expr` in the rows of `set`.
    fn level(&self, set: &[Expr]) -> Expr {
        number(
            self.varying()
                .iter()
                .fold(0_u32, |bits, key| bits << 1 | u32::from(!set.contains(key))),
        )
    }

    /// Adds the `cell` and `total` flags to `tested`, and leaves out the cells.
    pub fn spread(
        &self,
        tested: Query,
        level: &str,
        small: &str,
        flags: &mut [FigureFlags<String>],
        names: &mut Names,
    ) -> Query {
        let mut items = build::columns(TESTED, tested.column_names());
        let own_level = column(TESTED, level);
        let is = |op, set: &[Expr]| infix(own_level.clone(), op, self.level(set));
        let finest = self.sets.iter().find(|set| set.len() == self.keys.len());
        let several = self
            .sets
            .iter()
            .any(|set| self.level(set) != self.level(&self.sets[0]));
        for flags in flags {
            let own = [&flags.thin, &flags.rest]
                .into_iter()
                .flatten()
                .filter(|_| flags.guarded);
            let fails = any(own
                .map(String::as_str)
                .chain([small])
                .map(|name| column(TESTED, name)));
            let mut add = |hint: &str, below: &Below| {
                let arms = self.sets.iter().filter_map(|set| {
                    let (rows, partition) = below(set)?;
                    let mut failed = call("bool_or", [fails.clone()]).only(rows);
                    failed.call_mut()?.over = Some(Window {
                        partition,
                        ..Window::default()
                    });
                    Some([is("=", set), failed])
                });
                let flag = postfix(
                    node(
                        Op::Case {
                            operand: false,
                            otherwise: false,
                        },
                        arms.flatten().collect::<Vec<_>>(),
                    ),
                    "IS TRUE",
                );
                if items.iter().all(|item| item.expr != flag) {
                    items.push(item(flag.clone(), &names.fresh(hint)));
                }
                items
                    .iter()
                    .find(|item| item.expr == flag)
                    .map(|item| item.name.clone())
            };
            if let Some(cells) = self.cells.as_ref().filter(|_| flags.guarded) {
                flags.cell = add("thin_cell", &|set| Some((is("=", cells), self.named(set))));
            }
            if several {
                flags.total = add("covers_withheld", &|set| match finest {
                    Some(finest) => {
                        (set.len() < finest.len()).then(|| (is("=", finest), self.named(set)))
                    }
                    // Any row of another set may overlap this one.
                    None => Some((
                        all([set]
                            .into_iter()
                            .chain(self.cells.as_deref())
                            .map(|set| is("<>", set))),
                        Vec::new(),
                    )),
                });
            }
        }
        let spread = Query::from(build::select(items, derived(tested, TESTED)));
        let Some(cells) = &self.cells else {
            return spread;
        };
        let items = build::columns(TESTED, spread.column_names());
        Select {
            filter: vec![is("<>", cells)],
            ..build::select(items, derived(spread, TESTED))
        }
        .into()
    }

    fn named(&self, set: &[Expr]) -> Vec<Expr> {
        self.keys
            .iter()
            .filter(|key| set.contains(&key.expr))
            .map(|key| column(TESTED, &key.name))
            .collect()
    }
}
