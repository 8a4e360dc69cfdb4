//! Resolves the columns, parameters, functions and types in an expression.

use super::scope::whole_row;
use super::{Resolver, star_is_narrowed};
use crate::diagnostic::{Code, Refusal, Result, suggestion};
use crate::source::Span;
use crate::syntax::functions::{self, Aggregate, Kind};
use crate::syntax::parse::unsupported;
use crate::syntax::tree::build::CATALOG;
use crate::syntax::tree::{Call, Expr, Op, SubqueryKind, TypeName};

impl Resolver<'_> {
    pub(super) fn expr(&mut self, expr: &mut Expr) -> Result<()> {
        expr.children_mut()
            .into_iter()
            .try_for_each(|child| self.expr(child))?;
        super::refuse_overloads(expr.operators(), expr.span, self.catalog)?;
        let (span, arguments) = (expr.span, expr.args.len());
        match &mut expr.op {
            Op::Column(parts) => *expr = self.column(parts, span)?,
            Op::Star(_) => return Err(whole_row(span)),
            Op::Param(name) => {
                *name = self.header.param(name, span)?.name.clone();
                self.used_params.insert(name.clone());
            }
            Op::Bind(_) => {
                return Err(unsupported(span, "a numbered parameter")
                    .help("write `:name`, and declare it with `@param`"));
            }
            Op::Cast(ty) => self.cast(ty, span)?,
            Op::InList => {
                let is_array = |name: &str| {
                    self.header
                        .param(name, span)
                        .is_ok_and(|param| param.ty.array)
                };
                if let [
                    _,
                    Expr {
                        op: Op::Param(name),
                        span,
                        ..
                    },
                ] = &expr.args[..]
                    && is_array(name)
                {
                    return Err(Refusal::new(
                        Code::Parameter,
                        *span,
                        format!("`{name}` is an array, which `IN (…)` does not look into"),
                    )
                    .help(format!("write `= ANY(:{name})`")));
                }
            }
            Op::Call(call) => {
                self.call(call, arguments, span)?;
                nesting(expr)?;
            }
            Op::Subquery(kind, query) => {
                let table = self.query((**query).clone())?;
                if *kind != SubqueryKind::Exists {
                    if let Some(star) = table.narrowed {
                        return Err(star_is_narrowed(star, "the value of this subquery"));
                    }
                    let wanted = expr
                        .args
                        .first()
                        .filter(|left| left.op == Op::Row)
                        .map_or(1, |row| row.args.len());
                    if table.labels.len() != wanted {
                        return Err(Refusal::new(
                            Code::Syntax,
                            span,
                            format!("this subquery has {} columns", table.labels.len()),
                        )
                        .help(format!("select exactly {wanted}")));
                    }
                }
                **query = table.query;
            }
            _ => {}
        }
        Ok(())
    }

    /// The terms of a `WHERE` or an `ON`.
    pub(super) fn condition(&mut self, terms: Vec<Expr>, clause: &str) -> Result<Vec<Expr>> {
        let mut terms: Vec<_> = terms.into_iter().flat_map(Expr::into_terms).collect();
        for term in &mut terms {
            self.expr(term)?;
            plain(term, clause)?;
        }
        Ok(terms)
    }

    fn cast(&self, ty: &mut TypeName, span: Span) -> Result<()> {
        let fields = ["", "year", "month", "day", "hour", "minute", "second", "to"];
        let plain_modifier = match ty
            .modifier
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
        {
            Some(numbers) => numbers
                .split(',')
                .all(|number| number.parse::<u32>().is_ok()),
            None => ty.modifier.split(' ').all(|field| fields.contains(&field)),
        };
        if !plain_modifier {
            return Err(unsupported(span, "this type's modifier")
                .help(format!("cast to plain `{}`", ty.name)));
        }
        let built_in = ty.schema.as_deref().is_none_or(|schema| schema == CATALOG);
        if built_in
            && functions::TYPES
                .split_whitespace()
                .any(|known| known == ty.name)
        {
            ty.schema = None;
            return Ok(());
        }
        let known = self.catalog.named_type(ty).ok_or_else(|| {
            Refusal::new(
                Code::UnknownFunction,
                span,
                format!("a query cannot cast to `{}`", ty.name),
            )
            .help("cast to one of PostgreSQL's data types, or to an enum that a listed table uses")
        })?;
        ty.schema = TypeName::from(&known).schema;
        Ok(())
    }

    fn call(&self, call: &mut Call, arguments: usize, span: Span) -> Result<()> {
        let own = call
            .schema
            .as_deref()
            .is_none_or(|schema| schema == CATALOG);
        let Some(kind) = functions::kind(&call.name).filter(|_| own) else {
            return self.waived_call(call, span);
        };
        let is_keyword = matches!(kind, Kind::Keyword | Kind::Aggregate(Aggregate::Level));
        call.schema = (!is_keyword).then(|| CATALOG.to_owned());
        let name = &call.name;
        let ordered_set = ["mode", "percentile_cont", "percentile_disc"].contains(&&**name);
        let (fits, form) = match kind {
            Kind::Rank | Kind::Neighbour => (
                call.over.is_some() && !has_aggregate_clause(call),
                "with `OVER (…)` and no other clause",
            ),
            Kind::Aggregate(_) if ordered_set => {
                let sorted = call.within_group && call.order.len() == 1 && call.over.is_none();
                (
                    sorted && arguments == usize::from(name != "mode"),
                    "with `WITHIN GROUP (ORDER BY …)`",
                )
            }
            Kind::Aggregate(Aggregate::Collector) => {
                (arguments > 0 && !call.within_group, "with its arguments")
            }
            Kind::Aggregate(family) if family != Aggregate::Level => (
                arguments + usize::from(call.star) == 1
                    && !call.within_group
                    && call.labels.is_empty(),
                "with one argument",
            ),
            Kind::Set if name == "unnest" => (arguments == 1 && is_bare(call), "with one array"),
            Kind::Aggregate(_) => (arguments > 0 && is_bare(call), "with keys of `GROUP BY`"),
            Kind::Keyword if !name.contains("time") && name != "current_date" => {
                (arguments > 0 && is_bare(call), "with its arguments")
            }
            Kind::Scalar | Kind::Keyword | Kind::Set => (
                is_bare(call),
                "with no `DISTINCT`, `FILTER`, `ORDER BY` or `OVER`",
            ),
        };
        if fits {
            return Ok(());
        }
        Err(Refusal::new(
            Code::Syntax,
            span,
            format!("`{name}` cannot be called like this"),
        )
        .help(format!("call it {form}")))
    }

    fn waived_call(&self, call: &mut Call, span: Span) -> Result<()> {
        let name = &call.name;
        let written = call
            .schema
            .iter()
            .chain([name])
            .cloned()
            .collect::<Vec<_>>()
            .join(".");
        let refusal = Refusal::new(
            Code::UnknownFunction,
            span,
            format!("the function `{written}` is not on the allowlist"),
        );
        if functions::is_never_allowed(name) {
            return Err(refusal.help("it can reach past the policy, so no waiver admits it"));
        }
        let admits = |(schema, waived): &(Option<&str>, &str)| {
            waived == name
                && (schema.is_none() || call.schema.is_none() || *schema == call.schema.as_deref())
        };
        let Some((schema, _)) = self.header.allowed_functions().find(admits) else {
            let known = suggestion(name, functions::names());
            let close = if known.starts_with("did you") {
                format!("{known}\n")
            } else {
                String::new()
            };
            return Err(refusal.help(format!(
                "{close}if it reads no table and has no effect, admit it with `-- @allow function {written}: reason`"
            )));
        };
        if functions::kind(name).is_some_and(|kind| kind != Kind::Scalar) || !is_bare(call) {
            return Err(refusal.help("a waiver admits only a plain function, under a name that no aggregate or keyword has"));
        }
        let schema = call
            .schema
            .as_deref()
            .or(schema)
            .unwrap_or_else(|| self.catalog.home_of_function(name));
        call.schema = Some(schema.to_owned());
        Ok(())
    }
}

fn has_aggregate_clause(call: &Call) -> bool {
    call.star || call.distinct || call.filter.is_some() || !call.order.is_empty()
}

fn is_bare(call: &Call) -> bool {
    !has_aggregate_clause(call) && call.over.is_none()
}

fn misplaced(found: Option<&Expr>, place: &str) -> Result<()> {
    found.map_or(Ok(()), |found| {
        Err(Refusal::new(Code::Grouping, found.span, format!("`{}` cannot stand in {place}", found.function()))
            .help("compute it in a `WITH` step and use that step's column, or filter groups with `HAVING`"))
    })
}

/// Refuses aggregates, windows and functions that return rows.
pub fn plain(expr: &Expr, place: &str) -> Result<()> {
    misplaced(
        expr.find(&|part| {
            part.aggregate().is_some() || part.is_window() || part.kind() == Some(Kind::Set)
        }),
        place,
    )
}

pub fn no_window(expr: &Expr, place: &str) -> Result<()> {
    misplaced(expr.find(&Expr::is_window), place)
}

pub fn no_aggregate(expr: &Expr, place: &str) -> Result<()> {
    misplaced(expr.find(&|part| part.aggregate().is_some()), place)
}

fn nesting(call: &Expr) -> Result<()> {
    let mut inside = call.children().into_iter();
    match call.kind() {
        _ if call.is_window() => inside.try_for_each(|part| no_window(part, "another window")),
        Some(Kind::Aggregate(_)) => inside.try_for_each(|part| plain(part, "an aggregate")),
        _ => Ok(()),
    }
}
