//! Parameters, the filters that use them, and the calls to try.

use serde_json::{Value, json};

use super::dice::Dice;
use super::marks::MASKED;
use super::rows::{Access, Column, Fit, Rows};
use super::tables::{Domain, Kind, table};
use super::verdict::Verdict;

/// How often a tool with parameters is called.
const CALLS: usize = 2;

#[derive(Clone)]
pub struct Param {
    ty: String,
    /// What follows the type in its declaration.
    allowed: String,
    /// Each with what the rules say of it as an argument.
    values: Vec<(Value, Verdict)>,
}

/// One value for each parameter.
pub struct Call {
    pub values: Vec<Value>,
    pub verdict: Verdict,
    literals: Vec<String>,
}

impl Call {
    pub fn json(&self) -> String {
        let named = self.values.iter().enumerate();
        let named = named.map(|(index, value)| (format!("p{index}"), value.clone()));
        Value::Object(named.collect()).to_string()
    }

    /// Writes the values in, as psql does.
    pub fn substitute(&self, sql: &str) -> String {
        let literals = self.literals.iter().enumerate();
        // From the last, or `:p1` would be taken for the start of `:p10`.
        literals
            .rev()
            .fold(sql.to_owned(), |sql, (index, literal)| {
                sql.replace(&format!(":p{index}"), literal)
            })
    }
}

pub fn header(params: &[Param]) -> String {
    let line = |(index, param): (usize, &Param)| {
        let optional = if param.values.iter().any(|(value, _)| value.is_null()) {
            " optional"
        } else {
            ""
        };
        format!(
            "-- @param p{index} {}{optional}{}\n",
            param.ty, param.allowed
        )
    };
    params.iter().enumerate().map(line).collect()
}

pub fn calls(params: &[Param], dice: &mut Dice) -> Vec<Call> {
    let count = if params.is_empty() { 1 } else { CALLS };
    let call = |_| {
        let (mut values, mut literals) = (Vec::new(), Vec::new());
        let mut verdict = Verdict::Accept;
        for param in params {
            let (value, own) = dice.pick(&param.values);
            verdict = verdict.max(own);
            let text = value
                .to_string()
                .replace('"', "")
                .replace('[', "{")
                .replace(']', "}");
            let text = if value.is_null() {
                text
            } else {
                format!("'{text}'")
            };
            literals.push(format!("({text}::{})", param.ty));
            values.push(value.clone());
        }
        Call {
            values,
            verdict,
            literals,
        }
    };
    (0..count).map(call).collect()
}

impl Rows<'_> {
    /// Declares a parameter, and gives its name.
    pub fn param(&mut self, ty: &str, values: Value) -> String {
        let values = values.as_array().unwrap().iter();
        self.declare(
            ty,
            values
                .map(|value| (value.clone(), Verdict::Accept))
                .collect(),
        )
    }

    /// Declares a parameter with a list of allowed values.
    pub fn choice(&mut self, values: &[&str]) -> String {
        let name = self.param("text", json!(values));
        self.params.last_mut().unwrap().allowed = format!(" in ('{}')", values.join("', '"));
        name
    }

    fn declare(&mut self, ty: &str, values: Vec<(Value, Verdict)>) -> String {
        let (ty, allowed) = (ty.to_owned(), String::new());
        self.params.push(Param {
            ty,
            allowed,
            values,
        });
        format!(":p{}", self.params.len() - 1)
    }

    pub fn filter_by_param(&mut self, dice: &mut Dice) {
        let person = self.column(dice, |column| {
            column.is_owned && column.domain == Some(Domain::Person)
        });
        let condition = match person {
            Some(person) if dice.chance(15) => {
                let (people, tier) = (
                    self.world.table("people"),
                    self.world.column("x", "people", "tier"),
                );
                if !self
                    .world
                    .form(table("people"))
                    .dimensions
                    .contains(&"tier")
                {
                    self.expect(Verdict::Refuse);
                }
                self.lower_fit(Fit::Open);
                let name = self.param("int4", json!([1, 2, 3]));
                Some(format!(
                    "EXISTS (SELECT FROM {people} x WHERE x.id = {} AND {tier} <> {name})",
                    person.sql
                ))
            }
            _ => self.param_condition(dice),
        };
        self.filters.extend(condition);
    }

    /// Compares a column with a parameter, which now and then the rules do not let it meet.
    pub fn param_condition(&mut self, dice: &mut Dice) -> Option<String> {
        let is_careless = dice.chance(12);
        let column = self.column(dice, |column| match column.kind {
            Kind::Key => is_careless && column.sql.ends_with(".name"),
            _ => is_careless || column.is_open(),
        })?;
        let mut condition = self.comparison(&column, dice);
        self.expect(match column.access {
            _ if condition.contains("FROM regions") => Verdict::Either,
            _ if column.sql.contains(MASKED) => Verdict::Refuse,
            Access::Private => Verdict::Refuse,
            Access::Derived => Verdict::Either,
            Access::Dimension | Access::Public => Verdict::Accept,
        });
        if dice.chance(8) {
            condition = format!("({condition} OR {})", self.predicate(dice));
        }
        Some(condition)
    }

    /// Lets a parameter meet a private column that is no dimension.
    pub fn misuse_param(&mut self, dice: &mut Dice) {
        let Some(person) = self.column(dice, |column| column.domain == Some(Domain::Person)) else {
            return;
        };
        let (is_owned, person) = (person.is_owned, person.sql);
        let name = match dice.below(8) {
            0..3 if is_owned => {
                let names = self.param("text[]", json!([["name1", "name2", "name3"]]));
                let picked = format!("x.id = {person} AND x.name = ANY({names})");
                match dice.chance(50) || self.has_comma {
                    true => self
                        .filters
                        .push(format!("EXISTS (SELECT FROM directory x WHERE {picked})")),
                    false => self.from += &format!(" JOIN directory x ON {picked}"),
                }
                return self.expect(Verdict::Refuse);
            }
            _ => self.param("int4", json!([1, 2, 3])),
        };
        match dice.below(6) {
            0 => self.filters.push(format!("{person}::text <> {name}::text")),
            1 => self.filters.push(format!(
                "EXISTS (SELECT FROM people x WHERE x.id = {person} AND x.score = {name})"
            )),
            2 => self.filters.push(format!(
                "{person} IN (SELECT id FROM people ORDER BY email LIMIT {name})"
            )),
            3 => self.from += &format!(" JOIN people x ON x.score > (SELECT {name})"),
            4 => {
                self.ctes.push(format!("bound AS (SELECT {name} AS n)"));
                self.from += ", bound, people x";
                self.filters
                    .push(format!("x.id = {person} AND x.score > bound.n"));
                self.has_comma = true;
            }
            _ => self.nest("", &format!(" LIMIT {name}"), dice),
        }
        self.expect(Verdict::Refuse);
    }

    fn comparison(&mut self, column: &Column, dice: &mut Dice) -> String {
        let sql = &column.sql;
        if column.domain == Some(Domain::Region) && dice.chance(20) {
            self.lower_fit(Fit::Open);
            let name = self.param("text", json!(["red", "blue"]));
            return format!(
                "{sql} IN (SELECT id FROM regions WHERE zone {} {name})",
                dice.pick(&["=", "<>"])
            );
        }
        let (ty, mut values) = match column.kind {
            Kind::Date => return self.range(column, dice),
            Kind::Label("int4", _) => ("int4", vec![json!(1), json!(2), json!(3)]),
            Kind::Label(ty, labels) => (ty, labels.iter().map(|label| json!(label)).collect()),
            Kind::Flag => ("bool", vec![json!(true), json!(false)]),
            Kind::Key => ("text", vec![json!("name1"), json!("name2")]),
            Kind::Number => ("int4", vec![json!(0), json!(30), json!(60), json!(90)]),
        };
        match dice.below(10) {
            0..3 if column.kind != Kind::Number => {
                let subset = |bits: usize| {
                    let chosen = values
                        .iter()
                        .enumerate()
                        .filter(|(index, _)| bits >> index & 1 == 1);
                    chosen.map(|(_, value)| value.clone()).collect::<Value>()
                };
                let name = self.param(
                    &format!("{ty}[]"),
                    (1..1 << values.len()).map(subset).collect(),
                );
                format!("{sql} {}({name})", dice.pick(&["= ANY", "= ANY", "<> ALL"]))
            }
            3..6 => {
                values.push(Value::Null);
                let name = self.param(ty, values.into());
                format!("({name} IS NULL OR {sql} = {name})")
            }
            _ => {
                let operator = dice.pick(&["=", "=", "<>", ">=", "<"]);
                format!("{sql} {operator} {}", self.param(ty, values.into()))
            }
        }
    }

    /// A date that is some period's first or last day, with what the rules say of each.
    fn day(&mut self, first: Verdict, last: Verdict) -> String {
        let periods = self.world.periods();
        // Every day is both the first and the last of its own period.
        let (first, last) = match self.world.grain {
            "day" => (first.min(last), first.min(last)),
            _ => (first, last),
        };
        let firsts = periods[..3]
            .iter()
            .map(|day| (json!(day.to_string()), first));
        let lasts = periods[1..]
            .iter()
            .map(|day| (json!(day.yesterday().unwrap().to_string()), last));
        let mut values: Vec<_> = firsts.chain(lasts).collect();
        // A call that is refused shows little else, so the valid days come up more often.
        let valid = values
            .iter()
            .filter(|(_, verdict)| *verdict != Verdict::Refuse);
        values.extend(valid.cloned().collect::<Vec<_>>());
        self.declare("date", values)
    }

    fn range(&mut self, column: &Column, dice: &mut Dice) -> String {
        use Verdict::{Accept, Either, Refuse};

        let (world, sql) = (self.world, &column.sql);
        let off_grain = match column.access {
            Access::Derived => Either,
            _ if world.has_grain && !self.waivers.differencing => Refuse,
            _ => Accept,
        };
        let form = dice.below(12);
        if off_grain == Refuse && (form >= 10 || form >= 8 && world.date_type != "date") {
            self.expect(Either);
        }
        match form {
            0..3 => format!(
                "{sql} {} {}",
                dice.pick(&[">=", "<"]),
                self.day(Accept, off_grain)
            ),
            3 | 4 => {
                let name = self.day(Accept, off_grain);
                format!("{sql} >= {name} AND {sql} < {name} + {}", world.period())
            }
            5..8 => {
                let operator = dice.pick(&[">=", "<", "="]);
                format!(
                    "date_trunc('{}', {sql}) {operator} {}",
                    world.grain,
                    self.day(Accept, Refuse)
                )
            }
            8 => format!("{sql} <= {}", self.day(off_grain, Accept)),
            9 => {
                let first = self.day(Accept, off_grain);
                format!("{sql} BETWEEN {first} AND {}", self.day(off_grain, Accept))
            }
            _ => {
                let name = self.day(off_grain.min(Either), off_grain.min(Either));
                dice.pick(&[
                    format!("{sql} > {name}"),
                    format!("{sql} <> {name}"),
                    format!("{sql} < {name} - interval '1 hour'"),
                    format!("{sql} + interval '1 day' >= {name}"),
                    format!("{sql}::date <= {name}"),
                ])
            }
        }
    }
}
