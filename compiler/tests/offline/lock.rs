use tallygate_compiler::Lock;
use tallygate_spec::PgType;

use crate::{LOCK, POLICY, check, project};

const SQL: &str = "-- A tool.\nSELECT sum(salary) FROM emp";

fn prepared() -> String {
    let schema = project(POLICY, LOCK, SQL)
        .unwrap()
        .lock()
        .unwrap()
        .schema()
        .clone();
    Lock::new(
        schema,
        &[check(SQL)
            .unwrap()
            .finish(&[PgType("numeric".to_owned())])
            .unwrap()],
    )
    .to_string()
}

#[test]
fn a_lock_is_written_as_it_is_read() {
    for text in [LOCK.to_owned(), prepared()] {
        assert_eq!(
            project(POLICY, &text, SQL)
                .unwrap()
                .lock()
                .unwrap()
                .to_string(),
            text
        );
    }
}

#[test]
fn only_a_change_that_could_matter_needs_prepare() {
    let lock = prepared();
    let compile = |policy: &str, lock: &str, sql: &str| {
        project(policy, lock, sql).unwrap().compile_uncached()
    };
    assert!(compile(POLICY, &lock, &SQL.replace("A tool.", "Other words.")).is_ok());
    assert!(compile(POLICY, &lock.replace('\n', "\r\n"), SQL).is_ok());
    for stale in [
        compile(POLICY, LOCK, SQL),
        compile(POLICY, &lock, &SQL.replace("salary", "bonus")),
        compile(&format!("min_group_size = 6\n{POLICY}"), &lock, SQL),
        compile(
            POLICY,
            &lock.replace(
                "\"salary\", type = \"numeric\"",
                "\"salary\", type = \"int4\"",
            ),
            SQL,
        ),
        compile(
            POLICY,
            &lock.replace("\"sum\", type = \"numeric\"", "\"sum\", type = \"float8\""),
            SQL,
        ),
        compile(POLICY, "<<<<<<< ours", SQL),
    ] {
        let refusal = stale.unwrap_err();
        assert_eq!(refusal[0].code.name(), "unprepared", "{refusal}");
        assert!(refusal.to_string().contains("tallygate prepare"));
    }
}
