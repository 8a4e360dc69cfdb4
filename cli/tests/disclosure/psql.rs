//! The fourth promise: what a file's own SQL gives with no compiler in between.

use anyhow::{Result, ensure};
use sqlx::{
    AssertSqlSafe, Column, Connection, Executor, PgConnection, Row as _, SqlSafeStr, Statement,
};
use tallygate::result::{Cell, Encoder, Layout, MaskKey};
use tallygate::spec::{Accuracy, Arguments, Param, Scalar, Tool, Value, Wire};

use crate::answer::{About, Answer, Row, number, show};

pub struct Query<'a> {
    sql: String,
    tool: &'a Tool,
    search_path: String,
}

impl<'a> Query<'a> {
    pub fn new(text: &str, tool: &'a Tool, arguments: &Arguments, search_path: &[String]) -> Self {
        let lines: Vec<_> = text
            .lines()
            .filter(|line| !line.starts_with("--"))
            .collect();
        let mut sql = lines.join("\n");
        // The longest first, since one name may begin another.
        let mut params: Vec<_> = tool.params.iter().zip(arguments.values()).collect();
        params.sort_by_key(|(param, _)| std::cmp::Reverse(param.name.len()));
        for (param, value) in params {
            let (name, value) = (format!(":{}", param.name), typed_literal(param, value));
            let parts: Vec<_> = sql
                .split("::")
                .map(|part| part.replace(&name, &value))
                .collect();
            sql = parts.join("::");
        }
        Self {
            sql,
            tool,
            search_path: search_path.join(","),
        }
    }

    pub async fn equals(&self, connection: &mut PgConnection, answer: &Answer) -> Result<()> {
        let rows = &answer.rows;
        let truth = self.rows(connection, &self.sql).await?;
        let exact = vec![false; self.tool.columns.len()];
        let same = rows.len() == truth.len()
            && match self.outermost("order by") {
                Some(_) => rows
                    .iter()
                    .zip(&truth)
                    .all(|(row, true_row)| self.agree(row, true_row, &exact)),
                None => self.is_among(rows, &truth, &exact),
            };
        ensure!(same, "psql gives {:.400}", show(&truth));
        Ok(())
    }

    pub async fn covers(&self, connection: &mut PgConnection, answer: &Answer) -> Result<()> {
        let end = self.outermost("limit ").unwrap_or(self.sql.len());
        let truth = self.rows(connection, &self.sql[..end]).await?;
        ensure!(
            self.is_among(&answer.rows, &truth, &answer.blanked),
            "psql gives {:.400}",
            show(&truth)
        );
        Ok(())
    }

    /// Whether the server can run it at all.
    #[allow(dead_code, reason = "only the Citus test asks")]
    pub async fn runs(&self, connection: &mut PgConnection) -> Result<()> {
        self.rows(connection, &self.sql).await.map(drop)
    }

    /// Where the outermost query has this clause.
    fn outermost(&self, clause: &str) -> Option<usize> {
        let start = self.sql.to_ascii_lowercase().rfind(clause)?;
        let count = |bracket| self.sql[start..].matches(bracket).count();
        (count('(') == count(')')).then_some(start)
    }

    fn agree(&self, row: &Row, truth: &Row, blanked: &[bool]) -> bool {
        self.tool.columns.iter().enumerate().all(|(at, column)| {
            let (value, truth) = (&row[at], &truth[at]);
            match About::of(value) {
                // An approximate sum of no rows is 0 plus noise, where psql has a null.
                Some(about) => about.is_near(number(truth).unwrap_or(0.0)),
                None => value == truth || blanked[at] && value.is_null() || column.mask.is_some(),
            }
        })
    }

    fn is_among(&self, rows: &[Row], truth: &[Row], blanked: &[bool]) -> bool {
        // Blanks agree with anything, so the rows that have the fewest choose first.
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_by_key(|row| row.iter().filter(|value| value.is_null()).count());
        let mut left: Vec<_> = truth.iter().collect();
        rows.iter().all(|row| {
            let found = left
                .iter()
                .position(|truth| self.agree(row, truth, blanked));
            found.map(|at| left.remove(at)).is_some()
        })
    }

    async fn rows(&self, connection: &mut PgConnection, sql: &str) -> Result<Vec<Row>> {
        let mut savepoint = connection.begin().await?;
        sqlx::query("SELECT set_config('search_path', $1, true)")
            .bind(&self.search_path)
            .execute(&mut *savepoint)
            .await?;
        let statement = savepoint.prepare(AssertSqlSafe(sql).into_sql_str()).await?;
        let names: Vec<_> = statement.columns().iter().map(Column::name).collect();
        let columns = &self.tool.columns;
        ensure!(
            columns.iter().map(|column| &column.name).eq(&names),
            "psql's columns are {names:?}"
        );
        // As for psql, a simple query returns every value as text.
        let rows = sqlx::raw_sql(AssertSqlSafe(sql))
            .fetch_all(&mut *savepoint)
            .await?;
        savepoint.rollback().await?;

        let mut plain = self.tool.clone();
        plain.approximation = None;
        for column in &mut plain.columns {
            (column.accuracy, column.combined) = (Accuracy::Exact, false);
        }
        let layout = Layout::new(&plain, Some(&MaskKey::new("any")))?;
        let mut decoded = Vec::new();
        // One at a time, so that the limits of a result do not cut these.
        for row in &rows {
            let mut cells = Vec::new();
            for (at, column) in columns.iter().enumerate() {
                cells.push(
                    match (row.try_get_unchecked::<Option<&str>, _>(at)?, column.wire()) {
                        (None, _) => Cell::Null,
                        (Some(text), Wire::Text) => Cell::Text(String::from(text)),
                        (Some(text), Wire::Bool) => Cell::Bool(text == "t"),
                        (Some(text), _) => Cell::Integer(text.parse()?),
                    },
                );
            }
            let mut encoder = Encoder::new(&plain, &layout);
            encoder.push_cells(cells, None)?;
            decoded.extend(Answer::decode(&plain, &encoder.finish())?.rows);
        }
        Ok(decoded)
    }
}

fn typed_literal(param: &Param, value: &Value) -> String {
    let scalar = match &param.ty.scalar {
        Scalar::Named(name) => name.0.clone(),
        scalar => format!("{scalar:?}"),
    };
    let brackets = if param.ty.array { "[]" } else { "" };
    format!("CAST({} AS {scalar}{brackets})", literal(value))
}

fn literal(value: &Value) -> String {
    match value {
        Value::Null => "NULL".to_owned(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(literal).collect();
            format!("ARRAY[{}]", items.join(","))
        }
        value => format!("'{}'", value.to_string().replace('\'', "''")),
    }
}
