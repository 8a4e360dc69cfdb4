//! Promise 1. A parameter may meet a dimension or a joined public column anywhere, and no other
//! private value. After release it may meet anything.
//!
//! ```sql
//! SELECT sum(salary) FILTER (WHERE dept = :dept) FROM emp                           -- accepted
//! SELECT CASE :by WHEN 'dept' THEN dept ELSE city END, count(*) FROM emp GROUP BY 1 -- accepted, if `by` lists its values
//! SELECT dept FROM emp GROUP BY 1 HAVING sum(salary) > :least                       -- accepted: after release
//! SELECT count(*) FROM emp WHERE salary > :least                                    -- refused
//! SELECT … FROM (SELECT ntile(:n) OVER (ORDER BY salary) AS band FROM emp) t …      -- refused, like `LIMIT :n`
//! SELECT count(*) FROM emp JOIN staff s USING (id) WHERE s.name = ANY(:names)       -- refused: a directory
//! ```

use std::collections::BTreeSet;

use super::decision::Demand;
use super::grains;
use crate::analyze::Analysis;
use crate::analyze::exposure::Exposure;
use crate::analyze::matches::pairs_in;
use crate::analyze::parameters::operands;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::header::Rule;
use crate::input::policy::Privacy;
use crate::plan::{ColumnId, Definition, Expr, Form, Node, Operator};
use crate::source::Span;
use crate::syntax::functions::Function;

/// Returns where the dates must fall that are compared with a dimension which has a grain.
pub fn check(analysis: &Analysis) -> Result<BTreeSet<Demand>> {
    let mut demands = BTreeSet::new();
    for node in analysis
        .index
        .nodes
        .iter()
        .filter(|node| analysis.entities.meets_private_rows(node))
    {
        check_limit(analysis, node)?;
        check_windows(analysis, node)?;
        for expr in node.exprs() {
            check_expr(analysis, expr, &mut demands)?;
        }
        for (column, definition) in node.definitions() {
            if let Definition::Either(_) | Definition::Generated = definition {
                check_together(analysis, &node.parts_of(column))?;
            }
        }
    }
    Ok(demands)
}

fn check_limit(analysis: &Analysis, node: &Node) -> Result<()> {
    let Operator::Limit(limit) = &node.operator else {
        return Ok(());
    };
    let param = limit.limit.iter().chain(&limit.offset).find_map(|bound| {
        analysis
            .parameters
            .depends(bound)
            .or(analysis.parameters.chosen(&analysis.index, bound))
    });
    match param.filter(|_| analysis.entities.input(node).is_private()) {
        Some(param) => Err(Refusal::new(
            Code::Differencing,
            param,
            "a parameter limits private rows, so a caller could add them one by one",
        )
        .help("write a fixed number here, or limit the groups in the final `LIMIT`")),
        None => Ok(()),
    }
}

/// `ntile(:n)` and `lag(x, :n)` count off rows as a `LIMIT` does, unless they stay within one entity.
fn check_windows(analysis: &Analysis, node: &Node) -> Result<()> {
    let (Operator::Window { items, .. }, rows) = (&node.operator, analysis.entities.input(node))
    else {
        return Ok(());
    };
    for (_, window) in items {
        let Some(over) = window.call().and_then(|call| call.over.as_ref()) else {
            continue;
        };
        let fixed = analysis.entities.fixed_by(rows, &over.partition);
        let offset = match window.function() {
            Function::Ntile => window.args.first(),
            Function::Lag | Function::Lead | Function::NthValue => window.args.get(1),
            _ => None,
        };
        let edges = over
            .frame
            .iter()
            .filter(|(units, _)| *units != "RANGE")
            .flat_map(|(_, edges)| edges);
        let mut counts = edges.flat_map(|(offset, _)| offset).chain(offset);
        if let Some(param) = counts.find_map(|count| analysis.parameters.depends(count))
            && rows.sources().any(|source| !fixed.contains(&source))
        {
            return Err(Refusal::new(
                Code::Differencing,
                param,
                "a parameter counts off private rows, so a caller could add them one by one",
            )
            .help("write a fixed number here, or put the window over groups"));
        }
    }
    Ok(())
}

fn check_expr(analysis: &Analysis, expr: &Expr, demands: &mut BTreeSet<Demand>) -> Result<()> {
    if let Some(found) = grains::of_bounds(analysis, expr)? {
        demands.extend(found);
        return Ok(());
    }
    expr.children()
        .into_iter()
        .try_for_each(|child| check_expr(analysis, child, demands))?;
    if expr.is_comparison() || matches!(expr.form(), Some(Form::Case { .. })) {
        pairs_in(expr)
            .iter()
            .try_for_each(|(_, a, b)| check_together(analysis, &[a, b]))?;
    }
    match expr.is_comparison() || expr.is_connective() {
        true => Ok(()),
        false => check_together(analysis, &operands(&analysis.index, expr)),
    }
}

/// `values` are the sides of one comparison, or what one value is computed from.
fn check_together(analysis: &Analysis, values: &[&Expr]) -> Result<()> {
    let Analysis { index, .. } = analysis;
    let Some(param) = values
        .iter()
        .find_map(|value| analysis.parameters.chosen(index, value))
    else {
        return Ok(());
    };
    for value in values {
        match analysis.exposure.of(index, value) {
            Exposure::Secret => return Err(not_a_dimension(analysis, param, value)),
            Exposure::Dated { grain, is_date } if !index.waives(&Rule::Differencing) => {
                return Err(grains::off_grain(value.span, grain, is_date));
            }
            Exposure::Finer(grain) if !index.waives(&Rule::Differencing) => {
                return Err(grains::off_grain(value.span, grain, false));
            }
            _ => {}
        }
    }
    Ok(())
}

fn not_a_dimension(analysis: &Analysis, param: Span, value: &Expr) -> Refusal {
    let Analysis { index, matches, .. } = analysis;
    let is_secret =
        |column: &ColumnId| analysis.exposure.of(index, &column.expr()) == Exposure::Secret;
    let secret = analysis
        .lineage
        .of(value)
        .carries
        .into_iter()
        .find(is_secret);
    let is_aggregated = value.column().is_some_and(|column| {
        matches!(
            index.definition(column),
            Definition::Figure(_) | Definition::Window(_)
        )
    });
    let help = match secret.and_then(|column| Some((column, index.stored(column)?))).filter(|_| !is_aggregated) {
        Some((column, _)) if matches.names_entity(index, column) => "this value names one entity. Filter on something that many share".to_owned(),
        Some((column, (listed, ruled))) => {
            let (table, name) = (&listed.table.name.name, &ruled.column.name);
            let first = match listed.privacy == Privacy::Public {
                true => format!("rows of `{table}` are matched with entities one by one here, so they count as private"),
                false if matches.shared.contains(&column) => "compare the parameter with the column of the public table that this one is joined to".to_owned(),
                false => "write a fixed value in place of the parameter, or group by this value and filter the groups with `HAVING`".to_owned(),
            };
            format!(
                "{first}\nif it is no secret which values `{name}` takes, add \"{name}\" to `dimensions` under [tables.{table}]\n\
                 to scale a figure, do it afterwards: `sum(x) * :rate`. To choose between expressions, list the parameter's values with `in (…)`"
            )
        }
        None => "write a fixed value in place of the parameter, or group by this value and filter the groups with `HAVING`".to_owned(),
    };
    Refusal::new(Code::Differencing, value.span, "a parameter meets a private value that is no dimension, so a caller could pick out single rows")
        .label(param, "the caller chooses this")
        .help(help)
}
