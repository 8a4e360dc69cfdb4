//! Joins.
//!
//! ```sql
//! SELECT d.name, coalesce(g.total, 0) FROM depts d LEFT JOIN groups g ON g.dept = d.name
//! ```
//!
//! If the groups' keys are open, a withheld group still finds its match, so only that department is
//! blank. Otherwise the missing match of any department may be a withheld group. Its columns are then
//! unknown, and `coalesce(g.total, 0)` must not give 0.

use super::{Doubt, Enforcer, Guarded, step};
use crate::plan::build::{all, any, boolean, filter, join};
use crate::plan::{Expr, JoinKind, Node, Rel};

impl Enforcer<'_> {
    pub(super) fn join(
        &mut self,
        node: &Node,
        kind: JoinKind,
        written: [&Rel; 2],
        on: &[Expr],
    ) -> Guarded {
        let mut sides = written.map(|side| self.guard(side));
        let is_extended = [kind == JoinKind::Full, kind != JoinKind::Inner];
        let (terms, term_doubts): (Vec<_>, Vec<_>) =
            on.iter().map(|term| self.expr(node, term)).unzip();
        let mut rows = if self.is_before_release(node) {
            for place in (0..2).filter(|place| is_extended[*place]) {
                self.extend(&mut sides[place], written[place]);
            }
            self.joined(kind, sides, terms)
        } else if kind == JoinKind::Inner
            && !term_doubts.iter().all(Doubt::is_none)
            && !written[1].outer.is_empty()
        {
            let mut rows = self.joined(kind, sides, Vec::new());
            self.keep_where(node, &mut rows, on);
            rows
        } else {
            self.equated.extend(
                on.iter()
                    .filter(|_| is_extended[1])
                    .flat_map(Expr::equated)
                    .map(|(a, b)| (a.clone(), b.clone())),
            );
            self.join_released(node, kind, (sides, written), (terms, on))
        };
        self.add_lookups(node, &mut rows);
        rows
    }

    fn join_released(
        &mut self,
        node: &Node,
        kind: JoinKind,
        (mut sides, written): ([Guarded; 2], [&Rel; 2]),
        (mut terms, on): (Vec<Expr>, &[Expr]),
    ) -> Guarded {
        let is_extended = [kind == JoinKind::Full, kind != JoinKind::Inner];
        let (mut key_doubts, mut shared_doubt) = ([Doubt::none(), Doubt::none()], Doubt::none());
        on.iter().for_each(|term| {
            self.doubts_by_side(node, term, written, &mut key_doubts, &mut shared_doubt)
        });

        // For each side, what may have kept a row of the other from finding its match there.
        let mut unmatched = [Doubt::none(), Doubt::none()];
        let mut lost = Doubt::none();
        for place in [0, 1] {
            let (side, key_doubt) = (&mut sides[place], key_doubts[place].clone());
            let matches_once = self.analysis.matches_once(written[place], on);
            let keeps_hidden_rows =
                !is_extended[place] || (side.faithful && matches_once && key_doubt.is_none());
            let unsure = match (kind, place) {
                (JoinKind::Left, 0) => Doubt::none(),
                _ if keeps_hidden_rows => key_doubt,
                _ => std::mem::take(&mut side.hidden).or(&key_doubt),
            };
            if !unsure.is_none() {
                side.rel = step("matched", None, side.rel.clone());
                side.missing = side.missing.or(&self.anywhere(&side.rel, unsure.clone()));
                side.rel = filter(side.rel.clone(), [unsure.is_clear()]);
            }
            unmatched[place] = side.missing.or(&side.may_lack).spread();
            if (kind, place) == (JoinKind::Left, 1) && side.faithful && matches_once {
                (side.missing, side.may_lack) = Default::default();
            }
        }
        // A row that is always kept, and whose key is withheld, has an unknown match.
        let mut unknown_match = shared_doubt;
        if kind == JoinKind::Left {
            unknown_match = unknown_match.or(&key_doubts[0]);
        }
        if !unknown_match.is_none() {
            let [left, right] = sides.each_ref().map(|side| side.rel.clone());
            let pairs = if unknown_match
                .bits()
                .columns()
                .iter()
                .any(|column| right.columns.contains(column))
            {
                join(JoinKind::Inner, left, right, Vec::new())
            } else {
                left
            };
            lost = self.anywhere(&pairs, unknown_match.clone());
            terms = vec![crate::plan::build::choose(
                unknown_match.is_clear(),
                all(terms.clone()),
                boolean(false),
            )];
            // An equality of a blank is never true, and must stay as it is for PostgreSQL to join on it.
            if let Some(plain) = self.plain_terms(node, on) {
                terms = plain
                    .into_iter()
                    .chain([unknown_match.is_clear()])
                    .collect();
            }
            unmatched = unmatched.map(|doubt| doubt.or(&lost));
        }

        let hidden = [0, 1].map(|place| sides[place].hidden.clone());
        let present = [0, 1].map(|place| match is_extended[place] {
            true => self.extend(&mut sides[place], written[place]),
            false => boolean(true),
        });
        let mut rows = self.joined(kind, sides.clone(), terms);
        for place in (0..2).filter(|place| is_extended[*place]) {
            let absent = self.name_doubt(
                &mut rows.rel,
                unmatched[place]
                    .clone()
                    .only_where(present[place].clone().test("IS NULL")),
            );
            for column in &written[place].columns {
                let extras = self.extras.entry(*column).or_default();
                extras.doubt = extras.doubt.clone().spread().or(&absent);
                extras.truth = extras.truth.take().filter(|_| absent.is_none());
            }
        }
        // A row is shown if either side's is.
        rows.hidden = match kind {
            JoinKind::Inner => hidden[0].or(&hidden[1]),
            JoinKind::Left => hidden[0].clone(),
            JoinKind::Full => {
                let is_shown = |place: usize| {
                    all([present[place].clone(), sides[place].hidden.is_clear()]).test("IS TRUE")
                };
                sides[0]
                    .hidden
                    .or(&sides[1].hidden)
                    .only_where(crate::plan::build::not(any([is_shown(0), is_shown(1)])))
            }
        };
        rows.hidden = self.name_doubt(&mut rows.rel, rows.hidden.clone());
        if !(kind == JoinKind::Left && self.analysis.matches_once(written[1], on)) {
            rows.missing = rows.missing.or(&lost);
        }
        rows
    }

    /// The terms with their guards, if each is either sure or an equality of two columns.
    fn plain_terms(&mut self, node: &Node, on: &[Expr]) -> Option<Vec<Expr>> {
        let is_plain = |term: &Expr| {
            !term.equated().is_empty()
                && !term.has_subquery()
                && term.parts().iter().all(|part| part.param().is_none())
        };
        let guarded = on
            .iter()
            .map(|term| (self.expr(node, term), is_plain(term)));
        guarded
            .map(|((term, doubt), is_plain)| (doubt.is_none() || is_plain).then_some(term))
            .collect()
    }

    /// Adds the doubt of each largest part of `term` that reads one side only to that side's, and
    /// any other doubt to `shared`.
    fn doubts_by_side(
        &mut self,
        node: &Node,
        term: &Expr,
        sides: [&Rel; 2],
        by_side: &mut [Doubt; 2],
        shared: &mut Doubt,
    ) {
        let columns = term.columns();
        let reads = sides.map(|side| side.columns.iter().any(|column| columns.contains(column)));
        match reads {
            [true, true] if term.subquery().is_none() => {
                term.children()
                    .into_iter()
                    .for_each(|part| self.doubts_by_side(node, part, sides, by_side, shared));
            }
            [true, true] => *shared = shared.or(&self.expr(node, term).1),
            [_, is_right] => {
                by_side[usize::from(is_right)] =
                    by_side[usize::from(is_right)].or(&self.expr(node, term).1)
            }
        }
    }

    /// Readies a side for the rows in which an outer join fills it with NULLs. Returns a column that
    /// is true in the other rows.
    fn extend(&mut self, side: &mut Guarded, written: &Node) -> Expr {
        let present = self.add_column(&mut side.rel, "present", boolean(true));
        for tally in side
            .tallies
            .values_mut()
            .filter(|tally| tally.present.is_true())
        {
            tally.present = present.clone();
        }
        let mut named: Vec<(Expr, Expr)> = Vec::new();
        let mut cleared = |this: &mut Self, doubt: Doubt| {
            let column = |bits: Expr| match named.iter().find(|(known, _)| *known == bits) {
                Some((_, column)) => column.clone(),
                None => {
                    named.push((
                        bits.clone(),
                        this.add_column(&mut side.rel, "withheld_by", bits),
                    ));
                    named[named.len() - 1].1.clone()
                }
            };
            doubt.map(column).or_clear()
        };
        for column in &written.columns {
            let doubt = cleared(self, self.extras(*column).doubt);
            self.extras.entry(*column).or_default().doubt = doubt;
        }
        side.hidden = cleared(self, std::mem::take(&mut side.hidden));
        present
    }

    fn joined(&mut self, kind: JoinKind, [left, right]: [Guarded; 2], on: Vec<Expr>) -> Guarded {
        // What a lateral side lacks for one row, the join as a whole lacks.
        let is_lateral = right
            .missing
            .bits()
            .columns()
            .iter()
            .any(|column| left.rel.columns.contains(column));
        let rows = if is_lateral {
            step("outer_rows", None, left.rel)
        } else {
            left.rel
        };
        let right_missing = if is_lateral {
            self.anywhere(&rows, right.missing)
        } else {
            right.missing
        };
        Guarded {
            rel: join(kind, rows, right.rel, on),
            tallies: left.tallies.into_iter().chain(right.tallies).collect(),
            hidden: left.hidden.or(&right.hidden),
            missing: left.missing.or(&right_missing),
            may_lack: left.may_lack.or(&right.may_lack),
            faithful: left.faithful && (right.faithful || right.hidden.is_none()),
        }
    }
}
