//! Arrays, from PostgreSQL's text to nested lists.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::{Field, Reading};
use crate::result::schema::{forms, nullable};
use crate::result::{Cell, Malformed};

/// An array of any number of dimensions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Array<T>(pub Vec<Item<T>>);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Item<T> {
    Null,
    Value(T),
    /// The next dimension.
    Nested(Array<T>),
}

impl<T: Field> Field for Array<T> {
    fn from_cell(cell: Cell, _: Cell, reading: &Reading) -> Result<Self, Malformed> {
        let text = cell.text()?;
        let value = |text| T::from_cell(Cell::Text(text), Cell::Null, reading).map(Item::Value);
        // Bounds, as in `[0:1]={7,8}`, have no place in JSON.
        let mut rest = &text[text.find('{').ok_or(Malformed)?..];
        let mut open: Vec<Vec<Item<T>>> = Vec::new();
        loop {
            let (item, length) = match *rest.as_bytes().first().ok_or(Malformed)? {
                b'{' => {
                    open.push(Vec::new());
                    (None, 1)
                }
                b'}' => match Self(open.pop().ok_or(Malformed)?) {
                    whole if open.is_empty() => {
                        return (rest == "}").then_some(whole).ok_or(Malformed);
                    }
                    inner => (Some(Item::Nested(inner)), 1),
                },
                b'"' => {
                    let (text, length) = quoted(rest).ok_or(Malformed)?;
                    (Some(value(text)?), length)
                }
                byte if byte == reading.delimiter => (None, 1),
                _ => {
                    let length = rest
                        .find([char::from(reading.delimiter), '}'])
                        .ok_or(Malformed)?;
                    match &rest[..length] {
                        "NULL" => (Some(Item::Null), length),
                        text => (Some(value(text.to_owned())?), length),
                    }
                }
            };
            open.last_mut().ok_or(Malformed)?.extend(item);
            rest = &rest[length..];
        }
    }

    fn from_json(json: &RawValue) -> serde_json::Result<Self> {
        let item = |json: Option<&RawValue>| match json {
            None => Ok(Item::Null),
            Some(json) => (T::from_json(json).map(Item::Value))
                .or_else(|_| Self::from_json(json).map(Item::Nested)),
        };
        let items: Vec<_> = serde_json::from_str(json.get())?;
        items
            .into_iter()
            .map(item)
            .collect::<Result<_, _>>()
            .map(Self)
    }
}

impl<T: JsonSchema> JsonSchema for Array<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("ArrayOf{}", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (element, nested) = (T::json_schema(generator), json!({ "type": "array" }));
        let mut items = forms(&element);
        items.retain(|form| *form != nested);
        items.push(nested);
        let mut schema = json_schema!({ "type": "array", "items": nullable(items) });
        if let Some(words) = element.get("description") {
            schema.insert("description".to_owned(), words.clone());
        }
        schema
    }
}

/// The quoted element that `text` starts with, and how many bytes it takes there.
fn quoted(text: &str) -> Option<(String, usize)> {
    let mut value = String::new();
    let mut characters = text.char_indices().skip(1);
    loop {
        match characters.next()? {
            (index, '"') => return Some((value, index + 1)),
            (_, '\\') => value.push(characters.next()?.1),
            (_, character) => value.push(character),
        }
    }
}
