//! Where each column is defined, what the policy says of it, and whether anything reads it.

use std::collections::{BTreeMap, BTreeSet};

use tallygate_spec::Param;

use crate::input::header::{Header, Rule};
use crate::input::policy::{Catalog, Listed, Ruled};
use crate::plan::{Aggregate, ColumnId, Definition, Expr, Node, NodeId, Operator, Plan, Type};

pub struct Index<'p> {
    pub plan: &'p Plan,
    pub header: &'p Header,
    pub catalog: &'p Catalog<'p>,
    /// Each comes after all that it reads.
    pub nodes: Vec<&'p Node>,
    by_id: BTreeMap<NodeId, &'p Node>,
    definitions: BTreeMap<ColumnId, (&'p Node, Definition<'p>)>,
    read: BTreeSet<ColumnId>,
}

impl<'p> Index<'p> {
    pub fn new(plan: &'p Plan, header: &'p Header, catalog: &'p Catalog<'p>) -> Self {
        let nodes = plan.root.nodes();
        let defined = |node: &&'p Node| {
            let node = *node;
            node.definitions()
                .into_iter()
                .map(move |(column, definition)| (column, (node, definition)))
        };
        Self {
            plan,
            header,
            catalog,
            by_id: nodes.iter().map(|node| (node.id, *node)).collect(),
            definitions: nodes.iter().flat_map(defined).collect(),
            read: columns_read(plan, &nodes),
            nodes,
        }
    }

    pub fn node(&self, id: NodeId) -> &'p Node {
        self.by_id[&id]
    }

    /// The operator that defines the column.
    pub fn home(&self, column: ColumnId) -> &'p Node {
        self.definitions[&column].0
    }

    pub fn definition(&self, column: ColumnId) -> Definition<'p> {
        self.definitions[&column].1
    }

    /// Every column, after all that it is computed from.
    pub fn columns(&self) -> impl Iterator<Item = (ColumnId, &'p Node, Definition<'p>)> {
        let of = |node: &&'p Node| {
            let node = *node;
            node.definitions()
                .into_iter()
                .map(move |(column, definition)| (column, node, definition))
        };
        self.nodes.iter().flat_map(of)
    }

    pub fn aggregates(&self) -> impl Iterator<Item = (&'p Node, &'p Aggregate)> {
        self.nodes
            .iter()
            .filter_map(|node| Some((*node, node.aggregate()?)))
    }

    /// Whether it is part of a subquery in an expression.
    pub fn is_in_subquery(&self, node: &Node) -> bool {
        let mut subqueries = self.nodes.iter().flat_map(|around| around.subqueries());
        subqueries.any(|rel| rel.nodes().iter().any(|own| own.id == node.id))
    }

    /// The table that a scan reads.
    pub fn listed(&self, node: &Node) -> Option<&'p Listed<'p>> {
        match &node.operator {
            Operator::Scan { table, .. } => Some(&self.catalog.tables[table]),
            _ => None,
        }
    }

    /// The table and the column of it, if this is a stored column.
    pub fn stored(&self, column: ColumnId) -> Option<(&'p Listed<'p>, &'p Ruled<'p>)> {
        let (node, Definition::Stored(name)) = self.definitions[&column] else {
            return None;
        };
        let listed = self.listed(node)?;
        Some((
            listed,
            listed
                .columns
                .iter()
                .find(|ruled| ruled.column.name == name)?,
        ))
    }

    /// `table.column`, if this is a stored column.
    pub fn full_name(&self, column: ColumnId) -> Option<String> {
        let (listed, ruled) = self.stored(column)?;
        Some(format!("{}.{}", listed.table.name.name, ruled.column.name))
    }

    pub fn type_of(&self, expr: &Expr) -> Type {
        self.plan.columns.type_of(expr)
    }

    /// Whether the result depends on it.
    pub fn is_read(&self, column: ColumnId) -> bool {
        self.read.contains(&column)
    }

    pub fn param(&self, expr: &Expr) -> Option<&'p Param> {
        self.header.param(expr.param()?, expr.span).ok()
    }

    /// Whether the file or the policy has this waiver.
    pub fn waives(&self, rule: &Rule) -> bool {
        self.header.waives(rule, self.catalog.policy)
    }
}

fn columns_read(plan: &Plan, nodes: &[&Node]) -> BTreeSet<ColumnId> {
    let mut read: BTreeSet<_> = plan.outputs.iter().flat_map(Expr::columns).collect();
    for node in nodes.iter().rev() {
        let mut exprs = node.conditions();
        for (column, definition) in node.definitions() {
            if read.contains(&column) || matches!(definition, Definition::Key(_)) {
                exprs.extend(node.parts_of(column));
            }
        }
        for part in exprs.into_iter().flat_map(Expr::parts) {
            read.extend(part.column());
            read.extend(
                part.subquery()
                    .into_iter()
                    .flat_map(|subquery| &subquery.columns),
            );
        }
    }
    read
}
