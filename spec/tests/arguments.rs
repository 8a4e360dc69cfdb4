//! The argument validator, through its public face.

use jiff::tz::TimeZone;
use tallygate_spec::Scalar::*;
use tallygate_spec::{Boundary, Edge, Grain, Param, ParamType, Scalar, validate};

fn param(scalar: Scalar) -> Param {
    Param {
        name: "x".into(),
        field: "x".into(),
        description: String::new(),
        ty: ParamType {
            scalar,
            array: false,
        },
        optional: false,
        default: None,
        allowed: Vec::new(),
        between: None,
        boundaries: Vec::new(),
        chosen_boundaries: Vec::new(),
    }
}

fn array(scalar: Scalar) -> Param {
    let mut param = param(scalar);
    param.ty.array = true;
    param
}

fn call(param: &Param, arguments: &str) -> Result<String, String> {
    let zone = TimeZone::get("America/New_York").unwrap();
    match validate(std::slice::from_ref(param), arguments, &zone) {
        Ok(arguments) => Ok(arguments.values()[0].to_string()),
        Err(error) => Err(error.to_string()),
    }
}

fn give(param: &Param, json: &str) -> Result<String, String> {
    call(param, &format!(r#"{{"x": {json} }}"#))
}

#[test]
fn unambiguous_forms_are_taken_exactly() {
    let long = "0.12345678901234567890123456789012345678900";
    for (param, json, value) in [
        (param(Int8), "9007199254740993", "9007199254740993"),
        (
            param(Int8),
            r#""-9223372036854775808""#,
            "-9223372036854775808",
        ),
        (param(Int4), "10.0", "10"),
        (param(Int2), "1e3", "1000"),
        (param(Numeric), long, long),
        (param(Float8), r#"" 1.5""#, "1.5"),
        (param(Bool), r#""True""#, "true"),
        (param(Text), "2026", "2026"),
        (param(Text), r#"" null""#, " null"),
        (param(Text), r#""null""#, "null"),
        (param(Date), r#""2026-02-01T00:00:00""#, "2026-02-01"),
        (param(Time), r#""09:30""#, "09:30:00"),
        (
            param(Timestamp),
            r#""2026-02-01 09:30""#,
            "2026-02-01T09:30:00",
        ),
        (
            param(Timestamptz),
            r#""2026-02-01""#,
            "2026-02-01T05:00:00Z",
        ),
        (
            param(Timestamptz),
            r#""2026-11-01T01:30""#,
            "2026-11-01T06:30:00Z",
        ),
        (
            param(Timestamptz),
            r#""2026-02-01T09:00+02:00""#,
            "2026-02-01T07:00:00Z",
        ),
        (
            param(Interval),
            r#""1 year 90 minutes""#,
            "+12 months +0 days +1 hours +1800 seconds +0 microseconds",
        ),
        (
            param(Uuid),
            r#""A0EEBC999C0B4EF8BB6D6BB9BD380A11""#,
            "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
        ),
        (param(Jsonb), r#"{"a": 1.10}"#, r#"{"a": 1.10}"#),
        (param(Json), r#""[1]""#, "[1]"),
        (param(Inet), r#""192.0.2.7/24""#, "192.0.2.7/24"),
        (param(Cidr), r#""2001:db8::/32""#, "2001:db8::/32"),
        (array(Text), r#""east""#, r#"{"east"}"#),
        (array(Text), r#""[\"a\", \"b\"]""#, r#"{"a","b"}"#),
        (array(Text), r#""[draft] plan""#, r#"{"[draft] plan"}"#),
        (array(Int4), r#"[1, "2"]"#, r#"{"1","2"}"#),
        (array(Int4), "[]", "{}"),
    ] {
        assert_eq!(give(&param, json).as_deref(), Ok(value), "{json}");
    }
}

#[test]
fn the_rest_is_refused_with_the_argument_and_the_reason() {
    let too_many = format!("{:?}", [1; 1001]);
    for (param, json, reason) in [
        (param(Int2), "32768", "-32768 to 32767"),
        (param(Int4), "1.5", "whole number"),
        (param(Int8), "1e999999999", "whole number"),
        (param(Numeric), "1e200000", "decimal number"),
        (param(Numeric), r#""NaN""#, "decimal number"),
        (param(Float4), "1e39", "4-byte"),
        (param(Float8), "1e-999", "8-byte"),
        (param(Bool), "1", "true or false"),
        (param(Text), r#""a\u0000""#, "NUL"),
        (param(Text), r#""\ud800""#, "Unicode"),
        (param(Text), r#"["a"]"#, "is an array"),
        (param(Text), "null", "required"),
        (param(Date), r#""01/02/2026""#, "YYYY-MM-DD"),
        (param(Date), r#""2026-02-30""#, "YYYY-MM-DD"),
        (param(Date), r#""0000-01-01""#, "YYYY-MM-DD"),
        (param(Date), r#""2026-02-01T10:00""#, "YYYY-MM-DD"),
        (param(Time), r#""23:59:60""#, "HH:MM:SS"),
        (param(Timestamp), r#""2026-02-01T10:00+02:00""#, "no offset"),
        (
            param(Timestamptz),
            r#""2026-02-01T00:00:00.0000001Z""#,
            "date and time",
        ),
        (param(Interval), "3", "duration"),
        (param(Jsonb), r#"{"a": "\u0000"}"#, "JSON"),
        (param(Inet), r#""192.0.2.1/33""#, "IP address"),
        (param(Cidr), r#""192.0.2.1/24""#, "network"),
        (array(Int4), "[1, null]", "holds null"),
        (array(Int4), "[[1]]", "holds an array"),
        (array(Int4), &too_many, "the most is 1000"),
    ] {
        let error = give(&param, json).unwrap_err();
        assert!(
            error.starts_with("`x`: ") && error.contains(reason),
            "{json}: {error}"
        );
    }
}

#[test]
fn defaults_and_optionals_fill_what_is_left_out() {
    let optional = Param {
        optional: true,
        ..param(Int4)
    };
    let default = Param {
        default: Some(vec!["10".into()]),
        ..param(Int4)
    };
    for arguments in ["", "null", "{}", r#"{"x": null}"#, r#"{"x": "null"}"#] {
        assert_eq!(call(&optional, arguments).unwrap(), "NULL");
        assert_eq!(call(&default, arguments).unwrap(), "10");
    }
    let one_item = Param {
        default: Some(vec!["a".into()]),
        ..array(Text)
    };
    assert_eq!(call(&one_item, "{}").unwrap(), r#"{"a"}"#);
}

#[test]
fn unknown_repeated_and_malformed_arguments_are_refused() {
    let x = param(Bool);
    assert_eq!(
        call(&x, r#"{"y": 1}"#).unwrap_err(),
        r#"there is no argument "y"; the arguments are "x"; `x`: required, and expects true or false"#
    );
    assert!(
        call(&x, r#"{"x": true, "x": false}"#)
            .unwrap_err()
            .contains("more than once")
    );
    for arguments in ["[true]", "{", r#"{"x": true} 1"#] {
        assert!(call(&x, arguments).unwrap_err().contains("JSON object"));
    }
}

#[test]
fn lists_and_ranges_compare_values() {
    let regions = Param {
        allowed: vec!["east".into(), "west".into()],
        ..array(Text)
    };
    assert_eq!(
        give(&regions, r#"["east", "northeast"]"#).unwrap_err(),
        r#"`x`: "northeast" is not one of "east", "west""#
    );
    let rates = Param {
        allowed: vec!["0.5".into()],
        ..param(Numeric)
    };
    assert_eq!(give(&rates, "0.50").unwrap(), "0.50");
    let share = Param {
        between: Some(("0".into(), "1".into())),
        ..param(Numeric)
    };
    assert!(give(&share, "0").is_ok() && give(&share, "1.0").is_ok());
    for outside in ["1.00000000000000000000001", "-1e-30"] {
        assert!(
            give(&share, outside)
                .unwrap_err()
                .contains("between 0 and 1")
        );
    }
}

#[test]
fn a_date_off_its_boundary_is_refused_with_the_nearest_on_it() {
    use {Edge::*, Grain::*};
    for (scalar, grain, edge, given, before, after) in [
        (
            Date,
            Month,
            FirstDay,
            "2026-01-15",
            "2026-01-01",
            "2026-02-01",
        ),
        (
            Date,
            Month,
            LastDay,
            "2024-02-28",
            "2024-01-31",
            "2024-02-29",
        ),
        (
            Date,
            Week,
            FirstDay,
            "2026-01-01",
            "2025-12-29",
            "2026-01-05",
        ),
        (
            Date,
            Quarter,
            FirstDay,
            "2026-02-01",
            "2026-01-01",
            "2026-04-01",
        ),
        (
            Date,
            Year,
            LastDay,
            "2026-01-01",
            "2025-12-31",
            "2026-12-31",
        ),
        (
            Date,
            Month,
            FirstOrLastDay,
            "2024-02-28",
            "2024-02-01",
            "2024-02-29",
        ),
        (
            Date,
            Week,
            FirstOrLastDay,
            "2026-01-01",
            "2025-12-29",
            "2026-01-04",
        ),
        (
            Timestamp,
            Day,
            FirstDay,
            "2026-01-01T00:00:01",
            "2026-01-01",
            "2026-01-02",
        ),
        (
            Timestamptz,
            Month,
            FirstDay,
            "2026-02-01T00:00:00Z",
            "2026-01-01",
            "2026-02-01",
        ),
    ] {
        let param = Param {
            boundaries: vec![Boundary { grain, edge }],
            ..param(scalar)
        };
        let error = give(&param, &format!("{given:?}")).unwrap_err();
        assert!(error.contains(&format!("{before} and {after}")), "{error}");
        for nearest in [before, after] {
            assert!(
                give(&param, &format!("{nearest:?}"))
                    .unwrap()
                    .starts_with(nearest)
            );
        }
    }
}

#[test]
fn a_date_must_fall_on_the_grain_that_another_argument_names() {
    let since = Param {
        default: Some(vec!["2026-01-01".into()]),
        chosen_boundaries: vec![("grain".into(), Edge::FirstDay)],
        ..param(Date)
    };
    let grain = Param {
        name: "grain".into(),
        default: Some(vec!["month".into()]),
        allowed: ["hour", "day", "week", "month", "YEAR"]
            .map(Into::into)
            .into(),
        ..param(Text)
    };
    let mut params = [since, grain];
    let problems = |params: &[Param], json| {
        validate(params, json, &TimeZone::UTC).map_or_else(|error| error.problems, |_| Vec::new())
    };
    for valid in [
        "{}",
        r#"{"x": "2026-03-01"}"#,
        r#"{"x": "2026-03-16", "grain": "week"}"#,
        r#"{"x": "2026-03-17", "grain": "day"}"#,
        r#"{"x": "2026-03-17", "grain": "hour"}"#,
    ] {
        assert_eq!(problems(&params, valid), [""; 0], "{valid}");
    }
    assert_eq!(
        problems(&params, r#"{"x": "2026-03-15"}"#),
        [
            "`x`: \"2026-03-15\" must be the first day of a month (the nearest valid values are \
          2026-03-01 and 2026-04-01), because `grain` is \"month\""
        ]
    );
    for (invalid, problem) in [
        (r#"{"grain": "week"}"#, "2025-12-29 and 2026-01-05"),
        (r#"{"x": "2026-03-01", "grain": "YEAR"}"#, "day of a year"),
        (r#"{"x": "2026-03-15", "grain": "eon"}"#, "is not one of"),
    ] {
        let found = problems(&params, invalid);
        assert!(found.len() == 1 && found[0].contains(problem), "{found:?}");
    }

    // The dates that it offers satisfy the parameter's own boundary too.
    params[0].boundaries = vec![Boundary {
        grain: Grain::Month,
        edge: Edge::FirstDay,
    }];
    let found = problems(&params, r#"{"x": "2026-03-15", "grain": "week"}"#);
    assert!(found[0].contains("2025-12-01 and 2026-06-01"), "{found:?}");
}

#[test]
fn any_text_gets_a_value_or_a_short_error() {
    let mut rng = fastrand::Rng::with_seed(2);
    let pieces = [
        "9999-12-31",
        "0001-01-01",
        "T",
        "23:59",
        "-",
        "+",
        "e",
        "9999999999",
        ".",
        "/",
        "P",
        "D",
        "é",
        "[",
        "\"",
        "::",
        "Z",
        "1",
    ];
    let boundaries = vec![Boundary {
        grain: Grain::Year,
        edge: Edge::LastDay,
    }];
    let scalars = [
        Int2,
        Int8,
        Float4,
        Numeric,
        Date,
        Time,
        Timestamp,
        Timestamptz,
        Interval,
        Uuid,
        Json,
        Cidr,
    ];
    let mut errors = 0;
    for _ in 0..20_000 {
        let text: String = (0..rng.usize(1..5))
            .map(|_| rng.choice(pieces).unwrap())
            .collect();
        let mut param = param(rng.choice(&scalars).unwrap().clone());
        if matches!(param.ty.scalar, Date | Timestamp | Timestamptz) {
            param.boundaries.clone_from(&boundaries);
        }
        if let Err(error) = give(&param, &serde_json::to_string(&text).unwrap()) {
            assert!(error.len() < 300, "{error}");
            errors += 1;
        }
    }
    assert!((1..20_000).contains(&errors));
}
