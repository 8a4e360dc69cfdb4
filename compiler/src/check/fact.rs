//! What the checker knows of a value.
//!
//! A value is *row* when it has `sources`, *released* when it comes from a guarded grouping, and
//! *public* when it is neither. A *loose* value is private too, but no guard could count whose it
//! is, so it may only filter.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};

use tallygate_spec::{Grain, Mask, PgType};

use super::Standing;
use super::rows::SourceId;
use crate::guard::GuardId;
use crate::source::Span;
use crate::syntax::tree::Expr;

#[derive(Clone, Debug, Default)]
pub struct Fact {
    /// The private table references that it comes from.
    pub sources: BTreeSet<SourceId>,
    /// Where a private column first entered it, and which.
    pub entry: Option<(Span, String)>,
    pub loose: Vec<Loose>,
    /// Some part of it is the row's own value, and not loose.
    pub own_row: bool,
    pub released: bool,
    /// It comes from a released figure other than a count.
    pub figure: bool,
    /// For the reviewer.
    pub standing: Standing,
    /// It comes from a released key that is no dimension.
    pub secret_key: bool,
    pub doubt: Doubt,
    /// The SQL already makes it NULL whenever it is in doubt.
    pub blanked: bool,
    /// It is in doubt only where an outer join found no match for its side.
    pub unmatched: bool,
    pub masking: Masking,

    /// A parameter that it depends on.
    pub param: Option<Span>,
    pub open: Open,
    /// What a filter on it adds to the cell besides itself: the private columns of its join.
    pub links: Vec<Cell>,
    /// An expression with no columns that falls on the same date boundaries as it does.
    pub constant: Option<Expr>,
    /// It comes from a public input of which one private row may meet many rows.
    pub repeats: bool,
    /// Where such a value is set against a private one, and so would act as a parameter if a
    /// parameter picked its row.
    pub probe: Option<Span>,
    /// The sources whose entity it fixes, alone or with other values.
    pub keys: Vec<Key>,

    /// The `table.column`s that it is computed from.
    pub reads: BTreeSet<String>,
    /// Equal for values that are computed alike, whatever the aliases on the way.
    pub shape: u64,
    /// The shape of the value that this one is a part of, as `CASE WHEN p THEN x END` is of `x`.
    pub part_of: Option<u64>,
    /// Which references that whole comes from, where this is known, as a self-join has two.
    pub whole_sources: BTreeSet<SourceId>,
    /// It is zero where the value of its shape is NULL.
    pub zero_filled: bool,
    /// It is written as nothing but ones and zeros.
    pub indicator: bool,
    /// Known only for columns and casts, and what plainly keeps their type.
    pub ty: Option<PgType>,
    /// It involves a type that has no hash function.
    pub unhashable: bool,
    pub not_null: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loose {
    pub span: Span,
    pub cause: Cause,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A grouping with no guards yet. It gets them if its values turn out to leave.
    Grouping(String),
    Subquery,
    Window,
    /// Public rows that a private figure picks, and that no condition ties to the private rows.
    Beside,
    /// `min`, `max`, `mode` or a percentile.
    Selector(String),
    /// `min` or `max` of a date dimension, finer than its grain.
    Moment(Grain),
    Collector(String),
    DistinctFigure(String),
}

/// How far a parameter may be compared with a value. Later variants allow less.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Open {
    /// The same in every row.
    #[default]
    Constant,
    /// A date dimension, in whole periods of its grain.
    Period,
    /// A dimension or a public column.
    Dimension,
    /// A date dimension itself, which takes bounds on its grain. `day` if it has no time of day.
    Dated {
        grain: Grain,
        day: bool,
    },
    /// Computed from a date dimension, more finely than its grain.
    Finer(Grain),
    Secret,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Masking {
    #[default]
    None,
    /// The column itself, which leaves masked.
    Column(Mask),
    /// Computed from a masked column, so it cannot leave.
    Derived,
}

/// When a released value must be withheld.
#[derive(Clone, Debug, Default)]
pub struct Doubt {
    /// In the rows where one of these is true.
    pub flags: Vec<Expr>,
    /// In every row, if one of these guards applied to any group.
    pub anywhere: BTreeSet<GuardId>,
    /// The guards behind both.
    pub causes: BTreeSet<GuardId>,
}

/// One part of a cell.
#[derive(Clone, Debug)]
pub struct Cell {
    pub expr: Expr,
    /// The columns behind it, for the note.
    pub reads: BTreeSet<String>,
}

/// Rows that agree on all `parts` of a key belong to one entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    pub source: SourceId,
    /// Names the key across tables. Empty for the entity itself.
    pub domain: String,
    pub part: usize,
    pub parts: usize,
}

pub fn shape(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

impl Fact {
    /// A value that is computed from all of `parts`.
    pub fn of<'f>(parts: impl IntoIterator<Item = &'f Fact>) -> Self {
        let mut fact = Self::default();
        parts.into_iter().for_each(|part| fact.absorb(part));
        fact
    }

    /// Makes this value depend on `other` too.
    pub fn absorb(&mut self, other: &Self) {
        self.absorb_origin(other);
        self.doubt.add(&other.doubt);
        (self.blanked, self.unmatched) = (false, false);
        if other.masking != Masking::None {
            self.masking = Masking::Derived;
        }
        self.open = self.open.max(match other.open {
            Open::Dated { grain, .. } => Open::Finer(grain),
            open => open,
        });
        other
            .links
            .iter()
            .for_each(|link| add_cell(&mut self.links, link.clone()));
        self.reads.extend(other.reads.iter().cloned());
        self.shape = shape((self.shape, other.shape));
        self.unhashable |= other.unhashable;
        self.repeats |= other.repeats;
        self.own_row |= other.own_row;
    }

    /// Takes on whose data `other` tells of, and what it depends on.
    pub fn absorb_origin(&mut self, other: &Self) {
        self.sources.extend(&other.sources);
        self.entry = self.entry.take().or_else(|| other.entry.clone());
        for loose in &other.loose {
            if !self.loose.contains(loose) {
                self.loose.push(loose.clone());
            }
        }
        self.released |= other.released;
        self.figure |= other.figure;
        self.standing = self.standing.max(other.standing);
        self.secret_key |= other.secret_key;
        self.param = self.param.or(other.param);
        self.probe = self.probe.or(other.probe);
    }

    pub fn loosen(&mut self, span: Span, cause: Cause) {
        self.loose.insert(0, Loose { span, cause });
        self.open = Open::Secret;
        self.own_row = false;
    }

    pub fn sources_of_whole(&self) -> &BTreeSet<SourceId> {
        if self.whole_sources.is_empty() {
            &self.sources
        } else {
            &self.whole_sources
        }
    }

    pub fn is_public(&self) -> bool {
        self.sources.is_empty() && self.loose.is_empty() && !self.released
    }

    /// This value, out of the rows that its links were made for.
    pub fn unlinked(mut self) -> Self {
        if !std::mem::take(&mut self.links).is_empty() {
            self.open = Open::Secret;
        }
        self
    }

    pub fn cell(&self, expr: Expr) -> Cell {
        Cell {
            expr,
            reads: self.reads.clone(),
        }
    }

    /// The SQL that it carries, which must move with it from one query to the next.
    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        self.doubt
            .flags
            .iter_mut()
            .chain(self.links.iter_mut().map(|link| &mut link.expr))
    }
}

pub fn add_cell(cells: &mut Vec<Cell>, cell: Cell) {
    if cells.iter().all(|known| known.expr != cell.expr) {
        cells.push(cell);
    }
}

impl Doubt {
    pub fn is_none(&self) -> bool {
        self.causes.is_empty()
    }

    pub fn add(&mut self, other: &Self) {
        other
            .flags
            .iter()
            .for_each(|flag| self.flag(flag.clone(), []));
        self.anywhere.extend(&other.anywhere);
        self.causes.extend(&other.causes);
    }

    pub fn flag(&mut self, flag: Expr, causes: impl IntoIterator<Item = GuardId>) {
        if !self.flags.contains(&flag) {
            self.flags.push(flag);
        }
        self.causes.extend(causes);
    }

    /// For what is computed across rows: in doubt if any row is, or if any is `missing`.
    pub fn across(&self, missing: &BTreeSet<GuardId>) -> Self {
        let causes = &self.causes | missing;
        Self {
            flags: Vec::new(),
            anywhere: causes.clone(),
            causes,
        }
    }
}
