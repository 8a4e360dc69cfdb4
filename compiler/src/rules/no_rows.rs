//! Promise 1. The result's rows are public rows or groups of many entities, never private rows.
//!
//! ```sql
//! SELECT dept, sum(salary) FROM emp GROUP BY dept  -- accepted
//! SELECT 1 FROM emp WHERE salary > 9000            -- refused: even their number tells
//! SELECT id, sum(salary) FROM emp GROUP BY id      -- refused: each group is one entity
//! ```

use super::directories;
use crate::analyze::Analysis;
use crate::analyze::entities::Role;
use crate::analyze::privacy::Class;
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{Expr, Form, Node};

pub fn check(analysis: &Analysis) -> Result<()> {
    let Analysis {
        index, entities, ..
    } = analysis;
    let root = &index.plan.root;
    let Some(source) = entities
        .output(root)
        .sources()
        .next()
        .map(|source| index.node(source))
    else {
        return Ok(());
    };
    let private = index
        .plan
        .outputs
        .iter()
        .find(|output| analysis.value(output).class == Class::Row);
    let at = private.map_or(root.span, |output| output.span);
    if analysis.matches.directories.contains_key(&source.id) {
        return Err(directories::refusal(analysis, source, at));
    }
    let table = &index
        .listed(source)
        .expect("a source is a scan")
        .table
        .name
        .name;
    let is_per_entity = analysis
        .row_by_row(root)
        .into_iter()
        .any(|node| matches!(entities.role(node), Some(Role::PerEntity(_))));
    let tests_for_null = |term: &&Expr| term.form() == Some(&Form::Postfix("IS NULL"));
    let terms = analysis
        .row_by_row(root)
        .into_iter()
        .flat_map(Node::conditions);
    let unmatched = match terms.filter(tests_for_null).count() {
        0 => "",
        _ => {
            "\nto list public rows that have no private one, write `WHERE NOT EXISTS (…)`, or test the joined column for NULL"
        }
    };
    let refusal = match is_per_entity {
        true => Refusal::new(Code::PrivateRows, at, format!("each group here is one entity of `{table}`, so it is still a private row")).help(
            "group by something that many share, such as a country or a month. For figures about each entity, \
             move this into a `WITH` step and aggregate that step again",
        ),
        false => Refusal::new(Code::PrivateRows, at, format!("rows of the private table `{table}` would leave")).help(format!(
            "return aggregates, as in `SELECT …, count(*), sum(…) … GROUP BY …`\n\
             if `{table}` is reference data, give it `public = true` in policy.toml{unmatched}"
        )),
    };
    let entry = private
        .and_then(|output| private_column(analysis, output))
        .filter(|(column, _)| column.span.start != at.start);
    Err(match entry {
        Some((column, name)) => refusal
            .label(at, "leaves here")
            .label(column.span, format!("`{name}` is private")),
        None => refusal
            .label(at, "leaves here")
            .label(source.span, "private rows enter here"),
    })
}

/// Where a private column first enters `value`, and its name.
pub fn private_column<'p>(analysis: &Analysis<'p>, value: &'p Expr) -> Option<(&'p Expr, String)> {
    let Analysis { index, .. } = analysis;
    let is_private = |column| analysis.matches.is_private(index, index.home(column).id);
    let reads_private = |part: &&Expr| {
        part.column().is_some() && analysis.provenance.reads(part).into_iter().any(is_private)
    };
    let part = value.parts().into_iter().find(reads_private)?;
    let column = part.column()?;
    match index.full_name(column) {
        Some(name) => Some((part, name)),
        None => index
            .home(column)
            .parts_of(column)
            .into_iter()
            .find_map(|behind| private_column(analysis, behind)),
    }
}
