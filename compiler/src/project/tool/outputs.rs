//! What a tool says of its output columns: to the gateway, to the reviewer and to the assistant.

use std::collections::BTreeSet;

use tallygate_spec::{Accuracy, Column, PgType};

use super::signature::{field, fresh_fields, names_column};
use crate::analyze::masks::Masking;
use crate::analyze::privacy::Class;
use crate::enforce::{Approximation, GuardedPlan};
use crate::input::header::Header;
use crate::plan::{ColumnId, Definition, Expr, distinct};
use crate::rules::{Approved, Figure, Measure};

/// Where an output column comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub standing: Standing,
    /// Each as `table.column`.
    pub reads: BTreeSet<String>,
}

/// The most telling kind of value that an output is computed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Public,
    Key,
    Count,
    Figure,
}

/// With no types yet.
pub fn columns(
    approved: &Approved,
    guarded: &GuardedPlan,
    labels: &[String],
    header: &Header,
) -> Vec<Column> {
    let (analysis, mut fields) = (approved.analysis(), fresh_fields());
    let column = |(place, label): (usize, &String)| {
        let output = &analysis.index.plan.outputs[place];
        let described = header
            .columns
            .iter()
            .find(|(name, ..)| names_column(name, label, labels));
        Column {
            name: label.clone(),
            field: field(label, &mut fields),
            description: described
                .map(|(_, words, _)| words.clone())
                .unwrap_or_default(),
            ty: PgType(String::new()),
            mask: match analysis.masks.of(output) {
                Masking::Column(mask) => Some(mask),
                _ => None,
            },
            accuracy: match guarded.outputs[place].margin {
                Some(_) => Accuracy::Margin,
                None if analysis.provenance.is_noisy(output) => Accuracy::Derived,
                None => Accuracy::Exact,
            },
            combined: guarded
                .status
                .as_ref()
                .is_some_and(|status| status.combined[place].is_some()),
        }
    };
    labels.iter().enumerate().map(column).collect()
}

pub fn origin(approved: &Approved, output: &Expr) -> Origin {
    let analysis = approved.analysis();
    let read = analysis.provenance.reads(output);
    let standing = |column: &ColumnId| {
        let release = approved.release(analysis.index.home(*column))?;
        Some(
            match (
                analysis.index.definition(*column),
                release.figures.get(column),
            ) {
                (Definition::Key(value), _)
                | (Definition::Figure(value), Some(Figure::Constant)) => {
                    match analysis.value(value).class {
                        Class::Public => Standing::Public,
                        _ => Standing::Key,
                    }
                }
                (_, Some(Figure::Count)) => Standing::Count,
                (_, Some(Figure::Approximate(figure)))
                    if matches!(figure.measure, Measure::Count | Measure::Entities) =>
                {
                    Standing::Count
                }
                _ => Standing::Figure,
            },
        )
    };
    Origin {
        standing: read.iter().filter_map(standing).max().unwrap_or_default(),
        reads: read
            .iter()
            .filter_map(|column| analysis.index.full_name(*column))
            .collect(),
    }
}

/// What every result of a tool with noise says. None if it has no noise.
pub fn approximation_note(approved: &Approved, figures: &[Approximation]) -> Option<String> {
    let noises: Vec<_> = approved
        .releases()
        .filter_map(|(_, release)| release.noise.as_ref())
        .collect();
    if noises.is_empty() {
        return None;
    }
    let mut note = vec![match figures {
        [] => "Which groups are listed is approximate, to protect individuals.".to_owned(),
        _ => "A value given as `about` has random noise, to protect individuals, and is within its `margin` if it has one. \
              Differences within the margins mean nothing."
            .to_owned(),
    }];
    let analysis = approved.analysis();
    let later = analysis
        .index
        .nodes
        .iter()
        .filter(|node| !analysis.entities.is_before_release(node));
    if later
        .flat_map(|node| node.conditions())
        .any(|condition| analysis.provenance.is_noisy(condition))
    {
        note.push(
            "Noisy figures filter or order these rows, so close cases may be decided wrongly."
                .to_owned(),
        );
    }
    let bounded = figures
        .iter()
        .filter_map(|figure| Some((&figure.figure, figure.bounds?)));
    note.extend(distinct(bounded.map(|(name, bounds)| {
        format!(
            "In {name}, each value counts as at least {} and at most {}.",
            bounds.low, bounds.high
        )
    })));
    let scaled = noises
        .iter()
        .filter(|noise| !noise.one_row_each && !figures.is_empty())
        .map(|noise| noise.rows_per_entity);
    note.extend(distinct(scaled).into_iter().map(|most| match most {
        1 => "An entity with several rows in a group counts as one row.".to_owned(),
        _ => format!("An entity with more than {most} rows in a group is scaled down to {most}."),
    }));
    Some(note.join(" "))
}
