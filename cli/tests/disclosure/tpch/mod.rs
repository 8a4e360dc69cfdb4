//! The 22 queries of TPC-H. `TPCH_SCALE=0.1` runs them on ten times the rows.

mod dataset;

use std::env;
use std::path::Path;

use libtest_mimic::Trial;

use crate::world::World;

/// Each query's outcome at scale 0.01, and at 0.1.
///
/// The groups with too few customers are a nation's year in Q9, a rare number of orders in Q13, the
/// one total of Q19, one part from one supplier in Q20, and a supplier in Q21.
const OUTCOMES: [[&str; 2]; 22] = [
    ["whole"; 2],                // Q1
    ["whole"; 2],                // Q2
    ["refused private-rows"; 2], // Q3
    ["whole"; 2],                // Q4
    ["whole"; 2],                // Q5
    ["whole"; 2],                // Q6
    ["whole"; 2],                // Q7
    ["whole"; 2],                // Q8
    ["withheld group", "whole"], // Q9
    ["refused private-rows"; 2], // Q10
    ["whole"; 2],                // Q11
    ["whole"; 2],                // Q12
    ["withheld group"; 2],       // Q13
    ["whole"; 2],                // Q14
    ["whole"; 2],                // Q15
    ["whole", "truncated"],      // Q16
    ["whole"; 2],                // Q17
    ["refused private-rows"; 2], // Q18
    ["withheld group", "whole"], // Q19
    ["withheld group"; 2],       // Q20
    ["whole", "withheld group"], // Q21
    ["whole"; 2],                // Q22
];

/// Only the three lists of rows are refused.
pub fn tests() -> Vec<Trial> {
    let (scale, column) = match env::var("TPCH_SCALE").as_deref() {
        Err(_) | Ok("0.01") => (0.01, 0),
        Ok("0.1") => (0.1, 1),
        Ok(other) => panic!("the outcomes at scale {other} are not known"),
    };
    let case = |(number, outcomes): (usize, [&str; 2])| {
        let (outcome, sql) = (outcomes[column], dataset::query(number));
        format!("--# Q{number}\n--= {outcome}\n-- @max_rows 10000\n{sql}\n")
    };
    let cases: String = (1..).zip(OUTCOMES).map(case).collect();
    let world = World::new(dataset::POLICY, move || dataset::script(scale));
    let snapshots =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/disclosure/tpch/queries.snap");
    crate::tests("tpch", &world, &cases, Some(&snapshots))
}
