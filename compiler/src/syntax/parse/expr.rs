//! Lowers expressions.

use sqlparser::ast::{self, BinaryOperator, Expr as E};

use super::{Lowering, types, unsupported};
use crate::diagnostic::{Code, Refusal, Result};
use crate::syntax::tree::build::{keyword, node, not};
use crate::syntax::tree::{ARITHMETIC, COMPARISONS, Expr, Op, SubqueryKind, TESTS};

/// Words that sqlparser takes for columns and PostgreSQL for functions.
const SESSION_WORDS: &[&str] = &["current_role", "current_schema", "system_user"];

impl<'a> Lowering<'a> {
    pub(super) fn expr(&mut self, expr: &'a E) -> Result<Expr> {
        let lowered = self.deeper(|this| this.form(expr))?;
        let span = lowered.span.or(self.near);
        Ok(lowered.at(span))
    }

    pub(super) fn exprs(&mut self, exprs: impl IntoIterator<Item = &'a E>) -> Result<Vec<Expr>> {
        exprs.into_iter().map(|expr| self.expr(expr)).collect()
    }

    pub(super) fn maybe(&mut self, expr: Option<&'a E>) -> Result<Option<Expr>> {
        expr.map(|expr| self.expr(expr)).transpose()
    }

    pub(super) fn terms(&mut self, condition: Option<&'a E>) -> Result<Vec<Expr>> {
        self.exprs(
            condition
                .map(|condition| chain(condition, &BinaryOperator::And))
                .unwrap_or_default(),
        )
    }

    fn node(&mut self, op: Op, args: impl IntoIterator<Item = &'a E>) -> Result<Expr> {
        Ok(node(op, self.exprs(args)?))
    }

    fn form(&mut self, expr: &'a E) -> Result<Expr> {
        let negate = |negated: bool, expr: Expr| if negated { not(expr) } else { expr };
        match expr {
            E::Nested(inner) => self.expr(inner),
            E::Identifier(ident) => {
                let (parts, span) = self.path([ident])?;
                let session = ident.quote_style.is_none() && SESSION_WORDS.contains(&&*parts[0]);
                Ok(if session {
                    keyword(&parts[0], [])
                } else {
                    node(Op::Column(parts), [])
                }
                .at(span))
            }
            E::CompoundIdentifier(idents) => {
                let (parts, span) = self.path(idents)?;
                Ok(node(Op::Column(parts), []).at(span))
            }
            E::QualifiedWildcard(name, _) => {
                let (parts, span) = self.object(name)?;
                Ok(node(Op::Star(parts), []).at(span))
            }
            E::CompoundFieldAccess { root, access_chain } => self.access(root, access_chain),
            E::Value(value) => self.value(value),
            E::TypedString(ast::TypedString {
                data_type,
                value,
                uses_odbc_syntax: false,
            }) => Ok(node(
                Op::Cast(types::lower(data_type)),
                [self.value(value)?],
            )),
            E::Interval(interval) => self.interval(interval),
            E::Cast {
                kind: ast::CastKind::Cast | ast::CastKind::DoubleColon,
                expr,
                data_type,
                format: None,
            } => self.node(Op::Cast(types::lower(data_type)), [&**expr]),
            E::Collate { expr, collation } => {
                let expr = self.expr(expr)?;
                Ok(node(Op::Collate(self.object(collation)?.0), [expr]))
            }
            E::IsNull(expr) => self.node(Op::Postfix("IS NULL"), [&**expr]),
            E::IsNotNull(expr) => self.node(Op::Postfix("IS NOT NULL"), [&**expr]),
            E::IsTrue(expr) => self.node(Op::Postfix("IS TRUE"), [&**expr]),
            E::IsNotTrue(expr) => self.node(Op::Postfix("IS NOT TRUE"), [&**expr]),
            E::IsFalse(expr) => self.node(Op::Postfix("IS FALSE"), [&**expr]),
            E::IsNotFalse(expr) => self.node(Op::Postfix("IS NOT FALSE"), [&**expr]),
            E::IsUnknown(expr) => self.node(Op::Postfix("IS UNKNOWN"), [&**expr]),
            E::IsNotUnknown(expr) => self.node(Op::Postfix("IS NOT UNKNOWN"), [&**expr]),
            E::IsDistinctFrom(a, b) => self.node(Op::Infix("IS DISTINCT FROM"), [&**a, b]),
            E::IsNotDistinctFrom(a, b) => self.node(Op::Infix("IS NOT DISTINCT FROM"), [&**a, b]),
            E::Between {
                expr,
                negated,
                low,
                high,
            } => Ok(negate(
                *negated,
                self.node(Op::Between, [&**expr, low, high])?,
            )),
            E::In {
                expr,
                target: ast::InTarget::List(list),
                negated,
                global: false,
            } if !list.is_empty() => Ok(negate(
                *negated,
                self.node(Op::InList, std::iter::once(&**expr).chain(list))?,
            )),
            E::In {
                expr,
                target: ast::InTarget::Subquery(query),
                negated,
                global: false,
            } => {
                let kind = SubqueryKind::IN;
                Ok(negate(*negated, self.subquery(kind, Some(expr), query)?))
            }
            E::AnyOp {
                left,
                compare_op,
                right,
                is_some: _,
            } => self.quantified(left, &compare_op.to_string(), false, right),
            E::AllOp {
                left,
                compare_op,
                right,
            } => self.quantified(left, &compare_op.to_string(), true, right),
            E::Like {
                negated,
                any,
                expr,
                pattern,
                escape_char,
            } => self.like(
                "LIKE",
                *negated,
                *any,
                [expr, pattern],
                escape_char.as_deref(),
            ),
            E::ILike {
                negated,
                any,
                expr,
                pattern,
                escape_char,
            } => self.like(
                "ILIKE",
                *negated,
                *any,
                [expr, pattern],
                escape_char.as_deref(),
            ),
            E::SimilarTo {
                negated,
                expr,
                pattern,
                escape_char,
            } => {
                let args = [&**expr, pattern].into_iter().chain(escape_char.as_deref());
                Ok(negate(*negated, self.node(Op::Infix("SIMILAR TO"), args)?))
            }
            E::BinaryOp {
                op: op @ BinaryOperator::And,
                ..
            } => self.node(Op::And, chain(expr, op)),
            E::BinaryOp {
                op: op @ BinaryOperator::Or,
                ..
            } => self.node(Op::Or, chain(expr, op)),
            E::BinaryOp {
                left,
                op: BinaryOperator::Overlaps,
                right,
            } => match (&**left, &**right) {
                (E::Tuple(a), E::Tuple(b)) => self.function_of("overlaps", a.iter().chain(b)),
                _ => Err(unsupported(self.near, "this `OVERLAPS`")),
            },
            E::BinaryOp { left, op, right } => {
                let args = self.exprs([&**left, right])?;
                Ok(node(Op::Infix(self.operator(&op.to_string())?), args))
            }
            E::UnaryOp {
                op: ast::UnaryOperator::Not,
                expr,
            } => self.node(Op::Not, [&**expr]),
            E::UnaryOp {
                op: ast::UnaryOperator::Minus,
                expr,
            } => self.node(Op::Prefix("-"), [&**expr]),
            E::UnaryOp {
                op: ast::UnaryOperator::Plus,
                expr,
            } => self.node(Op::Prefix("+"), [&**expr]),
            E::UnaryOp {
                op: ast::UnaryOperator::BitwiseNot,
                expr,
            } => self.node(Op::Prefix("~"), [&**expr]),
            E::Case {
                case_token,
                end_token,
                operand,
                conditions,
                else_result,
            } => {
                let start = self.see(case_token.0.span);
                let arms = conditions
                    .iter()
                    .flat_map(|arm| [&arm.condition, &arm.result]);
                let op = Op::Case {
                    operand: operand.is_some(),
                    otherwise: else_result.is_some(),
                };
                let args = operand
                    .as_deref()
                    .into_iter()
                    .chain(arms)
                    .chain(else_result.as_deref());
                let case = self.node(op, args)?;
                Ok(case.at(start.to(self.see(end_token.0.span))))
            }
            E::Function(function) => self.function(function),
            E::Exists { subquery, negated } => Ok(negate(
                *negated,
                self.subquery(SubqueryKind::Exists, None, subquery)?,
            )),
            E::Subquery(query) => self.subquery(SubqueryKind::Scalar, None, query),
            E::Tuple(exprs) => self.node(Op::Row, exprs),
            E::Array(array) => self.node(Op::Array, &array.elem),
            _ => self.keyword_form(expr),
        }
    }

    /// sqlparser knows `LIKE ANY (…)`, and takes `LIKE ALL (…)` for a call.
    fn like(
        &mut self,
        word: &'static str,
        negated: bool,
        any: bool,
        [subject, pattern]: [&'a E; 2],
        escape: Option<&'a E>,
    ) -> Result<Expr> {
        let op = format!(
            "{}~~{}",
            if negated { "!" } else { "" },
            if word == "ILIKE" { "*" } else { "" }
        );
        if any {
            self.refuse_if(escape.is_some(), "`ESCAPE` after `ANY`")?;
            return self.quantified(subject, &op, false, pattern);
        }
        let mut like = self.node(
            Op::Infix(word),
            [subject, pattern].into_iter().chain(escape),
        )?;
        if let [_, pattern] = &mut like.args[..]
            && pattern.function() == "all"
            && pattern.args.len() == 1
        {
            *pattern = pattern.args.remove(0);
            like.op = Op::Quantified {
                op: self.operator(&op)?,
                all: true,
            };
            return Ok(like);
        }
        Ok(if negated { not(like) } else { like })
    }

    fn operator(&self, written: &str) -> Result<&'static str> {
        let known = [COMPARISONS, TESTS, ARITHMETIC]
            .into_iter()
            .flatten()
            .find(|op| **op == written);
        known.copied().ok_or_else(|| {
            Refusal::new(
                Code::UnknownFunction,
                self.near,
                format!("the operator `{written}` is not on the allowlist"),
            )
            .help("call the function behind it, with `-- @allow function NAME: reason` if need be")
        })
    }

    fn quantified(&mut self, left: &'a E, op: &str, all: bool, right: &'a E) -> Result<Expr> {
        let op = self.operator(op)?;
        match right {
            E::Subquery(query) => {
                self.subquery(SubqueryKind::Quantified { op, all }, Some(left), query)
            }
            _ => self.node(Op::Quantified { op, all }, [left, right]),
        }
    }

    pub(super) fn subquery(
        &mut self,
        kind: SubqueryKind,
        left: Option<&'a E>,
        query: &'a ast::Query,
    ) -> Result<Expr> {
        let args = self.exprs(left)?;
        let query = self.query(query)?;
        let span = query.select().map_or(self.near, |select| select.span);
        let lowered = node(Op::Subquery(kind, Box::new(query)), args);
        let span = lowered.span.to(span);
        Ok(lowered.at(span))
    }

    /// `t.tags[1]`. The subscripts of one chain index one array together.
    fn access(&mut self, root: &'a E, chain: &'a [ast::AccessExpr]) -> Result<Expr> {
        let mut value = self.expr(root)?;
        if chain.len() > self.room {
            return Err(super::too_deep(self.near));
        }
        self.refuse_if(
            matches!(value.op, Op::Subscript | Op::Slice { .. }),
            "a subscript of a subscript in parentheses",
        )?;
        for step in chain {
            value = match (step, &mut value.op) {
                (ast::AccessExpr::Dot(E::Identifier(ident)), Op::Column(parts))
                    if !matches!(root, E::Nested(_)) =>
                {
                    parts.push(self.name(ident)?);
                    let span = value.span.to(self.near);
                    value.at(span)
                }
                (ast::AccessExpr::Subscript(ast::Subscript::Index { index }), _) => {
                    node(Op::Subscript, [value, self.expr(index)?])
                }
                (
                    ast::AccessExpr::Subscript(ast::Subscript::Slice {
                        lower_bound,
                        upper_bound,
                        stride: None,
                    }),
                    _,
                ) => {
                    let mut args = vec![value];
                    args.extend(self.exprs(lower_bound.iter().chain(upper_bound))?);
                    node(
                        Op::Slice {
                            lower: lower_bound.is_some(),
                            upper: upper_bound.is_some(),
                        },
                        args,
                    )
                }
                _ => return Err(unsupported(self.near, "a field of a composite value")),
            };
        }
        Ok(value)
    }
}

/// The operands of `a AND b AND …`, which sqlparser nests as deep as the list is long.
fn chain<'a>(mut expr: &'a E, operator: &BinaryOperator) -> Vec<&'a E> {
    let mut operands = Vec::new();
    while let E::BinaryOp { left, op, right } = expr
        && op == operator
    {
        operands.push(&**right);
        expr = left;
    }
    operands.push(expr);
    operands.reverse();
    operands
}
