//! The policy laid over the schema: the only tables and columns that queries can see.

mod exactness;
mod file;
mod rules;

use std::collections::BTreeMap;

use tallygate_spec::{Grain, PgType, Schema, Table, TableColumn, TableName};

pub use exactness::{Bounds, Exactness};
pub use file::Policy;
pub use rules::{ColumnRules, Rules, TableRules};

use crate::diagnostic::{Code, Diagnostics, Result, suggestion};
use crate::source::Span;
use crate::syntax::tree::TypeName;
use crate::syntax::tree::build::CATALOG;
use file::{Listing, Text, is_glob, matches, mistake};

#[derive(Debug)]
pub struct Catalog<'a> {
    pub policy: &'a Policy,
    pub schema: &'a Schema,
    pub tables: BTreeMap<TableName, Listed<'a>>,
}

#[derive(Debug)]
pub struct Listed<'a> {
    pub table: &'a Table,
    pub privacy: Privacy,
    pub exactness: Exactness,
    /// How many rows of one entity count in full in one group of an approximate figure.
    pub rows_per_entity: Option<u32>,
    /// Row-level security is meant to filter it.
    pub row_security: bool,
    /// Where the policy lists it.
    pub entry: Span,
    /// In the table's order.
    pub columns: Vec<Ruled<'a>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Privacy {
    Public,
    /// This column says whose row it is.
    Entity(String),
    /// The row belongs to whoever owns the row of `table` whose `key` equals `column`.
    Arrow {
        column: String,
        table: TableName,
        key: String,
    },
    /// This column says how many a row stands for.
    Weight(String),
}

/// A column, and what the policy says of it.
#[derive(Debug)]
pub struct Ruled<'a> {
    pub column: &'a TableColumn,
    pub rules: ColumnRules,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Plain,
    Dated(Grain),
}

pub fn is_dated(ty: &PgType) -> bool {
    ["date", "timestamp", "timestamptz"].contains(&&*ty.0)
}

fn is_number(ty: &PgType) -> bool {
    ["int2", "int4", "int8", "numeric", "float4", "float8"].contains(&&*ty.0)
}

impl<'a> Catalog<'a> {
    /// `missing` is the code for a table that the policy names and `schema` lacks.
    pub fn new(policy: &'a Policy, schema: &'a Schema, missing: Code) -> Result<Self, Diagnostics> {
        let by_name: BTreeMap<_, _> = schema
            .tables
            .iter()
            .map(|table| (&table.name, table))
            .collect();
        let listings = policy.list(&by_name.keys().copied().collect::<Vec<_>>(), missing)?;
        let reader = Reader {
            policy,
            listed: listings.iter().map(|listing| listing.table).collect(),
            by_name,
        };
        let mut catalog = Self {
            policy,
            schema,
            tables: BTreeMap::new(),
        };
        let mut mistakes = Vec::new();
        for listing in &listings {
            match reader.table(listing) {
                Ok(listed) => drop(catalog.tables.insert(listing.table.clone(), listed)),
                Err(mistake) => mistakes.push(mistake),
            }
        }
        if mistakes.is_empty() {
            mistakes.extend(
                listings
                    .iter()
                    .filter_map(|listing| catalog.arrow_ends(listing).err()),
            );
        }
        catalog.mark_arrow_targets();
        if mistakes.is_empty() {
            Ok(catalog)
        } else {
            Err(policy.report(mistakes))
        }
    }

    /// The same rules over `tables` alone. Each is a listed table with other constraints.
    pub fn over(&self, tables: &'a [Table]) -> Self {
        let relisted = |table: &'a Table| {
            let listed = &self.tables[&table.name];
            let columns = table.columns.iter().zip(&listed.columns);
            let columns = columns.map(|(column, ruled)| Ruled {
                column,
                rules: ruled.rules,
            });
            let listed = Listed {
                table,
                privacy: listed.privacy.clone(),
                columns: columns.collect(),
                ..*listed
            };
            (table.name.clone(), listed)
        };
        Self {
            tables: tables.iter().map(relisted).collect(),
            ..*self
        }
    }

    /// The table of a resolved name.
    pub fn table(&self, parts: &[String]) -> Option<&Listed<'a>> {
        let [schema, name] = parts else { return None };
        self.tables.get(&TableName {
            schema: schema.clone(),
            name: name.clone(),
        })
    }

    /// The enum, or the `citext`, of a listed table that `ty` names. Never an array.
    pub fn named_type(&self, ty: &TypeName) -> Option<PgType> {
        let used = self
            .schema
            .tables
            .iter()
            .flat_map(|table| &table.columns)
            .map(|column| column.ty.element());
        let citext = used.filter(|name| name.ends_with(".citext"));
        let known: Vec<_> = self
            .schema
            .enums
            .keys()
            .map(PgType::element)
            .chain(citext)
            .collect();
        let on_path = self
            .policy
            .search_path
            .iter()
            .chain(&self.schema.extension_schemas);
        let schemas: Vec<_> = ty
            .schema
            .as_ref()
            .map_or_else(|| on_path.collect(), |schema| vec![schema]);
        let mut candidates = schemas
            .into_iter()
            .map(|schema| format!("{schema}.{}", ty.name));
        candidates.find(|name| known.contains(&&**name)).map(PgType)
    }

    /// A column that an arrow points at names one row, whether or not a constraint says so.
    fn mark_arrow_targets(&mut self) {
        let privacies: Vec<_> = self
            .tables
            .values()
            .map(|listed| listed.privacy.clone())
            .collect();
        for privacy in privacies {
            if let Privacy::Arrow { table, key, .. } = privacy {
                let Some(listed) = self.tables.get_mut(&table) else {
                    continue;
                };
                let columns = listed.columns.iter_mut();
                for ruled in columns.filter(|ruled| ruled.column.name == key) {
                    ruled.rules.key = true;
                    ruled.rules.exact |= listed.exactness == Exactness::Listed;
                }
            }
        }
    }

    /// The schema of a function that a waiver names without one.
    pub fn home_of_function(&self, name: &str) -> &str {
        self.schema
            .functions
            .get(name)
            .map_or(CATALOG, String::as_str)
    }

    fn arrow_ends(&self, listing: &Listing) -> Result<()> {
        let Some(written) = &listing.entry.entity else {
            return Ok(());
        };
        let mut at = listing.table;
        for _ in 0..=self.tables.len() {
            match &self.tables[at].privacy {
                Privacy::Entity(_) => return Ok(()),
                Privacy::Arrow { table, .. } => at = table,
                Privacy::Public | Privacy::Weight(_) => break,
            }
        }
        Err(mistake(written, "this arrow leads to no entity").help(
            "point it at a table that has an `entity` column, directly or through more arrows",
        ))
    }
}

impl<'a> Listed<'a> {
    pub fn visible(&self) -> impl Iterator<Item = &Ruled<'a>> {
        self.columns.iter().filter(|ruled| !ruled.rules.hidden)
    }
}

/// Matches the policy's entries to columns.
struct Reader<'a> {
    policy: &'a Policy,
    listed: Vec<&'a TableName>,
    by_name: BTreeMap<&'a TableName, &'a Table>,
}

impl<'a> Reader<'a> {
    fn table(&self, listing: &Listing) -> Result<Listed<'a>> {
        let (table, entry) = (self.by_name[listing.table], listing.entry);
        let plain = |column| Ruled {
            column,
            rules: ColumnRules {
                exact: entry.exactness() == Exactness::Everything,
                ..ColumnRules::default()
            },
        };
        let mut columns: Vec<_> = table.columns.iter().map(plain).collect();
        // A misspelt name would leave a column exposed. Under a glob, not every table has each column.
        let select = |name: &str, at: &Text| -> Result<Vec<usize>> {
            if !is_glob(name) && !is_glob(listing.key.get_ref()) {
                column(table, name, at)?;
            }
            Ok((0..table.columns.len())
                .filter(|index| matches(name, &table.columns[*index].name))
                .collect())
        };
        for name in &entry.hidden {
            select(name.get_ref(), name)?
                .into_iter()
                .for_each(|index| columns[index].rules.hidden = true);
        }
        for name in &entry.keys {
            select(name.get_ref(), name)?
                .into_iter()
                .for_each(|index| columns[index].rules.key = true);
        }
        for (name, mask) in &entry.mask {
            select(name.get_ref(), name)?
                .into_iter()
                .for_each(|index| columns[index].rules.mask = Some(*mask));
        }
        for name in &entry.exact_columns() {
            select(name.get_ref(), name)?
                .into_iter()
                .for_each(|index| columns[index].rules.exact = true);
        }
        for (name, written) in &entry.bounds {
            for index in select(name.get_ref(), name)? {
                let ruled = &mut columns[index];
                if !is_number(&ruled.column.ty) {
                    let message =
                        format!("`{}` is no number, so it has no bounds", ruled.column.name);
                    return Err(mistake(name, message).help(
                        "delete its bounds. A query can bound a number that it computes, with `least` and `greatest`",
                    ));
                }
                ruled.rules.bounds = Some(Bounds::read(name, written)?);
            }
        }
        for written in &entry.dimensions {
            let (name, dimension) = dimension(written)?;
            for index in select(name, written)? {
                let ruled = &mut columns[index];
                let name = &ruled.column.name;
                if ruled.rules.hidden || ruled.rules.mask.is_some() {
                    return Err(mistake(
                        written,
                        format!("`{name}` is hidden or masked, so it is no dimension"),
                    )
                    .help("take it out of one of the two lists"));
                }
                if ruled
                    .rules
                    .dimension
                    .replace(dimension)
                    .is_some_and(|before| before != dimension)
                {
                    return Err(mistake(written, format!("`{name}` has two grains"))
                        .help("keep the finer one"));
                }
                if dimension != Dimension::Plain && !is_dated(&ruled.column.ty) {
                    return Err(mistake(
                        written,
                        format!("`{name}` is no date, so it has no grain"),
                    )
                    .help(format!("write \"{name}\"")));
                }
            }
        }
        let privacy = match (&entry.entity, &entry.weight) {
            (Some(entity), _) => self.entity(table, entity)?,
            (_, Some(weight)) => {
                let column = column(table, weight.get_ref(), weight)?;
                if !is_number(&column.ty) {
                    return Err(mistake(weight, format!("`{weight}` is no number"))
                        .help("name the column that counts what a row sums up"));
                }
                Privacy::Weight(column.name.clone())
            }
            _ => Privacy::Public,
        };
        if let Privacy::Entity(owner) | Privacy::Arrow { column: owner, .. } = &privacy {
            let owners = columns
                .iter_mut()
                .filter(|ruled| ruled.column.name == *owner);
            owners.for_each(|ruled| ruled.rules.exact |= entry.exactness() == Exactness::Listed);
        }
        Ok(Listed {
            table,
            privacy,
            exactness: entry.exactness(),
            rows_per_entity: entry.rows_per_entity.as_ref().map(|rows| *rows.get_ref()),
            row_security: entry.row_security,
            entry: listing.key.span().into(),
            columns,
        })
    }

    fn entity(&self, table: &Table, written: &Text) -> Result<Privacy> {
        let Some((own, target)) = written.get_ref().split_once("->") else {
            return Ok(Privacy::Entity(
                column(table, written.get_ref(), written)?.name.clone(),
            ));
        };
        let form = "write \"order_id -> orders(id)\"";
        let (target, key) = applied(target)
            .ok_or_else(|| mistake(written, "this arrow names no column").help(form))?;
        let target = self.policy.find(target, &self.listed).ok_or_else(|| {
            mistake(written, format!("the policy does not list `{target}`")).help(suggestion(
                target,
                self.listed.iter().map(|table| &*table.name),
            ))
        })?;
        Ok(Privacy::Arrow {
            column: column(table, own.trim(), written)?.name.clone(),
            key: column(self.by_name[target], key, written)?.name.clone(),
            table: target.clone(),
        })
    }
}

fn column<'t>(table: &'t Table, name: &str, at: &Text) -> Result<&'t TableColumn> {
    let other_case = || {
        table
            .columns
            .iter()
            .find(|column| column.name.eq_ignore_ascii_case(name))
    };
    table.column(name).or_else(other_case).ok_or_else(|| {
        let known = suggestion(name, table.columns.iter().map(|column| &*column.name));
        mistake(at, format!("`{}` has no column `{name}`", table.name)).help(format!(
            "{known}\nif the column is new, run `tallygate prepare`"
        ))
    })
}

/// The two parts of `outer(inner)`.
fn applied(text: &str) -> Option<(&str, &str)> {
    let (outer, inner) = text.trim().strip_suffix(')')?.split_once('(')?;
    Some((outer.trim(), inner.trim()))
}

fn dimension(written: &Text) -> Result<(&str, Dimension)> {
    let Some((grain, name)) = applied(written.get_ref()) else {
        return Ok((written.get_ref(), Dimension::Plain));
    };
    let known = Grain::ALL
        .into_iter()
        .find(|known| known.name().eq_ignore_ascii_case(grain));
    let grain = known.ok_or_else(|| {
        mistake(written, format!("`{grain}` is no grain"))
            .help(suggestion(grain, Grain::ALL.map(Grain::name)))
    })?;
    Ok((name, Dimension::Dated(grain)))
}
