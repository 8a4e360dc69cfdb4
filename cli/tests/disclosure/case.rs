//! The format of a file of cases.
//!
//! ```sql
//! --# A title, which begins a case
//! --= {"least": 1} whole
//! --= {"least": 0} withheld group: eng|20; ops|null
//! --% tables.emp.exact = false
//! --= {"least": 0} withheld: eng|20±5
//! -- @param least integer
//! SELECT …
//! ```
//!
//! Each `--=` line is one call: its arguments if it has any, and then one of these.
//!
//! | Outcome | Means |
//! |---|---|
//! | `refused CODE` | The file does not compile. After a colon comes text that the refusal must have. |
//! | `invalid: TEXT` | The arguments are refused, in a message that has this text. |
//! | `whole` | The result equals psql's, and has rows. |
//! | `truncated` | It is too long, and is part of psql's. |
//! | `withheld GUARD…` | Just these kinds of guard apply, and what is left is part of psql's result. |
//! | `withheld` | The same, where presence is approximate and so the flag is always set. |
//!
//! After the last four, `: ROWS` gives all that is returned, or `none`. If the result has
//! `small_groups_combined`, its values follow after ` + `. `alone` before the colon says that psql
//! cannot run the query or that the bounds move a figure, so those rows are the whole test. A result
//! with an approximate value must have its rows given.
//!
//! | Value | Means |
//! |---|---|
//! | `20`, `eng`, `null` | Exactly this, as a plain value. |
//! | `#` | A hash. |
//! | `?` | A plain value that is not null. Like every value, it is compared with psql's. |
//! | `20±5` | An approximate figure with a margin of 5, and within that of 20. Either number may be `?`. |
//! | `~` | A value that is computed from approximate figures, and so has no margin. |
//!
//! A `--%` line is TOML that changes the folder's policy for the calls below it. The value `"unset"`
//! removes a key. A `--!` line is a statement that runs between `prepare` and each call.

use std::collections::HashSet;

pub struct Case {
    pub title: String,
    /// The query file.
    pub text: String,
    /// The `--!` statements.
    pub change: String,
    pub variants: Vec<Variant>,
}

/// The calls that are made under one policy.
#[derive(Default)]
pub struct Variant {
    /// Every `--%` line above these calls.
    pub policy_changes: Vec<String>,
    pub calls: Vec<Call>,
}

pub struct Call {
    pub arguments: String,
    /// The rest of its line.
    pub expected: String,
}

pub fn parse(text: &str) -> Vec<Case> {
    let cases: Vec<_> = text.split("--# ").skip(1).map(case).collect();
    assert!(!cases.is_empty());
    let mut titles = HashSet::new();
    for Case { title, .. } in &cases {
        assert!(titles.insert(title), "two cases are named `{title}`");
    }
    cases
}

fn case(text: &str) -> Case {
    let (title, rest) = text.split_once('\n').unwrap();
    let mut case = Case {
        title: title.to_owned(),
        text: "-- A case.\n".to_owned(),
        change: String::new(),
        variants: Vec::new(),
    };
    let mut variant = Variant::default();
    for line in rest.lines() {
        if let Some(line) = line.strip_prefix("--= ") {
            variant.calls.push(call(line));
        } else if let Some(toml) = line.strip_prefix("--% ") {
            if !variant.calls.is_empty() {
                case.variants.push(Variant {
                    policy_changes: variant.policy_changes.clone(),
                    calls: std::mem::take(&mut variant.calls),
                });
            }
            variant.policy_changes.push(toml.to_owned());
        } else if let Some(statement) = line.strip_prefix("--! ") {
            case.change += statement;
        } else {
            case.text.extend([line, "\n"]);
        }
    }
    assert!(!variant.calls.is_empty(), "`{title}` expects nothing");
    case.variants.push(variant);
    case
}

fn call(line: &str) -> Call {
    let (arguments, expected) = match line.find("} ") {
        Some(end) if line.starts_with('{') => (&line[..=end], &line[end + 2..]),
        _ => ("{}", line),
    };
    Call {
        arguments: arguments.to_owned(),
        expected: expected.to_owned(),
    }
}
