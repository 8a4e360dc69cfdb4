//! What coarsens a date dimension to whole periods, and which values fall between periods.

use jiff::civil::{DateTime, Time};
use tallygate_spec::{Boundary, Edge, Grain, Scalar};

use super::exposure::Exposure;
use super::index::Index;
use crate::plan::{Definition, Expr, Form, Operator, Type};
use crate::syntax::functions::Function;

/// The grain that a field of `date_trunc` or the unit of an interval stands for.
pub fn unit(name: &str) -> Option<Grain> {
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

/// The grains that the first argument of `date_trunc` may name, unless one is finer than a day.
pub fn grains_named(index: &Index, field: &Expr) -> Option<Vec<Grain>> {
    match index.param(field.uncast()) {
        Some(param) if !param.allowed.is_empty() => {
            param.allowed.iter().map(|name| unit(name)).collect()
        }
        _ => Some(vec![unit(field.text()?)?]),
    }
}

/// How exposed `expr` is, if it is a known function of a date dimension. `args` are its arguments.
pub fn coarsened(index: &Index, expr: &Expr, args: &[Exposure]) -> Option<Exposure> {
    let place = args
        .iter()
        .position(|arg| matches!(arg, Exposure::Period | Exposure::Dated { .. }))?;
    let (grain, is_date) = match args[place] {
        Exposure::Dated { grain, is_date } => (Some(grain), is_date),
        _ => (None, true),
    };
    let as_type = |is_date: bool| match grain {
        Some(grain) if !(is_date && grain == Grain::Day) => Exposure::Dated { grain, is_date },
        _ => Exposure::Period,
    };
    let whole = |outer: Option<Vec<Grain>>| {
        grain.is_none_or(|grain| {
            outer.is_some_and(|all| all.into_iter().all(|outer| grain.nests_in(outer)))
        })
    };
    let is_periods = match (expr.form(), expr.function(), place, &expr.args[..]) {
        (Some(Form::Cast(ty)), ..) if ty.array || !ty.modifier.is_empty() => return None,
        (Some(Form::Cast(ty)), ..) if ty.name == "date" => return Some(as_type(true)),
        (Some(Form::Cast(ty)), ..) if is_date && ty.name.starts_with("timestamp") => {
            return Some(as_type(false));
        }
        (_, Function::Date, 0, [_]) => return Some(as_type(true)),
        (_, Function::Timezone, 1, [name, value]) => {
            let is_policys = name
                .text()?
                .eq_ignore_ascii_case(index.catalog.policy.zone_name())
                && index.type_of(value) == Type::Timestamptz;
            return (is_policys || grain.is_none()).then_some(args[1]);
        }
        (_, Function::DateTrunc, 1, [field, _]) => {
            args[0] == Exposure::Constant && whole(grains_named(index, field))
        }
        (_, Function::Extract | Function::DatePart, 1, [field, _]) => {
            whole(match &*field.text()?.to_lowercase() {
                "dow" | "isodow" | "doy" => Some(vec![Grain::Day]),
                "isoyear" => Some(vec![Grain::Week]),
                field => unit(field).map(|grain| vec![grain]),
            })
        }
        (_, Function::ToChar, 0, [_, pattern]) => whole(pattern_grains(pattern.text()?)),
        _ => false,
    };
    // The latest weekday, or the last month's name, is no period: it would be some row's own.
    let is_a_part = matches!(
        expr.function(),
        Function::Extract | Function::DatePart | Function::ToChar
    ) && expr.args[0].text().and_then(unit) != Some(Grain::Year);
    is_periods.then_some(if is_a_part && grain.is_none() {
        Exposure::Dimension
    } else {
        Exposure::Period
    })
}

/// What a column stands for, if a step merely computes it or groups by it.
pub fn behind<'p>(index: &Index<'p>, expr: &Expr) -> Option<&'p Expr> {
    match index.definition(expr.column()?) {
        Definition::Computed(behind) | Definition::Key(behind) => Some(behind),
        _ => None,
    }
}

/// The start and the step of the `generate_series` that a column comes from.
pub fn series<'p>(index: &Index<'p>, expr: &Expr) -> Option<(&'p Expr, &'p Expr)> {
    match &index.home(expr.column()?).operator {
        Operator::Series {
            call,
            ordinality: false,
            ..
        } if call.function() == Function::GenerateSeries => {
            Some((call.args.first()?, call.args.get(2)?))
        }
        _ => None,
    }
}

/// Whether `step` is a whole number of periods.
pub fn is_whole_step(index: &Index, step: &Expr, grain: Grain) -> bool {
    length(index, step).is_some_and(|length| length.is_whole(grain))
}

/// The parameters in `bound`, each with the edge of a period that it must fall on for `bound` to
/// fall on `edge`. None if no such demand can ensure that.
pub fn alignment(
    index: &Index,
    bound: &Expr,
    grain: Grain,
    edge: Edge,
) -> Option<Vec<(String, Edge)>> {
    let holds = |is_aligned: bool| is_aligned.then(Vec::new);
    let aligned = |inner: &Expr, edge| alignment(index, inner, grain, edge);
    let takes_first_day = edge != Edge::LastDay || grain == Grain::Day;
    let is =
        |expr: &Expr, values: &[f64]| expr.number().is_some_and(|number| values.contains(&number));
    if let Some(behind) = behind(index, bound) {
        return aligned(behind, edge);
    }
    if let Some((start, step)) = series(index, bound) {
        return aligned(
            start,
            if takes_first_day {
                Edge::FirstDay
            } else {
                edge
            },
        )
        .filter(|_| takes_first_day && is_whole_step(index, step, grain));
    }
    match (bound.form(), bound.function(), &bound.args[..]) {
        (Some(Form::Param(name)), ..) => match index.param(bound)?.ty.scalar {
            Scalar::Date if grain == Grain::Day => holds(true),
            Scalar::Date | Scalar::Timestamp | Scalar::Timestamptz => {
                Some(vec![(name.clone(), edge)])
            }
            _ => None,
        },
        (Some(Form::Text(literal)), ..) => {
            let has_offset = literal
                .get(10..)
                .is_some_and(|time| time.contains(['+', '-', 'Z', 'z']));
            let at = literal
                .parse::<DateTime>()
                .ok()
                .filter(|at| at.time() == Time::midnight() && !has_offset);
            holds(
                literal.ends_with("infinity")
                    || at.is_some_and(|at| Boundary { grain, edge }.admits(at.date())),
            )
        }
        (Some(Form::Cast(ty)), ..) if ty.name == "date" && grain == Grain::Day => holds(true),
        (Some(Form::Cast(ty)), _, [inner])
            if ty.name == "date" || ty.name.starts_with("timestamp") =>
        {
            aligned(inner, edge)
        }
        (_, Function::Coalesce, choices) => Some(
            choices
                .iter()
                .map(|choice| aligned(choice, edge))
                .collect::<Option<Vec<_>>>()?
                .concat(),
        ),
        (_, Function::CurrentDate, _) => holds(grain == Grain::Day),
        (_, Function::DateTrunc, [field, _]) => holds(
            takes_first_day
                && grains_named(index, field)?
                    .into_iter()
                    .all(|outer| grain.nests_in(outer)),
        ),
        (_, Function::MakeDate, [_, month, day]) => holds(match (grain, edge) {
            (Grain::Day, _) => true,
            (Grain::Week, _) => false,
            (_, Edge::LastDay) => is(month, &[12.]) && is(day, &[31.]),
            (Grain::Month, _) => is(day, &[1.]),
            (Grain::Quarter, _) => is(month, &[1., 4., 7., 10.]) && is(day, &[1.]),
            (Grain::Year, _) => is(month, &[1.]) && is(day, &[1.]),
        }),
        (Some(Form::Infix(sign @ ("+" | "-"))), _, [start, step]) => {
            match (length(index, step)?, *sign, edge) {
                // Months are of unequal length, so only a first day stays one.
                (length, ..)
                    if length.is_whole(grain) && (takes_first_day || length.months == 0) =>
                {
                    aligned(start, edge)
                }
                (Length::DAY, "+", Edge::FirstDay) => aligned(start, Edge::LastDay),
                (Length::DAY, "-", Edge::LastDay | Edge::FirstOrLastDay) => {
                    aligned(start, Edge::FirstDay)
                }
                _ => None,
            }
        }
        _ => None,
    }
}

/// The length of an interval, or of a number of days, of which `step` is a whole multiple.
fn length(index: &Index, step: &Expr) -> Option<Length> {
    let is_whole_number = |count: &Expr| {
        index.type_of(count).is_integer() || index.type_of(count.uncast()).is_integer()
    };
    let times = |count: &Expr, length: Option<Length>| {
        length
            .filter(|_| is_whole_number(count))
            .map(|length| Length {
                exact: false,
                ..length
            })
    };
    match (step.form(), &step.args[..]) {
        (Some(Form::Number(digits)), _) => Some(Length {
            days: digits.parse().ok()?,
            ..Length::DAY
        }),
        (Some(Form::Text(words)), _) => Length::parse(words),
        (Some(Form::Cast(ty)), [inner]) if ty.name == "interval" => {
            match (inner.form(), &inner.args[..]) {
                (Some(Form::Text(words)), _) => Length::parse(&format!("{words}{}", ty.modifier)),
                (Some(Form::Infix("||")), [count, unit]) if ty.modifier.is_empty() => {
                    times(count, Length::parse(&format!("1 {}", unit.text()?)))
                }
                _ => None,
            }
        }
        _ if index.type_of(step).is_integer() => times(step, Some(Length::DAY)),
        (Some(Form::Infix("*")), [a, b]) => {
            times(a, length(index, b)).or_else(|| times(b, length(index, a)))
        }
        (_, [count]) if step.function() == Function::MakeInterval => times(
            count,
            Length::parse(&format!("1 {}", step.call()?.labels.first()?)),
        ),
        _ => None,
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
