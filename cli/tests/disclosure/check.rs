//! Runs one case, and reports each of its calls that does not turn out as it says.

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use tallygate::result::Encoded;
use tallygate::spec::{Arguments, Session};
use tallygate_cli::{describe, trial};
use tallygate_compiler::{CheckedTool, Diagnostics, Project, Source};

use crate::answer::Answer;
use crate::case::{Call, Case, Variant};
use crate::psql;
use crate::world::World;

/// A call with noise is made this often, since each answer must be within its margins.
const FEWEST_DRAWS: usize = 6;
/// If it gives one answer this often, its noise is not fresh. Chance does that once in 10^13 runs.
const MOST_DRAWS: usize = 60;

/// A case that compiles.
struct Accepted<'a> {
    case: &'a Case,
    project: Project,
    session: Session,
    tool: CheckedTool,
}

/// A `--=` line after its arguments, in two parts: before its colon, and after it.
#[derive(Clone, Copy)]
struct Expected<'a> {
    outcome: &'a str,
    detail: Option<&'a str>,
}

/// Returns the case's statement under each policy that accepts it.
pub fn case(world: &World, case: &Case) -> Result<Vec<String>, String> {
    let (mut statements, mut faults) = (Vec::new(), Vec::new());
    for variant in &case.variants {
        let changes = &variant.policy_changes;
        let under: String = changes.iter().map(|line| format!("--% {line}\n")).collect();
        let ran = world.transaction(!case.change.is_empty(), async |connection| {
            let compiled = compile(connection, world, case, variant).await;
            for call in &variant.calls {
                if let Err(fault) = check_call(connection, &compiled, call).await {
                    let (arguments, expected) = (&call.arguments, &call.expected);
                    faults.push(format!("{under}{arguments} expected {expected}\n{fault:#}"));
                }
            }
            statements.extend(compiled.map(|accepted| accepted.tool.sql().to_owned()));
            Ok(())
        });
        faults.extend(ran.err().map(|fault| format!("{fault:#}")));
    }
    match faults.is_empty() {
        true => Ok(statements),
        false => Err(format!("{:.2000}\n{}", case.text.trim(), faults.join("\n"))),
    }
}

/// A refusal is an error of the type [`Diagnostics`].
async fn compile<'a>(
    connection: &mut PgConnection,
    world: &World,
    case: &'a Case,
    variant: &Variant,
) -> Result<Accepted<'a>> {
    let policy = world.policy(&variant.policy_changes)?;
    let project = Project::from_sources(&policy, None, [Source::new("queries/q.sql", &case.text)])?;
    let is_usual = variant.policy_changes.is_empty() && project.waived_functions().is_empty();
    let schema = match world.schema.get().filter(|_| is_usual) {
        Some(schema) => schema.clone(),
        None => describe::tables(connection, &project).await?,
    };
    if is_usual {
        world.schema.get_or_init(|| schema.clone());
    }
    let mut described = describe::queries(connection, &project, schema).await?;
    match described.tools.pop() {
        Some(only) => Ok(Accepted {
            case,
            project,
            session: described.session,
            tool: only.tool,
        }),
        None => Err(Diagnostics::from_iter(described.diagnostics).into()),
    }
}

async fn check_call(
    connection: &mut PgConnection,
    compiled: &Result<Accepted<'_>>,
    call: &Call,
) -> Result<()> {
    let (outcome, detail) = match call.expected.split_once(": ") {
        Some((outcome, detail)) => (outcome, Some(detail)),
        None => (call.expected.as_str(), None),
    };
    let expected = Expected { outcome, detail };
    let accepted = match compiled {
        Ok(accepted) => accepted,
        Err(error) => {
            let refusals = error.downcast_ref::<Diagnostics>();
            let refusal = &refusals.with_context(|| format!("{error:#}"))?[0];
            let got = format!("refused {}", refusal.code.name());
            return expected.is_error(&got, &refusal.render(false));
        }
    };
    match trial::arguments(&accepted.tool, &accepted.session, &call.arguments) {
        Ok(arguments) => accepted.check(connection, &arguments, expected).await,
        Err(error) => expected.is_error("invalid", &error.to_string()),
    }
}

impl Expected<'_> {
    fn is_error(self, outcome: &str, message: &str) -> Result<()> {
        let says = self.detail.is_none_or(|text| message.contains(text));
        ensure!(self.outcome == outcome && says, "got {outcome}: {message}");
        Ok(())
    }
}

impl Accepted<'_> {
    async fn check(
        &self,
        connection: &mut PgConnection,
        arguments: &Arguments,
        expected: Expected<'_>,
    ) -> Result<()> {
        let first = self.check_once(connection, arguments, expected).await?;
        if self.tool.spec().approximation.is_none() {
            return Ok(());
        }
        let mut may_stop = !first.approximate_values().any(|about| about.has_margin());
        for draws in 2..=MOST_DRAWS {
            may_stop |= self.check_once(connection, arguments, expected).await? != first;
            if may_stop && draws >= FEWEST_DRAWS {
                return Ok(());
            }
        }
        bail!("{MOST_DRAWS} calls all gave {first}")
    }

    async fn check_once(
        &self,
        connection: &mut PgConnection,
        arguments: &Arguments,
        expected: Expected<'_>,
    ) -> Result<Answer> {
        let mut changed = connection.begin().await?;
        sqlx::raw_sql(AssertSqlSafe(self.case.change.as_str()))
            .execute(&mut *changed)
            .await?;
        let result = trial::run(&mut changed, &self.tool, arguments).await?;
        changed.rollback().await?;
        let result = result.map_err(|message| anyhow!("the statement fails: {message}"))?;

        let spec = self.tool.spec();
        let answer = Answer::decode(spec, &result)?;
        let outcome = self.outcome(&result);
        let got = format!("got {outcome}: {answer}");
        let alone = expected.outcome.strip_suffix(" alone");
        let wanted = alone.unwrap_or(expected.outcome);
        let always_withheld = wanted == "withheld" && spec.approximation.is_some();
        ensure!(outcome == wanted || always_withheld && result.withheld, got);
        if let Some(rows) = expected.detail {
            ensure!(answer.matches(rows), got);
        } else {
            let needs_rows = alone.is_some() || answer.approximate_values().next().is_some();
            ensure!(!needs_rows, "{got}\nthe case must give these rows");
            ensure!(result.withheld || result.rows > 0, "no rows to compare");
        }

        let own = psql::Query::new(&self.case.text, spec, arguments, self.project.search_path());
        match (alone, result.withheld || result.truncated) {
            (Some(_), _) => Ok(()),
            (None, true) => own.covers(connection, &answer).await,
            (None, false) => own.equals(connection, &answer).await,
        }
        .context(got)?;
        Ok(answer)
    }

    fn outcome(&self, result: &Encoded) -> String {
        let guards: BTreeSet<_> = trial::findings(&self.tool, result)
            .iter()
            .map(|finding| finding.guard.kind.name())
            .collect();
        match result.withheld {
            true => format!("withheld {}", Vec::from_iter(guards).join(" ")),
            false if result.truncated => "truncated".to_owned(),
            false => "whole".to_owned(),
        }
    }
}
