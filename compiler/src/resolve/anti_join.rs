//! Gives "rows with no match" one spelling, so that the rules need to know only that one.
//!
//! ```sql
//! SELECT p.name FROM products p LEFT JOIN items i ON i.product_id = p.id WHERE i.id IS NULL
//! SELECT p.name FROM products p WHERE NOT EXISTS (SELECT FROM items i WHERE i.product_id = p.id)
//! ```

use crate::input::policy::Catalog;
use crate::syntax::tree::build::{self, item, not, number, subquery};
use crate::syntax::tree::{Expr, Input, Join, JoinKind, Op, Query, Relation, Select, SubqueryKind};

pub fn spell_as_not_exists(query: &mut Query, catalog: &Catalog) {
    query.rewrite_queries(&mut |inner| {
        for place in 0..inner.select().map_or(0, |select| select.filter.len()) {
            rewrite_term(inner, place, catalog);
        }
    });
}

fn rewrite_term(query: &mut Query, place: usize, catalog: &Catalog) -> Option<()> {
    let term = query.select()?.filter[place].clone();
    let tested = term
        .args
        .first()
        .filter(|_| term.op == Op::Postfix("IS NULL"))?;
    let (alias, name) = tested.column()?;
    let is_own = |expr: &Expr| usize::from(expr.column().is_some_and(|(own, _)| own == alias));
    let mut uses = 0;
    query.visit(&mut |expr| uses += is_own(expr));

    let select = query.select_mut()?;
    let input = select
        .from
        .iter_mut()
        .find_map(|input| outer_join_of(input, alias))?;
    let Input::Join(join) = &*input else {
        return None;
    };
    let ([kept, matched], on) = (sides(join)?.map(Input::clone), join.on.clone());
    on.iter()
        .for_each(|condition| condition.visit(&mut |expr| uses -= is_own(expr)));
    let is_equated = on
        .iter()
        .any(|condition| condition.op == Op::Infix("=") && condition.args.contains(tested));
    let is_never_null = match &matched.leaves()[0].relation {
        Relation::Named(parts) => catalog
            .table(parts)
            .and_then(|listed| listed.table.column(name))
            .is_some_and(|column| column.not_null),
        _ => false,
    };
    if uses != 1 || !(is_equated || is_never_null) {
        return None;
    }
    *input = kept;
    let matches = Select {
        filter: on,
        span: term.span,
        ..build::select(vec![item(number(1), "found")], matched)
    };
    select.filter[place] = not(subquery(SubqueryKind::Exists, matches).at(term.span));
    Some(())
}

/// The side of an outer join whose rows are all kept, and the side that they may find no match in.
fn sides(join: &Join) -> Option<[&Input; 2]> {
    match join.kind {
        JoinKind::Left => Some([&join.left, &join.right]),
        JoinKind::Right => Some([&join.right, &join.left]),
        _ => None,
    }
}

/// The outer join that looks for matches in `alias`, unless another one may fill it with NULLs.
fn outer_join_of<'q>(input: &'q mut Input, alias: &str) -> Option<&'q mut Input> {
    let is_wanted =
        |join: &Join| matches!(sides(join), Some([_, Input::Leaf(leaf)]) if leaf.alias == alias);
    if matches!(&*input, Input::Join(join) if is_wanted(join)) {
        return Some(input);
    }
    match input {
        Input::Join(join) if matches!(join.kind, JoinKind::Inner | JoinKind::Left) => {
            outer_join_of(&mut join.left, alias)
        }
        _ => None,
    }
}
