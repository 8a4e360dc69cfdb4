//! One aggregation of rows: its keys, its figures, and the query that shows what is behind them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::dice::Dice;
use super::figures::Figure;
use super::marks::{MASKED, Mode, clause, confidential_names, for_oracle, without_traces};
use super::rows::{Access, Column, Fit, Reference, Role, Rows};
use super::tables::Kind;
use super::verdict::Verdict;

/// No table's `rows_per_entity` is above half of this, and a union may add up two.
const MOST_ROWS_PER_ENTITY: usize = 8;

#[derive(Clone)]
pub struct Release {
    /// Its place in the query's list.
    pub number: usize,
    with: String,
    body: String,
    pub keys: Vec<Column>,
    /// `ROLLUP`, `CUBE` or `GROUPING SETS`, in full, and how many sets that makes.
    pub sets: Option<(String, usize)>,
    pub figures: Vec<Figure>,
    pub references: Vec<Reference>,
    /// Each of its rows holds values of one entity only.
    pub is_tied: bool,
    /// The mode that its `count(*)` would have.
    pub presence: Mode,
    /// Whether the rules let an empty group show.
    pub empty_groups: Verdict,
    /// The numbers that the rules can be read to give, or `None` if its rows are not known.
    pub rows_per_entity: Option<RangeInclusive<usize>>,
}

impl Release {
    pub fn new(number: usize, rows: &Rows, keys: Vec<Column>, figures: Vec<Figure>) -> Self {
        let modes = keys.iter().map(|key| Mode::of(&key.sql));
        let presence = modes.fold(rows.mode(), Mode::max);
        Self {
            number,
            with: rows.with(),
            body: rows.body(),
            empty_groups: match presence {
                Mode::Approximate => Verdict::Refuse,
                Mode::Exact if keys.iter().all(|key| key.access == Access::Public) => {
                    Verdict::Accept
                }
                _ => Verdict::Either,
            },
            keys,
            sets: None,
            figures,
            references: rows.references.clone(),
            is_tied: rows.is_tied,
            presence,
            rows_per_entity: match rows.fit {
                Fit::Plain => Some(rows.rows_per_entity..=rows.rows_per_entity),
                Fit::Open => Some(1..=MOST_ROWS_PER_ENTITY),
                Fit::Unknown | Fit::Noisy | Fit::Refused => None,
            },
        }
    }

    pub fn mode(&self, figure: usize) -> Mode {
        self.presence.max(Mode::of(&self.figures[figure].sql))
    }

    /// How many different figures read one of the confidential columns that this one reads.
    pub fn figures_beside(&self, figure: usize) -> usize {
        let noisy = self
            .figures
            .iter()
            .filter(|figure| figure.class.takes_noise());
        let all: BTreeSet<_> = noisy.map(|figure| &figure.sql).collect();
        if self.presence == Mode::Approximate {
            return all.len();
        }
        let mut readers: BTreeMap<_, BTreeSet<_>> = BTreeMap::new();
        for sql in all {
            for name in confidential_names(sql) {
                readers.entry(name).or_default().insert(sql);
            }
        }
        let names = confidential_names(&self.figures[figure].sql);
        names
            .filter_map(|name| Some(readers.get(name)?.len()))
            .max()
            .unwrap_or(1)
    }

    /// Two figures may be one and the same, however they are written.
    pub fn has_figure_twice(&self) -> bool {
        let figures = self.figures.iter();
        let kinds: BTreeSet<_> = figures
            .map(|figure| (figure.class as u8, &figure.argument.sql, &figure.condition))
            .collect();
        kinds.len() < self.figures.len()
    }

    pub fn body(&self) -> String {
        without_traces(&self.body)
    }

    pub fn key_list(&self) -> Vec<String> {
        self.keys.iter().map(|key| key.sql.clone()).collect()
    }

    pub fn group_by(&self) -> String {
        match &self.sets {
            Some((sets, _)) => format!(" GROUP BY {sets}"),
            None => clause("GROUP BY", &self.key_list(), ", "),
        }
    }

    /// Has a bit for each key that a total leaves out.
    pub fn grouping(&self) -> String {
        match self.sets {
            Some(_) => format!("grouping({})", self.key_list().join(", ")),
            None => "0".to_owned(),
        }
    }

    /// Names a group, alike in the author's query and in `evidence`.
    pub fn link(&self) -> String {
        let keys = self.key_list().join(", ");
        format!(
            "concat('{}#', {}, ROW({keys}))",
            self.number,
            self.grouping()
        )
    }

    /// For each group: its link, its grouping, and its rows. Tabs and line ends part their values.
    pub fn evidence(&self) -> String {
        let traces = self
            .references
            .iter()
            .map(|reference| reference.trace.clone());
        let readings = self.figures.iter().map(|figure| {
            let condition = figure.condition.as_deref().unwrap_or("true");
            format!(
                "({})::text, (({condition}) IS TRUE)::text",
                figure.argument.sql
            )
        });
        let values: Vec<_> = traces.chain(readings).collect();
        for_oracle(&format!(
            "{}SELECT {}, {}, string_agg(array_to_string(ARRAY[{}], E'\\t', ''), E'\\n') {}{}",
            self.with,
            self.link(),
            self.grouping(),
            values.join(", "),
            self.body,
            self.group_by(),
        ))
    }

    /// Gives its figures over several groups together.
    pub fn over(&self, links: &[&str]) -> String {
        let figures: Vec<_> = self.figures.iter().map(|figure| &*figure.sql).collect();
        for_oracle(&format!(
            "{}SELECT {} {} GROUP BY {} IN ('{}') ORDER BY {3} IN ('{4}') DESC LIMIT 1",
            self.with,
            figures.join(", "),
            self.body,
            self.link(),
            links.join("', '"),
        ))
    }

    /// The references that a figure's value comes from. A public value comes from its rows.
    pub fn reads(&self, figure: &Figure) -> Vec<usize> {
        match &figure.argument.reads[..] {
            [] => self.having_role(&[Role::Feeds]),
            reads => reads.to_vec(),
        }
    }

    pub fn having_role(&self, roles: &[Role]) -> Vec<usize> {
        let indexes = 0..self.references.len();
        indexes
            .filter(|&index| roles.contains(&self.references[index].role))
            .collect()
    }

    pub fn private_references(&self) -> Vec<usize> {
        self.having_role(&[Role::Feeds, Role::Read, Role::Near])
    }
}

impl Rows<'_> {
    /// Up to `count` keys, none of which belongs to one entity.
    pub fn keys(&mut self, count: usize, dice: &mut Dice) -> Vec<Column> {
        let mut keys: Vec<Column> = Vec::new();
        for _ in 0..count {
            let takes_numbers = dice.chance(30);
            let fits = |column: &Column| match column.kind {
                Kind::Key => false,
                kind => kind != Kind::Number || takes_numbers,
            };
            let Some(mut column) = self.column(dice, fits) else {
                break;
            };
            // A column that is joined to a dimension or a public one may count as that.
            if column.access == Access::Private && column.domain.is_some() {
                column.access = Access::Derived;
            }
            let sql = &column.sql;
            let grain = dice.pick(&[self.world.grain, self.world.grain, "month", "year"]);
            let is_choosable = column.is_open() && !sql.contains(MASKED);
            // Before version 18, PostgreSQL confuses the keys of grouping sets that it can simplify
            // to a constant or to each other. So the reference's must stay apart.
            let nothing = format!("«|| left(concat({sql}, {}), 0)»", keys.len());
            let computed = match (column.kind, dice.below(10)) {
                (Kind::Date, 0) => format!("extract(month FROM {sql})"),
                (Kind::Date, 1) if is_choosable && !self.world.has_grain => {
                    format!(
                        "date_trunc({}{nothing}, {sql})",
                        self.choice(&["week", "month", "year"])
                    )
                }
                (Kind::Date, 1..4) => format!("date_trunc('{grain}', {sql})::date"),
                (Kind::Date, 4..9) => format!("date_trunc('{grain}', {sql})"),
                (Kind::Number, 1..) => format!("CASE WHEN {sql} < 50 THEN 'low' ELSE 'high' END"),
                (Kind::Label(_, labels), 0) => format!("coalesce({sql}, '{}')", labels[0]),
                (Kind::Label(..), 1) if is_choosable => {
                    let by = self.choice(&["label", "nothing"]);
                    format!("CASE {by} WHEN 'label' THEN {sql}::text ELSE 'all' END{nothing}")
                }
                _ => sql.clone(),
            };
            if keys.iter().all(|key| key.sql != computed) {
                keys.push(match (computed == *sql, column.access) {
                    // A date is a dimension only at its grain.
                    (true, Access::Dimension)
                        if column.kind == Kind::Date && self.world.has_grain =>
                    {
                        column.derived(computed, Kind::Date)
                    }
                    (true, _) => column,
                    (_, Access::Private) => Column {
                        access: Access::Private,
                        ..column.derived(computed, Kind::Key)
                    },
                    _ => column.derived(computed, Kind::Key),
                });
            }
        }
        keys
    }
}
