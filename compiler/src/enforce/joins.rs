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
use crate::plan::build::{all, any, boolean, filter, join, not};
use crate::plan::{Expr, JoinKind, Node, Rel};

/// A join as the author wrote it.
#[derive(Clone, Copy)]
struct Written<'a> {
    node: &'a Node,
    kind: JoinKind,
    sides: [&'a Rel; 2],
    on: &'a [Expr],
}

/// The places of the sides that this kind of join may fill with NULLs.
fn extended(kind: JoinKind) -> std::ops::Range<usize> {
    match kind {
        JoinKind::Inner => 0..0,
        JoinKind::Left => 1..2,
        JoinKind::Full => 0..2,
    }
}

impl Enforcer<'_> {
    pub(super) fn join(
        &mut self,
        node: &Node,
        kind: JoinKind,
        written: [&Rel; 2],
        on: &[Expr],
    ) -> Guarded {
        let mut sides = written.map(|side| self.guard(side));
        let (terms, doubts): (Vec<_>, Vec<_>) = on.iter().map(|term| self.expr(node, term)).unzip();
        let is_lateral = !written[1].outer.is_empty();
        let mut rows = if self.is_before_release(node) {
            extended(kind).for_each(|place| drop(self.extend(&mut sides[place], written[place])));
            self.joined(kind, sides, terms)
        } else if kind == JoinKind::Inner && is_lateral && !Doubt::any(doubts).is_none() {
            let mut rows = self.joined(kind, sides, Vec::new());
            self.keep_where(node, &mut rows, on);
            rows
        } else {
            self.join_released(
                &Written {
                    node,
                    kind,
                    sides: written,
                    on,
                },
                sides,
                terms,
            )
        };
        self.add_lookups(node, &mut rows);
        rows
    }

    fn join_released(
        &mut self,
        written: &Written,
        mut sides: [Guarded; 2],
        mut terms: Vec<Expr>,
    ) -> Guarded {
        let Written { node, kind, on, .. } = *written;
        let (mut key_doubts, mut of_pairs) = ([Doubt::none(), Doubt::none()], Doubt::none());
        on.iter().for_each(|term| {
            self.doubts_by_side(node, term, written.sides, &mut key_doubts, &mut of_pairs)
        });
        if kind != JoinKind::Inner {
            self.equated.extend(
                on.iter()
                    .flat_map(Expr::equated)
                    .map(|(a, b)| (a.clone(), b.clone())),
            );
        }
        // A row that is always kept, and whose key is withheld, has an unknown match.
        let of_kept_row = if kind == JoinKind::Left {
            std::mem::take(&mut key_doubts[0])
        } else {
            Doubt::none()
        };
        let unmatched = [0, 1].map(|place| {
            self.drop_unsure_rows(written, place, &mut sides[place], key_doubts[place].clone())
        });
        let [left, right] = sides.each_ref().map(|side| side.rel.clone());
        let of_any_pair = self.anywhere(
            &join(JoinKind::Inner, left.clone(), right, Vec::new()),
            of_pairs.clone(),
        );
        let lost = self.anywhere(&left, of_kept_row.clone()).or(&of_any_pair);
        terms.extend(Some(of_kept_row.or(&of_pairs).is_clear()).filter(|term| !term.is_true()));

        let mut present = [boolean(true), boolean(true)];
        extended(kind).for_each(|place| {
            present[place] = self.extend(&mut sides[place], written.sides[place])
        });
        let hidden = sides.each_ref().map(|side| side.hidden.clone());
        let mut rows = self.joined(kind, sides, terms);
        for place in extended(kind) {
            let absent = unmatched[place]
                .or(&of_any_pair)
                .only_where(present[place].clone().test("IS NULL"));
            let absent = self.name_doubt(&mut rows.rel, absent.or(&of_kept_row));
            for column in &written.sides[place].columns {
                let extras = self.extras.entry(*column).or_default();
                extras.doubt = extras.doubt.clone().spread().or(&absent);
                extras.truth = extras.truth.take().filter(|_| absent.is_none());
            }
        }
        // A row is shown if the row that an outer join keeps is.
        let is_shown =
            |place: usize| all([present[place].clone(), hidden[place].is_clear()]).test("IS TRUE");
        let hidden = match kind {
            JoinKind::Inner => rows.hidden.clone(),
            JoinKind::Left => hidden[0].clone(),
            JoinKind::Full => rows
                .hidden
                .clone()
                .only_where(not(any([is_shown(0), is_shown(1)]))),
        };
        rows.hidden = self.name_doubt(&mut rows.rel, hidden);
        if !(kind == JoinKind::Left && self.analysis.matches_once(written.sides[1], on)) {
            rows.missing = rows.missing.or(&lost);
        }
        rows
    }

    /// Takes out the rows of one side whose match cannot be told, or would tell of them. Returns what
    /// may then have kept a row of the other side from finding its match.
    fn drop_unsure_rows(
        &mut self,
        written: &Written,
        place: usize,
        side: &mut Guarded,
        key_doubt: Doubt,
    ) -> Doubt {
        let has_one_match =
            side.faithful && self.analysis.matches_once(written.sides[place], written.on);
        let is_extended = extended(written.kind).any(|own| own == place);
        let keeps_hidden_rows = !is_extended || (has_one_match && key_doubt.is_none());
        let unsure = if keeps_hidden_rows {
            key_doubt
        } else {
            std::mem::take(&mut side.hidden).or(&key_doubt)
        };
        if !unsure.is_none() {
            side.rel = step("matched", None, side.rel.clone());
            side.missing = side.missing.or(&self.anywhere(&side.rel, unsure.clone()));
            side.rel = filter(side.rel.clone(), [unsure.is_clear()]);
        }
        let unmatched = side.missing.or(&side.may_lack).spread();
        // A left join to at most one row has all its rows, whatever that side lacks.
        if is_extended && written.kind == JoinKind::Left && has_one_match {
            (side.missing, side.may_lack) = Default::default();
        }
        unmatched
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
