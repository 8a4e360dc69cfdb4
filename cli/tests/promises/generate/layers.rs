//! Queries with more than one `SELECT` at or after the release.

use serde_json::json;

use super::dice::Dice;
use super::draft::{Draft, Reach};
use super::figures::{Class, Figure, aggregate};
use super::marks::{Mode, clause, marks};
use super::release::Release;
use super::rows::{Access, Column, Fit, Rows};
use super::shapes::computed;
use super::tables::Domain;
use super::verdict::Verdict;

impl<'a> Draft<'a> {
    /// Makes what there is so far a subquery, or a CTE, and selects all of it.
    fn nest(&mut self, is_cte: bool, dice: &mut Dice) -> String {
        let (alias, select) = (self.rows.alias("g"), self.select());
        self.tail = if is_cte {
            self.rows.ctes.push(format!("{alias} AS ({select})"));
            format!("FROM {alias}")
        } else {
            format!("FROM {}", self.rows.relation(&alias, &select, dice))
        };
        for (index, output) in self.outputs.iter_mut().enumerate() {
            output.sql = format!("{alias}.c{index}{}", marks(&output.sql));
        }
        let keys = &self.outputs[..self.releases[0].keys.len()];
        self.tiebreak = Some(keys.iter().map(|key| key.sql.clone()).collect());
        (self.link, self.reach) = (format!("{alias}.link"), "NULL".to_owned());
        alias
    }

    pub fn wrapped(mut self, dice: &mut Dice) -> Self {
        let is_twice = dice.chance(40);
        let alias = self.nest(is_twice, dice);
        let Some((sql, figure)) = self.number(dice) else {
            return self;
        };
        let other = sql.replace(&alias, "other");
        let first_key = self.releases[0].keys.first().cloned();
        let all = format!("(SELECT string_agg(other.link, '|') FROM {alias} other)");
        match (is_twice, dice.below(5), first_key) {
            (true, 0, Some(_)) => {
                self.tail += &format!(" LEFT JOIN {alias} other ON other.c0 < {alias}.c0");
                self.outputs.push(computed(
                    format!("coalesce({other}, 0)"),
                    &[figure],
                    Reach::Each,
                ));
                self.reach = "other.link".to_owned();
                (self.tiebreak, self.traits.has_own_rows) = (None, false);
            }
            (true, 1, _) => {
                let condition = format!("{sql} >= (SELECT avg({other}) FROM {alias} other)");
                self.filter_on(figure, &format!("WHERE {condition}"));
                self.traits.has_own_rows = false;
            }
            (true, 2, _) => {
                let least = format!("(SELECT {other} FROM {alias} other ORDER BY 1 LIMIT 1)");
                self.outputs.push(computed(least, &[figure], Reach::Each));
                self.reach = all;
            }
            (true, ..) => {
                let share =
                    format!("{sql}::numeric / nullif((SELECT sum({other}) FROM {alias} other), 0)");
                self.outputs.push(computed(share, &[figure], Reach::Open));
            }
            (false, 0, _) => self.filter("WHERE", (sql, figure), dice),
            (false, 1 | 2, Some(key)) => {
                let pattern = self.rows.param("text", json!(["%o%", "%1%", "%e%"]));
                self.tail += &format!(" WHERE {}::text LIKE {pattern}", self.outputs[0].sql);
                self.traits.key_filter = Some(key.access);
                self.traits.fixes_flag |= key.access == Access::Private;
            }
            (false, 3, _) => {
                let keys = clause(",", self.tiebreak.as_ref().unwrap(), ", ");
                let place = format!("row_number() OVER (ORDER BY {sql} DESC{keys})");
                self.outputs.push(computed(place, &[figure], Reach::Open));
                self.nest(false, dice);
                let condition = format!("WHERE {} <= 2", self.outputs.last().unwrap().sql);
                self.filter_on(figure, &condition);
                self.traits.has_own_rows = false;
            }
            _ => self.compute(dice),
        }
        self
    }

    /// An aggregate of an aggregate.
    pub fn regrouped(mut self, dice: &mut Dice) -> Self {
        self.nest(false, dice);
        let mut keys = self.tiebreak.take().unwrap();
        keys.pop();
        let number = self.number(dice).map(|(sql, figure)| {
            let function = dice.pick(&["max", "min", "avg", "stddev"]);
            computed(format!("{function}({sql})"), &[figure], Reach::Each)
        });
        self.outputs.truncate(keys.len());
        if number.is_none() || dice.chance(40) {
            self.outputs
                .push(computed("count(*)".to_owned(), &[], Reach::Open));
        }
        self.outputs.extend(number);
        self.tail += &clause("GROUP BY", &keys, ", ");
        self.link = format!("string_agg({}, '|')", self.link);
        self.reach.clone_from(&self.link);
        self.traits.has_public_rows = keys.is_empty();
        (self.tiebreak, self.traits.has_own_rows) = (Some(keys), false);
        self
    }

    /// Days into months. The groups are those of the outer level, as if there were no inner one.
    pub fn summed_twice(mut rows: Rows<'a>, keys: Vec<Column>, dice: &mut Dice) -> Self {
        let count = Figure::count_of_rows();
        let condition = dice.chance(20).then(|| rows.predicate(dice));
        let sum = rows
            .number(dice)
            .map(|number| aggregate("sum", Class::Sum, number, condition, dice));
        // Approximate figures may be released at the inner level, and then added up.
        rows.lower_fit(Fit::Unknown);
        let mut draft = Self::of(rows, keys, sum.into_iter().chain([count]).collect());
        // With several entities in a row that may be the only way, and a small inner group blanks the sum.
        draft.traits.has_own_rows &= draft.rows.is_tied || draft.mode() == Mode::Exact;
        draft.added_up(dice)
    }

    /// Adds up the figures over the last key.
    pub fn added_up(mut self, dice: &mut Dice) -> Self {
        let all = self.releases[0].keys.len();
        let kept = all.saturating_sub(1);
        let outer = &mut self.releases[0];
        let inner_keys = std::mem::take(&mut outer.keys);
        outer.keys = inner_keys[..kept].to_vec();
        if inner_keys[kept..]
            .iter()
            .any(|key| Mode::of(&key.sql) != Mode::Exact)
        {
            outer.presence = outer.presence.max(Mode::Either);
        }
        self.link = outer.link();
        self.outputs.drain(kept..all);
        self.nest(false, dice);
        for output in &mut self.outputs[kept..] {
            output.sql = format!("sum({})", output.sql);
        }
        self.tail += &clause("GROUP BY", self.tiebreak.as_ref().unwrap(), ", ");
        self.link = format!("min({})", self.link);
        self
    }

    /// A `ROLLUP` by hand.
    pub fn with_total_row(mut self, dice: &mut Dice) -> Self {
        let total = self.total();
        let nulls = self.releases[0].keys.iter().map(|_| "NULL");
        let items: Vec<_> = nulls
            .chain(total.figures.iter().map(|figure| &*figure.sql))
            .collect();
        self.tail += &format!(
            "\nUNION ALL SELECT {}«, {}, NULL» {}",
            items.join(", "),
            total.link(),
            total.body()
        );
        self.releases.push(total);
        self.tiebreak = None;
        if dice.chance(30) {
            self.nest(false, dice);
            self.tiebreak = None;
        }
        self
    }

    pub fn distinct(mut rows: Rows<'a>, mut keys: Vec<Column>, dice: &mut Dice) -> Self {
        let is_distinct = dice.chance(80);
        if !is_distinct {
            keys.extend(rows.column(dice, |column| !column.reads.is_empty()));
            rows.expect(Verdict::Refuse);
        }
        let mut draft = Self::of(rows, keys, Vec::new());
        (draft.is_distinct, draft.tail) = (is_distinct, draft.releases[0].body());
        draft
    }

    /// A set operation on the keys of two releases.
    pub fn combined(mut rows: Rows<'a>, keys: Vec<Column>, dice: &mut Dice) -> Self {
        let narrower = rows.narrower(dice);
        let second = Release::new(1, &narrower, keys.clone(), Vec::new());
        rows.narrow(dice);
        let mut draft = Self::of(rows, keys, Vec::new());
        let operator = dice.pick(&["UNION", "INTERSECT", "EXCEPT"]);
        // One link for both arms, so that it changes nothing in what they have in common.
        draft.link = format!("concat({}, '|', {})", draft.link, second.link());
        let (list, link) = (second.key_list().join(", "), &draft.link);
        let arm = format!(
            "\n{operator} SELECT {list}«, {link}, NULL» {}{}",
            second.body(),
            second.group_by()
        );
        // Where a few look like none, noise decides which groups are taken away.
        draft.add_filter(&arm, operator == "EXCEPT" && second.presence != Mode::Exact);
        draft.tiebreak = Some(
            (0..second.keys.len())
                .map(|index| format!("c{index}"))
                .collect(),
        );
        draft.releases.push(second);
        draft.traits.has_own_rows = false;
        draft
    }

    /// Joins the groups to those of fewer rows, or looks them up there.
    pub fn compared(mut rows: Rows<'a>, keys: Vec<Column>, dice: &mut Dice) -> Self {
        let figures = rows.figures(dice);
        let narrower = rows.narrower(dice);
        let mut second = Self::of(narrower, keys.clone(), figures.clone());
        second.releases[0].number = 1;
        second.link = second.releases[0].link();
        let mut draft = Self::of(rows, keys, figures);
        let alias = draft.nest(false, dice);
        let (select, keys) = (second.select(), draft.tiebreak.clone().unwrap());
        let other = draft.rows.relation("other", &select, dice);
        let matches = keys
            .iter()
            .map(|key| format!("{key} = {}", key.replace(&alias, "other")));
        let on = matches.collect::<Vec<_>>().join(" AND ");
        draft.releases.append(&mut second.releases);
        draft.traits.has_own_rows = false;
        if dice.chance(30) {
            let not = dice.pick(&["", "NOT "]);
            let is_noisy = draft.releases[1].presence != Mode::Exact;
            draft.add_filter(
                &format!("WHERE {not}EXISTS (SELECT FROM {other} WHERE {on})"),
                is_noisy,
            );
            return draft;
        }
        let kind = dice.pick(&["", "LEFT ", "LEFT ", "FULL "]);
        draft.tail += &format!(" {kind}JOIN {other} ON {on}");
        if let Some((sql, figure)) = draft.number(dice) {
            let difference = format!("{sql} - coalesce({}, 0)", sql.replace(&alias, "other"));
            draft
                .outputs
                .push(computed(difference, &[figure], Reach::Each));
            draft.reach = "other.link".to_owned();
        }
        draft.link = format!("concat({alias}.link, '|', other.link)");
        draft.tiebreak = (kind != "FULL ").then_some(keys);
        draft
    }

    /// Every row of a public table, with its group's figures or a zero.
    pub fn beside_public_rows(rows: Rows<'a>, dice: &mut Dice) -> Self {
        let joins =
            |column: &Column| matches!(column.domain, Some(Domain::Product | Domain::Region));
        let Some(column) = rows.column(dice, joins) else {
            return Self::grouped(rows, Vec::new(), dice);
        };
        let table = if column.domain == Some(Domain::Product) {
            "products"
        } else {
            "regions"
        };
        let mut draft = Self::simple(rows, vec![column], dice);
        let alias = draft.nest(false, dice);
        let groups = draft.tail.strip_prefix("FROM ").unwrap();
        draft.tail = format!("FROM {table} d LEFT JOIN {groups} ON {alias}.c0 = d.id");
        draft.outputs[0].sql = "d.id".to_owned();
        if let Some((sql, figure)) = draft.number(dice) {
            draft.outputs.push(computed(
                format!("coalesce({sql}, 0)"),
                &[figure],
                Reach::Own,
            ));
        }
        draft.tiebreak = Some(vec!["d.id".to_owned()]);
        draft.traits.has_public_rows = true;
        draft
    }
}
