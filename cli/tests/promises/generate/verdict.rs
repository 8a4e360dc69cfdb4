//! What the rules say of a whole query, and the waivers that change it.

use super::dice::Dice;
use super::draft::{Draft, Output};
use super::figures::Class;
use super::marks::{MASKED, Mode};
use super::rows::{Access, Column, Fit};
use super::world::World;

/// Of two, the later one prevails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Accept,
    /// The rules leave it open. If it is accepted, it must keep the promises like any other.
    Either,
    Refuse,
}

#[derive(Clone, Copy)]
pub struct Waivers {
    pub differencing: bool,
    pub row_values: bool,
    pub small_groups: bool,
}

impl Waivers {
    pub fn new(world: &World, dice: &mut Dice) -> Self {
        Self {
            differencing: world.waives_differencing
                || world.has_undecided_table()
                || dice.chance(8),
            row_values: dice.chance(8),
            small_groups: false,
        }
    }

    /// The tags of a file.
    pub fn header(self, world: &World) -> String {
        let rules = [
            (
                "differencing",
                self.differencing && !world.waives_differencing,
            ),
            ("row_values", self.row_values),
            ("small_groups", self.small_groups),
        ];
        let waived = rules.iter().filter(|(_, is_waived)| *is_waived);
        waived
            .map(|(rule, _)| format!("-- @allow {rule}: Generated.\n"))
            .collect()
    }
}

impl Draft<'_> {
    /// The least exact mode of anything that it releases.
    pub fn mode(&self) -> Mode {
        let modes = self.releases.iter().flat_map(|release| {
            let figures = (0..release.figures.len()).map(|figure| release.mode(figure));
            figures.chain([release.presence])
        });
        modes.max().unwrap()
    }

    /// Adds the `small_groups` waiver, where it is clear whether that drops the guards.
    pub fn waive_small_groups(&mut self) {
        let keys = &self.releases[0].keys;
        let is_private = |key: &Column| key.access == Access::Private;
        if self.mode() == Mode::Approximate || keys.iter().any(is_private) {
            self.rows.expect(Verdict::Either);
        } else if self.mode() == Mode::Exact && keys.iter().all(Column::is_open) {
            self.traits.is_unguarded = true;
        } else {
            return;
        }
        self.rows.waivers.small_groups = true;
    }

    pub fn verdict(&self) -> Verdict {
        let release = &self.releases[0];
        let keys = release.keys.iter().map(|key| &key.sql);
        let mut released = keys.chain(release.figures.iter().map(|figure| &figure.sql));
        let masks = match released.any(|sql| sql.contains(MASKED)) {
            true => Verdict::Either,
            false => Verdict::Accept,
        };
        self.rows.verdict.max(masks).max(self.verdict_on_noise())
    }

    fn verdict_on_noise(&self) -> Verdict {
        let mut verdict = match (self.mode(), self.rows.fit) {
            (Mode::Exact, _) => return Verdict::Accept,
            (Mode::Approximate, Fit::Refused) => return Verdict::Refuse,
            (Mode::Approximate, Fit::Plain) if self.traits.has_own_rows => Verdict::Accept,
            _ => Verdict::Either,
        };
        let release = &self.releases[0];
        for (index, figure) in release.figures.iter().enumerate() {
            let is_shown = |output: &Output| output.figure() == Some(index);
            let is_waived = self.rows.waivers.row_values && figure.class != Class::DistinctCount;
            verdict = verdict.max(match release.mode(index) {
                Mode::Exact => Verdict::Accept,
                Mode::Approximate if self.outputs.iter().any(is_shown) && !is_waived => {
                    figure.verdict_with_noise()
                }
                _ => figure.verdict_with_noise().min(Verdict::Either),
            });
        }
        verdict
    }
}
