//! The `small_groups` waiver gives up promise 2: it drops the group guard and the figure guard. It
//! keeps promise 1, since it applies only where every key is a dimension or public, and all is exact.
//!
//! ```sql
//! -- @allow small_groups: which products sell is no secret, and no buyer is named.
//! SELECT p.name, sum(qty) FROM items JOIN products p ON p.id = product_id GROUP BY 1  -- accepted
//! SELECT email, count(*) FROM emp GROUP BY 1                                          -- refused
//! ```

use super::decision::{Figure, Release};
use crate::analyze::Analysis;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Rule;
use crate::plan::{Aggregate, Node};

pub fn apply(
    analysis: &Analysis,
    node: &Node,
    aggregate: &Aggregate,
    release: &mut Release,
) -> Result<()> {
    if !analysis.index.waives(&Rule::SmallGroups) {
        return Ok(());
    }
    let is_confidential = |column| analysis.provenance.approximate_figure(column).is_some();
    if release.noise.is_some() || release.figures.keys().copied().any(is_confidential) {
        return Err(Refusal::new(
            Code::Approximate,
            node.span,
            "the `small_groups` waiver applies only to exact figures",
        )
        .help("delete the waiver, or add what this query reads to `exact` in policy.toml"));
    }
    let outer = node.outer_values();
    let figures = aggregate
        .figures
        .iter()
        .filter(|(_, figure)| analysis.bins_a_secret(figure))
        .map(|(_, figure)| figure);
    let mut keys = aggregate.keys.iter().map(|(_, key)| key).chain(&outer);
    if let Some(secret) = keys
        .find(|key| !analysis.is_dimension_or_public(key, &aggregate.input))
        .or(figures.into_iter().next())
    {
        return Err(Refusal::new(
            Code::PrivateRows,
            secret.span,
            "the `small_groups` waiver would show this private value for a single row",
        )
        .help("group only by dimensions and by columns of public tables, or delete the waiver"));
    }
    release.counted.clear();
    release.empty_is_secret = false;
    for figure in release
        .figures
        .values_mut()
        .filter(|figure| matches!(figure, Figure::Guarded { .. }))
    {
        *figure = Figure::Unguarded;
    }
    Ok(())
}
