//! Subqueries that filter the rows, or give each of them a value.

use super::dice::Dice;
use super::marks::{CONFIDENTIAL, MASKED, Mode, UNCLEAR, marks};
use super::rows::{Column, Fit, Role, Rows};
use super::tables::{ACTIVITIES, Domain, Kind, STATUS};
use super::verdict::Verdict;

impl Rows<'_> {
    /// One of [`ACTIVITIES`] under the alias `x`, with its marks.
    fn activity(&self, names: [&str; 4]) -> [String; 4] {
        let mut marked = names.map(|name| self.world.column("x", names[0], name));
        marked[0] = format!("{} x", self.world.table(names[0]));
        marked
    }

    fn own_person(&self, dice: &mut Dice) -> Option<Column> {
        self.column(dice, |column| {
            column.domain == Some(Domain::Person) && column.is_owned
        })
    }

    /// Filters the rows by what a subquery finds.
    pub fn sift(&mut self, dice: &mut Dice) {
        let [table, label, _, number] = self.activity(dice.pick(&ACTIVITIES));
        let not = dice.pick(&["", "", "NOT "]);
        let status = self.column(dice, |column| column.kind == STATUS);
        let own = self.private(dice, Kind::Number);
        let mut across = |sql: String| {
            // An aggregate across entities that reads something confidential has noise.
            if Mode::of(&sql) != Mode::Exact {
                self.lower_fit(Fit::Noisy);
            }
            sql
        };
        let filter = match (dice.below(6), status, own) {
            (0, Some(status), _) => {
                let common = across(format!(
                    "SELECT {label} FROM {table} GROUP BY 1 HAVING count(*) > 4"
                ));
                // The filter may tell of the other table's entities, so a guard may count those too.
                self.expect(Verdict::Either);
                self.refer("'x0:0:1'".to_owned(), "", Role::Near);
                format!("{} IN ({common})", status.sql)
            }
            (1, _, Some(own)) => {
                let half = across(format!("SELECT avg({number}) / 2 FROM {table}"));
                format!("{} > ({half})", own.sql)
            }
            (form, ..) => {
                let Some(Column { sql, .. }) = self.own_person(dice) else {
                    return;
                };
                let [orders, events] = ["orders", "events"].map(|name| self.world.table(name));
                match form {
                    2 => format!(
                        "{sql} IN (SELECT person FROM {orders} {} SELECT person FROM {events})",
                        dice.pick(&["UNION", "INTERSECT", "EXCEPT"])
                    ),
                    3 => format!(
                        "{sql} IN (SELECT person FROM {table} GROUP BY 1 HAVING sum({number}) > 40)"
                    ),
                    _ => format!(
                        "{not}EXISTS (SELECT 1 FROM {table} WHERE x.person = {sql} AND {label} = 'paid')"
                    ),
                }
            }
        };
        self.lower_fit(Fit::Open);
        self.filters.push(filter);
    }

    pub fn sift_by_another(&mut self, dice: &mut Dice) {
        let found = self.ask_about_boss(dice);
        self.filters.extend(found.map(|(_, condition)| condition));
    }

    /// The column that names a row's boss, and a condition on that other entity's own row. The
    /// bosses then feed the group, as they would in the join that the subquery is.
    pub fn ask_about_boss(&mut self, dice: &mut Dice) -> Option<(Column, String)> {
        let is_boss = |column: &Column| column.domain == Some(Domain::Person) && !column.is_owned;
        let boss = self.column(dice, is_boss)?;
        let (sql, people) = (&boss.sql, self.world.table("people"));
        let fact = format!("{} IS TRUE", self.world.column("x", "people", "active"));
        let list = format!("(SELECT x.id FROM {people} x WHERE {fact})");
        let found = format!("(SELECT FROM {people} x WHERE x.id = {sql} AND {fact})");
        let condition = dice.pick(&[
            format!("{sql} IN {list}"),
            format!("{sql} NOT IN {list}"),
            format!("{sql} = ANY {list}"),
            format!("EXISTS {found}"),
            format!("NOT EXISTS {found}"),
            format!("CASE WHEN {sql} IN {list} THEN 1 ELSE 0 END = 1"),
        ]);
        self.refer_to_boss(&boss, Role::Feeds);
        self.is_tied = false;
        self.lower_fit(Fit::Open);
        self.expect(Verdict::Either);
        Some((boss, condition))
    }

    /// A row with no boss has the NULL entity for one, which a guard may count or not.
    pub fn refer_to_boss(&mut self, boss: &Column, role: Role) {
        let trace = format!("(SELECT x.trace FROM people x WHERE x.id = {})", boss.sql);
        let own = &self.references[boss.reads[0]].trace;
        let nobody = format!("CASE WHEN {own} IS NOT NULL THEN 'p0:0:1' END");
        self.refer(format!("coalesce({trace}, {nobody})"), "people", role);
        self.refer(trace, "people", Role::Near);
    }

    /// Gives each row a value from its person's rows in another table.
    pub fn look_up(&mut self, dice: &mut Dice) {
        let Some(person) = self.own_person(dice) else {
            return;
        };
        let names = dice.pick(&ACTIVITIES);
        let [table, _, date, number] = self.activity(names);
        let alias = self.alias("l");
        let rows = format!("FROM {table} WHERE x.person = {}", person.sql);
        let (value, trace, tail) = match dice.chance(50) {
            true => (
                format!("sum({number})"),
                "string_agg(x.trace, ',')",
                String::new(),
            ),
            false => (number, "x.trace", format!(" ORDER BY {date}, x.id LIMIT 1")),
        };
        let is_lateral = dice.chance(65);
        let (sql, trace) = if is_lateral {
            let select = format!("(SELECT {value} AS v«, {trace} AS t» {rows}{tail}) {alias}");
            let sql = format!("{alias}.v{}", marks(&select).replace(MASKED, ""));
            // A figure that does not read the value may or may not count as fed by it.
            let select = select.replace(CONFIDENTIAL, &UNCLEAR.to_string());
            self.from += &match self.has_comma || dice.chance(50) {
                true => format!(" CROSS JOIN LATERAL {select}"),
                false => format!(" LEFT JOIN LATERAL {select} ON true"),
            };
            (sql, format!("{alias}.t"))
        } else {
            (
                format!("(SELECT {value} {rows}{tail})"),
                format!("(SELECT {trace} {rows}{tail})"),
            )
        };
        let reads = vec![self.refer(trace, names[0], Role::Read)];
        let (stored, column) = (Some(names[3]), person.derived(sql, Kind::Number));
        self.columns.push(Column {
            reads,
            stored,
            ..column
        });
        self.lower_fit(Fit::Open);
        if !is_lateral {
            self.nest("", "", dice);
        }
    }
}
