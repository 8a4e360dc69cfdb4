//! One line for every call, before its reply.

use std::collections::BTreeSet;
use std::{fs, thread};

use serde_json::{Value, json};
use tallygate_cli::throwaway::Throwaway;

use crate::session::Session;
use crate::{gateway, hostile_server};

pub const FILE: &str = "audit.jsonl";

fn lines(server: &Throwaway) -> Vec<Value> {
    let log = fs::read_to_string(server.server.folder().join(FILE)).unwrap();
    log.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

/// The call fails, and by then it has added one line, with this outcome and the reply's id.
fn fails(
    server: &Throwaway,
    session: &mut Session,
    tool: &str,
    arguments: &str,
    outcome: &str,
) -> Value {
    let before = lines(server).len();
    let message = session.call(tool, arguments).unwrap_err();
    let [line] = <[_; 1]>::try_from(lines(server).split_off(before)).unwrap();
    assert_eq!(line["outcome"], outcome);
    assert_eq!((&line["tool"], &line["rows"]), (&json!(tool), &json!(0)));
    assert!(message.contains(line["id"].as_str().unwrap()), "{message}");
    assert!(line.to_string().len() < 5000);
    line
}

#[tokio::test]
async fn a_line_describes_its_call_and_holds_nothing_else() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    session.call("lines", r#"{"count": 1500}"#).unwrap();
    let [mut line] = <[_; 1]>::try_from(lines(&server)).unwrap();
    let mut take = |field| line.as_object_mut().unwrap().remove(field).unwrap();
    let text = |value: Value| value.as_str().unwrap().to_owned();
    assert_eq!(
        text(take("time")).replace(char::is_numeric, "0"),
        "0000-00-00T00:00:00.000Z"
    );
    assert_eq!(text(take("id")).len(), 36);
    assert!(take("duration_ms").as_f64().unwrap() > 0.0);
    let cached = format!(
        "{}/.sqlx/query-{}.json",
        env!("CARGO_MANIFEST_DIR"),
        text(take("sql_hash"))
    );
    assert!(fs::read_to_string(cached).unwrap().contains("lines"));
    assert_eq!(
        line,
        json!({
            "caller": "stdio", "tool": "lines", "arguments": { "count": 1500 },
            "outcome": "ok", "rows": 1000, "truncated": true, "withheld": false,
        })
    );
}

#[tokio::test]
async fn a_line_says_that_something_was_withheld() {
    let server = hostile_server().await;
    let result = Session::start(&mut gateway(&server)).call("teams", "{}");
    assert!(
        result
            .unwrap()
            .contains(r#"[{"team":"a","pay":"7772.50"}]"#)
    );
    let line = &lines(&server)[0];
    assert_eq!(
        (&line["rows"], &line["withheld"]),
        (&json!(1), &json!(true))
    );
}

#[tokio::test]
async fn each_failure_has_its_line() {
    let server = hostile_server().await;
    let session = &mut Session::start(&mut gateway(&server));
    fails(&server, session, "absent", "{}", "unknown_tool");
    fails(&server, session, "lines", "{}", "invalid_arguments");
    let huge = json!({ "text": "x".repeat(1 << 20) }).to_string();
    fails(&server, session, "lines", &huge, "too_large");
    let line = fails(
        &server,
        session,
        "lines",
        r#"{"count": 1, "divisor": 0}"#,
        "database_error",
    );
    assert_eq!(line["sqlstate"], "22012");
    assert!(!line.to_string().contains("division"));

    let mut locker = server.database.connect().await.unwrap();
    #[allow(clippy::disallowed_methods)]
    sqlx::raw_sql("BEGIN; LOCK books")
        .execute(&mut locker)
        .await
        .unwrap();
    fails(&server, session, "impatient", "{}", "locked");
    drop(locker);

    let change = "ALTER TABLE books ALTER pages TYPE numeric; ALTER TYPE mood RENAME VALUE 'calm' TO 'still'";
    server.database.run("drift", change).await.unwrap();
    fails(&server, session, "shelves", "{}", "drift");
    fails(&server, session, "samples", "{}", "drift");
    server.server.stop().unwrap();
    fails(&server, session, "echo", "{}", "unavailable");

    let session = &mut Session::start(gateway(&server).env("TALLYGATE_RATE_LIMIT", "1"));
    fails(&server, session, "absent", "{}", "unknown_tool");
    fails(&server, session, "echo", "{}", "rate_limited");
}

#[tokio::test]
async fn calls_that_are_turned_away_cancelled_or_abandoned_have_theirs() {
    const CALLS: usize = 257;
    let server = hostile_server().await;
    let mut locker = server.database.connect().await.unwrap();
    #[allow(clippy::disallowed_methods)]
    sqlx::raw_sql("BEGIN; LOCK lines")
        .execute(&mut locker)
        .await
        .unwrap();
    let mut session = Session::start(&mut gateway(&server));
    let ids = [(); CALLS].map(|()| session.send("lines", r#"{"count": 1}"#));
    assert!(session.reply().contains("Too many calls"));
    session.notify("notifications/cancelled", json!({ "requestId": ids[0] }));
    drop(session);

    let lines = lines(&server);
    let count = |outcome| {
        lines
            .iter()
            .filter(|line| line["outcome"] == outcome)
            .count()
    };
    assert_eq!(
        (count("busy"), count("cancelled"), lines.len()),
        (1, CALLS - 1, CALLS)
    );
}

#[tokio::test]
async fn processes_share_one_file() {
    let server = hostile_server().await;
    thread::scope(|scope| {
        for process in 0..4 {
            let mut command = gateway(&server);
            scope.spawn(move || {
                let mut session = Session::start(&mut command);
                for call in 0..100 {
                    let text = format!("{process} {call} {}", "x".repeat(1900));
                    let arguments = json!({ "count": 1, "text": text }).to_string();
                    session.call("lines", &arguments).unwrap();
                }
            });
        }
    });
    let lines = lines(&server);
    let texts = lines
        .iter()
        .map(|line| line["arguments"]["text"].as_str().unwrap());
    assert_eq!((lines.len(), BTreeSet::from_iter(texts).len()), (400, 400));
}

#[tokio::test]
async fn no_result_leaves_without_its_line() {
    let server = hostile_server().await;
    let call = || {
        let mut call = gateway(&server);
        call.args(["call", "shelves"]);
        call
    };
    let unopened = call()
        .env("TALLYGATE_AUDIT_LOG", "absent/audit")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&unopened.stderr).contains("cannot open the audit log"));
    assert!(!unopened.status.success() && unopened.stdout.is_empty());

    // The log is stderr, which nobody reads any longer.
    let (_, unread) = std::io::pipe().unwrap();
    let unwritten = call()
        .env_remove("TALLYGATE_AUDIT_LOG")
        .stderr(unread)
        .output()
        .unwrap();
    assert!(!unwritten.status.success() && unwritten.stdout.is_empty());

    #[cfg(target_os = "linux")]
    {
        let mut session = Session::start(gateway(&server).env("TALLYGATE_AUDIT_LOG", "/dev/full"));
        let refusal = session.call("shelves", "{}").unwrap_err();
        assert!(
            refusal.starts_with("The audit log cannot be written"),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn the_log_follows_its_path_through_a_rotation() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    let folder = server.server.folder();
    for rotated in ["audit.1", "audit.2"] {
        session.call("shelves", "{}").unwrap();
        assert_eq!(lines(&server).len(), 1);
        fs::rename(folder.join(FILE), folder.join(rotated)).unwrap();
    }
}

#[tokio::test]
async fn valid_arguments_are_kept_whole() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    let arguments = json!({"a_text": "é".repeat(5000)});
    session.call("echo", &arguments.to_string()).unwrap();
    assert_eq!(lines(&server)[0]["arguments"], arguments);
}
