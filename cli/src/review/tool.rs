//! One tool, as a reviewer must see it.

use std::collections::BTreeSet;

use jiff::tz::TimeZone;
use tallygate::spec::{Accuracy, TableName};
use tallygate_compiler::{CheckedTool, Origin, Privacy, Rules, Standing};

use super::exactness::lifetime;
use super::markdown::{block, code, codes, prose};
use super::roles::audience;
use crate::approximation;

/// More names than this would not be read.
const NEIGHBOURS_SHOWN: usize = 20;

/// `change` completes "NAME: …".
pub fn section(
    tool: &CheckedTool,
    change: &str,
    all: &[CheckedTool],
    rules: &Rules,
    zone: &TimeZone,
) -> String {
    let spec = tool.spec();
    let mut parts = vec![format!(
        "### {}: {change}\n\nThe model is told:\n\n{}",
        code(&spec.name),
        block("text", &spec.description)
    )];
    parts.push(format!("It is open to {}.\n", audience(&spec.roles)));
    parts.push(match spec.params.is_empty() {
        true => "It takes no arguments.\n".to_owned(),
        false => format!(
            "Its arguments:\n\n{}",
            block(
                "json",
                &format!(
                    "{:#}",
                    serde_json::Value::from(tallygate::input_schema(spec, zone))
                )
            )
        ),
    });
    let outputs = spec
        .columns
        .iter()
        .zip(tool.query().origins())
        .map(|(column, origin)| {
            let mask = column
                .mask
                .map(|mask| format!(", masked by {}", code(&mask.name())));
            let told = (!column.description.is_empty())
                .then(|| format!(". Described as {}", code(&column.description)));
            let accuracy = match column.accuracy {
                Accuracy::Exact => "",
                Accuracy::Margin => ", approximate with a margin",
                Accuracy::Derived => ", computed from approximate figures",
            };
            format!(
                "{}: {}{accuracy}{}{}",
                code(&column.name),
                comes_from(origin),
                mask.unwrap_or_default(),
                told.unwrap_or_default()
            )
        });
    parts.push(list("Returns", outputs));

    let figures = tool.query().approximations().iter();
    parts.push(list(
        "Noise",
        figures.map(|figure| approximation::reason(figure, |name| code(&name))),
    ));

    parts.extend(spec.cache_ms.map(|millis| {
        format!(
            "A result may be given again for {}.\n",
            lifetime(std::time::Duration::from_millis(millis))
        )
    }));

    parts.extend(spec.chart.as_ref().map(|chart| {
        let by: Vec<_> = chart.x.iter().chain(&chart.series).collect();
        let by = (!by.is_empty()).then(|| format!(" by {}", codes(by)));
        format!(
            "Its chart shows {}{}.\n",
            codes(&chart.y),
            by.unwrap_or_default()
        )
    }));

    let is_private = |table: &TableName| rules.tables[table].privacy != Privacy::Public;
    let reads = spec.reads.iter().map(|(table, columns)| {
        format!(
            "{} ({}): {}",
            code(table),
            if is_private(table) {
                "private"
            } else {
                "public"
            },
            codes(columns)
        )
    });
    let catalog = spec
        .reads_catalog
        .then(|| "the catalog, for the policy's tables and visible columns".to_owned());
    parts.push(list("Reads", reads.chain(catalog)));

    let waivers = tool.query().waivers().iter().chain(&rules.waivers);
    parts.push(list(
        "Waivers",
        waivers.map(|waiver| format!("{}: {}", code(&waiver.rule), code(&waiver.reason))),
    ));
    let guards = spec.guards.iter().map(|guard| {
        let effect = match (guard.removes_rows, &guard.blanks[..]) {
            (true, []) => "its row is removed".to_owned(),
            (true, blanks) => format!("its row is removed, and {} may be blanked", codes(blanks)),
            (false, []) => "it sorts last".to_owned(),
            (false, blanks) => format!("{} may be blanked", codes(blanks)),
        };
        format!(
            "{} guard: {}. Otherwise {effect}.",
            guard.kind.name(),
            prose(&guard.demands)
        )
    });
    let bounds = spec.params.iter().filter_map(|param| {
        Some(format!(
            "{} must be {}.",
            code(&param.name),
            prose(&param.boundary_rule(zone)?)
        ))
    });
    parts.push(list("Guards", guards.chain(bounds)));

    let private = |tool: &CheckedTool| {
        tool.spec()
            .reads
            .iter()
            .map(|(table, _)| table.clone())
            .filter(is_private)
            .collect::<BTreeSet<_>>()
    };
    let own = private(tool);
    let others = all.iter().filter(|other| {
        other.spec().name != spec.name
            && other
                .spec()
                .reads
                .iter()
                .any(|(table, _)| own.contains(table))
    });
    let others: Vec<_> = others.map(|other| &other.spec().name).collect();
    let has_exact_figures =
        (spec.columns.iter().zip(tool.query().origins())).any(|(column, origin)| {
            column.accuracy == Accuracy::Exact && origin.standing >= Standing::Count
        });
    if has_exact_figures && !others.is_empty() {
        let more = others.len().saturating_sub(NEIGHBOURS_SHOWN);
        let more = if more > 0 {
            format!(" and {more} more")
        } else {
            String::new()
        };
        parts.push(format!(
            "**No guard stops subtracting its exact figures from those of** {}{more}, which read the same private tables.\n",
            codes(others.iter().take(NEIGHBOURS_SHOWN))
        ));
    }
    parts.push(format!(
        "<details><summary>The SQL that runs</summary>\n\n{}\n</details>\n",
        block("sql", tool.sql())
    ));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// Nothing if there are no items.
pub fn list(title: &str, items: impl Iterator<Item = String>) -> String {
    let items: String = items.map(|item| format!("- {item}\n")).collect();
    if items.is_empty() {
        items
    } else {
        format!("**{title}**\n\n{items}")
    }
}

fn comes_from(origin: &Origin) -> String {
    let (bare, of) = match origin.standing {
        Standing::Public => ("computed from no table's column", "public, from"),
        Standing::Key => (
            "a key that its group shares",
            "a key that its group shares, from",
        ),
        Standing::Count => (
            "from counts of private rows",
            "from counts of private rows, by",
        ),
        Standing::Figure => ("from guarded figures", "from guarded figures over"),
    };
    if origin.reads.is_empty() {
        bare.to_owned()
    } else {
        format!("{of} {}", codes(&origin.reads))
    }
}
