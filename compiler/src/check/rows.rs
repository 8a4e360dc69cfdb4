//! What the checker knows of a set of rows, and how that knowledge moves out of a subquery.

use std::collections::{BTreeMap, BTreeSet};

use super::fact::{Cell, Doubt, Fact, Key, add_cell};
use crate::guard::{GuardId, Unit};
use crate::source::Span;
use crate::syntax::tree::build::{column, item};
use crate::syntax::tree::{Expr, Item, Names, Op, Query};

pub type SourceId = usize;

/// One reference to a private table.
#[derive(Clone, Debug)]
pub struct Source {
    pub id: SourceId,
    pub table: String,
    pub span: Span,
    pub unit: Unit,
    /// Not true in the rows that take nothing from this reference.
    pub present: Expr,
    /// False for a second way to count a reference, which only the values that name it need.
    pub feeds: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Rows {
    /// Empty unless these are private rows.
    pub sources: Vec<Source>,
    /// In each row, the first source's entity is also the second's.
    pub same: Vec<(SourceId, SourceId)>,
    /// Every row takes something from one of the sources.
    pub solid: bool,
    /// What else decides which rows there are, and their order.
    pub presence: Fact,
    /// The guards that may have removed some.
    pub missing: BTreeSet<GuardId>,
    /// Which of them would have been removed, had they not been on their way into private rows.
    pub doubt: Doubt,
    /// A parameter has filtered these private rows, along `cells`.
    pub filtered: Option<Span>,
    pub cells: Vec<Cell>,
    /// It has picked among the rows of a public input that repeats them.
    pub picked: Option<Span>,
    /// The shapes of the conditions that they have passed.
    pub conditions: BTreeSet<u64>,
}

impl Rows {
    /// Joins `other` to these. The caller knows whether the result is solid.
    pub fn merge(&mut self, other: Self) {
        self.sources.extend(other.sources);
        self.same.extend(other.same);
        self.presence.absorb_origin(&other.presence);
        self.missing.extend(other.missing);
        self.doubt.add(&other.doubt);
        self.filtered = self.filtered.or(other.filtered);
        self.picked = self.picked.or(other.picked);
        other
            .cells
            .into_iter()
            .for_each(|cell| add_cell(&mut self.cells, cell));
        self.conditions.extend(other.conditions);
    }

    pub fn owns(&self, id: SourceId) -> bool {
        self.sources.iter().any(|source| source.id == id)
    }

    /// The sources around this query whose entity one of its own shares.
    pub fn anchors(&self) -> BTreeSet<SourceId> {
        self.same
            .iter()
            .filter(|(from, to)| !self.owns(*from) && self.owns(*to))
            .map(|(from, _)| *from)
            .collect()
    }

    /// The sources that have one entity wherever `fixed` have.
    pub fn reached(&self, mut fixed: BTreeSet<SourceId>) -> BTreeSet<SourceId> {
        while let Some((_, to)) = self
            .same
            .iter()
            .find(|(from, to)| fixed.contains(from) && !fixed.contains(to))
        {
            fixed.insert(*to);
        }
        fixed
    }

    /// Its own sources that have one entity among the rows that agree on `values`.
    pub fn fixed_by<'f>(&self, values: impl IntoIterator<Item = &'f Fact>) -> BTreeSet<SourceId> {
        let keys: Vec<&Key> = values.into_iter().flat_map(|fact| &fact.keys).collect();
        let has = |key: &Key, part| {
            keys.iter().any(|other| {
                **other
                    == Key {
                        part,
                        ..key.clone()
                    }
            })
        };
        let whole = keys
            .iter()
            .filter(|key| (0..key.parts).all(|part| has(key, part)))
            .map(|key| key.source);
        let mut fixed = self.reached(whole.chain(self.anchors()).collect());
        fixed.retain(|id| self.owns(*id));
        fixed
    }

    fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        let sources = self
            .sources
            .iter_mut()
            .flat_map(|source| source.unit.exprs_mut().chain([&mut source.present]));
        sources
            .chain(&mut self.doubt.flags)
            .chain(self.cells.iter_mut().map(|cell| &mut cell.expr))
    }
}

/// A checked query. The SQL in `columns` and `rows` names its own output, under no alias yet.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The author's columns come first, then those that guards need.
    pub query: Query,
    pub columns: Vec<(String, Fact)>,
    pub rows: Rows,
    /// Sets of columns that no two rows agree on. An empty one means a single row.
    pub unique: Vec<Vec<String>>,
    /// A column that is true in every row, and so NULL in those that an outer join makes up.
    pub marker: Option<Expr>,
}

impl Checked {
    pub fn new(query: Query, columns: Vec<(String, Fact)>, rows: Rows) -> Self {
        Self {
            query,
            columns,
            rows,
            unique: Vec::new(),
            marker: None,
        }
    }

    /// Changes each of its own columns that its knowledge names.
    pub fn rename(&mut self, change: impl Fn(&str) -> Expr) {
        let facts = self
            .columns
            .iter_mut()
            .flat_map(|(_, fact)| fact.exprs_mut());
        for expr in facts.chain(self.rows.exprs_mut()).chain(&mut self.marker) {
            if let Some(("", name)) = expr.column() {
                *expr = change(name);
            }
        }
    }

    /// Gives its sources new identities, as each use of a CTE is a reference of its own.
    pub fn renumber(&mut self, next: &mut SourceId) {
        let new: BTreeMap<_, _> = self
            .rows
            .sources
            .iter()
            .map(|source| source.id)
            .zip(*next..)
            .collect();
        *next += new.len();
        let renumbered = |id: SourceId| new.get(&id).copied().unwrap_or(id);
        for fact in self
            .columns
            .iter_mut()
            .map(|(_, fact)| fact)
            .chain([&mut self.rows.presence])
        {
            for sources in [&mut fact.sources, &mut fact.whole_sources] {
                *sources = sources.iter().copied().map(renumbered).collect();
            }
            fact.keys
                .iter_mut()
                .for_each(|key| key.source = renumbered(key.source));
        }
        self.rows
            .sources
            .iter_mut()
            .for_each(|source| source.id = renumbered(source.id));
        self.rows
            .same
            .iter_mut()
            .for_each(|pair| *pair = (renumbered(pair.0), renumbered(pair.1)));
    }

    /// Readies it to stand among rows that take nothing from it.
    pub fn may_be_absent(&mut self) {
        let marker = self.marker.iter();
        for (source, marker) in self.rows.sources.iter_mut().zip(marker.cycle()) {
            if source.present.is_true() {
                source.present = marker.clone();
            }
        }
    }
}

/// A `SELECT` list that grows by whatever the next query up must see.
pub struct Export {
    pub items: Vec<Item>,
    names: Names,
}

impl Export {
    pub fn new(items: Vec<Item>) -> Self {
        Self {
            names: items.iter().map(|item| &*item.name).collect(),
            items,
        }
    }

    pub fn add(&mut self, expr: Expr, hint: &str) -> String {
        if let Some(known) = self.items.iter().find(|item| item.expr == expr) {
            return known.name.clone();
        }
        let name = self
            .names
            .fresh(expr.column().map_or(hint, |(_, name)| name));
        self.items.push(item(expr, &name));
        name
    }

    /// Replaces `expr` with a column of the list under `alias`.
    pub fn carry(&mut self, expr: &mut Expr, alias: &str, hint: &str) {
        if !matches!(expr.op, Op::Bool(_) | Op::Null) {
            *expr = column(alias, &self.add(expr.clone(), hint));
        }
    }

    pub fn carry_all(&mut self, columns: &mut [(String, Fact)], rows: &mut Rows) {
        for (name, fact) in columns {
            fact.exprs_mut()
                .for_each(|expr| self.carry(expr, "", &format!("{name}_withheld")));
        }
        rows.exprs_mut()
            .for_each(|expr| self.carry(expr, "", "guarded"));
    }
}
