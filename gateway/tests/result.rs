//! A result's limits, flags and printed forms.

use serde_json::{Value, json};
use tallygate::result::{Cell, Encoded, Encoder, Format, Layout, MAX_CHARACTERS, render};
use tallygate::spec::{Mask, Tool};

fn tool(max_rows: u32) -> Tool {
    let column = |name, ty| json!({ "name": name, "field": name, "description": "", "ty": ty });
    let guard = |kind, blanks: &[&str], note| json!({ "kind": kind, "removes_rows": blanks.is_empty(), "blanks": blanks, "note": note, "demands": "", "fix": "" });
    serde_json::from_value(json!({
        "name": "t", "description": "", "params": [], "ranked": true,
        "columns": [column("name", "text"), column("total", "numeric")],
        "guards": [guard("group", &[], "Small groups."), guard("figure", &["total"], "Thin figures.")],
        "timeout_ms": 1000, "max_rows": max_rows, "reads": [], "roles": [], "reads_catalog": false, "sql_hash": "",
    }))
    .unwrap()
}

fn encode(tool: &Tool, guard_counts: Option<[i64; 2]>, names: &[&str]) -> (Encoded, Value) {
    let layout = Layout::new(tool, None).unwrap();
    let mut encoder = Encoder::new(tool, &layout);
    if let Some(counts) = guard_counts {
        encoder
            .push(&[Cell::Null, Cell::Null], Some(counts.to_vec()))
            .unwrap();
    }
    for name in names {
        encoder
            .push(&[Cell::Text(name), Cell::Text("-1.50")], None)
            .unwrap();
    }
    let result = encoder.finish();
    let value = serde_json::from_str(&result.json).unwrap();
    (result, value)
}

#[test]
fn a_whole_result_has_no_note() {
    assert_eq!(
        encode(&tool(1), None, &[]).0.json,
        r#"{"rows":[],"truncated":false,"withheld":false}"#
    );
    assert_eq!(
        encode(&tool(1), None, &["a"]).0.json,
        r#"{"rows":[{"name":"a","total":"-1.50"}],"truncated":false,"withheld":false}"#
    );
}

#[test]
fn the_note_names_the_guards_that_applied_and_not_their_counts() {
    let (result, value) = encode(&tool(1), Some([0, 3]), &["a"]);
    assert_eq!(
        (result.rows, result.truncated, result.withheld),
        (1, false, true)
    );
    assert_eq!(value["blanked"], json!(["total"]));
    let note = value["note"].as_str().unwrap();
    assert!(
        note.starts_with("Thin figures.") && note.contains("rank") && !note.contains("missing row"),
        "{note}"
    );
    assert_eq!(result.json, encode(&tool(1), Some([0, 4]), &["a"]).0.json);

    let (_, value) = encode(&tool(1), Some([2, 0]), &[]);
    assert_eq!(
        (&value["withheld"], &value["blanked"]),
        (&json!(true), &json!([]))
    );
    assert!(value["note"].as_str().unwrap().starts_with("Small groups."));
}

#[test]
fn truncation_keeps_the_first_rows_whole_and_says_so() {
    let mut rng = fastrand::Rng::with_seed(4);
    for _ in 0..60 {
        let tool = tool(rng.u32(1..12));
        let names: Vec<_> = (0..rng.usize(0..12))
            .map(|_| "é".repeat(rng.usize(0..40_000)))
            .collect();
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        let (result, value) = encode(&tool, rng.bool().then_some([1, 1]), &names);
        let kept: Vec<_> = value["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| &row["name"])
            .collect();
        let length = result.json.chars().count();
        assert!(
            kept == names[..result.rows]
                && result.rows <= tool.max_rows as usize
                && length <= MAX_CHARACTERS
        );
        assert_eq!(value["truncated"], result.rows < names.len());
        assert_eq!(
            value["note"]
                .as_str()
                .is_some_and(|note| note.contains("cut after")),
            result.truncated
        );
        if result.truncated && result.rows < tool.max_rows as usize {
            assert!(length + names[result.rows].chars().count() > MAX_CHARACTERS - 1000);
        }
    }
}

#[test]
fn a_masked_column_is_a_string_and_a_hash_needs_its_key() {
    let mut tool = tool(1);
    tool.columns[1].mask = Some(Mask::Redact);
    assert_eq!(encode(&tool, None, &["a"]).1["rows"][0]["total"], "***");
    tool.columns[1].mask = Some(Mask::Hash);
    assert!(
        Layout::new(&tool, None)
            .is_err_and(|error| error.to_string().contains("TALLYGATE_MASK_KEY"))
    );
}

#[test]
fn values_stay_text_in_a_terminal_and_a_spreadsheet() {
    let tool = tool(5);
    let (result, _) = encode(&tool, None, &["=1+1", "a,\n\u{1b}[2J"]);
    let printed = |format| {
        let mut out = Vec::new();
        render(&mut out, &tool, &result, format).unwrap();
        String::from_utf8(out).unwrap()
    };
    assert_eq!(
        printed(Format::Csv),
        "name,total\n'=1+1,-1.50\n\"a,\n\\u001b[2J\",-1.50\n"
    );
    assert_eq!(
        printed(Format::Table),
        "name               total\n=1+1               -1.50\na,\\u000a\\u001b[2J  -1.50\n"
    );
}
