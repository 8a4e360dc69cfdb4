//! `policy.toml` as it is written.

use std::collections::{BTreeMap, BTreeSet};

use jiff::tz::TimeZone;
use serde::Deserialize;
use tallygate_spec::{Mask, Schema, TableName};
use toml::Spanned;
use wildmatch::WildMatch;

use super::exactness::WrittenExact;
use crate::diagnostic::{Code, Diagnostics, Refusal, Result, suggestion};
use crate::input::header::{Rule, Waiver};
use crate::source::{Source, Span};

pub type Text = Spanned<String>;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    min_group_size: Option<Spanned<u32>>,
    time_zone: Option<Text>,
    search_path: Option<Vec<String>>,
    #[serde(default)]
    deny: Vec<Text>,
    #[serde(default)]
    allow: Allow,
    #[serde(default)]
    tables: BTreeMap<Text, Entry>,
}

/// The waivers that hold for every file, each with its reason.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Allow {
    pub differencing: Option<Text>,
    pub row_values: Option<Text>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub entity: Option<Text>,
    pub weight: Option<Text>,
    #[serde(default)]
    pub public: bool,
    #[serde(default)]
    pub dimensions: Vec<Text>,
    #[serde(default)]
    pub keys: Vec<Text>,
    #[serde(default)]
    pub hidden: Vec<Text>,
    #[serde(default)]
    pub mask: BTreeMap<Text, Mask>,
    pub exact: Option<Spanned<WrittenExact>>,
    #[serde(default)]
    pub bounds: BTreeMap<Text, Vec<f64>>,
    pub rows_per_entity: Option<Spanned<u32>>,
    #[serde(default)]
    pub row_security: bool,
}

#[derive(Debug)]
pub struct Policy {
    pub source: Source,
    pub min_group_size: u32,
    pub time_zone: TimeZone,
    pub search_path: Vec<String>,
    allow: Allow,
    deny: Vec<Text>,
    tables: BTreeMap<Text, Entry>,
}

/// A table of the database, with the entry that lists it.
pub struct Listing<'a> {
    pub table: &'a TableName,
    pub key: &'a Text,
    pub entry: &'a Entry,
}

pub fn mistake(at: &Text, message: impl Into<String>) -> Refusal {
    Refusal::new(Code::Policy, at.span().into(), message)
}

pub fn is_glob(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// Letter case is ignored, so that `hidden = ["SSN"]` hides `ssn`.
pub fn matches(pattern: &str, name: &str) -> bool {
    WildMatch::new_case_insensitive(pattern).matches(name)
}

impl Policy {
    pub const PATH: &str = "queries/policy.toml";

    pub fn parse(source: Source) -> Result<Self, Diagnostics> {
        let file: File = toml::from_str(&source.text).map_err(|error| {
            let span = error.span().map(Span::from).unwrap_or_default();
            let help = help_with(&error, &source.text);
            Refusal::new(Code::Policy, span, error.message())
                .help(help)
                .in_file(&source)
        })?;
        let mut mistakes = Vec::new();
        if let Some(size) = file
            .min_group_size
            .as_ref()
            .filter(|size| *size.get_ref() < 2)
        {
            let refusal = Refusal::new(Code::Policy, size.span().into(), "a group of one is a row");
            mistakes.push(
                refusal.help("set `min_group_size` to 2 or more, or mark a table `public = true`"),
            );
        }
        let time_zone = file.time_zone.as_ref().map_or(Ok(TimeZone::UTC), |name| {
            let zone = TimeZone::get(name.get_ref())
                .ok()
                .filter(|zone| zone.iana_name().is_some());
            zone.ok_or_else(|| {
                mistake(name, format!("there is no time zone `{name}`"))
                    .help("give an IANA name, such as \"Africa/Cairo\"")
            })
        });
        for reason in [&file.allow.differencing, &file.allow.row_values]
            .into_iter()
            .flatten()
        {
            if reason.get_ref().trim().is_empty() {
                mistakes.push(
                    mistake(reason, "a waiver needs a reason")
                        .help("say why it is safe here, for the reviewer"),
                );
            }
        }
        for (name, entry) in &file.tables {
            let kinds = [entry.entity.is_some(), entry.weight.is_some(), entry.public];
            if kinds.iter().filter(|given| **given).count() != 1 {
                mistakes.push(mistake(name, format!("`{name}` needs exactly one of `entity`, `weight` and `public = true`")).help(
                    "`entity` names the column that says whose row it is, `weight` how many a summary row stands for",
                ));
            }
            mistakes.extend(entry.check_exactness().err());
        }
        match time_zone {
            Ok(time_zone) if mistakes.is_empty() => Ok(Self {
                source,
                min_group_size: file
                    .min_group_size
                    .map_or(super::Rules::DEFAULT_MIN_GROUP_SIZE, Spanned::into_inner),
                time_zone,
                search_path: file
                    .search_path
                    .unwrap_or_else(|| vec!["public".to_owned()]),
                allow: file.allow,
                deny: file.deny,
                tables: file.tables,
            }),
            zone => Err(mistakes
                .into_iter()
                .chain(zone.err())
                .map(|mistake| mistake.in_file(&source))
                .collect()),
        }
    }

    /// Whether some entry says that row-level security is meant to filter its table.
    pub fn means_row_security(&self) -> bool {
        self.tables.values().any(|entry| entry.row_security)
    }

    pub fn zone_name(&self) -> &str {
        self.time_zone.iana_name().unwrap_or("UTC")
    }

    pub fn waivers(&self) -> Vec<Waiver> {
        let given = [
            (Rule::Differencing, &self.allow.differencing),
            (Rule::RowValues, &self.allow.row_values),
        ];
        given
            .into_iter()
            .filter_map(|(rule, reason)| {
                Some(Waiver {
                    rule,
                    reason: reason.as_ref()?.to_string(),
                })
            })
            .collect()
    }

    pub fn report(&self, mistakes: Vec<Refusal>) -> Diagnostics {
        mistakes
            .into_iter()
            .map(|mistake| mistake.in_file(&self.source))
            .collect()
    }

    /// Which of `tables` the policy lists, in order. `missing` is the code for a name that is not
    /// among them, since what that means depends on where they come from.
    pub fn list<'a>(
        &'a self,
        tables: &[&'a TableName],
        missing: Code,
    ) -> Result<Vec<Listing<'a>>, Diagnostics> {
        let mut listed: BTreeMap<&TableName, Listing<'a>> = BTreeMap::new();
        let mut mistakes = Vec::new();
        let (globs, names): (Vec<_>, Vec<_>) = self
            .tables
            .iter()
            .partition(|(key, _)| is_glob(key.get_ref()));
        for (key, entry) in names.into_iter().chain(globs) {
            let glob = is_glob(key.get_ref());
            let found: Vec<_> = match glob {
                true => tables
                    .iter()
                    .copied()
                    .filter(|table| self.covers(key.get_ref(), table))
                    .collect(),
                false => self.find(key.get_ref(), tables).into_iter().collect(),
            };
            if found.is_empty() && !glob && !self.denies(&self.qualify(key.get_ref())) {
                mistakes.push(not_found(key, tables, missing));
            }
            for table in found.into_iter().filter(|table| !self.denies(table)) {
                match listed.get(table) {
                    None => _ = listed.insert(table, Listing { table, key, entry }),
                    Some(first) if glob && !is_glob(first.key.get_ref()) => {}
                    Some(first) => mistakes.push(
                        mistake(key, format!("two entries list `{table}`"))
                            .label(first.key.span().into(), "the other one")
                            .help("give the table one entry under its own name, which outranks any glob"),
                    ),
                }
            }
        }
        if mistakes.is_empty() {
            Ok(listed.into_values().collect())
        } else {
            Err(self.report(mistakes))
        }
    }

    /// `tables` without those that share rows with a denied table: its partitions and children at any
    /// depth, and every table that reads one of these as its own partition or child. `inheritance`
    /// holds each parent with a child.
    ///
    /// A glob passes over such a table. An entry that names one is a mistake.
    pub fn undenied(
        &self,
        tables: &[TableName],
        inheritance: &[(TableName, TableName)],
    ) -> Result<Vec<TableName>, Diagnostics> {
        let tables: Vec<_> = tables.iter().collect();
        let denied = tables.iter().filter(|table| self.denies(table));
        let mut causes: BTreeMap<_, _> = denied.map(|table| (*table, *table)).collect();
        let downward = || inheritance.iter().map(|(parent, child)| (parent, child));
        spread(&mut causes, downward());
        spread(
            &mut causes,
            downward().map(|(parent, child)| (child, parent)),
        );
        // `list` passes over a table that `deny` names, which must still hide its namesakes.
        causes.retain(|table, cause| table != cause);

        let names = self.tables.keys().filter(|key| !is_glob(key.get_ref()));
        let mistakes: Vec<_> = names
            .filter_map(|key| {
                let table = self.find(key.get_ref(), &tables)?;
                let cause = causes.get(table)?;
                let message = format!("`{table}` holds rows of `{cause}`, which `deny` names");
                Some(mistake(key, message).help(
                    "a table shares its rows with its partitions and children. Delete this entry, or list a view of the rows that queries may read",
                ))
            })
            .collect();
        if !mistakes.is_empty() {
            return Err(self.report(mistakes));
        }
        let kept = tables
            .into_iter()
            .filter(|table| !causes.contains_key(table));
        Ok(kept.cloned().collect())
    }

    pub fn deny(&self) -> BTreeSet<String> {
        self.deny.iter().map(ToString::to_string).collect()
    }

    /// Refuses a lock that is older than a part of `deny`, since it may hold a denied table's partition.
    pub fn check_deny(&self, locked: &Schema) -> Result<(), Diagnostics> {
        let mut patterns = self.deny.iter();
        let Some(new) = patterns.find(|pattern| !locked.deny.contains(pattern.get_ref())) else {
            return Ok(());
        };
        let message = format!("schema.lock was written before `deny` had `{new}`");
        let refusal = Refusal::new(Code::Unprepared, new.span().into(), message).help(
            "run `tallygate prepare`, which looks up the partitions and children that it covers",
        );
        Err(self.report(vec![refusal]))
    }

    /// Gives `exact = true` to each private table that does not say, as the first release did.
    pub fn take_undecided_as_exact(&mut self) {
        for (key, entry) in self.tables.iter_mut().filter(|(_, entry)| !entry.public) {
            let exact = Spanned::new(key.span(), WrittenExact::All(true));
            entry.exact.get_or_insert(exact);
        }
    }

    /// Whether a glob would list this table if the database had it.
    pub fn might_list(&self, name: &str) -> bool {
        let table = self.qualify(name);
        !self.denies(&table)
            && self
                .tables
                .keys()
                .any(|key| is_glob(key.get_ref()) && self.covers(key.get_ref(), &table))
    }

    /// The table that a name in the policy means: as it is written, or else in another case.
    pub fn find<'a>(&self, name: &str, tables: &[&'a TableName]) -> Option<&'a TableName> {
        let (schemas, name) = self.split(name);
        let search = |same: fn(&str, &str) -> bool| {
            let in_schema = |schema: &&str| {
                tables
                    .iter()
                    .find(|table| same(&table.schema, schema) && same(&table.name, name))
            };
            schemas.iter().find_map(in_schema).copied()
        };
        search(|a, b| a == b).or_else(|| search(str::eq_ignore_ascii_case))
    }

    fn covers(&self, pattern: &str, table: &TableName) -> bool {
        let (schemas, name) = self.split(pattern);
        matches(name, &table.name) && schemas.iter().any(|schema| matches(schema, &table.schema))
    }

    fn denies(&self, table: &TableName) -> bool {
        let mut patterns = self.deny.iter().map(Spanned::get_ref);
        patterns
            .any(|pattern| matches(pattern, &table.name) || matches(pattern, &table.to_string()))
    }

    fn qualify(&self, name: &str) -> TableName {
        let (schemas, name) = self.split(name);
        TableName {
            schema: schemas.first().copied().unwrap_or_default().to_owned(),
            name: name.to_owned(),
        }
    }

    fn split<'a>(&'a self, name: &'a str) -> (Vec<&'a str>, &'a str) {
        match name.split_once('.') {
            Some((schema, name)) => (vec![schema], name),
            None => (self.search_path.iter().map(String::as_str).collect(), name),
        }
    }
}

/// What to write where the file cannot be read, judging by the start of that line.
fn help_with(error: &toml::de::Error, text: &str) -> &'static str {
    let before = error.span().and_then(|span| text.get(..span.end));
    let line = before.and_then(|before| before.lines().next_back());
    let key = line.and_then(|line| line.split([' ', '\t', '=', '.']).find(|it| !it.is_empty()));
    match key.unwrap_or_default() {
        "small_groups" => "only a file can have this waiver: `-- @allow small_groups: reason`",
        _ if error.message().starts_with("unknown field") => {
            "keys for the whole project go above the first table, and a name with a dot needs quotes: [tables.\"hr.agents\"]"
        }
        "exact" => "write one of `exact = true`, `exact = false` and `exact = [\"a\", \"b\"]`",
        "bounds" => {
            "give each column two plain numbers, on one line: `bounds = { cost = [0, 900], pay = [20000, 150000] }`"
        }
        "rows_per_entity" => "give one whole number above zero: `rows_per_entity = 6`",
        _ => {
            "write it as TOML: `key = \"text\"`, `key = [\"a\", \"b\"]`, `key = 5` or `key = true`, each key once"
        }
    }
}

/// Passes each table's cause on along `links`, until no table is left to reach.
fn spread<'a>(
    causes: &mut BTreeMap<&'a TableName, &'a TableName>,
    links: impl Iterator<Item = (&'a TableName, &'a TableName)> + Clone,
) {
    let mut known = 0;
    while known < causes.len() {
        known = causes.len();
        for (from, to) in links.clone() {
            if let Some(cause) = causes.get(from).copied() {
                causes.entry(to).or_insert(cause);
            }
        }
    }
}

fn not_found(key: &Text, tables: &[&TableName], code: Code) -> Refusal {
    let span = key.span().into();
    if code == Code::Unprepared {
        return Refusal::new(code, span, format!("schema.lock has no table `{key}`"))
            .help("run `tallygate prepare`");
    }
    let qualified: Vec<_> = tables.iter().map(ToString::to_string).collect();
    let names = qualified
        .iter()
        .map(|name| name.strip_prefix("public.").unwrap_or(name));
    Refusal::new(code, span, format!("the database has no table `{key}`"))
        .help(suggestion(key.get_ref(), names))
}
