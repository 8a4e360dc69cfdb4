//! Chooses a query's shape, and builds those that are one `SELECT` over the rows.

use serde_json::json;

use super::dice::Dice;
use super::draft::{Draft, Output, Reach, Traits};
use super::figures::{Class, Figure, aggregate};
use super::marks::{Mode, clause, without_traces};
use super::release::Release;
use super::rows::{Column, Fit, Rows};
use super::tables::{Domain, Kind};
use super::verdict::Verdict;

pub fn draft<'a>(mut rows: Rows<'a>, dice: &mut Dice) -> Draft<'a> {
    let count = dice.pick(&[0, 1, 1, 1, 1, 2, 2]);
    let shape = dice.below(56);
    match shape {
        43..45 => return Draft::beside_public_rows(rows, dice),
        45..50 => return Draft::zero_filled(rows, dice),
        50..53 => return Draft::absent(rows, dice),
        53.. => return Draft::by_boss(rows, dice),
        _ => {}
    }
    let keys = rows.keys(if shape < 28 { count } else { count.max(1) }, dice);
    match shape {
        22..28 => Draft::simple(rows, keys, dice).wrapped(dice),
        28..31 => Draft::simple(rows, keys, dice).regrouped(dice),
        31..34 => Draft::summed_twice(rows, keys, dice),
        34..36 => Draft::simple(rows, keys, dice).with_total_row(dice),
        36..38 if !keys.is_empty() => Draft::distinct(rows, keys, dice),
        38..40 if !keys.is_empty() => Draft::combined(rows, keys, dice),
        40..43 if !keys.is_empty() => Draft::compared(rows, keys, dice),
        _ => Draft::grouped(rows, keys, dice),
    }
}

fn key(sql: String) -> Output {
    computed(sql, &[], Reach::Key)
}

pub fn computed(sql: String, figures: &[usize], reach: Reach) -> Output {
    let figures = figures.to_vec();
    Output {
        sql,
        figures,
        reach,
    }
}

impl<'a> Draft<'a> {
    /// The keys, then the figures.
    pub fn of(mut rows: Rows<'a>, keys: Vec<Column>, figures: Vec<Figure>) -> Self {
        let release = Release::new(0, &rows, keys, figures);
        rows.ctes = rows.ctes.iter().map(|cte| without_traces(cte)).collect();
        let figures = release.figures.iter().enumerate();
        let figures =
            figures.map(|(index, figure)| computed(figure.sql.clone(), &[index], Reach::Figure));
        let has_public_keys = release.keys.iter().all(|key| key.reads.is_empty());
        let is_zero_filled = rows.keeps_public_rows && has_public_keys;
        Self {
            rows,
            is_distinct: false,
            outputs: release
                .key_list()
                .into_iter()
                .map(key)
                .chain(figures)
                .collect(),
            link: release.link(),
            reach: "NULL".to_owned(),
            tail: release.body() + &release.group_by(),
            tiebreak: Some(release.key_list()),
            unseen: None,
            traits: Traits {
                has_own_rows: true,
                is_zero_filled,
                ..Traits::default()
            },
            releases: vec![release],
        }
    }

    pub fn simple(mut rows: Rows<'a>, keys: Vec<Column>, dice: &mut Dice) -> Self {
        let figures = rows.figures(dice);
        Self::of(rows, keys, figures)
    }

    /// One `SELECT`, with whatever it can hold.
    pub fn grouped(mut rows: Rows<'a>, mut keys: Vec<Column>, dice: &mut Dice) -> Self {
        if dice.chance(6) {
            keys.extend(rows.private(dice, Kind::Key));
            rows.expect(Verdict::Either);
        }
        let count = keys.len();
        let mut draft = Self::simple(rows, keys, dice);
        let release = &draft.releases[0];
        if count > 0 && dice.chance(18) {
            let (keys, list) = (release.key_list(), release.key_list().join(", "));
            draft.group_in_sets(match dice.below(5) {
                0 => (format!("CUBE ({list})"), 1 << count),
                1 if count > 1 => (format!("GROUPING SETS (({list}), ({}))", keys[0]), 2),
                2 if count > 1 => (format!("GROUPING SETS (({}))", keys.join("), (")), count),
                _ => (format!("ROLLUP ({list})"), count + 1),
            });
            if dice.chance(70) {
                draft.outputs.push(key(draft.releases[0].grouping()));
            }
        } else if dice.chance(6) {
            draft.outputs.drain(..count);
        } else {
            if dice.chance(40) {
                let name = |index| dice.pick(&[format!("c{index}"), format!("{}", index + 1)]);
                let names: Vec<_> = (0..count).map(name).collect();
                draft.tail = release.body() + &clause("GROUP BY", &names, ", ");
            }
            draft.traits.is_partition = draft.rows.fit == Fit::Plain && !draft.rows.may_repeat();
        }
        if dice.chance(45) {
            draft.compute(dice);
        }
        if dice.chance(20) {
            draft.having(dice);
        }
        if dice.chance(6) {
            let figure = draft.rows.figure(dice);
            draft.unseen = Some(figure.sql.clone());
            draft.releases[0].figures.push(figure);
        }
        if dice.chance(8) {
            draft
                .outputs
                .extend(draft.rows.forbidden_output(dice).map(key));
        } else if dice.chance(10) && draft.releases.len() == 1 {
            draft.waive_small_groups();
        }
        draft
    }

    pub fn group_in_sets(&mut self, sets: (String, usize)) {
        let release = &mut self.releases[0];
        release.sets = Some(sets);
        (self.link, self.tail) = (release.link(), release.body() + &release.group_by());
        self.tiebreak.as_mut().unwrap().push(release.grouping());
    }

    /// A group for each boss, which tells a fact about that one entity unless it is withheld.
    fn by_boss(mut rows: Rows<'a>, dice: &mut Dice) -> Self {
        if rows
            .columns
            .iter()
            .all(|column| column.is_owned || column.domain != Some(Domain::Person))
        {
            rows.join(dice, |table| table.name == "people");
        }
        let Some((boss, condition)) = rows.ask_about_boss(dice) else {
            return Self::grouped(rows, Vec::new(), dice);
        };
        let (mut keys, mut count) = (vec![boss.clone()], Figure::count_of_rows());
        match dice.below(3) {
            0 => keys.push(boss.derived(format!("({condition})"), Kind::Flag)),
            1 => count = aggregate("count", Class::Count, count.argument, Some(condition), dice),
            _ => rows.filters.push(condition),
        }
        Self::of(rows, keys, vec![count])
    }

    /// An output that is a number, as it is written here, and which figure it is.
    pub fn number(&self, dice: &mut Dice) -> Option<(String, usize)> {
        let release = &self.releases[0];
        let numbers = self.outputs.iter().filter_map(|output| {
            let figure = output.figure()?;
            (release.figures[figure].class != Class::Extreme).then(|| (output.sql.clone(), figure))
        });
        dice.any(numbers)
    }

    /// The same figures over the same rows, in one group.
    pub fn total(&self) -> Release {
        let mut total = self.releases[0].clone();
        (total.number, total.presence) = (self.releases.len(), self.rows.mode());
        (total.keys, total.sets) = (Vec::new(), None);
        total
    }

    fn having(&mut self, dice: &mut Dice) {
        let entity = self.rows.column(dice, |column| column.is_owned);
        let condition = match (dice.below(4), entity, self.number(dice)) {
            (0 | 1, _, Some(number)) => return self.filter("HAVING", number, dice),
            _ if self.releases[0].presence != Mode::Exact => return,
            (2, Some(entity), _) if Mode::of(&entity.sql) == Mode::Exact => {
                format!("count(DISTINCT {}) >= {}", entity.sql, self.rows.world.k)
            }
            _ => format!("count(*) {}", dice.pick(&["> 1", ">= 5", "< 6"])),
        };
        self.tail += &format!(" HAVING {condition}");
        self.traits.drops_by_count = true;
    }

    pub fn filter(&mut self, keyword: &str, (sql, figure): (String, usize), dice: &mut Dice) {
        let bound = match dice.chance(40) {
            true => self.rows.param("int4", json!([5, 150])),
            false => dice.pick(&["2", "15", "40", "200"]).to_owned(),
        };
        let (operator, literal) = (dice.pick(&[">", ">", "<="]), bound.parse().ok());
        self.filter_on(figure, &format!("{keyword} {sql} {operator} {bound}"));
        self.traits.floor = literal
            .filter(|_| operator == ">")
            .map(|floor| (figure, floor));
        let is_count = self.releases[0].figures[figure].class.is_count();
        // A `WHERE` on such a count may or may not be taken for the `HAVING` that it equals.
        let may_be_exact = self.releases[0].mode(figure) != Mode::Approximate;
        let may_act_early = is_count && literal.is_some() && may_be_exact;
        self.traits.drops_by_count =
            may_act_early && keyword == "HAVING" && !self.traits.has_noisy_filter;
        self.traits.fixes_flag = !may_act_early;
    }

    /// Adds a clause that filters on a figure.
    pub fn filter_on(&mut self, figure: usize, clause: &str) {
        self.traits.filtered_by.push(figure);
        self.add_filter(clause, self.releases[0].mode(figure) != Mode::Exact);
    }

    pub fn add_filter(&mut self, clause: &str, is_noisy: bool) {
        self.traits.has_noisy_filter = is_noisy;
        self.tail += &match is_noisy {
            true => format!("‹ {clause}›"),
            false => format!(" {clause}"),
        };
    }
}
