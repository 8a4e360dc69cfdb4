//! Lowers function calls and their windows.

use sqlparser::ast::{self, Expr as E};

use super::{Lowering, fold, unsupported};
use crate::diagnostic::{Code, Refusal, Result};
use crate::syntax::tree::build::{call, call_with, node, number, text};
use crate::syntax::tree::{Bound, Call, Expr, Op, SubqueryKind, Window};

impl<'a> Lowering<'a> {
    pub(super) fn function(&mut self, function: &'a ast::Function) -> Result<Expr> {
        let ast::Function {
            name,
            uses_odbc_syntax,
            parameters,
            args,
            within_group,
            filter,
            null_treatment,
            over,
        } = function;
        let list = match args {
            ast::FunctionArguments::List(list) => Some(list),
            ast::FunctionArguments::None => None,
            ast::FunctionArguments::Subquery(query)
                if name.to_string().eq_ignore_ascii_case("array") =>
            {
                return self.subquery(SubqueryKind::Array, None, query);
            }
            ast::FunctionArguments::Subquery(_) => {
                return Err(unsupported(self.object(name)?.1, "this call"));
            }
        };
        let mut lowered = self.plain_call(name, list.map_or(&[], |list| &list.args))?;
        let foreign = *uses_odbc_syntax
            || *parameters != ast::FunctionArguments::None
            || null_treatment.is_some();
        self.refuse_if(foreign, "a clause of this call")?;
        let Some(call) = lowered.call_mut() else {
            return Ok(lowered);
        };
        if let Some(ast::FunctionArgumentList {
            duplicate_treatment,
            args: _,
            clauses,
        }) = list
        {
            call.distinct = *duplicate_treatment == Some(ast::DuplicateTreatment::Distinct);
            match &clauses[..] {
                [ast::FunctionArgumentClause::OrderBy(sorts)] if within_group.is_empty() => {
                    call.order = self.sorts(sorts)?
                }
                other => self.refuse_if(!other.is_empty(), "a clause of this call")?,
            }
        }
        call.within_group = !within_group.is_empty();
        call.order.extend(self.sorts(within_group)?);
        call.filter = self.maybe(filter.as_deref())?;
        call.over = match over {
            Some(ast::WindowType::WindowSpec(spec)) => Some(self.window(spec)?),
            Some(ast::WindowType::NamedWindow(name)) => Some(self.named_window(name)?),
            None => None,
        };
        Ok(lowered)
    }

    pub(super) fn plain_call(
        &mut self,
        name: &ast::ObjectName,
        args: &'a [ast::FunctionArg],
    ) -> Result<Expr> {
        use ast::{FunctionArg as A, FunctionArgExpr as V};
        let (mut parts, span) = self.object(name)?;
        let name = parts.pop().unwrap_or_default();
        let mut call = Call {
            schema: (!parts.is_empty()).then(|| parts.join(".")),
            name,
            ..Call::default()
        };
        let mut lowered = Vec::new();
        for arg in args {
            match arg {
                A::Unnamed(V::Wildcard) if args.len() == 1 && call.name == "count" => {
                    call.star = true
                }
                A::Unnamed(V::Expr(expr)) if call.labels.is_empty() => {
                    lowered.push(self.expr(expr)?)
                }
                A::Unnamed(V::QualifiedWildcard(name)) => {
                    let (parts, span) = self.object(name)?;
                    lowered.push(node(Op::Star(parts), []).at(span));
                }
                A::Named {
                    name,
                    arg: V::Expr(expr),
                    ..
                } => {
                    call.labels.push(self.name(name)?);
                    lowered.push(self.expr(expr)?);
                }
                _ => return Err(unsupported(span, "an argument of this call")),
            }
        }
        if call.schema.is_none() && call.name == "row" {
            return Ok(node(Op::Row, lowered).at(span));
        }
        Ok(call_with(call, lowered).at(span))
    }

    pub(super) fn function_of(
        &mut self,
        name: &str,
        args: impl IntoIterator<Item = &'a E>,
    ) -> Result<Expr> {
        Ok(call(name, self.exprs(args)?))
    }

    /// The functions that have a syntax of their own, as the calls that PostgreSQL makes of them.
    pub(super) fn keyword_form(&mut self, expr: &'a E) -> Result<Expr> {
        use ast::CeilFloorKind::DateTimeField as To;
        use ast::DateTimeField::NoDateTime;
        match expr {
            E::AtTimeZone {
                timestamp,
                time_zone,
            } => self.function_of("timezone", [&**time_zone, timestamp]),
            E::Extract {
                field,
                syntax: ast::ExtractSyntax::From,
                expr,
            } => {
                let field = match field {
                    ast::DateTimeField::Custom(ident) => ident.value.clone(),
                    field => field.to_string(),
                };
                Ok(call(
                    "extract",
                    [text(&field.to_lowercase()), self.expr(expr)?],
                ))
            }
            E::Ceil {
                expr,
                field: To(NoDateTime),
            } => self.function_of("ceil", [&**expr]),
            E::Floor {
                expr,
                field: To(NoDateTime),
            } => self.function_of("floor", [&**expr]),
            E::Position { expr, r#in } => self.function_of("position", [&**r#in, expr]),
            E::Substring {
                expr,
                substring_from,
                substring_for,
                special: _,
                shorthand,
            } => {
                let mut args =
                    self.exprs([&**expr].into_iter().chain(substring_from.as_deref()))?;
                if let Some(length) = substring_for {
                    args.resize(2, number(1));
                    args.push(self.expr(length)?);
                }
                Ok(call(if *shorthand { "substr" } else { "substring" }, args))
            }
            E::Trim {
                trim_where,
                trim_what,
                expr,
                trim_characters,
            } => {
                let name = match trim_where {
                    Some(ast::TrimWhereField::Leading) => "ltrim",
                    Some(ast::TrimWhereField::Trailing) => "rtrim",
                    Some(ast::TrimWhereField::Both) | None => "btrim",
                };
                let characters = trim_what
                    .as_deref()
                    .into_iter()
                    .chain(trim_characters.iter().flatten());
                self.function_of(name, [&**expr].into_iter().chain(characters))
            }
            E::Overlay {
                expr,
                overlay_what,
                overlay_from,
                overlay_for,
            } => {
                let args = [&**expr, overlay_what, overlay_from]
                    .into_iter()
                    .chain(overlay_for.as_deref());
                self.function_of("overlay", args)
            }
            E::UnaryOp { op, expr } => Err(unsupported(
                self.expr(expr)?.span,
                &format!("the operator `{op}` before this"),
            )
            .help("call a function instead, such as `abs` or `sqrt`")),
            _ => Err(unsupported(self.near, "the expression after this")),
        }
    }

    fn named_window(&mut self, name: &ast::Ident) -> Result<Window> {
        let wanted = self.name(name)?;
        let found = self.windows.iter().find(|window| fold(&window.0) == wanted);
        match found.map(|window| &window.1) {
            Some(ast::NamedWindowExpr::WindowSpec(spec)) => self.deeper(|this| this.window(spec)),
            _ => Err(Refusal::new(
                Code::Syntax,
                self.near,
                format!("there is no window `{wanted}`"),
            )
            .help(format!("define it: `WINDOW {wanted} AS (…)`"))),
        }
    }

    fn window(&mut self, spec: &'a ast::WindowSpec) -> Result<Window> {
        let ast::WindowSpec {
            window_name,
            partition_by,
            order_by,
            window_frame,
        } = spec;
        let mut window = window_name
            .as_ref()
            .map(|name| self.named_window(name))
            .transpose()?
            .unwrap_or_default();
        // A window that used another in its own expressions could double in size at each step.
        let named = std::mem::take(&mut self.windows);
        window.partition.extend(self.exprs(partition_by)?);
        window.order.extend(self.sorts(order_by)?);
        if let Some(ast::WindowFrame {
            units,
            start_bound,
            end_bound,
        }) = window_frame
        {
            let units = match units {
                ast::WindowFrameUnits::Rows => "ROWS",
                ast::WindowFrameUnits::Range => "RANGE",
                ast::WindowFrameUnits::Groups => "GROUPS",
            };
            window.frame = Some((
                units,
                [
                    self.bound(Some(start_bound))?,
                    self.bound(end_bound.as_ref())?,
                ],
            ));
        }
        self.windows = named;
        Ok(window)
    }

    fn bound(&mut self, bound: Option<&'a ast::WindowFrameBound>) -> Result<Bound> {
        use ast::WindowFrameBound as B;
        let (offset, words) = match bound {
            None | Some(B::CurrentRow) => (None, "CURRENT ROW"),
            Some(B::Preceding(None)) => (None, "UNBOUNDED PRECEDING"),
            Some(B::Following(None)) => (None, "UNBOUNDED FOLLOWING"),
            Some(B::Preceding(offset)) => (offset.as_deref(), "PRECEDING"),
            Some(B::Following(offset)) => (offset.as_deref(), "FOLLOWING"),
        };
        Ok(Bound {
            offset: self.maybe(offset)?,
            words,
        })
    }
}
