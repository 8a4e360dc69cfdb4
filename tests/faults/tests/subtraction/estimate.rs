//! What a caller who knows how the noise is drawn can conclude from answers with and without one
//! person. The caller knows nothing of the other people's figures, unless a trial gives them.

/// One approximate figure of a column of integers.
#[derive(Clone, Copy)]
pub struct Reading {
    pub about: f64,
    pub margin: f64,
}

/// The readings of one figure, in the order of the calls.
#[derive(Clone, Default)]
pub struct Sides {
    pub without: Vec<Reading>,
    pub with: Vec<Reading>,
}

/// All that was read about one person, who adds `secret` to each of the figures.
pub struct Trial {
    pub secret: f64,
    pub figures: Vec<Sides>,
}

/// What a person may add, and how likely each value is before any call.
pub struct Secret {
    pub values: Vec<f64>,
    pub prior: Vec<f64>,
    /// Whether an estimate, the first argument, counts as finding the truth.
    pub finds: fn(f64, f64) -> bool,
}

impl Trial {
    /// The `index`th of `parts` equal runs of its calls, as a trial of its own.
    pub fn part(&self, index: usize, parts: usize) -> Self {
        let part = |all: &[Reading]| all.chunks(all.len() / parts).nth(index).unwrap().to_vec();
        let figures = self.figures.iter().map(|sides| Sides {
            without: part(&sides.without),
            with: part(&sides.with),
        });
        Self {
            secret: self.secret,
            figures: figures.collect(),
        }
    }

    fn mean_difference(&self) -> f64 {
        let side = |readings: &[Reading]| mean(readings.iter().map(|reading| reading.about));
        mean((self.figures.iter()).map(|sides| side(&sides.with) - side(&sides.without)))
    }
}

impl Secret {
    /// The share of trials in which the best guess that uses no answer is right.
    pub fn by_guessing(&self, trials: &[Trial]) -> f64 {
        self.found(trials, |_| vec![0.0; self.values.len()])
    }

    /// The same for Bayes' rule with the noise's own distribution, summed over every baseline. No
    /// estimator does better, if the person counts once and the noise is as the docs describe it.
    pub fn by_likelihood(&self, trials: &[Trial]) -> f64 {
        self.found(trials, |trial| {
            let mut logs = vec![0.0; self.values.len()];
            for sides in &trial.figures {
                let (without, with) = (Curve::of(&sides.without), Curve::of(&sides.with));
                for (log, added) in logs.iter_mut().zip(&self.values) {
                    let each = without.points().map(|(at, p)| p * with.at(at + added));
                    *log += each.sum::<f64>().max(f64::MIN_POSITIVE).ln();
                }
            }
            logs
        })
    }

    /// The same for the difference of the means, under a line that is fitted to the trials
    /// themselves. It assumes nothing, so it would find a person whom a join counts many times.
    pub fn by_regression(&self, trials: &[Trial]) -> f64 {
        let points: Vec<_> = (trials.iter())
            .map(|trial| (trial.secret, trial.mean_difference()))
            .collect();
        let average = |of: &dyn Fn(f64, f64) -> f64| mean(points.iter().map(|&(x, y)| of(x, y)));
        let (mean_x, mean_y) = (average(&|x, _| x), average(&|_, y| y));
        let slope = average(&|x, y| (x - mean_x) * y) / average(&|x, _| (x - mean_x).powi(2));
        let miss = |x: f64, y: f64| (y - mean_y - slope * (x - mean_x)).powi(2);
        let variance = average(&miss).max(1e-9);
        self.found(trials, |trial| {
            let seen = trial.mean_difference();
            let log = |&value: &f64| -miss(value, seen) / variance / 2.0;
            self.values.iter().map(log).collect()
        })
    }

    /// `evidence` gives the logarithm of each value's likelihood. The estimate is the one that is
    /// then most likely to count as finding the truth.
    fn found(&self, trials: &[Trial], evidence: impl Fn(&Trial) -> Vec<f64>) -> f64 {
        let near = |&estimate: &f64| -> Vec<usize> {
            let all = 0..self.values.len();
            all.filter(|&at| (self.finds)(estimate, self.values[at]))
                .collect()
        };
        let covered: Vec<_> = self.values.iter().map(near).collect();
        mean(trials.iter().map(|trial| {
            let likelihood = relative(evidence(trial));
            let chance = |near: &Vec<usize>| -> f64 {
                near.iter().map(|&at| likelihood[at] * self.prior[at]).sum()
            };
            let chances = covered.iter().map(chance).zip(&self.values);
            let (_, estimate) = chances.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap();
            f64::from((self.finds)(*estimate, trial.secret))
        }))
    }
}

impl Reading {
    /// The chance of this reading if the figure is `truth`: triangular noise that is narrowed by
    /// half a step, and then rounded to that step.
    fn chance(self, truth: f64) -> f64 {
        let step = 10_f64.powf((self.margin / 10.0).log10().floor()).max(1.0);
        let below = |noise: f64| {
            let x = (noise / (self.margin - step / 2.0)).clamp(-1.0, 1.0);
            0.5 + x - x * x.abs() / 2.0
        };
        below(self.about - truth + step / 2.0) - below(self.about - truth - step / 2.0)
    }
}

/// The likelihood of each true figure that is within the margin of all its readings.
struct Curve {
    start: f64,
    /// A whole number, which is 1 for a count, so that every possible count is a point.
    spacing: f64,
    heights: Vec<f64>,
}

impl Curve {
    const POINTS: f64 = 48.0;

    fn of(readings: &[Reading]) -> Self {
        let lows = readings.iter().map(|it| it.about - it.margin);
        let highs = readings.iter().map(|it| it.about + it.margin);
        let (start, end) = (
            lows.fold(f64::MIN, f64::max),
            highs.fold(f64::MAX, f64::min),
        );
        assert!(
            start <= end,
            "no figure is within the margin of every answer"
        );
        let spacing = ((end - start) / Self::POINTS).ceil().max(1.0);
        let log = |at: usize| {
            let truth = start + at as f64 * spacing;
            let chances = readings.iter().map(|reading| reading.chance(truth));
            chances.map(|p| p.max(f64::MIN_POSITIVE).ln()).sum()
        };
        let last = ((end - start) / spacing) as usize;
        Self {
            start,
            spacing,
            heights: relative((0..=last).map(log).collect()),
        }
    }

    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let place = |at: usize| self.start + at as f64 * self.spacing;
        (self.heights.iter().enumerate()).map(move |(at, height)| (place(at), *height))
    }

    fn at(&self, truth: f64) -> f64 {
        let place = (truth - self.start) / self.spacing;
        if place < 0.0 {
            return 0.0;
        }
        let height = |at: usize| self.heights.get(at).copied().unwrap_or(0.0);
        let (at, beyond) = (place as usize, place.fract());
        height(at) * (1.0 - beyond) + height(at + 1) * beyond
    }
}

/// From logarithms to shares of the largest.
fn relative(logs: Vec<f64>) -> Vec<f64> {
    let top = logs.iter().copied().fold(f64::MIN, f64::max);
    logs.into_iter().map(|log| (log - top).exp()).collect()
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}
