use tallygate_spec::{Boundary, Edge, Grain, Param, Scalar};

use crate::{check, tool};

fn param(declaration: &str) -> Param {
    tool(&format!(
        "-- A tool.\n-- @param {declaration}\nSELECT :p AS p"
    ))
    .params
    .remove(0)
}

fn texts(values: &[&str]) -> Vec<String> {
    values.iter().map(|value| (*value).to_owned()).collect()
}

#[test]
fn a_comment_and_a_select_are_a_whole_tool() {
    let tool = tool("-- Staff.\nSELECT count(*) FROM emp");
    assert_eq!((&*tool.name, &*tool.description), ("tool", "Staff."));
    assert_eq!((tool.timeout_ms, tool.max_rows), (30_000, 1000));
    assert_eq!(tool.columns[0].name, "count");
}

#[test]
fn tags_are_read_from_either_kind_of_comment() {
    let lines = "-- One\n-- two.\n--\n-- Three.\n-- @param p integer: First\n--   and more.\n-- @timeout 2s\n-- @max_rows 7\n-- @column n: Its words.\n";
    let block = "/**\n * One\n * two.\n *\n * Three.\n * @PARAM p INTEGER: First\n *   and more.\n * @Timeout 2S\n * @max_rows 7\n * @column \"n\": Its words.\n */\n";
    for header in [lines, block] {
        let tool = tool(&format!("{header}SELECT :p AS n"));
        assert_eq!(tool.description, "One two.\n\nThree.");
        assert_eq!(tool.params[0].description, "First and more.");
        assert_eq!((tool.timeout_ms, tool.max_rows), (2000, 7));
        assert_eq!(tool.columns[0].description, "Its words.");
    }
}

#[test]
fn a_file_as_people_save_it_is_the_same_tool() {
    let clean = "-- Größe 规模.\n-- @param dept text: Which.\nSELECT count(*) AS \"Größe\"\nFROM emp WHERE dept = :dept AND name <> 'a\nb'";
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        format!("\n\n{clean};\n\n"),
        format!("{clean}; -- the end"),
        clean
            .replace("FROM emp WHERE", "from\tEMP\twhere")
            .replace("-- @", "--\t@"),
        clean.replace(":dept", ":'dept'"),
    ] {
        assert_eq!(tool(&saved), tool(clean), "{saved:?}");
    }
}

#[test]
fn every_clause_of_a_parameter_is_kept() {
    let top = param("p integer default 10 between 1 and 100: How many: at most.");
    assert_eq!(
        (top.default, top.between),
        (
            Some(texts(&["10"])),
            Some(("1".to_owned(), "100".to_owned()))
        )
    );
    assert_eq!(top.description, "How many: at most.");

    let listed = param("p varchar(10) optional in ('it''s', 'a: b', 'c, d')");
    assert_eq!(
        (listed.optional, listed.allowed),
        (true, texts(&["it's", "a: b", "c, d"]))
    );

    let at = param("p timestamp with time zone default '2026-01-01 10:00:00'");
    assert_eq!(
        (at.ty.scalar, at.default),
        (Scalar::Timestamptz, Some(texts(&["2026-01-01 10:00:00"])))
    );

    assert_eq!(param("p status").allowed, texts(&["paid", "refunded"]));
    for default in ["ARRAY['a', 'b']", "['a', 'b']", "'{a,b}'", "('a', 'b')"] {
        assert_eq!(
            param(&format!("p text[] default {default}")).default,
            Some(texts(&["a", "b"]))
        );
    }
}

#[test]
fn a_parameter_that_no_call_could_satisfy_is_refused() {
    for declaration in [
        "p",
        "p integer default x",
        "p integer default 0 between 1 and 2",
        "p text between 'a' and 'b'",
        "p status in ('lost')",
        "p text optional default 'a'",
        "p text in ()",
        "p text in ('a'",
    ] {
        let refusal = check(&format!(
            "-- A tool.\n-- @param {declaration}\nSELECT :p AS p"
        ))
        .expect_err(declaration);
        assert_eq!(
            (refusal[0].code.name(), refusal[0].line),
            ("parameter", 2),
            "{refusal}"
        );
    }
}

#[test]
fn date_bounds_are_held_to_the_edge_that_keeps_periods_whole() {
    let cases = [
        ("hired >= :p", Edge::FirstDay),
        (":p > hired", Edge::FirstDay),
        ("hired <= :p", Edge::LastDay),
        ("hired > :p", Edge::LastDay),
        ("hired < :p + 1", Edge::LastDay),
        ("hired < :p + interval '2 months'", Edge::FirstDay),
        (
            "hired <= :p + interval '1 year' - interval '1 day'",
            Edge::FirstDay,
        ),
        ("hired >= coalesce(:p, date '2020-01-01')", Edge::FirstDay),
    ];
    let sql = |condition| {
        format!("-- A tool.\n-- @param p date\nSELECT count(*) FROM emp WHERE {condition}")
    };
    for (condition, edge) in cases {
        assert_eq!(
            tool(&sql(condition)).params[0].boundaries,
            [Boundary {
                grain: Grain::Month,
                edge
            }],
            "{condition}"
        );
    }
    for condition in [
        "hired = :p",
        "hired < :p + 7",
        "hired <= :p + interval '1 month'",
        "hired >= coalesce(:p, date '2020-01-02')",
        "hired + 1 < :p",
        "date_trunc('week', hired) = :p",
    ] {
        assert_eq!(
            check(&sql(condition)).expect_err(condition)[0].code.name(),
            "grain",
            "{condition}"
        );
    }
}

#[test]
fn any_output_name_gets_a_rust_field() {
    for (name, field) in [
        ("type", "type_2"),
        ("\"unitsSold\"", "units_sold"),
        ("\"9 %\"", "column_9"),
        ("\"é\"", "column"),
    ] {
        assert_eq!(
            tool(&format!("-- A tool.\nSELECT 1 AS {name}")).columns[0].field,
            field
        );
    }
}

#[test]
fn roles_are_a_list_and_a_failed_attempt_never_leaves_the_tool_open() {
    let file = |comment: &str, after: &str| format!("-- A tool.{comment}\nSELECT 1 AS n{after}");
    let roles = |comment| Vec::from_iter(tool(&file(comment, "")).roles);
    assert_eq!(roles(" Ask help@roles.example."), texts(&[]));
    assert_eq!(
        roles("\n-- @Roles: sales, \"Finance Team\",\n--   /eu/hr"),
        texts(&["/eu/hr", "Finance Team", "sales"])
    );
    for (comment, after) in [
        ("\n-- @roles", ""),
        ("\n-- @roles ,", ""),
        ("\n-- @roles sales finance", ""),
        ("\n-- @roles *", ""),
        ("\n-- @roles \"\"", ""),
        ("\n-- @roles sales,\n-- audit", ""),
        ("\n-- @role sales", ""),
        ("\n-- @roles a\n-- @roles b", ""),
        (" @roles sales", ""),
        ("\n-- @timeout 1s @ROLES sales", ""),
        ("\n-- @column n: One. @roles sales", ""),
        ("\n-- -- @roles sales", ""),
        ("", " -- @roles sales"),
        ("", "\n/* @role sales */"),
    ] {
        let file = file(comment, after);
        let said = check(&file).expect_err(&file).to_string();
        assert!(said.contains("error[header]"), "{said}");
    }
}
