//! `tallygate prepare`: records what PostgreSQL says about the tables and the queries.

mod changes;
mod examples;
mod objects;
mod schema_file;

use std::path::Path;

use anyhow::{Context, Result, bail};
use tallygate_compiler::{Diagnostics, Lock, Project};

use self::changes::Changes;
use self::schema_file::SchemaFile;
use crate::describe::{self, Description};
use crate::report::{self, Format};
use crate::target::Target;
use crate::terminal::{count, progress, warning};
use crate::throwaway::{SCHEMA_FILE, SEED_FILE};

/// With `check`, writes nothing and fails if it would have.
pub async fn run<'a>(root: &'a Path, database_url: Option<&str>, check: bool) -> Result<()> {
    let project = Project::read(root)?;
    let mut target = match database_url {
        None if check => Target::empty(root).await?,
        url => Target::open(root, url).await?,
    };
    let connection = &mut target.connection;
    progress("Describing", "the tables and the queries");
    let present = SchemaFile::read(root)?;
    let mut schema = describe::tables(connection, &project).await?;
    if database_url.is_none() {
        present.restore(&mut schema);
    }
    let Description {
        schema,
        session,
        tools,
        diagnostics,
    } = describe::queries(connection, &project, schema).await?;

    // Written in this order from the last, so the old text is safe before it is replaced.
    let mut files = Vec::new();
    // A hand-written file is not stale for being worded differently.
    if database_url.is_some() && !(check && matches!(present, SchemaFile::HandWritten(_))) {
        let statements = objects::statements(connection, &schema, &tools).await;
        let statements = statements.context("cannot read the tables' definitions")?;
        schema_file::secret_warnings(&statements).for_each(|text| warning(&text));
        files.push((
            SCHEMA_FILE.to_owned(),
            schema_file::text(&schema, &statements)?,
        ));
        if let SchemaFile::HandWritten(text) = present {
            files.push((schema_file::spare_name(root), text));
        }
    }
    let spare = files.get(1).map(|(name, _)| name.clone());
    let with_files = |mut changes: Changes<'a>| {
        for (path, text) in files {
            changes.want(path, text)?;
        }
        anyhow::Ok(changes)
    };
    let apply = |changes: Changes| {
        changes.apply()?;
        if let Some(spare) = &spare {
            warning(&format!(
                "{SCHEMA_FILE} was written or edited by hand; that text is now in {spare}"
            ));
        }
        anyhow::Ok(())
    };

    if !diagnostics.is_empty() {
        if !check {
            // With the tables recorded, `check` can judge the next edit without a database.
            let lock = match project.lock() {
                Some(lock) => lock.with_schema(schema),
                None => Lock::new(schema, &[]),
            };
            apply(with_files(Changes::to_lock(root, &lock)?)?)?;
        }
        return Err(Diagnostics::from_iter(diagnostics).into());
    }
    // Without tables or sample rows every example would come back empty.
    let has_rows =
        !schema.tables.is_empty() && (database_url.is_some() || root.join(SEED_FILE).exists());
    if !check && has_rows {
        progress("Running", "each tool's examples");
        for described in &tools {
            let warning = examples::warning(connection, &described.tool, &session).await?;
            report::diagnostics(warning.as_slice(), Format::Human);
        }
    }
    for described in tools.iter().filter(|_| !check) {
        examples::report_approximations(connection, &described.tool, &session, has_rows).await?;
    }

    let cache = tools
        .iter()
        .map(|described| (described.tool.cache_file(), described.cache.clone()))
        .collect();
    let tools: Vec<_> = tools.into_iter().map(|described| described.tool).collect();
    let lock = Lock::new(schema, &tools);
    let changes = with_files(Changes::to_lock_and_cache(root, &lock, cache)?)?;
    let tools = count(tools.len(), "tool");
    if changes.is_empty() {
        progress("Fresh", &format!("{tools}, with nothing to write"));
    } else if check {
        let flag = database_url.map_or("", |_| " --database-url URL");
        bail!(
            "these files are stale; run `tallygate prepare{flag}` and commit the result\n{changes}"
        );
    } else {
        let new_schema = changes.writes(SCHEMA_FILE);
        apply(changes)?;
        if new_schema
            && !lock.schema().tables.is_empty()
            && let Err(error) = schema_file::rehearse(root, &project, lock.schema()).await
        {
            warning(&format!(
                "without --database-url, commands may fail here: {error:#}"
            ));
        }
        let also = if new_schema { "schema.sql, " } else { "" };
        progress(
            "Prepared",
            &format!("{tools}; commit {also}{} and .sqlx", Lock::PATH),
        );
    }
    Ok(())
}
