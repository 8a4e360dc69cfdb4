//! Measures what approximate figures cost and what subtracting them finds, against a built gateway
//! on a throwaway database. It prints the tables of `docs/security.md`, and is run by hand:
//!
//! ```text
//! cargo test --test subtraction
//! ```
//!
//! It fails if, in one of the eight attacks, two calls find an even-odds fact
//! more than 15 points more often than guessing does.

mod attacks;
mod company;
mod estimate;
#[path = "../rig/mod.rs"]
mod rig;

use std::process::ExitCode;

use serde_json::json;
use tallygate_compiler::{Project, Source};

use attacks::{CALLS, Trials, answers, reading};
use estimate::{Secret, Trial};
use rig::{Gateway, Site};

const GREATEST_ADVANTAGE: f64 = 0.15;
/// How many trials of two calls are cut from each run of 100. A salary's take longer to work out.
const SALARY_PAIRS: usize = 5;
const FACT_PAIRS: usize = CALLS / 2;

/// Joins that would put one person in many groups. The checker must refuse them.
const SPREADING_JOINS: [(&str, &str); 2] = [
    (
        "A calendar join, grouped by day",
        "SELECT c.day, count(*) FILTER (WHERE s.sick) AS sick
         FROM staff s JOIN calendar c ON c.day >= s.hired_on GROUP BY 1",
    ),
    (
        "A repeated array element, grouped by its position",
        "-- @param teams integer[]
         SELECT chosen.n, sum(s.salary) AS pay
         FROM staff s JOIN unnest(:teams) WITH ORDINALITY AS chosen (team, n) ON chosen.team = s.team
         GROUP BY 1",
    ),
];

fn main() -> ExitCode {
    let server = rig::server();
    let site = Site::on(&server);
    // The tools' `@cache 1ms` stands for a caller who varies an argument to get a fresh answer.
    let gateway = &mut Gateway::start(&site.url, &[("TALLYGATE_ANSWER_LIMIT", "0")]);
    print_errors(&site, gateway);

    println!(
        "\n| Attack | Salary: guess | 2 calls | 100 calls | Fact: guess | 2 calls | 100 calls |"
    );
    println!("|---|---|---|---|---|---|---|");
    company::before_the_targets(&site);
    let (polling, known_baseline) = attacks::polling(&site, gateway);
    let advantages = [
        print_row("Polling around an insert", polling),
        print_row("Two tools", attacks::two_tools(gateway)),
        print_row("Two columns", attacks::two_columns(gateway)),
        print_row("52 weekly periods", attacks::weekly_periods(gateway)),
        print_row("A manager join", attacks::manager_join(gateway)),
        print_row(
            "A filter on an inner average",
            attacks::inner_average(gateway),
        ),
        print_row("A calendar join", attacks::calendar_join(gateway)),
        print_row(
            "A repeated array element",
            attacks::repeated_element(gateway),
        ),
    ];
    // These two go beyond what the noise is sized for, and show by how much.
    print_row("Polling, with the baseline known", known_baseline);
    print_row(
        "One secret stored in two columns",
        attacks::copied_column(gateway),
    );
    SPREADING_JOINS.into_iter().for_each(print_refusal);

    let held = gateway.audit().filter(|line| line["cached"] == true);
    assert_eq!(held.count(), 0, "every answer must be a fresh one");
    if advantages.iter().any(|it| *it > GREATEST_ADVANTAGE) {
        eprintln!("Two calls beat guessing by more than 15 points.");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn print_errors(site: &Site, gateway: &mut Gateway) {
    println!(
        "| People | Average salary: margin | Median error | 95th percentile | Count of 30% of them: margin | Median error | 95th percentile |"
    );
    println!("|---|---|---|---|---|---|---|");
    let mut days = (1..=12).flat_map(|month| (2030..2099).map(move |year| (year, month)));
    for (size, teams, calls) in [(10, 1000, 4), (50, 400, 10), (1000, 20, 200)] {
        company::teams_of(site, size, teams);
        let totals = company::true_totals(site);
        let (mut pay, mut sick) = (Vec::new(), Vec::new());
        for (year, month) in days.by_ref().take(calls) {
            let arguments = json!({"before": format!("{year}-{month:02}-01")});
            let rows = answers(gateway, "pay", &arguments, 1).remove(0);
            assert_eq!(rows.len(), teams);
            for (row, [true_pay, true_sick]) in rows.iter().zip(&totals) {
                pay.push((
                    reading(&row["pay"]),
                    true_pay / size as f64 + company::LOWEST,
                ));
                sick.push((reading(&row["sick"]), *true_sick));
            }
        }
        let cells = [pay, sick].map(|figures| {
            let errors = figures.iter().map(|(reading, truth)| {
                let error = (reading.about - truth).abs();
                assert!(error <= reading.margin, "a figure is outside its margin");
                100.0 * error / truth
            });
            let mut errors: Vec<_> = errors.collect();
            errors.sort_by(f64::total_cmp);
            let [median, high] = [50, 95].map(|percent| errors[errors.len() * percent / 100]);
            format!("{} | {median:.1}% | {high:.1}%", figures[0].0.margin)
        });
        println!("| {size} | {} |", cells.join(" | "));
    }
}

/// Returns by how much two calls beat guessing at the fact.
fn print_row(attack: &str, [salaries, facts]: Trials) -> f64 {
    let salary = successes(&company::salary(), &salaries, SALARY_PAIRS);
    let fact = successes(&company::fact(), &facts, FACT_PAIRS);
    let cells = [salary, fact].concat().into_iter();
    let cells: Vec<_> = cells
        .map(|share| format!("{:.0}%", 100.0 * share))
        .collect();
    println!("| {attack} | {} |", cells.join(" | "));
    fact[1] - fact[0]
}

/// How often the secret is found by guessing, after 2 calls and after 100, by the better estimator.
fn successes(secret: &Secret, long: &[Trial], pairs: usize) -> [f64; 3] {
    let short: Vec<_> = (0..pairs)
        .flat_map(|index| long.iter().map(move |trial| trial.part(index, CALLS / 2)))
        .collect();
    let best = |trials| f64::max(secret.by_likelihood(trials), secret.by_regression(trials));
    [secret.by_guessing(long), best(&short), best(long)]
}

fn print_refusal((attack, sql): (&str, &str)) {
    let source = Source::new("queries/attack.sql", &format!("-- {attack}.\n{sql}"));
    let project = Project::read(env!("CARGO_MANIFEST_DIR").as_ref()).unwrap();
    let project = project.with_sources([source]);
    let report = project.check(project.lock().unwrap().schema());
    let refusal = report.diagnostics.first().expect("the checker refuses it");
    println!(
        "\n{attack}, is refused as `{}`: {}",
        refusal.code.name(),
        refusal.message
    );
}
