//! The compiler's parser and PostgreSQL's disagree on precedence and quoting, and it must not show.

use anyhow::Result;
use fastrand::Rng;
use libtest_mimic::Trial;
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::world::World;
use crate::{case, check};

const SEED: u64 = 1;
const CASES: usize = 400;

const SCHEMA: &str = r#"
    CREATE TABLE t (a, "B", "a""""b", "select", s, "s s", "é'", p, "null", xs) AS VALUES
        (2, 3, 5, -1, 'ab', 'a''b', '%', true, false, ARRAY[1, 2]),
        (3, 1, 2, 7, '\', 'B', 'a_', false, NULL, ARRAY[3])"#;

const NUMBERS: &[&str] = &[
    "a",
    "A",
    "t.a",
    r#""B""#,
    r#""a""""b""#,
    r#"t."select""#,
    "1",
    "2",
    "3",
    "007",
    "2.",
    ".5",
    "1.50",
    "1e1",
    "2E-1",
    "xs[1]",
    "'2'::int",
    "int '3'",
    "a::numeric",
];
const TEXTS: &[&str] = &[
    "s",
    r#""s s""#,
    r#""é'""#,
    "''",
    "'a''''b'",
    r"'x\'",
    r"'x\'', s --'",
    r"E'a\'b'",
    r"E'\\'",
    r"e'\n\t'",
    "$$a'b$$",
    "$q$$$ $q$",
    "'/* :a */'",
    "'a%'",
    "'$1'",
    "'\"'",
    "a::text",
];
const TRUTHS: &[&str] = &["p", r#""null""#, "true", "FALSE", "NULL"];
const ARITHMETIC: &[&str] = &[
    "+", "-", "*", "/", "%", "^", "+", "-", "*", "&", "|", "#", "<<", ">>",
];
const COMPARISONS: &[&str] = &[
    "=",
    "<>",
    "!=",
    "<",
    ">=",
    "IS DISTINCT FROM",
    "IS NOT DISTINCT FROM",
];
const MATCHES: &[&str] = &[
    "~",
    "!~*",
    "~~",
    "LIKE",
    "NOT ILIKE",
    "SIMILAR TO",
    "^@",
    "=",
    "<",
];
const TESTS: &[&str] = &[
    "IS NULL",
    "IS NOT NULL",
    "ISNULL",
    "NOTNULL",
    "IS TRUE",
    "IS NOT FALSE",
    "IS UNKNOWN",
    "= p",
];

struct Chains(Rng);

impl Chains {
    fn pick(&mut self, words: &[&'static str]) -> &'static str {
        words[self.0.usize(..words.len())]
    }

    fn chain(&mut self, operators: &[&'static str], operand: fn(&mut Self) -> String) -> String {
        let mut chain = operand(self);
        for _ in 0..self.0.usize(..3) {
            chain = format!("{chain} {} {}", self.pick(operators), operand(self));
        }
        chain
    }

    fn number(&mut self) -> String {
        self.chain(ARITHMETIC, |this| {
            let sign = this.pick(&["", "", "", "", "-", "- -", "+", "~ "]);
            format!("{sign}{}", this.pick(NUMBERS))
        })
    }

    fn text(&mut self) -> String {
        self.chain(&["||"], |this| match this.0.u8(..6) {
            0 => this.number(),
            _ => this.pick(TEXTS).to_owned(),
        })
    }

    fn truth(&mut self) -> String {
        self.chain(&["AND", "OR", "AND", "OR", "="], |this| {
            let not = this.pick(&["", "", "NOT "]);
            let test = match this.0.u8(..6) {
                0 => format!(
                    "{} {} {}",
                    this.number(),
                    this.pick(COMPARISONS),
                    this.number()
                ),
                1 => format!("{} {} {}", this.text(), this.pick(MATCHES), this.text()),
                2 => format!(
                    "{} BETWEEN {} AND {}",
                    this.number(),
                    this.number(),
                    this.number()
                ),
                3 => format!(
                    "{} {}",
                    this.number(),
                    this.pick(&["IN (2, 3)", "NOT IN (1)", "= ANY(xs)"])
                ),
                _ => this.pick(TRUTHS).to_owned(),
            };
            let after = if this.0.u8(..3) == 0 {
                this.pick(TESTS)
            } else {
                ""
            };
            format!("{not}{test} {after}")
        })
    }
}

/// All the chains are one test, since only a running PostgreSQL can say which of them are valid.
pub fn test() -> Trial {
    Trial::test(
        "expressions: Random chains mean what they do in PostgreSQL",
        || {
            let world = World::new("tables.t.public = true", || SCHEMA.to_owned());
            let cases = case::parse(&world.transaction(false, valid_chains)?);
            let faults: Vec<_> = cases
                .iter()
                .filter_map(|case| check::case(&world, case).err())
                .collect();
            match faults.is_empty() {
                true => Ok(()),
                false => Err(faults.join("\n\n").into()),
            }
        },
    )
}

async fn valid_chains(connection: &mut PgConnection) -> Result<String> {
    let mut chains = Chains(Rng::with_seed(SEED));
    let mut cases = Vec::new();
    while cases.len() < CASES {
        let chain = [Chains::number, Chains::text, Chains::truth, Chains::truth][cases.len() % 4](
            &mut chains,
        );
        let sql = format!("SELECT {chain} FROM t");
        let mut savepoint = connection.begin().await?;
        let run = sqlx::raw_sql(AssertSqlSafe(sql.as_str())).execute(&mut *savepoint);
        // A chain that PostgreSQL rejects has no meaning to keep.
        if run.await.is_ok() {
            cases.push(format!("--# {}\n--= whole\n{sql}\n", cases.len()));
        }
        savepoint.rollback().await?;
    }
    Ok(cases.concat())
}
