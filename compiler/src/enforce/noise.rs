//! Adds noise to approximate figures, once [`super::bounding`] has bounded each entity's part.
//!
//! With s the most that one entity can change a figure, its margin is 3s, and for a count at least 5.
//! That is multiplied by the square root of how many figures one entity can feed. The noise is
//! triangular, and the value is rounded to a power of ten near a tenth of the margin.

use super::bounding::{Bounded, Sums, clamped};
use super::reason::Reason;
use super::{Doubt, Enforcer};
use crate::input::policy::Bounds;
use crate::plan::build::{call, count_rows, form, intrinsic, not, number};
use crate::plan::{ColumnId, Expr, Form, Intrinsic, Over, Rel, Type};
use crate::rules::{Figure, Measure, Noise, Release};
use crate::syntax::functions::Function;

/// The least margin of a count.
const COUNT_MARGIN: u32 = 5;

pub struct Noisy {
    pub value: Expr,
    pub margin: Option<Expr>,
    pub doubt: Doubt,
}

impl Enforcer<'_> {
    /// Whether a count of entities with a margin of 5 reaches k + 5. Fewer than k never do.
    /// The caller gives it a column of its own, so that its noise is drawn once.
    pub(super) fn passes_noisy_threshold(&self, entities: Expr) -> Expr {
        let noisy = entities
            .infix("+", draw(number(f64::from(COUNT_MARGIN) - 0.5)))
            .through(Function::Round);
        noisy
            .infix(">=", number(self.k() + COUNT_MARGIN))
            .test("IS TRUE")
    }

    /// In how many reported groups of one grouping set an entity may be.
    pub(super) fn groups_of_one_entity(
        &mut self,
        rel: &mut Rel,
        noise: &Noise,
        is_small: &Expr,
        others: Option<Expr>,
    ) -> Expr {
        let groups = match others {
            _ if noise.one_group_each => return number(1),
            Some(others) => others.infix("+", number(1)),
            None => call(
                Function::Greatest,
                [
                    count_rows()
                        .only(not(is_small.clone()))
                        .over(Over::default()),
                    number(1),
                ],
            ),
        };
        self.add_column(rel, "groups", groups)
    }

    pub(super) fn noisy_figures(
        &mut self,
        rel: &mut Rel,
        bounded: &Bounded,
        release: &Release,
        noise: &Noise,
        groups: &Expr,
    ) -> Vec<(ColumnId, Noisy)> {
        let mut all = Vec::new();
        for (column, sums) in &bounded.sums {
            let Figure::Approximate(figure) = &release.figures[column] else {
                continue;
            };
            let root = groups
                .clone()
                .infix("*", number(figure.shares))
                .cast(&Type::Float8)
                .through(Function::Sqrt);
            let margin = |effect: f64, least: f64| {
                number((3. * effect).max(least))
                    .cast(&Type::Float8)
                    .infix("*", root.clone())
            };
            let (most, least) = (f64::from(noise.rows_per_entity), f64::from(COUNT_MARGIN));
            let or_zero = |value: &Expr| value.clone().cast(&Type::Numeric).or_else(number(0));
            let (total, counting) = (
                sums.total.as_ref().map_or(number(0), or_zero),
                Bounds {
                    low: 0.,
                    high: f64::INFINITY,
                },
            );
            let (value, margin, range, doubt) = match figure.measure {
                Measure::Count => (
                    or_zero(&sums.values),
                    margin(most, least),
                    counting,
                    Doubt::none(),
                ),
                Measure::Entities => (
                    or_zero(&sums.entities),
                    margin(1., least),
                    counting,
                    Doubt::none(),
                ),
                Measure::Sum { bounds, is_count } => {
                    let effect = most * (bounds.high.max(0.) - bounds.low.min(0.));
                    let unless_signed = |has_sign: bool, end: f64| if has_sign { 0. } else { end };
                    let range = Bounds {
                        low: unless_signed(bounds.low >= 0., f64::NEG_INFINITY),
                        high: unless_signed(bounds.high <= 0., f64::INFINITY),
                    };
                    (
                        total,
                        margin(effect, if is_count { least } else { SMALLEST }),
                        range,
                        Doubt::none(),
                    )
                }
                Measure::Average {
                    bounds,
                    is_count_exact,
                } => {
                    let values = or_zero(&sums.values);
                    let (divisor, doubt) =
                        self.divisor(rel, *column, sums, is_count_exact, margin(most, least));
                    let margin = margin(most * (bounds.high - bounds.low), SMALLEST)
                        .infix("/", divisor.cast(&Type::Float8));
                    (
                        total.infix("/", call(Function::NullIf, [values, number(0)])),
                        margin,
                        bounds,
                        doubt,
                    )
                }
            };
            let ty = self.columns.type_of(&column.expr());
            let (value, margin) = self.add_noise(rel, value, margin, ty.is_integer());
            let value = clamped(value, range).cast(&ty);
            all.push((
                *column,
                Noisy {
                    value: self.add_column(
                        rel,
                        self.columns.name(*column).to_owned().as_str(),
                        value,
                    ),
                    margin: figure.has_margin.then_some(margin),
                    doubt,
                },
            ));
        }
        all
    }

    /// The count of values that an average's margin is divided by, and where too few have a value.
    fn divisor(
        &mut self,
        rel: &mut Rel,
        column: ColumnId,
        sums: &Sums,
        is_exact: bool,
        count_margin: Expr,
    ) -> (Expr, Doubt) {
        let (name, k) = (Some(self.columns.name(column).to_owned()), self.k());
        let entities = sums.entities.clone().or_else(number(0));
        if is_exact {
            let is_thin = form(Form::Between, [entities, number(1), number(k - 1)]);
            let doubt = self
                .reasons
                .doubt(Reason::Figure {
                    who: "entities".to_owned(),
                    name,
                })
                .only_where(is_thin);
            return (
                call(Function::NullIf, [sums.values.clone(), number(0)]),
                doubt,
            );
        }
        let has_enough = self.add_column(rel, "has_enough", self.passes_noisy_threshold(entities));
        let noisy = sums
            .values
            .clone()
            .infix("+", draw(count_margin.cast(&Type::Numeric)));
        let divisor = self.add_column(
            rel,
            "noisy_values",
            call(Function::Greatest, [noisy, number(1)]),
        );
        (
            divisor,
            self.reasons
                .doubt(Reason::NoisyFigure { name })
                .only_where(not(has_enough)),
        )
    }

    /// Returns the rounded noisy value, and the margin rounded up to the same step.
    fn add_noise(
        &mut self,
        rel: &mut Rel,
        value: Expr,
        margin: Expr,
        is_integer: bool,
    ) -> (Expr, Expr) {
        let margin = self.add_column(rel, "wanted_margin", margin);
        let power = margin
            .clone()
            .through(Function::Log10)
            .through(Function::Floor)
            .cast(&Type::Int4)
            .infix("-", number(1));
        let power = self.add_column(
            rel,
            "power",
            if is_integer {
                call(Function::Greatest, [power, number(0)])
            } else {
                power
            },
        );
        let step = call(
            Function::Power,
            [number(10).cast(&Type::Numeric), power.clone()],
        );
        let steps = margin
            .cast(&Type::Numeric)
            .infix("/", step.clone())
            .through(Function::Ceil);
        let margin = self.add_column(rel, "margin", steps.infix("*", step.clone()));
        // Rounding moves the value by up to half a step, so the noise is that much narrower.
        let noisy = value.infix(
            "+",
            draw(margin.clone().infix("-", step.infix("/", number(2)))),
        );
        (
            self.add_column(
                rel,
                "about",
                call(Function::Round, [noisy, form(Form::Prefix("-"), [power])]),
            ),
            margin,
        )
    }
}

/// Keeps a margin above zero where the bounds leave a value no room at all.
const SMALLEST: f64 = 0.001;

fn draw(half_width: Expr) -> Expr {
    intrinsic(Intrinsic::Noise, []).infix("*", half_width)
}
