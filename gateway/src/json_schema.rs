//! A tool's input and output as JSON Schema.
//!
//! Input schemas keep to what every client and model provider takes: a flat object, one `type` a
//! property, and no `$ref`, `anyOf` or `format`. What those keywords cannot say goes in words.

use jiff::tz::TimeZone;
use serde_json::{Map, Number, Value, json};
use tallygate_spec::{Accuracy, Column, Mask, Param, Scalar, Tool};

use crate::result::Kind;

pub fn input(tool: &Tool, zone: &TimeZone) -> Map<String, Value> {
    let properties = tool
        .params
        .iter()
        .map(|param| (param.name.clone(), argument(param, zone)));
    let required = tool.params.iter().filter(|param| param.is_required());
    object(
        properties.collect(),
        required.map(|param| &*param.name).collect(),
    )
}

pub(crate) fn output(tool: &Tool) -> Map<String, Value> {
    let properties = [
        (
            "rows",
            json!({ "type": "array", "items": row(tool.columns.iter()) }),
        ),
        (
            "truncated",
            json!({ "type": "boolean", "description": "Rows were cut at the size limit." }),
        ),
        (
            "withheld",
            json!({ "type": "boolean", "description": "Rows or values were left out for privacy." }),
        ),
        (
            "blanked",
            json!({
                "type": "array",
                "items": { "type": "string" },
                "description": "The columns in which a null may stand for a withheld value.",
            }),
        ),
        (
            "note",
            json!({ "type": "string", "description": "What is approximate or missing, and what to ask instead." }),
        ),
    ];
    let when = json!({ "type": "string", "description": "When these figures were computed. They may have changed since." });
    let combined = tool.columns.iter().filter(|column| column.combined);
    let combined = combined.clone().next().map(|_| {
        let words = "The groups that are too small to list, taken together.";
        ("small_groups_combined", described(row(combined), "", words))
    });
    object(
        properties
            .into_iter()
            .chain(combined)
            .chain(tool.cache_ms.map(|_| ("computed_at", when)))
            .map(|(name, schema)| (name.to_owned(), schema))
            .collect(),
        vec!["rows", "truncated", "withheld"],
    )
}

fn row<'a>(columns: impl Iterator<Item = &'a Column>) -> Value {
    let (properties, required) = columns
        .map(|column| ((column.name.clone(), cell(column)), &*column.name))
        .unzip();
    object(properties, required).into()
}

fn object(properties: Map<String, Value>, required: Vec<&str>) -> Map<String, Value> {
    let mut schema = Map::from_iter([
        ("type".to_owned(), "object".into()),
        ("properties".to_owned(), properties.into()),
    ]);
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    schema
}

fn argument(param: &Param, zone: &TimeZone) -> Value {
    let scalar = &param.ty.scalar;
    let ty = match scalar {
        Scalar::Bool => "boolean",
        Scalar::Int2 | Scalar::Int4 | Scalar::Int8 => "integer",
        Scalar::Float4 | Scalar::Float8 | Scalar::Numeric => "number",
        _ => "string",
    };
    let literal = |text: &String| match param.parse(text, zone).map(|value| value.to_string()) {
        Ok(value) if ty == "boolean" => Value::from(value == "true"),
        Ok(value) if ty != "string" => {
            let number = value
                .parse()
                .ok()
                .or_else(|| Number::from_f64(value.parse().ok()?));
            number.map_or(value.into(), Value::Number)
        }
        _ => Value::from(text.as_str()),
    };

    let mut schema = json!({ "type": ty });
    let mut words = Vec::new();
    if ty == "string" && !matches!(scalar, Scalar::Text | Scalar::Named(_)) {
        words.push(format!("Takes {}.", scalar.expected()));
    }
    if let (Scalar::Timestamptz, Some(zone)) = (scalar, zone.iana_name()) {
        words.push(format!("Without an offset it is in {zone}."));
    }
    if !param.allowed.is_empty() {
        schema["enum"] = param.allowed.iter().map(literal).collect();
    }
    match &param.between {
        Some((low, high)) if ty == "string" => words.push(format!("From {low} to {high}.")),
        Some((low, high)) => (schema["minimum"], schema["maximum"]) = (literal(low), literal(high)),
        None => {}
    }
    words.extend(
        param
            .boundary_rule(zone)
            .map(|rule| format!("Must be {rule}.")),
    );
    if param.ty.array {
        schema = json!({ "type": "array", "items": schema });
    }
    match param.default.as_deref() {
        Some([item]) if !param.ty.array => schema["default"] = literal(item),
        Some(items) => schema["default"] = items.iter().map(literal).collect(),
        None => {}
    }
    described(schema, &param.description, &words.join(" "))
}

/// Any column may be null: through an outer join, an empty aggregate or a guard.
fn cell(column: &Column) -> Value {
    let kind = if column.mask.is_some() {
        Kind::Text
    } else {
        Kind::of(&column.ty)
    };
    let (types, mut words): (&[&str], _) = match kind {
        Kind::Bool => (&["boolean"], ""),
        Kind::Integer => (&["integer"], ""),
        Kind::BigInteger => (&["integer", "string"], ""),
        Kind::Float => (&["number", "string"], ""),
        Kind::Numeric => (&["string"], "Exact decimal digits."),
        Kind::Json => (&["object", "array", "string", "number", "boolean"], ""),
        Kind::Date | Kind::TimeWithOffset | Kind::Interval => (&["string"], "ISO 8601."),
        Kind::Text => (&["string"], ""),
    };
    match column.mask {
        Some(Mask::Hash) => words = "Masked: equal values have equal hashes.",
        Some(_) => words = "Masked.",
        None => {}
    }
    let mut forms: Vec<_> = types.iter().map(of_type).collect();
    if column.ty.is_array() && column.mask.is_none() {
        // An item is itself an array when there are several dimensions.
        let items = types.iter().filter(|ty| **ty != "array").chain(&["array"]);
        forms = vec![json!({ "type": "array", "items": nullable(items.map(of_type).collect()) })];
    }
    match column.accuracy {
        Accuracy::Exact => {}
        Accuracy::Margin => {
            let number = json!({ "anyOf": forms });
            forms = vec![approximate(&["about", "margin"], &number)];
            words = "Approximate: `about` is off by at most `margin`.";
        }
        Accuracy::Derived => {
            // A value of a JSON type can be JSON's null.
            forms = vec![approximate(&["about"], &nullable(forms))];
            words = "Approximate: computed from figures that have noise.";
        }
    }
    described(nullable(forms), &column.description, words)
}

fn approximate(members: &[&str], each: &Value) -> Value {
    let properties = members.iter().map(|name| ((*name).into(), each.clone()));
    object(properties.collect(), members.to_vec()).into()
}

fn of_type(name: &&str) -> Value {
    json!({ "type": name })
}

fn nullable(mut forms: Vec<Value>) -> Value {
    forms.push(of_type(&"null"));
    json!({ "anyOf": forms })
}

fn described(mut schema: Value, authors: &str, ours: &str) -> Value {
    let description = format!("{authors} {ours}");
    if !description.trim().is_empty() {
        schema["description"] = description.trim().into();
    }
    schema
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema(scalar: &str, array: bool, rest: Value) -> Value {
        let mut param = json!({
            "name": "x", "field": "x", "description": "", "ty": { "scalar": scalar, "array": array },
            "optional": false, "allowed": [], "boundaries": [], "chosen_boundaries": [],
        });
        param
            .as_object_mut()
            .unwrap()
            .extend(rest.as_object().unwrap().clone());
        argument(&serde_json::from_value(param).unwrap(), &TimeZone::UTC)
    }

    #[test]
    fn an_argument_shows_its_default_bounds_values_and_grain() {
        assert_eq!(
            schema(
                "numeric",
                false,
                json!({ "default": [".5"], "between": ["0", "100"] })
            ),
            json!({ "type": "number", "default": 0.5, "minimum": 0, "maximum": 100 })
        );
        assert_eq!(
            schema(
                "text",
                true,
                json!({ "default": ["1"], "allowed": ["1", "b"] })
            ),
            json!({ "type": "array", "items": { "type": "string", "enum": ["1", "b"] }, "default": ["1"] })
        );
        let monthly = json!({ "description": "From.", "boundaries": [{ "grain": "month", "edge": "first_day" }] });
        assert_eq!(
            schema("date", false, monthly)["description"],
            "From. Takes a date as YYYY-MM-DD. Must be the first day of a month."
        );
        let chosen = json!({ "chosen_boundaries": [["grain", "first_or_last_day"]] });
        assert_eq!(
            schema("date", false, chosen)["description"],
            "Takes a date as YYYY-MM-DD. Must be the first or last day of the period that `grain` names."
        );
    }
}
