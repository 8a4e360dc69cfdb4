//! A world loaded into PostgreSQL, and the statements that are run in it.

use sqlx::postgres::PgRow;
use sqlx::{
    AssertSqlSafe, Column, Executor, PgConnection, Result, Row, SqlSafeStr, Statement, TypeInfo,
};
use tallygate::bind::Binds;
use tallygate::catalog;
use tallygate::spec::{Arguments, PgType, Schema, Wire};
use tallygate_cli::throwaway::Database;
use tallygate_compiler::{CheckedQuery, CheckedTool, Project};

use crate::generate::{Call, Query, World};
use crate::oracle::{Answer, Evidence, Truth, Values};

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
        let listed = project
            .listed(&catalog::relations(connection).await.unwrap())
            .unwrap();
        let schema = catalog::schema(connection, &listed).await.unwrap();
        catalog::apply_session(connection, &project.session(&schema))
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
        let mut evidence = Evidence::default();
        for release in &query.releases {
            let result = self.run(&call.substitute(&release.evidence())).await?;
            evidence.add(release, result, self.k);
        }
        Ok(evidence)
    }

    pub async fn truth(&mut self, query: &Query, call: &Call) -> Result<Truth> {
        let mut rows = self.run(&call.substitute(&query.unguarded)).await?;
        Ok(Truth {
            links: rows
                .iter_mut()
                .map(|row| row.pop().flatten().unwrap_or_default())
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

    /// Runs a tool's statement, and reads the result by the contract of [`tallygate::spec::Tool`].
    pub async fn call(&mut self, tool: &CheckedTool, arguments: &Arguments) -> Result<Answer> {
        let spec = tool.spec();
        let binds = Binds {
            arguments,
            tables: None,
        }
        .to_dynamic(spec)?;
        let rows = sqlx::query_with(AssertSqlSafe(tool.sql()), binds)
            .fetch_all(&mut self.connection)
            .await?;
        let mut answer = Answer::default();
        for (place, row) in rows.iter().enumerate() {
            let counts: Option<Vec<i64>> = match spec.guards[..] {
                [] => None,
                _ => row.try_get(spec.columns.len())?,
            };
            let Some(counts) = counts else {
                let columns = spec.columns.iter().enumerate();
                answer.rows.push(
                    columns
                        .map(|(index, column)| text(row, index, column.wire()))
                        .collect::<Result<_>>()?,
                );
                continue;
            };
            if place > 0
                || counts.len() != spec.guards.len()
                || counts.iter().all(|&count| count == 0)
            {
                return Err(sqlx::Error::Protocol(format!(
                    "row {place} has the guard counts {counts:?}"
                )));
            }
            let applied = || {
                spec.guards
                    .iter()
                    .zip(&counts)
                    .filter(|(_, count)| **count > 0)
            };
            let is_blanked = |&index: &usize| {
                applied().any(|(guard, _)| guard.blanks.contains(&spec.columns[index].name))
            };
            answer.withheld = true;
            answer.demands = applied().map(|(guard, _)| guard.demands.clone()).collect();
            answer.lacks_rows = applied().any(|(guard, _)| guard.removes_rows);
            answer.blanked = (0..spec.columns.len()).filter(is_blanked).collect();
        }
        Ok(answer)
    }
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
