//! A world loaded into PostgreSQL, and the statements that are run in it.

use sqlx::postgres::PgRow;
use sqlx::{
    AssertSqlSafe, Column, Executor, PgConnection, Result, Row, SqlSafeStr, Statement, TypeInfo,
};
use tallygate::db::bind::Binds;
use tallygate::spec::{Accuracy, Arguments, PgType, Schema, Tool, Wire};
use tallygate_cli::describe;
use tallygate_cli::throwaway::Database;
use tallygate_compiler::{CheckedQuery, CheckedTool, Project};

use crate::generate::{Call, Query, World};
use crate::oracle::{Answer, Combined, Evidence, Shown, Truth, Values};

pub struct Session {
    connection: PgConnection,
    k: usize,
}

impl Session {
    pub async fn open(database: &Database, world: &World, project: &Project) -> (Self, Schema) {
        let connection = database.connect().await.unwrap();
        let mut session = Self {
            connection,
            k: world.k,
        };
        let script = format!(
            "DROP SCHEMA public CASCADE; CREATE SCHEMA public; {}",
            world.script
        );
        session.run(&script).await.unwrap();
        let connection = &mut session.connection;
        let mut schema = describe::tables(connection, project).await.unwrap();
        let columns = schema
            .tables
            .iter_mut()
            .flat_map(|table| &mut table.columns);
        columns.for_each(|column| column.not_null |= world.claims_not_null);
        tallygate_cli::target::apply_session(connection, &project.session(&schema))
            .await
            .unwrap();
        // With it, PostgreSQL 18.6 missorts the reference for a ROLLUP over a self-join.
        let plain_joins = "SELECT set_config(name, 'off', false) FROM pg_settings WHERE name = 'enable_self_join_elimination'";
        sqlx::raw_sql(plain_joins)
            .execute(&mut *connection)
            .await
            .unwrap();
        (session, schema)
    }

    /// Runs SQL as psql would, where the tables need no schema. A tool gets no such help.
    pub async fn run(&mut self, sql: &str) -> Result<Vec<Values>> {
        let sql = format!("SET search_path = public; {sql}; SET search_path = pg_catalog");
        let rows = sqlx::raw_sql(AssertSqlSafe(sql))
            .fetch_all(&mut self.connection)
            .await?;
        let values = |row: &PgRow| {
            (0..row.len())
                .map(|index| row.try_get_unchecked(index))
                .collect()
        };
        rows.iter().map(values).collect()
    }

    pub async fn roll_back(&mut self) {
        self.connection.execute("ROLLBACK").await.unwrap();
    }

    pub async fn evidence(&mut self, query: &Query, call: &Call) -> Result<Evidence> {
        let mut evidence = Evidence {
            k: self.k,
            groups: Default::default(),
        };
        for release in &query.releases {
            let result = self.run(&call.substitute(&release.evidence())).await?;
            evidence.add(release, result);
        }
        Ok(evidence)
    }

    pub async fn truth(&mut self, query: &Query, call: &Call) -> Result<Truth> {
        let mut rows = self.run(&call.substitute(&query.unguarded)).await?;
        Ok(Truth {
            links: rows
                .iter_mut()
                .map(|row| {
                    let [reach, own] = [(); 2].map(|()| row.pop().flatten().unwrap_or_default());
                    [own, reach]
                })
                .collect(),
            rows,
            evidence: self.evidence(query, call).await?,
            limit: query.limit(call),
            offset: query.offset,
        })
    }

    /// The generator uses only built-in types, which sqlx names as PostgreSQL does. That spares the
    /// lookups and the `EXPLAIN` that `prepare` needs for `.sqlx`.
    pub async fn describe(&mut self, query: &CheckedQuery) -> Result<CheckedTool> {
        let statement = self
            .connection
            .prepare(AssertSqlSafe(query.typed_sql()).into_sql_str())
            .await?;
        let columns = statement.columns().iter();
        let types: Vec<_> = columns
            .map(|column| PgType(column.type_info().name().to_lowercase()))
            .collect();
        Ok(query.finish(&types).expect("it has no chart"))
    }

    /// Does all that `prepare` does for a project of one file.
    pub async fn prepare(&mut self, project: &Project) -> anyhow::Result<()> {
        self.connection.execute("BEGIN").await?;
        let prepared = describe::one_tool(&mut self.connection, project).await;
        self.roll_back().await;
        prepared.map(drop)
    }

    /// Runs a tool's statement, and reads the result by the contract of [`Tool`].
    pub async fn call(&mut self, spec: &Tool, sql: &str, arguments: &Arguments) -> Result<Answer> {
        let binds = Binds {
            arguments,
            tables: None,
        }
        .to_dynamic(spec)?;
        let rows = sqlx::query_with(AssertSqlSafe(sql), binds)
            .fetch_all(&mut self.connection)
            .await?;
        let mut answer = Answer {
            noisy: places(spec, |column| column.accuracy != Accuracy::Exact),
            ..Answer::default()
        };
        for (place, row) in rows.iter().enumerate() {
            let counts: Option<Vec<i64>> = match spec.guards[..] {
                [] => None,
                _ => row.try_get(row.len() - 1)?,
            };
            match counts {
                None => answer.rows.push(shown(spec, row)?),
                Some(counts) if place == 0 => read_status(spec, counts, row, &mut answer)?,
                Some(_) => return Err(broken(format!("row {place} is a status row"))),
            }
        }
        Ok(answer)
    }
}

fn broken(what: String) -> sqlx::Error {
    sqlx::Error::Protocol(what)
}

fn places(spec: &Tool, fits: impl Fn(&tallygate::spec::Column) -> bool) -> Vec<usize> {
    (0..spec.columns.len())
        .filter(|&index| fits(&spec.columns[index]))
        .collect()
}

fn read_status(spec: &Tool, mut counts: Vec<i64>, row: &PgRow, answer: &mut Answer) -> Result<()> {
    let columns = places(spec, |column| column.combined);
    if !columns.is_empty()
        && let Some(groups @ 1..) = counts.pop()
    {
        let (groups, row) = (groups as usize, shown(spec, row)?);
        answer.combined = Some(Combined {
            groups,
            columns,
            row,
        });
    }
    if counts.len() != spec.guards.len() || counts.iter().all(|&count| count == 0) {
        return Err(broken(format!("the guard counts are {counts:?}")));
    }
    let named = || {
        spec.guards
            .iter()
            .zip(&counts)
            .filter(|(_, count)| **count > 0)
    };
    answer.withheld = true;
    answer.lacks_rows = named().any(|(guard, _)| guard.removes_rows);
    answer.blanked = places(spec, |column| {
        named().any(|(guard, _)| guard.blanks.contains(&column.name))
    });
    answer.guard_counts = counts;
    Ok(())
}

fn shown(spec: &Tool, row: &PgRow) -> Result<Shown> {
    let (mut shown, mut margin_places) = (Shown::default(), spec.columns.len()..);
    for (index, column) in spec.columns.iter().enumerate() {
        let value = text(row, index, column.wire())?;
        let mut margin = None;
        if column.accuracy == Accuracy::Margin {
            let text: Option<String> = row.try_get(margin_places.next().unwrap())?;
            let is_plain =
                |text: &&String| column.wire() == Wire::Text || text.parse::<i64>().is_ok();
            margin = text
                .as_ref()
                .filter(is_plain)
                .and_then(|text| text.parse().ok());
            if value.is_some() && margin.is_none() {
                return Err(broken(format!("{} has the margin {text:?}", column.name)));
            }
        }
        shown.values.push(value);
        shown.margins.push(margin);
    }
    Ok(shown)
}

fn text(row: &PgRow, index: usize, wire: Wire) -> Result<Option<String>> {
    Ok(match wire {
        Wire::Bool => row
            .try_get::<Option<bool>, _>(index)?
            .map(|value| value.to_string()[..1].to_owned()),
        Wire::Int2 => row
            .try_get::<Option<i16>, _>(index)?
            .map(|value| value.to_string()),
        Wire::Int4 => row
            .try_get::<Option<i32>, _>(index)?
            .map(|value| value.to_string()),
        Wire::Int8 => row
            .try_get::<Option<i64>, _>(index)?
            .map(|value| value.to_string()),
        Wire::Text => row.try_get(index)?,
    })
}
