//! Which rows are behind a figure.
//!
//! In `sum(bonus) FILTER (WHERE sick)` it reads the sick who have a bonus, and those whose bonus is not
//! zero contribute to it.

use crate::plan::build::{all, boolean, form, text, when};
use crate::plan::{Columns, Expr, Form, Type};

/// The rows that `figure` reads, and those of them where its `value` is not zero. Neither test is
/// computed where the figure's `FILTER` fails.
pub fn contributing_rows(columns: &Columns, figure: &Expr, value: &Expr) -> [Expr; 2] {
    let filter = figure.filter_or_true();
    [is_read(value), is_not_zero(columns, value)].map(|rows| when(filter.clone(), rows))
}

fn is_read(value: &Expr) -> Expr {
    match value.form() {
        Some(Form::Number(_)) => boolean(true),
        Some(Form::Infix("+" | "-" | "*" | "/") | Form::Prefix("-")) => {
            all(value.args.iter().map(is_read))
        }
        _ => value.clone().test("IS NOT NULL"),
    }
}

/// A guard tests every row, and arithmetic on `numeric` costs more than all the rest of the test. So
/// where arithmetic never rounds, this looks at its parts.
fn is_not_zero(columns: &Columns, value: &Expr) -> Expr {
    let ty = columns.type_of(value);
    match (value.form().filter(|_| ty.adds_exactly()), &value.args[..]) {
        (Some(Form::Infix("*")), factors) => {
            all(factors.iter().map(|factor| is_not_zero(columns, factor)))
        }
        (Some(Form::Infix("-")), [a, b]) => a.clone().infix("<>", b.clone()),
        (Some(Form::Infix("+")), [a, b]) if a.is_literal() => {
            b.clone().infix("<>", form(Form::Prefix("-"), [a.clone()]))
        }
        // The quoted zero takes the value's type, be that a number, an interval or money.
        _ => value
            .clone()
            .infix("<>", text(if ty == Type::Time { "00:00" } else { "0" })),
    }
}
