//! The stored columns that say whose a row is.

use tallygate_spec::TableName;

use crate::input::policy::{Catalog, Listed, Privacy, Ruled};
use crate::plan::NodeId;

/// Rows of `source` that agree on all `parts` of a key belong to one entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The scan.
    pub source: NodeId,
    pub domain: Domain,
    pub part: usize,
    pub parts: usize,
}

/// Equal values in two columns of one domain belong to one entity.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Domain {
    Entity,
    /// A key of this table, and the arrows that point at it.
    Columns(TableName, Vec<String>),
}

impl Key {
    pub fn is_whole(&self) -> bool {
        self.parts == 1
    }
}

/// The keys that a column is a part of. A summary row has no entity for a key to name.
pub fn keys_of(listed: &Listed, ruled: &Ruled, source: NodeId) -> Vec<Key> {
    let name = &ruled.column.name;
    let whole = |domain| Key {
        source,
        domain,
        part: 0,
        parts: 1,
    };
    let domain =
        |table: &TableName, column: &String| Domain::Columns(table.clone(), vec![column.clone()]);
    let mut keys = match &listed.privacy {
        Privacy::Weight(_) => return Vec::new(),
        Privacy::Entity(entity) if entity == name => vec![
            whole(Domain::Entity),
            whole(domain(&listed.table.name, name)),
        ],
        Privacy::Arrow { column, table, key } if column == name => vec![whole(domain(table, key))],
        _ => Vec::new(),
    };
    keys.extend(
        ruled
            .rules
            .key
            .then(|| whole(domain(&listed.table.name, name))),
    );
    for key in listed.table.keys() {
        let part = key.iter().position(|part| part == name);
        let domain = Domain::Columns(listed.table.name.clone(), key.clone());
        keys.extend(part.map(|part| Key {
            source,
            domain,
            part,
            parts: key.len(),
        }));
    }
    keys
}

/// The sources for which `keys` hold every part of some key.
pub fn sources_named(keys: &[Key]) -> impl Iterator<Item = NodeId> {
    let is_complete = |key: &&Key| {
        (0..key.parts).all(|part| {
            keys.contains(&Key {
                part,
                ..(*key).clone()
            })
        })
    };
    keys.iter().filter(is_complete).map(|key| key.source)
}

pub fn is_unique(listed: &Listed, column: &String) -> bool {
    listed
        .table
        .keys()
        .any(|key| std::slice::from_ref(column) == &key[..])
}

/// Whether no entity has two rows in the table.
pub fn has_one_row_each(listed: &Listed, catalog: &Catalog) -> bool {
    match &listed.privacy {
        Privacy::Entity(entity) => is_unique(listed, entity),
        Privacy::Arrow { column, table, .. } => {
            is_unique(listed, column) && has_one_row_each(&catalog.tables[table], catalog)
        }
        Privacy::Public | Privacy::Weight(_) => false,
    }
}
