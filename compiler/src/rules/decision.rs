//! What the rules decide, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use tallygate_spec::{Edge, Grain};

use crate::analyze::entities::Unit;
use crate::input::policy::Bounds;
use crate::plan::{ColumnId, Expr, NodeId};

/// An aggregate across entities whose groups or figures leave.
pub struct Release {
    /// A group needs k of each of these, or none at all. Empty under the `small_groups` waiver.
    pub counted: Vec<Counted>,
    /// Whether a group with nobody in it is withheld like a small one.
    pub empty_is_secret: bool,
    /// The keys that are no secret even for a withheld group.
    pub open_keys: BTreeSet<ColumnId>,
    /// One for each figure that is read. The others are never computed.
    pub figures: BTreeMap<ColumnId, Figure>,
    pub noise: Option<Noise>,
    /// The terms of `HAVING` that compare counts with literals, and so act before the guards.
    pub early_terms: Vec<Expr>,
    /// Whether the result's rows are its groups and nothing else. A total is then removed if it is too
    /// small, while one that stands beside other rows is blanked.
    pub stands_alone: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Counted {
    pub unit: Unit,
    pub how: Counting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counting {
    DistinctValues,
    /// Each entity has one row, so it is enough to count those.
    Rows,
    Weights {
        may_repeat: bool,
    },
}

pub enum Figure {
    /// An exact count, which may be as small as it is.
    Count,
    /// It only filters private rows, or is released under the `small_groups` waiver.
    Unguarded,
    /// It is blanked unless it has the same value in every row, and so tells no more than a key would.
    Constant,
    /// It is blanked unless k of each of `counted` are behind it.
    Guarded {
        need: Need,
        counted: Vec<Counted>,
        empty_is_secret: bool,
    },
    Approximate(Approximate),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// Among the rows that it reads.
    Rows,
    /// Among those, and also among the rows whose value is not zero.
    NonZero,
}

pub struct Approximate {
    pub measure: Measure,
    /// The `table.column`s and tables that make it approximate.
    pub because: BTreeSet<String>,
    /// Among how many figures one entity's effect is spread, in one group of each grouping set.
    pub shares: usize,
    /// Other entities whose values it adds up. The noise is not sized to them, so it needs many of each.
    pub others: Vec<Counted>,
    /// False if other noisy figures pick or change its rows, which no margin of its own could cover.
    pub has_margin: bool,
}

#[derive(Clone, Copy)]
pub enum Measure {
    Count,
    /// `count(DISTINCT entity)`
    Entities,
    Sum {
        bounds: Bounds,
        is_count: bool,
    },
    Average {
        bounds: Bounds,
        is_count_exact: bool,
    },
}

/// How one entity's part in a release is bounded.
pub struct Noise {
    /// The sources that say whose each row is: the first of them that the row has.
    pub owners: Vec<NodeId>,
    /// Those, and the others that have the same entity.
    pub same_entity: BTreeSet<NodeId>,
    pub rows_per_entity: u32,
    pub one_row_each: bool,
    /// Whether each entity is in only one group of each grouping set.
    pub one_group_each: bool,
    /// Whether it takes a noisy count of entities for a group to be reported.
    pub hides_presence: bool,
    /// Whether public rows alone decide which groups there are, so that all of them can be listed.
    pub has_public_groups: bool,
}

/// Where a date that the caller gives must fall.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Fixed {
        param: String,
        grain: Grain,
        edge: Edge,
    },
    /// On a boundary of the grain that another parameter names.
    Chosen {
        param: String,
        grain_param: String,
        edge: Edge,
    },
}

impl Release {
    pub fn hides_presence(&self) -> bool {
        self.noise
            .as_ref()
            .is_some_and(|noise| noise.hides_presence)
    }
}

impl Measure {
    pub fn bounds(self) -> Option<Bounds> {
        match self {
            Self::Sum { bounds, .. } | Self::Average { bounds, .. } => Some(bounds),
            Self::Count | Self::Entities => None,
        }
    }
}
