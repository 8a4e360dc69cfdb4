//! The upgrade that CHANGELOG.md describes. `demo/` is the demo as the first release had it, and
//! `answers.jsonl` is what that release's gateway gave for each example that reads its tables.

use std::fs;
use std::path::Path;

use serde_json::Value;
use tallygate_cli::target::Target;
use tallygate_cli::{describe, prepare, trial};
use tallygate_compiler::Project;

const RELEASED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/first_release/demo");
const PRIVATE_TABLES: [&str; 3] = ["buyers", "payments", "sales_ledger"];

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        match entry.path().is_dir() {
            true => copy(&entry.path(), &target),
            false => _ = fs::copy(entry.path(), target).unwrap(),
        }
    }
}

#[test]
fn its_lock_opens_and_one_error_lists_the_undecided_tables() {
    let project = Project::read(RELEASED.as_ref()).unwrap();
    assert_eq!(project.lock().unwrap().schema().tables.len(), 5);
    let errors = project.compile().unwrap_err();
    let found: Vec<_> = (errors.iter())
        .map(|error| (error.code.name(), &*error.file))
        .collect();
    assert_eq!(found, [("undecided", Project::POLICY_PATH)], "{errors}");
    for table in PRIVATE_TABLES {
        assert!(errors.to_string().contains(table), "{errors}");
    }
}

#[tokio::test]
async fn stating_exact_and_preparing_gives_the_same_figures() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path();
    copy(RELEASED.as_ref(), root);
    let mut policy = fs::read_to_string(root.join(Project::POLICY_PATH)).unwrap();
    for table in PRIVATE_TABLES {
        let heading = format!("[tables.{table}]\n");
        policy = policy.replace(&heading, &format!("{heading}exact = true\n"));
    }
    fs::write(root.join(Project::POLICY_PATH), policy).unwrap();
    prepare::run(root, None, false).await.unwrap();

    let project = Project::read(root).unwrap();
    let compiled = project.compile_exactly().unwrap();
    assert_eq!(compiled.tools.len(), 12);
    let mut target = Target::open(root, None).await.unwrap();
    let connection = &mut target.connection;
    describe::project(connection, &project).await.unwrap();
    for line in include_str!("answers.jsonl").lines() {
        let was: Value = serde_json::from_str(line).unwrap();
        let mut tools = compiled.tools.iter();
        let tool = tools.find(|tool| was["tool"] == tool.spec().name).unwrap();
        let json = was["arguments"].to_string();
        let arguments = trial::arguments(tool, &compiled.session, &json).unwrap();
        let result = trial::run(connection, tool, &arguments).await.unwrap();
        let is: Value = serde_json::from_str(&result.unwrap().json).unwrap();
        for part in ["rows", "withheld"] {
            assert_eq!(is[part], was[part], "{} {json}", was["tool"]);
        }
    }
}
