//! Checks one `AND` term of a `WHERE` or an `ON`.

use std::collections::BTreeSet;

use super::fact::{Fact, Masking};
use super::frame::Term;
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::guard::GuardId;
use crate::input::header::Rule;
use crate::source::Span;
use crate::syntax::tree::build::{boolean, choose};
use crate::syntax::tree::{Expr, Op, SubqueryKind};

impl Checker<'_> {
    /// Returns the guards for which it may drop a row that belongs in the result. `nullable` is
    /// empty unless this is the `ON` of an outer join.
    pub(super) fn term(
        &mut self,
        expr: &mut Expr,
        nullable: &[String],
    ) -> Result<BTreeSet<GuardId>> {
        let written = expr.clone();
        let fact = self.value(expr)?;
        self.decides(&fact, expr.span)?;
        self.equate(&written, nullable);
        if fact.masking != Masking::None {
            self.spread_mask(&written);
        }
        let mut presence = fact.clone();
        let mut unsure = BTreeSet::new();
        if self.frame().private {
            if !(nullable.is_empty() || self.fills_gaps(&written, nullable))
                || self.waives(&Rule::Differencing)
            {
                let place = if nullable.is_empty() {
                    "a condition"
                } else {
                    "the `ON` of an outer join"
                };
                self.no_parameter(&fact, expr.span, place)?;
            }
            presence.param = None;
            presence
                .sources
                .retain(|source| !self.frame().rows.owns(*source));
        } else if !fact.doubt.is_none() {
            unsure.clone_from(&fact.doubt.causes);
            if !self.raw() {
                self.only_when_sure(expr, &written, &fact)?;
            }
        }
        if self.raw() && fact.sources.is_empty() {
            self.frame_mut().rows.doubt.add(&fact.doubt);
        }
        let frame = self.frame_mut();
        frame.rows.presence.absorb_origin(&presence);
        frame.terms.push(Term {
            expr: written,
            checked: expr.clone(),
            fact,
            nullable: nullable.to_vec(),
        });
        Ok(unsure)
    }

    /// Makes `term` fail wherever it is in doubt. A blanked value equals nothing and a withheld row
    /// matches nothing, so such terms keep a form that PostgreSQL can join on.
    fn only_when_sure(&mut self, term: &mut Expr, written: &Expr, fact: &Fact) -> Result<()> {
        let positive = matches!(
            term.op,
            Op::Infix("=")
                | Op::Subquery(
                    SubqueryKind::Exists | SubqueryKind::Quantified { all: false, .. },
                    _
                )
        );
        if !positive || term.args.iter().any(|arg| arg.op == Op::Row) {
            *term = choose(self.doubtful(&fact.doubt), boolean(false), term.clone());
            return Ok(());
        }
        for (arg, written) in term.args.iter_mut().zip(&written.args) {
            let mut own = self.peek(written)?;
            self.blank(arg, &mut own);
        }
        Ok(())
    }

    /// `fact` is about to pick rows. Raw figures and keys are those of small groups too, which a parameter
    /// could then probe.
    pub(super) fn decides(&self, fact: &Fact, at: Span) -> Result<()> {
        match fact.param {
            Some(param) if (fact.figure || fact.secret_key) && self.raw() => {
                Err(refusals::probes_figure(param, at))
            }
            _ => Ok(()),
        }
    }

    /// Learns from `a = b` between two keys that they have one entity.
    fn equate(&mut self, term: &Expr, nullable: &[String]) {
        let (Op::Infix("="), [a, b]) = (&term.op, &term.args[..]) else {
            return;
        };
        for (from, to) in [(a, b), (b, a)] {
            let (Some(_), Some((alias, _))) = (from.column(), to.column()) else {
                continue;
            };
            if nullable.is_empty() || nullable.iter().any(|own| own == alias) {
                let (known, other) = (self.column_fact(from), self.column_fact(to));
                let pairs = known
                    .keys
                    .iter()
                    .flat_map(|key| other.keys.iter().map(move |other| (key, other)));
                let same = pairs.filter(|(a, b)| a.parts == 1 && a.domain == b.domain);
                self.frame_mut()
                    .rows
                    .same
                    .extend(same.map(|(a, b)| (a.source, b.source)));
            }
        }
    }

    /// A generated list that is matched against a masked column spells it out.
    fn spread_mask(&mut self, term: &Expr) {
        for (alias, name) in term.columns().into_iter().filter_map(Expr::column) {
            let inputs = self
                .frame_mut()
                .inputs
                .iter_mut()
                .filter(|input| input.leaf.alias == alias);
            let columns = inputs
                .flat_map(|input| &mut input.columns)
                .filter(|(own, fact)| own == name && fact.reads.is_empty());
            columns.for_each(|(_, fact)| fact.masking = Masking::Derived);
        }
    }

    /// Whether this is the `ON` of a calendar, or another list that parameters make, to which
    /// private rows are outer-joined. Those rows then match by cells, as in an inner join.
    fn fills_gaps(&self, term: &Expr, nullable: &[String]) -> bool {
        let mut direct = false;
        term.visit(&mut |part| direct |= matches!(part.op, Op::Param(_)));
        !direct
            && self
                .frame()
                .inputs
                .iter()
                .all(|input| !input.private || nullable.contains(&input.leaf.alias))
    }
}
