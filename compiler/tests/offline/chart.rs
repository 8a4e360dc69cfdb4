use tallygate_spec::PgType;

use crate::check;

/// The chart in the tag's own form, or the diagnostic.
fn chart(tag: &str, sql: &str, types: &str) -> String {
    let query = match check(&format!("-- A tool.\n-- @chart {tag}\n{sql}")) {
        Ok(query) => query,
        Err(refusal) => return refusal.to_string(),
    };
    let types: Vec<_> = types.split(' ').map(|ty| PgType(ty.to_owned())).collect();
    match query.finish(&types) {
        Ok(tool) => {
            let chart = tool.spec().chart.as_ref().unwrap();
            let (x, y) = (chart.x.as_deref().unwrap_or("-"), chart.y.join(","));
            format!("{:?} {x} {y} [{}]", chart.kind, chart.series.join(","))
        }
        Err(mistake) => mistake.message,
    }
}

const TWO_KEYS: &str =
    r#"SELECT dept, name AS "The Key", count(*) AS n, sum(salary) AS pay FROM emp GROUP BY 1, 2"#;

#[test]
fn what_is_left_out_follows_from_the_types() {
    for (tag, types, expected) in [
        ("", "text date int8 numeric", "Line The Key n [dept]"),
        ("", "text text int8 numeric", "Bar dept n [The Key]"),
        // A key that is a number, such as a year, is not what is measured.
        ("", "int4 int4 int8 numeric", "Bar dept n [The Key]"),
        ("BAR", "text date int8 numeric", "Bar The Key n [dept]"),
        (
            r#"line X = "the key", y=PAY, n"#,
            "text text int8 numeric",
            "Line The Key pay,n [dept]",
        ),
        (
            "series=dept y=pay",
            "text text int8 numeric",
            "Bar The Key pay [dept]",
        ),
    ] {
        assert_eq!(chart(tag, TWO_KEYS, types), expected, "{tag} {types}");
    }
    let totals = "SELECT count(*) AS n, sum(salary) AS pay FROM emp";
    assert_eq!(chart("y=n,pay", totals, "int8 int8"), "Bar - n,pay []");
    let public = "SELECT 1 AS id, 'a' AS name, 2.5 AS price";
    assert_eq!(chart("", public, "int4 text numeric"), "Bar name price []");
}

#[test]
fn a_chart_that_cannot_be_drawn_is_refused() {
    for (tag, words) in [
        ("pie", "there is no chart `pie`"),
        ("z=n", "a chart has no `z`"),
        ("y=", "cannot be read"),
        ("bar line", "cannot be read"),
        ("y=\"n", "a quote is not closed"),
        ("x=dept x=n", "`x` takes one column"),
        ("y=pai", "there is no output column `pai`"),
        ("x=n y=n", "uses `n` twice"),
        ("y=dept", "`dept` is no number"),
        ("x=n series=pay", "no numbers to draw"),
        ("\n-- @chart", "given twice"),
    ] {
        let said = chart(tag, TWO_KEYS, "text text int8 numeric");
        assert!(said.contains(words), "{tag}: {said}");
    }
    let said = chart("line", "SELECT count(*) FROM emp", "int8");
    assert!(said.contains("nothing to run along"), "{said}");
}
