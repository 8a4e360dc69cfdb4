//! What the report says when figures lose noise, and when a project first states `exact`.

use crate::project::passes;
use crate::{POLICY, Reviewed, snapshot};

const FINES: &str = "queries/fines.sql";
const EXACT: &str = "entity = \"member_id\"\nexact = true";
const LISTED: &str = "entity = \"member_id\"\nexact = [\"branch_id\"]\nbounds = { fine = [0, 5] }\nrows_per_entity = 4";

#[tokio::test]
async fn less_noise_loosens_and_more_does_not() {
    let reviewed = Reviewed::new().await;
    let project = &reviewed.0;
    let mut told = String::new();
    let mut compare = |file, old, new| {
        project.replace(file, old, new);
        told += &format!("{old:?} -> {new:?}\n{}\n\n", reviewed.loosenings());
    };
    let commit = |old, new| {
        project.replace(POLICY, old, new);
        reviewed.prepare();
        reviewed.commit();
    };
    compare(POLICY, EXACT, LISTED);

    commit(EXACT, LISTED);
    compare(POLICY, "[\"branch_id\"]", "true");
    compare(POLICY, "[\"branch_id\"]", "[\"branch_id\", \"fine\"]");
    compare(POLICY, "[0, 5]", "[0, 4.5]");
    compare(POLICY, "[0, 5]", "[1, 9]");
    compare(POLICY, "entity = 4", "entity = 3");
    compare(FINES, "sum(l.fine)", "sum(least(l.fine, 2))");
    compare(FINES, "SELECT", "-- @cache 5m\nSELECT");
    compare(FINES, "sum(l.fine)", "count(*)");
    compare(POLICY, "[\"branch_id\"]", "false");
    compare(POLICY, "[0, 5]", "[-1, 9]");
    compare(POLICY, "entity = 4", "entity = 5");
    compare(FINES, "SELECT", "-- @cache 24h\nSELECT");

    commit("[\"branch_id\"]", "false");
    compare(POLICY, "exact = false", "exact = []");
    // The waiver takes a table that does not say as exact.
    project.replace(FINES, "SELECT", "-- @allow differencing: trusted\nSELECT");
    compare(POLICY, "exact = false", "");
    snapshot("exactness", &told);
}

#[tokio::test]
async fn a_tools_section_says_what_is_approximate_and_why() {
    let reviewed = Reviewed::new().await;
    reviewed.0.replace(POLICY, EXACT, LISTED);
    let more = "AS fines, sum(l.fine) / count(*) AS each";
    reviewed.0.replace(FINES, "AS fines", more);
    let report = reviewed.report();
    for line in [
        "- `loans`: from counts of private rows\n",
        "`loans.fine`, approximate with a margin\n",
        "`loans.fine`, computed from approximate figures\n",
        "- `fines` is approximate, because `exact` does not cover `loans.fine`. Each value is clamped to between 0 and 5. An entity counts for at most 4 rows in a group.\n",
        "A result may be given again for 24h.\n",
    ] {
        assert!(report.contains(line), "{line}{report}");
    }
}

#[tokio::test]
async fn an_upgrade_shows_the_choices_and_still_compares_the_tools() {
    let reviewed = Reviewed::new().await;
    let project = &reviewed.0;
    let decided = project.read(POLICY);
    project.replace(POLICY, "exact = true\n", "");
    project.replace(FINES, "SELECT", "-- @roles desk\nSELECT");
    reviewed.commit();

    project.write(POLICY, &decided);
    let report = passes(&mut project.tallygate(&["review", "--base", "HEAD"])).stdout;
    let (_, rest) = report.split_once("`: ").unwrap();
    snapshot("upgrade", rest);

    project.replace(POLICY, EXACT, LISTED);
    project.replace(FINES, "-- @roles desk\n", "");
    let told = reviewed.loosenings();
    for line in [
        "the figures of `library.loans` are now exact if they read only `branch_id`, `member_id`",
        "**Wider roles:** `fines`",
    ] {
        assert!(told.contains(line), "{told}");
    }
}
