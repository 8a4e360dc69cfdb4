//! Decides what may leave, and under which guards. Nothing here writes SQL.
//!
//! Each file is one rule. It opens with the promise that it keeps, and with SQL that it accepts and
//! refuses. In the examples `emp` is private, with the entity `id` and the dimensions `dept` and
//! `hired`, while `depts` and `staff` are public. [`approve`] runs the rules in order.

mod approximate_figures;
mod borrowed_values;
mod combined_groups;
mod decided_tables;
mod decision;
mod directories;
mod empty_groups;
mod exact_figures;
mod grains;
mod group_size;
mod masks;
mod no_rows;
mod one_entity;
mod one_group;
mod other_entities;
mod parameters;
mod small_groups;
mod unmatched_rows;

use std::collections::{BTreeMap, BTreeSet};

pub use decided_tables::{refuse_undecided, undecided};
pub use decision::{Approximate, Counted, Counting, Demand, Figure, Measure, Need, Noise, Release};

use crate::analyze::{Analysis, InnerSums};
use crate::diagnostic::Result;
use crate::input::header::Header;
use crate::input::policy::Catalog;
use crate::plan::{ColumnId, Node, NodeId, Plan};

/// A query that has passed every rule. Nothing else can make one, and only one becomes a statement.
pub struct Approved<'p> {
    analysis: Analysis<'p>,
    releases: BTreeMap<NodeId, Release>,
    emptiness_tests: BTreeMap<NodeId, Vec<Counted>>,
    combined: Option<(NodeId, BTreeSet<ColumnId>)>,
    demands: BTreeSet<Demand>,
}

/// The caller has refused a plan with [`undecided`] tables.
pub fn approve<'p>(
    plan: &'p Plan,
    header: &'p Header,
    catalog: &'p Catalog<'p>,
) -> Result<Approved<'p>> {
    assert!(
        undecided(plan, header, catalog).is_empty(),
        "every table that is read says what is exact"
    );
    // A parameter that may not meet the rows behind some inner sums may still meet those sums.
    let with = |inner_sums| apply_rules(Analysis::new(plan, header, catalog, inner_sums));
    with(InnerSums::Merged).or_else(|refusal| with(InnerSums::Separate).map_err(|_| refusal))
}

fn apply_rules(analysis: Analysis) -> Result<Approved> {
    masks::check_parameters(&analysis)?;
    let mut demands = parameters::check(&analysis)?;
    demands.extend(grains::of_truncated_dates(&analysis));
    no_rows::check(&analysis)?;
    let leaving = borrowed_values::leaving(&analysis)?;
    masks::check_result(&analysis)?;
    other_entities::check_subqueries(&analysis)?;

    let mut releases = BTreeMap::new();
    for (node, aggregate) in analysis
        .index
        .aggregates()
        .filter(|(node, _)| leaving.groups.contains(&node.id))
    {
        directories::check(&analysis, node, aggregate)?;
        other_entities::check_release(&analysis, node, aggregate)?;
        let mut release = group_size::release(&analysis, node, aggregate);
        release.empty_is_secret = empty_groups::is_secret(&analysis, node, aggregate)?;
        release.noise = one_entity::noise(&analysis, node, aggregate)?;
        for (column, figure) in aggregate
            .figures
            .iter()
            .filter(|(column, _)| borrowed_values::is_computed(&analysis, *column))
        {
            let decision = match &release.noise {
                Some(noise) if approximate_figures::applies(&analysis, *column, figure) => {
                    approximate_figures::decide(&analysis, node, *column, figure, noise)?
                }
                _ if leaving.figures.contains_key(column) => {
                    exact_figures::decide(&analysis, node, *column, figure, &leaving)?
                }
                _ if analysis.entities.is_inner(node) => Figure::Unguarded,
                _ => continue,
            };
            release.figures.insert(*column, decision);
        }
        group_size::finish(&analysis, node, &mut release);
        small_groups::apply(&analysis, node, aggregate, &mut release)?;
        releases.insert(node.id, release);
    }
    approximate_figures::share_noise(&analysis, &mut releases);
    let emptiness_tests = leaving.emptiness_tests.iter().map(|rel| {
        (
            *rel,
            group_size::counted_in(&analysis, analysis.index.node(*rel)),
        )
    });
    Ok(Approved {
        emptiness_tests: emptiness_tests.collect(),
        combined: combined_groups::decide(&analysis, &releases),
        analysis,
        releases,
        demands,
    })
}

impl<'p> Approved<'p> {
    pub fn analysis(&self) -> &Analysis<'p> {
        &self.analysis
    }

    /// None for an aggregate that needs no guard, since nothing of it leaves.
    pub fn release(&self, aggregate: &Node) -> Option<&Release> {
        self.releases.get(&aggregate.id)
    }

    pub fn releases(&self) -> impl Iterator<Item = (&'p Node, &Release)> {
        self.releases
            .iter()
            .map(|(id, release)| (self.analysis.index.node(*id), release))
    }

    /// What to count, if this is the subquery of an `EXISTS` or `IN` by which public rows ask whether
    /// they have private ones.
    pub fn emptiness_test(&self, subquery: &Node) -> Option<&[Counted]> {
        self.emptiness_tests.get(&subquery.id).map(Vec::as_slice)
    }

    /// The release whose small groups may be shown together, and the columns that this would have.
    pub fn combined(&self) -> Option<(&'p Node, &BTreeSet<ColumnId>)> {
        self.combined
            .as_ref()
            .map(|(id, columns)| (self.analysis.index.node(*id), columns))
    }

    pub fn demands(&self) -> &BTreeSet<Demand> {
        &self.demands
    }
}
