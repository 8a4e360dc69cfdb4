//! The `FROM` and `WHERE` of the query being checked, and of those around it.

use super::fact::{Doubt, Fact};
use super::rows::Rows;
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::syntax::parse::unsupported;
use crate::syntax::tree::build::{self, any, choose, null};
use crate::syntax::tree::{Expr, Input, Leaf, Relation, Select};

#[derive(Default)]
pub struct Frame {
    /// How the plan knows this query.
    pub id: String,
    /// Its `FROM` has private rows.
    pub private: bool,
    pub inputs: Vec<Bound>,
    pub terms: Vec<Term>,
    pub rows: Rows,
    /// Subqueries that have moved to the end of `FROM`. None while that is still being read.
    pub lifted: Option<Vec<Input>>,
}

/// One entry of `FROM`.
pub struct Bound {
    pub leaf: Leaf,
    pub columns: Vec<(String, Fact)>,
    pub private: bool,
    pub unique: Vec<Vec<String>>,
    pub nullable: bool,
    pub marker: Option<Expr>,
    pub presence: Fact,
    pub sources: Vec<super::rows::SourceId>,
}

/// One `AND` term of `WHERE` or `ON`.
pub struct Term {
    /// As the author wrote it.
    pub expr: Expr,
    /// As it runs.
    pub checked: Expr,
    pub fact: Fact,
    /// For an outer join's, the inputs that are NULL where it fails.
    pub nullable: Vec<String>,
}

impl Frame {
    pub fn input(&self, alias: &str) -> Option<&Bound> {
        self.inputs.iter().find(|input| input.leaf.alias == alias)
    }
}

impl Leaf {
    /// The columns that a lateral input reads from its side.
    pub fn outer_columns(&self) -> Vec<&Expr> {
        match &self.relation {
            Relation::Named(_) => Vec::new(),
            Relation::Derived { query, .. } => query.outer_columns(),
            Relation::Function { call, .. } => call.columns(),
        }
    }
}

impl Checker<'_> {
    pub(super) fn frame(&self) -> &Frame {
        self.pass.frames.last().expect("a query is being checked")
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        self.pass
            .frames
            .last_mut()
            .expect("a query is being checked")
    }

    /// Whether released values are on their way into private rows. They then keep their true
    /// values, so that the figures over those rows are exact, and carry their doubts along.
    pub(super) fn raw(&self) -> bool {
        self.pass.raw || self.pass.frames.iter().any(|frame| frame.private)
    }

    /// Checks `FROM` and `WHERE` in place, and leaves their frame on top.
    pub(super) fn open(&mut self, select: &mut Select) -> Result<()> {
        let id = select
            .from
            .first()
            .map(|input| input.leaves()[0].alias.clone())
            .unwrap_or_default();
        self.pass.frames.push(Frame {
            private: self.plan.private.contains(&id),
            id,
            ..Frame::default()
        });
        let having = select.filter.clone();
        for input in &mut select.from {
            let solid = self.input(input, false, &having)?.solid;
            self.frame_mut().rows.solid |= solid;
        }
        self.frame_mut().lifted = Some(Vec::new());
        for term in &mut select.filter {
            let doubt = self.term(term, &[])?;
            self.frame_mut().rows.missing.extend(doubt);
        }
        if self.frame().private {
            self.study_joins();
            self.cells()?;
        }
        Ok(())
    }

    pub(super) fn close(&mut self, select: &mut Select) -> Result<Frame> {
        let mut frame = self.pass.frames.pop().expect("a query is being checked");
        select.from.extend(frame.lifted.take().unwrap_or_default());
        for status in self.pass.guards.statuses_mut() {
            let outer = status.groups.outer_columns();
            let Some(first) = outer
                .iter()
                .find(|expr| expr.relations().any(|alias| frame.input(alias).is_some()))
            else {
                continue;
            };
            // A release that is computed anew for each of these rows must be counted for each.
            let domain = domain(&frame, &outer).ok_or_else(|| {
                unsupported(first.span, "an aggregate over many entities that is computed for each private or outer-joined row").help(
                    "compute it in a `WITH` step with `GROUP BY`, and join that step",
                )
            })?;
            let used = |alias: &str| {
                domain
                    .from
                    .iter()
                    .any(|input| input.leaves()[0].alias == alias)
            };
            let terms = frame
                .terms
                .iter()
                .filter(|term| term.fact.is_public() && term.expr.relations().any(used))
                .map(|term| &term.fact);
            let inputs = frame
                .inputs
                .iter()
                .filter(|input| used(&input.leaf.alias))
                .map(|input| &input.presence);
            if let Some((param, overlaps)) = terms
                .chain(inputs)
                .find_map(|fact| fact.param)
                .zip(status.overlaps)
            {
                return Err(refusals::picked_row_probes(param, overlaps));
            }
            let items = build::columns(&status.alias, status.groups.column_names());
            let from = domain
                .from
                .into_iter()
                .chain([build::lateral(status.groups.clone(), &status.alias)])
                .collect();
            status.groups = Select {
                items,
                from,
                ..domain
            }
            .into();
        }
        Ok(frame)
    }

    pub(super) fn column_fact(&self, column: &Expr) -> Fact {
        self.written_column(column).expect("names are resolved")
    }

    pub(super) fn written_column(&self, column: &Expr) -> Option<Fact> {
        let (alias, name) = column.column()?;
        let input = self
            .pass
            .frames
            .iter()
            .rev()
            .find_map(|frame| frame.input(alias))?;
        let mut fact = input.columns.iter().find(|(own, _)| own == name)?.1.clone();
        fact.own_row |= !fact.sources.is_empty() && fact.loose.is_empty();
        if fact.entry.is_none() && !fact.sources.is_empty() {
            fact.entry = fact.reads.first().map(|read| (column.span, read.clone()));
        }
        Some(fact)
    }

    /// True in the rows where `doubt` holds, and otherwise false or NULL.
    pub(super) fn doubtful(&self, doubt: &Doubt) -> Expr {
        any(doubt
            .flags
            .iter()
            .cloned()
            .chain([self.pass.guards.applied(&doubt.anywhere)]))
    }

    /// Makes `expr` NULL where it is in doubt, without computing it there.
    pub(super) fn blank(&self, expr: &mut Expr, fact: &mut Fact) {
        if !fact.doubt.is_none() && !fact.blanked && !self.raw() {
            *expr = choose(self.doubtful(&fact.doubt), null(), expr.clone());
            fact.blanked = true;
        }
    }
}

/// The inputs of `frame` that `columns` come from, with the public conditions on them.
fn domain(frame: &Frame, columns: &[&Expr]) -> Option<Select> {
    let mut needed: Vec<&str> = columns
        .iter()
        .flat_map(|column| column.relations())
        .collect();
    let mut from = Vec::new();
    for input in frame.inputs.iter().rev() {
        if needed.contains(&&*input.leaf.alias) {
            if frame.private || input.nullable {
                return None;
            }
            needed.extend(
                input
                    .leaf
                    .outer_columns()
                    .into_iter()
                    .flat_map(Expr::relations),
            );
            from.insert(0, Input::Leaf(input.leaf.clone()));
        }
    }
    let applies = |term: &&Term| {
        let within = term.expr.relations().all(|alias| needed.contains(&alias));
        within && term.nullable.is_empty() && term.fact.is_public()
    };
    let filter = frame
        .terms
        .iter()
        .filter(applies)
        .map(|term| term.checked.clone())
        .collect();
    Some(Select {
        from,
        filter,
        ..Select::default()
    })
}
