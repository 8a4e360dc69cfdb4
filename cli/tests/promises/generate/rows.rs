//! The row-level part of a query, and what is known of where its values come from.

use super::dice::Dice;
use super::marks::{Mode, clause, marks, unmarked};
use super::params::Param;
use super::tables::{Domain, Kind, Table, table};
use super::verdict::{Verdict, Waivers};
use super::world::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// A private table reference whose rows make up the group.
    Feeds,
    /// The row that a value was taken from, which matters to the figures that read the value.
    Read,
    /// One that a cautious guard may count, though no promise demands it.
    Near,
    Public,
}

#[derive(Clone)]
pub struct Reference {
    /// Gives the traces of the rows behind a row, with commas between them.
    pub trace: String,
    pub table: &'static str,
    pub role: Role,
}

/// Whether a parameter may be compared with a column.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Private,
    Dimension,
    Public,
    /// Computed, so that it may or may not still count as what it came from.
    Derived,
}

#[derive(Clone)]
pub struct Column {
    pub sql: String,
    pub kind: Kind,
    pub domain: Option<Domain>,
    pub access: Access,
    /// The private references that its value comes from.
    pub reads: Vec<usize>,
    /// The stored column to change, in the first of `reads`, so that this one changes.
    pub stored: Option<&'static str>,
    /// Each value belongs to one entity.
    pub is_owned: bool,
    /// An outer join may make it NULL in the rows of many entities.
    pub is_padded: bool,
    /// What an approximate figure clamps it to, where the rules leave no doubt.
    pub bounds: Option<[f64; 2]>,
}

impl Column {
    /// One that comes from no table.
    pub fn generated(sql: String, kind: Kind) -> Self {
        Self {
            sql,
            kind,
            domain: None,
            access: Access::Derived,
            reads: Vec::new(),
            stored: None,
            is_owned: false,
            is_padded: false,
            bounds: None,
        }
    }

    pub fn is_open(&self) -> bool {
        matches!(self.access, Access::Dimension | Access::Public)
    }

    pub fn derived(&self, sql: String, kind: Kind) -> Self {
        Self {
            sql,
            kind,
            domain: None,
            access: Access::Derived,
            is_owned: false,
            bounds: None,
            ..self.clone()
        }
    }
}

/// How well rows suit approximate figures. Of two, the later one prevails.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// They come from plain joins of one entity's rows, so the rules say just how they are scaled.
    Plain,
    /// The rules leave open whether they serve, and which `rows_per_entity` applies.
    Open,
    /// The rules do not say how they are scaled.
    Unknown,
    /// The noise of an inner figure decides which rows there are, so psql's say nothing about them.
    Noisy,
    /// One entity moves the rows of others, or a row is repeated in many groups.
    Refused,
}

#[derive(Clone)]
pub struct Rows<'a> {
    pub world: &'a World,
    pub ctes: Vec<String>,
    pub from: String,
    pub filters: Vec<String>,
    pub columns: Vec<Column>,
    pub references: Vec<Reference>,
    /// Orders the rows totally, so that windows and `DISTINCT ON` do not depend on the plan.
    pub order: Vec<String>,
    pub params: Vec<Param>,
    pub verdict: Verdict,
    /// In each row, all the private references have the same entity.
    pub is_tied: bool,
    pub waivers: Waivers,
    pub fit: Fit,
    /// The largest of its tables'.
    pub rows_per_entity: usize,
    /// What inner steps have made of the presence of a row.
    pub inner_mode: Mode,
    pub has_comma: bool,
    /// An outer join keeps the rows of a public table that match nobody.
    pub keeps_public_rows: bool,
    /// An estimate, which keeps joins small.
    pub size: usize,
    pub aliases: usize,
}

impl<'a> Rows<'a> {
    pub fn new(world: &'a World, dice: &mut Dice) -> Self {
        Self {
            world,
            ctes: Vec::new(),
            from: String::new(),
            filters: Vec::new(),
            columns: Vec::new(),
            references: Vec::new(),
            order: Vec::new(),
            params: Vec::new(),
            verdict: Verdict::Accept,
            is_tied: true,
            waivers: Waivers::new(world, dice),
            fit: Fit::Plain,
            rows_per_entity: 1,
            inner_mode: Mode::Exact,
            has_comma: false,
            keeps_public_rows: false,
            size: 1,
            aliases: 0,
        }
    }

    pub fn start(&mut self, table: &'static Table) {
        self.from = format!("{} {}", self.world.table(table.name), self.bring(table));
        self.size = self.world.form(table).rows;
    }

    pub fn expect(&mut self, verdict: Verdict) {
        self.verdict = self.verdict.max(verdict);
    }

    pub fn lower_fit(&mut self, fit: Fit) {
        self.fit = self.fit.max(fit);
    }

    pub fn has_directory(&self) -> bool {
        (self.references.iter()).any(|reference| reference.table == "directory")
    }

    /// Whether the schema lets one private row match several public rows, and so be in several groups.
    pub fn may_repeat(&self) -> bool {
        let mut references = self.references.iter();
        references.any(|reference| {
            ["products", "regions"].contains(&reference.table)
                && !self.world.form(table(reference.table)).has_unique_id
        })
    }

    /// The mode that `count(*)` would have.
    pub fn mode(&self) -> Mode {
        self.inner_mode.max(Mode::of(&self.body()))
    }

    pub fn alias(&mut self, stem: &str) -> String {
        self.aliases += 1;
        format!("{stem}{}", self.aliases)
    }

    pub fn refer(&mut self, trace: String, table: &'static str, role: Role) -> usize {
        self.references.push(Reference { trace, table, role });
        self.references.len() - 1
    }

    /// Makes a table's columns known under a new alias, which the caller must put in `FROM`.
    pub fn bring(&mut self, table: &'static Table) -> String {
        let (alias, form) = (self.alias(&table.name[..1]), self.world.form(table));
        let role = if table.is_public() {
            Role::Public
        } else {
            Role::Feeds
        };
        let reference = self.refer(format!("{alias}.trace"), table.name, role);
        self.order.push(format!("{alias}.id"));
        self.rows_per_entity = self.rows_per_entity.max(form.rows_per_entity);
        self.lower_fit(match table.name {
            "ledger" => Fit::Unknown,
            "tags" | "directory" => Fit::Open,
            _ => Fit::Plain,
        });
        self.columns.extend(table.fields.iter().map(|field| {
            Column {
                sql: self.world.column(&alias, table.name, field.name),
                kind: field.kind,
                domain: field.domain,
                access: match role {
                    Role::Public => Access::Public,
                    _ if form.dimensions.contains(&field.name) => Access::Dimension,
                    _ => Access::Private,
                },
                reads: (role == Role::Feeds)
                    .then_some(reference)
                    .into_iter()
                    .collect(),
                // A changed weight would make a small group large.
                stored: (field.kind == Kind::Number && field.name != "units" && !table.is_public())
                    .then_some(field.name),
                is_owned: table.owners.contains(&field.name)
                    || field.name == "id" && form.id_is_key,
                is_padded: false,
                bounds: form.bounds.get(field.name).copied(),
            }
        }));
        alias
    }

    pub fn column(&self, dice: &mut Dice, fits: impl Fn(&Column) -> bool) -> Option<Column> {
        dice.any(self.columns.iter().filter(|column| fits(column)))
            .cloned()
    }

    pub fn private(&self, dice: &mut Dice, kind: Kind) -> Option<Column> {
        self.column(dice, |column| {
            column.kind == kind && !column.reads.is_empty()
        })
    }

    /// A condition with no parameter in it.
    pub fn predicate(&self, dice: &mut Dice) -> String {
        let Some(column) = self.column(dice, |column| column.kind != Kind::Key) else {
            return "true".to_owned();
        };
        let sql = column.sql;
        match column.kind {
            _ if dice.chance(8) => format!("{sql} IS NOT NULL"),
            _ if dice.chance(8) => {
                format!("({} OR {})", self.predicate(dice), self.predicate(dice))
            }
            Kind::Label(_, labels) => {
                let operator = dice.pick(&["=", "<>", "<>", "IS DISTINCT FROM"]);
                format!("{sql} {operator} '{}'", dice.pick(labels))
            }
            Kind::Date => format!(
                "{sql} {} '{}'",
                dice.pick(&["<", ">="]),
                self.world.periods()[1]
            ),
            Kind::Number => format!(
                "{sql} {}",
                dice.pick(&["> 3", "> 50", "< 95", "<> 0", "> 90"])
            ),
            Kind::Flag | Kind::Key => format!("{}{sql}", dice.pick(&["", "NOT "])),
        }
    }

    /// A condition for `WHERE`, `ON` or `FILTER`, which may have a parameter.
    pub fn condition(&mut self, dice: &mut Dice) -> String {
        let with_param = dice.chance(20).then(|| self.param_condition(dice));
        with_param.flatten().unwrap_or_else(|| self.predicate(dice))
    }

    pub fn narrow(&mut self, dice: &mut Dice) {
        let condition = self.condition(dice);
        self.filters.push(condition);
    }

    /// A copy with one more condition.
    pub fn narrower(&self, dice: &mut Dice) -> Self {
        let mut rows = self.clone();
        rows.filters.push(self.predicate(dice));
        rows
    }

    /// `FROM` and `WHERE`.
    pub fn body(&self) -> String {
        format!(
            "FROM {}{}",
            self.from,
            clause("WHERE", &self.filters, " AND ")
        )
    }

    /// Makes these rows a subquery or a CTE: `SELECT head columns FROM … tail`.
    pub fn nest(&mut self, head: &str, tail: &str, dice: &mut Dice) {
        let alias = self.alias("s");
        let (mut shown, mut hidden) = (Vec::new(), Vec::new());
        let pass = |list: &mut Vec<String>, stem: &str, sql: &mut String| {
            let index = list.iter().position(|item| item == sql).unwrap_or_else(|| {
                list.push(sql.clone());
                list.len() - 1
            });
            *sql = format!("{alias}.{stem}{index}{}", marks(sql));
        };
        let columns = self.columns.iter_mut().map(|column| &mut column.sql);
        columns
            .chain(&mut self.order)
            .for_each(|sql| pass(&mut shown, "v", sql));
        let traces = self
            .references
            .iter_mut()
            .map(|reference| &mut reference.trace);
        traces.for_each(|sql| pass(&mut hidden, "t", sql));
        let named = |list: Vec<String>, stem: &str| {
            let items = list.iter().enumerate();
            let items: Vec<_> = items
                .map(|(index, sql)| format!("{sql} AS {stem}{index}"))
                .collect();
            items.join(", ")
        };
        let (shown, hidden) = (named(shown, "v"), named(hidden, "t"));
        let select = format!("SELECT {head}{shown}«, {hidden}» {}{tail}", self.body());
        self.inner_mode = self.mode().max(Mode::of(head)).max(Mode::of(tail));
        self.from = self.relation(&alias, &select, dice);
        self.filters.clear();
        self.has_comma = false;
    }

    /// What to write in `FROM` for a query, which may become a CTE. Its marks stay behind.
    pub fn relation(&mut self, alias: &str, select: &str, dice: &mut Dice) -> String {
        let select = unmarked(select);
        if dice.chance(50) {
            return format!("({select}) {alias}");
        }
        let hint = dice.pick(&["", "", "", "MATERIALIZED "]);
        self.ctes.push(format!("{alias} AS {hint}({select})"));
        alias.to_owned()
    }

    pub fn with(&self) -> String {
        clause("WITH", &self.ctes, ",\n") + "\n"
    }
}
