//! What comes out is what PostgreSQL holds.

use serde_json::{Value, json};
use tallygate::result::MAX_CHARACTERS;

use crate::session::Session;
use crate::{gateway, hostile_server};

/// PostgreSQL's own JSON for each sample. Where that would lose digits or is not the documented
/// form, it is the value's text. `jsonb` keeps every digit, and trailing zeros too.
const EXPECTED: &str = "
    SET TimeZone = 'Europe/Berlin'; SET DateStyle = ISO; SET IntervalStyle = iso_8601;
    SET extra_float_digits = 1; SET bytea_output = hex; SET lc_monetary = 'C';
    CREATE TABLE expected AS
    SELECT id, key, CASE
        WHEN value = 'null' THEN value
        WHEN key = 'pair' THEN to_jsonb(pair::text)
        WHEN key = 'timetz' THEN to_jsonb(regexp_replace(timetz::text, '([+-]..)$', '\\1:00'))
        WHEN key IN ('numeric', 'amount') THEN to_jsonb(value #>> '{}')
        WHEN key NOT IN ('int8', 'tally') THEN value
        WHEN abs(value::numeric) > 9007199254740991 THEN to_jsonb(value #>> '{}')
        ELSE value END AS value
    FROM samples, jsonb_each(to_jsonb(samples)) WHERE key <> 'id'";

/// How many values were compared, and some that differ.
const COMPARE: &str = "
    SELECT count(*), (array_agg(concat_ws(' ', id, key, got, 'is not', want))
        FILTER (WHERE got::text IS DISTINCT FROM want::text))[:10]
    FROM (
        SELECT id, key, line -> key AS got, CASE WHEN $2 = 'samples' THEN value
            ELSE jsonb_build_array(jsonb_build_array(value, NULL), jsonb_build_array(NULL, value)) END AS want
        FROM unnest($1::text[]) page, jsonb_array_elements(page::jsonb -> 'rows') lines (line)
        JOIN expected ON id = (line -> 'id')::int
    ) pairs";

#[tokio::test]
async fn random_values_of_every_type_are_postgresqls_own() {
    let server = hostile_server().await;
    server.database.run("expected", EXPECTED).await.unwrap();
    let mut connection = server.database.connect().await.unwrap();
    let mut session = Session::start(&mut gateway(&server));
    for tool in ["samples", "arrays"] {
        let page = |after| {
            session
                .call(tool, &json!({ "after": after }).to_string())
                .unwrap()
        };
        let pages: Vec<_> = (0..500).step_by(20).map(page).collect();
        #[allow(clippy::disallowed_methods)]
        let compare = sqlx::query_as(COMPARE).bind(pages).bind(tool);
        let found: (i64, Option<Vec<String>>) = compare.fetch_one(&mut connection).await.unwrap();
        assert_eq!(found, (500 * 43, None), "{tool}");
    }
}

fn result(session: &mut Session, tool: &str, arguments: Value) -> Value {
    serde_json::from_str(&session.call(tool, &arguments.to_string()).unwrap()).unwrap()
}

#[tokio::test]
async fn nulls_from_joins_and_totals_and_near_arrays_come_through() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    assert_eq!(
        result(&mut session, "shelves", json!({}))["rows"],
        json!([
            { "id": 1, "lent": false, "pages": 50 },
            { "id": 1, "lent": true, "pages": 100 },
            { "id": 1, "lent": null, "pages": 150 },
            { "id": 2, "lent": null, "pages": null },
            { "id": 2, "lent": null, "pages": null },
            { "id": null, "lent": null, "pages": 150 },
        ])
    );
    assert_eq!(
        result(&mut session, "oddities", json!({}))["rows"],
        json!([{
            "domain_over_array": [1, "9007199254740993"],
            "array_of_those": ["{1,2}", "{3}"],
            "vector": "1 2",
        }])
    );
}

#[tokio::test]
async fn a_result_is_cut_between_rows_and_flagged_exactly_when_rows_are_missing() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    // The width of each row's text, the rows that there are, and those that fit.
    for (width, count, fit) in [
        (1, 0, 0),
        (1, 1000, 1000),
        (1, 1001, 1000),
        (10_000, 13, 13),
        (10_000, 14, 13),
        (MAX_CHARACTERS, 1, 0),
    ] {
        let text = "界".repeat(width);
        let result = result(
            &mut session,
            "lines",
            json!({ "count": count, "text": text }),
        );
        let rows = (1..=fit).map(|n| json!({ "n": n, "text": text }));
        assert!(
            result["rows"] == Value::from_iter(rows),
            "{count} of {width}"
        );
        assert_eq!(result["truncated"], fit < count);
        assert_eq!(result["note"].is_string(), fit < count);
        assert!(result.to_string().chars().count() <= MAX_CHARACTERS);
    }
}

#[tokio::test]
async fn an_approximate_value_is_written_as_its_type_is_and_fits_the_output_schema() {
    let server = hostile_server().await;
    let mut session = Session::start(&mut gateway(&server));
    let result = result(&mut session, "wards", json!({}));
    let (row, combined) = (&result["rows"][0], &result["small_groups_combined"]);
    assert_eq!(result["rows"].as_array().unwrap().len(), 1);
    assert!(row["ward"] == "large" && combined.get("ward").is_none());
    for (figures, patients) in [(row, 500.0), (combined, 9.0)] {
        assert_eq!(figures["patients"], patients);
        type Read = fn(&Value) -> Option<f64>;
        let columns: [(_, Read, _); 3] = [
            ("nights", |n| Some(n.as_i64()? as f64), 7.0 * patients),
            ("stay", |n| n.as_str()?.parse().ok(), 7.0),
            ("dose", Value::as_f64, 0.5 * patients),
        ];
        for (column, read, truth) in columns {
            let [about, margin] = ["about", "margin"].map(|part| read(&figures[column][part]));
            let within = about
                .zip(margin)
                .is_some_and(|(about, margin)| (about - truth).abs() <= margin);
            assert!(within, "{column} in {figures}");
        }
    }
    assert!(row["nightly"]["about"].is_f64() && row["nightly"].get("margin").is_none());
    assert_eq!(row["long_stays"], json!({ "about": false }));
    let note = result["note"].as_str().unwrap();
    assert!(
        note.contains("3 withheld groups") && note.contains("30"),
        "{note}"
    );
}
