//! The comment at the top of a query file: a description, then tags.

mod chart;
mod param;
mod roles;
mod tags;

use std::collections::BTreeSet;
use std::fmt;
use std::time::Duration;

use tallygate_spec::{Param, Roles};

use crate::diagnostic::{Code, Refusal, Result, suggestion};
use crate::input::policy::{Catalog, Policy};
use crate::source::Span;
use crate::syntax::parse::Tokens;
pub use chart::Wish;
pub use param::pg_type;
use tags::Tag;

const TAGS: [&str; 9] = [
    "param", "column", "example", "timeout", "max_rows", "cache", "roles", "chart", "allow",
];

/// Clients cut a longer description.
const LONGEST_DESCRIPTION: usize = 2048;

const MOST_ROWS: u32 = 100_000;

#[derive(Debug, Default)]
pub struct Header {
    pub description: String,
    pub params: Vec<(Param, Span)>,
    /// A column's name and its description.
    pub columns: Vec<(String, String, Span)>,
    pub examples: Vec<(String, Span)>,
    pub timeout: Option<Duration>,
    pub max_rows: Option<u32>,
    pub cache: Option<Duration>,
    pub roles: Roles,
    pub chart: Option<(Wish, Span)>,
    pub waivers: Vec<Waiver>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiver {
    pub rule: Rule,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rule {
    Differencing,
    RowValues,
    SmallGroups,
    /// With its schema, if the author gave one.
    Function(String),
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Differencing => f.write_str("differencing"),
            Self::RowValues => f.write_str("row_values"),
            Self::SmallGroups => f.write_str("small_groups"),
            Self::Function(name) => write!(f, "function {name}"),
        }
    }
}

impl Header {
    /// Reports every tag that is wrong.
    pub fn parse(text: &str, tokens: &Tokens, catalog: &Catalog) -> Result<Self, Vec<Refusal>> {
        let sql = tokens.first().unwrap_or(Span::new(text.len(), text.len()));
        let (description, tags) = tags::split(text, &tokens.comments, sql.start);
        let mut mistakes = Vec::new();
        if description.is_empty() {
            mistakes.push(Refusal::new(Code::Header, sql, "this tool has no description")
                .help("begin the file with a comment that tells the assistant what it returns: `-- Orders for each country.`"));
        } else if description.chars().count() > LONGEST_DESCRIPTION {
            let message =
                format!("the description is longer than {LONGEST_DESCRIPTION} characters");
            mistakes.push(
                Refusal::new(Code::Header, tokens.comments[0], message)
                    .help("shorten it, and move details to `@param` and `@column`"),
            );
        }
        let mut header = Self {
            description,
            ..Self::default()
        };
        let read = tags
            .iter()
            .filter(|tag| tag.span.start < sql.start || TAGS.contains(&&*tag.name));
        let read: Vec<_> = read.map(|tag| tag.span).collect();
        mistakes.extend(roles::stray(text, &tokens.comments, &read));
        for tag in tags {
            match tag.span.start < sql.start {
                true => mistakes.extend(header.tag(&tag, catalog).err()),
                false if TAGS.contains(&&*tag.name) => mistakes.push(
                    tag.mistake("a tag counts only before the SQL")
                        .help("move it to the top of the file"),
                ),
                false => {}
            }
        }
        if mistakes.is_empty() {
            Ok(header)
        } else {
            Err(mistakes)
        }
    }

    fn tag(&mut self, tag: &Tag, catalog: &Catalog) -> Result<()> {
        let twice = |what: String| {
            Err(tag
                .mistake(format!("{what} is given twice"))
                .help("keep one"))
        };
        match &*tag.name {
            "param" => {
                let param = param::parse(tag, catalog)?;
                if self
                    .params
                    .iter()
                    .any(|(other, _)| other.name.eq_ignore_ascii_case(&param.name))
                {
                    return twice(format!("`{}`", param.name));
                }
                self.params.push((param, tag.span));
            }
            "column" => {
                let (name, description) = tag.explained("@column NAME: description")?;
                let name = name
                    .strip_prefix('"')
                    .and_then(|name| name.strip_suffix('"'))
                    .unwrap_or(name);
                if self.columns.iter().any(|(other, ..)| other == name) {
                    return twice(format!("`{name}`"));
                }
                self.columns
                    .push((name.to_owned(), description.to_owned(), tag.span));
            }
            "example" => self.examples.push((tag.text.clone(), tag.span)),
            "timeout" if self.timeout.is_some() => return twice("`@timeout`".to_owned()),
            "timeout" => self.timeout = Some(tag.duration(1)?),
            "cache" if self.cache.is_some() => return twice("`@cache`".to_owned()),
            "cache" => self.cache = Some(tag.duration(24)?),
            "max_rows" if self.max_rows.is_some() => return twice("`@max_rows`".to_owned()),
            "max_rows" => {
                let rows = tag
                    .text
                    .parse()
                    .ok()
                    .filter(|rows| (1..=MOST_ROWS).contains(rows));
                self.max_rows = Some(rows.ok_or_else(|| {
                    tag.mistake("this is no row limit")
                        .help(format!("write a whole number from 1 to {MOST_ROWS}"))
                })?);
            }
            "roles" if !self.roles.is_empty() => return twice("`@roles`".to_owned()),
            "roles" => self.roles = roles::parse(tag)?,
            "chart" if self.chart.is_some() => return twice("`@chart`".to_owned()),
            "chart" => self.chart = Some((chart::parse(tag)?, tag.span)),
            "allow" => self.waivers.push(waiver(tag)?),
            other => {
                return Err(tag
                    .mistake(format!("there is no tag `@{other}`"))
                    .help(suggestion(other, TAGS)));
            }
        }
        Ok(())
    }

    pub fn param(&self, name: &str, span: Span) -> Result<&Param> {
        let params = || self.params.iter().map(|(param, _)| param);
        params().find(|param| param.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let close = suggestion(name, params().map(|param| &*param.name));
            let close = if self.params.is_empty() { String::new() } else { format!("{close}\n") };
            Refusal::new(Code::Parameter, span, format!("`:{name}` is not declared"))
                .help(format!("{close}to declare it, add `-- @param {name} TYPE: description` to the comment at the top"))
        })
    }

    /// Whether this file or the whole project has the waiver.
    pub fn waives(&self, rule: &Rule, policy: &Policy) -> bool {
        self.waivers
            .iter()
            .chain(&policy.waivers())
            .any(|waiver| waiver.rule == *rule)
    }

    pub fn all_used(&self, used: &BTreeSet<String>) -> Result<()> {
        self.params
            .iter()
            .find(|(param, _)| !used.contains(&param.name))
            .map_or(Ok(()), |(param, span)| {
                Err(Refusal::new(
                    Code::Parameter,
                    *span,
                    format!("`{}` is never used", param.name),
                )
                .help(format!(
                    "write `:{}` in the SQL, or delete this line",
                    param.name
                )))
            })
    }

    /// The schema, if one is given, and the name of each function that a waiver admits.
    pub fn allowed_functions(&self) -> impl Iterator<Item = (Option<&str>, &str)> {
        self.waivers.iter().filter_map(|waiver| match &waiver.rule {
            Rule::Function(path) => Some(
                path.split_once('.')
                    .map_or((None, &**path), |(schema, name)| (Some(schema), name)),
            ),
            _ => None,
        })
    }
}

fn waiver(tag: &Tag) -> Result<Waiver> {
    let (rule, reason) = tag.explained("@allow RULE: reason")?;
    let rule = match rule.to_lowercase().split_whitespace().collect::<Vec<_>>()[..] {
        ["differencing"] => Rule::Differencing,
        ["row_values"] => Rule::RowValues,
        ["small_groups"] => Rule::SmallGroups,
        ["function", name] => Rule::Function(name.to_owned()),
        _ => {
            return Err(tag.mistake(format!("there is no waiver `{rule}`")).help(
                "choose from `differencing`, `row_values`, `small_groups` and `function NAME`",
            ));
        }
    };
    Ok(Waiver {
        rule,
        reason: reason.to_owned(),
    })
}

/// The functions that a file's waivers name, each with its schema if that is given.
pub fn waived_functions(text: &str) -> Vec<(Option<String>, String)> {
    let comments = crate::syntax::parse::tokenize(text)
        .map(|tokens| tokens.comments)
        .unwrap_or_default();
    let tags = tags::split(text, &comments, text.len()).1;
    let waivers = tags
        .iter()
        .filter(|tag| tag.name == "allow")
        .filter_map(|tag| waiver(tag).ok())
        .collect();
    let header = Header {
        waivers,
        ..Header::default()
    };
    header
        .allowed_functions()
        .map(|(schema, name)| (schema.map(str::to_owned), name.to_owned()))
        .collect()
}

pub const NAME_RULE: &str =
    "use at most 50 ASCII letters, digits and underscores, with a letter first";

/// One name that a client rejects can hide every tool from it.
pub fn is_portable_name(name: &str) -> bool {
    let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    plain && name.len() <= 50 && name.starts_with(|c: char| c.is_ascii_alphabetic())
}
