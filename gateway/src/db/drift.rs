//! Whether a tool's values or guards could be wrong on the database as it is now.

use std::fmt;

use tallygate_spec::{
    Assumptions, Constraint, PgType, Schema, Session, Table, TableName, Tool, quote_name,
};

use super::catalog::{self, Found, Wanted};
use super::views;

/// A tool, with what it was checked against.
#[derive(Clone, Copy)]
pub struct Checked<'a> {
    pub tool: &'a Tool,
    pub assumptions: &'a Assumptions,
    pub schema: &'a Schema,
    pub session: &'a Session,
}

/// Why a tool must give no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// Something is not as in `schema.lock`.
    Drift(String),
    /// Row-level security hides rows of `table` from `role`. The tool reads it through `listed`.
    RowSecurity {
        table: TableName,
        role: String,
        listed: Option<TableName>,
    },
    /// Its operators would be passed over, so that `citext` would compare as `text`.
    UnusableSchema { schema: String, role: String },
}

impl<'a> Wanted<'a> {
    /// All that these tools of one project want.
    pub(crate) fn by(tools: impl Iterator<Item = Checked<'a>>) -> Self {
        let mut all = Self::default();
        for own in tools.map(Checked::wanted) {
            all.tables.extend(own.tables);
            all.functions.extend(own.functions);
            all.policy_path = own.policy_path;
        }
        all
    }
}

impl<'a> Checked<'a> {
    pub fn wanted(self) -> Wanted<'a> {
        let constrained = self.assumptions.constraints.iter().map(|(table, _)| table);
        let read = self.tool.reads.iter().map(|(table, _)| table);
        Wanted {
            tables: read.chain(constrained).collect(),
            functions: self.assumptions.functions.iter().collect(),
            policy_path: &self.session.policy_path,
            still_watched: None,
        }
    }

    /// Reads the catalog for [`Self::obstacle`].
    pub async fn obstacle_on(
        self,
        conn: &mut sqlx::PgConnection,
    ) -> sqlx::Result<Option<Obstacle>> {
        Ok(self.obstacle(&catalog::read(conn, &self.wanted()).await?))
    }

    /// The first that there is. `found` has at least what is [wanted](Self::wanted).
    pub fn obstacle(self, found: &Found) -> Option<Obstacle> {
        (self.difference(found).map(Obstacle::Drift))
            .or_else(|| self.row_security(found))
            .or_else(|| self.unusable_schema(found))
    }

    /// Its tables and its functions, each with its key in [`Schema::bodies`].
    fn roots(self) -> impl Iterator<Item = (String, Option<&'a TableName>)> {
        let tables = (self.tool.reads.iter()).map(|(name, _)| (name.to_string(), Some(name)));
        let functions = self.assumptions.functions.iter();
        tables.chain(functions.map(|name| (format!("{name}()"), None)))
    }

    fn difference(self, found: &Found) -> Option<String> {
        let live = &found.schema;
        for (name, columns) in &self.tool.reads {
            let [was, is] = [self.schema, live].map(|schema| schema.table(name));
            let change = match was.zip(is) {
                Some((was, is)) if !self.is_same_relation(was, is, found) => {
                    Some("it has been redefined".to_owned())
                }
                Some((was, is)) => (columns.iter())
                    .find_map(|column| self.column_difference([was, is], column, live)),
                None => Some("it does not exist".to_owned()),
            };
            if let Some(change) = change {
                return Some(format!("{name}: {change}"));
            }
        }
        if let Some(lost) = self.lost_constraint(live) {
            return Some(lost);
        }
        let mut roots = self.roots().map(|(root, _)| root);
        if let Some(root) = roots.find(|root| self.schema.bodies.get(root) != live.bodies.get(root))
        {
            return Some(format!("{root}: a function that it runs has changed"));
        }
        let overloaded = found.operators_on(self.session);
        let operator = overloaded
            .intersection(&self.assumptions.operators)
            .next()?;
        Some(format!(
            "the database defines its own operator {operator} on the search path, which could run in place of PostgreSQL's"
        ))
    }

    /// A view may have gained columns.
    fn is_same_relation(self, was: &Table, is: &Table, found: &Found) -> bool {
        let as_it_was = || {
            let name = was.name.to_string();
            let view = found
                .view_texts
                .get(&name)
                .filter(|view| !view.is_entangled)?;
            let text = views::without_new_columns(&view.text, self.schema.selects.get(&name)?)?;
            Some(views::hash(&text))
        };
        was.kind == is.kind && (was.definition == is.definition || was.definition == as_it_was())
    }

    fn column_difference(
        self,
        [locked, table]: [&Table; 2],
        name: &str,
        live: &Schema,
    ) -> Option<String> {
        let was = &locked.column(name)?.ty;
        let Some(is) = table.column(name).map(|column| &column.ty) else {
            return Some(format!("the column {name} does not exist"));
        };
        let is_text = |ty: &PgType| ["text", "varchar"].contains(&&*ty.0);
        let is_shown = || (self.assumptions.shown).contains(&(table.name.clone(), name.to_owned()));
        if was != is
            && !(is_text(was) && is_text(is) || was.is_integer() && is.is_integer() && !is_shown())
        {
            return Some(format!("the column {name} is {is}, not {was}"));
        }
        // The SQL and the arguments name an enum's labels. A new one harms neither.
        let labels = live.enums.get(was)?;
        let mut locked = self.schema.enums.get(was)?.iter();
        let lost = locked.find(|label| !labels.contains(label))?;
        Some(format!("the enum {was} has lost the label {lost}"))
    }

    fn lost_constraint(self, live: &Schema) -> Option<String> {
        (self.assumptions.constraints.iter()).find_map(|(name, constraint)| {
            let table = live.table(name);
            match constraint {
                Constraint::NotNull(column) => {
                    let holds = table
                        .and_then(|table| table.column(column))
                        .is_some_and(|own| own.not_null);
                    (!holds).then(|| format!("{name}: the column {column} may now be NULL"))
                }
                Constraint::Unique(key) => {
                    // A narrower key implies it.
                    let mut keys = table.into_iter().flat_map(Table::keys);
                    let holds = keys.any(|own| own.iter().all(|column| key.contains(column)));
                    (!holds)
                        .then(|| format!("{name}: ({}) is no longer a unique key", key.join(", ")))
                }
            }
        })
    }

    fn row_security(self, found: &Found) -> Option<Obstacle> {
        let is_meant = |table: &TableName| self.assumptions.row_security.contains(table);
        let mut roots = self
            .roots()
            .filter(|(_, listed)| !listed.is_some_and(is_meant));
        roots.find_map(|(root, listed)| {
            let filtered = found.filtered.iter().find(|own| own.from == root)?;
            Some(Obstacle::RowSecurity {
                table: filtered.table.clone(),
                role: filtered.role.clone(),
                listed: listed.cloned(),
            })
        })
    }

    /// Whether its statement may run a function of the database's own, or a row policy.
    pub(crate) fn runs_bodies(self) -> bool {
        !self.assumptions.row_security.is_empty()
            || (self.roots()).any(|(root, _)| self.schema.bodies.contains_key(&root))
    }

    fn unusable_schema(self, found: &Found) -> Option<Obstacle> {
        let runs_bodies = self.runs_bodies();
        let has_its_type = |schema: &str| {
            self.tool.reads.iter().any(|(table, read)| {
                let mut columns = read
                    .iter()
                    .filter_map(|name| self.schema.table(table)?.column(name));
                columns.any(|column| column.ty.0.starts_with(&format!("{schema}.")))
            })
        };
        let mut unusable = found.unusable_schemas.iter();
        let schema = unusable.find(|schema| {
            found.is_on_path(schema, self.session) && (runs_bodies || has_its_type(schema))
        })?;
        Some(Obstacle::UnusableSchema {
            schema: schema.clone(),
            role: found.role.clone(),
        })
    }
}

impl Obstacle {
    /// For the operator.
    pub fn fix(&self) -> String {
        match self {
            Self::Drift(_) => "undo the change, or run `tallygate prepare --database-url …`, have the diff reviewed, and rebuild".to_owned(),
            Self::RowSecurity { table, role, listed } => {
                let or_meant = listed.as_ref().map(|listed| {
                    format!(" If the filter is meant, add `row_security = true` under [tables.{}] and rebuild.", listed.name)
                });
                format!(
                    "CREATE POLICY {} ON {} FOR SELECT TO {} USING (true); and leave that role out of any restrictive policy.{}",
                    quote_name(&format!("{role} reads all")),
                    table.quoted(),
                    quote_name(role),
                    or_meant.unwrap_or_default()
                )
            }
            Self::UnusableSchema { schema, role } => {
                format!("GRANT USAGE ON SCHEMA {} TO {};", quote_name(schema), quote_name(role))
            }
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Drift(change) => f.write_str(change),
            Self::RowSecurity { table, role, .. } => {
                write!(
                    f,
                    "row-level security may hide rows of {table} from {role}, so figures would be too low"
                )
            }
            Self::UnusableSchema { schema, .. } => {
                write!(
                    f,
                    "the role may not use the schema {schema}, so its operators would be passed over"
                )
            }
        }
    }
}
