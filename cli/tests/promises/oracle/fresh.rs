//! Promise 3: the noise is fresh for every figure of every call.

use std::collections::BTreeMap;

use super::answer::{Answer, Values};
use crate::generate::{Query, Reach};

/// Each figure's keys and column, with its value and margin.
pub type Figures = BTreeMap<(Values, usize), (f64, f64)>;

/// `None` if the keys that are shown do not tell the rows apart.
pub fn figures(query: &Query, answer: &Answer) -> Option<Figures> {
    let mut figures = Figures::new();
    for row in &answer.rows {
        let values = query.outputs.iter().zip(&row.values);
        let keys = values.filter(|(output, _)| output.reach == Reach::Key);
        let keys: Values = keys.map(|(_, value)| value.clone()).collect();
        // In a union with an exact branch, that branch's margins are zero.
        for column in (0..row.values.len()).filter(|&column| row.margins[column] > Some(0.)) {
            if let Some(about) = row
                .about(column)
                .filter(|_| query.outputs[column].figure().is_some())
                && figures.insert((keys.clone(), column), about).is_some()
            {
                return None;
            }
        }
    }
    Some(figures)
}

/// What has stayed the same over the calls so far: the values of figures, and the differences
/// between neighbouring ones, which shared noise would leave unchanged.
pub struct Repeats {
    first: Figures,
    /// Each is a figure's place in `first`, and that of the figure to subtract from it, if any.
    unchanged: Vec<(usize, Option<usize>)>,
}

impl Repeats {
    /// Clamping makes a value come up half of the time at most, and a coarse margin not much more.
    /// Even at 90%, so many repeats have a chance of less than one in 10^13.
    pub const MOST_CALLS: usize = 300;

    pub fn new(query: &Query, answer: &Answer) -> Self {
        // A filter or a limit would keep just the calls whose noise is alike.
        let first = figures(query, answer)
            .filter(|_| query.shows_every_group())
            .unwrap_or_default();
        let alone = (0..first.len()).map(|place| (place, None));
        let has_pairs = !query.releases[0].has_figure_twice() && query.releases[0].sets.is_none();
        let pairs = (1..first.len())
            .filter(|_| has_pairs)
            .map(|place| (place, Some(place - 1)));
        Self {
            unchanged: alone.chain(pairs).collect(),
            first,
        }
    }

    pub fn add(&mut self, query: &Query, answer: &Answer) {
        let next = figures(query, answer).unwrap_or_default();
        let moves: Vec<_> = self
            .first
            .iter()
            .map(|(name, (about, _))| Some(next.get(name)?.0 - about))
            .collect();
        // A figure that has gone missing has changed too.
        self.unchanged.retain(|&(place, other)| {
            moves[place].is_some() && moves[place] == other.map_or(Some(0.), |other| moves[other])
        });
    }

    /// Something that has never changed.
    pub fn unchanged(&self) -> Option<String> {
        let &(place, other) = self.unchanged.first()?;
        let name = self.first.keys().nth(place).unwrap();
        Some(match other {
            None => format!("{name:?} is the same in every call"),
            Some(_) => format!("{name:?} has the same noise as the figure before it"),
        })
    }
}
