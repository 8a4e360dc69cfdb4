//! A tool's `Row` and `Arguments`, against what `try` shows and what `tools/list` says.

use serde::Serialize;
use serde_json::{Value, json};
use tallygate::types::{Approximate, BigInt, Decimal};
use tallygate::{Answer, Client};
use tallygate_cli::throwaway::Throwaway;
use tallygate_cli::trial::{self, OneCall};

tallygate::tools!();

/// The rows as `tallygate try` gives them, which has no rustc.
async fn tried(throwaway: &Throwaway, tool: &str, arguments: &impl Serialize) -> String {
    let (root, arguments) = (
        env!("CARGO_MANIFEST_DIR"),
        serde_json::to_string(arguments).unwrap(),
    );
    let url = Some(throwaway.database.url());
    let mut call = OneCall::open(root.as_ref(), tool, Some(&arguments), url)
        .await
        .unwrap();
    let result = trial::run(&mut call.target.connection, &call.tool, &call.arguments).await;
    let json = result.unwrap().unwrap().json;
    json[r#"{"rows":"#.len()..json.rfind(r#","truncated":"#).unwrap()].to_owned()
}

fn rows<Row: Serialize>(answer: anyhow::Result<Answer<Row>>) -> String {
    let rows = answer.unwrap().rows;
    assert!(!rows.is_empty());
    serde_json::to_string(&rows).unwrap()
}

#[tokio::test]
async fn typed_rows_have_the_very_text_that_try_shows() {
    let throwaway = crate::hostile_server().await;
    let client = Client::new(&tools::PROJECT, throwaway.database.url()).unwrap();
    macro_rules! compare {
        ($($tool:ident $arguments:tt),*) => {$(
            let arguments = tools::$tool::Arguments $arguments;
            let typed = rows(tools::$tool::call(&client, &arguments).await);
            assert_eq!(typed, tried(&throwaway, stringify!($tool), &arguments).await);
        )*};
    }
    compare!(
        samples { after: None },
        samples { after: Some(5) },
        arrays { after: None },
        oddities {}
    );
    client.close().await;
}

#[tokio::test]
async fn a_program_gets_the_guards_and_the_margins() {
    let throwaway = crate::hostile_server().await;
    let client = Client::new(&tools::PROJECT, throwaway.database.url()).unwrap();
    let teams = tools::teams::call(&client, &tools::teams::Arguments {})
        .await
        .unwrap();
    assert!(teams.withheld && teams.note.is_some());

    let wards = tools::wards::call(&client, &tools::wards::Arguments {})
        .await
        .unwrap();
    let ward = &wards.rows[0];
    let nights: &Approximate<BigInt> = ward.nights.as_ref().unwrap();
    let stay: &Approximate<Decimal> = ward.stay.as_ref().unwrap();
    assert!(nights.margin.0 > 0 && stay.margin.as_str().parse::<f64>().unwrap() > 0.0);
    client.close().await;
}

#[test]
fn the_structs_have_the_schemas_that_clients_get() {
    let output = crate::program()
        .args(["tools", "--format", "json"])
        .output()
        .unwrap();
    let listed: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut tools = listed["tools"].as_array().unwrap().iter();
    let samples = tools.find(|tool| tool["name"] == "samples").unwrap();
    let (arguments, row) = (
        schemars::schema_for!(tools::samples::Arguments),
        schemars::schema_for!(tools::samples::Row),
    );
    assert_eq!(
        json!(arguments)["properties"],
        samples["inputSchema"]["properties"]
    );
    let listed_row = &samples["outputSchema"]["properties"]["rows"]["items"];
    assert_eq!(json!(row)["properties"], listed_row["properties"]);
    assert!(listed_row["properties"]["id"].is_object());
}
