//! Carries doubts through expressions and subqueries.

use super::{Doubt, Enforcer, Guarded, step};
use crate::analyze::matches::pairs_in;
use crate::plan::build::{all, any, call, filter, not, number, subquery, text, when};
use crate::plan::{Expr, Form, Node, Op, Operator, Rel, Subquery};
use crate::syntax::functions::Function;
use crate::syntax::tree::SubqueryKind;

impl Enforcer<'_> {
    /// `written` with guards in its subqueries, and where its value is withheld. `node` holds it.
    pub(super) fn expr(&mut self, node: &Node, written: &Expr) -> (Expr, Doubt) {
        let (expr, doubt) = match (&written.op, &written.args[..]) {
            (Op::Column(column), _) => return (written.clone(), self.extras(*column).doubt),
            (Op::Subquery(_), _) => self.subquery(node, written, false),
            (Op::Form(Form::Not), [test]) if test.subquery().is_some() => {
                let (test, doubt) = self.subquery(node, test, true);
                (not(test), doubt)
            }
            _ => self.operation(node, written),
        };
        // Among private rows, what only filters needs no guard.
        let only_filters = !doubt.is_none()
            && self.is_before_release(node)
            && self.analysis.value(written).borrowed.is_empty();
        (expr, if only_filters { Doubt::none() } else { doubt })
    }

    fn operation(&mut self, node: &Node, written: &Expr) -> (Expr, Doubt) {
        let (mut expr, mut doubts) = (written.clone(), Vec::new());
        for child in expr.children_mut() {
            let doubt;
            (*child, doubt) = self.expr(node, child);
            doubts.push(doubt);
        }
        let doubt = self.doubt_of(&expr, &doubts);
        self.tolerate_noise(written, &mut expr);
        (expr, doubt)
    }

    /// The doubt of an operation whose parts have `doubts`.
    fn doubt_of(&self, expr: &Expr, doubts: &[Doubt]) -> Doubt {
        let in_any_part = Doubt::any(doubts.iter().cloned());
        let places = expr.case_places();
        let are_conditions_sure =
            (0..doubts.len()).all(|place| places.contains(&place) || doubts[place].is_none());
        match &expr.args[..] {
            // Only the branch that is taken counts.
            _ if are_conditions_sure
                && places
                    .iter()
                    .any(|place| doubts[*place].bits() != in_any_part.bits()) =>
            {
                in_any_part.map(|_| {
                    let mut chosen = expr.clone();
                    places
                        .iter()
                        .for_each(|place| chosen.args[*place] = doubts[*place].bits());
                    chosen.or_else(number(0))
                })
            }
            // A withheld match would have had the same key as the side that is there.
            [a, b]
                if expr.function() == Function::Coalesce
                    && self.equated.contains(&(a.clone(), b.clone())) =>
            {
                let is_known = |place: usize| {
                    all([
                        expr.args[place].clone().test("IS NOT NULL"),
                        doubts[place].is_clear(),
                    ])
                };
                match doubts[0].is_none() {
                    true => doubts[1].clone().only_where(a.clone().test("IS NULL")),
                    false => in_any_part.only_where(not(any([
                        is_known(0),
                        all([a.clone().test("IS NULL"), is_known(1)]),
                    ]))),
                }
            }
            _ => in_any_part,
        }
    }

    /// Noise can take a divisor to zero, or the argument of a root below it. The result is then NULL.
    fn tolerate_noise(&self, written: &Expr, expr: &mut Expr) {
        let divides = matches!(written.form(), Some(Form::Infix("/" | "%")))
            || matches!(written.function(), Function::Div | Function::Mod);
        let least = match written.function() {
            Function::Sqrt => Some(">="),
            Function::Ln | Function::Log | Function::Log10 => Some(">"),
            _ => None,
        };
        let is_noisy = || {
            written
                .args
                .last()
                .is_some_and(|last| self.analysis.provenance.is_noisy(last))
        };
        match expr
            .args
            .last_mut()
            .filter(|_| (divides || least.is_some()) && is_noisy())
        {
            Some(last) if divides => *last = call(Function::NullIf, [last.clone(), text("0")]),
            Some(last) => {
                *last = when(
                    last.clone().infix(least.unwrap_or(">"), number(0)),
                    last.clone(),
                )
            }
            None => {}
        }
    }

    /// `is_negated` if a `NOT` stands right before it.
    fn subquery(&mut self, node: &Node, written: &Expr, is_negated: bool) -> (Expr, Doubt) {
        let Subquery { kind, rel, columns } =
            written.subquery().expect("the caller matched a subquery");
        let (mut expr, operand_doubt) = self.operation(node, written);
        let mut inner = self.guard(rel);
        // Where noise picks the row, psql may pick another, and no margin says how far off that is.
        if rel
            .nodes()
            .into_iter()
            .flat_map(Node::conditions)
            .any(|condition| self.analysis.provenance.is_noisy(condition))
        {
            columns
                .iter()
                .for_each(|column| self.extras.entry(*column).or_default().margin = None);
        }
        let cells = self.doubt_in(columns);
        let asks_for_none = match *kind {
            SubqueryKind::Exists | SubqueryKind::IN => is_negated,
            SubqueryKind::NOT_IN => !is_negated,
            _ => false,
        };
        if let Some(counted) = self.approved.emptiness_test(rel) {
            let outer = self.doubt_in(&rel.outer);
            let few = if asks_for_none {
                Doubt::none()
            } else {
                let matches: Vec<_> = pairs_in(&expr)
                    .into_iter()
                    .map(|(_, operand, selected)| operand.infix("=", selected))
                    .collect();
                self.has_few(&inner, matches, counted)
            };
            return (
                over_rows(&expr, inner.rel),
                Doubt::any([operand_doubt, outer, few]),
            );
        }
        // That a group with an open key exists is no secret.
        let is_all_known = inner.faithful
            && cells.is_none()
            && inner.missing.is_none()
            && inner.may_lack.is_none();
        if is_all_known && (inner.hidden.is_none() || asks_for_none) {
            return (over_rows(&expr, inner.rel), operand_doubt);
        }
        if *kind == SubqueryKind::Scalar
            && !rel.outer.is_empty()
            && has_one_row(rel)
            && let Some(lifted) = &mut self.lifted
        {
            lifted.push(inner.rel);
            return (columns[0].expr(), cells);
        }

        inner.rel = step("subquery", None, inner.rel);
        expr = over_rows(&expr, filter(inner.rel.clone(), [inner.hidden.is_clear()]));
        let doubt = self.doubt_of_subquery(&expr, &inner, cells);
        (expr, operand_doubt.or(&doubt))
    }

    /// `expr` reads only the rows of `inner` that are not hidden.
    fn doubt_of_subquery(&mut self, expr: &Expr, inner: &Guarded, cells: Doubt) -> Doubt {
        let found_nothing = not(subquery(
            SubqueryKind::Exists,
            filter(inner.rel.clone(), [inner.hidden.is_clear()]),
            Vec::new(),
        ));
        let unsure = inner.hidden.or(&cells);
        let lacking = inner.missing.or(&inner.may_lack).spread();
        match expr.subquery().map(|subquery| subquery.kind) {
            // One row that is there for sure settles these.
            Some(SubqueryKind::Scalar | SubqueryKind::Exists) => {
                let shown = self.anywhere(&inner.rel, cells.only_where(inner.hidden.is_clear()));
                shown.or(&self
                    .anywhere(&inner.rel, inner.hidden.clone())
                    .or(&lacking)
                    .only_where(found_nothing))
            }
            Some(SubqueryKind::IN) => {
                // Written as a second `IN`, this is one lookup in a hash table for each row.
                let hidden = filter(inner.rel.clone(), [inner.hidden.holds()]);
                let may_match = over_rows(expr, hidden).test("IS NOT FALSE");
                let doubt = Doubt::any([
                    self.anywhere(
                        &inner.rel,
                        if cells.is_none() {
                            Doubt::none()
                        } else {
                            unsure.only_where(cells.holds())
                        },
                    ),
                    self.anywhere(&inner.rel, inner.hidden.clone())
                        .only_where(may_match),
                    lacking,
                ]);
                if cells.shown == 0 {
                    doubt.only_where(expr.clone().test("IS NOT TRUE"))
                } else {
                    doubt
                }
            }
            _ => self.anywhere(&inner.rel, unsure).or(&inner.missing),
        }
    }
}

/// The same test or value, over other rows.
fn over_rows(subquery: &Expr, rel: Rel) -> Expr {
    let mut expr = subquery.clone();
    if let Op::Subquery(own) = &mut expr.op {
        own.rel = rel;
    }
    expr
}

fn has_one_row(node: &Node) -> bool {
    match &node.operator {
        Operator::Compute { input, .. } => has_one_row(input),
        Operator::Aggregate(aggregate) => aggregate.is_total(),
        _ => false,
    }
}
