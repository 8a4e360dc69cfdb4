//! Lowers `FROM`.

use sqlparser::ast;

use super::{Lowering, too_deep, unsupported};
use crate::diagnostic::Result;
use crate::syntax::tree::build::keyword;
use crate::syntax::tree::{Input, Join, JoinKind, Leaf, Relation};

impl<'a> Lowering<'a> {
    pub(super) fn input(&mut self, input: &'a ast::TableWithJoins) -> Result<Input> {
        let mut left = self.factor(&input.relation)?;
        if input.joins.len() > self.room {
            return Err(too_deep(self.near));
        }
        for ast::Join {
            relation,
            global,
            join_operator,
        } in &input.joins
        {
            use ast::JoinOperator as J;
            let right = self.factor(relation)?;
            let (kind, constraint) = match join_operator {
                J::Join(on) | J::Inner(on) | J::CrossJoin(on) if !global => (JoinKind::Inner, on),
                J::Left(on) | J::LeftOuter(on) => (JoinKind::Left, on),
                J::Right(on) | J::RightOuter(on) => (JoinKind::Right, on),
                J::FullOuter(on) => (JoinKind::Full, on),
                _ => return Err(unsupported(self.near, "this kind of join")),
            };
            let mut join = Join {
                kind,
                left,
                right,
                on: Vec::new(),
                using: Vec::new(),
                natural: false,
            };
            match constraint {
                ast::JoinConstraint::On(condition) => join.on = self.terms(Some(condition))?,
                ast::JoinConstraint::Natural => join.natural = true,
                ast::JoinConstraint::Using(names) => {
                    for name in names {
                        let (parts, span) = self.object(name)?;
                        join.using.push((parts.join("."), span));
                    }
                }
                ast::JoinConstraint::None if matches!(join_operator, J::CrossJoin(_)) => {}
                _ => {
                    return Err(unsupported(self.near, "a join without a condition")
                        .help("add `ON …` or `USING (…)`, or write `CROSS JOIN`"));
                }
            }
            left = Input::Join(Box::new(join));
        }
        Ok(left)
    }

    fn factor(&mut self, factor: &'a ast::TableFactor) -> Result<Input> {
        use ast::TableFactor as F;
        let (relation, span, alias) = match factor {
            F::Table {
                name,
                alias,
                args,
                with_hints,
                version: None,
                with_ordinality,
                partitions,
                json_path: None,
                sample: None,
                index_directives,
                inheritance: None,
            } if with_hints.is_empty() && partitions.is_empty() && index_directives.is_empty() => {
                match args {
                    None => {
                        let (parts, span) = self.object(name)?;
                        (Relation::Named(parts), span, alias)
                    }
                    Some(ast::TableFunctionArgs { args, settings }) => {
                        self.refuse_if(settings.is_some(), "`SETTINGS`")?;
                        let call = self.plain_call(name, args)?;
                        (
                            Relation::Function {
                                call,
                                ordinality: *with_ordinality,
                            },
                            self.near,
                            alias,
                        )
                    }
                }
            }
            F::Function {
                lateral: _,
                name,
                args,
                with_ordinality,
                alias,
            } => {
                let call = self.plain_call(name, args)?;
                (
                    Relation::Function {
                        call,
                        ordinality: *with_ordinality,
                    },
                    self.near,
                    alias,
                )
            }
            F::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_offset_alias: None,
                with_ordinality,
            } => {
                let call = keyword("unnest", self.exprs(array_exprs)?);
                (
                    Relation::Function {
                        call,
                        ordinality: *with_ordinality,
                    },
                    self.near,
                    alias,
                )
            }
            F::Derived {
                lateral,
                subquery,
                alias,
                sample: None,
            } => {
                let query = Box::new(self.query(subquery)?);
                let span = query.select().map_or(self.near, |select| select.span);
                (
                    Relation::Derived {
                        query,
                        lateral: *lateral,
                    },
                    span,
                    alias,
                )
            }
            F::NestedJoin {
                table_with_joins,
                alias: None,
            } => {
                return self.deeper(|this| this.input(table_with_joins));
            }
            F::Table { name, .. } => {
                return Err(unsupported(self.object(name)?.1, "an option of this table"));
            }
            _ => return Err(unsupported(self.near, "an entry of this `FROM`")),
        };
        let (alias, columns) = self.alias(alias.as_ref())?;
        Ok(Input::Leaf(Leaf {
            relation,
            alias,
            columns,
            span,
        }))
    }

    pub(super) fn alias(
        &mut self,
        alias: Option<&ast::TableAlias>,
    ) -> Result<(String, Vec<String>)> {
        let Some(ast::TableAlias {
            explicit: _,
            name,
            columns,
            at,
        }) = alias
        else {
            return Ok(Default::default());
        };
        let name = self.name(name)?;
        let typed = columns.iter().any(|column| column.data_type.is_some());
        self.refuse_if(typed || at.is_some(), "a column definition list")?;
        Ok((
            name,
            self.path(columns.iter().map(|column| &column.name))?.0,
        ))
    }
}
