//! The little that the checker must know of types.
//!
//! Every call is printed with `pg_catalog` before it, and a text parameter is bound as `text`. Left
//! at that, `citext` would compare by letter case, and `char(n)` by its padding, where psql does not.

use tallygate_spec::{PgType, Scalar};

use super::Checker;
use super::fact::Fact;
use crate::input::header::pg_type;
use crate::syntax::tree::build::node;
use crate::syntax::tree::{Expr, Op, TypeName};

/// The functions that the `citext` extension overloads.
const CITEXT_FUNCTIONS: &[&str] = &[
    "min",
    "max",
    "regexp_match",
    "regexp_matches",
    "regexp_replace",
    "regexp_split_to_array",
    "regexp_split_to_table",
    "replace",
    "split_part",
    "strpos",
    "translate",
];

/// What returns one of its arguments.
const CHOOSERS: &[&str] = &[
    "coalesce",
    "nullif",
    "greatest",
    "least",
    "min",
    "max",
    "lag",
    "lead",
    "first_value",
    "last_value",
];

pub fn is_unhashable(ty: &PgType) -> bool {
    let foreign = ty.element().contains('.') && !is_citext(ty);
    foreign || ["money", "bit", "varbit", "tsvector", "tsquery"].contains(&ty.element())
}

fn is_citext(ty: &PgType) -> bool {
    ty.element().ends_with(".citext")
}

impl Checker<'_> {
    pub(super) fn keep_type(&self, expr: &mut Expr, args: &[Fact], fact: &mut Fact) {
        let named = |ty: &&PgType| {
            !ty.is_array()
                && (is_citext(ty)
                    || ty.0 == "bpchar"
                    || self.catalog.schema.enums.contains_key(*ty))
        };
        fact.ty = match &expr.op {
            Op::Cast(ty) => Some(PgType::from(ty)),
            Op::Param(name) => self
                .header
                .param(name, expr.span)
                .ok()
                .map(|param| pg_type(&param.ty)),
            Op::Infix("+" | "-") if args[0].ty != args[1].ty => args
                .iter()
                .find_map(|arg| arg.ty.clone().filter(|ty| ty.0 == "time")),
            Op::Case { .. } => super::value::results(expr, args)
                .iter()
                .find_map(|(_, fact)| fact.ty.as_ref().filter(named))
                .cloned(),
            _ if CHOOSERS.contains(&expr.function()) => args
                .iter()
                .find_map(|arg| arg.ty.as_ref().filter(named))
                .cloned(),
            _ => None,
        };
        fact.unhashable |= fact.ty.as_ref().is_some_and(is_unhashable)
            && matches!(expr.op, Op::Cast(_))
            || expr.function().ends_with("tsvector");
        let Some(ty) = args.iter().find_map(|arg| arg.ty.as_ref().filter(named)) else {
            return;
        };
        let overloaded = CITEXT_FUNCTIONS.contains(&expr.function())
            && args[0].ty.as_ref().is_some_and(is_citext);
        if expr.is_predicate() || CHOOSERS.contains(&expr.function()) {
            expr.args.iter_mut().for_each(|arg| _ = self.adopt(arg, ty));
        }
        // As in psql, the overload is taken unless its second argument is plainly `text`.
        let second = |(arg, fact): (&mut Expr, &Fact)| {
            matches!(arg.op, Op::Text(_))
                || fact.ty.as_ref().is_some_and(is_citext)
                || self.adopt(arg, ty)
        };
        if overloaded && expr.args.iter_mut().zip(args).nth(1).is_none_or(second) {
            expr.call_mut()
                .into_iter()
                .for_each(|call| call.schema = TypeName::from(ty).schema);
        }
    }

    /// Gives a text parameter the type `ty`, as psql's quoted value would take it.
    fn adopt(&self, arg: &mut Expr, ty: &PgType) -> bool {
        let Op::Param(name) = &arg.op else {
            return false;
        };
        let Some(param) = self
            .header
            .param(name, arg.span)
            .ok()
            .filter(|param| param.ty.scalar == Scalar::Text)
        else {
            return false;
        };
        *arg = node(
            Op::Cast(TypeName {
                array: param.ty.array,
                ..TypeName::from(ty)
            }),
            [arg.clone()],
        );
        true
    }
}
