//! Neither the rows nor the flag tell a small group from an empty one, where that is a secret.

use super::answer::{Answer, Truth};
use super::evidence::Group;
use crate::generate::{Mode, Query, Reach, Verdict};

pub fn check(query: &Query, truth: &Truth, answer: &Answer) -> Result<(), String> {
    let (release, traits) = (&query.releases[0], &query.traits);
    if release.presence == Mode::Approximate && !release.keys.is_empty() && !answer.withheld {
        return Err("`withheld` is false, which says that no group is small".to_owned());
    }
    let is_small = |group: &Group| group.has_keys && !group.allowed.group;
    // Only a filter on a figure takes away the exception for what ranks below the `LIMIT`.
    let is_fixed = traits.fixes_flag && (truth.limit.is_none() || !traits.filtered_by.is_empty());
    if is_fixed
        && !traits.is_unguarded
        && !answer.withheld
        && truth.evidence.main_groups().any(is_small)
    {
        return Err(
            "`withheld` is false, which says that a small group fails the filter".to_owned(),
        );
    }
    if traits.is_zero_filled && query.shows_every_group() && release.empty_groups == Verdict::Refuse
    {
        let small = (0..truth.rows.len()).filter(|&row| truth.own(row).is_some_and(is_small));
        let is_key = |column: &usize| query.outputs[*column].reach == Reach::Key;
        let is_shown = |row: usize| {
            answer.rows.iter().any(|shown| {
                let mut keys = (0..query.outputs.len()).filter(is_key);
                keys.all(|key| shown.values[key] == truth.rows[row][key])
            })
        };
        let shown: Vec<_> = small.map(is_shown).collect();
        if shown.contains(&true) && shown.contains(&false) {
            return Err(
                "of the small and empty groups, some have a row and some have none".to_owned(),
            );
        }
    }
    Ok(())
}
