//! Sums that are only added up again, such as days into months, become one sum over the rows, which
//! is then guarded once.

use crate::input::policy::{Catalog, Privacy};
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::build::{all, boolean, choose, item, number, postfix, when};
use crate::syntax::tree::{Body, Cte, Expr, Input, JoinKind, Op, Query, Relation, Select};

pub fn flatten(query: &mut Query, catalog: &Catalog) {
    let mut done: Vec<Cte> = Vec::new();
    for mut cte in std::mem::take(&mut query.with) {
        cte.query
            .rewrite_queries(&mut |inner| flatten_one(inner, &done, catalog));
        done.push(cte);
    }
    query.rewrite_queries(&mut |inner| flatten_one(inner, &done, catalog));
    query.with = done;
}

fn flatten_one(outer: &mut Query, ctes: &[Cte], catalog: &Catalog) {
    let Some(select) = outer.select().filter(|select| !select.group.is_empty()) else {
        return;
    };
    let figures: Vec<_> = select
        .items
        .iter()
        .map(|item| &item.expr)
        .filter(|expr| {
            expr.aggregate()
                .is_some_and(|family| family != Aggregate::Level)
        })
        .collect();
    let summed: Option<Vec<_>> = figures
        .iter()
        .map(|figure| Some(figure).filter(|figure| is_plain(figure, "sum"))?.args[0].column())
        .collect();
    let Some(summed @ [(alias, _), ..]) = summed.as_deref() else {
        return;
    };
    let Some(leaf) = outer.leaves().into_iter().find(|leaf| leaf.alias == *alias) else {
        return;
    };
    let Some((inner, lateral)) = source(&leaf.relation, ctes) else {
        return;
    };
    let Some((mut rows, sums)) =
        ungrouped(inner, ctes, catalog).filter(|_| !select.from.iter().any(has_full_join))
    else {
        return;
    };

    // Every use of the inner query must be of a key, or of a sum as the argument of an outer sum.
    let mut uses = Vec::new();
    outer.visit(&mut |expr| {
        uses.extend(
            expr.column()
                .filter(|(own, _)| own == alias)
                .map(|(_, name)| name),
        )
    });
    let is_sum = |name: &str| sums.iter().any(|own| own == name);
    let known = uses
        .iter()
        .all(|name| rows.items.iter().any(|item| item.name == *name));
    let only_summed = uses.iter().filter(|name| is_sum(name)).count() == summed.len();
    if !known
        || !only_summed
        || summed
            .iter()
            .any(|(own, name)| own != alias || !is_sum(name))
    {
        return;
    }
    rows.items.retain(|item| uses.contains(&&*item.name));
    let alias = (*alias).to_owned();
    let select = outer.select_mut().expect("matched above");
    for leaf in select
        .from
        .iter_mut()
        .flat_map(Input::leaves_mut)
        .filter(|leaf| leaf.alias == alias)
    {
        leaf.relation = Relation::Derived {
            query: Box::new(rows.clone().into()),
            lateral,
        };
    }
    for call in select
        .items
        .iter_mut()
        .filter_map(|item| item.expr.call_mut())
        .filter(|call| call.name == "sum")
    {
        call.summed_again = true;
    }
}

fn has_full_join(input: &Input) -> bool {
    matches!(input, Input::Join(join) if join.kind == JoinKind::Full || has_full_join(&join.left) || has_full_join(&join.right))
}

fn is_plain(expr: &Expr, name: &str) -> bool {
    expr.aggregate().is_some()
        && expr
            .call()
            .is_some_and(|call| call.name == name && !call.distinct && call.order.is_empty())
}

fn source<'q>(relation: &'q Relation, ctes: &'q [Cte]) -> Option<(&'q Query, bool)> {
    match relation {
        Relation::Derived { query, lateral } => Some((query, *lateral)),
        Relation::Named(parts) => ctes
            .iter()
            .find(|cte| std::slice::from_ref(&cte.name) == &parts[..])
            .map(|cte| (&cte.query, false)),
        Relation::Function { .. } => None,
    }
}

/// The rows that `inner` groups, under its own column names, and which of those were sums.
fn ungrouped(inner: &Query, ctes: &[Cte], catalog: &Catalog) -> Option<(Select, Vec<String>)> {
    let (list, (alias, grouping)) = (inner.select()?, inner.grouping()?);
    let [keys] = &grouping.group[..] else {
        return None;
    };
    let whole = list.filter.is_empty()
        && list.distinct_on.is_empty()
        && !inner.is_limited()
        && inner.leaves().len() == 1;
    let within = Query::from(grouping.clone());
    if !whole
        || keys.is_empty()
        || !has_private_rows(&within, ctes, catalog)
        || keys
            .iter()
            .any(|key| is_entity_key(key, &within, ctes, catalog))
    {
        return None;
    }
    let behind = |expr: &Expr| {
        let (_, name) = expr.column().filter(|(own, _)| *own == alias)?;
        grouping
            .items
            .iter()
            .find(|item| item.name == name)
            .map(|item| &item.expr)
    };
    let (mut items, mut sums) = (Vec::new(), Vec::new());
    for own in &list.items {
        let mut expr = own.expr.clone();
        if let Some(figure) =
            behind(&expr).filter(|figure| is_plain(figure, "sum") || is_plain(figure, "count"))
        {
            let filter = figure
                .call()?
                .filter
                .clone()
                .unwrap_or_else(|| boolean(true));
            expr = match (figure.function(), figure.args.first().cloned()) {
                ("sum", Some(value)) if filter.is_true() => value,
                ("sum", Some(value)) => when(filter, value),
                (_, Some(value)) if value.op == Op::Row => continue,
                (_, value) => choose(
                    all(value
                        .map(|value| postfix(value, "IS NOT NULL"))
                        .into_iter()
                        .chain([filter])),
                    number(1),
                    number(0),
                ),
            };
            sums.push(own.name.clone());
        } else {
            expr.rewrite(&mut |part| behind(part).map(|key| part.clone_from(key)).is_some());
            if expr
                .find(&|part| {
                    part.aggregate().is_some()
                        || part.is_window()
                        || matches!(part.op, Op::Subquery(..))
                })
                .is_some()
            {
                continue;
            }
        }
        items.push(item(expr, &own.name));
    }
    Some((
        Select {
            items,
            group: Vec::new(),
            ..grouping.clone()
        },
        sums,
    ))
}

/// Whether the rows of its `FROM` may be private, as far as plain steps show.
fn has_private_rows(query: &Query, ctes: &[Cte], catalog: &Catalog) -> bool {
    let mut pending = vec![query];
    let mut seen: Vec<*const Query> = Vec::new();
    while let Some(query) = pending.pop() {
        if let Body::Set(set) = &query.body {
            pending.extend([&set.left, &set.right]);
        }
        for leaf in query.leaves() {
            if matches!(&leaf.relation, Relation::Named(parts) if catalog.table(parts).is_some_and(|listed| listed.privacy != Privacy::Public))
            {
                return true;
            }
            if let Some((inner, _)) = source(&leaf.relation, ctes)
                .filter(|(inner, _)| !seen.contains(&std::ptr::from_ref(*inner)))
            {
                seen.push(inner);
                pending.push(inner);
            }
        }
    }
    false
}

/// A grouping by entity is left as it is: its rows are private rows, and need no guard.
fn is_entity_key(key: &Expr, query: &Query, ctes: &[Cte], catalog: &Catalog) -> bool {
    let found = key.column().and_then(|(alias, name)| {
        let relation = &query
            .leaves()
            .into_iter()
            .find(|leaf| leaf.alias == alias)?
            .relation;
        if let Some((inner, _)) = source(relation, ctes) {
            let behind = inner
                .select()?
                .items
                .iter()
                .find(|item| item.name == name)?;
            return Some(is_entity_key(&behind.expr, inner, ctes, catalog));
        }
        let Relation::Named(parts) = relation else {
            return None;
        };
        let listed = catalog.table(parts)?;
        let ruled = listed.visible().find(|ruled| ruled.column.name == name)?;
        Some(
            super::table::keys(listed, ruled, 0)
                .iter()
                .any(|key| key.parts == 1),
        )
    });
    found.unwrap_or(false)
}
