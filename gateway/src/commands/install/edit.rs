//! Puts an entry into a config's text, and leaves the rest of the text as it was.

use anyhow::{Context, Result, anyhow, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstObjectProp, CstRootNode};

use super::client::Client;
use super::entry::Entry;

/// An earlier entry keeps the settings that are not given again, so none is loosened by omission.
pub(super) fn with_entry(text: &str, client: Client, name: &str, entry: &Entry) -> Result<String> {
    let json = text.trim_start_matches('\u{feff}');
    let byte_order_mark = &text[..text.len() - json.len()];
    let root = parse(json, client.allows_comments())?;
    let config = root
        .object_value_or_create()
        .context("it is not a JSON object")?;
    let server = object(&object(&config, client.servers_key())?, name)?;
    let has_arguments = server
        .array_value("args")
        .is_some_and(|arguments| !arguments.elements().is_empty());
    ensure!(
        !has_arguments && server.get("url").is_none(),
        "its server `{name}` has `args` or a `url` of its own; remove or rename that entry first"
    );
    if client.names_transport() {
        set(&server, "type", "stdio")?;
    }
    set(&server, "command", &entry.command)?;
    let env = object(&server, "env")?;
    for (name, value) in &entry.env {
        set(&env, name, value)?;
    }
    Ok(format!("{byte_order_mark}{root}"))
}

fn parse(json: &str, allows_comments: bool) -> Result<CstRootNode> {
    let options = ParseOptions {
        allow_comments: allows_comments,
        allow_trailing_commas: allows_comments,
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        allow_hexadecimal_numbers: false,
        allow_unary_plus_numbers: false,
        allow_bare_decimal_point_numbers: false,
        allow_non_finite_numbers: false,
        allow_extended_string_escapes: false,
    };
    // Only the place: the parser's message could quote a secret.
    CstRootNode::parse(json, &options).map_err(|error| {
        anyhow!(
            "it is not valid JSON at line {}, column {}",
            error.line_display(),
            error.column_display()
        )
    })
}

/// Of two with one name a client reads the last, and an edit would change the first.
fn property(parent: &CstObject, name: &str) -> Result<Option<CstObjectProp>> {
    let mut found = parent.properties().into_iter().filter(|property| {
        property
            .name()
            .is_some_and(|key| key.decoded_value().is_ok_and(|key| key == name))
    });
    let first = found.next();
    ensure!(found.next().is_none(), "it has `{name}` twice");
    Ok(first)
}

fn object(parent: &CstObject, name: &str) -> Result<CstObject> {
    property(parent, name)?
        .unwrap_or_else(|| parent.append(name, CstInputValue::Object(Vec::new())))
        .object_value()
        .with_context(|| format!("its `{name}` is not an object"))
}

fn set(parent: &CstObject, name: &str, value: &str) -> Result<()> {
    let value = CstInputValue::String(value.to_owned());
    match property(parent, name)? {
        Some(property) => property.set_value(value),
        None => drop(parent.append(name, value)),
    }
    Ok(())
}
