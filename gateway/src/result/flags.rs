//! What ends a result: the two flags and, when there is something to say, `blanked` and the note.

use tallygate_spec::{Guard, Tool};

use crate::result::json;

/// What a statement's status row says.
#[derive(Default)]
pub(super) struct Withheld {
    /// They only choose which guards to mention. They describe withheld groups, so none leaves.
    pub guard_counts: Vec<i64>,
    /// How many groups `small_groups_combined` holds, or 0 if the result has none.
    pub combined_groups: u64,
}

/// Closes the result. `cut_after` is how many rows a truncated result holds.
pub(super) fn write(
    out: &mut Vec<u8>,
    tool: &Tool,
    withheld: Option<&Withheld>,
    cut_after: Option<usize>,
) {
    out.extend(br#","truncated":"#);
    json::write(out, &cut_after.is_some());
    out.extend(br#","withheld":"#);
    json::write(out, &withheld.is_some());
    if withheld.is_some() || cut_after.is_some() || tool.approximation.is_some() {
        let mut note = Vec::from_iter(tool.approximation.clone());
        let mut blanked = Vec::new();
        if let Some(withheld) = withheld {
            let guards = applied(tool, withheld);
            blanked = blanked_by(tool, &guards);
            note.extend(withheld_note(tool, &guards, &blanked));
            note.extend(combined_note(withheld.combined_groups));
        }
        note.extend(cut_after.map(|rows| truncated_note(tool, rows)));
        out.extend(br#","blanked":"#);
        json::write(out, &blanked);
        out.extend(br#","note":"#);
        json::write(out, &note.join(" "));
    }
    out.push(b'}');
}

/// No less than the characters that [`write`] can add for this tool.
pub(super) fn longest(tool: &Tool) -> usize {
    let everything = Withheld {
        guard_counts: vec![1; tool.guards.len()],
        combined_groups: u64::MAX,
    };
    let mut out = Vec::new();
    write(&mut out, tool, Some(&everything), Some(usize::MAX));
    out.len()
}

fn applied<'t>(tool: &'t Tool, withheld: &Withheld) -> Vec<&'t Guard> {
    let counted = tool.guards.iter().zip(&withheld.guard_counts);
    counted
        .filter(|(_, count)| **count > 0)
        .map(|(guard, _)| guard)
        .collect()
}

fn blanked_by<'t>(tool: &'t Tool, guards: &[&Guard]) -> Vec<&'t str> {
    let names = tool.columns.iter().map(|column| &column.name);
    names
        .filter(|name| guards.iter().any(|guard| guard.blanks.contains(name)))
        .map(String::as_str)
        .collect()
}

fn withheld_note(tool: &Tool, applied: &[&Guard], blanked: &[&str]) -> Vec<String> {
    let mut note = Vec::new();
    for guard in applied {
        if !note.contains(&guard.note) {
            note.push(guard.note.clone());
        }
    }
    if applied.iter().any(|guard| guard.removes_rows) {
        note.push(
            "Do not take a missing row for zero, or the rows shown for the whole.".to_owned(),
        );
    }
    if !blanked.is_empty() {
        note.push(format!(
            "A null in {} may be a withheld value: it is unknown, not zero.",
            blanked.join(", ")
        ));
    }
    if tool.ranked {
        note.push(
            "The order and any limit rank only what is reported, with blanks last.".to_owned(),
        );
    }
    note
}

fn combined_note(groups: u64) -> Option<String> {
    let held = match groups {
        0 => return None,
        1 => "1 withheld group".to_owned(),
        _ => format!("{groups} withheld groups taken together"),
    };
    Some(format!(
        "`small_groups_combined` has the figures of {held}."
    ))
}

fn truncated_note(tool: &Tool, rows: usize) -> String {
    let advice = if tool.params.is_empty() {
        "Ask the gateway's authors for a narrower tool"
    } else {
        "Call again with narrower arguments"
    };
    format!(
        "The result reached its size limit and was cut after row {rows}. \
         Do not total or rank these rows as if they were all. {advice} to see the rest."
    )
}
