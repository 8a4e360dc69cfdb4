//! Suggests a policy from a database's catalog. It reads no row and no statistic.

use anyhow::Result;
use sqlx::PgConnection;
use tallygate::db::catalog;
use tallygate::spec::{Schema, Table, TableColumn, TableName};

use super::ownership::{self, Link, Owner, plain, sole_key};

const HEADER: &str = "\
## What queries may read. A table does not exist for them until you uncomment its block.
## Each block is a guess from names, types and keys, so read it first:
##   entity      the column that says whose row this is; only aggregates may leave
##   dimensions  what arguments may filter on; which values occur is no secret
##   hidden      columns that no query may name
## For reference data, whose rows may leave, write `public = true` in place of `entity`.
##
## Each private table must also say whether its figures are exact. That is not guessed, so its block
## holds both choices. A list is between the two: with `exact = [\"status\"]`, counts by status are
## exact, and a figure that reads any other column is approximate. Approximate figures may need:
##   bounds           the least and the most that a value counts for: `bounds = { total = [0, 900] }`
##   rows_per_entity  how many of one entity's rows count in full in a group: `rows_per_entity = 6`

## Every reported group holds at least this many entities.
min_group_size = 5
";

/// What a private table can say of its figures, and what each choice gives up.
pub const CHOICES: [&str; 2] = [
    "exact = true    # psql's figures, but subtracting two answers can give one entity's value",
    "exact = false   # subtracting gives nobody's value, but every figure has noise",
];

/// Found anywhere in a name.
const SECRETS: [&str; 19] = [
    "accesskey",
    "address",
    "apikey",
    "birth",
    "cardnumber",
    "credential",
    "creditcard",
    "email",
    "nationalid",
    "passport",
    "passw",
    "phone",
    "privatekey",
    "recovery",
    "secret",
    "socialsecurity",
    "taxid",
    "token",
    "totp",
];
/// Too short to look for inside other words.
const SECRET_WORDS: [&str; 9] = [
    "card", "cvv", "dob", "hash", "iban", "pin", "pwd", "salt", "ssn",
];
const CATEGORIES: [&str; 18] = [
    "brand",
    "category",
    "channel",
    "country",
    "currency",
    "department",
    "flag",
    "kind",
    "method",
    "mode",
    "plan",
    "priority",
    "region",
    "segment",
    "state",
    "status",
    "tier",
    "type",
];

const FOREIGN_KEYS: &str = "
    SELECT n.nspname::text, c.relname::text, a.attname::text,
        tn.nspname::text, t.relname::text, ta.attname::text
    FROM pg_catalog.pg_constraint k
    JOIN pg_catalog.pg_class c ON c.oid = k.conrelid
    JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND ARRAY[a.attnum] = k.conkey
    JOIN pg_catalog.pg_class t ON t.oid = k.confrelid AND NOT t.relispartition
    JOIN pg_catalog.pg_namespace tn ON tn.oid = t.relnamespace
    JOIN pg_catalog.pg_attribute ta ON ta.attrelid = t.oid AND ARRAY[ta.attnum] = k.confkey
    WHERE k.contype = 'f'
    ORDER BY n.nspname, c.relname, NOT a.attnotnull, a.attnum";
/// Queries read these through their parent.
const PARTITIONS: &str = "
    SELECT n.nspname::text, c.relname::text
    FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relispartition";

pub async fn suggest(connection: &mut PgConnection) -> Result<String> {
    let name = |schema, name| TableName { schema, name };
    let partitions = sqlx::query_as(PARTITIONS)
        .fetch_all(&mut *connection)
        .await?;
    let partitions: Vec<_> = partitions.into_iter().map(|(a, b)| name(a, b)).collect();
    let mut names = catalog::relations(connection).await?;
    names.retain(|name| !partitions.contains(name));
    let schema = catalog::schema(connection, &names).await?;
    let links = sqlx::query_as(FOREIGN_KEYS).fetch_all(connection).await?;
    let links = links.into_iter().map(|(a, b, column, c, d, key)| Link {
        from: name(a, b),
        column,
        to: name(c, d),
        key,
    });
    let owners = ownership::owners(&schema.tables, links.collect());

    let mut text = HEADER.to_owned();
    for table in &schema.tables {
        text.push('\n');
        for line in block(&schema, table, owners.get(&table.name)) {
            text += &format!("# {line}\n");
        }
    }
    Ok(text)
}

fn block(schema: &Schema, table: &Table, owner: Option<&Owner>) -> Vec<String> {
    let key = policy_name(&table.name);
    let names = || table.columns.iter().map(|column| &column.name);
    let fallback = (sole_key(table).into_iter())
        .chain(names().filter(|name| plain(name)))
        .min_by_key(|name| is_secret(name));
    let nameable = !key.contains(['*', '?']) && !table.name.schema.contains('.');
    let (column, entity) = match (owner, fallback) {
        (Some(Owner::Column(column)), _) if nameable => (column, quoted(column)),
        (Some(Owner::Arrow(link)), _) if nameable => {
            let to = policy_name(&link.to);
            let arrow = quoted(&format!("{} -> {to}({})", link.column, link.key));
            (
                &link.column,
                format!("{arrow}   # needs the block of {} too", quoted(&to)),
            )
        }
        (None, Some(column)) if nameable => {
            let note = "no owner found: name one, or write `public = true`";
            (column, format!("{}   # {note}", quoted(column)))
        }
        _ => {
            return vec![format!(
                "# {} cannot be named here; list a view of it.",
                quoted(&key)
            )];
        }
    };
    let bare = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut lines = vec![
        format!("[tables.{}]", if bare { key } else { quoted(&key) }),
        format!("entity = {entity}"),
    ];
    let others = || table.columns.iter().filter(|it| it.name != *column);
    let dimensions = others()
        .filter(|it| plain(&it.name) && !is_secret(&it.name) && Some(&it.name) != sole_key(table))
        .filter(|it| is_dimension(schema, it))
        .map(|it| it.name.clone());
    let hidden = others()
        .map(|it| it.name.clone())
        .filter(|it| is_secret(it));
    for (setting, values) in [
        ("dimensions", Vec::from_iter(dimensions)),
        ("hidden", Vec::from_iter(hidden)),
    ] {
        if !values.is_empty() {
            let values: Vec<_> = values.iter().map(|value| quoted(value)).collect();
            lines.push(format!("{setting} = [{}]", values.join(", ")));
        }
    }
    // These stay comments when the block is uncommented, so that nobody chooses by accident.
    lines.push("# Uncomment one of these:".to_owned());
    lines.extend(CHOICES.map(|choice| format!("# {choice}")));
    lines
}

fn is_dimension(schema: &Schema, column: &TableColumn) -> bool {
    let name = column.name.to_lowercase();
    match column.ty.0.as_str() {
        "bool" | "date" | "timestamp" | "timestamptz" => true,
        "text" | "varchar" | "bpchar" => CATEGORIES.iter().any(|word| name.ends_with(word)),
        _ => schema.enums.contains_key(&column.ty),
    }
}

fn is_secret(column: &str) -> bool {
    let name = heck::AsSnakeCase(column).to_string();
    let words: Vec<_> = name.split(|c: char| !c.is_alphanumeric()).collect();
    SECRETS.iter().any(|secret| words.concat().contains(secret))
        || words.iter().any(|word| SECRET_WORDS.contains(word))
}

fn policy_name(table: &TableName) -> String {
    match table.schema == "public" && !table.name.contains('.') {
        true => table.name.clone(),
        false => table.to_string(),
    }
}

/// Always on one line, so that no name can end the comment that it stands in.
fn quoted(text: &str) -> String {
    toml_writer::ToTomlValue::to_toml_value(&toml_writer::TomlStringBuilder::new(text).as_basic())
}

#[test]
fn a_secret_is_found_however_its_words_are_joined() {
    for name in ["user_ssn", "userSSN", "CardCvv", "patient DOB", "E-Mail"] {
        assert!(is_secret(name), "{name}");
    }
    for name in ["shipping", "discardedAt", "Spin"] {
        assert!(!is_secret(name), "{name}");
    }
}
