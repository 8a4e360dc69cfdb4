//! Runs each tool's examples, so that its author hears of a useless result before a user does.

use anyhow::Result;
use sqlx::PgConnection;
use tallygate::spec::Session;
use tallygate_compiler::{CheckedTool, Code, Diagnostic};

use crate::terminal::progress;
use crate::{approximation, trial};

/// Says why each approximate figure is so. With `has_rows`, also how far the first example's is moved.
pub(super) async fn report_approximations(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    session: &Session,
    has_rows: bool,
) -> Result<()> {
    let reasons = match tool.sample_calls().first().filter(|_| has_rows) {
        Some(json) => {
            let arguments = trial::arguments(tool, session, json)?;
            approximation::reasons_with_effects(connection, tool, &arguments).await?
        }
        None => approximation::reasons(tool),
    };
    for reason in reasons {
        let indented = reason.replace('\n', "\n             ");
        progress("Noise", &format!("in {}: {indented}", tool.spec().name));
    }
    Ok(())
}

/// One warning for the first example that fails, or that comes back empty or mostly blank.
pub(super) async fn warning(
    connection: &mut PgConnection,
    tool: &CheckedTool,
    session: &Session,
) -> Result<Option<Diagnostic>> {
    let name = &tool.spec().name;
    for json in tool.sample_calls() {
        let see = format!("`tallygate try {name} '{json}'` shows more");
        let result =
            match trial::run(connection, tool, &trial::arguments(tool, session, json)?).await? {
                Ok(result) => result,
                // Its message may quote a row, and this output often ends in a CI log.
                Err(_) => {
                    return Ok(Some(tool.warning(
                        Code::Database,
                        &format!("the call {json} fails in PostgreSQL"),
                        &see,
                    )));
                }
            };
        let (blanks, values) = trial::blanks(&result)?;
        let findings = trial::findings(tool, &result);
        let removed = findings
            .iter()
            .filter(|finding| finding.guard.removes_rows)
            .filter_map(|finding| finding.rows)
            .max();
        let state = match result.rows {
            0 => "empty",
            rows if 2 * blanks > values || removed.is_some_and(|removed| removed > rows) => {
                "mostly withheld"
            }
            _ => continue,
        };
        let (cause, fix) = findings.first().map_or_else(
            || {
                (
                    "no row matches".to_owned(),
                    "give it an example that the data answers, or add sample rows to seed.sql",
                )
            },
            |finding| (finding.cause(), &finding.guard.fix),
        );
        let message = format!("the call {json} comes back {state}: {cause}");
        return Ok(Some(tool.warning(
            Code::Withheld,
            &message,
            &format!("{fix}\n{see}"),
        )));
    }
    Ok(None)
}
