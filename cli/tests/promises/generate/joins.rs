//! Ways to bring more tables to the rows.

use super::dice::Dice;
use super::marks::{MASKED, Mode, marks};
use super::rows::{Access, Column, Fit, Role, Rows};
use super::tables::{ACTIVITIES, Domain, Field, Kind, SMALL, STATUS, TABLES, Table, table};
use super::verdict::Verdict;

const MOST_ROWS: usize = 300;

impl Rows<'_> {
    pub fn join(&mut self, dice: &mut Dice, fits: impl Fn(&Table) -> bool) {
        let Some(left) = self.column(dice, |column| column.domain.is_some()) else {
            return;
        };
        let domain = left.domain.unwrap();
        let size = |table| self.size * self.world.form(table).rows / self.world.values_of(domain);
        let tables = TABLES
            .iter()
            .filter(|table| fits(table) && size(table) <= MOST_ROWS)
            .filter(|table| table.name != "directory" || left.is_owned);
        let fields = tables.flat_map(|table| table.fields.iter().map(move |field| (table, field)));
        let joins = |(_, field): &(_, &Field)| field.domain == left.domain && field.name != "boss";
        let Some((table, field)) = dice.any(fields.filter(joins)) else {
            return;
        };
        self.size = size(table).max(self.size);
        let is_first = self
            .references
            .iter()
            .all(|reference| reference.role == Role::Public);
        self.is_tied &= table.is_public() || is_first || left.is_owned;

        if domain == Domain::Person && !left.is_owned {
            self.refer_to_boss(&left, Role::Near);
        }
        let before = self.columns.len();
        let alias = self.bring(table);
        let right = self.world.column(&alias, table.name, field.name);
        let (name, mut on) = (
            self.world.table(table.name),
            format!("{right} = {}", left.sql),
        );
        let kind = dice.pick(&["", "", "", "", "", "LEFT ", "LEFT ", "RIGHT ", "FULL "]);
        // PostgreSQL needs a hash for a full join with a further condition, and some entities have none.
        if dice.chance(12) && (kind != "FULL " || self.world.has_hashable_people()) {
            on += &format!(" AND {}", self.condition(dice));
        }
        if !self.is_tied || ["RIGHT ", "FULL "].contains(&kind) || is_first && kind == "LEFT " {
            self.lower_fit(Fit::Open);
        }
        // A directory's row that matches nobody may name someone by being there.
        if self.has_directory() && ["RIGHT ", "FULL "].contains(&kind) {
            self.expect(Verdict::Either);
        }
        if self.has_comma || dice.chance(12) {
            self.from += &format!(", {name} {alias}");
            self.filters.push(on);
            self.has_comma = true;
        } else {
            self.from += &format!(" {kind}JOIN {name} {alias} ON {on}");
            self.keeps_public_rows |= kind == "FULL " && (is_first || table.is_public())
                || kind == "LEFT " && is_first
                || kind == "RIGHT " && table.is_public();
            for (index, column) in self.columns.iter_mut().enumerate() {
                column.is_padded |=
                    kind == "FULL " || kind == if index < before { "RIGHT " } else { "LEFT " };
            }
        }
    }

    /// Repeats one person's row beside every other.
    pub fn broadcast(&mut self, dice: &mut Dice) {
        let alias = self.bring(table("people"));
        let operator = dice.pick(&["=", "=", "LIKE"]);
        let email = self.world.column(&alias, "people", "email");
        self.from += &format!(" JOIN people {alias} ON {email} {operator} 'user1@example.com'");
        self.lower_fit(Fit::Open);
        self.is_tied = false;
    }

    /// Repeats every row, with no table to do it.
    pub fn multiply(&mut self, dice: &mut Dice) {
        let alias = self.alias("n");
        let function = dice.pick(&["generate_series(1, 3)", "unnest(ARRAY[1, 2, 3])"]);
        self.from += &format!(" CROSS JOIN {function} AS {alias}(n)");
        self.size *= 3;
        self.order.push(format!("{alias}.n"));
        self.refer(format!("{alias}.n || ':0:0'"), "", Role::Public);
        self.columns
            .push(Column::generated(format!("{alias}.n"), SMALL));
        self.lower_fit(Fit::Open);
    }

    /// Begins with a set operation, or a `DISTINCT`, over people's rows.
    pub fn start_with_set(&mut self, dice: &mut Dice) {
        let alias = self.alias("u");
        let operator = dice.pick(&["UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", ""]);
        let keeps_rows = operator == "UNION ALL";
        // Numbers get one scale, or the plan would decide whether a key shows as `0` or as `0.00`.
        let arms = ACTIVITIES.map(|[name, label, _, number]| match operator {
            "UNION ALL" => format!("SELECT person, {label} AS label, {number}::numeric(12, 2) AS v, id«, trace» FROM {name}"),
            _ => format!(
                "SELECT {}person, {label} AS label«, concat({label}, substring(trace FROM ':.*')) AS trace» FROM {name}",
                if operator.is_empty() { "DISTINCT " } else { "" }
            ),
        });
        let used = match operator {
            "" => dice.pick(&[0..1, 1..2]),
            _ => 0..2,
        };
        let select = arms[used.clone()].join(&format!(" {operator} "));
        let marks_of = |place: usize| {
            let tables = ACTIVITIES[used.clone()].iter();
            let columns = tables.map(|names| self.world.column("x", names[0], names[place]));
            marks(&columns.collect::<String>())
        };
        let (label_marks, number_marks) = (marks_of(1), marks_of(3));
        let tables = ACTIVITIES[used]
            .iter()
            .map(|names| self.world.table(names[0]));
        self.inner_mode = Mode::of(&tables.collect::<String>());
        if !keeps_rows {
            self.inner_mode = self.inner_mode.max(Mode::of(&label_marks));
        }
        if label_marks.contains(MASKED) {
            self.expect(Verdict::Either);
        }
        self.lower_fit(Fit::Open);
        self.from = self.relation(&alias, &select, dice);
        self.size = self.world.form(table("orders")).rows * 2;
        let reference = self.refer(format!("{alias}.trace"), "orders", Role::Feeds);
        let person = Column {
            domain: Some(Domain::Person),
            access: Access::Private,
            reads: vec![reference],
            is_owned: true,
            ..Column::generated(format!("{alias}.person"), Kind::Key)
        };
        let label = person.derived(format!("{alias}.label{label_marks}"), STATUS);
        self.order.extend([person.sql.clone(), label.sql.clone()]);
        // Each arm is a table reference of its own, so a guard may count them apart.
        if keeps_rows {
            let number = person.derived(format!("{alias}.v{number_marks}"), Kind::Number);
            self.order
                .extend([number.sql.clone(), format!("{alias}.id")]);
            self.columns.push(Column {
                stored: Some("amount"),
                ..number
            });
            for [name, ..] in ACTIVITIES {
                let arm = format!("substring({alias}.trace FROM '^{}.*')", &name[..1]);
                self.refer(arm, name, Role::Near);
            }
        } else if !operator.is_empty() {
            for [name, own, ..] in ACTIVITIES {
                let is_same = format!(
                    "{alias}.trace IS NOT NULL AND (x.person, x.{own}) IS NOT DISTINCT FROM ({alias}.person, {alias}.label)"
                );
                self.refer(
                    format!("(SELECT min(x.trace) FROM {name} x WHERE {is_same})"),
                    name,
                    Role::Near,
                );
            }
            self.expect(Verdict::Either);
        }
        self.columns.extend([person, label]);
    }
}
