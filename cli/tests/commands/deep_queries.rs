//! Queries over the library whose plans are deeper than sqlx can decode.

/// Each has its name, and gives Harbour's fines of 5.25 in some row.
pub fn deep_queries() -> [(&'static str, String); 3] {
    let keys = Vec::from_iter((1..=6).map(|key| format!("branch_id + {key}"))).join(", ");
    let branch = |n| format!("SELECT {n} AS n, sum(fine) AS fines FROM loans WHERE branch_id = 1");
    let join = |n| format!("LEFT JOIN branches b{n} ON b{n}.name = l.branch_id::text ");
    let joins: String = (1..=95).map(join).collect();
    [
        (
            "cube",
            format!("SELECT sum(fine) AS fines FROM loans GROUP BY CUBE ({keys})"),
        ),
        (
            "unions",
            Vec::from_iter((1..=70).map(branch)).join(" UNION ALL "),
        ),
        (
            "joins",
            format!("SELECT sum(fine) AS fines FROM loans l {joins} WHERE l.branch_id = 1"),
        ),
    ]
    .map(|(name, sql)| (name, format!("-- Deep.\n{sql}")))
}
