//! Calls one tool, and puts its answers to the oracle.

use jiff::tz::TimeZone;
use tallygate::spec::{Accuracy, Arguments, validate};
use tallygate_compiler::{CheckedQuery, CheckedTool};

use crate::generate::{Call, Class, Dice, Query, Verdict, World};
use crate::oracle::{
    self, Answer, Change, Evidence, Failure, Fault, Repeats, Shown, Truth, neighbour,
};
use crate::session::Session;
use crate::subject::Subject;
use crate::tally::Tally;

/// The one source of noise that a caller cannot replay.
const DRAW: &str = "gen_random_uuid()";
const STILL_DRAW: &str = "('7a3c91e4-5b28-4d67-9f10-c84e2b6a5d39'::uuid)";

pub struct Case<'a> {
    pub world: &'a World,
    pub query: &'a Query,
    pub subject: Subject,
    pub session: &'a mut Session,
    pub tally: &'a mut Tally,
    pub dice: Dice,
}

/// A tool with arguments that it takes.
struct Request<'a> {
    tool: &'a CheckedTool,
    call: &'a Call,
    arguments: Arguments,
}

#[derive(Clone, Copy, PartialEq)]
enum Noise {
    Fresh,
    Still,
}

fn blame(fault: Fault, call: &Call) -> impl Fn(sqlx::Error) -> Failure {
    move |error| (fault, format!("{error}\narguments: {}", call.json()))
}

impl Case<'_> {
    pub async fn judge(mut self, checked: &CheckedQuery) -> Result<Vec<Failure>, Failure> {
        let query = self.query;
        let tool = match self.session.describe(checked).await {
            Ok(tool) => tool,
            Err(error) => {
                self.truth(&query.calls[0]).await?;
                return Err((Fault::Fails, error.to_string()));
            }
        };
        oracle::judge_columns(query, tool.spec())?;
        if tool
            .spec()
            .columns
            .iter()
            .any(|column| column.mask.is_some())
        {
            self.tally.count("accepted, with a mask");
        }
        let zone = TimeZone::get(self.world.time_zone).unwrap();
        let (mut failures, mut answers) = (Vec::new(), Vec::new());
        for call in &query.calls {
            let arguments = match (
                validate(&tool.spec().params, &call.json(), &zone),
                call.verdict,
            ) {
                (Ok(_), Verdict::Refuse) => return Err((Fault::WronglyAccepted, call.json())),
                (Err(error), Verdict::Accept) => {
                    return Err((Fault::WronglyRefused, format!("{error:?}")));
                }
                (Ok(arguments), _) => arguments,
                (Err(_), _) => {
                    self.tally.count("calls whose arguments were refused");
                    continue;
                }
            };
            let request = Request {
                tool: &tool,
                call,
                arguments,
            };
            let truth = self.truth(call).await?;
            let answer = self.answer(&request, Noise::Fresh).await?;
            if query.has_noisy_rows {
                self.tally
                    .count("calls that are only run, since noise picks their rows");
                answers.push(answer);
                continue;
            }
            let mut found = self.judge_call(&request, &truth, &answer).await?;
            if answers.is_empty() {
                found.extend(self.change_secret(&request, &truth, &answer).await.err());
                found.extend(self.change_entity(&request, &truth).await.err());
                found.extend(self.repeat(&request, &answer).await.err());
            }
            failures.extend(found.into_iter().map(|(fault, detail)| {
                let (json, rows) = (call.json(), &truth.rows);
                (
                    fault,
                    format!("{detail}\narguments: {json}\n{answer:?}\nunguarded: {rows:?}"),
                )
            }));
            answers.push(answer);
        }
        self.count_outcome(&answers);
        failures.sort_by_key(|(fault, _)| *fault);
        failures.dedup_by_key(|(fault, _)| *fault);
        Ok(failures)
    }

    fn count_outcome(&mut self, answers: &[Answer]) {
        let rows = || answers.iter().flat_map(|answer| &answer.rows);
        let has_withheld = answers.iter().any(|answer| answer.withheld);
        self.tally
            .count(match (answers.is_empty(), has_withheld, rows().count()) {
                (true, ..) => "accepted, with no valid call",
                (_, false, _) => "accepted, and withheld nothing",
                (_, true, 0) => "accepted, and withheld every row",
                (_, true, _) => "accepted, and withheld a part",
            });
        if rows().any(|row| row.margins.iter().any(Option::is_some)) {
            self.tally.count("accepted, and showed a margin");
        }
    }

    async fn judge_call(
        &mut self,
        request: &Request<'_>,
        truth: &Truth,
        answer: &Answer,
    ) -> Result<Vec<Failure>, Failure> {
        let (query, call) = (self.query, request.call);
        self.tally.count("calls judged");
        for error in oracle::errors(query, truth, answer) {
            self.tally.count("figures with a known error");
            if error > 1. / 3. {
                self.tally
                    .count("figures off by over a third of their margin");
            }
        }
        let mut real = Vec::new();
        if let Some(links) =
            oracle::withheld_links(query, truth).filter(|_| answer.combined.is_some())
        {
            self.tally.count("calls with combined groups");
            let sql = call.substitute(&query.releases[0].over(&links));
            real = self
                .session
                .run(&sql)
                .await
                .map_err(blame(Fault::Invalid, call))?;
        }
        let mut found = oracle::judge(query, truth, answer);
        found.extend(oracle::judge_combined(query, truth, answer, real.first()).err());
        Ok(found)
    }

    async fn change_secret(
        &mut self,
        request: &Request<'_>,
        truth: &Truth,
        answer: &Answer,
    ) -> Result<(), Failure> {
        let Some(Change { update }) = Change::new(self.query, &truth.evidence, &mut self.dice)
        else {
            return Ok(());
        };
        let (evidence, after) = self.after(&update, request).await?;
        if !Change::is_secret(&truth.evidence, &evidence) {
            return Ok(());
        }
        self.tally.count("calls repeated with a secret changed");
        match oracle::is_unmoved(self.query, truth.limit.is_some(), answer, &after) {
            true => Ok(()),
            false => Err((
                Fault::Moved,
                format!("after {update}\nthe answer is {after:?}"),
            )),
        }
    }

    async fn change_entity(&mut self, request: &Request<'_>, truth: &Truth) -> Result<(), Failure> {
        // An average's count is exact if the column is `NOT NULL`. `prepare` records only what holds.
        let mut figures = self.query.releases[0].figures.iter();
        let is_misled =
            self.world.claims_not_null && figures.any(|figure| figure.class == Class::Average);
        if request.tool.spec().approximation.is_none() || is_misled {
            return Ok(());
        }
        let mut columns = request.tool.spec().columns.iter();
        let has_margin = columns.any(|column| column.accuracy == Accuracy::Margin);
        if has_margin && !request.tool.sql().contains(DRAW) {
            return Err((Fault::Stale, format!("the noise does not come from {DRAW}")));
        }
        let Some(entity) = neighbour::choose(self.query, &truth.evidence, &mut self.dice) else {
            return Ok(());
        };
        self.tally.count("calls repeated with one entity changed");
        let update = self.world.change_entity(entity, &mut self.dice);
        let before = self.answer(request, Noise::Still).await?;
        let (evidence, after) = self.after(&update, request).await?;
        neighbour::compare(self.query, [&truth.evidence, &evidence], [&before, &after]).map_err(
            |(fault, detail)| {
                (
                    fault,
                    format!("{detail}\nbefore: {before:?}\n{update}\nafter: {after:?}"),
                )
            },
        )
    }

    async fn repeat(&mut self, request: &Request<'_>, first: &Answer) -> Result<(), Failure> {
        let mut repeats = Repeats::new(self.query, first);
        for _ in 0..Repeats::MOST_CALLS {
            if repeats.unchanged().is_none() {
                break;
            }
            repeats.add(self.query, &self.answer(request, Noise::Fresh).await?);
        }
        repeats
            .unchanged()
            .map_or(Ok(()), |detail| Err((Fault::Stale, detail)))
    }

    /// The rows and the answer after a change to the data, which is then taken back.
    async fn after(
        &mut self,
        update: &str,
        request: &Request<'_>,
    ) -> Result<(Evidence, Answer), Failure> {
        let changed = async {
            let invalid = || blame(Fault::Invalid, request.call);
            let update = format!("SET TRANSACTION READ WRITE; BEGIN; {update}");
            self.session.run(&update).await.map_err(invalid())?;
            let evidence = self
                .session
                .evidence(self.query, request.call)
                .await
                .map_err(invalid())?;
            Ok((evidence, self.answer(request, Noise::Still).await?))
        };
        let changed = changed.await;
        self.session.roll_back().await;
        changed
    }

    async fn truth(&mut self, call: &Call) -> Result<Truth, Failure> {
        let truth = self.session.truth(self.query, call).await;
        truth.map_err(blame(Fault::Invalid, call))
    }

    async fn answer(&mut self, request: &Request<'_>, noise: Noise) -> Result<Answer, Failure> {
        if self.subject == Subject::Unguarded {
            let truth = self.truth(request.call).await?;
            let rows = truth.limited().iter().map(|values| Shown {
                values: values.clone(),
                margins: vec![None; values.len()],
            });
            return Ok(Answer {
                rows: rows.collect(),
                ..Answer::default()
            });
        }
        let mut sql = request.tool.sql().to_owned();
        if noise == Noise::Still || self.subject == Subject::Still {
            sql = sql
                .replace(&format!("pg_catalog.{DRAW}"), DRAW)
                .replace(DRAW, STILL_DRAW);
        }
        let answer = self
            .session
            .call(request.tool.spec(), &sql, &request.arguments)
            .await;
        let mut answer = answer.map_err(blame(Fault::Fails, request.call))?;
        if self.query.traits.has_noisy_filter {
            let outputs = &self.query.outputs;
            answer.unknown = Vec::from_iter(
                (0..outputs.len()).filter(|column| outputs[*column].reach.is_across()),
            );
        }
        Ok(self.subject.distort(answer))
    }
}
