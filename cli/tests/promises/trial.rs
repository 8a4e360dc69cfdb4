//! Puts one world's queries to the compiler, and has those that it accepts judged.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tallygate_cli::throwaway::Database;
use tallygate_compiler::{Project, Source};

use crate::case::Case;
use crate::generate::{self, Dice, Verdict, World};
use crate::oracle::{Failure, Fault};
use crate::session::Session;
use crate::subject::Subject;
use crate::tally::{Finding, Tally};

pub const CASES_A_WORLD: usize = 80;

pub async fn run(database: &Database, seed: u64, cases: usize, subject: Subject) -> Tally {
    let mut dice = Dice::new(seed);
    let world = World::new(&mut dice);
    let queries: Vec<_> = (0..cases)
        .map(|_| generate::query(&world, &mut dice))
        .collect();
    let path = |index| format!("queries/q{index}.sql");
    let project_of = |indexes: Range<usize>| {
        let files = indexes.map(|index| Source::new(path(index), &queries[index].file));
        Project::from_sources(&subject.policy(&world), None, files).unwrap()
    };
    let project = project_of(0..cases);
    let (mut session, schema) = Session::open(database, &world, &project).await;
    let check = |project: &Project| catch_unwind(AssertUnwindSafe(|| project.check(&schema))).ok();
    let whole = check(&project);

    let mut tally = Tally::default();
    for (index, query) in queries.iter().enumerate() {
        // After a panic, each query is checked alone to find the one that caused it.
        let alone = whole
            .is_none()
            .then(|| check(&project_of(index..index + 1)))
            .flatten();
        let report_failure = |tally: &mut Tally, (fault, detail): Failure| {
            tally.findings.push(Finding {
                fault,
                seed,
                index,
                detail: format!("{detail}\nk = {}\n{}", world.k, query.file),
                world: format!("{}\n{}", world.policy, world.script),
            });
        };
        let Some(report) = whole.as_ref().or(alone.as_ref()) else {
            report_failure(&mut tally, (Fault::Fails, "the compiler panics".to_owned()));
            continue;
        };

        let mut accepted = report.queries.iter();
        let checked = accepted.find(|checked| checked.name() == format!("q{index}"));
        tally.count("cases");
        tally.count(if checked.is_some() {
            "accepted"
        } else {
            "refused"
        });
        let mut failures = match (checked, query.verdict) {
            (None, Verdict::Accept) => {
                let mut refusals = report.diagnostics.iter();
                let refusal = refusals.find(|refusal| refusal.file == path(index));
                let refusal = refusal.unwrap_or(&report.diagnostics[0]);
                let detail = format!("{}: {}", refusal.code.name(), refusal.message);
                vec![(Fault::WronglyRefused, detail)]
            }
            (None, _) => Vec::new(),
            (Some(_), Verdict::Refuse) => {
                vec![(Fault::WronglyAccepted, "the rules refuse this".to_owned())]
            }
            (Some(checked), _) => {
                let case = Case {
                    world: &world,
                    query,
                    subject,
                    session: &mut session,
                    tally: &mut tally,
                    dice: Dice::new(seed ^ index as u64),
                };
                case.judge(checked)
                    .await
                    .unwrap_or_else(|failure| vec![failure])
            }
        };
        if checked.is_some()
            && query.traits.is_at_limit
            && let Err(error) = session.prepare(&project_of(index..index + 1)).await
        {
            failures.push((Fault::Fails, format!("{error:#}")));
        }
        for failure in failures {
            report_failure(&mut tally, failure);
        }
    }
    tally
}
