//! Three plain facts about a value: whether it can be NULL, only counts, or can be hashed.

use std::collections::BTreeSet;

use tallygate_spec::PgType;

use super::entities::{Entities, Role};
use super::index::Index;
use crate::plan::{ColumnId, Definition, Expr, Form, JoinKind, Op, Operator, Type};
use crate::syntax::functions::Function;

#[derive(Default)]
pub struct Values {
    never_null: BTreeSet<ColumnId>,
    indicators: BTreeSet<ColumnId>,
    unhashable: BTreeSet<ColumnId>,
}

impl Values {
    pub fn new(index: &Index, entities: &Entities) -> Self {
        let extended = index.nodes.iter().flat_map(|node| match &node.operator {
            Operator::Join {
                kind: JoinKind::Left,
                right,
                ..
            } => &right.columns[..],
            Operator::Join {
                kind: JoinKind::Full,
                ..
            } => &node.columns[..],
            _ => &[],
        });
        let extended: BTreeSet<_> = extended.collect();
        let mut values = Self::default();
        for (column, node, definition) in index.columns() {
            let parts = node.parts_of(column);
            let is_partial = entities.role(node) == Some(&Role::Partial);
            let (never_null, indicator) = match definition {
                Definition::Stored(_) => (
                    index
                        .stored(column)
                        .is_some_and(|(_, ruled)| ruled.column.not_null),
                    false,
                ),
                Definition::Figure(figure) => {
                    let is_count = figure.function() == Function::Count;
                    let keeps_ones =
                        matches!(figure.function(), Function::Min | Function::Max) || is_partial;
                    let has_rows = figure.filter().is_none()
                        && node
                            .aggregate()
                            .is_some_and(|own| own.sets.iter().all(|set| !set.is_empty()));
                    let keeps_values = has_rows
                        && matches!(
                            figure.function(),
                            Function::Sum | Function::Avg | Function::Min | Function::Max
                        );
                    (
                        is_count || (keeps_values && values.is_never_null(&figure.args[0])),
                        (is_count && is_partial)
                            || (keeps_ones
                                && figure
                                    .args
                                    .first()
                                    .is_some_and(|arg| values.is_indicator(arg))),
                    )
                }
                Definition::Generated | Definition::Window(_) => (false, false),
                Definition::Computed(_) | Definition::Key(_) | Definition::Either(_) => (
                    parts.iter().all(|part| values.is_never_null(part))
                        && node.aggregate().is_none_or(|own| own.sets.len() == 1),
                    parts.iter().all(|part| values.is_indicator(part)),
                ),
            };
            let unhashable = index
                .stored(column)
                .is_some_and(|(_, ruled)| lacks_hash(index, &ruled.column.ty))
                || parts.iter().any(|part| !values.is_hashable(index, part));
            values
                .never_null
                .extend((never_null && !extended.contains(&column)).then_some(column));
            values.indicators.extend(indicator.then_some(column));
            values.unhashable.extend(unhashable.then_some(column));
        }
        values
    }

    /// This trusts `NOT NULL`, so it may decide what is no secret, and never stand in for a count.
    pub fn is_never_null(&self, expr: &Expr) -> bool {
        let always = |arg: &Expr| self.is_never_null(arg);
        match &expr.op {
            Op::Column(column) => self.never_null.contains(column),
            Op::Form(Form::Number(_) | Form::Text(_) | Form::Bool(_) | Form::Postfix(_)) => true,
            Op::Form(
                Form::Infix("+" | "-" | "*" | "/" | "=" | "<>" | "<" | "<=" | ">" | ">=")
                | Form::Prefix("-")
                | Form::Cast(_)
                | Form::Between,
            ) => expr.args.iter().all(always),
            _ if expr.is_connective() => expr.args.iter().all(always),
            Op::Form(Form::Case {
                otherwise: true, ..
            }) => expr
                .case_places()
                .into_iter()
                .all(|place| always(&expr.args[place])),
            _ => {
                matches!(
                    expr.function(),
                    Function::Coalesce | Function::Least | Function::Greatest
                ) && expr.args.iter().any(always)
            }
        }
    }

    /// Whether it is written as nothing but ones and zeros, so that its sum is a count.
    pub fn is_indicator(&self, expr: &Expr) -> bool {
        match (expr.uncast().column(), expr.uncast().choices()) {
            (Some(column), _) => self.indicators.contains(&column),
            (_, choices) if !choices.is_empty() => {
                choices.into_iter().all(|choice| self.is_indicator(choice))
            }
            _ => {
                expr.is_null()
                    || expr
                        .number()
                        .is_some_and(|number| number == 0. || number == 1.)
            }
        }
    }

    pub fn is_hashable(&self, index: &Index, expr: &Expr) -> bool {
        let may_lack_hash = |part: &&Expr| match &part.op {
            Op::Column(column) => self.unhashable.contains(column),
            Op::Form(Form::Cast(ty)) => lacks_hash(index, &PgType::from(ty)),
            Op::Call(call) => {
                call.name.contains("to_ts")
                    || (call.function == Function::Other
                        && call
                            .schema
                            .as_deref()
                            .is_some_and(|schema| schema != "pg_catalog"))
            }
            Op::Subquery(subquery) => subquery
                .columns
                .iter()
                .any(|column| self.unhashable.contains(column)),
            _ => false,
        };
        index.type_of(expr).is_hashable() || !expr.parts().iter().any(may_lack_hash)
    }
}

fn lacks_hash(index: &Index, ty: &PgType) -> bool {
    let element = PgType(ty.element().to_owned());
    let is_foreign = element.0.contains('.')
        && !Type::from(&element).is_citext()
        && !index.catalog.schema.enums.contains_key(&element);
    is_foreign || ["money", "bit", "varbit", "tsvector", "tsquery"].contains(&&*element.0)
}
