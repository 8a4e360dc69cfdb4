//! `deny` keeps a table's rows out, under whichever name a partition or a child gives them.

use tallygate_cli::throwaway::Database;
use tallygate_compiler::Project as Files;

use crate::project::{Project, fails, passes};
use crate::{POLICY, initialized};

const TABLES: &str = "
    CREATE TABLE payroll (year int, month int) PARTITION BY LIST (year);
    CREATE TABLE pay_2026 PARTITION OF payroll FOR VALUES IN (2026) PARTITION BY LIST (month);
    CREATE TABLE pay_2026_01 PARTITION OF pay_2026 FOR VALUES IN (1);
    CREATE TABLE pay_2027 PARTITION OF payroll FOR VALUES IN (2027);
    CREATE TABLE people (id int);
    CREATE TABLE guests () INHERITS (people);
    CREATE TABLE staff () INHERITS (people);
    CREATE TABLE drivers (licence text);
    CREATE TABLE chauffeurs () INHERITS (staff, drivers);
    CREATE TABLE rooms (id int);";

fn prepare(project: &Project, database: &Database) -> std::process::Command {
    project.tallygate(&["prepare", "--database-url", database.url()])
}

fn locked(project: &Project) -> String {
    let files = Files::read(&project.path("")).unwrap();
    let tables = files.lock().unwrap().schema().tables.iter();
    Vec::from_iter(tables.map(|table| &*table.name.name)).join(" ")
}

#[tokio::test]
async fn a_glob_passes_over_every_table_that_shares_rows_with_a_denied_one() {
    let (project, database) = initialized(TABLES).await;
    for (deny, listed) in [
        (r#""payroll", "people""#, "rooms"),
        (r#""public.PAY_2026", "staff""#, "guests pay_2027 rooms"),
        (r#""pay*", "guests""#, "chauffeurs drivers rooms staff"),
    ] {
        let policy = format!("deny = [{deny}]\n[tables.\"*\"]\npublic = true");
        project.write(POLICY, &policy);
        passes(&mut prepare(&project, &database));
        assert_eq!(locked(&project), listed, "{deny}");
        passes(&mut project.tallygate(&["check"]));
        passes(&mut project.tallygate(&["prepare", "--check"]));
    }
}

#[tokio::test]
async fn an_entry_that_names_such_a_table_is_a_mistake() {
    let (project, database) = initialized(TABLES).await;
    for (denied, named) in [
        ("payroll", "pay_2026_01"),
        ("pay_2026_01", "payroll"),
        ("staff", "drivers"),
    ] {
        let policy = format!("deny = [\"{denied}\"]\n[tables.{named}]\npublic = true");
        project.write(POLICY, &policy);
        let said = format!("`public.{named}` holds rows of `public.{denied}`");
        fails(&mut prepare(&project, &database), &said);
    }
}

#[tokio::test]
async fn a_lock_from_before_the_deny_is_refused_and_the_throwaway_knows_the_parent() {
    let (project, database) = initialized(TABLES).await;
    let glob = "[tables.\"pay_*_01\"]\npublic = true";
    project.write(POLICY, glob);
    project.write("queries/pay.sql", "-- Pay.\nSELECT year FROM pay_2026_01");
    passes(&mut prepare(&project, &database));
    passes(&mut project.tallygate(&["prepare", "--check"]));
    assert!(!project.read("schema.sql").contains("people"));

    project.write(POLICY, &format!("deny = [\"payroll\"]\n{glob}"));
    let stale = "schema.lock was written before `deny` had `payroll`";
    fails(&mut project.tallygate(&["check"]), stale);
    let unlisted = "the policy lists no table `pay_2026_01`";
    fails(&mut project.tallygate(&["prepare"]), unlisted);
    fails(&mut project.tallygate(&["check"]), unlisted);
}
