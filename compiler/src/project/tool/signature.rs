//! A tool's parameters and columns: their Rust names, and what may be wrong with them.

use std::collections::{BTreeSet, HashSet};

use heck::ToSnakeCase;
use tallygate_spec::{Boundary, Param, Tool};

use crate::diagnostic::{Code, Refusal, Result, suggestion};
use crate::input::header::Header;
use crate::input::policy::Catalog;
use crate::rules::Demand;
use crate::source::Span;
use crate::syntax::tree::Names;

/// A field cannot have one of these names, even as a raw identifier in sqlx's column aliases.
const RUST_KEYWORDS: &str = "
    abstract as async await become box break const continue crate do dyn else enum extern false final
    fn for gen if impl in let loop macro match mod move mut override priv pub ref return self static
    struct super trait true try type typeof unsafe unsized use virtual where while yield";

pub fn fresh_fields() -> Names {
    RUST_KEYWORDS
        .split_whitespace()
        .chain([Tool::GUARDS_FIELD, Tool::CATALOG_FIELD])
        .collect()
}

pub fn field(name: &str, taken: &mut Names) -> String {
    let snake = name
        .replace(|c: char| !c.is_ascii_alphanumeric(), " ")
        .to_snake_case();
    let named = snake.starts_with(|c: char| c.is_ascii_alphabetic());
    taken.fresh(
        if named {
            snake
        } else {
            format!("column_{snake}")
        }
        .trim_end_matches('_'),
    )
}

/// The header's parameters, with their fields and with where the rules demand that they fall.
pub fn params(header: &Header, demands: &BTreeSet<Demand>) -> Vec<Param> {
    let mut params: Vec<Param> = header
        .params
        .iter()
        .map(|(param, _)| param.clone())
        .collect();
    let mut fields = fresh_fields();
    for own in &mut params {
        own.field = field(&own.name, &mut fields);
        for demand in demands {
            match demand {
                Demand::Fixed { param, grain, edge } if *param == own.name => {
                    own.boundaries.push(Boundary {
                        grain: *grain,
                        edge: *edge,
                    })
                }
                Demand::Chosen {
                    param,
                    grain_param,
                    edge,
                } if *param == own.name => own.chosen_boundaries.push((grain_param.clone(), *edge)),
                _ => {}
            }
        }
    }
    params
}

/// A tag may spell a name in another case, unless that would be another column's.
pub fn names_column(written: &str, label: &str, labels: &[String]) -> bool {
    written == label
        || (written.eq_ignore_ascii_case(label) && labels.iter().all(|other| other != written))
}

/// The output column that a tag at `span` means.
pub fn column_named<'a>(written: &str, span: Span, labels: &'a [String]) -> Result<&'a String> {
    let found = labels
        .iter()
        .find(|label| names_column(written, label, labels));
    found.ok_or_else(|| {
        let message = format!("there is no output column `{written}`");
        Refusal::new(Code::Header, span, message)
            .help(suggestion(written, labels.iter().map(String::as_str)))
    })
}

pub fn column_mistakes(
    labels: &[String],
    places: &[Span],
    start: Span,
    header: &Header,
) -> Vec<Refusal> {
    let mut mistakes = Vec::new();
    if labels.is_empty() {
        mistakes.push(
            Refusal::new(Code::Syntax, start, "this query returns no column")
                .help("select at least one"),
        );
    }
    let mut seen = HashSet::new();
    for (label, place) in labels
        .iter()
        .zip(places)
        .filter(|(label, _)| !seen.insert(*label))
        .take(1)
    {
        let refusal = Refusal::new(
            Code::DuplicateColumn,
            *place,
            format!("two output columns are named `{label}`"),
        );
        mistakes.push(refusal.help("give each a name of its own with `AS`"));
    }
    let described = header.columns.iter();
    mistakes
        .extend(described.filter_map(|(name, _, span)| column_named(name, *span, labels).err()));
    mistakes
}

/// Defaults and examples must pass the very checks that a call's arguments do.
pub fn argument_mistakes(params: &[Param], header: &Header, catalog: &Catalog) -> Vec<Refusal> {
    let zone = &catalog.policy.time_zone;
    let defaults = params
        .iter()
        .zip(&header.params)
        .filter_map(|(param, (_, span))| {
            let cause = param
                .default
                .iter()
                .flatten()
                .find_map(|value| param.accept(value, zone).err())?;
            Some(
                Refusal::new(
                    Code::Parameter,
                    *span,
                    format!("the default of `{}` is not valid: {cause}", param.name),
                )
                .help("give a value that a call could give"),
            )
        });
    let mistakes: Vec<_> = defaults.collect();
    let examples = header.examples.iter().filter_map(|(json, span)| {
        let cause = tallygate_spec::validate(params, json, zone).err()?;
        Some(
            Refusal::new(
                Code::Example,
                *span,
                format!("this example is not a valid call: {cause}"),
            )
            .help("write the arguments as one JSON object: `@example {\"name\": \"value\"}`"),
        )
    });
    if mistakes.is_empty() {
        examples.collect()
    } else {
        mistakes
    }
}
