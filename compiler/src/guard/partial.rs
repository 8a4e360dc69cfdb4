//! Grouping sets, computed from one plain grouping by all their keys.
//!
//! PostgreSQL runs grouping sets without its workers, and feeds each row to every set. Sums and
//! counts can as well be added up from those of the finest groups, which it makes in parallel.

use super::ROWS;
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::build::{call, cast, column, derived, infix, item, keyword, number};
use crate::syntax::tree::{Expr, Item, Names, Select};

/// The type of a sum that never rounds, and so does not depend on the order of its terms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExactSum {
    Int8,
    Numeric,
}

/// The same rows as `grouping`, if each of its aggregates can be made exactly from partial ones.
/// `exact` are the values whose sums can.
pub fn in_parts(grouping: &Select, exact: &[(Expr, ExactSum)]) -> Option<Select> {
    if grouping.group.len() < 2 {
        return None;
    }
    let mut keys: Vec<Item> = Vec::new();
    for key in grouping.group.iter().flatten() {
        if keys.iter().all(|known| known.expr != *key) {
            keys.push(item(key.clone(), key.column()?.1));
        }
    }
    let mut names: Names = keys.iter().map(|key| &*key.name).collect();
    let group = vec![keys.iter().map(|key| key.expr.clone()).collect()];
    let mut parts = Select {
        items: keys,
        group,
        ..grouping.clone()
    };
    let mut part = |aggregate: Expr| {
        let known = parts
            .items
            .iter()
            .find(|item| item.expr == aggregate)
            .map(|item| item.name.clone());
        let name = known.unwrap_or_else(|| {
            parts.items.push(item(aggregate, &names.fresh("part")));
            parts.items[parts.items.len() - 1].name.clone()
        });
        column(ROWS, &name)
    };
    let (mut items, mut possible) = (grouping.items.clone(), true);
    for own in &mut items {
        own.expr.rewrite(&mut |expr| {
            let is_figure = expr
                .aggregate()
                .is_some_and(|family| family != Aggregate::Level);
            if is_figure {
                possible &= combined(expr, exact, &mut part)
                    .map(|whole| *expr = whole)
                    .is_some();
            }
            is_figure
        });
    }
    // Under the rows' own alias, so that the keys read the same.
    possible.then(|| Select {
        items,
        from: vec![derived(parts, ROWS)],
        filter: Vec::new(),
        ..grouping.clone()
    })
}

fn combined(
    aggregate: &Expr,
    exact: &[(Expr, ExactSum)],
    part: &mut impl FnMut(Expr) -> Expr,
) -> Option<Expr> {
    let own = aggregate
        .call()
        .filter(|call| !call.distinct && !call.summed_again)?;
    let sum = exact
        .iter()
        .find(|(value, _)| aggregate.args.first() == Some(value))
        .map(|(_, sum)| *sum);
    let mut total_of = |name: &str| {
        let mut partial = aggregate.clone();
        partial.call_mut().expect("an aggregate is a call").name = name.to_owned();
        call(if name == "count" { "sum" } else { name }, [part(partial)])
    };
    Some(match (&*own.name, sum) {
        ("count", _) => cast(keyword("coalesce", [total_of("count"), number(0)]), "int8"),
        ("bit_or" | "bool_or" | "bool_and" | "every", _) | ("sum", Some(ExactSum::Numeric)) => {
            total_of(&own.name)
        }
        ("sum", Some(ExactSum::Int8)) => cast(total_of("sum"), "int8"),
        ("avg", Some(_)) => infix(total_of("sum"), "/", total_of("count")),
        _ => return None,
    })
}
