//! A tool's input and output as JSON Schema.
//!
//! Input schemas keep to what every client and model provider takes: a flat object, one `type` a
//! property, and no `$ref`, `anyOf` or `format`. What those keywords cannot say goes in words.

use jiff::tz::TimeZone;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Map, Number, Value, json};
use tallygate_spec::{Param, Scalar, Tool};

/// A type's `JsonSchema::json_schema`.
pub type SchemaOf = fn(&mut SchemaGenerator) -> Schema;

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

pub(crate) fn output(tool: &Tool, row: SchemaOf) -> Map<String, Value> {
    let row = row(&mut SchemaGenerator::default()).to_value();
    let properties = [
        ("rows", json!({ "type": "array", "items": row })),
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
        let figures = combined.map(|own| {
            (
                (own.name.clone(), row["properties"][&own.name].clone()),
                &*own.name,
            )
        });
        let (properties, required) = figures.unzip();
        (
            "small_groups_combined",
            described(object(properties, required).into(), "", words),
        )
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

/// A tool's `Row`, from the name, the author's description and the type of each column. Any column
/// may be null: through an outer join, an empty aggregate or a guard.
pub fn row(generator: &mut SchemaGenerator, columns: &[(&str, &str, SchemaOf)]) -> Schema {
    let mut properties = Map::new();
    for (name, description, schema_of) in columns {
        let schema = schema_of(generator);
        let words = schema.get("description").and_then(Value::as_str);
        let cell = described(
            nullable(forms(&schema)),
            description,
            words.unwrap_or_default(),
        );
        properties.insert((*name).to_owned(), cell);
    }
    object(properties, columns.iter().map(|(name, ..)| *name).collect()).into()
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

/// An object whose `members` are all there, and each of the same schema.
pub(super) fn record(members: &[&str], each: &Value, words: &str) -> Schema {
    let properties = members.iter().map(|name| ((*name).into(), each.clone()));
    let mut schema = object(properties.collect(), members.to_vec());
    schema.insert("description".to_owned(), words.into());
    schema.into()
}

/// A type's schema as alternatives with one `type` each, and with nothing that a client may refuse.
pub(super) fn forms(schema: &Schema) -> Vec<Value> {
    let form = |ty: &Value| {
        let parts = ["items", "properties", "required"].into_iter();
        let parts = parts.filter_map(|key| Some((key, schema.get(key)?.clone())));
        Value::from_iter([("type", ty.clone())].into_iter().chain(parts))
    };
    match schema.get("type") {
        Some(Value::Array(types)) => types.iter().map(form).collect(),
        ty => ty.into_iter().map(form).collect(),
    }
}

pub(super) fn nullable(mut forms: Vec<Value>) -> Value {
    forms.push(json!({ "type": "null" }));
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
