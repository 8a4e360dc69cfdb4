//! Promise 2. A group needs k entities from each private table reference that feeds it, or none.
//!
//! ```sql
//! SELECT dept, count(*) FROM emp GROUP BY 1                   -- a department of two is withheld
//! SELECT avg(b.salary) FROM emp a JOIN emp b ON b.id = 7      -- withheld: `b` has one entity
//! SELECT dept FROM emp GROUP BY 1 HAVING count(*) >= 10       -- a small one is simply not among these
//! ```
//!
//! This rule refuses nothing. It says what the guard counts.

use std::collections::BTreeSet;

use super::decision::{Counted, Counting, Figure, Release};
use crate::analyze::Analysis;
use crate::analyze::entities::{Rows, Unit};
use crate::analyze::matches::reached;
use crate::input::policy::Privacy;
use crate::plan::{Aggregate, Expr, Form, Node, NodeId, Operator};
use crate::syntax::tree::COMPARISONS;

pub fn release(analysis: &Analysis, node: &Node, aggregate: &Aggregate) -> Release {
    let open = aggregate
        .keys
        .iter()
        .filter(|(_, key)| analysis.is_open(key));
    Release {
        counted: counted(analysis, node, None),
        empty_is_secret: true,
        open_keys: open.map(|(column, _)| *column).collect(),
        figures: Default::default(),
        noise: None,
        early_terms: Vec::new(),
        stands_alone: stands_alone(&analysis.index.plan.root, node.id),
    }
}

/// What the guard of a release's groups counts, or that of one of its figures.
pub fn counted(analysis: &Analysis, node: &Node, figure: Option<&Expr>) -> Vec<Counted> {
    let aggregate = node.aggregate().expect("a release is an aggregate");
    let values = aggregate.keys.iter().map(|(_, key)| key).chain(figure);
    let behind = values
        .flat_map(|value| analysis.value(value).units)
        .filter(|unit| matches!(unit, Unit::Behind(..)));
    let behind: BTreeSet<_> = behind.collect();
    let mut all = counted_among(analysis, &aggregate.input, analysis.entities.input(node));
    all.extend(behind.into_iter().map(|unit| Counted {
        how: counting(analysis, &aggregate.input, &unit),
        unit,
    }));
    all
}

/// What there is to count in the rows of a relation.
pub fn counted_in(analysis: &Analysis, relation: &Node) -> Vec<Counted> {
    counted_among(analysis, relation, &analysis.entities.output(relation))
}

/// Leaves out each source whose entity is always that of another.
fn counted_among(analysis: &Analysis, relation: &Node, rows: &Rows) -> Vec<Counted> {
    let mut kept: Vec<Unit> = Vec::new();
    let mut covered = BTreeSet::new();
    let reversed: Vec<_> = rows.same.iter().map(|(from, to)| (*to, *from)).collect();
    for source in by_directness(analysis, rows.sources()) {
        if rows.optional.contains(&Unit::Source(source)) {
            kept.push(Unit::Source(source));
        } else if !covered.contains(&source) {
            covered.extend(
                &reached([source].into(), &rows.same) & &reached([source].into(), &reversed),
            );
            kept.push(Unit::Source(source));
        }
    }
    kept.extend(
        rows.units
            .iter()
            .filter(|unit| !matches!(unit, Unit::Source(_)))
            .cloned(),
    );
    kept.into_iter()
        .map(|unit| Counted {
            how: counting(analysis, relation, &unit),
            unit,
        })
        .collect()
}

/// Those that name their entity come first, then those that need a join to find it, then directories.
pub fn by_directness(analysis: &Analysis, sources: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let mut sources: Vec<_> = sources.collect();
    sources.sort_by_key(|source| match privacy(analysis, *source) {
        Privacy::Entity(_) | Privacy::Weight(_) => 0,
        Privacy::Arrow { .. } => 1,
        Privacy::Public => 2,
    });
    sources
}

pub fn privacy<'p>(analysis: &Analysis<'p>, source: NodeId) -> &'p Privacy {
    &analysis
        .index
        .listed(analysis.index.node(source))
        .expect("a source is a scan")
        .privacy
}

fn counting(analysis: &Analysis, relation: &Node, unit: &Unit) -> Counting {
    match unit {
        Unit::Source(source) if matches!(privacy(analysis, *source), Privacy::Weight(_)) => {
            Counting::Weights {
                may_repeat: analysis.repeats(relation, *source),
            }
        }
        Unit::Source(source)
            if analysis
                .fixed_by_entity(relation, &[*source].into())
                .is_one_row() =>
        {
            Counting::Rows
        }
        Unit::Behind(_, unit)
            if matches!(counting(analysis, relation, unit), Counting::Weights { .. }) =>
        {
            Counting::Weights { may_repeat: true }
        }
        _ => Counting::DistinctValues,
    }
}

/// What depends on the release's figures and noise.
pub fn finish(analysis: &Analysis, node: &Node, release: &mut Release) {
    // The entity that the noise protects is counted with the figures. Any others get noisy counts too.
    if let Some(noise) = release.noise.as_ref().filter(|noise| noise.hides_presence) {
        release.counted.retain(|counted| !matches!(&counted.unit, Unit::Source(source) if noise.same_entity.contains(source)));
        return;
    }
    let is_plain_count = |value: &Expr| {
        let column = value
            .column()
            .filter(|column| matches!(release.figures.get(column), Some(Figure::Count)));
        column.is_some_and(|column| {
            node.parts_of(column)
                .iter()
                .all(|count| analysis.value(count).borrowed.is_empty())
        })
    };
    let having = analysis
        .index
        .nodes
        .iter()
        .find_map(|above| match &above.operator {
            Operator::Filter { input, terms } if input.id == node.id => Some(terms),
            _ => None,
        });
    let early = having
        .into_iter()
        .flatten()
        .filter(|term| compares_counts(term, &is_plain_count));
    release.early_terms = early.cloned().collect();
}

/// Such a `HAVING` is a fixed condition, and tells no more of a small group than one in `WHERE` would.
fn compares_counts(term: &Expr, is_count: &impl Fn(&Expr) -> bool) -> bool {
    let is_operand = |arg: &Expr| arg.uncast().is_literal() || is_count(arg);
    match term.form() {
        _ if term.is_connective() => term.args.iter().all(|part| compares_counts(part, is_count)),
        Some(Form::Infix(op)) => COMPARISONS.contains(op) && term.args.iter().all(is_operand),
        Some(Form::Between | Form::InList) => term.args.iter().all(is_operand),
        _ => false,
    }
}

fn stands_alone(above: &Node, release: NodeId) -> bool {
    match above.inputs()[..] {
        _ if above.id == release => true,
        [only] => above.aggregate().is_none() && stands_alone(only, release),
        _ => false,
    }
}
