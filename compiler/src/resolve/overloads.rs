//! Keeps `citext`, `char(n)` and enums comparing as they do in psql, and keeps the database's own
//! operators from running.
//!
//! Every call is printed with `pg_catalog` before it, and a text parameter is bound as `text`. Left
//! at that, `city = :city` on a `citext` would compare by letter case, where psql's quoted value
//! would not.

use tallygate_spec::PgType;

use crate::diagnostic::{Code, Refusal, Result};
use crate::input::policy::Catalog;
use crate::plan::build::form;
use crate::plan::{Columns, Expr, Form, Op, Type};
use crate::source::Span;
use crate::syntax::functions::{CITEXT_FUNCTIONS, Function};
use crate::syntax::tree::TypeName;

/// An operator cannot be given a schema in `IN`, `NULLIF` or `CASE x WHEN`. So with an `=(varchar,
/// varchar)` on the search path, whoever owns it would decide what `city = 'Rome'` does.
pub fn refuse_overloads(operators: &[&str], at: Span, catalog: &Catalog) -> Result<()> {
    let overloaded = &catalog.schema.overloaded_operators;
    match operators.iter().find(|operator| overloaded.contains(**operator)) {
        Some(operator) => Err(Refusal::new(Code::UnknownFunction, at, format!("the database defines its own operator `{operator}`, which could run here"))
            .help("move that operator to a schema that is not on the search path, and run `tallygate prepare`")),
        None => Ok(()),
    }
}

pub fn keep_as_in_psql(expr: &mut Expr, columns: &Columns, catalog: &Catalog) {
    use Function::{Coalesce, FirstValue, Greatest, Lag, LastValue, Lead, Least, NullIf};
    let picks_an_argument = matches!(
        expr.function(),
        Coalesce | NullIf | Greatest | Least | Lag | Lead | FirstValue | LastValue
    );
    let is_overloaded = expr.call().is_some_and(|call| {
        CITEXT_FUNCTIONS
            .split_whitespace()
            .any(|name| name == call.name)
    });
    if !(expr.is_comparison() || picks_an_argument || is_overloaded) {
        return;
    }
    let types: Vec<_> = expr.args.iter().map(|arg| columns.type_of(arg)).collect();
    let differs_from_text = |ty: &Type| match ty {
        Type::Named(name) if !name.is_array() => {
            (ty.is_citext() || name.0 == "bpchar" || catalog.schema.enums.contains_key(name))
                .then(|| name.clone())
        }
        _ => None,
    };
    let Some(ty) = types.iter().find_map(differs_from_text) else {
        return;
    };
    if !is_overloaded {
        expr.args
            .iter_mut()
            .for_each(|arg| _ = adopt(arg, &ty, columns));
        return;
    }
    // As in psql, the overload is taken unless its second argument is plainly `text`.
    let suits = |second: &mut Expr| {
        matches!(second.form(), Some(Form::Text(_)))
            || types[1].is_citext()
            || adopt(second, &ty, columns)
    };
    if types[0].is_citext()
        && expr.args.get_mut(1).is_none_or(suits)
        && let Op::Call(call) = &mut expr.op
    {
        call.schema = TypeName::from(&ty).schema;
    }
}

/// Gives a text parameter the type `ty`, as psql's quoted value would take it.
fn adopt(arg: &mut Expr, ty: &PgType, columns: &Columns) -> bool {
    let declared = arg.param().and_then(|_| columns.type_of(arg).name());
    let Some(declared) = declared.filter(|declared| declared.element() == "text") else {
        return false;
    };
    let target = TypeName {
        array: declared.is_array(),
        ..TypeName::from(ty)
    };
    *arg = form(Form::Cast(target), [arg.clone()]).at(arg.span);
    true
}
