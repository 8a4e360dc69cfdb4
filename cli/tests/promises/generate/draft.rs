//! A query's outermost `SELECT`, and the finished query.

use serde_json::json;

use super::dice::Dice;
use super::marks::{MASKED, Mode, clause, for_author, for_oracle};
use super::params::{self, Call};
use super::release::Release;
use super::rows::{Access, Fit, Rows};
use super::verdict::Verdict;

/// What an output is to the groups that it reads.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Reach {
    #[default]
    Key,
    /// Just one figure of its own group.
    Figure,
    /// The same, with zero for NULL.
    FigureOrZero,
    /// Computed from its own group alone.
    Own,
    /// A total that counts withheld groups too. The groups that it reaches need k entities together.
    Total,
    /// A rank that counts withheld groups too.
    Rank,
    /// It reads one other group, and is blank only if that one is.
    Neighbour,
    /// It is blank if any group that it reaches is withheld.
    Each,
    /// It reads other groups, and the rules leave open whether withheld ones count.
    Open,
}

impl Reach {
    pub fn is_across(self) -> bool {
        !matches!(
            self,
            Self::Key | Self::Figure | Self::FigureOrZero | Self::Own
        )
    }
}

#[derive(Clone, Default)]
pub struct Output {
    pub sql: String,
    /// The figures that it is computed from.
    pub figures: Vec<usize>,
    pub reach: Reach,
}

impl Output {
    /// The figure that it shows as it is.
    pub fn figure(&self) -> Option<usize> {
        (self.reach == Reach::Figure).then(|| self.figures[0])
    }

    pub fn needs_mask(&self) -> bool {
        self.reach == Reach::Key && self.sql.contains(MASKED) && !self.sql.starts_with("grouping(")
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    None,
    /// By this output, with ties.
    By(usize),
    Total,
    /// Total, and by a figure that is not shown.
    Unseen,
}

pub struct Query {
    pub file: String,
    /// The file's SQL without its final `LIMIT` or any filter on noise. Two more columns hold the
    /// links of a row's own groups, and of those that it reaches, with `|` between them.
    pub unguarded: String,
    pub verdict: Verdict,
    pub calls: Vec<Call>,
    pub releases: Vec<Release>,
    pub outputs: Vec<Output>,
    /// The least exact mode of anything that it releases.
    pub mode: Mode,
    /// The noise of an inner figure decides which rows are aggregated.
    pub has_noisy_rows: bool,
    pub traits: Traits,
    pub order: Order,
    /// The output that the order begins with, and whether it descends.
    pub sorted_by: Option<(usize, bool)>,
    limit: Option<String>,
    pub offset: usize,
}

/// What decides whether a row is there.
#[derive(Clone, Default)]
pub struct Traits {
    /// The figures that a filter after release must know to let a row pass.
    pub filtered_by: Vec<usize>,
    /// That filter sees noise, so the oracle's SQL goes without it.
    pub has_noisy_filter: bool,
    /// It lets a row pass only if this figure is above this number.
    pub floor: Option<(usize, f64)>,
    /// A filter after release reads a key of this kind.
    pub key_filter: Option<Access>,
    /// A filter after release is one that may not affect `withheld`.
    pub fixes_flag: bool,
    /// A public table gives the rows, which are there with or without a group.
    pub has_public_rows: bool,
    /// An outer join gives a group for each row of a public or generated list.
    pub is_zero_filled: bool,
    /// Each row is one group, and its presence owes nothing to another.
    pub has_own_rows: bool,
    /// It is one `SELECT` of keys and figures, and no row is in two groups.
    pub is_partition: bool,
    /// A `HAVING` compares a count with a literal, and so acts before the guards.
    pub drops_by_count: bool,
    /// The `small_groups` waiver applies.
    pub is_unguarded: bool,
    /// It is as large as the stated limits allow, and so gives `prepare` a deep plan.
    pub is_at_limit: bool,
}

impl Traits {
    pub fn has_filter(&self) -> bool {
        !self.filtered_by.is_empty()
            || self.has_noisy_filter
            || self.drops_by_count
            || self.key_filter.is_some()
    }

    pub fn has_private_key_filter(&self) -> bool {
        matches!(self.key_filter, Some(Access::Private | Access::Derived))
    }
}

impl Query {
    pub fn limit(&self, call: &Call) -> Option<usize> {
        // A parameter in `LIMIT` is the last to be declared.
        let argument = || call.values.last().unwrap().as_u64().unwrap() as usize;
        self.limit
            .as_ref()
            .map(|limit| limit.parse().unwrap_or_else(|_| argument()))
    }

    /// Whether every group that is reported has one row of the result, and nothing else has.
    pub fn shows_every_group(&self) -> bool {
        self.traits.has_own_rows && !self.traits.has_filter() && self.limit.is_none()
    }
}

pub struct Draft<'a> {
    pub rows: Rows<'a>,
    pub releases: Vec<Release>,
    pub is_distinct: bool,
    /// Named `c0`, `c1` and so on. At most one reads other groups.
    pub outputs: Vec<Output>,
    pub link: String,
    /// Gives the links of the groups that that output reads.
    pub reach: String,
    /// From `FROM` up to `ORDER BY`.
    pub tail: String,
    /// Orders the rows totally. `None` if nothing at hand does.
    pub tiebreak: Option<Vec<String>>,
    /// A figure to order by that is no output.
    pub unseen: Option<String>,
    pub traits: Traits,
}

impl Draft<'_> {
    pub fn select(&self) -> String {
        let items = self.outputs.iter().enumerate();
        let items: Vec<_> = items
            .map(|(index, output)| format!("{} AS c{index}", output.sql))
            .collect();
        let distinct = if self.is_distinct { "DISTINCT " } else { "" };
        format!(
            "SELECT {distinct}{}«, {} AS link, ({})::text AS reach»\n{}",
            items.join(", "),
            self.link,
            self.reach,
            self.tail
        )
    }

    pub fn finish(mut self, dice: &mut Dice) -> Query {
        let first = dice.below(self.outputs.len());
        let direction = dice.pick(&["", " DESC", " DESC", " DESC NULLS LAST", " NULLS FIRST"]);
        let by_output = dice.pick(&[format!("c{first}"), (first + 1).to_string()]) + direction;
        let is_masked = self.outputs.iter().any(Output::needs_mask);
        let form = if is_masked && dice.chance(70) {
            0
        } else {
            dice.below(10)
        };
        let (order, terms) = match (form, self.tiebreak.take(), self.unseen.take()) {
            (_, Some(rest), Some(figure)) => {
                (Order::Unseen, [vec![figure + direction], rest].concat())
            }
            (0..4, ..) => (Order::None, Vec::new()),
            (4, Some(keys), _) => (Order::Total, keys),
            (5..9, Some(rest), _) => (Order::Total, [vec![by_output.clone()], rest].concat()),
            _ => (Order::By(first), vec![by_output.clone()]),
        };
        let sorted_by =
            (terms.first() == Some(&by_output)).then_some((first, direction.contains("DESC")));
        if sorted_by.is_some() && self.outputs[first].needs_mask() {
            self.rows.expect(Verdict::Refuse);
        }
        let limit = dice.chance(if order == Order::None { 3 } else { 30 });
        let limit = limit.then(|| match dice.chance(20) {
            true => self.rows.param("int4", json!([1, 3])),
            false => dice.between(1, 4).to_string(),
        });
        let offset = usize::from(limit.is_some() && dice.chance(15));
        let ending = match &limit {
            Some(limit) if offset > 0 => format!(" LIMIT {limit} OFFSET {offset}"),
            Some(limit) => format!(" LIMIT {limit}"),
            None => String::new(),
        };
        // Where `x` is constant, PostgreSQL 15 drops it from `ORDER BY`, though a total makes it NULL.
        // The author's SQL then has no right order to compare with.
        let is_pinned = |sql: &str| [" = '", " = :", " = 1"].iter().any(|pin| sql.contains(pin));
        let release = &self.releases[0];
        let may_missort = release.sets.is_some()
            && (is_pinned(&(self.rows.with() + &release.body()))
                || release.group_by().contains("CASE :"));
        let sql = self.rows.with() + &self.select() + &clause("ORDER BY", &terms, ", ");
        let header = params::header(&self.rows.params) + &self.rows.waivers.header(self.rows.world);
        Query {
            file: format!("-- Generated.\n{header}{}{ending}", for_author(&sql).trim()),
            unguarded: for_oracle(&sql),
            verdict: self.verdict(),
            calls: params::calls(&self.rows.params, dice),
            mode: self.mode(),
            has_noisy_rows: self.rows.fit == Fit::Noisy,
            releases: self.releases,
            outputs: self.outputs,
            traits: self.traits,
            order: if may_missort { Order::None } else { order },
            sorted_by: sorted_by.filter(|_| !may_missort),
            limit,
            offset,
        }
    }
}
