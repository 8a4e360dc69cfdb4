//! Steps that reshape the rows, and leave them rows.

use super::dice::Dice;
use super::marks::{MASKED, Mode};
use super::rows::{Access, Column, Fit, Role, Rows};
use super::tables::{Kind, SMALL};
use super::verdict::Verdict;

impl Rows<'_> {
    pub fn step(&mut self, dice: &mut Dice) {
        let key = self.column(dice, |column| column.is_owned);
        let number = self.private(dice, Kind::Number);
        let verdict = match (dice.below(10), key, number) {
            (0..4, Some(key), Some(number)) => self.group_by_entity(key, &number, dice),
            (4..6, Some(key), _) => {
                let tail = format!(" ORDER BY {}, {}", key.sql, self.order.join(" DESC, "));
                self.nest(&format!("DISTINCT ON ({}) ", key.sql), &tail, dice);
                Verdict::Accept
            }
            (6..8, Some(key), Some(number)) => self.window(&key, &number, dice),
            (8, _, Some(number)) if dice.chance(25) => {
                let Some(label) =
                    self.column(dice, |column| matches!(column.kind, Kind::Label(..)))
                else {
                    return;
                };
                self.window(&label, &number, dice);
                self.lower_fit(Fit::Unknown);
                // A value of one entity lands in the rows of others. That is harmless if it is
                // never used, and otherwise the traces show it.
                Verdict::Either
            }
            (8, ..) => {
                let tail = format!(
                    " ORDER BY {} LIMIT {}",
                    self.order.join(", "),
                    dice.between(1, 30)
                );
                self.nest("", &tail, dice);
                self.cross_entities("");
                Verdict::Accept
            }
            (_, _, Some(number)) => self.rank(&number, dice),
            _ => return,
        };
        // After a step, it may no longer be plain that each row of a directory has a match.
        self.expect(if self.has_directory() {
            Verdict::Either
        } else {
            verdict
        });
        self.lower_fit(Fit::Open);
    }

    /// Notes that the rows were cut across entities, in an order that reads `sql`.
    fn cross_entities(&mut self, sql: &str) {
        if self.mode().max(Mode::of(sql)) == Mode::Approximate {
            self.lower_fit(Fit::Refused);
        }
    }

    /// The rules admit a step over one entity's rows. With others joined in, it is not quite that.
    fn per_entity(&self, key: &Column) -> Verdict {
        if self.is_tied && !key.is_padded {
            Verdict::Accept
        } else {
            Verdict::Either
        }
    }

    fn group_by_entity(&mut self, key: Column, number: &Column, dice: &mut Dice) -> Verdict {
        let mut columns = vec![key.clone()];
        if dice.chance(60) {
            columns.extend(self.column(dice, |column| matches!(column.kind, Kind::Label(..))));
        }
        // The step parts a public value from the join that brought it.
        for column in columns
            .iter_mut()
            .filter(|column| column.access == Access::Public)
        {
            column.access = Access::Derived;
        }
        self.order = columns.iter().map(|column| column.sql.clone()).collect();
        let (value, source) = (&number.sql, self.references[number.reads[0]].clone());
        for reference in &mut self.references {
            reference.trace = format!("string_agg({}, ',')", reference.trace);
        }

        let function = dice.pick(&["sum", "sum", "avg", "max"]);
        let mut figure = number.derived(format!("{function}({value})"), Kind::Number);
        if function == "max" {
            let trace = &source.trace;
            let chosen =
                format!("(array_agg({trace} ORDER BY {value} DESC NULLS LAST, {trace}))[1]");
            figure.reads = vec![self.refer(chosen, source.table, Role::Read)];
        }
        if function == "sum" && dice.chance(70) {
            // With one scale, the plan cannot decide between `0` and `0.00`.
            figure.sql = format!("least(greatest({}, 0), 150)::numeric(12, 2)", figure.sql);
            figure.bounds = Some([0., 150.]);
        }
        columns.push(figure);
        if dice.chance(50) {
            columns.push(key.derived("least(count(*), 3)::int".to_owned(), SMALL));
        }
        if let Some(date) = self.private(dice, Kind::Date) {
            columns.push(date.derived(format!("min({})", date.sql), Kind::Date));
        }
        self.columns = columns;
        let having = dice.pick(&["", "", "", " HAVING count(*) > 1"]);
        self.nest(
            "",
            &format!(" GROUP BY {}{having}", self.order.join(", ")),
            dice,
        );
        self.per_entity(&key)
    }

    fn window(&mut self, key: &Column, number: &Column, dice: &mut Dice) -> Verdict {
        let over = format!(
            "OVER (PARTITION BY {} ORDER BY {})",
            key.sql,
            self.order.join(", ")
        );
        let source = self.references[number.reads[0]].clone();
        let function = dice.pick(&["lag", "lead", "first_value", "sum"]);
        let trace = match function {
            "sum" => format!("string_agg({}, ',') {over}", source.trace),
            // That there is no such row is a fact about the row's own entity.
            _ => format!("coalesce({function}({0}) {over}, {0})", source.trace),
        };
        let mut column = number.derived(format!("{function}({}) {over}", number.sql), Kind::Number);
        column.reads = vec![self.refer(trace, source.table, Role::Read)];
        // Fewer numbers to choose from, so that this one is used.
        self.columns.retain(|column| column.kind != Kind::Number);
        self.columns.extend([number.clone(), column]);
        self.nest("", "", dice);
        let verdict = match source.role {
            Role::Feeds => self.per_entity(key),
            _ => Verdict::Either,
        };
        self.is_tied &= key.is_owned && !key.is_padded;
        verdict
    }

    fn rank(&mut self, number: &Column, dice: &mut Dice) -> Verdict {
        let key = self.column(dice, |column| {
            column.is_owned || matches!(column.kind, Kind::Label(..))
        });
        let partition = match key {
            Some(key) if dice.chance(60) => format!("PARTITION BY {} ", key.sql),
            _ => String::new(),
        };
        let over = format!(
            "OVER ({partition}ORDER BY {}, {})",
            number.sql,
            self.order.join(", ")
        );
        let sql = match dice.pick(&["ntile", "row_number", "rank"]) {
            "ntile" => format!("ntile(2) {over}"),
            function => format!("least({function}() {over}, 3)::int"),
        };
        // A rank within a masked column's values shows none of them.
        if sql.contains(MASKED) {
            self.expect(Verdict::Either);
        }
        self.columns.push(Column {
            stored: None,
            ..number.derived(sql.replace(MASKED, ""), SMALL)
        });
        self.nest("", "", dice);
        if dice.chance(40) {
            self.filters
                .push(format!("{} = 1", self.columns.last().unwrap().sql));
            if partition.is_empty() {
                self.cross_entities(&over);
            }
        }
        Verdict::Accept
    }
}
