//! A result's limits, flags and printed forms.

use serde_json::{Value, json};
use tallygate::result::{Cell, Encoded, Encoder, Format, Layout, MAX_CHARACTERS, render};
use tallygate::spec::{Accuracy, Column, Mask, PgType, Tool};

fn tool(max_rows: u32) -> Tool {
    let column = |name, ty| json!({ "name": name, "field": name, "description": "", "ty": ty, "accuracy": "exact", "combined": false });
    let guard = |kind, blanks: &[&str], note| json!({ "kind": kind, "removes_rows": blanks.is_empty(), "blanks": blanks, "note": note, "demands": "", "fix": "", "always": false });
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
            .push_cells(vec![Cell::Null, Cell::Null], Some(counts.to_vec()))
            .unwrap();
    }
    for name in names {
        encoder
            .push_cells(
                vec![Cell::Text((*name).into()), Cell::Text("-1.50".into())],
                None,
            )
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
    let printed = |format| printed(&tool, &result, format).0;
    assert_eq!(
        printed(Format::Csv),
        "name,total\n'=1+1,-1.50\n\"a,\n\\u001b[2J\",-1.50\n"
    );
    assert_eq!(
        printed(Format::Table),
        "name               total\n=1+1               -1.50\na,\\u000a\\u001b[2J  -1.50\n"
    );
}

fn printed(tool: &Tool, result: &Encoded, format: Format) -> (String, Option<String>) {
    let mut out = Vec::new();
    let note = render(&mut out, tool, result, format).unwrap();
    (String::from_utf8(out).unwrap(), note)
}

/// Its cells are a name, four figures, and the margins of `total` and `sick`.
fn approximate_tool() -> Tool {
    let mut tool = tool(5);
    let figure = |name: &str, ty: &str, accuracy, combined| Column {
        name: name.into(),
        ty: PgType(ty.into()),
        accuracy,
        combined,
        ..tool.columns[1].clone()
    };
    let figures = [
        figure("total", "numeric", Accuracy::Margin, true),
        figure("people", "int8", Accuracy::Exact, true),
        figure("index", "float8", Accuracy::Derived, false),
        figure("sick", "int8", Accuracy::Margin, true),
    ];
    tool.columns.splice(1.., figures);
    tool.approximation = Some("Pay is approximate.".into());
    tool
}

fn encode_approximate(status: Option<[i64; 3]>, name: &str) -> Encoded {
    use Cell::{Integer, Null, Text};
    let tool = approximate_tool();
    let layout = Layout::new(&tool, None).unwrap();
    let mut encoder = Encoder::new(&tool, &layout);
    #[rustfmt::skip]
    let [combined, whole, blank] = [
        [Null, Text("58000".into()), Integer(11), Null, Null, Text("36000".into()), Null],
        [Text(name.into()), Text("-61400".into()), Integer(214), Text("1.04".into()), Integer(9), Text("1900".into()), Text("5".into())],
        [Text("Legal".into()), Null, Integer(6), Null, Integer(0), Text("70000".into()), Text("5".into())],
    ];
    if let Some(counts) = status {
        encoder
            .push_cells(combined.to_vec(), Some(counts.to_vec()))
            .unwrap();
    }
    encoder.push_cells(whole.to_vec(), None).unwrap();
    encoder.push_cells(blank.to_vec(), None).unwrap();
    encoder.finish()
}

#[test]
fn an_approximate_value_is_an_object_and_always_has_its_note() {
    assert_eq!(
        encode_approximate(None, "Sales").json,
        concat!(
            r#"{"rows":[{"name":"Sales","total":{"about":"-61400","margin":"1900"},"people":214,"#,
            r#""index":{"about":1.04},"sick":{"about":9,"margin":5}},"#,
            r#"{"name":"Legal","total":null,"people":6,"index":null,"sick":{"about":0,"margin":5}}],"#,
            r#""truncated":false,"withheld":false,"blanked":[],"note":"Pay is approximate."}"#
        )
    );
}

#[test]
fn a_figure_without_its_margin_fails_the_call() {
    let mut tool = tool(1);
    tool.columns[1].accuracy = Accuracy::Margin;
    let layout = Layout::new(&tool, None).unwrap();
    let cells = [Cell::Null, Cell::Text("1".into()), Cell::Null];
    assert!(
        Encoder::new(&tool, &layout)
            .push_cells(cells.to_vec(), None)
            .is_err()
    );
}

#[test]
fn groups_that_are_not_combined_are_not_counted() {
    let json = |status| encode_approximate(Some(status), "Sales").json;
    assert_eq!(json([1, 0, 0]), json([7, 0, 0]));
    assert!(!json([1, 0, 0]).contains("small_groups_combined"));
}

#[test]
fn the_combined_groups_follow_the_rows_and_are_counted_in_the_note() {
    let result = encode_approximate(Some([4, 0, 3]), "Sales");
    let member = r#"}],"small_groups_combined":{"total":{"about":"58000","margin":"36000"},"people":11,"sick":null},"truncated""#;
    assert!(result.json.contains(member), "{}", result.json);
    assert!(result.json.contains("the figures of 3 withheld groups"));
    assert_eq!(
        (result.rows, result.guard_counts, result.combined_groups),
        (2, vec![4, 0], 3)
    );
}

#[test]
fn the_combined_groups_count_towards_the_size_limit() {
    let mut tool = tool(1);
    tool.columns[1].combined = true;
    let layout = Layout::new(&tool, None).unwrap();
    for (digits, rows, groups) in [(60_000, 1, 2), (80_000, 0, 2), (MAX_CHARACTERS, 1, 0)] {
        let (total, name) = ("9".repeat(digits), "x".repeat(70_000));
        let mut encoder = Encoder::new(&tool, &layout);
        let status = Some(vec![2, 0, 2]);
        (encoder.push_cells(vec![Cell::Null, Cell::Text(total.clone())], status)).unwrap();
        (encoder.push_cells(vec![Cell::Text(name.clone()), Cell::Null], None)).unwrap();
        let result = encoder.finish();
        assert_eq!((result.rows, result.combined_groups), (rows, groups));
        assert_eq!(result.json.contains("small_groups_combined"), groups > 0);
        assert!(result.json.len() <= MAX_CHARACTERS);
    }
}

#[test]
fn a_table_and_a_csv_show_what_is_approximate() {
    let result = encode_approximate(Some([3, 1, 3]), "Sales");
    assert_eq!(
        printed(&approximate_tool(), &result, Format::Table).0,
        "name                     total          people  index       sick\n\
         Sales                    -61400 ± 1900  214     about 1.04  9 ± 5\n\
         Legal                    NULL           6       NULL        0 ± 5\n\
         (small groups combined)  58000 ± 36000  11                  NULL\n"
    );
    let (csv, note) = printed(&approximate_tool(), &result, Format::Csv);
    assert_eq!(
        csv,
        "name,total.about,total.margin,people,index.about,sick.about,sick.margin\n\
         Sales,-61400,1900,214,1.04,9,5\n\
         Legal,,,6,,0,5\n"
    );
    let note = note.unwrap();
    assert!(
        note.ends_with("total = 58000 ± 36000, people = 11, sick = NULL."),
        "{note}"
    );
}
