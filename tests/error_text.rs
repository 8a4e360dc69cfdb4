//! The fifth promise: PostgreSQL's message may quote a private value, and it goes nowhere.

use std::fs::{self, File};
use std::process::Command;

use tallygate_cli::client::Client;
use tallygate_cli::throwaway::Throwaway;

/// No tool of the demo casts text, so a child table makes reading `payments` do what `sum(note::int)` would.
const FAILING_CAST: &str = "
    CREATE EXTENSION file_fdw;
    CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
    CREATE FOREIGN TABLE annex () INHERITS (payments)
    SERVER files OPTIONS (program 'echo 1,private note,2026-01-01,card,1,x', format 'csv')";

#[tokio::test]
async fn neither_the_answer_nor_the_log_quotes_a_value() {
    let demo = Throwaway::of_project(env!("CARGO_MANIFEST_DIR").as_ref())
        .await
        .unwrap();
    demo.database.run("setup", FAILING_CAST).await.unwrap();
    let log = demo.server.folder().join("gateway.log");
    let mut gateway = Command::new(env!("CARGO_BIN_EXE_gateway"));
    gateway
        .env("DATABASE_URL", demo.database.url())
        .env_remove("TALLYGATE_AUDIT_LOG");
    gateway
        .current_dir(demo.server.folder())
        .stderr(File::create(&log).unwrap());
    let client = Client::start(gateway).await.unwrap();
    let answer = client.call("median_payment", "{}").await.unwrap();
    client.close().await.unwrap();

    assert!(demo.server.log().unwrap().contains("integer: \"private "));
    assert!(
        answer.is_error && answer.text.starts_with("The query failed."),
        "{}",
        answer.text
    );
    let log = fs::read_to_string(log).unwrap();
    assert!(log.contains("22P02"), "{log}");
    for text in [answer.text, log] {
        assert!(!text.contains("private "), "{text}");
    }
}
