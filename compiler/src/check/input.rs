//! Checks the entries of `FROM`, and the joins between them.

use std::collections::BTreeSet;

use super::fact::{Fact, Open};
use super::frame::Bound;
use super::rows::{Checked, Rows};
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::guard::GuardId;
use crate::input::header::Rule;
use crate::resolve::introspection;
use crate::syntax::parse::too_intricate;
use crate::syntax::tree::build::{all, column, infix, number, postfix};
use crate::syntax::tree::{Body, Cte, Expr, Input, Join, Leaf, Query, Relation, Select};

/// How many inputs, or references to private tables, may feed one query.
const MOST_SOURCES: usize = 128;

/// One side of a join.
pub struct Side {
    pub solid: bool,
    missing: BTreeSet<GuardId>,
}

impl Checker<'_> {
    /// `nullable` if an outer join may fill it with NULLs. `having` is the query's own `WHERE`.
    pub(super) fn input(
        &mut self,
        input: &mut Input,
        nullable: bool,
        having: &[Expr],
    ) -> Result<Side> {
        let leaf = match input {
            Input::Join(join) => return self.join(join, nullable),
            Input::Leaf(leaf) => leaf,
        };
        self.spend(leaf.span)?;
        if let Relation::Named(parts) = &leaf.relation
            && let Some(listed) = self.catalog.table(parts)
        {
            let mut leaf = leaf.clone();
            let checked = self.table(listed, &mut leaf, nullable, input);
            return self.bind(leaf, checked, nullable);
        }
        let checked = self.relation(leaf, having)?;
        self.bind(leaf.clone(), checked, nullable)
    }

    fn relation(&mut self, leaf: &mut Leaf, having: &[Expr]) -> Result<Checked> {
        match &mut leaf.relation {
            Relation::Derived { query, .. } => {
                let checked = match &query.body {
                    Body::Select(select) if !select.group.is_empty() => {
                        self.grouping(select, &leaf.alias, having)?
                    }
                    Body::Select(_) => self.select(query, false)?,
                    Body::Set(set) => self.union(set)?,
                    Body::Values(rows) => self.values(rows)?,
                };
                (**query).clone_from(&checked.query);
                Ok(checked)
            }
            Relation::Named(parts) => match introspection::view(parts) {
                Some(view) => {
                    introspection::steps(self.catalog)
                        .into_iter()
                        .for_each(|step| self.emit(step));
                    leaf.relation = Relation::Derived {
                        query: Box::new(view.query()),
                        lateral: false,
                    };
                    let public = |name: &str| (name.to_owned(), Fact::default());
                    Ok(Checked::new(
                        Select::default().into(),
                        view.columns().map(public).collect(),
                        Rows::default(),
                    ))
                }
                None => {
                    let (name, mut checked) = self.cte(&parts[0])?;
                    *parts = vec![name];
                    checked.renumber(&mut self.pass.next_source);
                    Ok(checked)
                }
            },
            Relation::Function { call, .. } => {
                let mut fact = Fact::default();
                for arg in &mut call.args {
                    fact.absorb(&self.settled(arg)?);
                }
                refusals::mask_meets_parameter(&fact, call.span)?;
                // A blanked argument gives no rows, so those that there are stand firm.
                let missing = if self.raw() {
                    fact.doubt.causes.clone()
                } else {
                    std::mem::take(&mut fact.doubt).causes
                };
                let mut rows = Rows {
                    missing,
                    ..Rows::default()
                };
                rows.presence.absorb_origin(&fact);
                // Each of its values is its start and some number of steps.
                if let ("generate_series", [start, _, step]) = (call.function(), &call.args[..])
                    && call.columns().is_empty()
                    && leaf.columns.len() == 1
                {
                    fact.constant = Some(infix(
                        start.clone(),
                        "+",
                        infix(number(2), "*", step.clone()),
                    ));
                }
                let columns = leaf
                    .columns
                    .iter()
                    .map(|name| (name.clone(), fact.clone()))
                    .collect();
                Ok(Checked::new(Select::default().into(), columns, rows))
            }
        }
    }

    fn values(&mut self, written: &[Vec<Expr>]) -> Result<Checked> {
        let (mut rows, mut columns) = (written.to_vec(), Vec::new());
        for (index, name) in Query::from(Body::Values(vec![written[0].clone()]))
            .column_names()
            .into_iter()
            .enumerate()
        {
            let facts = rows
                .iter_mut()
                .map(|row| self.settled(&mut row[index]))
                .collect::<Result<Vec<_>>>()?;
            let mut fact = Fact::of(&facts);
            fact.doubt = fact.doubt.across(&BTreeSet::new());
            // One more column says which rows are in doubt.
            if !fact.doubt.is_none() && !self.raw() {
                rows.iter_mut()
                    .zip(&facts)
                    .for_each(|(row, own)| row.push(self.doubtful(&own.doubt)));
                fact.doubt.anywhere.clear();
                fact.doubt
                    .flag(column("", &format!("column{}", rows[0].len())), []);
            }
            columns.push((name, fact));
        }
        Ok(Checked::new(
            Body::Values(rows).into(),
            columns,
            Rows::default(),
        ))
    }

    /// The CTE's name in the final SQL, and what is known of it.
    fn cte(&mut self, name: &str) -> Result<(String, Checked)> {
        let raw = self.raw();
        if let Some(known) = self.pass.checked.get(&(name.to_owned(), raw)) {
            return Ok(known.clone());
        }
        let written = self
            .written
            .iter()
            .find(|cte| cte.name == name)
            .expect("CTEs are resolved");
        let around = (
            std::mem::take(&mut self.pass.frames),
            std::mem::replace(&mut self.pass.raw, raw),
        );
        let mut checked = self.select(&written.query, false)?;
        (self.pass.frames, self.pass.raw) = around;
        let query = std::mem::replace(&mut checked.query, Select::default().into());
        let taken = self
            .pass
            .ctes
            .iter()
            .any(|cte| cte.name == name && cte.query != query);
        let own = if taken {
            self.name(name, "again")
        } else {
            name.to_owned()
        };
        self.emit(Cte {
            name: own.clone(),
            columns: Vec::new(),
            materialized: written.materialized,
            query,
            span: written.span,
        });
        self.pass
            .checked
            .insert((name.to_owned(), raw), (own.clone(), checked.clone()));
        Ok((own, checked))
    }

    /// Adds a checked input to the frame.
    fn bind(&mut self, leaf: Leaf, mut checked: Checked, nullable: bool) -> Result<Side> {
        let private = !checked.rows.sources.is_empty();
        if private {
            self.frame_mut().private = true;
            self.plan.private.insert(self.frame().id.clone());
        }
        if nullable {
            checked.may_be_absent();
        }
        checked.rename(|name| column(&leaf.alias, name));
        let Checked {
            mut columns,
            mut rows,
            unique,
            marker,
            ..
        } = checked;
        let outer = leaf.outer_columns();
        let around = self.surroundings(&outer);
        for (_, fact) in &mut columns {
            // A column of a `UNION` or of `VALUES` may hold both.
            refusals::mask_meets_parameter(fact, leaf.span.or(fact.param.unwrap_or_default()))?;
            fact.unmatched = false;
            if !private && !outer.is_empty() && self.raw() {
                fact.absorb(&around);
            }
            if fact.param.is_none() && fact.open == Open::Constant {
                fact.open = Open::Dimension;
            }
        }
        if self.frame().private {
            self.meet_private_rows(&leaf, &mut columns, &mut rows, nullable)?;
        }
        let span = leaf.span;
        let side = Side {
            solid: rows.solid,
            missing: rows.missing.clone(),
        };
        let sources = rows.sources.iter().map(|source| source.id).collect();
        let frame = self.frame_mut();
        frame.inputs.push(Bound {
            leaf,
            columns,
            private,
            unique,
            nullable,
            marker,
            presence: rows.presence.clone(),
            sources,
        });
        frame.rows.merge(rows);
        if frame.rows.sources.len() > MOST_SOURCES || frame.inputs.len() > MOST_SOURCES {
            return Err(too_intricate(span));
        }
        Ok(side)
    }

    /// An input that depends on a parameter counts as one, in all its columns.
    fn meet_private_rows(
        &mut self,
        leaf: &Leaf,
        columns: &mut [(String, Fact)],
        rows: &mut Rows,
        nullable: bool,
    ) -> Result<()> {
        rows.missing.clear();
        let mut whole = Fact::of(columns.iter().map(|(_, fact)| fact));
        whole.absorb_origin(&rows.presence);
        if let Some(param) = whole.param.filter(|_| rows.sources.is_empty()) {
            self.leave(&rows.presence, leaf.span)?;
            if let Some(outer) = leaf.outer_columns().first() {
                whole.param = Some(param);
                whole.open = self
                    .surroundings(&leaf.outer_columns())
                    .open
                    .max(Open::Dimension);
                self.no_parameter(&whole, outer.span, "a lateral input")?;
            }
            for (_, fact) in columns.iter_mut() {
                fact.param = Some(param);
                if fact.sources.is_empty() && fact.loose.is_empty() {
                    fact.open = Open::Constant;
                }
            }
            rows.filtered = Some(param).filter(|_| !self.waives(&Rule::Differencing));
        }
        rows.presence.param = None;
        match rows.filtered {
            Some(param) if nullable => Err(refusals::step_after_parameter(
                param,
                leaf.span,
                "an outer join",
            )),
            _ => Ok(()),
        }
    }

    fn join(&mut self, join: &mut Join, nullable: bool) -> Result<Side> {
        let (left_extended, right_extended) = join.kind.extends();
        let first = self.frame().inputs.len();
        let left = self.input(&mut join.left, nullable || left_extended, &[])?;
        let middle = self.frame().inputs.len();
        let right = self.input(&mut join.right, nullable || right_extended, &[])?;
        let sides = [
            (left_extended, first..middle, &left),
            (right_extended, middle..self.frame().inputs.len(), &right),
        ];
        let extended = sides.iter().filter(|(extended, ..)| *extended);
        let inputs = extended
            .clone()
            .flat_map(|(_, inputs, _)| &self.frame().inputs[inputs.clone()]);
        let aliases: Vec<_> = inputs.map(|input| input.leaf.alias.clone()).collect();
        let mut unsure = BTreeSet::new();
        for term in &mut join.on {
            unsure.extend(self.term(term, &aliases)?);
        }
        for (_, inputs, side) in extended {
            self.extend_with_nulls(inputs.clone(), &(&side.missing | &unsure));
        }
        self.frame_mut().rows.missing.extend(&unsure);
        let solid = match join.kind.extends() {
            (true, true) => left.solid && right.solid,
            _ => (left.solid && !left_extended) || (right.solid && !right_extended),
        };
        Ok(Side {
            solid,
            missing: &(&left.missing | &right.missing) | &unsure,
        })
    }

    /// A row with no match may have had one that was withheld, so its NULLs are no NULLs.
    fn extend_with_nulls(&mut self, inputs: std::ops::Range<usize>, missing: &BTreeSet<GuardId>) {
        let applied =
            (!missing.is_empty() && !self.raw()).then(|| self.pass.guards.applied(missing));
        for input in &mut self.frame_mut().inputs[inputs] {
            let absent = input
                .marker
                .clone()
                .map(|marker| postfix(marker, "IS NULL"));
            for (_, fact) in &mut input.columns {
                fact.not_null = false;
                if let Some(applied) = &applied {
                    fact.blanked = absent.is_some() && (fact.blanked || fact.doubt.is_none());
                    fact.unmatched |= fact.doubt.is_none();
                    fact.released = true;
                    fact.doubt.flag(
                        all(absent.clone().into_iter().chain([applied.clone()])),
                        missing.iter().copied(),
                    );
                }
            }
        }
    }
}
