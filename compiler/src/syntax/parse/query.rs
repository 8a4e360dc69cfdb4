//! Lowers queries and their clauses.
//!
//! sqlparser's structs are taken apart field by field, so that a clause added in a later version
//! stops the build instead of being dropped in silence.

use sqlparser::ast;

use super::{Lowering, not_a_read, unsupported};
use crate::diagnostic::{Code, Refusal, Result};
use crate::syntax::tree::build::{node, number};
use crate::syntax::tree::{Body, Cte, Expr, Item, Op, Query, Select, Set, SetOp, Sort};

const MOST_GROUPING_SETS: usize = 64;

impl<'a> Lowering<'a> {
    pub(super) fn query(&mut self, query: &'a ast::Query) -> Result<Query> {
        let outer_windows = std::mem::take(&mut self.windows);
        let lowered = self.deeper(|this| this.clauses(query));
        self.windows = outer_windows;
        lowered
    }

    fn clauses(&mut self, query: &'a ast::Query) -> Result<Query> {
        let ast::Query {
            with,
            body,
            order_by,
            limit_clause,
            fetch,
            locks,
            for_clause,
            settings,
            format_clause,
            pipe_operators,
        } = query;
        if !locks.is_empty() {
            return Err(not_a_read(self.near, "a lock"));
        }
        let foreign = for_clause.is_some() || settings.is_some() || format_clause.is_some();
        self.refuse_if(
            foreign || !pipe_operators.is_empty(),
            "a clause of this query",
        )?;
        let with = with
            .as_ref()
            .map(|with| self.with(with))
            .transpose()?
            .unwrap_or_default();
        let mut lowered = self.body(body)?;
        let sorted = order_by.is_some() || limit_clause.is_some() || fetch.is_some();
        let twice = (sorted && (lowered.is_limited() || !lowered.order.is_empty()))
            || (!with.is_empty() && !lowered.with.is_empty());
        self.refuse_if(
            twice,
            "a query with clauses both inside and outside its parentheses",
        )?;
        lowered.with.extend(with);
        match order_by {
            Some(ast::OrderBy {
                kind: ast::OrderByKind::Expressions(sorts),
                interpolate: None,
            }) => {
                lowered.order = self.sorts(sorts)?;
            }
            other => self.refuse_if(other.is_some(), "this `ORDER BY`")?,
        }
        match limit_clause {
            Some(ast::LimitClause::LimitOffset {
                limit,
                offset,
                limit_by,
            }) if limit_by.is_empty() => {
                lowered.limit = self.maybe(limit.as_ref())?;
                lowered.offset = self.maybe(offset.as_ref().map(|offset| &offset.value))?;
            }
            other => self.refuse_if(other.is_some(), "this `LIMIT`")?,
        }
        if let Some(ast::Fetch {
            with_ties,
            percent,
            quantity,
        }) = fetch
        {
            self.refuse_if(*percent || lowered.limit.is_some(), "this `FETCH`")?;
            lowered.limit = Some(self.maybe(quantity.as_ref())?.unwrap_or_else(|| number(1)));
            lowered.with_ties = *with_ties;
        }
        Ok(lowered)
    }

    fn with(&mut self, with: &'a ast::With) -> Result<Vec<Cte>> {
        let span = self.see(with.with_token.0.span);
        if with.recursive {
            return Err(unsupported(span, "`WITH RECURSIVE`").help(
                "use `generate_series` for a sequence, or put the recursion in a view that the policy lists",
            ));
        }
        let mut ctes = Vec::new();
        for ast::Cte {
            alias,
            query,
            from,
            materialized,
            closing_paren_token: _,
        } in &with.cte_tables
        {
            let (name, columns) = self.alias(Some(alias))?;
            let span = self.see(alias.name.span);
            self.refuse_if(from.is_some(), "this `WITH`")?;
            let materialized = materialized.map(|how| how == ast::CteAsMaterialized::Materialized);
            ctes.push(Cte {
                name,
                columns,
                materialized,
                query: self.query(query)?,
                span,
            });
        }
        Ok(ctes)
    }

    fn body(&mut self, body: &'a ast::SetExpr) -> Result<Query> {
        use ast::SetExpr as S;
        match body {
            S::Select(select) => Ok(self.select(select)?.into()),
            S::Query(query) => self.query(query),
            S::Values(values) => {
                let rows = values.rows.iter().map(|row| self.exprs(&row.content));
                Ok(Body::Values(rows.collect::<Result<_>>()?).into())
            }
            S::SetOperation {
                left,
                op,
                set_quantifier,
                right,
            } => self.deeper(|this| {
                use ast::SetOperator::{Except, Intersect, Union};
                use ast::SetQuantifier as Q;
                let (left, right) = (this.body(left)?, this.body(right)?);
                let op = match (op, set_quantifier) {
                    (Union, Q::All) => SetOp::UnionAll,
                    (Union, Q::None | Q::Distinct) => SetOp::Union,
                    (Intersect, Q::None | Q::Distinct) => SetOp::Intersect,
                    (Except, Q::None | Q::Distinct) => SetOp::Except,
                    _ => return Err(unsupported(this.near, &format!("`{op} {set_quantifier}`"))),
                };
                Ok(Body::Set(Box::new(Set { op, left, right })).into())
            }),
            S::Table(_) => Err(unsupported(self.near, "`TABLE`").help("write `SELECT … FROM`")),
            S::Insert(_) | S::Update(_) | S::Delete(_) | S::Merge(_) => {
                Err(not_a_read(self.near, "a write"))
            }
        }
    }

    fn select(&mut self, select: &'a ast::Select) -> Result<Select> {
        let ast::Select {
            select_token,
            optimizer_hints: _,
            distinct,
            select_modifiers,
            top,
            top_before_distinct: _,
            projection,
            exclude,
            into,
            from,
            lateral_views,
            prewhere,
            selection,
            connect_by,
            group_by,
            cluster_by,
            distribute_by,
            sort_by,
            having,
            named_window,
            qualify,
            window_before_qualify: _,
            value_table_mode,
            flavor,
        } = select;
        let span = self.see(select_token.0.span);
        if into.is_some() {
            return Err(not_a_read(span, "`INTO`"));
        }
        let foreign = [
            select_modifiers.is_some(),
            top.is_some(),
            exclude.is_some(),
            prewhere.is_some(),
            qualify.is_some(),
            value_table_mode.is_some(),
            !lateral_views.is_empty(),
            !connect_by.is_empty(),
            !cluster_by.is_empty(),
            !distribute_by.is_empty(),
            !sort_by.is_empty(),
            *flavor != ast::SelectFlavor::Standard,
        ];
        self.refuse_if(foreign.contains(&true), "a clause that is not PostgreSQL's")?;
        self.windows = named_window.iter().collect();
        Ok(Select {
            distinct: matches!(distinct, Some(ast::Distinct::Distinct)),
            distinct_on: match distinct {
                Some(ast::Distinct::On(exprs)) => self.exprs(exprs)?,
                _ => Vec::new(),
            },
            items: projection
                .iter()
                .map(|item| self.item(item))
                .collect::<Result<_>>()?,
            from: from
                .iter()
                .map(|input| self.input(input))
                .collect::<Result<_>>()?,
            filter: self.terms(selection.as_ref())?,
            group: self.grouping_sets(group_by)?,
            having: self.terms(having.as_ref())?,
            span,
        })
    }

    fn item(&mut self, item: &'a ast::SelectItem) -> Result<Item> {
        use ast::SelectItem as I;
        let (qualifier, options) = match item {
            I::UnnamedExpr(expr) => {
                return Ok(Item {
                    expr: self.expr(expr)?,
                    name: String::new(),
                });
            }
            I::ExprWithAlias { expr, alias } => {
                return Ok(Item {
                    expr: self.expr(expr)?,
                    name: self.name(alias)?,
                });
            }
            I::Wildcard(options) => (Default::default(), options),
            I::QualifiedWildcard(
                ast::SelectItemQualifiedWildcardKind::ObjectName(name),
                options,
            ) => (self.object(name)?, options),
            _ => return Err(unsupported(self.near, "this output column")),
        };
        let span = qualifier.1.to(self.see(options.wildcard_token.0.span));
        self.refuse_if(
            *options != ast::WildcardAdditionalOptions::default(),
            "an option of `*`",
        )?;
        Ok(Item {
            expr: node(Op::Star(qualifier.0), []).at(span),
            name: String::new(),
        })
    }

    /// Multiplies out `ROLLUP`, `CUBE` and `GROUPING SETS`.
    fn grouping_sets(&mut self, group_by: &'a ast::GroupByExpr) -> Result<Vec<Vec<Expr>>> {
        let elements = match group_by {
            ast::GroupByExpr::Expressions(elements, modifiers) if modifiers.is_empty() => elements,
            _ => {
                return Err(
                    unsupported(self.near, "this `GROUP BY`").help("list the columns to group by")
                );
            }
        };
        let mut sets = vec![Vec::new(); usize::from(!elements.is_empty())];
        for element in elements {
            let choices = match element {
                ast::Expr::GroupingSets(units) => self.units(units)?,
                ast::Expr::Rollup(units) => {
                    let units = self.units(units)?;
                    self.few_enough(units.len())?;
                    (0..=units.len())
                        .rev()
                        .map(|kept| units[..kept].concat())
                        .collect()
                }
                ast::Expr::Cube(units) => {
                    for unit in self.units(units)? {
                        sets = self.product(sets, &[unit, Vec::new()])?;
                    }
                    continue;
                }
                ast::Expr::Tuple(exprs) => vec![self.exprs(exprs)?],
                expr => vec![vec![self.expr(expr)?]],
            };
            sets = self.product(sets, &choices)?;
        }
        Ok(sets)
    }

    fn units(&mut self, units: &'a [Vec<ast::Expr>]) -> Result<Vec<Vec<Expr>>> {
        units.iter().map(|unit| self.exprs(unit)).collect()
    }

    fn product(&self, mut sets: Vec<Vec<Expr>>, choices: &[Vec<Expr>]) -> Result<Vec<Vec<Expr>>> {
        if let [only] = choices {
            sets.iter_mut().for_each(|set| set.extend_from_slice(only));
            return Ok(sets);
        }
        self.few_enough(sets.len() * choices.len())?;
        let extended = sets
            .iter()
            .flat_map(|set| choices.iter().map(|choice| [&set[..], choice].concat()));
        Ok(extended.collect())
    }

    fn few_enough(&self, sets: usize) -> Result<()> {
        // The guards may add a set of their own.
        if sets <= MOST_GROUPING_SETS + usize::from(self.room > super::NESTING) {
            return Ok(());
        }
        Err(Refusal::new(
            Code::TooLarge,
            self.near,
            format!("more than {MOST_GROUPING_SETS} grouping sets"),
        )
        .help("name only the sets that are needed, in `GROUPING SETS`"))
    }

    pub(super) fn sorts(&mut self, sorts: &'a [ast::OrderByExpr]) -> Result<Vec<Sort>> {
        let mut lowered = Vec::new();
        for ast::OrderByExpr {
            expr,
            options,
            with_fill,
        } in sorts
        {
            let expr = self.expr(expr)?;
            let using = matches!(options.sort, Some(ast::OrderBySort::Using(_)));
            self.refuse_if(using || with_fill.is_some(), "this sort order")?;
            let descending = matches!(options.sort, Some(ast::OrderBySort::Desc));
            lowered.push(Sort {
                expr,
                descending,
                nulls_first: options.nulls_first,
            });
        }
        Ok(lowered)
    }
}
