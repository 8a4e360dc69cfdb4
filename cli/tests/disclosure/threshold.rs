//! Exactly k entities pass, and k − 1 do not.

use libtest_mimic::Trial;

use crate::world::World;

/// Each type of entity, and the `n`th of its values.
const ENTITIES: [(&str, &str); 12] = [
    ("int2", "n"),
    ("int4", "n"),
    ("int8", "n::int8 << 32"),
    ("numeric", "n / 4.0"),
    ("text", "'e' || n"),
    ("varchar", "'e' || n"),
    ("bpchar", "'e' || n"),
    ("uuid", "md5(n::text)"),
    ("bytea", "int4send(n)"),
    // PostgreSQL has no hash function for these.
    ("money", "n"),
    ("varbit", "n::bit(8)"),
    ("ltree", "'top.e' || n"),
];

/// A query's title, the query, and its outcome when the subset `{part}` is one entity short.
/// Exact figures may be subtracted, so a small remainder or a small cell withholds nothing.
const QUERIES: [(&str, &str, &str); 8] = [
    (
        "A group",
        "SELECT part, count(*) FROM {table} WHERE part IN ('rest', '{part}') GROUP BY 1",
        "withheld group",
    ),
    (
        "A lone total",
        "SELECT sum(one) FROM {table} WHERE part = '{part}'",
        "withheld group",
    ),
    (
        "The rows of a figure",
        "SELECT bool_or(one = 1) FILTER (WHERE part = '{part}') FROM {table}",
        "withheld figure",
    ),
    (
        "The values other than zero",
        "SELECT sum(one * (part = '{part}')::int) FROM {table}",
        "withheld figure",
    ),
    (
        "A remainder",
        "SELECT sum(one), sum(one) FILTER (WHERE part <> '{part}') AS most FROM {table}",
        "whole",
    ),
    (
        "A cell",
        "-- @param p text[] default ['rest', '{part}']\nSELECT sum(one) FROM {table} WHERE part = ANY(:p)",
        "whole",
    ),
    (
        "A group under ROLLUP",
        "SELECT part, sum(one) FROM {table} WHERE part IN ('rest', '{part}') GROUP BY ROLLUP (1)",
        "withheld group",
    ),
    (
        "A group beside a total",
        "WITH t AS (SELECT * FROM {table} WHERE part IN ('rest', '{part}'))
         SELECT part, sum(one), (SELECT sum(one) FROM t) AS total FROM t GROUP BY 1",
        "withheld group",
    ),
];

/// A table's name, its policy, and the entity column of its row for the `n`th of `size` entities.
fn tables() -> Vec<(String, &'static str, String)> {
    const ENTITY: &str = r#"entity = "who""#;
    let typed =
        ENTITIES.map(|(ty, value)| (format!("of_{ty}"), ENTITY, format!("({value})::{ty}")));
    let others = [
        ("with_null", ENTITY, "nullif(n, 1)"),
        // These set one bit of the cheap bound, so only the exact count can pass them.
        ("colliding", ENTITY, "(SELECT ids[n] FROM collisions)"),
        (
            "colliding_with_null",
            ENTITY,
            "(SELECT ids[n - 1] FROM collisions)",
        ),
        (
            "by_arrow",
            r#"entity = "who -> owners(id)""#,
            "2 * n + copy",
        ),
        ("by_weight", r#"weight = "who""#, "copy"),
    ];
    let others = others.map(|(name, policy, who)| (name.to_owned(), policy, who.to_owned()));
    typed.into_iter().chain(others).collect()
}

fn passes_at(k: u32) -> Vec<Trial> {
    let mut schema = format!(
        "CREATE EXTENSION ltree;
         CREATE VIEW people AS SELECT part, n, copy
         FROM (VALUES ('enough', {k}), ('short', {k} - 1), ('rest', {k} + 9)) parts (part, size),
             generate_series(1, size) n, generate_series(0, 1) copy;
         CREATE TABLE collisions AS SELECT array_agg(i) AS ids FROM generate_series(1, 9999) i WHERE hashint4(i) & 63 = 63;
         CREATE TABLE owners AS SELECT DISTINCT 2 * n + copy AS id, n FROM people;"
    );
    let mut policy =
        format!("min_group_size = {k}\n[tables]\nowners = {{ entity = \"n\", exact = true }}\n");
    let mut cases = String::new();
    for (table, owner, who) in tables() {
        schema +=
            &format!("CREATE TABLE {table} AS SELECT {who} AS who, part, 1 AS one FROM people;");
        policy += &format!("{table} = {{ {owner}, exact = true, dimensions = [\"part\"] }}\n");
        for (title, query, if_short) in QUERIES {
            for (part, outcome) in [("enough", "whole"), ("short", if_short)] {
                let query = query.replace("{table}", &table).replace("{part}", part);
                cases += &format!("--# {title}, {part} in {table}\n--= {outcome}\n{query}\n");
            }
        }
    }
    let world = World::new(&policy, move || schema.clone());
    crate::tests(&format!("threshold/{k}"), &world, &cases, None)
}

pub fn tests() -> Vec<Trial> {
    [2, 5, 100].into_iter().flat_map(passes_at).collect()
}
