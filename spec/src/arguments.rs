//! A call's JSON arguments, checked against a tool's parameters.
//!
//! Numbers are read from their digits and never pass through a float.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::{fmt, mem};

use jiff::tz::TimeZone;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::literal::quote;
use crate::{Boundary, Grain, Param, Scalar, Value, boundary};

/// The most items that an array argument may have.
pub const MAX_ITEMS: usize = 1000;

/// How many unknown arguments, or allowed values, an error lists.
const LISTED: usize = 50;

/// One valid value for each parameter, in order. Only [`validate`] makes one.
#[derive(Clone, Debug, PartialEq)]
pub struct Arguments(Vec<Value>);

impl Arguments {
    pub fn values(&self) -> &[Value] {
        &self.0
    }
}

/// Everything that is wrong with a call's arguments. Each problem says what would be valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InvalidArguments {
    pub problems: Vec<String>,
}

impl fmt::Display for InvalidArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.problems.join("; "))
    }
}

impl std::error::Error for InvalidArguments {}

/// Checks a JSON object of arguments and fills in the defaults. Empty text and `null` are `{}`.
///
/// It takes what is unambiguous: a number, boolean, array or null sent as a string, one value for
/// an array, and null for an argument that may be left out.
pub fn validate(
    params: &[Param],
    arguments_json: &str,
    zone: &TimeZone,
) -> Result<Arguments, InvalidArguments> {
    let given = members(arguments_json).map_err(|problem| InvalidArguments {
        problems: vec![problem],
    })?;
    let unknown = given
        .iter()
        .filter(|(name, _)| params.iter().all(|param| param.name != *name));
    let mut problems: Vec<_> = unknown
        .take(LISTED)
        .map(|(name, _)| format!("there is no argument {}", quote(name)))
        .collect();
    if !problems.is_empty() {
        problems.push(match params {
            [] => "this tool takes no arguments".to_owned(),
            _ => format!(
                "the arguments are {}",
                list(params.iter().map(|param| &param.name))
            ),
        });
    }
    let read = |param: &Param| {
        let mut named = given.iter().filter(|(name, _)| *name == param.name);
        match (named.next(), named.next()) {
            (_, Some(_)) => Err("given more than once".to_owned()),
            (Some((_, json)), None) => param.read_json(json.get(), zone),
            (None, None) => param.left_out(zone),
        }
    };
    let mut values = Vec::with_capacity(params.len());
    for param in params {
        let value = match param.chosen_boundaries[..] {
            [] => read(param),
            _ => read_at_chosen_grains(param, params, read),
        };
        match value {
            Ok(value) => values.push(value),
            Err(problem) => problems.push(format!("`{}`: {problem}", param.name)),
        }
    }
    if problems.is_empty() {
        Ok(Arguments(values))
    } else {
        Err(InvalidArguments { problems })
    }
}

/// Reads an argument that must also fall on the grains that other arguments name.
fn read_at_chosen_grains(
    param: &Param,
    params: &[Param],
    read: impl Fn(&Param) -> Result<Value, String>,
) -> Result<Value, String> {
    let mut settled = param.clone();
    let mut choices = Vec::new();
    for (name, edge) in mem::take(&mut settled.chosen_boundaries) {
        // If the other argument is invalid, the call fails on that.
        let chooser = params.iter().find(|param| param.name == name);
        let choice = chooser.and_then(|chooser| read(chooser).ok());
        let Some(grain) = choice.and_then(|choice| Grain::named(&choice.to_string())) else {
            continue;
        };
        let boundary = Boundary { grain, edge };
        if !settled.boundaries.contains(&boundary) {
            settled.boundaries.push(boundary);
            choices.push(format!("`{name}` is {:?}", grain.name()));
        }
    }
    choices.dedup();
    read(&settled).map_err(|problem| match read(param) {
        Ok(_) => format!("{problem}, because {}", choices.join(" and ")),
        Err(_) => problem,
    })
}

impl Param {
    /// [`Param::parse`], and then `allowed`, `between` and `boundaries`.
    pub fn accept(&self, text: &str, zone: &TimeZone) -> Result<Value, String> {
        let value = self.parse(text, zone)?;
        if !self.allows(&value, zone) {
            return Err(format!(
                "{} is not one of {}",
                quote(text),
                list(self.allowed.iter())
            ));
        }
        if let Some((low, high)) = &self.between {
            let at_most = |a: &Value, b| a.compare(b).is_some_and(Ordering::is_le);
            let bounds = (self.parse(low, zone)?, self.parse(high, zone)?);
            if !(at_most(&bounds.0, &value) && at_most(&value, &bounds.1)) {
                return Err(format!("{} is not between {low} and {high}", quote(text)));
            }
        }
        if let (Err(nearest), Some(rule)) = (
            boundary::check(&self.boundaries, &value, zone),
            self.boundary_rule(zone),
        ) {
            let nearest: Vec<_> = nearest.iter().map(ToString::to_string).collect();
            let advice = match &nearest[..] {
                [] => String::new(),
                [one] => format!(" (the nearest valid value is {one})"),
                _ => format!(" (the nearest valid values are {})", nearest.join(" and ")),
            };
            return Err(format!("{} must be {rule}{advice}", quote(text)));
        }
        Ok(value)
    }

    /// What `boundaries` and `chosen_boundaries` demand, to follow "must be".
    pub fn boundary_rule(&self, zone: &TimeZone) -> Option<String> {
        let chosen = (self.chosen_boundaries.iter())
            .map(|(name, edge)| format!("{edge} of the period that `{name}` names"));
        let fixed = self.boundaries.iter().map(ToString::to_string);
        let days: Vec<_> = fixed.chain(chosen).collect();
        let days = (!days.is_empty()).then(|| days.join(" and "))?;
        Some(match (&self.ty.scalar, zone.iana_name()) {
            (Scalar::Date, _) => days,
            (Scalar::Timestamptz, Some(zone)) => format!("{days}, from midnight in {zone}"),
            _ => format!("{days}, from midnight"),
        })
    }

    /// Whether a call must give it.
    pub fn is_required(&self) -> bool {
        !self.optional && self.default.is_none()
    }

    fn allows(&self, value: &Value, zone: &TimeZone) -> bool {
        let same =
            |allowed: Value| allowed == *value || allowed.compare(value) == Some(Ordering::Equal);
        self.allowed.is_empty()
            || self
                .allowed
                .iter()
                .any(|text| self.parse(text, zone).is_ok_and(same))
    }

    fn left_out(&self, zone: &TimeZone) -> Result<Value, String> {
        match self.default.as_deref() {
            Some([item]) if !self.ty.array => self.accept(item, zone),
            Some(items) => items
                .iter()
                .map(|item| self.accept(item, zone))
                .collect::<Result<_, _>>()
                .map(Value::Array),
            None if self.optional => Ok(Value::Null),
            None => Err(format!("required, and expects {}", self.expected())),
        }
    }

    fn expected(&self) -> String {
        let item = match &self.allowed[..] {
            [] => self.ty.scalar.expected().to_owned(),
            allowed => format!("one of {}", list(allowed.iter())),
        };
        if self.ty.array {
            format!("an array, each item {item}")
        } else {
            item
        }
    }

    fn read_json(&self, json: &str, zone: &TimeZone) -> Result<Value, String> {
        let text = unquote(json)?;
        // Where "null" is itself a valid value, it is not taken for a null sent as a string.
        if json == "null" || (text == "null" && self.accept(&text, zone).is_err()) {
            return self.left_out(zone);
        }
        if !self.ty.array {
            return self.read_item(json, zone);
        }
        let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(&text) else {
            return Ok(Value::Array(vec![self.read_item(json, zone)?]));
        };
        if items.len() > MAX_ITEMS {
            return Err(format!(
                "has {} items, and the most is {MAX_ITEMS}",
                items.len()
            ));
        }
        let items = items.iter().map(|item| self.read_item(item.get(), zone));
        items.collect::<Result<_, _>>().map(Value::Array)
    }

    fn read_item(&self, json: &str, zone: &TimeZone) -> Result<Value, String> {
        let takes_json = matches!(self.ty.scalar, Scalar::Json | Scalar::Jsonb);
        let found = match json.bytes().next() {
            Some(b'n') => "null",
            Some(b'[') if !takes_json => "an array",
            Some(b'{') if !takes_json => "an object",
            _ => return self.accept(&unquote(json)?, zone),
        };
        let place = if self.ty.array { "holds" } else { "is" };
        Err(format!("{place} {found}, but expects {}", self.expected()))
    }
}

/// A JSON string's contents, or any other value as it was written.
fn unquote(json: &str) -> Result<Cow<'_, str>, String> {
    if !json.starts_with('"') {
        return Ok(json.into());
    }
    let text = serde_json::from_str::<String>(json);
    text.map(Cow::Owned)
        .map_err(|_| "is not valid Unicode".to_owned())
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a String>) -> String {
    let more = names.len().saturating_sub(LISTED);
    let shown: Vec<_> = names.take(LISTED).map(|name| format!("{name:?}")).collect();
    match more {
        0 => shown.join(", "),
        _ => format!("{} and {more} more", shown.join(", ")),
    }
}

/// An object's members as written. A map would hide a repeated name.
fn members(json: &str) -> Result<Vec<(String, &RawValue)>, String> {
    struct Members;

    impl<'de> Visitor<'de> for Members {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }

    const EXPECTED: &str = "the arguments must be a JSON object";
    match json.trim_ascii() {
        "" | "null" => Ok(Vec::new()),
        object if object.starts_with('{') => {
            let mut reader = serde_json::Deserializer::from_str(json);
            let members = reader.deserialize_map(Members);
            members
                .and_then(|members| reader.end().map(|()| members))
                .map_err(|error| format!("{EXPECTED}: {error}"))
        }
        _ => Err(EXPECTED.to_owned()),
    }
}
