//! Lowers literals and parameters.

use sqlparser::ast;

use super::{Lowering, unsupported};
use crate::diagnostic::Result;
use crate::syntax::tree::build::node;
use crate::syntax::tree::{Expr, Op, TypeName};

impl<'a> Lowering<'a> {
    pub(super) fn value(&mut self, value: &ast::ValueWithSpan) -> Result<Expr> {
        use ast::Value as V;
        let span = self.see(value.span);
        let op = match &value.value {
            V::Number(digits, false) if digits.replace('_', "").parse::<f64>().is_ok() => {
                Op::Number(digits.replace('_', ""))
            }
            V::SingleQuotedString(text) | V::EscapedStringLiteral(text) => Op::Text(text.clone()),
            V::DollarQuotedString(text) => Op::Text(text.value.clone()),
            V::Boolean(value) => Op::Bool(*value),
            V::Null => Op::Null,
            V::Placeholder(name) => match (
                name.strip_prefix(':'),
                name.strip_prefix('$').map(str::parse),
            ) {
                (Some(name), _) => Op::Param(name.to_owned()),
                (_, Some(Ok(position))) => Op::Bind(position),
                _ => {
                    return Err(unsupported(span, "this placeholder")
                        .help("write `:name`, and declare it with `@param`"));
                }
            },
            _ => {
                return Err(unsupported(span, "this literal")
                    .help("write a plain number or '…' string, with a cast if need be"));
            }
        };
        Ok(node(op, []).at(span))
    }

    pub(super) fn interval(&mut self, interval: &'a ast::Interval) -> Result<Expr> {
        let ast::Interval {
            value,
            leading_field,
            leading_precision,
            last_field,
            fractional_seconds_precision,
        } = interval;
        let value = self.expr(value)?;
        if !matches!(value.op, Op::Text(_)) {
            return Err(unsupported(value.span, "this `interval`")
                .help("write `interval '3 days'`, or `n * interval '1 day'`"));
        }
        let mut modifier = String::new();
        for (before, field) in [(" ", leading_field), (" to ", last_field)] {
            modifier.extend(
                field
                    .iter()
                    .map(|field| format!("{before}{field}").to_lowercase()),
            );
        }
        // The standard's `day (3)` bounds the digits of the literal and changes no value.
        let seconds = modifier.ends_with("second") || modifier.is_empty();
        let precise =
            fractional_seconds_precision.is_some() || (seconds && leading_precision.is_some());
        self.refuse_if(precise, "an interval's precision")?;
        Ok(node(
            Op::Cast(TypeName {
                name: "interval".to_owned(),
                modifier,
                ..TypeName::default()
            }),
            [value],
        ))
    }
}
