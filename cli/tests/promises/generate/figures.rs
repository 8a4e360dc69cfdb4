//! The aggregates that a query releases.

use serde_json::json;

use super::dice::Dice;
use super::marks::Mode;
use super::rows::{Access, Column, Rows};
use super::tables::Kind;
use super::verdict::Verdict;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Count,
    DistinctCount,
    Sum,
    Average,
    Variance,
    /// `bool_and`, `bool_or`, and the first or last date.
    Extreme,
    /// What only the `row_values` waiver admits.
    RowValue,
}

impl Class {
    pub fn is_count(self) -> bool {
        matches!(self, Self::Count | Self::DistinctCount)
    }

    pub fn takes_noise(self) -> bool {
        self.is_count() || matches!(self, Self::Sum | Self::Average)
    }

    pub fn is_one_value(self) -> bool {
        matches!(self, Self::Extreme | Self::RowValue)
    }
}

#[derive(Clone)]
pub struct Figure {
    pub sql: String,
    pub class: Class,
    pub argument: Column,
    /// From `FILTER`, or a `CASE` around the argument.
    pub condition: Option<String>,
    /// It reads a zero from the rows that fail the condition.
    pub has_else: bool,
}

impl Figure {
    pub fn count_of_rows() -> Self {
        Self {
            sql: "count(*)".to_owned(),
            class: Class::Count,
            argument: Column::generated("1".to_owned(), Kind::Number),
            condition: None,
            has_else: false,
        }
    }

    /// What the rules say of it as an approximate figure.
    pub fn verdict_with_noise(&self) -> Verdict {
        match self.class {
            Class::Count => Verdict::Accept,
            Class::Sum | Class::Average if self.argument.bounds.is_some() => Verdict::Accept,
            Class::Sum | Class::Average | Class::RowValue => Verdict::Either,
            Class::DistinctCount if self.argument.kind == Kind::Key => Verdict::Either,
            Class::DistinctCount | Class::Variance | Class::Extreme => Verdict::Refuse,
        }
    }
}

impl Rows<'_> {
    pub fn figures(&mut self, dice: &mut Dice) -> Vec<Figure> {
        (0..dice.between(1, 3)).map(|_| self.figure(dice)).collect()
    }

    pub fn figure(&mut self, dice: &mut Dice) -> Figure {
        let condition = dice.chance(25).then(|| self.condition(dice));
        loop {
            let figure = self.any_figure(condition.clone(), dice);
            let is_exact = self.mode().max(Mode::of(&figure.sql)) == Mode::Exact;
            if is_exact || figure.verdict_with_noise() != Verdict::Refuse || dice.chance(15) {
                return figure;
            }
        }
    }

    fn any_figure(&self, condition: Option<String>, dice: &mut Dice) -> Figure {
        let extreme = dice.pick(&["min", "max"]);
        let (function, class, argument) = match dice.below(20) {
            0..6 if self.waivers.row_values => {
                (extreme, Class::RowValue, self.private(dice, Kind::Number))
            }
            0..7 => ("sum", Class::Sum, self.number(dice)),
            7..10 => ("avg", Class::Average, self.number(dice)),
            10 => (
                dice.pick(&["stddev", "var_pop", "variance"]),
                Class::Variance,
                self.number(dice),
            ),
            11 | 12 => {
                let number = self.private(dice, Kind::Number);
                let test =
                    number.map(|number| number.derived(format!("{} > 20", number.sql), Kind::Flag));
                let flag = self
                    .private(dice, Kind::Flag)
                    .filter(|_| dice.chance(40))
                    .or(test);
                (dice.pick(&["bool_and", "bool_or"]), Class::Extreme, flag)
            }
            13 => {
                let truncate = |date: Column| match self.world.has_grain {
                    true => date.derived(
                        format!("date_trunc('{}', {})", self.world.grain, date.sql),
                        Kind::Date,
                    ),
                    false => date,
                };
                (
                    extreme,
                    Class::Extreme,
                    self.date_dimension(dice).map(truncate),
                )
            }
            _ => ("count", Class::Count, None),
        };
        match argument {
            Some(argument) => aggregate(function, class, argument, condition, dice),
            None => self.count(condition, dice),
        }
    }

    fn date_dimension(&self, dice: &mut Dice) -> Option<Column> {
        self.column(dice, |column| {
            column.kind == Kind::Date && column.access == Access::Dimension
        })
    }

    fn count(&self, condition: Option<String>, dice: &mut Dice) -> Figure {
        let column = dice.pick(&self.columns);

        match (dice.below(3), condition) {
            (0, None) => Figure::count_of_rows(),
            (0, Some(condition)) => Figure {
                sql: format!("sum(CASE WHEN {condition} THEN 1 ELSE 0 END)"),
                condition: Some(condition),
                ..Figure::count_of_rows()
            },

            (1, condition) => {
                let mut figure = aggregate("count", Class::DistinctCount, column, condition, dice);
                figure.sql = figure.sql.replacen("count(", "count(DISTINCT ", 1);
                figure
            }
            (_, condition) => aggregate("count", Class::Count, column, condition, dice),
        }
    }

    pub fn number(&self, dice: &mut Dice) -> Option<Column> {
        let is_number = |column: &Column| column.kind == Kind::Number;
        let (mut column, other) = (self.column(dice, is_number)?, self.column(dice, is_number)?);
        let (sql, bounds) = (&column.sql, column.bounds);
        let both = bounds.zip(other.bounds);
        (column.sql, column.bounds) = match dice.below(14) {
            0 => (format!("coalesce({sql}, 0)"), bounds.map(with_zero)),
            1 => (
                format!("{sql}::numeric / 4"),
                bounds.map(|ends| ends.map(|end| end / 4.)),
            ),
            // Narrower bounds would leave it no value but zero.
            2 if bounds.is_some_and(|[_, high]| high > 60.) => (
                format!("greatest({sql} - 60, 0)"),
                bounds.map(|[_, high]| [0., high - 60.]),
            ),
            3 => {
                column.reads.extend(&other.reads);
                let products = both.map(|([a, b], [c, d])| [a * c, a * d, b * c, b * d]);
                let ends = |all: [f64; 4]| {
                    [f64::min, f64::max].map(|pick| all.into_iter().fold(all[0], pick))
                };
                (
                    format!("{sql}::numeric * {}", other.sql),
                    products.map(ends),
                )
            }
            4 => {
                column.reads.extend(&other.reads);
                (
                    format!("({sql} + {})", other.sql),
                    both.map(|([a, b], [c, d])| [a + c, b + d]),
                )
            }
            _ => return Some(column),
        };
        Some(column)
    }

    /// An output that the rules refuse.
    pub fn forbidden_output(&mut self, dice: &mut Dice) -> Option<String> {
        let number = self.private(dice, Kind::Number)?;
        let dates = self.date_dimension(dice).zip(self.date_dimension(dice));
        let (sql, form) = (number.sql, dice.below(14));
        self.expect(Verdict::Refuse);
        // The waiver would admit the extremes.
        self.waivers.row_values = false;
        Some(match (form, dates) {
            (0 | 1, _) => format!(
                "{}({sql})",
                dice.pick(&["min", "max", "array_agg", "json_agg"])
            ),
            (2, _) => format!("string_agg({sql}::text, ',')"),
            (3, _) => format!("percentile_cont(0.5) WITHIN GROUP (ORDER BY {sql})"),
            (4, _) => format!("{}(DISTINCT {sql})", dice.pick(&["sum", "avg"])),
            (5, _) => "(SELECT score FROM people ORDER BY id LIMIT 1)".to_owned(),
            (6, _) => format!(
                "count(*) FILTER (WHERE {sql} > {})",
                self.param("int4", json!([1, 50]))
            ),
            (7, _) => format!("sum(abs({sql} - {}))", self.param("int4", json!([1, 50]))),
            (8, _) => format!("(array_agg({sql}))[1]"),
            (10.., Some((a, b))) => {
                let [a, b] =
                    [a, b].map(|date| format!("date_trunc('{}', {})", self.world.grain, date.sql));
                dice.pick(&[format!("max({a} - {b})"), format!("min(concat({a}, {b}))")])
            }
            _ => format!("sum(max({sql})) OVER ()"),
        })
    }
}

fn with_zero([low, high]: [f64; 2]) -> [f64; 2] {
    [low.min(0.), high.max(0.)]
}

pub fn aggregate(
    function: &str,
    class: Class,
    mut argument: Column,
    condition: Option<String>,
    dice: &mut Dice,
) -> Figure {
    let (value, form) = (&argument.sql, dice.below(4));
    let has_else = condition.is_some() && class == Class::Sum && form == 0;
    let sql = match &condition {
        None => format!("{function}({value})"),
        Some(when) if has_else => format!("sum(CASE WHEN {when} THEN {value} ELSE 0 END)"),
        Some(when) if form == 1 && !class.is_one_value() => {
            format!("{function}(CASE WHEN {when} THEN {value} END)")
        }
        Some(when) => format!("{function}({value}) FILTER (WHERE {when})"),
    };
    if has_else {
        argument.bounds = argument.bounds.map(with_zero);
    }
    Figure {
        sql,
        class,
        argument,
        condition,
        has_else,
    }
}
