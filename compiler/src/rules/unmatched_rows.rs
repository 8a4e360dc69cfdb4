//! Promise 3. An outer join keeps a row that finds no match, and that row belongs to nobody whose
//! rows could be scaled down. One entity can make many such rows come or go, so an approximate figure
//! may count them only where a group has at most one.
//!
//! ```sql
//! -- Accepted: an unmatched row adds nothing to `count(e.id)`, and each department has one at most.
//! SELECT d.name, count(e.id), count(*) FROM depts d LEFT JOIN emp e ON e.dept = d.name AND sick GROUP BY 1
//! -- Refused: one manager's leave would move all their staff into this count.
//! SELECT count(*) FILTER (WHERE m.id IS NULL) FROM emp e LEFT JOIN emp m ON m.id = e.manager_id AND m.sick
//! ```

use std::collections::BTreeSet;

use crate::analyze::Analysis;
use crate::analyze::uniqueness::Fact;
use crate::plan::{Aggregate, ColumnId, Definition, Expr, Form, JoinKind, Node, NodeId, Operator};
use crate::syntax::functions::Function;

/// Whether `figure` counts rows that the entity of `owners` could make come or go in numbers.
pub fn are_counted(
    analysis: &Analysis,
    aggregate: &Aggregate,
    owners: &BTreeSet<NodeId>,
    figure: &Expr,
) -> bool {
    let has_owner = |side: &Node| {
        analysis
            .entities
            .output(side)
            .sources()
            .any(|source| owners.contains(&source))
    };
    let keys = aggregate.shared_keys().filter_map(|(_, key)| key.column());
    let fixed = analysis.fixed(&aggregate.input, keys.map(Fact::Column));
    aggregate.input.nodes().into_iter().any(|node| {
        let sides = match &node.operator {
            Operator::Join {
                kind: JoinKind::Left,
                left,
                right,
                ..
            } => vec![(left, right)],
            Operator::Join {
                kind: JoinKind::Full,
                left,
                right,
                ..
            } => vec![(left, right), (right, left)],
            _ => Vec::new(),
        };
        sides.into_iter().any(|(kept, matched)| {
            has_owner(matched)
                && !has_owner(kept)
                && !fixed.fixes_row(kept)
                && !Unmatched {
                    analysis,
                    nulls: &matched.columns,
                }
                .adds_nothing(figure)
        })
    })
}

/// A row in which an outer join has made these columns NULL.
struct Unmatched<'a> {
    analysis: &'a Analysis<'a>,
    nulls: &'a [ColumnId],
}

impl Unmatched<'_> {
    fn adds_nothing(&self, figure: &Expr) -> bool {
        let is_left_out = |value: &Expr| {
            self.is_null(value) || (figure.function() == Function::Sum && self.is_zero(value))
        };
        figure.filter().is_some_and(|filter| self.fails(filter))
            || figure.args.iter().any(is_left_out)
    }

    fn behind(&self, value: &Expr) -> Option<&Expr> {
        match self.analysis.index.definition(value.column()?) {
            Definition::Computed(behind) => Some(behind),
            _ => None,
        }
    }

    fn is_null(&self, value: &Expr) -> bool {
        match value.form() {
            _ if value
                .column()
                .is_some_and(|column| self.nulls.contains(&column)) =>
            {
                true
            }
            Some(
                Form::Infix("+" | "-" | "*" | "/" | "=" | "<>" | "<" | "<=" | ">" | ">=")
                | Form::Prefix(_)
                | Form::Cast(_)
                | Form::Not,
            ) => value.args.iter().any(|arg| self.is_null(arg)),
            Some(Form::InList | Form::Between | Form::Quantified { all: false, .. }) => {
                self.is_null(&value.args[0])
            }
            Some(Form::Case {
                otherwise: false, ..
            }) => self.takes_no_branch(value),
            _ => self
                .behind(value)
                .is_some_and(|behind| self.is_null(behind)),
        }
    }

    fn is_zero(&self, value: &Expr) -> bool {
        match (value.form(), &value.args[..]) {
            (
                Some(Form::Case {
                    otherwise: true, ..
                }),
                [.., otherwise],
            ) => otherwise.number() == Some(0.) && self.takes_no_branch(value),
            (_, [first, zero]) if value.function() == Function::Coalesce => {
                zero.number() == Some(0.) && self.is_null(first)
            }
            _ => self
                .behind(value)
                .is_some_and(|behind| self.is_zero(behind)),
        }
    }

    fn takes_no_branch(&self, case: &Expr) -> bool {
        match case.form() {
            Some(Form::Case { operand: true, .. }) => self.is_null(&case.args[0]),
            _ => case.args.chunks_exact(2).all(|arm| self.fails(&arm[0])),
        }
    }

    fn fails(&self, condition: &Expr) -> bool {
        match condition.form() {
            Some(Form::And) => condition.args.iter().any(|term| self.fails(term)),
            Some(Form::Postfix("IS NOT NULL" | "IS TRUE")) => self.is_null(&condition.args[0]),
            _ => self.is_null(condition),
        }
    }
}
