//! Ways of getting a team's figures with and without its target, in 100 calls.

use std::f64::consts::SQRT_2;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::company::{
    self, FEW_TEAMS, HIGHEST, LOWEST, OTHERS, OTHERS_HIRED, RULER, TARGET_HIRED, TEAMS,
};
use crate::estimate::{Reading, Sides, Trial};
use crate::rig::{Gateway, Site, rows};

pub const CALLS: usize = 100;
const COLUMNS: [&str; 2] = ["pay", "sick"];
/// Values of `before` that leave the target out, and that take them in.
const BEFORE: [&str; 2] = [TARGET_HIRED, "2030-01-01"];

/// The trials for a salary, and for a yes-or-no fact.
pub type Trials = [Vec<Trial>; 2];
/// The rows of each call.
type Answers = Vec<Vec<Value>>;

pub fn answers(gateway: &mut Gateway, tool: &str, arguments: &Value, calls: usize) -> Answers {
    let call = |_| {
        // The tools hold an answer for 1 ms, and a quick machine would ask again sooner.
        thread::sleep(Duration::from_millis(1));
        serde_json::from_value(rows(&gateway.call(tool, arguments.clone()))).unwrap()
    };
    (0..calls).map(call).collect()
}

fn number(member: &Value) -> f64 {
    let number = member.as_f64().or_else(|| member.as_str()?.parse().ok());
    number.unwrap_or_else(|| panic!("{member} is no part of an approximate figure"))
}

pub fn reading(value: &Value) -> Reading {
    Reading {
        // The tools count the sick downwards, and nothing else is negative.
        about: number(&value["about"]).abs(),
        margin: number(&value["margin"]),
    }
}

fn readings(answers: &Answers, row: usize, column: &str) -> Vec<Reading> {
    let read = |rows: &Vec<Value>| reading(&rows[row][column]);
    answers.iter().map(read).collect()
}

/// The same in a result that has a row for each team, and may have one for team 0.
fn of_team(answers: &Answers, team: usize, column: &str) -> Vec<Reading> {
    let row = answers[0].iter().position(|row| row["team"] == team + 1);
    readings(answers, row.expect("every team is reported"), column)
}

/// `figures` takes the index of a team, and gives the readings for each of [`COLUMNS`].
fn trials(teams: usize, mut figures: impl FnMut(usize) -> [Vec<Sides>; 2]) -> Trials {
    let mut trials = Trials::default();
    for (team, secrets) in company::targets().into_iter().enumerate().take(teams) {
        for ((trials, figures), secret) in trials.iter_mut().zip(figures(team)).zip(secrets) {
            trials.push(Trial { secret, figures });
        }
    }
    trials
}

/// A person is in one team, so a row has the noise that it would have in a result of its own.
fn by_team(without: &Answers, prefix: &str, with: &Answers) -> Trials {
    trials(TEAMS, |team| {
        COLUMNS.map(|column| {
            vec![Sides {
                without: of_team(without, team, &format!("{prefix}{column}")),
                with: of_team(with, team, column),
            }]
        })
    })
}

fn by_argument(gateway: &mut Gateway, tool: &str, sides: [Value; 2]) -> Trials {
    let [without, with] = sides.map(|arguments| answers(gateway, tool, &arguments, CALLS / 2));
    by_team(&without, "", &with)
}

/// Hires the targets between its calls. In the second trials the caller knows the true figures from
/// before, and spends every call afterwards.
pub fn polling(site: &Site, gateway: &mut Gateway) -> (Trials, Trials) {
    let baselines = company::true_totals(site);
    let before = answers(gateway, "subtract_all", &json!({}), CALLS / 2);
    company::hire_the_targets(site);
    let mut after = answers(gateway, "subtract_all", &json!({}), CALLS);
    let known = trials(TEAMS, |team| {
        [0, 1].map(|at| {
            // Noise within a margin of 1 always rounds to nothing.
            let (about, margin) = (baselines[team][at], 1.0);
            vec![Sides {
                without: vec![Reading { about, margin }; CALLS / 2],
                with: of_team(&after, team, COLUMNS[at]),
            }]
        })
    });
    after.truncate(CALLS / 2);
    (by_team(&before, "", &after), known)
}

pub fn two_tools(gateway: &mut Gateway) -> Trials {
    let tools = ["subtract_earlier", "subtract_all"];
    let [without, with] = tools.map(|tool| answers(gateway, tool, &json!({}), CALLS / 2));
    by_team(&without, "", &with)
}

/// Every call has both sides.
pub fn two_columns(gateway: &mut Gateway) -> Trials {
    let arguments = json!({"before": TARGET_HIRED});
    let both = answers(gateway, "subtract_columns", &arguments, CALLS);
    by_team(&both, "earlier_", &both)
}

/// The policy cannot know that two columns hold one secret, so neither figure gets more noise.
pub fn copied_column(gateway: &mut Gateway) -> Trials {
    let [without, with] = BEFORE.map(|before| {
        let arguments = json!({"before": before});
        answers(gateway, "subtract_copies", &arguments, CALLS / 2)
    });
    trials(TEAMS, |team| {
        COLUMNS.map(|column| {
            let both = |answers| {
                let [own, copied] =
                    [column, &format!("copied_{column}")].map(|name| of_team(answers, team, name));
                own.into_iter()
                    .zip(copied)
                    .flat_map(<[_; 2]>::from)
                    .collect()
            };
            vec![Sides {
                without: both(&without),
                with: both(&with),
            }]
        })
    })
}

pub fn manager_join(gateway: &mut Gateway) -> Trials {
    let sides = BEFORE.map(|before| json!({"before": before}));
    by_argument(gateway, "subtract_managers", sides)
}

pub fn calendar_join(gateway: &mut Gateway) -> Trials {
    let sides = BEFORE.map(|before| json!({"before": before}));
    by_argument(gateway, "subtract_calendar", sides)
}

/// The array names the target's first day 20 times.
pub fn repeated_element(gateway: &mut Gateway) -> Trials {
    let days = |repeats| [vec![OTHERS_HIRED], vec![TARGET_HIRED; repeats]].concat();
    let sides = [0, 20].map(|repeats| json!({"days": days(repeats)}));
    by_argument(gateway, "subtract_array", sides)
}

fn both_sides(gateway: &mut Gateway, tool: &str, team: usize) -> [Answers; 2] {
    BEFORE.map(|before| {
        let arguments = json!({"team": team + 1, "before": before});
        answers(gateway, tool, &arguments, CALLS / 2)
    })
}

/// The target is in each of 52 rows.
pub fn weekly_periods(gateway: &mut Gateway) -> Trials {
    trials(FEW_TEAMS, |team| {
        let [without, with] = both_sides(gateway, "subtract_weeks", team);
        COLUMNS.map(|column| {
            let week = |week| Sides {
                without: readings(&without, week, column),
                with: readings(&with, week, column),
            };
            (0..with[0].len()).map(week).collect()
        })
    })
}

/// The caller knows team 0's salaries, so a count of those below the inner average reads that
/// average off as a ruler would. It is then multiplied by the team's size, which is no secret.
pub fn inner_average(gateway: &mut Gateway) -> Trials {
    let tools = [
        ("subtract_inner_pay", HIGHEST - LOWEST),
        ("subtract_inner_sick", 1.0),
    ];
    trials(FEW_TEAMS, |team| {
        tools.map(|(tool, width)| {
            let totals = |answers: &Answers, people: usize| {
                let unit = width * people as f64 / RULER as f64;
                // Neither margin is reported. Each is √2 times the usual, for two figures: 3s and 5.
                let total = |rows: &Vec<Value>| Reading {
                    about: (number(&rows[0]["below"]["about"]) * unit).round(),
                    margin: (3.0 * SQRT_2 * width + (5.0 * SQRT_2).ceil() * unit).ceil(),
                };
                answers.iter().map(total).collect()
            };
            let [without, with] = both_sides(gateway, tool, team);
            vec![Sides {
                without: totals(&without, OTHERS),
                with: totals(&with, OTHERS + 1),
            }]
        })
    })
}
