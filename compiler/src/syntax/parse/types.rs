//! The many spellings of a type, to the one that `pg_type` has.

use sqlparser::ast::{ArrayElemTypeDef, DataType, ObjectNamePart};

use crate::syntax::tree::TypeName;

pub fn lower(ty: &DataType) -> TypeName {
    match ty {
        DataType::Array(
            ArrayElemTypeDef::SquareBracket(element, _) | ArrayElemTypeDef::Qualified(element, _),
        ) => TypeName {
            array: true,
            ..lower(element)
        },
        DataType::Custom(path, modifiers) => {
            let mut parts: Vec<_> = path
                .0
                .iter()
                .filter_map(ObjectNamePart::as_ident)
                .map(super::fold)
                .collect();
            let name = parts.pop().unwrap_or_default();
            let schema = (!parts.is_empty()).then(|| parts.join("."));
            let modifier = if modifiers.is_empty() {
                String::new()
            } else {
                format!(
                    "({})",
                    modifiers
                        .iter()
                        .map(ToString::to_string)
                        .collect::<Vec<_>>()
                        .join(",")
                )
            };
            TypeName {
                schema,
                name,
                modifier,
                array: false,
            }
        }
        _ => keywords(&ty.to_string().to_ascii_lowercase()),
    }
}

fn keywords(written: &str) -> TypeName {
    if let Some(fields) = written.strip_prefix("interval") {
        return TypeName {
            name: "interval".to_owned(),
            modifier: fields.to_owned(),
            ..TypeName::default()
        };
    }
    let (words, mut modifier) = match (written.find('('), written.find(')')) {
        (Some(open), Some(close)) if open < close => (
            format!("{}{}", &written[..open], &written[close + 1..]),
            written[open..=close].replace(' ', ""),
        ),
        _ => (written.to_owned(), String::new()),
    };
    let name = match words.as_str() {
        "smallint" => "int2",
        "int" | "integer" => "int4",
        "bigint" => "int8",
        "real" => "float4",
        "double precision" => "float8",
        "float" => {
            let bits = std::mem::take(&mut modifier)
                .trim_matches(['(', ')'])
                .parse()
                .unwrap_or(53);
            if bits <= 24 { "float4" } else { "float8" }
        }
        "decimal" | "dec" => "numeric",
        "boolean" => "bool",
        "char" | "character" => {
            if modifier.is_empty() {
                modifier.push_str("(1)");
            }
            "bpchar"
        }
        "character varying" | "char varying" => "varchar",
        "bit varying" => "varbit",
        "timestamp without time zone" => "timestamp",
        "timestamp with time zone" => "timestamptz",
        "time without time zone" => "time",
        "time with time zone" => "timetz",
        other => other,
    };
    TypeName {
        name: name.to_owned(),
        modifier,
        ..TypeName::default()
    }
}
