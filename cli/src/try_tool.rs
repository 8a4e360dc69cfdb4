//! `tallygate try`: one file's result, and what its guards did to it.

use anyhow::{Result, anyhow};
use tallygate::result::{self, Format};

use crate::approximation;
use crate::terminal::{count, output};
use crate::trial::{self, OneCall};

pub async fn run(call: OneCall) -> Result<()> {
    let OneCall {
        mut target,
        tool,
        arguments,
    } = call;
    let connection = &mut target.connection;
    let result = trial::run(connection, &tool, &arguments).await?;
    let result = result.map_err(|message| anyhow!("PostgreSQL says: {message}"))?;

    let mut table = Vec::new();
    let note = result::render(&mut table, tool.spec(), &result, Format::Table)?;
    output(&String::from_utf8(table)?);
    if !result.withheld {
        output(&format!(
            "{}. Nothing was withheld.",
            count(result.rows, "row")
        ));
    } else {
        let blanks = count(trial::blanks(&result)?.0, "blank figure");
        output(&format!(
            "{} with {blanks}. Withheld:",
            count(result.rows, "row")
        ));
    }
    for finding in trial::findings(&tool, &result) {
        let guard = finding.guard;
        let blanks =
            (!guard.blanks.is_empty()).then(|| format!("blanks {}", guard.blanks.join(", ")));
        let effects: Vec<_> = guard
            .removes_rows
            .then(|| "removes rows".to_owned())
            .into_iter()
            .chain(blanks)
            .collect();
        let effect = if effects.is_empty() {
            "changes the order".to_owned()
        } else {
            effects.join(" and ")
        };
        output(&format!(
            "- {}\n  The {} guard {effect}.\n  Fix: {}",
            finding.cause(),
            guard.kind.name(),
            guard.fix
        ));
    }
    for told in approximation::reasons_with_effects(connection, &tool, &arguments).await? {
        output(&format!("\n{told}"));
    }
    note.iter()
        .for_each(|note| output(&format!("\nThe assistant is told: {note}")));
    Ok(())
}
