//! Every way in which a change lets more leave.

use tallygate::spec::{Mask, TableName};
use tallygate_compiler::{
    CheckedQuery, ColumnRules, Dimension, Privacy, Rules, TableRules, Waiver,
};

use super::base::Base;
use super::exactness;
use super::markdown::{code, codes};

/// One line of Markdown for each.
pub fn of_policy(before: Option<&Rules>, after: &Rules) -> Vec<String> {
    let mut found = of_waivers(
        "every tool",
        before.map_or(&[], |before| &before.waivers),
        &after.waivers,
    );
    let k = before.map_or(Rules::DEFAULT_MIN_GROUP_SIZE, |before| {
        before.min_group_size
    });
    if after.min_group_size < k {
        found.push(format!(
            "**Lower k:** a group needs {} entities, and no longer {k}.",
            after.min_group_size
        ));
    }
    if let Some(before) = before.filter(|before| before.time_zone != after.time_zone) {
        found.push(format!(
            "**New time zone:** {} in place of {}. Periods move, so an old answer and a new one can differ by a few rows.",
            code(&after.time_zone),
            code(&before.time_zone)
        ));
    }
    for (name, table) in &after.tables {
        match before.and_then(|before| before.tables.get(name)) {
            Some(was) => found.extend(of_table(name, was, table)),
            None => found.push(new_table(name, table)),
        }
    }
    found
}

/// `scope` is Markdown.
pub fn of_waivers(scope: &str, before: &[Waiver], after: &[Waiver]) -> Vec<String> {
    let new = after.iter().filter(|waiver| !before.contains(waiver));
    new.map(|waiver| {
        format!(
            "**New waiver** {} for {scope}: {}",
            code(&waiver.rule),
            code(&waiver.reason)
        )
    })
    .collect()
}

/// A waiver was approved for the SQL that stood under it then.
pub fn under_old_waivers(
    now: &CheckedQuery,
    was: Option<&CheckedQuery>,
    rules: &Rules,
    old_rules: Option<&Rules>,
) -> Option<String> {
    let old: Vec<_> = (was.into_iter().flat_map(CheckedQuery::waivers))
        .chain(old_rules.into_iter().flat_map(|rules| &rules.waivers))
        .collect();
    let standing: Vec<_> = (now.waivers().iter().chain(&rules.waivers))
        .filter(|waiver| old.contains(waiver))
        .map(|waiver| &waiver.rule)
        .collect();
    (!standing.is_empty()).then(|| {
        format!(
            "**Changed under a waiver:** {} is not what {} was approved for.",
            code(&now.name()),
            codes(standing)
        )
    })
}

pub fn of_unread_base(rules: &Rules) -> String {
    format!(
        "**The base's policy cannot be read,** so nothing was compared and everything counts as new. k is now {}, and the time zone {}.",
        rules.min_group_size,
        code(&rules.time_zone)
    )
}

/// Changes outside `queries/`, which the compiler does not check.
pub fn of_other_files(base: &Base) -> Vec<String> {
    let mut found = Vec::new();
    if base.functions_may_differ {
        found.push("**A function may change:** `schema.sql` differs, and defines functions. A view or a tool that calls one may show other data than it did.".to_owned());
    }
    if !base.build_changes.is_empty() {
        found.push(format!(
            "**The build changes:** {}. These can add code or skip checks, which this report cannot see.",
            codes(&base.build_changes)
        ));
    }
    found
}

fn whose(privacy: &Privacy) -> String {
    match privacy {
        Privacy::Public => "public, so its rows may leave".to_owned(),
        Privacy::Entity(column) => format!("private, with the entity {}", code(column)),
        Privacy::Arrow { column, table, key } => format!(
            "private, with the entity {}",
            code(&format!("{column} -> {table}({key})"))
        ),
        Privacy::Weight(column) => format!("summaries, weighted by {}", code(column)),
    }
}

fn filter(column: &str, dimension: Dimension) -> String {
    match dimension {
        Dimension::Plain => column.to_owned(),
        Dimension::Dated(grain) => format!("{}({column})", grain.name()),
    }
}

fn new_table(name: &TableName, table: &TableRules) -> String {
    let columns = || table.columns.iter();
    let lists: [(_, Vec<_>); 4] = [
        (
            "In clear",
            columns()
                .filter(|(_, rules)| !rules.hidden && rules.mask.is_none())
                .map(|(name, _)| name.clone())
                .collect(),
        ),
        (
            "Masked",
            columns()
                .filter(|(_, rules)| !rules.hidden && rules.mask.is_some())
                .map(|(name, _)| name.clone())
                .collect(),
        ),
        (
            "Hidden",
            columns()
                .filter(|(_, rules)| rules.hidden)
                .map(|(name, _)| name.clone())
                .collect(),
        ),
        (
            "Dimensions",
            columns()
                .filter_map(|(name, rules)| Some(filter(name, rules.dimension?)))
                .collect(),
        ),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, names)| !names.is_empty())
        .map(|(title, names)| format!(" {title}: {}.", codes(names)));
    format!(
        "**New table** {}: {}.{}{}",
        code(name),
        whose(&table.privacy),
        lists.collect::<String>(),
        exactness::of_new_table(table)
    )
}

fn of_table(name: &TableName, before: &TableRules, after: &TableRules) -> Vec<String> {
    let mut found = Vec::new();
    if before.privacy != after.privacy && before.privacy != Privacy::Public {
        let title = if after.privacy == Privacy::Public {
            "Made public"
        } else {
            "Counted differently"
        };
        found.push(format!(
            "**{title}:** {} is now {}. It was {}.",
            code(name),
            whose(&after.privacy),
            whose(&before.privacy)
        ));
    }
    found.extend(exactness::of_table(name, before, after));
    if after.row_security && !before.row_security {
        found.push(format!("**Row security is meant:** tools answer from whichever rows of {} the gateway's role sees.", code(name)));
    }
    if before.definition != after.definition {
        found.push(format!(
            "**Redefined view:** {} may show other data than it did. See schema.sql.",
            code(name)
        ));
    }
    for (column, rules) in after.columns.iter().filter(|(_, rules)| !rules.hidden) {
        let changes = of_column(column, before.columns.get(column), rules)
            .into_iter()
            .flatten();
        found.extend(changes.map(|(title, detail)| {
            format!(
                "**{title}:** {}{detail}.",
                code(&format!("{name}.{column}"))
            )
        }));
    }
    found
}

/// A title and what follows the column's name, for each way in which a visible column is looser.
fn of_column(
    name: &str,
    before: Option<&ColumnRules>,
    after: &ColumnRules,
) -> [Option<(&'static str, String)>; 4] {
    let shown = match before {
        None => Some(("New column", " is visible to queries".to_owned())),
        Some(before) => before
            .hidden
            .then(|| ("Unhidden", " is visible to queries".to_owned())),
    };
    let mask = match (before.and_then(|before| before.mask), after.mask) {
        (Some(_), None) => Some(("Unmasked", " leaves in clear".to_owned())),
        (Some(was), Some(is)) if was != is && is != Mask::Redact => Some((
            "Weaker or other mask",
            format!(
                " has {} in place of {}",
                code(&is.name()),
                code(&was.name())
            ),
        )),
        _ => None,
    };
    let dimension = match (before.and_then(|before| before.dimension), after.dimension) {
        (None, Some(is)) => Some((
            "New dimension",
            format!(
                " may be filtered by parameters, as {}",
                code(&filter(name, is))
            ),
        )),
        (Some(Dimension::Dated(was)), Some(is)) if !matches!(is, Dimension::Dated(is) if was.nests_in(is)) => {
            Some((
                "Finer grain",
                format!(
                    " may be filtered as {}, and no longer by {}",
                    code(&filter(name, is)),
                    was.name()
                ),
            ))
        }
        _ => None,
    };
    let key = (after.key && !before.is_some_and(|before| before.key))
        .then(|| ("New key", " is taken to belong to one entity".to_owned()));
    [shown, mask, dimension, key]
}
