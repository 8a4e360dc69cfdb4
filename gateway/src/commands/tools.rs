//! `gateway tools`.

use std::io::{self, Write};

use clap::ValueEnum;
use jiff::tz::TimeZone;

use crate::call::registry::Registered;

use crate::result;
use crate::result::json::printable;
use crate::serve::mcp;

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum ListFormat {
    Table,
    Json,
}

pub(crate) fn list<'a>(
    tools: impl Iterator<Item = &'a Registered>,
    zone: &TimeZone,
    format: ListFormat,
) -> anyhow::Result<()> {
    let mut out = io::stdout().lock();
    match format {
        ListFormat::Json => {
            let tools: Vec<_> = tools.map(|tool| mcp::describe(tool, zone)).collect();
            writeln!(
                out,
                "{}",
                printable(&serde_json::json!({ "tools": tools }).to_string())
            )?;
        }
        ListFormat::Table => {
            let lines = tools.map(|Registered { spec: tool, .. }| {
                let params = tool.params.iter().map(|param| {
                    format!(
                        "{}{}",
                        param.name,
                        if param.is_required() { "" } else { "?" }
                    )
                });
                let params = format!("({})", params.collect::<Vec<_>>().join(", "));
                vec![
                    tool.name.as_str().into(),
                    params.into(),
                    tool.description.lines().next().unwrap_or_default().into(),
                ]
            });
            result::table(&mut out, &lines.collect::<Vec<_>>())?;
        }
    }
    Ok(())
}
