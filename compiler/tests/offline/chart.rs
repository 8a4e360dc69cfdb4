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
            let totals = if chart.has_totals { " totals" } else { "" };
            format!(
                "{:?} {x} {y} [{}]{totals}",
                chart.kind,
                chart.series.join(",")
            )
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
        ("", "int4 int4 int8 numeric", "Bar The Key n [dept]"),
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
fn keys_and_ranks_are_not_taken_for_figures() {
    for (sql, types, expected) in [
        ("SELECT count(*) AS n, id FROM products GROUP BY 2", "int8 int4", "Bar id n []"),
        ("SELECT id, category, sum(price) AS p FROM products GROUP BY 1, 2", "int4 text numeric", "Bar category p [id]"),
        ("SELECT rank() OVER (ORDER BY sum(salary)) AS pos, dept, sum(salary) AS pay FROM emp GROUP BY 2", "int8 text numeric", "Bar dept pay []"),
        (
            "WITH each AS (SELECT customer_id, count(*) AS bought FROM orders GROUP BY 1),
             bins (bought, buyers) AS (SELECT bought, count(*) FROM each GROUP BY 1)
             SELECT * FROM (SELECT bought + 0 AS bought, coalesce(buyers, 0) AS buyers FROM bins) last",
            "int8 int8",
            "Bar bought buyers []",
        ),
        (
            "SELECT count(*) AS n, 1 AS part FROM products UNION ALL SELECT count(*), 2 FROM agents",
            "int8 int4",
            "Bar part n []",
        ),
        ("SELECT (SELECT count(*) FROM agents) AS n, id FROM products", "int8 int4", "Bar id n []"),
        ("SELECT dept, count(*) AS n FROM emp GROUP BY ROLLUP (1)", "text int8", "Bar dept n [] totals"),
        ("SELECT id FROM products GROUP BY 1", "int4", "this chart has no numbers to draw"),
    ] {
        assert_eq!(chart("", sql, types), expected, "{sql}");
    }
}

#[test]
fn a_chart_that_cannot_be_drawn_is_refused() {
    for (tag, words) in [
        ("pie", "there is no chart `pie`"),
        ("y=n pay", "a comma or a `=` is missing before `pay`"),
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
