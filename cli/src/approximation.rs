//! Tells an author why a figure is approximate, and how far the policy's limits move it on real rows.

use anyhow::Result;
use sqlx::{PgConnection, Row};
use tallygate::spec::Arguments;
use tallygate_compiler::{Approximation, CheckedTool};

use crate::terminal::count;
use crate::trial;

/// Whole sentences. `code` marks a name, which an author has chosen.
pub fn reason(approximation: &Approximation, code: impl Fn(&str) -> String) -> String {
    let because: Vec<_> = approximation.because.iter().map(|it| code(it)).collect();
    let bounds = approximation.bounds.map(|bounds| {
        format!(
            "Each value is clamped to between {} and {}. ",
            bounds.low, bounds.high
        )
    });
    format!(
        "{} is approximate, because `exact` does not cover {}. {}An entity counts for at most {} in a group.",
        code(&approximation.figure),
        because.join(", "),
        bounds.unwrap_or_default(),
        count(approximation.rows_per_entity as usize, "row"),
    )
}

/// The reason for each approximate figure, for a terminal.
pub fn reasons(tool: &CheckedTool) -> Vec<String> {
    let figures = tool.query().approximations().iter();
    figures
        .map(|figure| reason(figure, |name| format!("`{name}`")))
        .collect()
}

/// The same, each followed by what the limits do to that figure in one call.
pub async fn reasons_with_effects(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    arguments: &Arguments,
) -> Result<Vec<String>> {
    let Some(sql) = tool.query().effects_sql() else {
        return Ok(reasons(tool));
    };
    let percents: Vec<Option<f64>> =
        match trial::fetch_sql(connection, sql, tool, arguments).await? {
            Ok(rows) => rows[0].try_get(0)?,
            // Its message may quote a row. The tool's own statement reports any mistake in the query.
            Err(_) => vec![None; 2 * tool.query().approximations().len()],
        };
    let figures = tool.query().approximations().iter();
    let told = (figures.zip(reasons(tool)).zip(percents.chunks_exact(2))).map(
        |((figure, reason), percents)| {
            let by_bounds =
                (figure.bounds).map(|_| format!("{} by the bounds, and ", moved(percents[0])));
            format!(
                "{reason}\nOver all groups, it is moved {}{} by `rows_per_entity`.",
                by_bounds.unwrap_or_default(),
                moved(percents[1]),
            )
        },
    );
    Ok(told.collect())
}

fn moved(percent: Option<f64>) -> String {
    match percent.filter(|percent| percent.is_finite()) {
        None => "an unknown amount".to_owned(),
        Some(0.) => "0%".to_owned(),
        Some(percent) if percent.abs() < 0.05 => "under 0.1%".to_owned(),
        Some(percent) => format!("{percent:+.1}%"),
    }
}
