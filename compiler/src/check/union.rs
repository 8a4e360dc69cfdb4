//! `UNION ALL`.

use std::collections::HashMap;

use super::Checker;
use super::fact::{Cell, Fact, Masking, Open, add_cell};
use super::rows::{Checked, Export};
use crate::diagnostic::Result;
use crate::syntax::tree::build::{column, item, null, union_all};
use crate::syntax::tree::{Item, Names, Op, Set};

impl Checker<'_> {
    pub(super) fn union(&mut self, set: &Set) -> Result<Checked> {
        let (mut left, mut right) = (
            self.select(&set.left, false)?,
            self.select(&set.right, false)?,
        );
        let private = [&left, &right].map(|arm| !arm.rows.sources.is_empty());
        if private.contains(&true) {
            // Checked again as an input of private rows, a released arm keeps its true values.
            let around = std::mem::replace(&mut self.pass.raw, true);
            for (arm, written) in [(&mut left, &set.left), (&mut right, &set.right)] {
                if arm.rows.sources.is_empty() {
                    *arm = self.select(written, false)?;
                    let whole = Fact::of(
                        arm.columns
                            .iter()
                            .map(|(_, fact)| fact)
                            .chain([&arm.rows.presence]),
                    );
                    self.no_parameter(
                        &Fact {
                            open: Open::Secret,
                            ..whole
                        },
                        written
                            .select()
                            .map(|select| select.span)
                            .unwrap_or_default(),
                        "a `UNION` with private rows",
                    )?;
                }
                arm.may_be_absent();
            }
            self.pass.raw = around;
        } else if !self.raw() {
            self.keep_doubts_within(&mut left);
            self.keep_doubts_within(&mut right);
        }
        align(&mut left, &mut right);

        let written = [&set.left, &set.right]
            .map(|arm| &arm.select().expect("an arm is a plain SELECT").items);
        let mut columns = Vec::new();
        for (index, ((name, a), (_, b))) in left.columns.iter().zip(&right.columns).enumerate() {
            let is_null = written.map(|items| items[index].expr.uncast().op == Op::Null);
            columns.push((name.clone(), either([a, b], private, is_null)));
        }
        let solid = left.rows.solid && right.rows.solid;
        let mut rows = left.rows;
        rows.merge(right.rows);
        rows.solid = solid;
        // One arm's filter says nothing of the other's rows.
        if let Some(expr) = left.marker.filter(|_| rows.filtered.is_some()) {
            add_cell(
                &mut rows.cells,
                Cell {
                    expr,
                    reads: Default::default(),
                },
            );
        }
        Ok(Checked::new(
            union_all(left.query, right.query),
            columns,
            rows,
        ))
    }

    /// What is in doubt in every row of one arm is not in the other's rows.
    fn keep_doubts_within(&self, arm: &mut Checked) {
        let select = arm.query.select_mut().expect("an arm is a plain SELECT");
        let mut export = Export::new(std::mem::take(&mut select.items));
        for (_, fact) in arm
            .columns
            .iter_mut()
            .filter(|(_, fact)| !fact.doubt.anywhere.is_empty())
        {
            let applied = self
                .pass
                .guards
                .applied(&std::mem::take(&mut fact.doubt.anywhere));
            fact.doubt
                .flag(column("", &export.add(applied, "withheld")), []);
        }
        select.items = export.items;
    }
}

/// Gives each arm the columns that the other carries for its guards, filled with NULL.
fn align(left: &mut Checked, right: &mut Checked) {
    let (shown, left_names) = (left.columns.len(), left.query.column_names());
    let mut names: Names = left_names.iter().map(String::as_str).collect();
    let mut renamed = HashMap::new();
    let ours = &mut left
        .query
        .select_mut()
        .expect("an arm is a plain SELECT")
        .items;
    let theirs = &mut right
        .query
        .select_mut()
        .expect("an arm is a plain SELECT")
        .items;
    for (index, item) in theirs.iter_mut().enumerate() {
        let name = if index < shown {
            left_names[index].clone()
        } else {
            names.fresh(&item.name)
        };
        renamed.insert(std::mem::replace(&mut item.name, name.clone()), name);
    }
    let nulls = |items: &[Item]| {
        items[shown..]
            .iter()
            .map(|own| item(null(), &own.name))
            .collect::<Vec<_>>()
    };
    let (for_theirs, for_ours) = (nulls(ours), nulls(theirs));
    ours.extend(for_ours);
    theirs.splice(shown..shown, for_theirs);
    right.rename(|name| column("", &renamed[name]));
}

/// A column that is `a` in some rows and `b` in the others.
fn either([a, b]: [&Fact; 2], private: [bool; 2], is_null: [bool; 2]) -> Fact {
    let mut fact = Fact::of([a, b]);
    let open_to_both =
        |own: &Fact, other: &Fact| own.open == other.open || other.open == Open::Constant;
    if let Some((own, _)) = [(a, b), (b, a)]
        .into_iter()
        .find(|(own, other)| open_to_both(own, other))
    {
        fact.open = own.open;
    }
    if a.masking == b.masking || is_null.contains(&true) {
        fact.masking = if a.masking == Masking::None {
            b.masking
        } else {
            a.masking
        };
    }
    if [a, b]
        .iter()
        .zip(private)
        .all(|(arm, private)| !private || arm.keys.iter().any(|key| key.parts == 1))
    {
        fact.keys = a
            .keys
            .iter()
            .chain(&b.keys)
            .filter(|key| key.parts == 1)
            .cloned()
            .collect();
    }
    fact.blanked = [a, b].iter().all(|arm| arm.blanked || arm.doubt.is_none())
        && a.doubt.anywhere == b.doubt.anywhere;
    fact.indicator = a.indicator && b.indicator;
    fact.ty = a.ty.clone().filter(|_| a.ty == b.ty);
    fact.not_null = a.not_null && b.not_null;
    fact
}
