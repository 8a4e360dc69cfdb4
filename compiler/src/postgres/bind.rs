//! Parameters by name to parameters by number.

use std::collections::BTreeSet;

use tallygate_spec::Param;

use crate::input::header::pg_type;
use crate::resolve::introspection::EXPOSED;
use crate::syntax::tree::build::{node, postfix};
use crate::syntax::tree::{Expr, Op, Query, TypeName};

/// Turns each `:name` into a typed `$n`. Returns whether the catalog's own parameter is among them.
pub fn bind(query: &mut Query, params: &[Param]) -> bool {
    let typed = |expr: Expr, ty: TypeName| node(Op::Cast(ty), [expr]);
    let bound = |position: usize| {
        let (name, array) = params.get(position).map_or(("text", true), |param| {
            (param.ty.scalar.bound_as(), param.ty.array)
        });
        typed(
            node(Op::Bind(position + 1), []),
            TypeName {
                name: name.to_owned(),
                array,
                ..TypeName::default()
            },
        )
    };
    let position = |expr: &Expr| match &expr.op {
        Op::Param(name) if name == EXPOSED => Some(params.len()),
        Op::Param(name) => params.iter().position(|param| param.name == *name),
        _ => None,
    };
    let mut seen = BTreeSet::new();
    query.rewrite(&mut |expr| {
        // Tested as it is bound, `:p IS NULL OR …` folds away when PostgreSQL plans the call.
        let null_test = matches!(expr.op, Op::Postfix("IS NULL" | "IS NOT NULL"));
        let target = if null_test { &mut expr.args[0] } else { expr };
        let Some(position) = position(target) else {
            return false;
        };
        seen.insert(position);
        *target = bound(position);
        let own = params
            .get(position)
            .map(|param| TypeName::from(&pg_type(&param.ty)));
        if let Some(own) = own.filter(|own| !null_test && target.op != Op::Cast(own.clone())) {
            *target = typed(target.clone(), own);
        }
        true
    });
    // PostgreSQL must learn the type even of a parameter that only an unread column used.
    let unread = (0..params.len()).filter(|position| !seen.contains(position));
    let always = unread.map(|position| postfix(postfix(bound(position), "IS NULL"), "IS NOT NULL"));
    query
        .select_mut()
        .expect("a plain SELECT")
        .filter
        .extend(always);
    seen.contains(&params.len())
}
