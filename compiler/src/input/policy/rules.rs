//! What a policy comes to once it is laid over the tables, as plain data that two versions of a
//! project can be compared by.

use std::collections::BTreeMap;

use tallygate_spec::{Mask, TableName};

use super::{Bounds, Catalog, Dimension, Exactness, Listed, Privacy};
use crate::input::header::Waiver;

#[derive(Clone, Debug)]
pub struct Rules {
    pub min_group_size: u32,
    pub time_zone: String,
    /// Those that hold for every file.
    pub waivers: Vec<Waiver>,
    pub tables: BTreeMap<TableName, TableRules>,
}

#[derive(Clone, Debug)]
pub struct TableRules {
    pub privacy: Privacy,
    pub exactness: Exactness,
    pub rows_per_entity: Option<u32>,
    /// Row-level security is meant to filter it.
    pub row_security: bool,
    /// Changes when a view is redefined.
    pub definition: Option<String>,
    pub columns: BTreeMap<String, ColumnRules>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnRules {
    pub hidden: bool,
    pub mask: Option<Mask>,
    pub dimension: Option<Dimension>,
    /// Named in `keys`, or the target of an arrow.
    pub key: bool,
    /// The table's `exact` covers it. A list covers the entity and arrow columns without naming them.
    pub exact: bool,
    pub bounds: Option<Bounds>,
}

impl Rules {
    pub const DEFAULT_MIN_GROUP_SIZE: u32 = 5;
}

impl Catalog<'_> {
    pub fn rules(&self) -> Rules {
        let table = |listed: &Listed| TableRules {
            privacy: listed.privacy.clone(),
            exactness: listed.exactness,
            rows_per_entity: listed.rows_per_entity,
            row_security: listed.row_security,
            definition: listed.table.definition.clone(),
            columns: listed
                .columns
                .iter()
                .map(|ruled| (ruled.column.name.clone(), ruled.rules))
                .collect(),
        };
        Rules {
            min_group_size: self.policy.min_group_size,
            time_zone: self.policy.zone_name().to_owned(),
            waivers: self.policy.waivers(),
            tables: self
                .tables
                .iter()
                .map(|(name, listed)| (name.clone(), table(listed)))
                .collect(),
        }
    }
}
