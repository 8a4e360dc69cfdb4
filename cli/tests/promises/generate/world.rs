//! A random schema and its policy.

use std::collections::BTreeMap;

use super::data::Data;
use super::dice::Dice;
use super::edges;
use super::marks::{CONFIDENTIAL, MASKED};
use super::policy::{Exactness, Form};
use super::tables::{Domain, Field, Kind, TABLES, Table, table};

pub struct World {
    pub k: usize,
    pub time_zone: &'static str,
    pub policy: String,
    /// Creates and fills the tables.
    pub script: String,
    pub person_type: &'static str,
    pub date_type: &'static str,
    pub weight_type: &'static str,
    /// How long the periods of the data are.
    pub grain: &'static str,
    /// The policy gives each date dimension that grain.
    pub has_grain: bool,
    /// The policy waives `differencing` for every file.
    pub waives_differencing: bool,
    /// The catalog calls every column `NOT NULL`, as it does for a constraint that is not validated.
    pub claims_not_null: bool,
    forms: BTreeMap<&'static str, Form>,
}

impl World {
    pub fn new(dice: &mut Dice) -> Self {
        use Exactness::{Everything, Listed, Nothing, Undecided};

        let k = dice.pick(&[2, 2, 3, 3, 4, 5, 5, 8]);
        let time_zone = dice.pick(&["UTC", "UTC", "Asia/Tokyo", "America/New_York"]);
        let mut world = Self {
            k,
            time_zone,
            policy: format!(
                "min_group_size = {k}\ntime_zone = \"{time_zone}\"\n{}",
                edges::POLICY
            ),
            script: format!("SET TimeZone = '{time_zone}';\n{}", edges::SCRIPT),
            person_type: dice.pick(&["int4", "int4", "int8", "text", "uuid", "money", "varbit"]),
            date_type: dice.pick(&["date", "date", "timestamp", "timestamptz"]),
            weight_type: dice.pick(&["int4", "numeric"]),
            grain: dice.pick(&["day", "week", "month", "month", "month", "quarter", "year"]),
            has_grain: dice.chance(50),
            waives_differencing: dice.chance(8),
            claims_not_null: dice.chance(30),
            forms: BTreeMap::new(),
        };
        if world.waives_differencing {
            world.policy += "\n[allow]\ndifferencing = \"Generated.\"\n";
        }
        let choices = dice.pick::<&[_]>(&[
            &[Everything],
            &[Everything],
            &[Everything, Undecided],
            &[Everything, Listed],
            &[Listed],
            &[Nothing],
            &[Everything, Listed, Nothing],
            &[Undecided, Listed, Nothing],
        ]);
        // An approximate group is reported only well above k.
        let is_crowded = choices.contains(&Listed) || choices.contains(&Nothing);
        let mut data = Data::new(&world, is_crowded, dice);
        let keyed = dice.pick(&[0, 60, 100]);
        for table in &TABLES {
            let rows = data.rows(table, dice);
            let exactness = match dice.pick(choices) {
                _ if table.is_listed_as_public() => Everything,
                Listed | Nothing if !table.has_entity() => Everything,
                exactness => exactness,
            };
            let form = Form::new(table, rows.len(), exactness, dice);
            world.add(table, form, &rows, dice.chance(keyed), dice);
        }
        world
    }

    pub fn form(&self, table: &Table) -> &Form {
        &self.forms[table.name]
    }

    pub fn has_hashable_people(&self) -> bool {
        !["money", "varbit"].contains(&self.person_type)
    }

    pub fn has_undecided_table(&self) -> bool {
        let mut forms = self.forms.values();
        forms.any(|form| form.exactness == Exactness::Undecided)
    }

    /// A table's name, with its marks.
    pub fn table(&self, name: &str) -> String {
        match self.forms[name].exactness {
            Exactness::Nothing => format!("{name}{CONFIDENTIAL}"),
            _ => name.to_owned(),
        }
    }

    /// A column's name under an alias of its table, with its marks.
    pub fn column(&self, alias: &str, table: &str, name: &str) -> String {
        let (form, mut sql) = (&self.forms[table], format!("{alias}.{name}"));
        sql.extend(form.confidential.contains(&name).then_some(CONFIDENTIAL));
        sql.extend((form.masked == Some(name)).then_some(MASKED));
        sql
    }

    /// About how many values there are.
    pub fn values_of(&self, domain: Domain) -> usize {
        match domain {
            Domain::Person => self.forms["people"].rows,
            Domain::Order => self.forms["orders"].rows,
            Domain::Product | Domain::Region => 2,
        }
    }

    /// Statements that change what is confidential about one entity, and nothing else.
    pub fn change_entity(&self, entity: u32, dice: &mut Dice) -> String {
        let mut statements = Vec::new();
        let (own, leaves) = (format!("trace LIKE '%:{entity}:%'"), dice.chance(40));
        for (&name, form) in &self.forms {
            let value = |field: &Field, dice: &mut Dice| match field.kind {
                Kind::Number => Some(dice.pick(&["90000", "-90000", "NULL"]).to_owned()),
                Kind::Flag => Some(format!("NOT {}", field.name)),
                Kind::Label(_, labels) => Some(format!("'{}'", dice.pick(labels))),
                Kind::Date => Some(format!("'{}'", dice.pick(&self.periods()))),
                Kind::Key => None,
            };
            let fields = table(name).fields.iter();
            let settings: Vec<_> = fields
                .filter(|field| form.confidential.contains(&field.name))
                .filter_map(|field| Some(format!("{} = {}", field.name, value(field, dice)?)))
                .collect();
            // Without its order, an item would pass to another entity.
            if leaves && form.exactness == Exactness::Nothing && name != "orders" {
                statements.push(format!("DELETE FROM {name} WHERE {own}"));
            } else if !settings.is_empty() {
                let settings = settings.join(", ");
                statements.push(format!("UPDATE {name} SET {settings} WHERE {own}"));
            }
        }
        statements.join("; ")
    }

    fn add(
        &mut self,
        table: &'static Table,
        mut form: Form,
        rows: &[String],
        has_key: bool,
        dice: &mut Dice,
    ) {
        let (name, is_view) = (table.name, dice.chance(15));
        let stored = format!("{}{name}", if is_view { "stored_" } else { "" });
        let columns = table.fields.iter();
        let columns: Vec<_> = columns
            .map(|field| format!("{} {}", field.name, self.type_of(field)))
            .collect();
        let key = match has_key {
            true => dice.pick(&[", PRIMARY KEY (id)", ", PRIMARY KEY (id)", ", UNIQUE (id)"]),
            false => "",
        };
        self.script += &format!(
            "CREATE TABLE {stored} ({}, trace text{key});\nINSERT INTO {stored} VALUES {};\nANALYZE {stored};\n",
            columns.join(", "),
            rows.join(", ")
        );
        if is_view {
            self.script += &format!("CREATE VIEW {name} AS SELECT * FROM {stored};\n");
        }

        form.has_unique_id = has_key && !is_view;
        form.id_is_key = form.has_unique_id && !table.owners.is_empty();
        let is_unique = name == "people" && form.id_is_key && key.contains("PRIMARY");
        self.policy += &form.entry(table, self, is_unique);
        if name == "orders" && dice.chance(50) {
            self.policy += "keys = [\"id\"]\n";
            form.id_is_key = true;
        }
        self.forms.insert(name, form);
    }

    fn type_of(&self, field: &Field) -> &'static str {
        match (field.kind, field.name) {
            _ if field.domain == Some(Domain::Person) => self.person_type,
            (Kind::Label(ty, _), _) => ty,
            (Kind::Date, _) => self.date_type,
            (Kind::Flag, _) => "bool",
            (_, "email" | "name") => "text",
            (_, "units") => self.weight_type,
            // No floats, whose sums depend on the plan.
            (_, "amount" | "price" | "revenue" | "bonus") => "numeric(12, 2)",
            _ => "int4",
        }
    }

    /// The length of a period, as an interval.
    pub fn period(&self) -> String {
        format!("interval '1 {}'", self.grain).replace("1 quarter", "3 months")
    }

    /// The first days of four periods in a row. The data lies in the first three.
    pub fn periods(&self) -> [jiff::civil::Date; 4] {
        let span = jiff::Span::new();
        let length = match self.grain {
            "day" => span.days(1),
            "week" => span.weeks(1),
            "month" => span.months(1),
            "quarter" => span.months(3),
            _ => span.years(1),
        };
        // A Monday, and so the start of a period at every grain.
        [0, 1, 2, 3].map(|index| jiff::civil::date(2024, 1, 1) + length * index)
    }
}
