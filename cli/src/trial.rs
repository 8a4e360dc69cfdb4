//! Runs a checked tool's statement without a build, and encodes it as its gateway would.

use std::env;
use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::tz::TimeZone;
use sqlx::postgres::PgRow;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tallygate::db::bind::Binds;
use tallygate::db::drift::{Checked, Obstacle};
use tallygate::result::{Encoded, Encoder, Layout, MaskKey};
use tallygate::spec::{Arguments, Guard, Schema, Session, validate};
use tallygate_compiler::{CheckedTool, Project};
use uuid::Uuid;

use crate::describe;
use crate::target::Target;
use crate::terminal::progress;

/// One file of a project as it is on disk, with arguments and a database to run it on.
pub struct OneCall {
    pub target: Target,
    pub tool: CheckedTool,
    pub arguments: Arguments,
}

impl OneCall {
    /// Without `json`, it takes the tool's first example.
    pub async fn open(
        root: &Path,
        name: &str,
        json: Option<&str>,
        database_url: Option<&str>,
    ) -> Result<Self> {
        let project = Project::read(root)?.only(name)?;
        let mut target = Target::open(root, database_url).await?;
        let (tool, schema, session) = describe::one_tool(&mut target.connection, &project).await?;
        if let Some(obstacle) = obstacle(&mut target.connection, &tool, &schema, &session).await? {
            bail!("{obstacle}\nfix: {}", obstacle.fix());
        }
        let json = json
            .or(tool.sample_calls().first().copied())
            .unwrap_or("{}");
        progress("Calling", &format!("{} {json}", tool.spec().name));
        let arguments = arguments(&tool, &session, json).context("the arguments are not valid")?;
        Ok(Self {
            target,
            tool,
            arguments,
        })
    }
}

/// What would make a gateway with this connection's role refuse to run the tool.
pub async fn obstacle(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    schema: &Schema,
    session: &Session,
) -> Result<Option<Obstacle>> {
    let checked = Checked {
        tool: tool.spec(),
        assumptions: tool.query().assumptions(),
        schema,
        session,
    };
    Ok(checked.obstacle_on(connection).await?)
}

pub fn arguments(tool: &CheckedTool, session: &Session, json: &str) -> Result<Arguments> {
    Ok(validate(
        &tool.spec().params,
        json,
        &TimeZone::get(&session.time_zone)?,
    )?)
}

/// `connection` is as [`crate::describe::project`] leaves it. The inner error is PostgreSQL's own,
/// which may quote private data.
pub async fn run(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    arguments: &Arguments,
) -> Result<Result<Encoded, String>> {
    let key = env::var("TALLYGATE_MASK_KEY").unwrap_or_else(|_| Uuid::new_v4().to_string());
    let layout = Layout::new(tool.spec(), Some(&MaskKey::new(&key)))?;
    let mut encoder = Encoder::new(tool.spec(), &layout);
    match fetch(connection, "", tool, arguments).await? {
        Ok(rows) => rows.iter().try_for_each(|row| encoder.push_dynamic(row))?,
        Err(message) => return Ok(Err(message)),
    }
    Ok(Ok(encoder.finish()))
}

/// The rows of the tool's statement with `prefix` before it.
pub async fn fetch(
    connection: &mut PgConnection,
    prefix: &str,
    tool: &CheckedTool,
    arguments: &Arguments,
) -> Result<Result<Vec<PgRow>, String>> {
    fetch_sql(
        connection,
        &format!("{prefix}{}", tool.sql()),
        tool,
        arguments,
    )
    .await
}

/// The rows of `sql`, which binds what the tool's statement does, under the tool's time limit.
pub async fn fetch_sql(
    connection: &mut PgConnection,
    sql: &str,
    tool: &CheckedTool,
    arguments: &Arguments,
) -> Result<Result<Vec<PgRow>, String>> {
    // The limit that the role or the URL has set is never raised.
    const SETTINGS: &str =
        "SELECT pg_catalog.set_config(name, least($1::int8, nullif(reset_val::int8, 0))::text, true)
        FROM pg_settings WHERE name = 'statement_timeout'";
    let binds = Binds {
        arguments,
        tables: None,
    }
    .to_dynamic(tool.spec())?;
    let mut savepoint = connection.begin().await?;
    sqlx::query(SETTINGS)
        .bind(i64::try_from(tool.spec().timeout_ms)?)
        .execute(&mut *savepoint)
        .await?;
    let rows = sqlx::query_with(AssertSqlSafe(sql), binds)
        .fetch_all(&mut *savepoint)
        .await;
    savepoint.rollback().await?;
    match rows {
        Err(sqlx::Error::Database(cause)) => Ok(Err(cause.message().to_owned())),
        rows => Ok(Ok(rows?)),
    }
}

/// A guard that applied.
pub struct Finding<'t> {
    pub guard: &'t Guard,
    /// How many rows it removed or blanked. Where presence is approximate, the statement does not say.
    pub rows: Option<usize>,
}

/// The guard that withheld the most comes first, so its fix is the best one.
pub fn findings<'t>(tool: &'t CheckedTool, result: &Encoded) -> Vec<Finding<'t>> {
    let counted = tool.spec().guards.iter().zip(&result.guard_counts);
    let mut findings: Vec<_> = counted
        .filter(|(_, rows)| **rows > 0)
        .map(|(guard, rows)| Finding {
            guard,
            rows: (!guard.always).then_some(*rows as usize),
        })
        .collect();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.rows));
    findings
}

impl Finding<'_> {
    /// "2 rows fail the demand that …"
    pub fn cause(&self) -> String {
        let failing = match self.rows {
            None => "some rows may fail".to_owned(),
            Some(1) => "1 row fails".to_owned(),
            Some(rows) => format!("{rows} rows fail"),
        };
        format!("{failing} the demand that {}", self.guard.demands)
    }
}

/// How many of a result's values may be blanks, and how many values those columns have.
pub fn blanks(result: &Encoded) -> Result<(usize, usize)> {
    #[derive(serde::Deserialize)]
    struct Parts<'a> {
        #[serde(borrow)]
        rows: Vec<std::collections::HashMap<String, Option<&'a serde_json::value::RawValue>>>,
        #[serde(default)]
        blanked: Vec<String>,
    }
    let Parts { rows, blanked } = serde_json::from_str(&result.json)?;
    let values = rows
        .iter()
        .flat_map(|row| blanked.iter().map(|column| row[column]));
    Ok((
        values.filter(Option::is_none).count(),
        rows.len() * blanked.len(),
    ))
}
