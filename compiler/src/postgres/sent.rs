//! What a gateway sends: a tool's guarded statement with the drift check, so that both take one round
//! trip and see one state of the catalog.

use tallygate_spec::{FINGERPRINT, Tool};

/// Keeps the contract that [`Tool`] describes. The guarded statement stands in it unchanged.
pub fn sent_sql(tool: &Tool, guarded: &str) -> String {
    let values = (tool.columns.iter()).map(|column| (column.field.clone(), column.wire().name()));
    let margins = (tool.columns.iter()).filter_map(|column| Some((column.margin_field()?, "text")));
    let counts = (tool.guards.first()).map(|_| (Tool::GUARDS_FIELD.to_owned(), "int8[]"));
    let (mut fields, mut nulls) = (String::new(), String::new());
    for (field, ty) in values.chain(margins).chain(counts) {
        // A pooler keeps a prepared statement for good, and it fails if its result's type ever changes.
        let collation = if ty == "text" {
            r#" COLLATE pg_catalog."default""#
        } else {
            ""
        };
        fields += &format!(r#""{field}"::pg_catalog.{ty}{collation} AS "{field}", "#);
        nulls += "NULL, ";
    }
    let bound = tool.params.len() + usize::from(tool.reads_catalog);
    let [schemas, names, last_marker] = [1, 2, 3].map(|place| bound + place);
    let field = Tool::CATALOG_FIELD;
    let lines = FINGERPRINT.lines().filter(|line| !line.starts_with("--"));
    let fingerprint = Vec::from_iter(lines.map(str::trim)).join(" ");
    // The marker changes when any transaction that wrote has ended. A replica has none, since its
    // snapshot can look the same after a commit. The snapshot's `xmin` has no age if nobody has been
    // writing since the statement began. `OFFSET 0` hides the lists' lengths from the planner, which
    // would otherwise never keep a plan.
    format!(
        "SELECT {fields}NULL::pg_catalog.text[] AS {field} FROM (
{guarded}
) AS tallygate_result
UNION ALL
SELECT {nulls}ARRAY[
  pg_catalog.concat(pg_catalog.age(pg_catalog.xid(pg_catalog.pg_snapshot_xmin(pg_catalog.pg_current_snapshot())))),
  coalesce(marker, ''),
  CASE WHEN marker = ${last_marker}::pg_catalog.text THEN '' ELSE (
  WITH watched (schemas, names) AS (SELECT ${schemas}::pg_catalog.text[]::pg_catalog.name[], ${names}::pg_catalog.text[]::pg_catalog.name[] OFFSET 0)
  {fingerprint}) END]
FROM (SELECT CASE WHEN NOT pg_catalog.pg_is_in_recovery() THEN pg_catalog.concat(
  pg_catalog.pg_current_snapshot(), extract(epoch FROM pg_catalog.pg_postmaster_start_time()),
  current_user, pg_catalog.current_setting('search_path')) END) AS writes (marker)"
    )
}
