//! What follows from the way that the inputs of a query with private rows are joined.

use std::collections::BTreeSet;

use super::Checker;
use super::fact::{Cause, Cell, Doubt, Fact, Open, add_cell};
use super::frame::{Bound, Frame, Term};
use crate::guard::Unit;
use crate::syntax::tree::{Expr, Op};

type Aliases = BTreeSet<String>;

impl Checker<'_> {
    pub(super) fn study_joins(&mut self) {
        self.find_repeated_weights();
        if !self.header.params.is_empty() {
            self.link_public_inputs();
        }
        self.anchor_loose_rows();
        let frame = self.frame_mut();
        let own = |term: &&Term| {
            term.expr
                .relations()
                .all(|alias| frame.input(alias).is_some())
        };
        let conditions: Vec<_> = frame
            .terms
            .iter()
            .filter(own)
            .map(|term| term.fact.shape)
            .collect();
        frame.rows.conditions.extend(conditions);
    }

    fn find_repeated_weights(&mut self) {
        let frame = self.frame_mut();
        let weighs = |id: &_| {
            frame
                .rows
                .sources
                .iter()
                .any(|source| source.id == *id && matches!(source.unit, Unit::Weight { .. }))
        };
        let repeats = |input: &&Bound| {
            frame.at_most_once([input.leaf.alias.clone()].into()).len() < frame.inputs.len()
        };
        let weighted = frame
            .inputs
            .iter()
            .filter(|input| input.sources.iter().any(weighs));
        let ids: Vec<_> = weighted
            .filter(repeats)
            .flat_map(|input| input.sources.clone())
            .collect();
        for source in frame
            .rows
            .sources
            .iter_mut()
            .filter(|source| ids.contains(&source.id))
        {
            if let Unit::Weight { repeated, .. } = &mut source.unit {
                *repeated = true;
            }
        }
    }

    /// A private row can meet several rows of a public input that is not joined on its unique key.
    /// A filter on that input then cuts along the private columns of the join.
    fn link_public_inputs(&mut self) {
        let frame = self.frame();
        let single = frame.at_most_once(frame.aliases(|input| input.private));
        let others = frame.aliases(|input| !single.contains(&input.leaf.alias));
        let mut linked = Vec::new();
        for alias in &others {
            let joined = frame.connected([alias.clone()].into(), &others);
            let (mut links, mut secret): (Vec<Cell>, _) = (Vec::new(), false);
            let ties = frame
                .ties()
                .into_iter()
                .filter(|tie| tie.aliases().any(|alias| joined.contains(alias)) && !tie.has_param);
            for column in ties.flat_map(|tie| tie.columns) {
                if column.relations().any(|alias| single.contains(alias)) {
                    let fact = self.column_fact(column);
                    secret |= fact.open > Open::Dimension;
                    fact.links
                        .iter()
                        .cloned()
                        .chain([fact.cell(column.clone())])
                        .for_each(|link| add_cell(&mut links, link));
                }
            }
            linked.push((alias.clone(), links, secret));
        }
        for (alias, links, secret) in linked {
            for fact in self
                .frame_mut()
                .facts_mut(&alias)
                .filter(|fact| fact.param.is_none())
            {
                fact.links.extend(links.iter().cloned());
                fact.repeats |= fact.sources.is_empty() && !fact.released;
                // A generated list that is joined to a private column is that column by another name.
                if secret && fact.reads.is_empty() {
                    fact.open = Open::Secret;
                }
            }
        }
    }

    /// Any private value may pick among private rows, whose groups are guarded in the end. It may
    /// not pick the rows of a public input that is merely set beside them.
    fn anchor_loose_rows(&mut self) {
        let frame = self.frame_mut();
        let anchored = frame.connected(
            frame.aliases(|input| input.private),
            &frame.aliases(|_| true),
        );
        for alias in frame.aliases(|input| !anchored.contains(&input.leaf.alias)) {
            let beside = frame.connected([alias.clone()].into(), &frame.aliases(|_| true));
            let terms = frame
                .terms
                .iter()
                .filter(|term| term.expr.relations().any(|alias| beside.contains(alias)));
            let inputs = frame
                .inputs
                .iter()
                .filter(|input| beside.contains(&input.leaf.alias));
            let picks = Fact::of(
                terms
                    .map(|term| &term.fact)
                    .chain(inputs.map(|input| &input.presence)),
            );
            let span = frame
                .input(&alias)
                .map(|input| input.leaf.span)
                .unwrap_or_default();
            for fact in frame.facts_mut(&alias) {
                fact.loose.extend(picks.loose.iter().cloned());
                // Among private rows a figure keeps its true value, a small group's too.
                if picks.figure && !fact.released {
                    fact.loosen(span, Cause::Beside);
                }
            }
        }
        if frame.rows.solid {
            frame.rows.presence.loose.clear();
            frame.rows.doubt = Doubt::default();
        }
    }
}

/// Columns that one condition, or one lateral input, brings together.
struct Tie<'f> {
    columns: Vec<&'f Expr>,
    lateral: Option<&'f str>,
    has_param: bool,
}

impl Tie<'_> {
    fn aliases(&self) -> impl Iterator<Item = &str> {
        self.columns
            .iter()
            .flat_map(|column| column.relations())
            .chain(self.lateral)
    }
}

impl Frame {
    fn aliases(&self, test: impl Fn(&Bound) -> bool) -> Aliases {
        self.inputs
            .iter()
            .filter(|input| test(input))
            .map(|input| input.leaf.alias.clone())
            .collect()
    }

    fn facts_mut(&mut self, alias: &str) -> impl Iterator<Item = &mut Fact> {
        let input = self
            .inputs
            .iter_mut()
            .find(|input| input.leaf.alias == alias);
        input
            .into_iter()
            .flat_map(|input| &mut input.columns)
            .map(|(_, fact)| fact)
    }

    fn ties(&self) -> Vec<Tie<'_>> {
        let terms = self.terms.iter().map(|term| Tie {
            columns: term.expr.columns(),
            lateral: None,
            has_param: term.fact.param.is_some(),
        });
        let laterals = self.inputs.iter().map(|input| Tie {
            columns: input.leaf.outer_columns(),
            lateral: Some(&input.leaf.alias),
            has_param: false,
        });
        terms.chain(laterals).collect()
    }

    /// `found`, and those of `among` that ties lead to from there.
    fn connected(&self, mut found: Aliases, among: &Aliases) -> Aliases {
        let ties = self.ties();
        loop {
            let touching = ties
                .iter()
                .filter(|tie| tie.aliases().any(|alias| found.contains(alias)));
            let next = touching
                .flat_map(Tie::aliases)
                .find(|alias| among.contains(*alias) && !found.contains(*alias));
            let Some(next) = next.map(str::to_owned) else {
                return found;
            };
            found.insert(next);
        }
    }

    /// `seeds`, and the inputs of which their rows meet at most one row each.
    fn at_most_once(&self, seeds: Aliases) -> Aliases {
        let mut known = seeds.clone();
        loop {
            let fixes = |term: &Term, alias: &str, name: &str| {
                let holds = term.nullable.is_empty()
                    || term
                        .nullable
                        .iter()
                        .any(|own| own == alias || seeds.contains(own));
                let pins = |own: &Expr, other: &Expr| {
                    own.column() == Some((alias, name))
                        && other
                            .relations()
                            .all(|from| known.contains(from) || self.input(from).is_none())
                };
                let equal = term.expr.op == Op::Infix("=") && term.fact.param.is_none();
                holds
                    && equal
                    && (pins(&term.expr.args[0], &term.expr.args[1])
                        || pins(&term.expr.args[1], &term.expr.args[0]))
            };
            let keyed = |input: &&Bound| {
                let fixed = |name: &String| {
                    self.terms
                        .iter()
                        .any(|term| fixes(term, &input.leaf.alias, name))
                };
                let settled = input
                    .leaf
                    .outer_columns()
                    .into_iter()
                    .flat_map(Expr::relations)
                    .all(|from| known.contains(from) || self.input(from).is_none());
                settled && input.unique.iter().any(|key| key.iter().all(fixed))
            };
            let next = self
                .inputs
                .iter()
                .filter(|input| !known.contains(&input.leaf.alias))
                .find(keyed);
            let Some(next) = next else { return known };
            known.insert(next.leaf.alias.clone());
        }
    }
}
