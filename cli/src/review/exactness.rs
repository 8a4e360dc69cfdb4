//! Every way in which a change gives figures less noise, or lets a caller average it away sooner.

use std::time::Duration;

use tallygate::spec::{Accuracy, TableName};
use tallygate_compiler::{Bounds, CheckedQuery, Exactness, Privacy, Rules, TableRules};

use super::markdown::{code, codes};

const SUBTRACTION: &str = "Subtracting two exact answers can give one entity's value.";

/// What a private table says of its figures. It completes "its figures are …".
fn choice(table: &TableRules) -> String {
    match table.exactness {
        Exactness::Undecided => {
            "undecided, which a `differencing` waiver takes as exact".to_owned()
        }
        Exactness::Everything => "all exact".to_owned(),
        Exactness::Nothing => "all approximate".to_owned(),
        Exactness::Listed => {
            let exact = (table.columns.iter()).filter(|(_, rules)| rules.exact && !rules.hidden);
            match codes(exact.map(|(name, _)| name)) {
                names if names.is_empty() => "approximate, except for counts of rows".to_owned(),
                names => format!("exact if they read only {names}, and otherwise approximate"),
            }
        }
    }
}

fn range(bounds: Bounds) -> String {
    format!("{} to {}", bounds.low, bounds.high)
}

/// Whether either end has moved inward. No bounds are the widest of all.
fn is_narrower(is: Bounds, was: Option<Bounds>) -> bool {
    was.is_none_or(|was| is.low > was.low || is.high < was.high)
}

/// The sentences that follow a new table's columns, each after a space.
pub fn of_new_table(table: &TableRules) -> String {
    let mut told = String::new();
    if table.privacy != Privacy::Public {
        told += &format!(" Its figures are {}.", choice(table));
    }
    let bounds: Vec<_> = (table.columns.iter())
        .filter_map(|(name, rules)| Some(format!("{} from {}", code(name), range(rules.bounds?))))
        .collect();
    if !bounds.is_empty() {
        told += &format!(" Bounds: {}.", bounds.join(", "));
    }
    if let Some(rows) = table.rows_per_entity {
        told += &format!(" Rows per entity: {rows}.");
    }
    told
}

/// One line of Markdown for each.
pub fn of_table(name: &TableName, before: &TableRules, after: &TableRules) -> Vec<String> {
    let mut found = Vec::new();
    let visible = || after.columns.iter().filter(|(_, rules)| !rules.hidden);
    let more_exact = match (before.exactness, after.exactness) {
        // A table that is made public has a line of its own.
        _ if after.privacy == Privacy::Public => None,
        (Exactness::Everything, _) | (_, Exactness::Nothing) => None,
        (Exactness::Listed, Exactness::Listed) => {
            let was_exact = |column| before.columns.get(column).is_some_and(|was| was.exact);
            let added = visible().filter(|(column, rules)| rules.exact && !was_exact(*column));
            let added = codes(added.map(|(column, _)| column));
            (!added.is_empty()).then(|| format!("`exact` of {} now covers {added}.", code(name)))
        }
        (was, is) => (was != is).then(|| {
            let was = match was {
                Exactness::Undecided => "undecided".to_owned(),
                _ => choice(before),
            };
            format!(
                "the figures of {} are now {}. They were {was}.",
                code(name),
                choice(after)
            )
        }),
    };
    found.extend(more_exact.map(|change| format!("**More exact:** {change} {SUBTRACTION}")));
    for (column, rules) in visible() {
        let was = before.columns.get(column);
        // Any noise is more than the none that it had.
        if was.is_some_and(|was| was.exact) && !rules.exact {
            continue;
        }
        let was = was.and_then(|was| was.bounds);
        if let Some(is) = rules.bounds.filter(|is| is_narrower(*is, was)) {
            found.push(format!(
                "**Narrower bounds:** {} counts as {}, in place of {}. The noise is sized by them.",
                code(&format!("{name}.{column}")),
                range(is),
                was.map_or("no bounds".to_owned(), range),
            ));
        }
    }
    // Without the key, only a table with one row for each entity has approximate figures.
    let rows = after.rows_per_entity.unwrap_or(1);
    let is_lower = match before.rows_per_entity {
        Some(was) => rows < was,
        None => after.rows_per_entity.is_some(),
    };
    if is_lower && ![before.exactness, after.exactness].contains(&Exactness::Everything) {
        let written = |rows: Option<u32>| rows.map_or("none".to_owned(), |rows| rows.to_string());
        found.push(format!(
            "**Lower `rows_per_entity`:** {} has {}, in place of {}. The noise is sized by it.",
            code(name),
            written(after.rows_per_entity),
            written(before.rows_per_entity),
        ));
    }
    found
}

/// One line of Markdown for each.
pub fn of_tool(now: &CheckedQuery, was: Option<&CheckedQuery>) -> Vec<String> {
    let mut found = Vec::from_iter(shorter_hold(now, was));
    let Some(was) = was else { return found };
    let was_approximate = |name: &String| {
        let mut columns = was.untyped_spec().columns.iter();
        columns.any(|column| column.name == *name && column.accuracy != Accuracy::Exact)
    };
    let turned: Vec<_> = (now.untyped_spec().columns.iter())
        .filter(|column| column.accuracy == Accuracy::Exact && was_approximate(&column.name))
        .map(|column| &column.name)
        .collect();
    if !turned.is_empty() {
        found.push(format!(
            "**No longer approximate:** {} returns {} without noise. {SUBTRACTION}",
            code(&now.name()),
            codes(turned),
        ));
    }
    // A file can set bounds of its own, with `least` and `greatest`. The policy's have their own line.
    if now.text() != was.text() {
        found.extend(now.approximations().iter().filter_map(|figure| {
            let old = (was.approximations().iter()).find(|old| old.figure == figure.figure)?;
            let (is, was) = (figure.bounds?, old.bounds?);
            is_narrower(is, Some(was)).then(|| {
                format!(
                    "**Narrower bounds:** in {}, a value of {} counts as {}, in place of {}. The noise is sized by them.",
                    code(&now.name()),
                    code(&figure.figure),
                    range(is),
                    range(was),
                )
            })
        }));
    }
    found
}

fn shorter_hold(now: &CheckedQuery, was: Option<&CheckedQuery>) -> Option<String> {
    let held = |query: &CheckedQuery| {
        let spec = query.untyped_spec();
        (spec.approximation.as_ref()).map(|_| Duration::from_millis(spec.cache_ms.unwrap_or(0)))
    };
    let (is, was) = (
        held(now)?,
        was.and_then(held).unwrap_or(CheckedQuery::DEFAULT_HOLD),
    );
    (is < was).then(|| {
        format!(
            "**Shorter `@cache`:** {} draws fresh noise for the same call after {}, in place of {}. Fresh answers can be averaged.",
            code(&now.name()),
            lifetime(is),
            lifetime(was),
        )
    })
}

/// As `@cache` takes it, such as `24h`.
pub fn lifetime(time: Duration) -> String {
    let millis = time.as_millis().try_into().unwrap_or(i64::MAX);
    format!("{:#}", jiff::SignedDuration::from_millis(millis))
}

/// A line for the report's head, if the base's policy left a table undecided that now is not.
pub fn of_upgrade(before: &Rules, after: &Rules) -> Option<&'static str> {
    let is_decided_now = |(name, was): (&TableName, &TableRules)| {
        was.exactness == Exactness::Undecided
            && (after.tables.get(name)).is_some_and(|is| is.exactness != Exactness::Undecided)
    };
    before.tables.iter().any(is_decided_now).then_some(
        "The base does not say of every private table whether its figures are exact. Its tools are compared as if they were, as in the first release.\n",
    )
}
