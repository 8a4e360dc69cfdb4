//! `@param NAME TYPE [optional | default LITERAL] [in (…)] [between A and B][: description]`

use tallygate_spec::{Param, ParamType, PgType, Scalar};

use super::tags::Tag;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::policy::Catalog;
use crate::syntax::parse;

const FORM: &str = "write `@param NAME TYPE [optional | default LITERAL] [in (…)] [between A and B][: description]`";

/// Each type by the name that a cast gives it.
pub const SCALARS: &[(&str, Scalar)] = &[
    ("bool", Scalar::Bool),
    ("int2", Scalar::Int2),
    ("int4", Scalar::Int4),
    ("int8", Scalar::Int8),
    ("float4", Scalar::Float4),
    ("float8", Scalar::Float8),
    ("numeric", Scalar::Numeric),
    ("text", Scalar::Text),
    ("varchar", Scalar::Text),
    ("bpchar", Scalar::Text),
    ("date", Scalar::Date),
    ("time", Scalar::Time),
    ("timestamp", Scalar::Timestamp),
    ("timestamptz", Scalar::Timestamptz),
    ("interval", Scalar::Interval),
    ("uuid", Scalar::Uuid),
    ("json", Scalar::Json),
    ("jsonb", Scalar::Jsonb),
    ("inet", Scalar::Inet),
    ("cidr", Scalar::Cidr),
];

/// The type that a parameter has in the SQL.
pub fn pg_type(ty: &ParamType) -> PgType {
    let name = match &ty.scalar {
        Scalar::Named(name) => &name.0,
        scalar => SCALARS
            .iter()
            .find(|(_, known)| known == scalar)
            .map_or("text", |(name, _)| name),
    };
    PgType(format!("{name}{}", if ty.array { "[]" } else { "" }))
}

pub fn parse(tag: &Tag, catalog: &Catalog) -> Result<Param> {
    let wrong = |message: String| Refusal::new(Code::Parameter, tag.span, message).help(FORM);
    let mut words = Words(&tag.text);
    words.eat(":");
    let name = words.bare().unwrap_or_default();
    if !super::is_portable_name(name) {
        return Err(wrong(format!("`{name}` cannot name a parameter")).help(super::NAME_RULE));
    }
    let written = words.type_name();
    let ty = param_type(written, catalog).ok_or_else(|| {
        wrong(format!("`{name}` needs a type that a parameter can have, before any colon")).help(
            "choose from text, integer, bigint, numeric, float8, boolean, date, timestamp, timestamptz, time, interval, \
             uuid, jsonb, inet, citext and the enums of listed tables, with `[]` for an array",
        )
    })?;
    let mut param = Param {
        name: name.to_owned(),
        field: String::new(),
        description: String::new(),
        ty,
        optional: false,
        default: None,
        allowed: Vec::new(),
        between: None,
        boundaries: Vec::new(),
        chosen_boundaries: Vec::new(),
    };
    while !words.is_done() {
        if words.eat(":") {
            param.description = std::mem::take(&mut words.0).trim().to_owned();
        } else {
            let rest = words.0.trim();
            clause(&mut words, &mut param)
                .ok_or_else(|| wrong(format!("`{rest}` is not understood here")))?;
        }
    }
    check(&mut param, catalog).map_err(|cause| wrong(format!("`{name}`: {cause}")))?;
    Ok(param)
}

fn param_type(written: &str, catalog: &Catalog) -> Option<ParamType> {
    let ty = parse::type_name(written)?;
    let own = SCALARS
        .iter()
        .find(|(name, _)| ty.schema.is_none() && *name == ty.name);
    let scalar = own
        .map(|(_, scalar)| scalar.clone())
        .or_else(|| catalog.named_type(&ty).map(Scalar::Named))?;
    Some(ParamType {
        scalar,
        array: ty.array,
    })
}

fn clause(words: &mut Words, param: &mut Param) -> Option<()> {
    match &*words.bare()?.to_lowercase() {
        "optional" if param.is_required() => param.optional = true,
        "default" if param.is_required() && words.eat_word("null") => param.optional = true,
        "default" if param.is_required() => {
            param.default = Some(if param.ty.array {
                words.array()?
            } else {
                vec![words.literal()?]
            })
        }
        "in" if param.allowed.is_empty() && words.eat("(") => {
            param.allowed = words.list(")").filter(|list| !list.is_empty())?
        }
        "between" if param.between.is_none() => {
            let low = words.literal()?;
            words.eat_word("and").then_some(())?;
            param.between = Some((low, words.literal()?));
        }
        _ => return None,
    }
    Some(())
}

/// The default is checked later, once the dates' boundaries are known.
fn check(param: &mut Param, catalog: &Catalog) -> Result<(), String> {
    let zone = &catalog.policy.time_zone;
    if let Some((low, high)) = &param.between {
        match param.parse(low, zone)?.compare(&param.parse(high, zone)?) {
            Some(order) if order.is_le() => {}
            Some(_) => return Err(format!("nothing lies between {low} and {high}")),
            None => return Err("only numbers, dates and times have a `between`".to_owned()),
        }
    }
    let listed = std::mem::take(&mut param.allowed);
    if let Scalar::Named(name) = &param.ty.scalar {
        param.allowed = catalog.schema.enums.get(name).cloned().unwrap_or_default();
    }
    listed
        .iter()
        .try_for_each(|value| param.accept(value, zone).map(drop))?;
    if !listed.is_empty() {
        param.allowed = listed;
    }
    Ok(())
}

/// What is left of the tag's text.
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn is_done(&self) -> bool {
        self.0.trim().is_empty()
    }

    fn eat(&mut self, mark: &str) -> bool {
        self.0
            .trim_start()
            .strip_prefix(mark)
            .map(|rest| self.0 = rest)
            .is_some()
    }

    fn eat_word(&mut self, word: &str) -> bool {
        let mut ahead = Words(self.0);
        let found = ahead
            .bare()
            .is_some_and(|next| next.eq_ignore_ascii_case(word));
        if found {
            self.0 = ahead.0;
        }
        found
    }

    fn bare(&mut self) -> Option<&'a str> {
        let text = self.0.trim_start();
        let (word, rest) = text.split_at(
            text.find(|c: char| c.is_whitespace() || ":,()[]{}'\"".contains(c))
                .unwrap_or(text.len()),
        );
        self.0 = rest;
        Some(word).filter(|word| !word.is_empty())
    }

    /// Everything up to the first clause, since a type can have several words.
    fn type_name(&mut self) -> &'a str {
        let all = self.0;
        loop {
            let mut ahead = Words(self.0);
            let is_clause = ["optional", "default", "in", "between"]
                .iter()
                .any(|word| ahead.eat_word(word));
            if is_clause || self.is_done() || ahead.eat(":") {
                return all[..all.len() - self.0.len()].trim();
            }
            if self.bare().is_none() {
                self.0 = &self.0[1..];
            }
        }
    }

    fn literal(&mut self) -> Option<String> {
        let Some(quote) = ["'", "\""].into_iter().find(|quote| self.eat(quote)) else {
            return self.bare().map(str::to_owned);
        };
        let mut value = String::new();
        loop {
            let (part, rest) = self.0.split_once(quote)?;
            value.push_str(part);
            self.0 = rest.strip_prefix(quote).unwrap_or(rest);
            if !rest.starts_with(quote) {
                return Some(value);
            }
            value.push_str(quote);
        }
    }

    fn list(&mut self, close: &str) -> Option<Vec<String>> {
        let mut values = Vec::new();
        while !self.eat(close) {
            (values.is_empty() || self.eat(",")).then_some(())?;
            values.push(self.literal()?);
        }
        Some(values)
    }

    /// `ARRAY['a', 'b']`, `['a', 'b']`, `('a', 'b')`, `'{a,b}'`, or one value.
    fn array(&mut self) -> Option<Vec<String>> {
        self.eat_word("array");
        if let Some((_, close)) = [("[", "]"), ("(", ")"), ("{", "}")]
            .into_iter()
            .find(|(open, _)| self.eat(open))
        {
            return self.list(close);
        }
        let value = self.literal()?;
        let Some(inside) = value
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        else {
            return Some(vec![value]);
        };
        // PostgreSQL's own quoting inside the braces is left to the other forms.
        let items = inside
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty());
        (!inside.contains(['"', '\\', '{'])).then(|| items.map(str::to_owned).collect())
    }
}
