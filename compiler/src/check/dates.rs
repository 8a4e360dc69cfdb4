//! Date dimensions: what coarsens them to whole periods, and which bounds fall between periods.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use tallygate_spec::{Boundary, Edge, Grain, Scalar};

use super::fact::{Fact, Open};
use super::{Checker, refusals};
use crate::diagnostic::Result;
use crate::syntax::tree::build::{call, cast, infix, text};
use crate::syntax::tree::{Expr, Op};

fn unit(name: &str) -> Option<Grain> {
    let name = name.to_lowercase();
    let name = name.strip_suffix('s').unwrap_or(&name);
    let other = match name {
        "mon" => Some(Grain::Month),
        "decade" | "century" | "millennium" => Some(Grain::Year),
        _ => None,
    };
    Grain::ALL
        .into_iter()
        .find(|grain| grain.name() == name)
        .or(other)
}

/// The grain of each field of a `to_char` pattern, if none is finer than a day.
fn pattern_grains(pattern: &str) -> Option<Vec<Grain>> {
    use Grain::{Day, Month, Quarter, Week, Year};
    const FIELDS: &[(&str, Option<Grain>)] = &[
        ("fm", None),
        ("tm", None),
        ("iyyy", Some(Week)),
        ("iw", Some(Week)),
        ("yyyy", Some(Year)),
        ("yy", Some(Year)),
        ("month", Some(Month)),
        ("mon", Some(Month)),
        ("mm", Some(Month)),
        ("q", Some(Quarter)),
        ("ww", Some(Day)),
        ("ddd", Some(Day)),
        ("dd", Some(Day)),
        ("day", Some(Day)),
        ("dy", Some(Day)),
        ("id", Some(Day)),
        ("d", Some(Day)),
    ];
    let unquoted = pattern
        .split('"')
        .step_by(2)
        .collect::<Vec<_>>()
        .join(" ")
        .to_lowercase();
    let (mut rest, mut grains) = (unquoted.as_str(), Vec::new());
    loop {
        rest = rest.trim_start_matches(|c: char| !c.is_alphabetic() && c != '\\');
        if rest.is_empty() {
            return Some(grains);
        }
        let (field, grain) = FIELDS.iter().find(|(field, _)| rest.starts_with(field))?;
        grains.extend(grain);
        rest = &rest[field.len()..];
    }
}

/// How open `expr` is, if it is a known function of a date dimension. `args` are its arguments.
pub fn coarsened(expr: &Expr, args: &[Fact], zone: &TimeZone) -> Option<Open> {
    let (index, grain, day) = args
        .iter()
        .enumerate()
        .find_map(|(index, arg)| match arg.open {
            Open::Dated { grain, day } => Some((index, grain, day)),
            _ => None,
        })?;
    let whole = |outer: Grain| grain.nests_in(outer);
    let to_date = if grain == Grain::Day {
        Open::Period
    } else {
        Open::Dated { grain, day: true }
    };
    let periods = match (&expr.op, expr.function(), index, &expr.args[..]) {
        (Op::Cast(ty), ..) if ty.array || !ty.modifier.is_empty() => return None,
        (Op::Cast(ty), ..) if ty.name == "date" => return Some(to_date),
        (Op::Cast(ty), ..) if day && ty.name.starts_with("timestamp") => {
            return Some(Open::Dated { grain, day: false });
        }
        (_, "date", 0, [_]) => return Some(to_date),
        (_, "timezone", 1, [name, _]) if args[1].ty.as_ref()?.0 == "timestamptz" => {
            return name
                .text()?
                .eq_ignore_ascii_case(zone.iana_name()?)
                .then_some(args[1].open);
        }
        (_, "date_trunc", 1, [field, _]) => whole(unit(field.text()?)?),
        (_, "extract" | "date_part", 1, [field, _]) => match &*field.text()?.to_lowercase() {
            "dow" | "isodow" | "doy" => whole(Grain::Day),
            "isoyear" => whole(Grain::Week),
            field => whole(unit(field)?),
        },
        (_, "to_char", 0, [_, pattern]) => pattern_grains(pattern.text()?)?.into_iter().all(whole),
        _ => false,
    };
    periods.then_some(Open::Period)
}

/// A date dimension that is being compared with a bound.
struct Dimension<'e> {
    expr: &'e Expr,
    grain: Grain,
}

impl Checker<'_> {
    /// Handles a comparison of a date dimension with bounds. False if `expr` is something else.
    pub(super) fn date_bound(&mut self, expr: &Expr) -> Result<bool> {
        let flipped = |op| {
            [("<", ">"), ("<=", ">="), (">", "<"), (">=", "<=")]
                .into_iter()
                .find(|(own, _)| *own == op)
                .map(|pair| pair.1)
        };
        let readings = match (&expr.op, &expr.args[..]) {
            (Op::Between, [date, low, high]) => vec![(date, vec![(">=", low), ("<=", high)])],
            (Op::Infix(op), [a, b]) => flipped(*op).map_or(Vec::new(), |other| {
                vec![(a, vec![(*op, b)]), (b, vec![(other, a)])]
            }),
            _ => Vec::new(),
        };
        for (date, bounds) in readings {
            let mut checked = date.clone();
            let fact = self.value(&mut checked)?;
            let (Open::Dated { grain, day }, None) = (fact.open, fact.param) else {
                continue;
            };
            for (op, bound) in bounds {
                let mut fixed = bound.clone();
                let limit = self.value(&mut fixed)?;
                let edge = if op == ">=" || op == "<" {
                    Edge::FirstDay
                } else {
                    Edge::LastDay
                };
                if limit.param.is_none() && limit.open == Open::Constant {
                    // No argument moves this cut, but it may still divide a period.
                    self.cell(
                        infix(checked.clone(), op, fixed),
                        &Fact {
                            open: Open::Period,
                            ..fact.clone()
                        },
                        bound.span,
                    )?;
                } else if !((day || edge == Edge::FirstDay)
                    && self.aligned(bound, edge, &Dimension { expr: date, grain })?)
                {
                    return Err(refusals::off_grain(bound.span, grain, day));
                }
            }
            // Left to itself, PostgreSQL would take a date through the time zone and back, for each row.
            let checked = if day {
                cast(checked, "timestamp")
            } else {
                checked
            };
            let period = call("date_trunc", [text(grain.name()), checked]);
            self.cell(
                period,
                &Fact {
                    open: Open::Period,
                    ..fact
                },
                expr.span,
            )?;
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether `bound` falls on that edge of a period, once its parameters are held to theirs.
    fn aligned(&mut self, bound: &Expr, edge: Edge, date: &Dimension) -> Result<bool> {
        let boundary = Boundary {
            grain: date.grain,
            edge,
        };
        let first = edge == Edge::FirstDay || date.grain == Grain::Day;
        if bound.function() == "coalesce" {
            let mut choices = bound.args.iter().filter(|choice| *choice != date.expr);
            return choices.try_fold(true, |all, choice| {
                Ok(all && self.aligned(choice, edge, date)?)
            });
        }
        let fact = self.peek(bound)?;
        if fact.open != Open::Constant {
            return Ok(false);
        }
        if let Some(constant) = fact.constant {
            return self.aligned(&constant, edge, date);
        }
        let is = |expr: &Expr, values: &[f64]| {
            expr.number().is_some_and(|number| values.contains(&number))
        };
        Ok(match (&bound.op, bound.function(), &bound.args[..]) {
            (Op::Param(name), ..) => {
                let ty = &self.header.param(name, bound.span)?.ty;
                if date.grain != Grain::Day || ty.scalar != Scalar::Date {
                    self.pass.boundaries.insert((name.clone(), boundary));
                }
                !ty.array
                    && matches!(
                        ty.scalar,
                        Scalar::Date | Scalar::Timestamp | Scalar::Timestamptz
                    )
            }
            (Op::Text(literal), ..) => {
                let offset = literal
                    .get(10..)
                    .is_some_and(|time| time.contains(['+', '-', 'Z', 'z']));
                let at = literal
                    .parse::<DateTime>()
                    .ok()
                    .filter(|at| at.time() == Time::midnight() && !offset);
                literal.ends_with("infinity") || at.is_some_and(|at| boundary.admits(at.date()))
            }
            (Op::Cast(ty), ..) if ty.name == "date" && date.grain == Grain::Day => true,
            (Op::Cast(ty), _, [inner]) if ty.name == "date" || ty.name.starts_with("timestamp") => {
                self.aligned(inner, edge, date)?
            }
            (_, "current_date", _) => date.grain == Grain::Day,
            (_, "date_trunc", [field, _]) => {
                first
                    && field
                        .text()
                        .and_then(unit)
                        .is_some_and(|unit| date.grain.nests_in(unit))
            }
            (_, "make_date", [_, month, day]) => {
                let months: &[f64] = match (date.grain, edge) {
                    (Grain::Day, _) => return Ok(true),
                    (Grain::Week, _) => return Ok(false),
                    (_, Edge::LastDay) => return Ok(is(month, &[12.]) && is(day, &[31.])),
                    (Grain::Month, _) => return Ok(is(day, &[1.])),
                    (Grain::Quarter, _) => &[1., 4., 7., 10.],
                    (Grain::Year, _) => &[1.],
                };
                is(month, months) && is(day, &[1.])
            }
            (Op::Infix(sign @ ("+" | "-")), _, [start, step]) => {
                match (self.length(step), *sign, edge) {
                    // Months are of unequal length, so only a first day stays one.
                    (Some(length), ..)
                        if length.is_whole(date.grain) && (first || length.months == 0) =>
                    {
                        self.aligned(start, edge, date)?
                    }
                    (Some(Length::DAY), "+", Edge::FirstDay) => {
                        self.aligned(start, Edge::LastDay, date)?
                    }
                    (Some(Length::DAY), "-", Edge::LastDay) => {
                        self.aligned(start, Edge::FirstDay, date)?
                    }
                    _ => false,
                }
            }
            _ => false,
        })
    }

    /// The length of an interval, or of a number of days, of which `step` is a whole multiple.
    fn length(&self, step: &Expr) -> Option<Length> {
        let times = |count: &Expr, length: Option<Length>| {
            length
                .filter(|_| self.is_whole_number(count))
                .map(|length| Length {
                    exact: false,
                    ..length
                })
        };
        match (&step.op, &step.args[..]) {
            (Op::Number(digits), _) => Some(Length {
                days: digits.parse().ok()?,
                ..Length::DAY
            }),
            (Op::Text(words), _) => Length::parse(words),
            (Op::Cast(ty), [inner]) if ty.name == "interval" => {
                match (&inner.op, &inner.args[..]) {
                    (Op::Text(words), _) => Length::parse(&format!("{words}{}", ty.modifier)),
                    (Op::Infix("||"), [count, unit]) if ty.modifier.is_empty() => {
                        times(count, Length::parse(&format!("1 {}", unit.text()?)))
                    }
                    _ => None,
                }
            }
            _ if self.is_whole_number(step) => times(step, Some(Length::DAY)),
            (Op::Infix("*"), [a, b]) => {
                times(a, self.length(b)).or_else(|| times(b, self.length(a)))
            }
            (Op::Call(call), [count]) if call.name == "make_interval" => {
                times(count, Length::parse(&format!("1 {}", call.labels.first()?)))
            }
            _ => None,
        }
    }

    fn is_whole_number(&self, expr: &Expr) -> bool {
        match &expr.op {
            Op::Number(digits) => digits.parse::<u32>().is_ok(),
            Op::Param(name) => self.header.param(name, expr.span).is_ok_and(|param| {
                matches!(param.ty.scalar, Scalar::Int2 | Scalar::Int4 | Scalar::Int8)
            }),
            Op::Infix("+" | "-" | "*") | Op::Prefix("-") => {
                expr.args.iter().all(|arg| self.is_whole_number(arg))
            }
            Op::Cast(ty) => {
                ["int4", "int8", "text"].contains(&&*ty.name) && self.is_whole_number(&expr.args[0])
            }
            _ => false,
        }
    }
}

/// Either months or days.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Length {
    months: u32,
    days: u32,
    /// False where it is multiplied by some whole number.
    exact: bool,
}

impl Length {
    const DAY: Self = Self {
        months: 0,
        days: 1,
        exact: true,
    };

    fn parse(words: &str) -> Option<Self> {
        let [count, name] = words.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let count = u32::from(count.parse::<u16>().ok()?);
        let (months, days) = match unit(name)? {
            Grain::Day => (0, count),
            Grain::Week => (0, 7 * count),
            Grain::Month => (count, 0),
            Grain::Quarter => return None,
            Grain::Year => (12 * count, 0),
        };
        Some(Self {
            months,
            days,
            exact: true,
        })
    }

    fn is_whole(self, grain: Grain) -> bool {
        match grain {
            Grain::Day => true,
            Grain::Week => self.months == 0 && self.days.is_multiple_of(7),
            Grain::Month => self.days == 0,
            Grain::Quarter => self.days == 0 && self.months.is_multiple_of(3),
            Grain::Year => self.days == 0 && self.months.is_multiple_of(12),
        }
    }
}
