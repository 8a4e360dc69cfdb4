//! Queries that start from a public or generated list, and match the private rows to it.

use super::dice::Dice;
use super::draft::Draft;
use super::figures::Figure;
use super::marks::{Mode, without_traces};
use super::rows::{Access, Column, Fit, Rows};
use super::tables::{Domain, Kind, table};
use super::verdict::Verdict;

struct List {
    /// What to write in `FROM`.
    from: String,
    key: Column,
    /// The list's side of the match, the operator, and the private side.
    on: [String; 3],
    /// Whether the rules let an empty group show, where its presence is exact.
    empty_groups: Verdict,
}

impl Rows<'_> {
    /// Nests the rows, and finds a list for them.
    fn list(&mut self, dice: &mut Dice) -> Option<List> {
        self.nest("", "", dice);
        self.lower_fit(Fit::Open);
        let column = self.column(dice, |column| {
            let is_person = column.domain == Some(Domain::Person) && column.is_owned;
            let is_listed = matches!(column.domain, Some(Domain::Product | Domain::Region));
            let is_binned = matches!(column.kind, Kind::Number | Kind::Date);
            !column.reads.is_empty() && (is_person || is_listed || is_binned)
        })?;
        Some(match (column.domain, column.kind) {
            (Some(Domain::Person), _) => self.stored_list("directory", column, dice),
            (Some(Domain::Product), _) => self.stored_list("products", column, dice),
            (Some(_), _) => self.stored_list("regions", column, dice),
            (_, Kind::Date) => self.calendar(&column, dice),
            _ => {
                self.expect(Verdict::Either);
                let bins = dice.pick(&[
                    "generate_series(0, 12)",
                    "unnest(ARRAY[0, 1, 5, 9, 12])",
                    "(VALUES (0), (4), (9), (12))",
                ]);
                let bin = format!("floor(least({}, 900) / 10.0)::int", column.sql);
                List {
                    from: format!("{bins} AS list(n)"),
                    key: Column::generated("list.n".to_owned(), Kind::Key),
                    on: ["list.n".to_owned(), "=".to_owned(), bin],
                    empty_groups: Verdict::Refuse,
                }
            }
        })
    }

    fn stored_list(&mut self, name: &str, matched: Column, dice: &mut Dice) -> List {
        let before = self.columns.len();
        let alias = self.bring(table(name));
        let own = self.columns.split_off(before);
        let is_directory = name == "directory";
        if is_directory {
            self.expect(Verdict::Either);
        }
        List {
            from: format!("{name} {alias}"),
            key: own[if is_directory { dice.below(3) } else { 0 }].clone(),
            on: [own[0].sql.clone(), "=".to_owned(), matched.sql],
            empty_groups: Verdict::Accept,
        }
    }

    fn calendar(&mut self, date: &Column, dice: &mut Dice) -> List {
        let (world, [first, .., last]) = (self.world, self.world.periods());
        let (operator, matched) = match dice.chance(25) {
            // A total to date, which repeats a row in many groups.
            true => (">", format!("{}::timestamp", date.sql)),
            false => (
                "=",
                format!("date_trunc('{}', {}::timestamp)", world.grain, date.sql),
            ),
        };
        if operator == ">" && self.mode().max(Mode::of(&matched)) == Mode::Approximate {
            self.lower_fit(Fit::Refused);
        }
        if date.access != Access::Dimension {
            self.expect(Verdict::Either);
        }
        List {
            from: format!(
                "generate_series(timestamp '{first}', '{last}', {}) AS list(day)",
                world.period()
            ),
            key: Column::generated("list.day".to_owned(), Kind::Key),
            on: ["list.day".to_owned(), operator.to_owned(), matched],
            empty_groups: match date.access {
                Access::Private => Verdict::Refuse,
                _ => Verdict::Either,
            },
        }
    }
}

impl<'a> Draft<'a> {
    fn from_list(mut rows: Rows<'a>, list: &List, figures: Vec<Figure>) -> Self {
        rows.from = format!(
            "{} LEFT JOIN {} ON {}",
            list.from,
            rows.from,
            list.on.join(" ")
        );
        let mut draft = Self::of(rows, vec![list.key.clone()], figures);
        let release = &mut draft.releases[0];
        release.empty_groups = release.empty_groups.max(list.empty_groups);
        draft
    }

    /// A group for each row of the list, with or without private rows.
    pub fn zero_filled(mut rows: Rows<'a>, dice: &mut Dice) -> Self {
        let Some(list) = rows.list(dice) else {
            return Self::grouped(rows, Vec::new(), dice);
        };
        let figures = rows.figures(dice);
        let mut draft = Self::from_list(rows, &list, figures);
        draft.traits.is_zero_filled = list.key.reads.is_empty();
        if dice.chance(30) {
            draft.compute(dice);
        }
        draft
    }

    /// The rows of the list that no private row matches, in one of several spellings.
    pub fn absent(mut rows: Rows<'a>, dice: &mut Dice) -> Self {
        let Some(list) = rows.list(dice) else {
            return Self::grouped(rows, Vec::new(), dice);
        };
        // Only a stored list is promised to pass in any spelling.
        rows.expect(list.empty_groups.min(Verdict::Either));
        let (private, on) = (without_traces(&rows.from), list.on.join(" "));
        let ([own, operator, matched], from, key) = (&list.on, &list.from, &list.key.sql);
        let mut draft = Self::from_list(rows, &list, Vec::new());
        let link = &draft.link;
        // Several rows of a directory share a team, so only a grouping can list those.
        let form = if key.ends_with("team") {
            0
        } else {
            dice.below(6)
        };
        draft.tail = match form {
            0 => draft.tail.clone(),
            1 => format!("{} WHERE {matched} IS NULL", draft.releases[0].body()),
            2 if operator == "=" => format!(
                "FROM {from} WHERE {own} NOT IN (SELECT {matched} FROM {private} WHERE {matched} IS NOT NULL)"
            ),
            3 if operator == "=" && own == key => format!(
                "FROM {from} EXCEPT SELECT {matched}«, {}, NULL» FROM {private}",
                link.replace(key, matched)
            ),
            4 => format!(
                "FROM {from} EXCEPT SELECT {key}«, {link}, NULL» FROM {from} JOIN {private} ON {on}"
            ),
            _ => format!("FROM {from} WHERE NOT EXISTS (SELECT FROM {private} WHERE {on})"),
        };
        if form == 0 {
            let is_noisy = draft.releases[0].presence != Mode::Exact;
            draft.add_filter(&format!("HAVING count({matched}) = 0"), is_noisy);
        }
        draft.tiebreak = Some(vec!["c0".to_owned()]);
        draft.traits.drops_by_count = true;
        draft
    }
}
