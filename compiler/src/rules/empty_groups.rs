//! Promise 1. That a group is empty is no secret if its keys are dimensions or come from a stored
//! public table. For any other key, an empty group is withheld like a small one.
//!
//! ```sql
//! -- Accepted, and `vacant` is listed.
//! SELECT name FROM depts d WHERE NOT EXISTS (SELECT FROM emp WHERE dept = d.name)
//! -- Accepted, but no empty bin is shown. The missing ones would be the salaries.
//! SELECT bin, count(id) FROM generate_series(1, 99) bin LEFT JOIN emp ON salary / 1000 = bin GROUP BY 1
//! -- Refused, for the same reason.
//! SELECT bin FROM generate_series(1, 99) bin WHERE bin NOT IN (SELECT salary / 1000 FROM emp)
//! ```

use crate::analyze::Analysis;
use crate::analyze::provenance::Feed;
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{Aggregate, Expr, Node, NodeId};
use crate::syntax::tree::SubqueryKind;

/// Whether a release withholds a group that has nobody in it.
pub fn is_secret(analysis: &Analysis, node: &Node, aggregate: &Aggregate) -> Result<bool> {
    // What a correlated aggregate reads from the outer row acts as one more key.
    let has_secret_outer_key = node
        .outer_values()
        .iter()
        .any(|value| !analysis.is_open(value));
    if has_secret_outer_key && !aggregate.is_total() && !analysis.entities.is_inner(node) {
        return Err(Refusal::new(
            Code::RowValue,
            node.span,
            "which outer rows find groups here would tell which private values occur",
        )
        .help("group in a `WITH` step, with that value as one of its keys, and join the step"));
    }
    if analysis.entities.input(node).inhabited {
        return Ok(has_secret_outer_key);
    }
    // A public row that other entities' figures have picked is no longer just a public row.
    let in_keys: Vec<_> = aggregate
        .keys
        .iter()
        .flat_map(|(_, key)| analysis.value(key).borrowed)
        .map(|borrowed| borrowed.what)
        .collect();
    let is_picked = analysis
        .privacy
        .presence(&aggregate.input)
        .iter()
        .any(|borrowed| !in_keys.contains(&borrowed.what));
    Ok(has_secret_outer_key
        || is_picked
        || aggregate.keys.iter().any(|(_, key)| !analysis.is_open(key)))
}

/// Admits a subquery over private rows if all that leaves of it is whether an open key has any.
pub fn check_test(analysis: &Analysis, rel: NodeId) -> Result<()> {
    let Analysis {
        index, entities, ..
    } = analysis;
    let is_it = |part: &&Expr| {
        part.subquery()
            .is_some_and(|subquery| subquery.rel.id == rel)
    };
    let found = index.nodes.iter().find_map(|node| {
        Some((
            *node,
            node.exprs().into_iter().flat_map(Expr::parts).find(is_it)?,
        ))
    });
    let (node, test) = found.expect("the subquery stands somewhere");
    let subquery = test.subquery().expect("matched above");
    let asks_for_a_match = matches!(
        subquery.kind,
        SubqueryKind::Exists | SubqueryKind::IN | SubqueryKind::NOT_IN
    );
    let keys = test.columns();
    if !asks_for_a_match || entities.is_before_release(node) || keys.is_empty() {
        return Err(Refusal::new(Code::RowValue, test.span, "this subquery brings out what single private rows hold")
            .help("make it an aggregate such as `sum` or `avg`, tie it to the outer row's entity, or join its table in `FROM`"));
    }
    if keys.iter().any(|key| !analysis.is_open(&key.expr())) {
        return Err(Refusal::new(Code::RowValue, test.span, "which of these rows find a match would tell which private values occur")
            .help("ask this of a dimension or of a stored public table, or group the private rows by that value and count them"));
    }
    let mut feeds = analysis.provenance.feeds(test).into_iter();
    match feeds.find(|feed| *feed == Feed::Noise || feed.is_confidential(index)) {
        Some(feed) => Err(Refusal::new(
            Code::Approximate,
            test.span,
            format!(
                "this would tell a few rows from none, and `{}` is not exact",
                feed.name(index)
                    .unwrap_or_else(|| "a figure in it".to_owned())
            ),
        )
        .help(
            "`LEFT JOIN` the private table, group, and return its count, which is then approximate",
        )),
        None => Ok(()),
    }
}
