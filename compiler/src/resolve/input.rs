//! Resolves `FROM`.

use super::scope::{self, Column, Entry, Scope};
use super::{Resolver, introspection, star_is_narrowed};
use crate::diagnostic::{Code, Refusal, Result, suggestion};
use crate::input::policy::Listed;
use crate::source::Span;
use crate::syntax::functions::{self, Kind};
use crate::syntax::parse::unsupported;
use crate::syntax::tree::build::{boolean, column, infix, keyword};
use crate::syntax::tree::{Expr, Input, Join, JoinKind, Leaf, Names, Relation};

impl<'a> Resolver<'a> {
    /// Resolves an input in place. `before` is what a lateral one may see of this `FROM`.
    pub(super) fn input(&mut self, input: &mut Input, before: &Scope) -> Result<Scope> {
        match input {
            Input::Leaf(leaf) => {
                let entry = self.leaf(leaf, before)?;
                Ok(Scope {
                    columns: entry.columns.clone(),
                    entries: vec![entry],
                })
            }
            Input::Join(join) => self.join(join, before),
        }
    }

    pub(super) fn within<T>(
        &mut self,
        scope: Scope,
        resolve: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.scopes.push(scope);
        let resolved = resolve(self);
        self.scopes.pop();
        resolved
    }

    fn join(&mut self, join: &mut Join, before: &Scope) -> Result<Scope> {
        let mut left = self.input(&mut join.left, before)?;
        let mut seen = before.clone();
        seen.extend(left.clone());
        let mut right = self.input(&mut join.right, &seen)?;
        let mut using = std::mem::take(&mut join.using);
        if std::mem::take(&mut join.natural) {
            if let Some(star) = left
                .entries
                .iter()
                .chain(&right.entries)
                .find_map(|entry| entry.narrowed)
            {
                return Err(star_is_narrowed(star, "`NATURAL JOIN`"));
            }
            let span = join.right.leaves()[0].span;
            let shared = left
                .columns
                .iter()
                .filter(|column| right.has(&column.label));
            using = shared.map(|column| (column.label.clone(), span)).collect();
        }
        let mut scope = Scope::default();
        let mut equalities = Vec::new();
        for (label, span) in using {
            let take = |side: &mut Scope| -> Result<Expr> {
                let found = scope::pick(&side.columns, &label, span)?;
                let found = scope::placed(
                    found.ok_or_else(|| scope::unknown(&label, &label, &side.columns, span))?,
                    span,
                );
                side.columns.retain(|column| column.label != label);
                Ok(found)
            };
            let (a, b) = (take(&mut left)?, take(&mut right)?);
            equalities.push(infix(a.clone(), "=", b.clone()));
            let expr = match join.kind {
                JoinKind::Inner | JoinKind::Left => a,
                JoinKind::Right => b,
                JoinKind::Full => keyword("coalesce", [a, b]),
            };
            scope.columns.push(Column {
                label,
                expr,
                hidden: false,
            });
        }
        scope.extend(left);
        scope.extend(right);
        join.on = self.within(scope.clone(), |this| {
            this.condition(std::mem::take(&mut join.on), "`ON`")
        })?;
        equalities.iter().try_for_each(|equality| {
            super::refuse_overloads(equality.operators(), equality.span, self.catalog)
        })?;
        join.on.extend(equalities);
        if join.on.is_empty() && join.kind != JoinKind::Inner {
            join.on.push(boolean(true));
        }
        Ok(scope)
    }

    fn leaf(&mut self, leaf: &mut Leaf, before: &Scope) -> Result<Entry> {
        let written = std::mem::take(&mut leaf.columns);
        let mut entry = Entry {
            label: leaf.alias.clone(),
            ..Entry::default()
        };
        let mut hidden = Vec::new();
        let (own_name, mut columns) = match &mut leaf.relation {
            Relation::Named(parts) => {
                let own_name = parts.last().cloned().unwrap_or_default();
                let cte = self
                    .visible
                    .iter()
                    .rev()
                    .find(|cte| std::slice::from_ref(&cte.label) == &parts[..]);
                let same = |name: &str| (name.to_owned(), name.to_owned());
                let columns = if let Some(cte) = cte {
                    *parts = vec![cte.name.clone()];
                    entry.narrowed = cte.narrowed;
                    cte.columns.clone()
                } else if let Some(view) = introspection::view(parts) {
                    view.columns().map(same).collect()
                } else {
                    let Listed { table, columns, .. } = self.table(parts, leaf.span)?;
                    if !written.is_empty() {
                        return Err(unsupported(
                            leaf.span,
                            "renaming a table's columns by position",
                        )
                        .help("rename them in the `SELECT` list"));
                    }
                    *parts = vec![table.name.schema.clone(), table.name.name.clone()];
                    entry.schema = leaf.alias.is_empty().then(|| table.name.schema.clone());
                    entry.primary_key.clone_from(&table.primary_key);
                    hidden = columns.iter().map(|ruled| ruled.rules.hidden).collect();
                    table
                        .columns
                        .iter()
                        .map(|column| same(&column.name))
                        .collect()
                };
                (own_name, columns)
            }
            Relation::Derived { query, lateral } => {
                let seen = if *lateral {
                    before.clone()
                } else {
                    Scope::default()
                };
                let table = self.within(seen, |this| this.query((**query).clone()))?;
                entry.narrowed = table.narrowed;
                let columns = table.columns();
                **query = table.query;
                ("subquery".to_owned(), columns)
            }
            Relation::Function { call, ordinality } => {
                self.within(before.clone(), |this| this.set_function(call))?;
                let function = call.function().to_owned();
                let mut labels: Vec<_> = functions::named_columns(&function)
                    .iter()
                    .map(|name| (*name).to_owned())
                    .collect();
                if labels.is_empty() {
                    labels.push(if leaf.alias.is_empty() {
                        function.clone()
                    } else {
                        leaf.alias.clone()
                    });
                }
                entry.scalar = labels.len() == 1 && !*ordinality;
                labels.extend(ordinality.then(|| "ordinality".to_owned()));
                let mut names = Names::default();
                leaf.columns = labels.iter().map(|label| names.fresh(label)).collect();
                (
                    function,
                    labels.into_iter().zip(leaf.columns.clone()).collect(),
                )
            }
        };
        scope::rename(
            columns.iter_mut().map(|(label, _)| label),
            &written,
            entry.narrowed,
            leaf.span,
        )?;
        if entry.label.is_empty() {
            entry.label = own_name;
        }
        entry.alias = self.names.fresh(&entry.label);
        leaf.alias.clone_from(&entry.alias);
        for (index, (label, name)) in columns.into_iter().enumerate() {
            entry.columns.push(Column {
                label,
                expr: column(&entry.alias, &name),
                hidden: hidden.get(index) == Some(&true),
            });
        }
        Ok(entry)
    }

    fn set_function(&mut self, call: &mut Expr) -> Result<()> {
        self.expr(call)?;
        if call.kind() != Some(Kind::Set) {
            return Err(unsupported(call.span, "this function in `FROM`")
                .help("call it in a `SELECT` list"));
        }
        call.args
            .iter()
            .try_for_each(|arg| super::expr::plain(arg, "the arguments of a function in `FROM`"))
    }

    fn table(&self, parts: &[String], span: Span) -> Result<&'a Listed<'a>> {
        let catalog = self.catalog;
        let found = match parts {
            [name] => catalog
                .policy
                .search_path
                .iter()
                .find_map(|schema| catalog.table(&[schema.clone(), name.clone()])),
            _ => catalog.table(parts),
        };
        let written = parts.join(".");
        found.ok_or_else(|| {
            let on_path = |schema: &String| catalog.policy.search_path.contains(schema);
            let known: Vec<_> = catalog.tables.keys().map(|table| if on_path(&table.schema) { table.name.clone() } else { table.to_string() }).collect();
            let known = suggestion(&written, known.iter().chain(self.visible.iter().map(|cte| &cte.label)).map(String::as_str));
            let next = match catalog.policy.might_list(&written) {
                true => "a glob in the policy matches this name, so if the table is new, run `tallygate prepare`",
                false => "to add a table, list it in queries/policy.toml and run `tallygate prepare`",
            };
            Refusal::new(Code::UnknownTable, span, format!("the policy lists no table `{written}`")).help(format!("{known}\n{next}"))
        })
    }
}
