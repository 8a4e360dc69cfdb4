//! Groupings: which of four kinds one is, and the two that need no guards.
//!
//! Over public or released rows, anything goes. Over private rows, a grouping by entity stays at
//! row level, one whose values leave is a release, and any other is loose: it may only filter.

use super::fact::{Cause, Fact, Masking, Open, shape};
use super::rows::{Checked, Rows};
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::guard::ExactSum;
use crate::syntax::functions::Aggregate;
use crate::syntax::tree::build::{postfix, when};
use crate::syntax::tree::{Expr, Select};

/// A grouping whose parts have been checked.
pub struct Grouping {
    pub alias: String,
    pub select: Select,
    pub rows: Rows,
    /// One for each item of `select`.
    pub parts: Vec<Part>,
    /// The grouping sets, as positions in `parts`.
    pub sets: Vec<Vec<usize>>,
}

#[derive(Default)]
pub struct Part {
    /// None for a key.
    pub family: Option<Aggregate>,
    /// Of a key, or of everything that an aggregate reads.
    pub fact: Fact,
    /// Of the value that an aggregate aggregates.
    pub value: Fact,
    /// It has a `FILTER`.
    pub filtered: bool,
    /// The rows that it reads and, for a sum, those of them that are not zero.
    pub contributing: Vec<Expr>,
    pub exact_sum: Option<ExactSum>,
}

impl Grouping {
    /// Whether every grouping set has this key.
    pub fn always_by(&self, index: usize) -> bool {
        self.sets.iter().all(|set| set.contains(&index))
    }

    /// Whether it makes one group of all its rows.
    pub fn is_total(&self) -> bool {
        matches!(&self.sets[..], [only] if only.is_empty())
    }

    pub fn unique(&self) -> Vec<Vec<String>> {
        let names = |set: &Vec<usize>| {
            set.iter()
                .map(|index| self.select.items[*index].name.clone())
                .collect()
        };
        self.sets
            .iter()
            .filter(|_| self.sets.len() == 1)
            .map(names)
            .collect()
    }

    /// A key as it comes out of the grouping, where another set may leave it NULL.
    pub fn key(&self, index: usize) -> Fact {
        let mut fact = self.parts[index].fact.clone().unlinked();
        if !self.always_by(index) {
            fact.keys.clear();
            fact.not_null = false;
        }
        fact
    }
}

impl Checker<'_> {
    /// `having` are the conditions on its groups.
    pub(super) fn grouping(
        &mut self,
        written: &Select,
        alias: &str,
        having: &[Expr],
    ) -> Result<Checked> {
        let mut select = written.clone();
        let position = |key: &Expr| {
            written
                .items
                .iter()
                .position(|item| item.expr == *key)
                .expect("every key is an item")
        };
        let sets: Vec<Vec<_>> = written
            .group
            .iter()
            .map(|set| set.iter().map(position).collect())
            .collect();
        self.open(&mut select)?;
        let mut parts = Vec::new();
        for index in 0..select.items.len() {
            let mut expr = select.items[index].expr.clone();
            parts.push(match expr.aggregate() {
                Some(Aggregate::Level) => Part {
                    family: Some(Aggregate::Level),
                    ..Part::default()
                },
                Some(family) => self.aggregate(&mut expr, family)?,
                None => self.key(&mut expr, &mut select.filter)?,
            });
            select.items[index].expr = expr;
        }
        let keys: Vec<_> = select.items.iter().map(|item| item.expr.clone()).collect();
        select.group = sets
            .iter()
            .map(|set| set.iter().map(|index| keys[*index].clone()).collect())
            .collect();
        for item in select
            .items
            .iter_mut()
            .filter(|item| item.expr.aggregate() == Some(Aggregate::Level))
        {
            item.expr.args = item
                .expr
                .args
                .iter()
                .map(|key| keys[position(key)].clone())
                .collect();
        }
        let correlated = self.correlation();
        let frame = self.close(&mut select)?;
        let mut grouping = Grouping {
            alias: alias.to_owned(),
            select,
            rows: frame.rows,
            parts,
            sets,
        };
        if !frame.private {
            return Ok(regroup(grouping));
        }
        let keys = (0..grouping.parts.len()).filter(|index| grouping.always_by(*index));
        let fixed = grouping
            .rows
            .fixed_by(keys.map(|index| &grouping.parts[index].fact));
        match grouping.rows.filtered {
            Some(param) if !fixed.is_empty() => Err(refusals::step_after_parameter(
                param,
                written.span,
                "a grouping by entity",
            )),
            None if !fixed.is_empty() => Ok(self.per_entity(grouping, &fixed)),
            None if !self.plan.released.contains(alias) => {
                grouping.rows.sources.clear();
                Ok(loose(grouping))
            }
            _ => self.release(grouping, having, correlated),
        }
    }

    fn key(&mut self, expr: &mut Expr, filter: &mut Vec<Expr>) -> Result<Part> {
        let span = expr.span;
        let mut fact = self.settled(expr)?;
        if self.frame().private {
            // What depends on parameters alone is the same throughout a cell.
            if fact.open != Open::Constant {
                self.no_parameter(&fact, span, "a key of `GROUP BY`")?;
            }
        } else if !fact.doubt.is_none() {
            self.decides(&fact, span)?;
            // A row whose key is withheld belongs to no known group.
            self.frame_mut().rows.missing.extend(&fact.doubt.causes);
            if !self.raw() {
                filter.push(postfix(
                    self.doubtful(&std::mem::take(&mut fact.doubt)),
                    "IS NOT TRUE",
                ));
            }
        }
        Ok(Part {
            fact,
            ..Part::default()
        })
    }

    fn aggregate(&mut self, expr: &mut Expr, family: Aggregate) -> Result<Part> {
        let inputs = expr
            .children_mut()
            .into_iter()
            .map(|input| self.settled(input))
            .collect::<Result<Vec<_>>>()?;
        let call = expr.call().expect("an aggregate is a call");
        let value = inputs
            .get(if call.within_group {
                expr.args.len()
            } else {
                0
            })
            .filter(|_| !call.star)
            .cloned()
            .unwrap_or_default();
        let mut fact = Fact::of(&inputs).unlinked();
        refusals::mask_meets_parameter(&fact, expr.span)?;
        let whole = shape((&call.name, value.part_of.unwrap_or(value.shape)));
        let filtered = call.filter.is_some();
        fact.shape = if filtered || value.part_of.is_some() {
            shape((whole, fact.shape))
        } else {
            whole
        };
        fact.part_of = (fact.shape != whole && call.name == "sum").then_some(whole);
        if family == Aggregate::Count {
            fact.masking = Masking::None;
        }
        let mut contributing = Vec::new();
        if let Some(input) = expr.children().get(if call.within_group {
            expr.args.len()
        } else {
            0
        }) {
            contributing.push(self.is_read(input));
            contributing
                .extend((family == Aggregate::Moment).then(|| self.is_not_zero(input, &value)));
        }
        for rows in &mut contributing {
            // The test must not be computed where the filter fails.
            *rows = call
                .filter
                .clone()
                .map_or(rows.clone(), |filter| when(filter, rows.clone()));
        }
        let extreme = ["min", "max"].contains(&&*call.name);
        fact.indicator = extreme && value.indicator;
        if self.frame().private && !(extreme && fact.open == Open::Constant) {
            self.no_parameter(&fact, expr.span, "an aggregate")?;
        }
        fact.open = if extreme && !filtered {
            value.clone().unlinked().open
        } else if fact.is_public() && !self.frame().private {
            Open::Dimension
        } else {
            Open::Secret
        };
        self.keep_type(expr, &inputs[..expr.args.len()], &mut fact);
        Ok(Part {
            family: Some(family),
            fact,
            value,
            filtered,
            contributing,
            exact_sum: expr.args.first().and_then(|value| self.exact_sum(value)),
        })
    }
}

/// A grouping of public or released rows.
fn regroup(grouping: Grouping) -> Checked {
    let mut rows = Rows {
        missing: grouping.rows.missing.clone(),
        doubt: grouping.rows.doubt.across(&Default::default()),
        presence: grouping.rows.presence.clone(),
        ..Rows::default()
    };
    let keys = Fact::of(
        grouping
            .parts
            .iter()
            .filter(|part| part.family.is_none())
            .map(|part| &part.fact),
    );
    rows.presence.absorb_origin(&keys);
    let column = |(index, part): (usize, &Part)| {
        let mut fact = if part.family.is_some() {
            part.fact.clone()
        } else {
            grouping.key(index)
        };
        match part.family {
            None | Some(Aggregate::Level) => fact.doubt = fact.doubt.across(&Default::default()),
            Some(_) => {
                fact.absorb_origin(&rows.presence);
                fact.doubt = fact.doubt.across(&rows.missing);
            }
        }
        (grouping.select.items[index].name.clone(), fact)
    };
    let columns = grouping.parts.iter().enumerate().map(column).collect();
    if grouping.is_total() {
        rows = Rows::default();
    }
    Checked {
        unique: grouping.unique(),
        ..Checked::new(grouping.select.into(), columns, rows)
    }
}

fn loose(mut grouping: Grouping) -> Checked {
    let cause = Cause::Grouping(grouping.alias.clone());
    grouping.rows.presence = Fact::default();
    grouping
        .rows
        .presence
        .loosen(grouping.select.span, cause.clone());
    for (part, item) in grouping.parts.iter_mut().zip(&grouping.select.items) {
        if part.family.is_some() || !part.fact.sources.is_empty() {
            let fact = std::mem::take(&mut part.fact);
            part.fact = Fact {
                sources: Default::default(),
                keys: Vec::new(),
                loose: Vec::new(),
                ..fact
            };
            part.fact.loosen(item.expr.span, cause.clone());
        }
    }
    regroup(grouping)
}
