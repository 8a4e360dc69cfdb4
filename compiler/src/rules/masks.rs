//! Promise 1. A masked column leaves only as it is, under its mask. It may also be counted, joined
//! and grouped on, and stand in a fixed condition.
//!
//! ```sql
//! SELECT email, count(*) FROM agents GROUP BY 1  -- accepted, and shown as ***@example.com
//! SELECT id FROM agents WHERE id = :id OR email = 'a@b.c'  -- accepted: the parameter meets only `id`
//! SELECT left(email, 1) FROM agents              -- refused
//! SELECT id FROM agents ORDER BY email           -- refused
//! SELECT id FROM agents WHERE email LIKE :p      -- refused: the caller could guess it
//! ```

use crate::analyze::Analysis;
use crate::analyze::masks::Masking;
use crate::diagnostic::{Code, Refusal, Result};
use crate::plan::{Expr, Operator};
use crate::source::Span;

pub fn check_parameters(analysis: &Analysis) -> Result<()> {
    let Analysis {
        index,
        masks,
        parameters,
        ..
    } = analysis;
    let check = |value: &Expr, at: Span| match parameters.depends(value) {
        Some(param) if masks.of(value) != Masking::Unmasked => Err(refusal(
            at.or(param),
            "compares a masked column with a parameter, which could guess it",
        )
        .label(param, "the parameter")),
        _ => Ok(()),
    };
    for node in &index.nodes {
        node.exprs()
            .into_iter()
            .flat_map(Expr::parts)
            .filter(|part| !part.is_connective())
            .try_for_each(|part| check(part, part.span))?;
        node.definitions()
            .into_iter()
            .try_for_each(|(column, _)| check(&column.expr(), node.span))?;
    }
    Ok(())
}

pub fn check_result(analysis: &Analysis) -> Result<()> {
    let Analysis { index, masks, .. } = analysis;
    for node in index
        .nodes
        .iter()
        .filter(|node| !analysis.entities.input(node).is_private())
    {
        if let Operator::Limit(limit) = &node.operator
            && (limit.distinct_on.is_empty() || node.id == index.plan.root.id)
            && let Some(sort) = limit
                .order
                .iter()
                .find(|sort| masks.of(&sort.expr) != Masking::Unmasked)
        {
            return Err(refusal(
                sort.expr.span,
                "is masked, and its order would tell of it",
            ));
        }
    }
    match index
        .plan
        .outputs
        .iter()
        .find(|output| masks.of(output) == Masking::Derived)
    {
        Some(output) => Err(refusal(
            output.span,
            "is computed from a masked column, so it cannot leave",
        )),
        None => Ok(()),
    }
}

fn refusal(at: Span, why: &str) -> Refusal {
    Refusal::new(Code::Masked, at, format!("this value {why}"))
        .help("a masked column can be returned as it is, counted, joined and grouped on. Use another column for anything else")
}
