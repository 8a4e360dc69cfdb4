//! The expressions of a plan.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::{ColumnId, Rel};
use crate::source::Span;
use crate::syntax::functions::{Aggregate, Function, Kind};
pub use crate::syntax::tree::Op as Form;
use crate::syntax::tree::{ARITHMETIC, SubqueryKind};

#[derive(Clone, Debug, PartialEq)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    Column(ColumnId),
    /// A literal, a parameter, an operator, a cast or a `CASE`, just as the syntax has it.
    Form(Form),
    Call(Box<Call>),
    /// The arguments are what stands before `IN`, `ANY` or `ALL`.
    Subquery(Subquery),
    Intrinsic(Intrinsic),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub function: Function,
    pub kind: Kind,
    pub schema: Option<String>,
    pub name: String,
    /// The names of the last arguments, as in `months => 1`.
    pub labels: Vec<String>,
    pub distinct: bool,
    pub order: Vec<Sort>,
    pub within_group: bool,
    pub filter: Option<Expr>,
    pub over: Option<Over>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Over {
    pub partition: Vec<Expr>,
    pub order: Vec<Sort>,
    /// `ROWS`, `RANGE` or `GROUPS`, and the offset and words of the frame's start and of its end.
    pub frame: Option<(&'static str, [FrameEdge; 2])>,
}

pub type FrameEdge = (Option<Expr>, &'static str);

#[derive(Clone, Debug, PartialEq)]
pub struct Sort {
    pub expr: Expr,
    pub descending: bool,
    pub nulls_first: Option<bool>,
}

#[derive(Clone, Debug)]
pub struct Subquery {
    pub kind: SubqueryKind,
    pub rel: Rel,
    /// What it selects. `EXISTS` selects nothing.
    pub columns: Vec<ColumnId>,
}

/// What guards compute and each database spells in its own way.
#[derive(Clone, Debug, PartialEq)]
pub enum Intrinsic {
    /// One of 64 bits, picked by a value. Equal values pick the same.
    EntityBit,
    /// How many of 64 bits are set.
    BitsSet,
    /// One integer for all its arguments, which may be NULL. Equal arguments give the same.
    Hash,
    /// An integer that scatters arguments of any type. Equal arguments need not give the same.
    Scatter,
    /// A set that holds one hash. `bit_or` unites such sets.
    SetOfOne,
    /// True if the hash that is its first argument is in the set that is its second, and seldom otherwise.
    MayBeInSet,
    /// A fresh, unguessable number between -1 and 1, with a triangular distribution.
    Noise,
}

impl PartialEq for Subquery {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.rel, &other.rel)
            && (self.kind, &self.columns) == (other.kind, &other.columns)
    }
}

/// Writes one accessor for shared references and one for mutable ones.
macro_rules! children {
    ($name:ident, $iter:ident $(, $mut:tt)?) => {
        /// The expressions directly inside this one, those in a subquery aside.
        pub fn $name(&$($mut)? self) -> Vec<&$($mut)? Expr> {
            let mut all: Vec<_> = self.args.$iter().collect();
            if let Op::Call(call) = &$($mut)? self.op {
                let call = &$($mut)? **call;
                all.extend(call.order.$iter().map(|sort| &$($mut)? sort.expr));
                all.extend(call.filter.$iter());
                if let Some(over) = &$($mut)? call.over {
                    all.extend(over.partition.$iter());
                    all.extend(over.order.$iter().map(|sort| &$($mut)? sort.expr));
                    let edges = over.frame.$iter().flat_map(|(_, edges)| edges);
                    all.extend(edges.flat_map(|(offset, _)| offset));
                }
            }
            all
        }
    };
}

impl Expr {
    children!(children, iter);
    children!(children_mut, iter_mut, mut);

    /// This expression and all inside it, from the outside in, those in a subquery aside.
    pub fn parts(&self) -> Vec<&Expr> {
        let (mut all, mut next) = (vec![self], 0);
        while let Some(&part) = all.get(next) {
            all.extend(part.children());
            next += 1;
        }
        all
    }

    /// The columns that it reads from the rows that it stands among, or from those around them.
    pub fn columns(&self) -> BTreeSet<ColumnId> {
        let mut columns = BTreeSet::new();
        for part in self.parts() {
            columns.extend(part.column());
            columns.extend(
                part.subquery()
                    .into_iter()
                    .flat_map(|subquery| &subquery.rel.outer),
            );
        }
        columns
    }

    /// A copy in which each part that `change` answers for is replaced, from the outside in.
    pub fn replace(&self, change: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
        fn within(expr: &mut Expr, change: &mut impl FnMut(&Expr) -> Option<Expr>) {
            match change(expr) {
                Some(new) => *expr = new,
                None => expr
                    .children_mut()
                    .into_iter()
                    .for_each(|child| within(child, change)),
            }
        }
        let mut copy = self.clone();
        within(&mut copy, change);
        copy
    }

    pub fn column(&self) -> Option<ColumnId> {
        match self.op {
            Op::Column(column) => Some(column),
            _ => None,
        }
    }

    pub fn form(&self) -> Option<&Form> {
        match &self.op {
            Op::Form(form) => Some(form),
            _ => None,
        }
    }

    pub fn is(&self, form: &Form) -> bool {
        self.form() == Some(form)
    }

    pub fn call(&self) -> Option<&Call> {
        match &self.op {
            Op::Call(call) => Some(call),
            _ => None,
        }
    }

    pub fn subquery(&self) -> Option<&Subquery> {
        match &self.op {
            Op::Subquery(subquery) => Some(subquery),
            _ => None,
        }
    }

    pub fn has_subquery(&self) -> bool {
        self.parts().iter().any(|part| part.subquery().is_some())
    }

    /// What is no call counts as [`Function::Other`].
    pub fn function(&self) -> Function {
        self.call().map_or(Function::Other, |call| call.function)
    }

    /// The family of an aggregate function, also where it is used as a window.
    pub fn family(&self) -> Option<Aggregate> {
        match self.call()?.kind {
            Kind::Aggregate(family) => Some(family),
            _ => None,
        }
    }

    /// The value that an aggregate aggregates. `count(*)` has none.
    pub fn argument(&self) -> Option<&Expr> {
        let call = self.call()?;
        let sorted = call.order.first().filter(|_| call.within_group);
        sorted.map(|sort| &sort.expr).or(self.args.first())
    }

    pub fn filter(&self) -> Option<&Expr> {
        self.call()?.filter.as_ref()
    }

    pub fn uncast(&self) -> &Self {
        match self.form() {
            Some(Form::Cast(_)) => self.args[0].uncast(),
            _ => self,
        }
    }

    pub fn param(&self) -> Option<&str> {
        match self.form()? {
            Form::Param(name) => Some(name),
            _ => None,
        }
    }

    pub fn text(&self) -> Option<&str> {
        match self.uncast().form()? {
            Form::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self) -> Option<f64> {
        match self.uncast().form()? {
            Form::Number(digits) => digits.parse().ok(),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.uncast().is(&Form::Null)
    }

    pub fn is_literal(&self) -> bool {
        match self.form() {
            Some(Form::Number(_) | Form::Text(_) | Form::Bool(_) | Form::Null) => true,
            Some(Form::Prefix("-")) => self.args[0].is_literal(),
            _ => false,
        }
    }

    pub fn is_true(&self) -> bool {
        self.is(&Form::Bool(true))
    }

    /// `AND`, `OR` or `NOT`.
    pub fn is_connective(&self) -> bool {
        matches!(self.form(), Some(Form::And | Form::Or | Form::Not))
    }

    /// Whether this compares or tests its arguments, and so tells only true from false.
    pub fn is_comparison(&self) -> bool {
        match &self.op {
            Op::Form(Form::Postfix(_) | Form::Between | Form::InList | Form::Quantified { .. }) => {
                true
            }
            Op::Form(Form::Infix(op)) => !ARITHMETIC.contains(op),
            Op::Subquery(subquery) => {
                !matches!(subquery.kind, SubqueryKind::Scalar | SubqueryKind::Array)
            }
            _ => false,
        }
    }

    /// The places among its arguments of what a `CASE` may come to. A missing `ELSE` has none.
    pub fn case_places(&self) -> Vec<usize> {
        let Some(Form::Case { operand, otherwise }) = self.form() else {
            return Vec::new();
        };
        let after_conditions = (usize::from(*operand) + 1..self.args.len()).step_by(2);
        after_conditions
            .chain(otherwise.then(|| self.args.len() - 1))
            .collect()
    }

    /// The arguments that a `CASE` or a `coalesce` picks its value from, but for a literal NULL.
    pub fn choices(&self) -> Vec<&Expr> {
        let all: Vec<_> = match self.function() {
            Function::Coalesce => self.args.iter().collect(),
            _ => self
                .case_places()
                .into_iter()
                .map(|place| &self.args[place])
                .collect(),
        };
        all.into_iter().filter(|choice| !choice.is_null()).collect()
    }

    /// The two sides of `a = b`, in both orders, with the parts of two rows paired up.
    pub fn equated(&self) -> Vec<(&Expr, &Expr)> {
        let (Some(Form::Infix("=")), [a, b]) = (self.form(), &self.args[..]) else {
            return Vec::new();
        };
        let pairs: Vec<_> = match a.is(&Form::Row) && b.is(&Form::Row) {
            true => a.args.iter().zip(&b.args).collect(),
            false => vec![(a, b)],
        };
        pairs
            .into_iter()
            .flat_map(|(a, b)| [(a, b), (b, a)])
            .collect()
    }
}
