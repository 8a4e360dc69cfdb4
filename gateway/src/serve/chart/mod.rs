//! The page that shows a tool's result as a chart.
//!
//! `view/` holds its script, as modules that are joined here so that building needs no Node.js.
//! They share one scope in the page, so their top-level names must differ, and each import must
//! fit on a line. `.ci/charts` checks them, and that `vendor/` is as its makers published it.

use serde_json::json;
use tallygate_spec::{Accuracy, Chart, Tool};

const LIBRARY: &str = include_str!("vendor/chart.umd.min.js");

/// Each comes after those that it imports.
const MODULES: [&str; 12] = [
    include_str!("view/element.js"),
    include_str!("view/host.js"),
    include_str!("view/theme.js"),
    include_str!("view/result.js"),
    include_str!("view/steps.js"),
    include_str!("view/series.js"),
    include_str!("view/marks.js"),
    include_str!("view/margins.js"),
    include_str!("view/tooltip.js"),
    include_str!("view/draw.js"),
    include_str!("view/table.js"),
    include_str!("view/main.js"),
];

pub(crate) fn page(tool: &Tool, chart: &Chart) -> String {
    let columns: Vec<_> = (tool.columns.iter())
        .map(|column| {
            json!({
                "name": column.name,
                "description": column.description,
                "scale": column.scale(),
                "approximate": column.accuracy != Accuracy::Exact,
            })
        })
        .collect();
    let spec = json!({
        "name": tool.name,
        "description": tool.description,
        "version": env!("CARGO_PKG_VERSION"),
        "chart": chart,
        "columns": columns,
    });
    format!(
        include_str!("page.html"),
        style = include_str!("view/style.css"),
        // Inside a script element only `<` means anything to HTML, and JSON has it only in strings.
        spec = spec.to_string().replace('<', "\\u003c"),
        // A browser's developer tools would fetch the source map.
        library = without_lines("//# sourceMappingURL=", LIBRARY),
        script = without_lines("import ", &MODULES.concat()),
    )
}

fn without_lines(start: &str, text: &str) -> String {
    (text.split_inclusive('\n'))
        .filter(|line| !line.starts_with(start))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::Value;
    use tallygate_spec::{ChartKind, Column, PgType, Roles};

    use super::*;

    /// The page of a tool whose author wrote `text` wherever that is possible.
    fn page_with(text: &str) -> String {
        let tool = Tool {
            name: "sales".to_owned(),
            description: text.to_owned(),
            params: Vec::new(),
            columns: vec![Column {
                name: text.to_owned(),
                field: "field".to_owned(),
                description: text.to_owned(),
                ty: PgType("numeric".to_owned()),
                mask: None,
                accuracy: Accuracy::Exact,
                combined: false,
            }],
            guards: Vec::new(),
            ranked: false,
            timeout_ms: 1,
            max_rows: 1,
            cache_ms: None,
            roles: Roles::new(),
            chart: None,
            reads: Vec::new(),
            reads_catalog: false,
            approximation: None,
            sql_hash: String::new(),
        };
        let chart = Chart {
            kind: ChartKind::Bar,
            x: None,
            y: vec![text.to_owned()],
            series: Vec::new(),
            has_totals: false,
        };
        page(&tool, &chart)
    }

    #[test]
    fn what_an_author_wrote_stays_text() {
        let plain = page_with("plain").matches('<').count();
        for text in [
            "</script><script>alert(1)</script>",
            "<!--<SCRIPT>",
            "\\</ScRiPt \"\u{2028}&lt;",
            "{script}\nimport x",
        ] {
            let page = page_with(text);
            assert_eq!(page.matches('<').count(), plain, "{text}");
            let (_, rest) = page.split_once(r#"id="spec">"#).unwrap();
            let (spec, _) = rest.split_once("</script>").unwrap();
            let spec: Value = serde_json::from_str(spec).unwrap();
            assert_eq!(spec["description"], text);
            assert_eq!(spec["chart"]["y"], json!([text]));
            assert_eq!(
                spec["columns"],
                json!([{"name": text, "description": text, "scale": "number", "approximate": false}])
            );
        }
    }

    #[test]
    fn the_scripts_stay_in_their_elements_and_name_no_other_file() {
        let page = page_with("plain").to_lowercase();
        assert_eq!(page.matches("<script").count(), 3);
        assert_eq!(page.matches("</script").count(), 3);
        for unwanted in ["<!--", "sourcemappingurl", "\nimport "] {
            assert!(!page.contains(unwanted), "{unwanted}");
        }
    }
}
