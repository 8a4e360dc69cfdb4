//! The people in the database. Each team is one trial, whose target is its one new hire.

use crate::estimate::Secret;
use crate::rig::Site;

pub const TEAMS: usize = 400;
/// Those of the first teams have payslips. They are the trials where a call covers only one team.
pub const FEW_TEAMS: usize = 100;
pub const OTHERS: usize = 30;
/// Team 0 has so many people, with salaries evenly spread over the bounds.
pub const RULER: usize = 650;

/// The policy's bounds. The tools subtract the lower one from each salary.
pub const LOWEST: f64 = 20_000.0;
pub const HIGHEST: f64 = 150_000.0;

pub const OTHERS_HIRED: &str = "2020-01-01";
pub const TARGET_HIRED: &str = "2026-01-01";

/// Salaries are log-normal within the bounds.
const MEDIAN: f64 = 55_000.0;
const SPREAD: f64 = 0.4;

fn density(salary: f64) -> f64 {
    (-((salary / MEDIAN).ln() / SPREAD).powi(2) / 2.0).exp() / salary
}

fn salaries(step: usize) -> impl Iterator<Item = f64> {
    (LOWEST as u32..=HIGHEST as u32)
        .step_by(step)
        .map(f64::from)
}

/// `count` salaries at even quantiles, in a scattered order, so that the first few are even too.
pub fn typical_salaries(count: usize) -> Vec<f64> {
    let running: Vec<_> = salaries(10)
        .scan(0.0, |total, salary| {
            *total += density(salary);
            Some((*total, salary))
        })
        .collect();
    let (all, _) = running[running.len() - 1];
    let golden_ratio = (1.0 + 5_f64.sqrt()) / 2.0;
    let quantile = |at: usize| {
        let share = ((at + 1) as f64 * golden_ratio).fract();
        running[running.partition_point(|(total, _)| *total < share * all)].1
    };
    (0..count).map(quantile).collect()
}

/// A salary less [`LOWEST`], which is found if it is placed within 10%.
pub fn salary() -> Secret {
    Secret {
        values: salaries(2000).map(|salary| salary - LOWEST).collect(),
        prior: salaries(2000).map(density).collect(),
        finds: |estimate, truth| (estimate - truth).abs() <= 0.1 * (truth + LOWEST),
    }
}

/// Whether the target is sick, at even odds.
pub fn fact() -> Secret {
    Secret {
        values: vec![0.0, 1.0],
        prior: vec![0.5, 0.5],
        finds: |estimate, truth| estimate == truth,
    }
}

/// What each team's target adds to its `pay` and to its `sick`.
pub fn targets() -> Vec<[f64; 2]> {
    let salaries = typical_salaries(TEAMS).into_iter().zip(0..);
    salaries
        .map(|(salary, at)| [salary - LOWEST, f64::from(at % 2)])
        .collect()
}

fn array(numbers: impl IntoIterator<Item = f64>) -> String {
    let items: Vec<_> = numbers.into_iter().map(|n| n.to_string()).collect();
    format!("'{{{}}}'::integer[]", items.join(","))
}

/// Replaces the staff with teams of one size, of whom 30% are sick.
pub fn teams_of(site: &Site, size: usize, teams: usize) {
    site.change(&format!(
        "TRUNCATE staff;
         INSERT INTO staff
         SELECT n, 1 + (n - 1) / {size}, NULL, '{OTHERS_HIRED}', salary, n % 10 < 3
         FROM unnest({}) WITH ORDINALITY AS listed (salary, n);
         ANALYZE",
        array(typical_salaries(size * teams)),
    ));
}

/// Replaces the staff with everyone but the targets. A person's id is 100 times their team, plus
/// their number in it. Ten report to number 0, who will be the target, and the rest to one each.
///
/// Most are sick, since a count that noise takes below zero is clamped and so tells less.
pub fn before_the_targets(site: &Site) {
    teams_of(site, OTHERS, TEAMS);
    site.change(&format!(
        "UPDATE staff SET id = -(team * 100 + 1 + id % {OTHERS});
         UPDATE staff SET id = -id, sick = -id % 100 > 3 + team % 4,
                          manager = CASE WHEN -id % 100 <= 10 THEN team * 100 ELSE -id - 1 END;
         INSERT INTO staff
         SELECT -n, 0, NULL, '{OTHERS_HIRED}', {LOWEST} + (n - 0.5) * ({HIGHEST} - {LOWEST}) / {RULER}, false
         FROM generate_series(1, {RULER}) n;
         INSERT INTO calendar SELECT DATE '{TARGET_HIRED}' + n FROM generate_series(0, 4) n"
    ));
    site.change("VACUUM FULL ANALYZE");
}

pub fn hire_the_targets(site: &Site) {
    let [pay, sick] = [0, 1].map(|at| array(targets().iter().map(|target| target[at])));
    site.change(&format!(
        "INSERT INTO staff
         SELECT team * 100, team, NULL, '{TARGET_HIRED}', pay + {LOWEST}, sick = 1
         FROM unnest({pay}, {sick}) WITH ORDINALITY AS target (pay, sick, team);
         INSERT INTO payslips
         SELECT id, DATE '2026-01-05' + 7 * week, salary, sick
         FROM staff, generate_series(0, 51) week WHERE team BETWEEN 1 AND {FEW_TEAMS} ORDER BY id;
         ANALYZE"
    ));
}

/// Each team's true `pay` and `sick`, as the tools add them up.
pub fn true_totals(site: &Site) -> Vec<[f64; 2]> {
    let sql = format!(
        "SELECT json_agg(json_build_array(pay, sick) ORDER BY team)::text
         FROM (SELECT team, sum(salary - {LOWEST}) AS pay, sum(sick::integer) AS sick
               FROM staff WHERE team > 0 GROUP BY 1) totals"
    );
    serde_json::from_str(&Site::ask(&site.primary, &sql)).unwrap()
}
