//! What `try` and `prepare` tell an author about figures with noise.

use tallygate_cli::throwaway::Database;

use crate::project::{Project, fails, passes};
use crate::{prepare, prepared};

/// A hundred members with four fines of 1 each, and one with 8 of 25. That is 600 in all, 440 within
/// the bounds, and 420 with four rows for each member.
async fn with_confidential_fines(exact: &str) -> (Project, Database) {
    let (project, database) = prepared().await;
    let rows = "TRUNCATE library.loans;
        INSERT INTO library.loans SELECT n, n / 4, 1, 1 FROM generate_series(0, 399) n;
        INSERT INTO library.loans SELECT n, 100, 1, 25 FROM generate_series(400, 407) n";
    database.run("rows", rows).await.unwrap();
    let choice = format!("exact = {exact}\nbounds = {{ fine = [0, 5] }}\nrows_per_entity = 4");
    project.replace("queries/policy.toml", "exact = true", &choice);
    (project, database)
}

#[tokio::test]
async fn both_name_the_column_and_measure_what_the_limits_do() {
    let (project, database) = with_confidential_fines("[\"branch_id\"]").await;
    let tried = ["try", "fines", "--database-url", database.url()];
    let tried = passes(&mut project.tallygate(&tried)).stdout;
    assert!(tried.contains(" ± "), "{tried}");
    let reason = "`fines` is approximate, because `exact` does not cover `loans.fine`. \
        Each value is clamped to between 0 and 5. An entity counts for at most 4 rows in a group.";
    for told in [tried, passes(&mut prepare(&project, &database)).stderr] {
        assert!(told.contains(reason), "{told}");
        let effects = "moved -26.7% by the bounds, and -3.3% by `rows_per_entity`";
        assert!(told.contains(effects), "{told}");
        assert!(!told.contains("`loans` is approximate"), "{told}");
    }

    std::fs::remove_file(project.path("seed.sql")).unwrap();
    let told = passes(&mut project.tallygate(&["prepare"])).stderr;
    assert!(told.contains(reason) && !told.contains("moved"), "{told}");
}

#[tokio::test]
async fn approximate_presence_is_no_count_and_no_warning() {
    let (project, database) = with_confidential_fines("false").await;
    let told = passes(&mut prepare(&project, &database)).stderr;
    assert!(!told.contains("warning"), "{told}");
    let reason = "`loans` is approximate, because `exact` does not cover `loans`.";
    assert!(told.contains(reason), "{told}");

    let tried = ["try", "fines", "--database-url", database.url()];
    let tried = passes(&mut project.tallygate(&tried)).stdout;
    assert!(tried.contains("some rows may fail"), "{tried}");
    assert!(!tried.contains("1 row fails"), "{tried}");
}

#[test]
fn a_misshapen_key_is_answered_with_its_own_form() {
    let project = Project::library();
    let policy = project.read("queries/policy.toml");
    for (line, help) in [
        ("exact = false", "write one of `exact = true`"),
        ("bounds = [0, 5]", "two plain numbers"),
        ("bounds = { fine = [0, 5,000] }", "two plain numbers"),
        ("  bounds.fine = [\"0\", \"5\"]", "two plain numbers"),
        ("rows_per_entity=1.5", "one whole number"),
        ("[allow]\nsmall_groups = \"lists\"", "only a file"),
    ] {
        project.write("queries/policy.toml", &format!("{policy}{line}\n"));
        fails(&mut project.tallygate(&["check"]), help);
    }
}
