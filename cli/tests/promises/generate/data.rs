//! Random rows, few enough that groups often have just about k entities.
//!
//! Each row ends in its `trace`, `ROW:ENTITY:WEIGHT`, which the policy hides. It records whose row
//! this is as the row is made, so the oracle never has to work that out as the compiler does.

use jiff::civil::Date;

use super::dice::Dice;
use super::tables::{Domain, Field, Kind, Table};
use super::world::World;

/// All NULL entities count as one.
const NOBODY: usize = 0;

pub struct Data {
    k: usize,
    people: usize,
    person_type: &'static str,
    has_times: bool,
    /// The type of a weight can hold `NaN` and `Infinity`.
    has_odd_weights: bool,
    periods: [Date; 4],
    /// How often, in percent, a value is NULL, a number is zero, and a label is the rare one.
    nulls: usize,
    zeros: usize,
    rare: usize,
    /// Whose each order is.
    buyers: Vec<usize>,
}

impl Data {
    pub fn new(world: &World, is_crowded: bool, dice: &mut Dice) -> Self {
        let k = world.k;
        let most = match is_crowded {
            true => dice.pick(&[40, 70, 70]),
            false => dice.pick(&[2 * k + 2, 4 * k, 40, 40]),
        };
        Self {
            k,
            people: dice.between(most / 2, most),
            person_type: world.person_type,
            has_times: world.date_type != "date",
            has_odd_weights: world.weight_type == "numeric",
            periods: world.periods(),
            nulls: dice.pick(&[0, 0, 4, 15]),
            zeros: dice.pick(&[0, 5, 30]),
            rare: dice.pick(&[0, 0, 6, 25]),
            buyers: Vec::new(),
        }
    }

    /// `orders` must come before `items`.
    pub fn rows(&mut self, table: &Table, dice: &mut Dice) -> Vec<String> {
        let count = match table.name {
            "people" | "directory" => self.people,
            "ledger" => dice.between(3, 16),
            "tags" => dice.between(2, 7),
            "products" | "regions" => dice.between(2, 3),
            _ => dice.between(self.people, self.people * 2),
        };
        (1..=count).map(|id| self.row(table, id, dice)).collect()
    }

    fn row(&mut self, table: &Table, id: usize, dice: &mut Dice) -> String {
        let order = self.reference(self.buyers.len().max(1), dice);
        let entity = match table.name {
            "orders" | "events" => self.reference(self.people, dice),
            "items" if order == NOBODY => NOBODY,
            "items" => self.buyers.get(order - 1).copied().unwrap_or(NOBODY),
            _ => id,
        };
        let weight = match table.name {
            "ledger" => dice.pick(&[0, 1, 1, 1, 2, self.k - 1, self.k]),
            _ => 1,
        };
        if table.name == "orders" {
            self.buyers.push(entity);
        }
        let value = |field: &Field| match (field.name, field.kind) {
            ("id", Kind::Label(_, labels)) => Some(labels[id - 1].to_owned()),
            ("id" | "person", _) if field.domain == Some(Domain::Person) => self.person(entity),
            ("id", _) => Some(id.to_string()),
            ("order_id", _) => (order != NOBODY).then(|| order.to_string()),
            ("units", _) if weight == 0 && self.has_odd_weights => {
                Some(dice.pick(&["NaN", "Infinity"]).to_owned())
            }
            ("units", _) => (weight > 0 || dice.chance(50)).then(|| weight.to_string()),
            ("name", _) => Some(format!("name{id}")),
            _ if dice.chance(self.nulls) => None,
            ("boss", _) => self.person(dice.between(1, self.k + 1)),
            ("email", _) => Some(format!("user{id}@example.com")),
            ("visit", _) => Some((entity * 10 + dice.below(2)).to_string()),
            ("bonus", _) if dice.chance(75) => dice.chance(self.zeros).then(|| "0".to_owned()),
            (_, kind) => Some(self.value(kind, dice)),
        };
        let quoted = |value: Option<_>| value.map_or("NULL".to_owned(), |text| format!("'{text}'"));
        let values: Vec<_> = table.fields.iter().map(value).map(quoted).collect();
        format!(
            "({}, '{}{id}:{entity}:{weight}')",
            values.join(","),
            &table.name[..1]
        )
    }

    /// One of `count` rows, or none, or one that does not exist. The first row is a frequent one.
    fn reference(&self, count: usize, dice: &mut Dice) -> usize {
        match dice.chance(self.nulls) {
            true => dice.pick(&[NOBODY, NOBODY, count + 1, count + 2]),
            false if dice.chance(15) => 1,
            false => dice.between(1, count),
        }
    }

    fn person(&self, number: usize) -> Option<String> {
        (number != NOBODY).then(|| match self.person_type {
            "uuid" => format!("{number:032x}"),
            "varbit" => format!("{number:b}"),
            "text" => format!("p{number}"),
            // Equal in their low halves, which a careless hash would confuse.
            "int8" => (number as u64 * (1 << 32)).to_string(),
            _ => number.to_string(),
        })
    }

    fn value(&self, kind: Kind, dice: &mut Dice) -> String {
        let index = if dice.chance(self.rare) {
            2
        } else {
            dice.below(2)
        };
        match kind {
            Kind::Label(_, labels) => labels[index].to_owned(),
            Kind::Flag => (index == 0).to_string(),
            Kind::Date => {
                let (first, next) = (self.periods[index], self.periods[index + 1]);
                let day = dice.pick(&[first, next.yesterday().unwrap()]);
                match self.has_times {
                    true => format!("{day} {}", dice.pick(&["00:00", "23:30"])),
                    false => day.to_string(),
                }
            }
            _ if dice.chance(self.zeros) => "0".to_owned(),
            // Far outside any bounds, so that a figure which is not clamped misses its margin.
            _ if dice.chance(3) => "5000".to_owned(),
            _ if dice.chance(5) => format!("-{}", dice.between(1, 40)),
            _ => dice.between(1, 99).to_string(),
        }
    }
}
