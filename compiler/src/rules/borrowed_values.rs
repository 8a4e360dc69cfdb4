//! Promise 1. A value from the rows of other entities may filter private rows freely. To do anything
//! more, it must be a key or a figure of an aggregate across entities, which then gets guards.
//!
//! ```sql
//! SELECT count(*) FROM emp WHERE salary > (SELECT max(salary) / 2 FROM emp)  -- accepted: it only filters
//! SELECT avg(top) FROM (SELECT max(salary) OVER () AS top FROM emp) t        -- refused: one row's value
//! SELECT (SELECT salary FROM emp LIMIT 1)                                    -- refused
//! ```
//!
//! With approximate figures nothing filters freely, so such an aggregate always gets its noise.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::{empty_groups, no_rows};
use crate::analyze::Analysis;
use crate::analyze::privacy::{Borrowed, Loan};
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{ColumnId, Expr, Node, NodeId};
use crate::source::Span;

/// All that reaches the result, as a column, an order or the presence of a row.
#[derive(Default)]
pub struct Leaving {
    /// The aggregates across entities.
    pub groups: BTreeSet<NodeId>,
    /// Their figures, each with the place through which it leaves.
    pub figures: BTreeMap<ColumnId, Span>,
    /// Those of them that leave whole, and not only as the period that a date falls in.
    pub whole_figures: BTreeSet<ColumnId>,
    /// The subqueries by which public rows ask whether they have private ones.
    pub emptiness_tests: BTreeSet<NodeId>,
}

pub fn leaving(analysis: &Analysis) -> Result<Leaving> {
    let Analysis { index, .. } = analysis;
    let mut leaving = Leaving::default();
    let root = &index.plan.root;
    for output in &index.plan.outputs {
        leaving.follow(analysis, &analysis.value(output).borrowed, output.span)?;
    }
    for borrowed in analysis.privacy.presence(root) {
        leaving.follow(analysis, std::slice::from_ref(borrowed), borrowed.span)?;
    }
    for (node, aggregate) in index
        .aggregates()
        .filter(|(node, _)| has_noise(analysis, node))
    {
        let figures = aggregate
            .figures
            .iter()
            .map(|(column, _)| *column)
            .filter(|column| is_computed(analysis, *column));
        let loans = figures
            .map(Loan::Figure)
            .chain((!aggregate.is_total()).then_some(Loan::Groups(node.id)));
        for what in loans {
            leaving.follow(
                analysis,
                &[Borrowed {
                    what,
                    span: node.span,
                }],
                node.span,
            )?;
        }
    }
    Ok(leaving)
}

impl Leaving {
    fn follow(&mut self, analysis: &Analysis, borrowed: &[Borrowed], through: Span) -> Result<()> {
        for Borrowed { what, span } in borrowed {
            match *what {
                Loan::Groups(node) => self.follow_groups(analysis, analysis.index.node(node))?,
                Loan::Figure(figure) | Loan::PeriodOfFigure(figure) => {
                    let node = analysis.index.home(figure);
                    self.whole_figures
                        .extend((*what == Loan::Figure(figure)).then_some(figure));
                    if let Entry::Vacant(unseen) = self.figures.entry(figure) {
                        unseen.insert(through);
                        self.follow_groups(analysis, node)?;
                        self.follow_each(analysis, node.parts_of(figure))?;
                    }
                }
                Loan::Subquery(rel) => {
                    empty_groups::check_test(analysis, rel)
                        .map_err(|refusal| leaves_through(refusal, *span, through))?;
                    self.emptiness_tests.insert(rel);
                }
                Loan::Window => {
                    let refusal = Refusal::new(Code::RowValue, *span, "this window hands one entity's values to the rows of others")
                        .help("partition it by the entity, or aggregate with `GROUP BY` first and put the window over the groups");
                    return Err(leaves_through(refusal, *span, through));
                }
            }
        }
        Ok(())
    }

    /// The keys of groups leave with them, and so does what they read from the query around them.
    fn follow_groups(&mut self, analysis: &Analysis, node: &Node) -> Result<()> {
        if !self.groups.insert(node.id) {
            return Ok(());
        }
        let outer = node.outer_values();
        let keys = node
            .aggregate()
            .into_iter()
            .flat_map(|aggregate| &aggregate.keys)
            .map(|(_, key)| key);
        self.follow_each(analysis, keys.chain(&outer).collect())
    }

    fn follow_each(&mut self, analysis: &Analysis, values: Vec<&Expr>) -> Result<()> {
        values.into_iter().try_for_each(|value| {
            self.follow(analysis, &analysis.value(value).borrowed, value.span)
        })
    }
}

/// The copies of a step draw their noise once, so a figure that any of them reads is in all.
pub fn is_computed(analysis: &Analysis, figure: ColumnId) -> bool {
    let node = analysis.index.home(figure);
    analysis.index.is_read(figure)
        || (has_noise(analysis, node) && is_read_in_any_copy(analysis, node, figure))
}

fn has_noise(analysis: &Analysis, node: &Node) -> bool {
    let is_approximate = |column: &ColumnId| {
        analysis.provenance.approximate_figure(*column).is_some()
            && is_read_in_any_copy(analysis, node, *column)
    };
    analysis.provenance.approximate_presence(node).is_some()
        || node.columns.iter().any(is_approximate)
}

fn is_read_in_any_copy(analysis: &Analysis, node: &Node, column: ColumnId) -> bool {
    let (name, place) = (
        node.aggregate().map(|own| &own.name),
        node.columns.iter().position(|own| *own == column),
    );
    let mut copies = analysis
        .index
        .aggregates()
        .filter(|(_, copy)| Some(&copy.name) == name);
    copies.any(|(copy, _)| place.is_some_and(|place| analysis.index.is_read(copy.columns[place])))
}

pub fn leaves_through(refusal: Refusal, made: Span, through: Span) -> Refusal {
    match through.start == made.start {
        true => refusal,
        false => refusal.label(through, "it leaves through this"),
    }
}

/// Points at the private column behind `value`.
pub fn entering<'p>(refusal: Refusal, analysis: &Analysis<'p>, value: &'p Expr) -> Refusal {
    match no_rows::private_column(analysis, value) {
        Some((column, name)) => refusal.label(column.span, format!("`{name}` is private")),
        None => refusal,
    }
}
