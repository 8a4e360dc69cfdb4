//! What a world's policy says about one table.

use std::collections::BTreeMap;

use super::dice::Dice;
use super::tables::{Kind, Table};
use super::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Exactness {
    /// Only the `differencing` waiver lets a query read the table.
    Undecided,
    Everything,
    Listed,
    Nothing,
}

/// What this world makes of a table.
pub struct Form {
    pub rows: usize,
    pub dimensions: Vec<&'static str>,
    /// The database or the policy says that `id` belongs to one entity.
    pub id_is_key: bool,
    /// Whether a constraint says that `id` is unique.
    pub has_unique_id: bool,
    pub exactness: Exactness,
    /// The columns that `exact` does not cover.
    pub confidential: Vec<&'static str>,
    pub masked: Option<&'static str>,
    pub bounds: BTreeMap<&'static str, [f64; 2]>,
    pub rows_per_entity: usize,
}

/// The data lies between -40 and 99, but for a few outliers.
const BOUNDS: [[f64; 2]; 5] = [[0., 100.], [-40., 100.], [0., 10.], [20., 60.], [-5., 5.]];

impl Form {
    pub fn new(table: &Table, rows: usize, exactness: Exactness, dice: &mut Dice) -> Self {
        let mut form = Self {
            rows,
            dimensions: Vec::new(),
            id_is_key: false,
            has_unique_id: false,
            exactness,
            confidential: Vec::new(),
            masked: None,
            bounds: BTreeMap::new(),
            rows_per_entity: 1,
        };
        if table.has_entity() && table.name != "people" {
            form.rows_per_entity = dice.between(1, 4);
        }
        for field in table.fields {
            let is_label = matches!(field.kind, Kind::Label(..) | Kind::Flag | Kind::Date);
            if ["category", "stage"].contains(&field.name) && dice.chance(25) {
                form.masked = Some(field.name);
            } else if is_label && !table.is_public() && dice.chance(80) {
                form.dimensions.push(field.name);
            }
            if field.kind == Kind::Number && field.name != "units" && dice.chance(95) {
                form.bounds.insert(field.name, dice.pick(&BOUNDS));
            }
            let is_confidential = match exactness {
                Exactness::Listed if field.name == "id" || field.name == table.owners[0] => false,
                Exactness::Listed => dice.chance(if field.kind == Kind::Number { 80 } else { 25 }),
                exactness => exactness == Exactness::Nothing,
            };
            if is_confidential {
                form.confidential.push(field.name);
            }
        }
        form
    }

    /// Its entry in the policy. `is_unique` says that the database lets an entity have one row.
    pub fn entry(&self, table: &Table, world: &World, is_unique: bool) -> String {
        let mut lines = vec![
            format!("\n[tables.{}]\n{}", table.name, table.listing),
            "hidden = [\"trace\"]".to_owned(),
        ];
        let is_dimension = |name| self.dimensions.contains(&name);
        let dimensions = table.fields.iter().filter(|field| is_dimension(field.name));
        let dimensions = dimensions.map(|field| match field.kind {
            Kind::Date if world.has_grain => format!("{}({})", world.grain, field.name),
            _ => field.name.to_owned(),
        });
        lines.push(format!("dimensions = {:?}", dimensions.collect::<Vec<_>>()));
        let names = table.fields.iter().map(|field| field.name);
        let listed: Vec<_> = names
            .filter(|name| !self.confidential.contains(name) && table.owners.first() != Some(name))
            .collect();
        lines.extend(match self.exactness {
            _ if table.is_listed_as_public() => None,
            Exactness::Undecided => None,
            Exactness::Everything => Some("exact = true".to_owned()),
            Exactness::Listed => Some(format!("exact = {listed:?}")),
            Exactness::Nothing => Some("exact = false".to_owned()),
        });
        if table.has_entity() && !is_unique {
            lines.push(format!("rows_per_entity = {}", self.rows_per_entity));
        }
        let bounds = self.bounds.iter();
        lines.extend(bounds.map(|(name, [low, high])| format!("bounds.{name} = [{low}, {high}]")));
        lines.extend(self.masked.map(|name| format!("mask.{name} = \"partial\"")));
        lines.join("\n") + "\n"
    }
}
