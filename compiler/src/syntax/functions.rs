//! The functions and types that a query may name. All are PostgreSQL's own, and none reads a table,
//! a file or a setting, or gives another answer when called twice in a statement.

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::syntax::tree::Expr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Scalar,
    /// Looks like a call, and cannot be qualified or shadowed.
    Keyword,
    /// Returns rows.
    Set,
    Aggregate(Aggregate),
    /// Tells only where a row stands among the others.
    Rank,
    /// Takes a value from another row of the window.
    Neighbour,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    /// Sums and what is made of sums. Zeros add nothing to hide among.
    Moment,
    Truth,
    /// Returns some row's value.
    Selector,
    /// Lists rows, or can be solved for one.
    Collector,
    /// `grouping()`, which tells the rows of grouping sets apart.
    Level,
}

macro_rules! functions {
    ($($variant:ident = $name:literal,)*) => {
        /// The functions whose meaning the checker knows, or that the guards call.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Function {
            $($variant,)*
            /// Any other. Its result is as private as its arguments.
            Other,
        }

        impl Function {
            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Other,
                }
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "",
                }
            }
        }
    };
}

functions! {
    Count = "count",
    Sum = "sum",
    Avg = "avg",
    Min = "min",
    Max = "max",
    BoolAnd = "bool_and",
    BoolOr = "bool_or",
    BitOr = "bit_or",
    ArrayAgg = "array_agg",
    Grouping = "grouping",
    RowNumber = "row_number",
    Lag = "lag",
    Ntile = "ntile",
    NthValue = "nth_value",
    Lead = "lead",
    FirstValue = "first_value",
    LastValue = "last_value",
    Coalesce = "coalesce",
    NullIf = "nullif",
    Least = "least",
    Greatest = "greatest",
    Abs = "abs",
    Round = "round",
    Trunc = "trunc",
    Floor = "floor",
    Ceil = "ceil",
    Ceiling = "ceiling",
    Div = "div",
    Mod = "mod",
    Power = "power",
    Sqrt = "sqrt",
    Ln = "ln",
    Log = "log",
    Log10 = "log10",
    Date = "date",
    DateTrunc = "date_trunc",
    DatePart = "date_part",
    Extract = "extract",
    ToChar = "to_char",
    Timezone = "timezone",
    MakeDate = "make_date",
    MakeInterval = "make_interval",
    CurrentDate = "current_date",
    GenerateSeries = "generate_series",
}

const SCALARS: &str = "
    abs acos acosd asin asind atan atan2 atan2d atand cbrt ceil ceiling cos cosd cosh cot degrees
    div exp factorial floor gcd lcm ln log log10 min_scale mod pi pow power radians round scale sign
    sin sind sinh sqrt tan tand tanh trim_scale trunc width_bucket
    ascii bit_count bit_length btrim char_length character_length chr concat concat_ws convert_from
    convert_to decode encode format initcap left length lower lpad ltrim md5 octet_length overlay
    position quote_ident quote_literal regexp_count regexp_instr regexp_like regexp_match
    regexp_replace regexp_split_to_array regexp_substr repeat replace reverse right rpad rtrim
    sha256 split_part starts_with string_to_array strpos substr substring to_hex translate upper
    age date date_bin date_part date_trunc extract isfinite justify_days justify_hours
    justify_interval make_date make_interval make_time make_timestamp make_timestamptz now overlaps
    statement_timestamp timezone to_char to_date to_number to_timestamp transaction_timestamp
    num_nonnulls num_nulls pg_size_pretty
    array_append array_cat array_dims array_length array_lower array_ndims array_position
    array_positions array_prepend array_remove array_replace array_to_json array_to_string
    array_upper cardinality trim_array
    json_array_length json_build_array json_build_object json_extract_path json_extract_path_text
    json_strip_nulls json_typeof jsonb_array_length jsonb_build_array jsonb_build_object
    jsonb_exists jsonb_extract_path jsonb_extract_path_text jsonb_path_exists jsonb_path_match
    jsonb_path_query_array jsonb_path_query_first jsonb_pretty jsonb_set jsonb_strip_nulls
    jsonb_typeof to_json to_jsonb
    daterange int4range int8range isempty lower_inc lower_inf numrange tsrange tstzrange upper_inc
    upper_inf family host masklen network set_masklen
    phraseto_tsquery plainto_tsquery to_tsquery to_tsvector ts_rank ts_rank_cd websearch_to_tsquery
    bool float4 float8 int2 int4 int8 text";

const KEYWORDS: &str = "
    coalesce greatest least nullif current_date current_time current_timestamp localtime
    localtimestamp";

const SETS: &str = "
    generate_series generate_subscripts unnest regexp_matches regexp_split_to_table string_to_table
    json_array_elements json_array_elements_text json_each json_each_text json_object_keys
    jsonb_array_elements jsonb_array_elements_text jsonb_each jsonb_each_text jsonb_object_keys
    jsonb_path_query";

const COLLECTORS: &str = "
    array_agg string_agg json_agg jsonb_agg json_object_agg jsonb_object_agg range_agg bit_and
    bit_or bit_xor corr covar_pop covar_samp regr_avgx regr_avgy regr_count regr_intercept regr_r2
    regr_slope regr_sxx regr_sxy regr_syy";

const FAMILIES: &[(Kind, &str)] = &[
    (Kind::Aggregate(Aggregate::Count), "count"),
    (
        Kind::Aggregate(Aggregate::Moment),
        "sum avg stddev stddev_pop stddev_samp variance var_pop var_samp",
    ),
    (Kind::Aggregate(Aggregate::Truth), "bool_and bool_or every"),
    (
        Kind::Aggregate(Aggregate::Selector),
        "min max mode percentile_cont percentile_disc",
    ),
    (Kind::Aggregate(Aggregate::Collector), COLLECTORS),
    (Kind::Aggregate(Aggregate::Level), "grouping"),
    (
        Kind::Rank,
        "row_number rank dense_rank percent_rank cume_dist ntile",
    ),
    (Kind::Neighbour, "lag lead first_value last_value nth_value"),
    (Kind::Keyword, KEYWORDS),
    (Kind::Set, SETS),
    (Kind::Scalar, SCALARS),
];

/// No waiver admits these: they run SQL, read files, change the session or write.
const NEVER: &[&str] = &[
    "*_to_xml*",
    "set_config",
    "current_setting",
    "dblink*",
    "lo_*",
    "loread",
    "lowrite",
    "pg_*",
    "nextval",
    "setval",
    "ts_stat",
    "ts_rewrite",
    "crosstab*",
    "connectby",
    "xpath_table",
    "txid_*",
];

/// The functions that the `citext` extension overloads.
pub const CITEXT_FUNCTIONS: &str = "
    min max regexp_match regexp_matches regexp_replace regexp_split_to_array regexp_split_to_table
    replace split_part strpos translate";

pub const TYPES: &str = "
    bool int2 int4 int8 float4 float8 numeric money text varchar bpchar bytea bit varbit date time
    timetz timestamp timestamptz interval uuid json jsonb jsonpath inet cidr macaddr int4range
    int8range numrange daterange tsrange tstzrange tsvector tsquery";

static KINDS: LazyLock<HashMap<&str, Kind>> = LazyLock::new(|| {
    let members = |&(kind, names): &(Kind, &'static str)| {
        names.split_whitespace().map(move |name| (name, kind))
    };
    FAMILIES.iter().flat_map(members).collect()
});

pub fn kind(name: &str) -> Option<Kind> {
    KINDS.get(name).copied()
}

pub fn names() -> impl Iterator<Item = &'static str> {
    KINDS.keys().copied()
}

pub fn is_never_allowed(name: &str) -> bool {
    NEVER
        .iter()
        .any(|pattern| wildmatch::WildMatch::new(pattern).matches(name))
}

/// The names of a set-returning function's columns, where it gives them names.
pub fn named_columns(name: &str) -> &'static [&'static str] {
    match name
        .strip_prefix("jsonb_")
        .or_else(|| name.strip_prefix("json_"))
    {
        Some("each" | "each_text") => &["key", "value"],
        Some("array_elements" | "array_elements_text") => &["value"],
        _ => &[],
    }
}

impl Expr {
    /// A function admitted by a waiver is a scalar.
    pub fn kind(&self) -> Option<Kind> {
        self.call()
            .map(|call| kind(&call.name).unwrap_or(Kind::Scalar))
    }

    /// The family of an aggregate that is no window.
    pub fn aggregate(&self) -> Option<Aggregate> {
        match self.kind() {
            Some(Kind::Aggregate(family)) if !self.is_window() => Some(family),
            _ => None,
        }
    }
}
