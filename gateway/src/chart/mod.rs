//! The page that shows a tool's result as a chart.

use tallygate_spec::{Chart, Tool};

pub(crate) fn page(tool: &Tool, chart: &Chart) -> String {
    format!(
        "<!doctype html><title>{}</title>{}",
        tool.name,
        chart.y.len()
    )
}
