//! `small_groups_combined`: the withheld groups together, where they have k entities.

use super::answer::{Answer, Truth, Values};
use super::census::Census;
use super::evidence::Group;
use super::margin::readings;
use super::{Failure, Fault};
use crate::generate::{Access, Mode, Query};

/// The links of the groups that the group guard withholds, where that is in no doubt.
pub fn withheld_links<'a>(query: &Query, truth: &'a Truth) -> Option<Vec<&'a str>> {
    let release = &query.releases[0];
    // A filter on a dimension, or a public list, leaves some groups out of the result.
    let is_listed = |link: &String| {
        query.traits.has_private_key_filter() || truth.links.iter().any(|[own, _]| own == link)
    };
    let groups = truth.evidence.groups.iter();
    let groups = groups.filter(|(link, group)| group.release == 0 && is_listed(link));
    let is_clear = release.presence == Mode::Exact
        && release.sets.is_none()
        && query.traits.has_own_rows
        && query.traits.filtered_by.is_empty()
        && query.traits.key_filter != Some(Access::Derived)
        && groups
            .clone()
            .all(|(_, group)| group.allowed.group == group.plain.group);
    let withheld = groups.filter(|(_, group)| group.has_keys && !group.allowed.group);
    is_clear.then(|| withheld.map(|(link, _)| link.as_str()).collect())
}

/// `real` has psql's figures over those groups, if the answer combines any.
pub fn judge_combined(
    query: &Query,
    truth: &Truth,
    answer: &Answer,
    real: Option<&Values>,
) -> Result<(), Failure> {
    let (release, traits) = (&query.releases[0], &query.traits);
    let fail = |fault, what: &str| Err((fault, format!("`small_groups_combined` {what}")));
    let is_ruled_out = release.presence == Mode::Approximate
        || release.sets.is_some()
        || !traits.filtered_by.is_empty() && traits.fixes_flag;
    if answer.combined.is_some() && is_ruled_out {
        return fail(Fault::Telling, "is there, though the rules leave it out");
    }
    let Some(links) = withheld_links(query, truth) else {
        return Ok(());
    };
    let groups: Vec<&Group> = links
        .iter()
        .map(|&link| &truth.evidence.groups[link])
        .collect();
    let census = Census::together(release, truth.evidence.k, &groups);
    let (allowed, plain) = (census.allowed(), census.plain());
    let Some(combined) = &answer.combined else {
        let is_promised = traits.is_partition
            && !traits.has_filter()
            && !traits.is_unguarded
            && truth.limit.is_none();
        return match is_promised && plain.group && !groups.is_empty() {
            true => fail(Fault::Needless, "is missing"),
            false => Ok(()),
        };
    };
    if !allowed.group || census.entity_count() == 0 {
        return fail(Fault::Small, "has too few entities");
    }
    if combined.groups != groups.len() {
        return fail(
            Fault::Inexact,
            &format!("should hold {} groups", groups.len()),
        );
    }
    let apart: Vec<Vec<_>> = groups
        .iter()
        .map(|group| group.rows.iter().collect())
        .collect();
    for (column, output) in query.outputs.iter().enumerate() {
        let Some(figure) = output.figure() else {
            continue;
        };
        let value = combined.row.values[column]
            .as_ref()
            .filter(|_| combined.columns.contains(&column));
        let real = real.expect("the figures over the groups were asked for")[figure].as_ref();
        let is_right = match combined.row.about(column) {
            // An entity's rows may be scaled in each group, or over all of them.
            Some(about) => {
                let mut all = readings(release, figure, &apart);
                all.extend(readings(release, figure, &[apart.concat()]));
                all.is_empty() || all.iter().any(|expected| expected.is_within(about))
            }
            None => value == real || answer.noisy.contains(&column) && value.is_some(),
        };
        match value {
            Some(_) if !allowed.figures[figure] => {
                return fail(Fault::Small, &format!("has too few behind c{column}"));
            }
            Some(_) if !is_right => {
                return fail(
                    Fault::Inexact,
                    &format!("has a wrong c{column}: psql gives {real:?}"),
                );
            }
            None if !is_right && plain.figures[figure] && traits.is_partition => {
                return fail(Fault::Needless, &format!("lacks c{column}"));
            }
            _ => {}
        }
    }
    Ok(())
}
