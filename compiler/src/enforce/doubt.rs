//! Where something is withheld, and by which guards.

use super::Enforcer;
use crate::plan::build::{boolean, choose, group, null, number, subquery, when};
use crate::plan::{Expr, Form, Over, Rel, distinct};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

/// One bit for each guard.
pub type GuardSet = u32;

/// An integer for each row, which has the bit of each guard that withholds something there. It is
/// zero where nothing is withheld, and never NULL.
#[derive(Clone, Debug)]
pub struct Doubt {
    bits: Expr,
    /// The guards whose bits it may have.
    pub guards: GuardSet,
    /// Those of them that it may have in a row that is shown.
    pub shown: GuardSet,
}

impl Default for Doubt {
    fn default() -> Self {
        Self::none()
    }
}

impl Doubt {
    pub fn none() -> Self {
        Self::always(0)
    }

    pub fn always(guards: GuardSet) -> Self {
        Self {
            bits: number(guards),
            guards,
            shown: guards,
        }
    }

    pub fn any(doubts: impl IntoIterator<Item = Self>) -> Self {
        let doubts: Vec<_> = doubts
            .into_iter()
            .filter(|doubt| !doubt.is_none())
            .collect();
        let each = distinct(doubts.iter().map(|doubt| doubt.bits.clone()));
        Self {
            bits: union_of(&each),
            guards: doubts.iter().fold(0, |all, doubt| all | doubt.guards),
            shown: doubts.iter().fold(0, |all, doubt| all | doubt.shown),
        }
    }

    pub fn or(&self, other: &Self) -> Self {
        Self::any([self.clone(), other.clone()])
    }

    /// This doubt where it holds, and `other` elsewhere.
    pub fn otherwise(&self, other: Self) -> Self {
        match self.is_none() || other.is_none() {
            true => self.or(&other),
            false => Self {
                bits: choose(self.holds(), self.bits(), other.bits()),
                ..self.or(&other)
            },
        }
    }

    pub fn is_none(&self) -> bool {
        self.guards == 0
    }

    pub fn bits(&self) -> Expr {
        self.bits.clone()
    }

    pub fn holds(&self) -> Expr {
        if self.is_none() {
            boolean(false)
        } else {
            self.bits().infix("<>", number(0))
        }
    }

    pub fn is_clear(&self) -> Expr {
        if self.is_none() {
            boolean(true)
        } else {
            self.bits().infix("=", number(0))
        }
    }

    /// `value`, which is NULL and not even computed where this doubt holds.
    pub fn blank(&self, value: Expr) -> Expr {
        when(self.is_clear(), value)
    }

    pub fn map(self, change: impl FnOnce(Expr) -> Expr) -> Self {
        if self.is_none() {
            self
        } else {
            Self {
                bits: change(self.bits),
                ..self
            }
        }
    }

    pub fn only_where(self, condition: Expr) -> Self {
        match condition.is(&Form::Bool(false)) {
            true => Self::none(),
            false => self.map(|bits| choose(condition, bits, number(0))),
        }
    }

    /// For a doubt that may pass from a hidden row to one that is shown.
    pub fn spread(self) -> Self {
        Self {
            shown: self.guards,
            ..self
        }
    }

    /// For a doubt that holds only in hidden rows.
    pub fn unshown(self) -> Self {
        Self { shown: 0, ..self }
    }

    /// For a doubt of a row that may be absent, as on the far side of an outer join.
    pub fn or_clear(self) -> Self {
        self.map(|bits| bits.or_else(number(0)))
    }

    /// As an aggregate: whether it holds in any row of the group.
    pub fn in_any_row(self) -> Self {
        self.map(|bits| bits.through(Function::BitOr))
            .or_clear()
            .spread()
    }

    /// As a window: whether it holds in any row of the frame.
    pub fn in_any_row_of(self, over: Over) -> Self {
        self.map(|bits| bits.through(Function::BitOr).over(over))
            .or_clear()
            .spread()
    }
}

/// A balanced tree, so that many doubts do not nest deeply.
fn union_of(bits: &[Expr]) -> Expr {
    match bits {
        [] => number(0),
        [only] => only.clone(),
        _ => {
            let (first, second) = bits.split_at(bits.len() / 2);
            union_of(first).infix("|", union_of(second))
        }
    }
}

impl Enforcer<'_> {
    /// A subquery for one aggregate over all of `rel`.
    pub(super) fn total(&mut self, rel: &Rel, aggregate: Expr) -> Expr {
        let figure = self.columns.define("total", aggregate);
        let column = figure.0;
        subquery(
            SubqueryKind::Scalar,
            group(rel.clone(), Vec::new(), vec![figure]),
            vec![column],
        )
    }

    /// As a subquery: whether it holds in any row of `rel`.
    pub(super) fn anywhere(&mut self, rel: &Rel, doubt: Doubt) -> Doubt {
        doubt.in_any_row().map(|bits| self.total(rel, bits))
    }

    /// A NULL of the column's type, for a figure that nothing reads.
    pub(super) fn nothing_like(&self, value: &Expr) -> Expr {
        null().cast(&self.columns.type_of(value))
    }
}
