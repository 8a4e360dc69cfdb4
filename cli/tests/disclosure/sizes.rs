//! Queries that are large, but within the stated limits, compile and run.

use libtest_mimic::Trial;

use crate::world::World;

const SCHEMA: &str = "
    CREATE TABLE people (id int PRIMARY KEY, a int, b int, c int, d int, e int, f int, pay int);
    INSERT INTO people SELECT i, i % 2, 1, 1, 1, 1, 1, 1 FROM generate_series(1, 40) i;
    CREATE TABLE kinds (id int PRIMARY KEY);
    INSERT INTO kinds VALUES (0), (1)";

const POLICY: &str = r#"
    tables.people = { entity = "id", exact = true }
    tables.kinds = { public = true }"#;

pub fn tests() -> Vec<Trial> {
    let list = |count, part: fn(usize) -> String, between| {
        (1..=count).map(part).collect::<Vec<_>>().join(between)
    };
    let figures = list(
        70,
        |n| format!("SELECT {n} AS n, sum(b) FROM people"),
        " UNION ALL ",
    );
    let rows = list(70, |_| "SELECT a FROM people".to_owned(), " UNION ALL ");
    let public = list(
        95,
        |n| format!("JOIN kinds k{n} ON k{n}.id = (p.a + {n}) % 2"),
        " ",
    );
    let private = list(
        95,
        |n| format!("LEFT JOIN people p{n} ON p{n}.id = p.id"),
        " ",
    );
    let cube_rows = list(96, |_| "?±?".to_owned(), "; ");
    let figure_rows = list(70, |_| "?±?".to_owned(), "; ");
    let approximate_figures = list(
        70,
        |_| "SELECT count(*) FROM people".to_owned(),
        " UNION ALL ",
    );
    let cases = format!(
        "--# A CUBE of six keys
--= whole
SELECT a, b, c, d, e, f, count(*), sum(pay) FROM people GROUP BY CUBE (a, b, c, d, e, f)
--# A CUBE of six keys, with noise
--% tables.people.exact = [\"a\", \"b\", \"c\", \"d\", \"e\", \"f\"]
--% tables.people.bounds.pay = [0, 1]
--= whole alone: {cube_rows}
SELECT sum(pay) FROM people GROUP BY CUBE (a, b, c, d, e, f)
--# 70 branches of figures
--= whole
{figures}
--# 70 branches of figures, with noise
--% tables.people.exact = false
--= whole: {figure_rows}
{approximate_figures}
--# 70 branches of rows
--= whole
SELECT a, count(*) FROM ({rows}) branches GROUP BY 1
--# 95 joins to a public table
--= whole: 40
--% tables.people.exact = false
--= whole: 40±5
SELECT count(*) FROM people p {public}
--# 95 joins to a private table
--= whole: 40
SELECT count(*) FROM people p {private}
"
    );
    let world = World::new(POLICY, || SCHEMA.to_owned());
    crate::tests("sizes", &world, &cases, None)
}
