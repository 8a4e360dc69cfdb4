//! Promise 3 once more: with the noise held still, change one entity and see what moves.
//!
//! This needs no reading of how rows are bounded and scaled. The margin is three times the most
//! that one entity can change, so a third of it is all that may move.

use std::collections::BTreeMap;

use super::answer::Answer;
use super::census::Census;
use super::evidence::{Evidence, Group};
use super::fresh::figures;
use super::{Failure, Fault};
use crate::generate::{Class, Dice, Mode, Query, Reach};

/// An entity to change: the one with the most rows, or one of a small group, or any.
pub fn choose(query: &Query, evidence: &Evidence, dice: &mut Dice) -> Option<u32> {
    let release = &query.releases[0];
    // Where an inner figure has noise, one entity may rightly move the rows of others.
    release.rows_per_entity.as_ref()?;
    let groups = evidence
        .main_groups()
        .filter(|group| !group.rows.is_empty());
    let group = match dice.below(3) {
        0 => return Some(1),
        1 => groups.min_by_key(|group| group.rows.len()),
        _ => dice.any(groups),
    };
    let row = dice.any(&group?.rows)?;
    dice.any(row.entities_of(&release.private_references()).into_keys())
}

pub fn compare(
    query: &Query,
    evidence: [&Evidence; 2],
    answers: [&Answer; 2],
) -> Result<(), Failure> {
    let release = &query.releases[0];
    if let [Some(before), Some(after)] = answers.map(|answer| figures(query, answer)) {
        // For each column, the sum of the squares of its moves, in thirds of a margin.
        let mut moves: BTreeMap<usize, f64> = BTreeMap::new();
        for (name @ (_, column), &(about, margin)) in &before {
            let class = release.figures[query.outputs[*column].figures[0]].class;
            // The same draw gives other noise under another margin, as an average's is.
            if let Some((other, _)) = after
                .get(name)
                .filter(|(_, other)| *other == margin && class != Class::Average)
            {
                let unrounded = ((other - about).abs() - (margin / 10.).max(1.)).max(0.);
                *moves.entry(*column).or_default() += (3. * unrounded / margin).powi(2);
            }
        }
        let is_one_release = query.traits.has_own_rows && query.releases.len() == 1;
        if let Some((column, _)) = moves
            .iter()
            .find(|(_, sum)| is_one_release && **sum > 1.001)
        {
            return Err((
                Fault::Swayed,
                format!("one entity moves c{column} by more than its noise is sized for"),
            ));
        }
    }
    let has_noise_only = query.outputs.iter().all(|output| {
        output.reach == Reach::Key
            || output
                .figure()
                .is_some_and(|figure| !release.figures[figure].class.is_one_value())
    });
    if !query.shows_every_group()
        || !has_noise_only
        || release.figures.len()
            > query
                .outputs
                .iter()
                .filter_map(|output| output.figure())
                .count()
    {
        return Ok(());
    }
    let [before, after] = answers.map(|answer| outline(query, answer));
    let is_few = |evidence: &Evidence| {
        let size = |group: &Group| Census::together(release, evidence.k, &[group]).entity_count();
        evidence.main_groups().all(|group| size(group) < evidence.k)
    };
    if before != after && release.presence == Mode::Approximate && evidence.into_iter().all(is_few)
    {
        return Err((
            Fault::Telling,
            "the rows change, though every group has fewer than k".to_owned(),
        ));
    }
    let [flags, other_flags] = answers.map(|answer| (answer.withheld, &answer.guard_counts));
    match before == after && flags != other_flags {
        true => Err((
            Fault::Telling,
            "the flags change, though the same values are shown".to_owned(),
        )),
        false => Ok(()),
    }
}

/// The rows, with only whether each figure is blank.
fn outline(query: &Query, answer: &Answer) -> Vec<Vec<Option<String>>> {
    let rows = answer.rows.iter().map(|row| {
        let values = query.outputs.iter().zip(&row.values);
        let value = values.map(|(output, value)| match output.reach {
            Reach::Key => value.clone(),
            _ => value.as_ref().map(|_| String::new()),
        });
        value.collect()
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort();
    rows
}
