//! The words of the checker's refusals. Each says what to write instead.

use tallygate_spec::Grain;

use super::fact::{Cause, Fact, Masking, Open};
use super::rows::Source;
use crate::diagnostic::{Code, Refusal, Result};
use crate::input::policy::is_dated;
use crate::source::Span;
use crate::syntax::tree::Select;

const WAIVER: &str =
    "or accept that two answers can be subtracted: `-- @allow differencing: reason`";

fn entering(refusal: Refusal, fact: &Fact) -> Refusal {
    match &fact.entry {
        Some((span, read)) => refusal.label(*span, format!("`{read}` is private")),
        None => refusal,
    }
}

pub fn private_rows(
    source: &Source,
    column: Option<(&Fact, Span)>,
    select: &Select,
    grouping: Option<(&str, &Select)>,
) -> Refusal {
    let table = source
        .table
        .strip_prefix("public.")
        .unwrap_or(&source.table);
    let at = column.map_or(select.span, |(_, span)| span);
    let (message, help) = match grouping {
        Some(_) => (
            format!("each group here is one entity of `{table}`, so it is still a private row"),
            "group by something that many share, such as a country or a month. For figures about each entity, \
             move this into a `WITH` step and aggregate that step again"
                .to_owned(),
        ),
        None => (
            format!("rows of the private table `{table}` would leave"),
            format!(
                "return aggregates, as in `SELECT …, count(*), sum(…) … GROUP BY …`\n\
                 if `{table}` is reference data, give it `public = true` in policy.toml"
            ),
        ),
    };
    let refusal = Refusal::new(Code::PrivateRows, at, message)
        .label(at, "leaves here")
        .help(help);
    match column
        .and_then(|(fact, _)| fact.entry.as_ref())
        .filter(|(span, _)| span.start != at.start)
    {
        Some((span, read)) => refusal.label(*span, format!("`{read}` is private")),
        None => refusal.label(source.span, "private rows enter here"),
    }
}

pub fn loose(cause: &Cause, made: Span, fact: &Fact, leaves: Span) -> Refusal {
    let (message, help) = match cause {
        Cause::Subquery | Cause::Grouping(_) => (
            "this subquery brings out what single private rows hold".to_owned(),
            "make it an aggregate such as `sum` or `avg`, tie it to the outer row's entity, or join its table in `FROM`\n\
             in place of `[NOT] EXISTS` on public rows, `LEFT JOIN` the private table, group, and test its `count` in `HAVING`"
                .to_owned(),
        ),
        Cause::Beside => (
            "a private figure picks these rows, and nothing joins them to the private rows beside them".to_owned(),
            "join the two on a condition, or aggregate the private rows in a `WITH` step first".to_owned(),
        ),
        Cause::Window => (
            "this window hands one entity's values to the rows of others".to_owned(),
            "partition it by the entity, or aggregate with `GROUP BY` first and put the window over the groups".to_owned(),
        ),
        Cause::Selector(name) => (
            format!("`{name}` returns the value of a single private row"),
            "use `avg`, or count the rows in bands with `CASE`\nto return it all the same, with a literal fraction for a percentile: `-- @allow row_values: reason`".to_owned(),
        ),
        Cause::Moment(grain) => (
            "this is the exact date of a single private row".to_owned(),
            format!("return it at its grain: `date_trunc('{}', min(…))`\nto return it exactly: `-- @allow row_values: reason`", grain.name()),
        ),
        Cause::Collector(name) => (
            format!("`{name}` gives away the private rows that it reads"),
            format!("group by the value and count first, then apply `{name}` to those groups"),
        ),
        Cause::DistinctFigure(name) => (
            format!("`{name}(DISTINCT …)` can come down to a single private value"),
            "leave out `DISTINCT`. To count each row of a join once, aggregate it in a `WITH` step first".to_owned(),
        ),
    };
    let refusal = Refusal::new(Code::RowValue, made, message).help(help);
    let refusal = if leaves.start == made.start {
        refusal
    } else {
        refusal.label(leaves, "it leaves through this")
    };
    entering(refusal, fact)
}

pub fn masked(at: Span, why: &str) -> Refusal {
    Refusal::new(Code::Masked, at, format!("this value {why}"))
        .help("a masked column can be returned as it is, counted, joined and grouped on. Use another column for anything else")
}

pub fn mask_meets_parameter(fact: &Fact, at: Span) -> Result<()> {
    match fact.param {
        Some(param) if fact.masking != Masking::None => Err(masked(
            at,
            "compares a masked column with a parameter, which could guess it",
        )
        .label(param, "the parameter")),
        _ => Ok(()),
    }
}

pub fn not_a_dimension(param: Span, at: Span, fact: &Fact) -> Refusal {
    let column = fact
        .entry
        .as_ref()
        .map(|(_, read)| read)
        .or(fact.reads.first());
    let help = match column.and_then(|read| read.split_once('.')) {
        _ if !fact.keys.is_empty() => "this value names one entity. Filter on something that many share".to_owned(),
        Some((table, name)) if fact.loose.is_empty() && !fact.released => {
            let dated = fact.ty.as_ref().is_some_and(is_dated);
            let entry = if dated { format!("month({name})") } else { name.to_owned() };
            format!(
                "write a fixed value in place of the parameter, or group by this value and filter the groups with `HAVING`\n\
                 to filter by a public table, join that table itself in `FROM` and compare its column in this `WHERE`\n\
                 if it is no secret which values `{name}` takes, add \"{entry}\" to `dimensions` under [tables.{table}]"
            )
        }
        _ => "compare parameters with dimensions, or with the columns of a public table that is joined in `FROM`".to_owned(),
    };
    Refusal::new(Code::Differencing, at, "a parameter meets a private value that is no dimension, so a caller could pick out single rows")
        .label(param, "the caller chooses this")
        .help(help)
}

pub fn parameter_misplaced(param: Span, at: Span, place: &str, fact: &Fact) -> Refusal {
    let waiver = if fact.open == Open::Secret {
        String::new()
    } else {
        format!("\n{WAIVER}")
    };
    Refusal::new(Code::Differencing, at, format!("a parameter meets private rows in {place}"))
        .label(param, "the caller chooses this")
        .help(format!("compare it with a dimension in an `AND` term of `WHERE`, or aggregate first and use it afterwards, \
             as in `sum(x) * :rate` or a calendar that is joined to the groups{waiver}"))
}

pub fn step_after_parameter(param: Span, at: Span, step: &str) -> Refusal {
    Refusal::new(Code::Differencing, param, format!("this parameter filters private rows before {step}, so two answers could differ by one entity"))
        .label(at, format!("{step} comes after it"))
        .help(format!("move the condition into the `WHERE` of the query that aggregates over many entities\n{WAIVER}"))
}

pub fn parameter_limits_rows(param: Span) -> Refusal {
    Refusal::new(
        Code::Differencing,
        param,
        "a parameter limits private rows, so a caller could add them one by one",
    )
    .help("write a fixed number here, or limit the groups in the final `LIMIT`")
}

pub fn probes_figure(param: Span, at: Span) -> Refusal {
    Refusal::new(Code::Differencing, at, "private rows are picked by comparing a grouped value with a parameter, which could probe a small group")
        .label(param, "the caller chooses this")
        .help("aggregate both sides first, and then join or filter the groups")
}

pub fn picked_row_probes(param: Span, at: Span) -> Refusal {
    Refusal::new(Code::Differencing, at, "a parameter picks the public row that private values are set against here, so two answers could differ by one entity")
        .label(param, "the caller chooses this")
        .help(format!("compare the parameter with the dimension itself, or group first and make a running total with `sum(…) OVER (ORDER BY …)`\n{WAIVER}"))
}

pub fn off_grain(at: Span, grain: Grain, is_date: bool) -> Refusal {
    let grain = grain.name();
    let between = if is_date {
        ", or `BETWEEN :first AND :last`"
    } else {
        ""
    };
    Refusal::new(Code::Grain, at, format!("this could cut a {grain}, the grain of its date dimension, in two")).help(format!(
        "write `column >= :since AND column < :until`{between}, or compare `date_trunc('{grain}', column)`. \
         Only whole {grain}s may be added to a bound, and they begin in the policy's `time_zone` alone\nfor finer filters, give the dimension a finer grain in policy.toml, {WAIVER}"
    ))
}
