//! `tallygate grants`: SQL for a role that may read exactly the columns that the tools read.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, ensure};
use tallygate::spec::{columns_read, quote_name, quote_text};
use tallygate_compiler::{Compiled, Project};

use crate::throwaway::Database;

/// The role's name reaches the block as a setting, so no quoting is nested.
const RESET: &str = "\
DO $$
DECLARE
  wanted text := current_setting('tallygate.role');
  held record;
BEGIN
  IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = wanted) THEN
    EXECUTE format('CREATE ROLE %I LOGIN', wanted);
  END IF;
  IF EXISTS (SELECT FROM pg_roles r WHERE rolname = wanted
             AND (rolsuper OR rolname = current_user OR EXISTS (SELECT FROM pg_class WHERE relowner = r.oid))) THEN
    RAISE EXCEPTION '% is a superuser, an owner or you; give the gateway a role of its own', wanted;
  END IF;
  FOR held IN
    SELECT c.oid::regclass AS name FROM pg_class c, aclexplode(c.relacl) WHERE pg_get_userbyid(grantee) = wanted
    UNION ALL
    SELECT a.attrelid FROM pg_attribute a, aclexplode(a.attacl)
    WHERE pg_get_userbyid(grantee) = wanted AND privilege_type <> 'SELECT' AND NOT a.attisdropped
  LOOP
    RAISE EXCEPTION '% holds more on % than these grants ever give, so something else may use it; revoke that, or give the gateway a role of its own', wanted, held.name;
  END LOOP;
  -- Revoking on a table also revokes on its columns.
  FOR held IN
    SELECT 'TABLE' AS kind, a.attrelid::regclass::text AS name FROM pg_attribute a, aclexplode(a.attacl)
    WHERE pg_get_userbyid(grantee) = wanted AND NOT a.attisdropped
    UNION
    SELECT 'SCHEMA', quote_ident(n.nspname) FROM pg_namespace n, aclexplode(n.nspacl)
    WHERE pg_get_userbyid(grantee) = wanted
  LOOP
    EXECUTE format('REVOKE ALL ON %s %s FROM %I', held.kind, held.name, wanted);
  END LOOP;
  FOR held IN
    SELECT a.attrelid::regclass AS name, grantor::regrole FROM pg_attribute a, aclexplode(a.attacl)
    WHERE pg_get_userbyid(grantee) = wanted AND NOT a.attisdropped
  LOOP
    RAISE EXCEPTION 'only % can revoke what it granted to % on %', held.grantor, wanted, held.name;
  END LOOP;
  EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), wanted);
  EXECUTE format('ALTER ROLE %I IN DATABASE %I SET default_transaction_read_only = on', wanted, current_database());
END $$;";

/// PostgreSQL passes over the operators of a schema that the role may not use, so a function's body
/// would compare `citext` as `text`.
const OPERATORS: &str = "\
DO $$
DECLARE
  home name;
BEGIN
  FOR home IN
    SELECT nspname FROM pg_namespace n
    WHERE (nspname = ANY (current_schemas(false)) OR current_setting('tallygate.path')::jsonb ? nspname::text)
      AND EXISTS (SELECT FROM pg_operator WHERE oprnamespace = n.oid AND oid >= 16384)
  LOOP
    EXECUTE format('GRANT USAGE ON SCHEMA %I TO %I', home, current_setting('tallygate.role'));
  END LOOP;
END $$;";

/// Whether the role should see every row is not for these grants to decide, so they only say how.
const ROW_SECURITY: &str = "\
DO $$
DECLARE
  wanted text := current_setting('tallygate.role');
  secured record;
BEGIN
  FOR secured IN
    WITH RECURSIVE beneath (oid, reader) AS (
      SELECT name::regclass::oid, wanted::name COLLATE \"C\" FROM jsonb_array_elements_text(current_setting('tallygate.whole')::jsonb) name
      UNION
      SELECT d.refobjid, CASE WHEN v.reloptions::text ~ 'security_invoker=(true|on|yes|1)' THEN wanted::name ELSE pg_get_userbyid(v.relowner) END
      FROM beneath b JOIN pg_class v ON v.oid = b.oid AND v.relkind = 'v' JOIN pg_rewrite r ON r.ev_class = v.oid
      JOIN pg_depend d ON (d.classid, d.objid, d.refclassid) = (r.tableoid, r.oid, v.tableoid) AND d.refobjid <> v.oid)
    SELECT DISTINCT c.oid::regclass AS name, reader FROM beneath JOIN pg_class c USING (oid) JOIN pg_roles r ON r.rolname = reader
    WHERE c.relrowsecurity AND NOT (r.rolsuper OR r.rolbypassrls) AND (c.relforcerowsecurity OR c.relowner <> r.oid)
      AND NOT EXISTS (SELECT FROM pg_policy WHERE polrelid = c.oid AND polroles && ARRAY[0, r.oid]
                      AND polpermissive AND polcmd IN ('r', '*') AND pg_get_expr(polqual, polrelid) = 'true')
  LOOP
    RAISE WARNING 'row-level security applies to %, so the tools that read it will refuse to run', secured.name
      USING HINT = format('To show every row: CREATE POLICY %I ON %s FOR SELECT TO %I USING (true); If the filter is meant, add `row_security = true` to the table in policy.toml. `gateway doctor` checks either.',
        secured.reader || ' reads all', secured.name, secured.reader);
  END LOOP;
END $$;";

/// PostgreSQL only warns of a grant that it does not make.
const VERIFY: &str = "\
DO $$
DECLARE
  wanted text := current_setting('tallygate.role');
BEGIN
  IF current_setting('tallygate.columns')::int <> (
    SELECT count(*) FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid, aclexplode(a.attacl)
    WHERE pg_get_userbyid(grantee) = wanted AND NOT a.attisdropped AND has_schema_privilege(wanted, c.relnamespace, 'USAGE')
  ) THEN
    RAISE EXCEPTION 'not every grant was made; run this as the owner of the tables and their schemas';
  END IF;
END $$;";

pub fn run(root: &Path, role: &str) -> Result<()> {
    let plain = (1..=63).contains(&role.len()) && !role.contains(char::is_control);
    ensure!(
        plain,
        "a role's name has 1 to 63 bytes, and no control character"
    );
    ensure!(
        !role.eq_ignore_ascii_case("public"),
        "`public` is every role; give the gateway a role of its own"
    );
    // Not through the terminal's escaping, which would change a name.
    std::io::Write::write_all(
        &mut std::io::stdout(),
        sql(&Project::read(root)?.compile()?, role).as_bytes(),
    )?;
    Ok(())
}

pub fn sql(compiled: &Compiled, role: &str) -> String {
    let tables = columns_read(compiled.tools.iter().flat_map(|tool| &tool.spec().reads));
    let mut schemas: BTreeSet<_> = tables.keys().map(|table| table.schema.clone()).collect();
    schemas.extend(
        compiled
            .tools
            .iter()
            .flat_map(|tool| tool.query().schemas_named())
            .cloned(),
    );
    schemas.extend(compiled.schema.extension_schemas.iter().cloned());

    let quoted = quote_name(role);
    let mut lines = vec![
        "-- Written by `tallygate grants`. Run it as an administrator, again whenever the tools change.".to_owned(),
        "-- A new role has no password yet; in psql, \\password gives it one.".to_owned(),
        "BEGIN;".to_owned(),
        format!("SET LOCAL tallygate.role = {};", quote_text(role)),
        format!("SET LOCAL tallygate.columns = {};", tables.values().map(BTreeSet::len).sum::<usize>()),
        RESET.to_owned(),
    ];
    lines.extend(
        schemas
            .iter()
            .map(|schema| format!("GRANT USAGE ON SCHEMA {} TO {quoted};", quote_name(schema))),
    );
    let as_setting = |name: &str, list: Vec<String>| {
        format!(
            "SET LOCAL tallygate.{name} = {};",
            quote_text(&serde_json::Value::from(list).to_string())
        )
    };
    if compiled.session.runs_bodies {
        lines.extend([
            as_setting("path", compiled.session.policy_path.clone()),
            OPERATORS.to_owned(),
        ]);
    }
    let is_meant = |table| {
        (compiled.tools.iter()).any(|tool| tool.query().assumptions().row_security.contains(table))
    };
    let whole = tables
        .keys()
        .filter(|table| !is_meant(**table))
        .map(|table| table.quoted());
    lines.extend([
        as_setting("whole", whole.collect()),
        ROW_SECURITY.to_owned(),
    ]);
    for (table, columns) in tables {
        let columns: Vec<_> = columns
            .into_iter()
            .map(|column| quote_name(column))
            .collect();
        lines.push(format!(
            "GRANT SELECT ({}) ON {} TO {quoted};",
            columns.join(", "),
            table.quoted()
        ));
    }
    lines.extend([VERIFY, "COMMIT;\n"].map(str::to_owned));
    lines.join("\n")
}

/// Makes that role in a throwaway database, and returns its URL. PostgreSQL then checks the
/// compiler's account of what each tool reads.
pub async fn least_privileged(database: &Database, compiled: &Compiled) -> Result<String> {
    let mut url = url::Url::parse(database.url())?;
    // Roles belong to the whole server.
    let role = format!("gateway_{}", url.path().trim_start_matches('/'));
    database.run("grants", &sql(compiled, &role)).await?;
    if let Some(password) = url.password() {
        database
            .run(
                "grants",
                &format!(
                    "ALTER ROLE {} PASSWORD {}",
                    quote_name(&role),
                    quote_text(password)
                ),
            )
            .await?;
    }
    url.query_pairs_mut().append_pair("user", &role);
    Ok(url.into())
}
