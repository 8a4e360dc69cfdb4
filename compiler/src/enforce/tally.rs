//! Finds whose each private row is, so that a guard can count entities.

use std::collections::BTreeSet;

use super::{Enforcer, Guarded};
use crate::analyze::Analysis;
use crate::analyze::entities::Unit;
use crate::analyze::keys::is_unique;
use crate::input::policy::{Listed, Privacy};
use crate::plan::build::{ascending, boolean, call, join, ordered, text, when};
use crate::plan::{ColumnId, Expr, JoinKind, Limit, Node, NodeId, Operator, Over, Rel, Type};
use crate::rules::{Approved, Approximate, Counted, Counting, Figure};
use crate::syntax::functions::Function;

/// One unit's value in each row.
#[derive(Clone, Debug, PartialEq)]
pub struct Tally {
    /// The entity, where all NULLs count as one, or the weight. It means nothing unless `present`.
    pub value: Expr,
    /// Not true in the rows that take nothing from this unit.
    pub present: Expr,
    /// For weights that a join may repeat, a number that tells their rows apart.
    pub row: Option<Expr>,
}

impl Tally {
    pub fn of(value: Expr) -> Self {
        Self {
            value,
            present: boolean(true),
            row: None,
        }
    }

    pub fn exprs_mut(&mut self) -> impl Iterator<Item = &mut Expr> {
        [&mut self.value, &mut self.present]
            .into_iter()
            .chain(&mut self.row)
    }
}

/// The sources that some guard counts, and those of them whose rows must be numbered.
pub fn sources_counted(approved: &Approved) -> (BTreeSet<NodeId>, BTreeSet<NodeId>) {
    let tests = approved
        .analysis()
        .index
        .nodes
        .iter()
        .filter_map(|node| approved.emptiness_test(node));
    let mut all: Vec<&Counted> = tests.flatten().collect();
    let mut counted = BTreeSet::new();
    for (_, release) in approved.releases() {
        all.extend(&release.counted);
        for figure in release.figures.values() {
            if let Figure::Guarded { counted, .. }
            | Figure::Approximate(Approximate {
                others: counted, ..
            }) = figure
            {
                all.extend(counted);
            }
        }
        counted.extend(release.noise.iter().flat_map(|noise| &noise.owners));
    }
    counted.extend(all.iter().filter_map(|own| own.unit.source()));
    let repeated = all
        .iter()
        .filter(|own| own.how == Counting::Weights { may_repeat: true });
    (
        counted,
        repeated.filter_map(|own| own.unit.source()).collect(),
    )
}

impl Enforcer<'_> {
    pub(super) fn scan(&mut self, node: &Rel) -> Guarded {
        let Analysis { index, matches, .. } = self.analysis;
        let (Operator::Scan { columns, .. }, Some(listed), true) = (
            &node.operator,
            index.listed(node),
            self.counted.contains(&node.id),
        ) else {
            return node.clone().into();
        };
        let (mut rel, value) = match matches.directories.get(&node.id) {
            Some(directory) => (node.clone(), directory.column),
            None => self.with_owner(listed, columns.clone()),
        };
        let mut tally = Tally::of(value.expr());
        if matches!(listed.privacy, Privacy::Weight(_))
            && !self.columns.type_of(&tally.value).is_integer()
        {
            // NaN sorts above infinity, so this leaves out both.
            let is_finite = tally
                .value
                .clone()
                .through(Function::Abs)
                .infix("<", text("Infinity"));
            tally.value = self.add_column(&mut rel, "weight", when(is_finite, tally.value));
        }
        if self.numbered.contains(&node.id) {
            tally.row = Some(self.add_column(
                &mut rel,
                "weight_row",
                call(Function::RowNumber, []).over(Over::default()),
            ));
        }
        Guarded {
            tallies: [(Unit::Source(node.id), tally)].into(),
            ..rel.into()
        }
    }

    /// A scan of `columns`, joined to whatever it takes to find the entity, and the entity's column.
    fn with_owner(
        &mut self,
        listed: &Listed,
        mut columns: Vec<(ColumnId, String)>,
    ) -> (Rel, ColumnId) {
        let (Privacy::Entity(name) | Privacy::Weight(name) | Privacy::Arrow { column: name, .. }) =
            &listed.privacy
        else {
            unreachable!("a public table has no owner");
        };
        let own = self.scanned(listed, &mut columns, name);
        let scan = Operator::Scan {
            table: listed.table.name.clone(),
            columns,
        }
        .rel();
        let Privacy::Arrow {
            table, key: name, ..
        } = &listed.privacy
        else {
            return (scan, own);
        };
        let (target, mut columns) = (&self.analysis.index.catalog.tables[table], Vec::new());
        let key = self.scanned(target, &mut columns, name);
        let (mut owners, entity) = self.with_owner(target, columns);
        // The join must not repeat a row.
        if !is_unique(target, name) {
            let first_of_each = Limit {
                distinct_on: vec![key.expr()],
                ..ordered(
                    owners,
                    vec![ascending(key.expr()), ascending(entity.expr())],
                )
            };
            owners = Operator::Limit(first_of_each).rel();
        }
        (
            join(
                JoinKind::Left,
                scan,
                owners,
                vec![key.expr().infix("=", own.expr())],
            ),
            entity,
        )
    }

    /// The column of this name among `columns`, which gain it if the author never named it.
    fn scanned(
        &mut self,
        listed: &Listed,
        columns: &mut Vec<(ColumnId, String)>,
        name: &str,
    ) -> ColumnId {
        if let Some((column, _)) = columns.iter().find(|(_, own)| own == name) {
            return *column;
        }
        let ty = listed
            .table
            .column(name)
            .map_or(Type::Unknown, |column| Type::from(&column.ty));
        columns.push((self.columns.add(name, ty), name.to_owned()));
        columns[columns.len() - 1].0
    }

    pub(super) fn add_lookups(&mut self, node: &Node, rows: &mut Guarded) {
        for (place, value) in self.analysis.entities.lookups[&node.id].iter().enumerate() {
            let value = self.expr(node, value).0;
            let value = self.name(&mut rows.rel, "looked_up", value);
            rows.tallies.insert(
                Unit::Lookup(node.id, place),
                Tally {
                    present: value.clone().test("IS NOT NULL"),
                    ..Tally::of(value)
                },
            );
        }
    }

    /// What a guard counts, in words.
    pub(super) fn who(&self, counted: &[Counted]) -> String {
        let index = &self.analysis.index;
        let word = |counted: &Counted| match &counted.unit {
            Unit::Source(source) => match index
                .listed(index.node(*source))
                .map(|listed| &listed.privacy)
            {
                Some(Privacy::Weight(name)) => Some(name.as_str()),
                _ => Some("entities"),
            },
            _ => None,
        };
        let words: BTreeSet<_> = counted.iter().filter_map(word).collect();
        if words.is_empty() {
            "entities".to_owned()
        } else {
            Vec::from_iter(words).join(" or ")
        }
    }
}
