//! `tallygate explain`: a tool's plan, its sequential scans, and the indexes that could spare them.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use sqlx::{PgConnection, Row};
use tallygate::spec::{TableName, Tool, quote_name};

use crate::terminal::output;
use crate::trial::{self, OneCall};

/// Below this many rows, a scan is as quick as an index.
const SMALL_TABLE: f64 = 5_000.;
/// An index pays when a filter keeps no more than this share of the rows.
const SELECTIVE: f64 = 0.1;

/// One sequential scan in a plan.
struct Scan {
    filter: Option<String>,
    rows: f64,
}

pub async fn run(call: OneCall, analyze: bool, on_samples: bool) -> Result<()> {
    let OneCall {
        mut target,
        tool,
        arguments,
    } = call;
    let connection = &mut target.connection;
    let mut explain = async |options: &str| {
        let rows = trial::fetch(
            connection,
            &format!("EXPLAIN ({options}) "),
            &tool,
            &arguments,
        )
        .await?;
        rows.map_err(|message| anyhow!("PostgreSQL says: {message}"))
    };

    for row in explain(if analyze { "ANALYZE, BUFFERS" } else { "COSTS" }).await? {
        output(row.try_get(0)?);
    }
    let plan = explain("VERBOSE, FORMAT JSON").await?;
    let scans = sequential_scans(connection, plan[0].try_get_unchecked(0)?).await?;

    output(if scans.is_empty() {
        "\nNo table is scanned from end to end."
    } else {
        "\nSequential scans:"
    });
    for (table, scans) in scans {
        output(&describe_scans(connection, tool.spec(), &table, &scans).await?);
    }
    if on_samples {
        output("\nThis plan is for the sample rows. Give --database-url to see the real one.");
    }
    Ok(())
}

/// PostgreSQL searches the plan, which may be nested more deeply than serde_json will read.
async fn sequential_scans(
    connection: &mut PgConnection,
    plan: &str,
) -> Result<BTreeMap<TableName, Vec<Scan>>> {
    const SCANS: &str = r#"
        SELECT node ->> 'Schema', node ->> 'Relation Name', node ->> 'Filter', (node ->> 'Plan Rows')::float8
        FROM pg_catalog.jsonb_path_query($1::jsonb, 'strict $.** ? (@."Node Type" == "Seq Scan")') node
        WHERE node ->> 'Schema' <> 'pg_catalog'"#;
    let found = sqlx::query_as(SCANS).bind(plan).fetch_all(connection);
    let mut scans: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (schema, name, filter, rows) in found.await? {
        let table = TableName { schema, name };
        scans.entry(table).or_default().push(Scan { filter, rows });
    }
    Ok(scans)
}

async fn describe_scans(
    connection: &mut PgConnection,
    tool: &Tool,
    table: &TableName,
    scans: &[Scan],
) -> Result<String> {
    const SIZE: &str = "
        SELECT reltuples::float8, pg_catalog.pg_size_pretty(pg_catalog.pg_table_size(oid)), ARRAY(
            SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
            WHERE indrelid = c.oid AND indisvalid)
        FROM pg_class c WHERE oid = $1::regclass";
    let (rows, size, indexed): (f64, String, Vec<String>) = sqlx::query_as(SIZE)
        .bind(table.quoted())
        .fetch_one(connection)
        .await?;
    if rows < 0. {
        return Ok(format!(
            "- {table}: {size}, never analyzed\n  hint: ANALYZE {};",
            table.quoted()
        ));
    }
    let mut told = format!("- {table}: about {rows:.0} rows, {size}");
    // A guard's own conditions are subplans, and no index serves those.
    let filters = scans
        .iter()
        .filter(|scan| rows >= SMALL_TABLE && scan.rows <= rows * SELECTIVE)
        .filter_map(|scan| scan.filter.as_deref());
    let filter = filters
        .filter(|filter| !filter.contains("SubPlan"))
        .collect::<Vec<_>>()
        .join(" ");
    // A partition or a table under a view has the columns that the tool reads under another name.
    let mut columns: Vec<_> = tool
        .reads
        .iter()
        .flat_map(|(_, columns)| columns)
        .filter_map(|column| Some((compared(&filter, column)?, column)))
        .collect();
    columns.sort();
    columns.dedup();
    match columns.first() {
        Some((_, first)) if indexed.contains(first) => {
            told += &format!("\n  {first} has an index, which PostgreSQL judges slower here")
        }
        Some(_) => {
            let columns: Vec<_> = columns
                .iter()
                .map(|(_, column)| quote_name(column))
                .collect();
            told += &format!(
                "\n  hint: its filter keeps few rows. CREATE INDEX CONCURRENTLY ON {} ({});",
                table.quoted(),
                columns.join(", ")
            );
        }
        None => {}
    }
    Ok(told)
}

/// Whether `filter` compares the bare column with a range, or else for equality, which an index
/// should have first. None if it does neither.
fn compared(filter: &str, column: &str) -> Option<bool> {
    let names = [format!(".{column}"), format!(".{}", quote_name(column))];
    let uses = names.iter().flat_map(|name| {
        filter
            .match_indices(name.as_str())
            .map(|(at, name)| &filter[at + name.len()..])
    });
    // A `varchar` or a domain is shown with a cast that an index sees through.
    let rests = uses.map(|rest| {
        rest.strip_prefix(")::")
            .map_or(rest, |cast| cast.trim_start_matches(char::is_alphanumeric))
    });
    rests
        .filter_map(|rest| {
            [" = ", " < ", " <= ", " > ", " >= "]
                .iter()
                .position(|op| rest.starts_with(op))
        })
        .map(|op| op > 0)
        .min()
}
