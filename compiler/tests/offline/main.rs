//! What the compiler does with text alone. The guards are tested on a database, in the CLI's tests.

mod chart;
mod header;
mod lock;
mod policy;
mod refusals;
mod robustness;

use tallygate_compiler::{CheckedQuery, Diagnostics, Project, Source};
use tallygate_spec::{PgType, Tool};

const POLICY: &str = include_str!("fixture/policy.toml");
const LOCK: &str = include_str!("fixture/schema.lock");

fn project(policy: &str, lock: &str, sql: &str) -> Result<Project, Diagnostics> {
    Project::from_sources(policy, Some(lock), [Source::new("queries/tool.sql", sql)])
}

fn check_under(policy: &str, sql: &str) -> Result<CheckedQuery, Diagnostics> {
    let project = project(policy, LOCK, sql)?;
    let mut report = project.check(project.lock().unwrap().schema());
    report.queries.pop().ok_or(report.diagnostics)
}

fn check(sql: &str) -> Result<CheckedQuery, Diagnostics> {
    check_under(POLICY, sql)
}

/// The tool of a query with one column.
fn tool(sql: &str) -> Tool {
    let query = check(sql).unwrap_or_else(|refusal| panic!("{refusal}"));
    query
        .finish(&[PgType("int8".to_owned())])
        .unwrap()
        .spec()
        .clone()
}
