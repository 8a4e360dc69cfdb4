//! The fact of an expression, from those of its parts.

use super::fact::{Cause, Fact, Open, shape};
use super::frame::Term;
use super::{Checker, dates, refusals};
use crate::diagnostic::Result;
use crate::input::header::Rule;
use crate::syntax::tree::build::all;
use crate::syntax::tree::{Expr, Op};

impl Checker<'_> {
    /// Checks `expr`, and puts the guards into its subqueries and windows.
    pub(super) fn value(&mut self, expr: &mut Expr) -> Result<Fact> {
        self.spend(expr.span)?;
        let mut fact = match &expr.op {
            Op::Column(_) => return Ok(self.column_fact(expr)),
            Op::Subquery(..) => self.subquery(expr)?,
            _ if expr.is_window() => self.window(expr)?,
            _ => {
                let args = expr
                    .args
                    .iter_mut()
                    .map(|arg| self.value(arg))
                    .collect::<Result<Vec<_>>>()?;
                self.computed(expr, &args)
            }
        };
        refusals::mask_meets_parameter(&fact, expr.span)?;
        if fact.secret_key {
            self.decides(&fact, expr.span)?;
        }
        // Arithmetic with what a row is joined to, such as a price, tells of no row in particular.
        let compares = expr.is_predicate() && !matches!(expr.op, Op::And | Op::Or | Op::Not);
        let simple = matches!(
            expr.op,
            Op::Infix("*") | Op::And | Op::Or | Op::Not | Op::Case { operand: false, .. }
        );
        let finer = !fact.sources.is_empty() && fact.open > Open::Dimension;
        if fact.repeats && finer && (compares || (fact.links.is_empty() && !simple)) {
            fact.probe.get_or_insert(expr.span);
        }
        if compares {
            self.compared(&mut fact);
        }
        Ok(fact)
    }

    /// Like `value`, and blanks it where it is in doubt.
    pub(super) fn settled(&mut self, expr: &mut Expr) -> Result<Fact> {
        let mut fact = self.value(expr)?;
        self.blank(expr, &mut fact);
        Ok(fact)
    }

    /// Compared with a row's own value, a loose one only sorts rows into two kinds.
    fn compared(&self, fact: &mut Fact) {
        if fact.own_row {
            fact.loose.clear();
        }
        let meets_dimension = !matches!(fact.open, Open::Constant | Open::Secret);
        if meets_dimension
            && !fact.figure
            && self.frame().private
            && self.waives(&Rule::Differencing)
        {
            fact.param = None;
        }
    }

    fn computed(&self, expr: &mut Expr, args: &[Fact]) -> Fact {
        let mut fact = Fact::of(args);
        fact.shape = shape((&expr.op, fact.shape));
        if let Op::Param(_) = expr.op {
            fact.param = Some(expr.span);
        }
        if let Some(open) = dates::coarsened(expr, args, &self.catalog.policy.time_zone) {
            fact.open = open;
            if open == Open::Period {
                fact.loose
                    .retain(|loose| !matches!(loose.cause, Cause::Moment(_)));
            }
        }
        self.keep_type(expr, args, &mut fact);
        let results = results(expr, args);
        fact.indicator = match &results[..] {
            [] => {
                expr.op == Op::Null
                    || expr
                        .number()
                        .is_some_and(|number| number == 0. || number == 1.)
            }
            results => results.iter().all(|(_, result)| result.indicator),
        };
        self.follow_part(expr, args, &results, &mut fact);
        if expr.function() == "coalesce" {
            self.merged_key(expr, args, &mut fact);
        }
        fact
    }

    /// A `coalesce` of what a join equates, as after `FULL JOIN … USING (id)`.
    fn merged_key(&self, expr: &Expr, args: &[Fact], fact: &mut Fact) {
        let frame = self.frame();
        let reached = frame
            .rows
            .reached(args[0].keys.iter().map(|key| key.source).collect());
        if args[1..].iter().all(|other| {
            other
                .keys
                .iter()
                .any(|key| key.parts == 1 && reached.contains(&key.source))
        }) {
            fact.keys = args
                .iter()
                .flat_map(|arg| &arg.keys)
                .filter(|key| key.parts == 1)
                .cloned()
                .collect();
        }
        if args.iter().all(|arg| arg.masking == args[0].masking) {
            fact.masking = args[0].masking;
        }
        // A withheld match would have had the same key as the side that is there.
        let [a, b] = &expr.args[..] else { return };
        let joins = |term: &Term| {
            !term.nullable.is_empty()
                && term.expr.op == Op::Infix("=")
                && a != b
                && term.expr.args.contains(a)
                && term.expr.args.contains(b)
        };
        if frame.terms.iter().any(joins)
            && args.iter().all(|arg| arg.unmatched || arg.doubt.is_none())
        {
            let causes = std::mem::take(&mut fact.doubt).causes;
            if args.iter().all(|arg| arg.unmatched) {
                fact.doubt.flag(
                    all(args.iter().map(|arg| self.doubtful(&arg.doubt))),
                    causes,
                );
                fact.unmatched = true;
            }
        }
    }

    /// Recognises `x` with some of its rows left out, however that is spelt.
    fn follow_part(&self, expr: &Expr, args: &[Fact], results: &[(&Expr, &Fact)], fact: &mut Fact) {
        let whole = |fact: &Fact| fact.part_of.unwrap_or(fact.shape);
        let is_nothing = |expr: &Expr| expr.uncast().op == Op::Null || expr.number() == Some(0.);
        let is_switch = |index: usize| {
            args[index].indicator
                || expr.args[index].uncast().is_predicate()
                || (matches!(expr.args[index].op, Op::Cast(_))
                    && args[index].ty.as_ref().is_some_and(|ty| ty.0 == "int4")
                    && self.is_boolean(&expr.args[index].args[0]))
        };
        let kept: Vec<_> = results
            .iter()
            .filter(|(result, _)| !is_nothing(result))
            .map(|(_, fact)| *fact)
            .collect();
        match (&expr.op, &kept[..]) {
            (Op::Case { .. }, [first, rest @ ..])
                if rest.iter().all(|other| whole(other) == whole(first)) =>
            {
                fact.part_of = Some(whole(first));
                fact.whole_sources.clone_from(first.sources_of_whole());
            }
            (Op::Call(_) | Op::Cast(_), [only]) => {
                (fact.shape, fact.part_of) = (only.shape, only.part_of);
                fact.zero_filled = only.zero_filled || args.len() > 1;
            }
            (Op::Call(call), _) if call.name == "nullif" => fact.part_of = Some(whole(&args[0])),
            (Op::Infix("*"), _) if is_switch(0) || is_switch(1) => {
                fact.part_of = Some(whole(&args[usize::from(is_switch(0))]))
            }
            _ if args.iter().any(|arg| arg.part_of.is_some()) => {
                let wholes = args.iter().fold(0_u64, |all, arg| shape((all, whole(arg))));
                fact.part_of = Some(shape((&expr.op, wholes)));
            }
            _ => {}
        }
    }

    fn is_boolean(&self, expr: &Expr) -> bool {
        expr.column().is_some() && self.column_fact(expr).ty.is_some_and(|ty| ty.0 == "bool")
    }
}

/// The arguments that `expr` picks its value from, unchanged but for a numeric cast.
pub fn results<'e>(expr: &'e Expr, args: &'e [Fact]) -> Vec<(&'e Expr, &'e Fact)> {
    let all = expr.args.iter().zip(args);
    match &expr.op {
        Op::Case { .. } => expr
            .case_places()
            .map(|index| (&expr.args[index], &args[index]))
            .collect(),
        Op::Cast(ty) if !ty.array && ["int4", "int8", "numeric", "float8"].contains(&&*ty.name) => {
            let numeric = |from: &tallygate_spec::PgType| {
                from.0.starts_with("int") && from.0.len() == 4
                    || from.0.starts_with("float")
                    || from.0 == "numeric"
            };
            all.filter(|(_, fact)| fact.indicator || fact.ty.as_ref().is_some_and(numeric))
                .collect()
        }
        _ if expr.function() == "coalesce" => all.collect(),
        _ => Vec::new(),
    }
}
