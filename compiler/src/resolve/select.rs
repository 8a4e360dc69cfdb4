//! Resolves one `SELECT` with its `ORDER BY` and `LIMIT`.

use super::expr::{no_aggregate, no_window, plain};
use super::scope::{self, Scope};
use super::{MOST_COLUMNS, Resolver, Table, naming, star_is_narrowed};
use crate::diagnostic::{Code, Refusal, Result};
use crate::source::Span;
use crate::syntax::functions::{self, Kind};
use crate::syntax::parse::{LARGEST_TREE, too_intricate, unsupported};
use crate::syntax::tree::build::column;
use crate::syntax::tree::{Body, Expr, Input, Item, Leaf, Names, Op, Query, Relation, Select};

impl Resolver<'_> {
    pub(super) fn select(&mut self, mut query: Query) -> Result<Table> {
        let select = query.select_mut().expect("the caller matched a SELECT");
        let mut scope = Scope::default();
        for input in &mut select.from {
            let found = self.input(input, &scope)?;
            scope.extend(found);
        }
        self.limits(&mut query)?;
        self.within(scope, |this| this.clauses(query))
    }

    pub(super) fn limits(&mut self, query: &mut Query) -> Result<()> {
        for bound in query.limit.iter_mut().chain(&mut query.offset) {
            self.expr(bound)?;
            plain(bound, "`LIMIT` or `OFFSET`")?;
        }
        Ok(())
    }

    /// Everything after `FROM`, whose scope is the innermost one.
    pub(super) fn clauses(&mut self, mut query: Query) -> Result<Table> {
        let Body::Select(select) = &mut query.body else {
            unreachable!("the caller made a SELECT")
        };
        let (labels, narrowed) = self.items(select)?;
        select.filter = self.condition(std::mem::take(&mut select.filter), "`WHERE`")?;
        let outputs = Outputs {
            labels: &labels,
            items: &select.items,
        };
        // One written key must come out as one expression, in however many sets it stands.
        let mut keys: Vec<(Expr, Expr)> = Vec::new();
        for key in select.group.iter_mut().flatten() {
            let written = key.clone();
            match keys.iter().find(|(before, _)| *before == written) {
                Some((_, resolved)) => self.copy(resolved, key)?,
                None => {
                    self.key(key, &outputs, narrowed, true)?;
                    no_aggregate(key, "`GROUP BY`").and(no_window(key, "`GROUP BY`"))?;
                    keys.push((written, key.clone()));
                }
            }
        }
        select.having = std::mem::take(&mut select.having)
            .into_iter()
            .flat_map(Expr::into_terms)
            .collect();
        for term in &mut select.having {
            let scope = self.scopes.last().expect("the scope of this SELECT");
            let is_output = |part: &Expr| matches!(&part.op, Op::Column(parts) if parts.len() == 1 && labels.contains(&parts[0]) && !scope.has(&parts[0]));
            let names_output = term.find(&is_output).is_some();
            self.expr(term).map_err(|refusal| match names_output {
                true => refusal.help("`HAVING` cannot use an output's name. Repeat its expression"),
                false => refusal,
            })?;
            no_window(term, "`HAVING`")?;
            if let Some(rows) = term.find(&returns_rows) {
                plain(rows, "`HAVING`")?;
            }
        }
        for key in select
            .distinct_on
            .iter_mut()
            .chain(query.order.iter_mut().map(|sort| &mut sort.expr))
        {
            self.key(key, &outputs, narrowed, false)?;
        }
        // Printed, a constant would be read as a position.
        query.order.retain(|sort| !sort.expr.is_literal());
        if let Some(constant) = select.distinct_on.iter().find(|key| key.is_literal()) {
            return Err(unsupported(constant.span, "`DISTINCT ON` a constant").help("leave it out"));
        }
        let distinct = std::mem::take(&mut select.distinct);
        let mut query = self.split_grouping(query)?;
        self.lift_set_function(&mut query)?;
        if distinct {
            if let Some(star) = narrowed {
                return Err(star_is_narrowed(star, "`DISTINCT`"));
            }
            query = self.distinct(query)?;
        }
        Ok(Table {
            query,
            labels,
            narrowed,
        })
    }

    /// Expands stars, and gives each item a name that no other has. Returns the labels.
    fn items(&mut self, select: &mut Select) -> Result<(Vec<String>, Option<Span>)> {
        let (mut outputs, mut narrowed) = (Vec::new(), None);
        for Item { mut expr, name } in std::mem::take(&mut select.items) {
            let span = expr.span;
            if let Op::Star(qualifier) = &expr.op {
                let scope = self.scopes.last().expect("the scope of this SELECT");
                let (columns, entries) = match qualifier.is_empty() {
                    true => (&scope.columns, &scope.entries[..]),
                    false => self
                        .entry(qualifier, span)
                        .map(|entry| (&entry.columns, std::slice::from_ref(entry)))?,
                };
                narrowed = narrowed.or(entries.iter().find_map(|entry| entry.narrowed));
                for column in columns {
                    match column.hidden {
                        true => narrowed = Some(span),
                        false => outputs.push((column.label.clone(), scope::placed(column, span))),
                    }
                }
            } else {
                let label = if name.is_empty() {
                    naming::label(&expr)
                } else {
                    name
                };
                self.expr(&mut expr)?;
                outputs.push((label, expr));
            }
            if outputs.len() > MOST_COLUMNS {
                return Err(Refusal::new(
                    Code::TooLarge,
                    span,
                    format!("more than {MOST_COLUMNS} columns"),
                )
                .help("select fewer"));
            }
        }
        let mut names = Names::default();
        let mut labels = Vec::new();
        for (label, expr) in outputs {
            select.items.push(Item {
                expr,
                name: names.fresh(&label),
            });
            labels.push(label);
        }
        Ok((labels, narrowed))
    }

    /// A key of `GROUP BY`, `ORDER BY` or `DISTINCT ON`, which may be an output's position or name.
    /// Where a name is both an input and an output, `GROUP BY` takes the input and the others the output.
    fn key(
        &mut self,
        key: &mut Expr,
        outputs: &Outputs,
        narrowed: Option<Span>,
        inputs_first: bool,
    ) -> Result<()> {
        let span = key.span;
        let output = match &key.op {
            Op::Number(digits) => {
                if let Some(star) = narrowed {
                    return Err(star_is_narrowed(star, "counting positions"));
                }
                let position = digits
                    .parse::<usize>()
                    .ok()
                    .and_then(|position| position.checked_sub(1));
                Some(
                    position
                        .and_then(|index| outputs.items.get(index))
                        .ok_or_else(|| {
                            Refusal::new(
                                Code::UnknownColumn,
                                span,
                                format!("there is no output column {digits}"),
                            )
                            .help(format!("give a position from 1 to {}", outputs.items.len()))
                        })?,
                )
            }
            Op::Column(parts) if parts.len() == 1 => {
                let is_input = self.scopes.last().is_some_and(|scope| scope.has(&parts[0]));
                if inputs_first && is_input {
                    None
                } else {
                    outputs.named(&parts[0], span)?
                }
            }
            _ if key.is_literal() => {
                return Err(Refusal::new(
                    Code::Syntax,
                    span,
                    "a constant cannot be grouped or sorted by",
                )
                .help("name a column, in double quotes if it needs them"));
            }
            _ => None,
        };
        match output {
            Some(item) => self.copy(&item.expr, key)?,
            None => self.expr(key)?,
        }
        Ok(())
    }

    /// Copies of copies could double a query's size at each level.
    fn copy(&mut self, from: &Expr, to: &mut Expr) -> Result<()> {
        from.visit(&mut |_| self.copied += 1);
        if self.copied > LARGEST_TREE {
            return Err(too_intricate(to.span));
        }
        to.clone_from(from);
        Ok(())
    }

    /// Moves `unnest(…)` and its like from the list into `FROM`, where their rows can be seen.
    pub(super) fn lift_set_function(&mut self, query: &mut Query) -> Result<()> {
        let Body::Select(select) = &mut query.body else {
            return Ok(());
        };
        let mut places: Vec<&mut Expr> =
            select.items.iter_mut().map(|item| &mut item.expr).collect();
        places.extend(
            select
                .group
                .iter_mut()
                .flatten()
                .chain(&mut select.distinct_on),
        );
        places.extend(query.order.iter_mut().map(|sort| &mut sort.expr));
        let Some(call) = places
            .iter()
            .find_map(|place| place.find(&returns_rows))
            .cloned()
        else {
            return Ok(());
        };
        let (name, span) = (call.function().to_owned(), call.span);
        let alias = self.names.fresh(&name);
        for place in &mut places {
            place.rewrite(&mut |part| {
                let same = *part == call;
                if same {
                    *part = column(&alias, &name).at(part.span);
                }
                same || matches!(part.op, Op::Subquery(..))
            });
        }
        // PostgreSQL computes these before it multiplies the rows, or in step with the function.
        let earlier = |part: &Expr| returns_rows(part) || part.is_window();
        let tangled = places
            .iter()
            .map(|place| &**place)
            .chain(&call.args)
            .any(|place| place.find(&earlier).is_some());
        if tangled || functions::named_columns(&name).len() > 1 {
            return Err(
                unsupported(span, &format!("`{name}` at this place")).help(format!(
                    "move it into `FROM`: `CROSS JOIN LATERAL {name}(…) AS t`"
                )),
            );
        }
        let relation = Relation::Function {
            call,
            ordinality: false,
        };
        select.from.push(Input::Leaf(Leaf {
            relation,
            alias,
            columns: vec![name],
            span,
        }));
        Ok(())
    }
}

fn returns_rows(expr: &Expr) -> bool {
    expr.kind() == Some(Kind::Set)
}

struct Outputs<'s> {
    labels: &'s [String],
    items: &'s [Item],
}

impl Outputs<'_> {
    fn named(&self, label: &str, span: Span) -> Result<Option<&Item>> {
        let mut found = self
            .labels
            .iter()
            .zip(self.items)
            .filter(|(own, _)| *own == label)
            .map(|(_, item)| item);
        let first = found.next();
        if found.any(|other| Some(&other.expr) != first.map(|item| &item.expr)) {
            return Err(Refusal::new(
                Code::Ambiguous,
                span,
                format!("more than one output column is named `{label}`"),
            )
            .help("give each a name of its own with `AS`"));
        }
        Ok(first)
    }
}
