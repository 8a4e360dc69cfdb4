//! Why a guard withholds, in words for the assistant and for the author.

use tallygate_spec::{Guard, GuardKind};

use super::doubt::{Doubt, GuardSet};

/// Past this many guards, those of figures no longer name their figure, so that all fit in the bits.
const MOST_NAMED: usize = 16;
const MOST_GUARDS: usize = 30;

/// `who` is what the guard counts: entities, or a weight column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Group {
        who: String,
    },
    /// The same, where empty groups are withheld too.
    GroupOrEmpty {
        who: String,
    },
    /// A noisy count of a group's entities is too low.
    NoisyGroup,
    /// The same for groups with keys, where nobody may learn whether that happened.
    NoisyGroups,
    Figure {
        who: String,
        name: Option<String>,
    },
    NoisyFigure {
        name: Option<String>,
    },
    Varies {
        name: Option<String>,
    },
}

#[derive(Default)]
pub struct Reasons(Vec<Reason>);

impl Reasons {
    /// The doubt that always holds for this reason.
    pub fn doubt(&mut self, mut reason: Reason) -> Doubt {
        let is_crowded = self.0.len() >= MOST_NAMED && !self.0.contains(&reason);
        if let (
            Reason::Figure { name, .. } | Reason::NoisyFigure { name } | Reason::Varies { name },
            true,
        ) = (&mut reason, is_crowded)
        {
            *name = None;
        }
        if !self.0.contains(&reason) && self.0.len() < MOST_GUARDS {
            self.0.push(reason.clone());
        }
        Doubt::always(
            1 << self
                .0
                .iter()
                .position(|known| *known == reason)
                .unwrap_or(MOST_GUARDS - 1),
        )
    }

    /// Each of `guards`, with its bit.
    pub fn among(&self, guards: GuardSet) -> impl Iterator<Item = (GuardSet, &Reason)> {
        self.0
            .iter()
            .enumerate()
            .map(|(place, reason)| (1 << place, reason))
            .filter(move |(bit, _)| guards & bit != 0)
    }
}

impl Reason {
    /// `blanks` are the output columns that it may blank.
    pub fn describe(&self, k: u32, removes_rows: bool, blanks: Vec<String>) -> Guard {
        const ASK: &str = "Ask for a wider filter or a coarser breakdown.";
        let figure = |name: &Option<String>| {
            name.as_ref()
                .map_or("each figure".to_owned(), |name| format!("`{name}`"))
        };
        let widen = "widen the filter, group by fewer or coarser keys, or merge rare values into an 'other' with `CASE`";
        let for_groups = match blanks.is_empty() {
            true => widen.to_owned(),
            false => format!(
                "{widen}. If a figure over only the large groups will do, add `HAVING count(DISTINCT <entity>) >= {k}`"
            ),
        };
        let (kind, note, demands, fix) = match self {
            Self::Group { who } => (
                GuardKind::Group,
                format!("Groups with fewer than {k} {who} are withheld. {ASK}"),
                format!("each group has at least {k} {who}"),
                for_groups,
            ),
            Self::GroupOrEmpty { who } => (
                GuardKind::Group,
                format!(
                    "Groups with fewer than {k} {who} are withheld, and so are those with none. {ASK}"
                ),
                format!("each group has at least {k} {who}, and is not empty"),
                format!(
                    "{for_groups}. Empty groups are shown if their keys are dimensions or come from a stored public table"
                ),
            ),
            Self::NoisyGroup | Self::NoisyGroups => (
                GuardKind::Group,
                match self {
                    Self::NoisyGroup => format!(
                        "A total over fewer than about {} entities is withheld, and so is one over none. {ASK}",
                        k + 5
                    ),
                    _ => format!(
                        "Groups with fewer than about {} entities may be missing or blank, and missing from any total or share too.",
                        k + 5
                    ),
                },
                format!("a noisy count of each group's entities reaches {}", k + 5),
                format!(
                    "{widen}, or add the columns of the keys and conditions to `exact` in policy.toml"
                ),
            ),
            Self::Figure { who, name } => (
                GuardKind::Figure,
                format!("A figure to which fewer than {k} {who} contribute is withheld. {ASK}"),
                format!(
                    "{} is computed from at least {k} {who}, not counting zeros in an exact sum or average",
                    figure(name)
                ),
                format!(
                    "widen the filter, group by fewer or coarser keys, or return a count in place of {}",
                    figure(name)
                ),
            ),
            Self::NoisyFigure { name } => (
                GuardKind::Figure,
                format!(
                    "A figure is withheld if fewer than about {} entities have a value. {ASK}",
                    k + 5
                ),
                format!(
                    "a noisy count of the entities with a value in {} reaches {}",
                    figure(name),
                    k + 5
                ),
                format!(
                    "{widen}. If the column is never NULL, declare it `NOT NULL`, and {k} entities will do"
                ),
            ),
            Self::Varies { name } => (
                GuardKind::Figure,
                "A value that differs within its group is withheld.".to_owned(),
                format!("{} is the same in every row of its group", figure(name)),
                format!("add the column behind {} to `GROUP BY`", figure(name)),
            ),
        };
        Guard {
            kind,
            always: *self == Self::NoisyGroups,
            removes_rows,
            blanks,
            note,
            demands,
            fix,
        }
    }
}
