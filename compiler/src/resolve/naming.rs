//! The name that psql shows for an output column with no alias.

use crate::syntax::tree::{Body, Expr, Op, Query, SubqueryKind};

/// Takes the expression as it is written, before its names are resolved.
pub fn label(expr: &Expr) -> String {
    let weak = || match &expr.op {
        Op::Cast(ty) => ty.name.clone(),
        Op::Case { .. } => "case".to_owned(),
        Op::Collate(_) | Op::Subscript | Op::Slice { .. } => label(&expr.args[0]),
        _ => "?column?".to_owned(),
    };
    strong(expr).unwrap_or_else(weak)
}

/// A name that a cast or a `CASE` around the expression does not replace.
fn strong(expr: &Expr) -> Option<String> {
    match &expr.op {
        Op::Column(parts) => parts.last().cloned(),
        Op::Call(call) => Some(call.name.clone()),
        Op::Cast(_) | Op::Collate(_) | Op::Subscript | Op::Slice { .. } => strong(&expr.args[0]),
        Op::Case {
            otherwise: true, ..
        } => strong(expr.args.last()?),
        Op::Row => Some("row".to_owned()),
        Op::Array | Op::Subquery(SubqueryKind::Array, _) => Some("array".to_owned()),
        Op::Subquery(SubqueryKind::Exists, _) => Some("exists".to_owned()),
        Op::Subquery(SubqueryKind::Scalar, query) => first_label(query),
        _ => None,
    }
}

fn first_label(query: &Query) -> Option<String> {
    match &query.body {
        Body::Select(select) => {
            let item = select.items.first()?;
            Some(if item.name.is_empty() {
                label(&item.expr)
            } else {
                item.name.clone()
            })
        }
        Body::Set(set) => first_label(&set.left),
        Body::Values(_) => Some("column1".to_owned()),
    }
}
