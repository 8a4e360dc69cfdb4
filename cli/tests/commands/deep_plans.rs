//! Queries within the stated limits whose plans are nested more deeply than sqlx can decode.

use crate::deep_queries::deep_queries;
use crate::project::passes;
use crate::{prepare, prepared};

#[tokio::test]
async fn every_command_takes_a_plan_of_any_depth() {
    let (project, database) = prepared().await;
    for (name, query) in deep_queries() {
        project.write(&format!("queries/{name}.sql"), &query);
    }
    passes(&mut prepare(&project, &database));
    passes(&mut project.tallygate(&["check"]));
    passes(&mut project.tallygate(&["prepare", "--check"]));
    for (name, _) in deep_queries() {
        let run = |command| {
            passes(&mut project.tallygate(&[command, name, "--database-url", database.url()]))
                .stdout
        };
        let rows = run("try");
        assert!(rows.contains("5.25"), "{name}: {rows}");
        assert!(run("explain").contains("- library.loans: "), "{name}");
    }
}
