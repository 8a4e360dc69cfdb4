//! Decides what may leave, and writes the guards into the query.
//!
//! One pass walks the normal form from the inside out, with a [`fact::Fact`] for each value and
//! [`rows::Rows`] for each set of rows. Some choices depend on what an outer query does with a
//! value: a grouping needs guards only if its values leave. A pass that learns such a thing notes it
//! in the [`Plan`], and only the result of a pass that learnt nothing new is used.

mod cells;
mod contributes;
mod dates;
mod fact;
mod figure;
mod frame;
mod grouping;
mod input;
mod joins;
mod per_entity;
mod refusals;
mod release;
mod released;
mod resum;
mod rows;
mod select;
mod subquery;
mod table;
mod term;
mod totals;
mod typing;
mod union;
mod value;
mod window;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use tallygate_spec::{Boundary, Mask};

use crate::diagnostic::Result;
use crate::guard::{GuardId, Guards};
use crate::input::header::{Header, Rule, Waiver};
use crate::input::policy::Catalog;
use crate::resolve::Resolved;
use crate::source::Span;
use crate::syntax::parse::too_intricate;
use crate::syntax::tree::{Cte, Names, Query, Relation};
use fact::{Cause, Fact, Masking};
use frame::Frame;
use rows::{Checked, SourceId};

/// How many expressions all passes over one query may look at.
const FUEL: usize = 2_000_000;

/// A query that has passed. Nothing else can make one, and nothing else is ever printed.
pub struct Approved {
    parts: Parts,
}

pub struct Parts {
    /// With every CTE that it may need, in no order.
    pub query: Query,
    pub outputs: Vec<Output>,
    pub guards: Guards,
    /// The guards that may remove rows of the result.
    pub removing: BTreeSet<GuardId>,
    /// The guards that may change its order.
    pub reordering: BTreeSet<GuardId>,
    pub boundaries: BTreeSet<(String, Boundary)>,
    /// The aliases of joins that only a guard could need.
    pub spare: BTreeSet<String>,
}

/// Where an output column comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    pub standing: Standing,
    /// Each as `table.column`.
    pub reads: BTreeSet<String>,
}

/// The most telling kind of value that an output is computed from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    #[default]
    Public,
    Key,
    Count,
    Figure,
}

pub struct Output {
    pub origin: Origin,
    pub mask: Option<Mask>,
    /// The guards that may blank it.
    pub blanking: BTreeSet<GuardId>,
}

impl Approved {
    pub fn into_parts(self) -> Parts {
        self.parts
    }
}

/// What earlier passes learnt. Queries are known by the alias of their first input.
#[derive(Clone, Default, PartialEq)]
struct Plan {
    /// The queries that have private rows in their `FROM`.
    private: BTreeSet<String>,
    /// The groupings whose values leave.
    released: BTreeSet<String>,
    /// The weight tables whose rows a join may repeat.
    numbered: BTreeSet<String>,
    /// The releases of the last pass, where it had more than one.
    releases: BTreeMap<String, totals::Summary>,
}

/// What one pass makes.
#[derive(Default)]
struct Pass {
    frames: Vec<Frame>,
    /// Set while checking a CTE for the sake of private rows.
    raw: bool,
    next_source: SourceId,
    /// Each CTE's name in the final SQL and what is known of it, as it is raw or not.
    checked: HashMap<(String, bool), (String, Checked)>,
    ctes: Vec<Cte>,
    guards: Guards,
    releases: BTreeMap<String, totals::Summary>,
    reordering: BTreeSet<GuardId>,
    boundaries: BTreeSet<(String, Boundary)>,
    spare: BTreeSet<String>,
}

struct Checker<'a> {
    catalog: &'a Catalog<'a>,
    header: &'a Header,
    /// The file's and the policy's.
    waivers: Vec<Waiver>,
    written: &'a [Cte],
    /// The grouping whose rows are the result's, if there is one.
    outermost: Option<&'a str>,
    names: Names,
    generated: HashMap<String, String>,
    fuel: usize,
    plan: Plan,
    pass: Pass,
}

pub fn check(resolved: Resolved, header: &Header, catalog: &Catalog) -> Result<Approved> {
    let Resolved { query, names, .. } = resolved;
    let mut flat = query.clone();
    resum::flatten(&mut flat, catalog);
    // A parameter that may not meet the rows behind the inner sums may still meet those sums.
    let flattened = (flat != query).then(|| passes(flat, names.clone(), header, catalog).ok());
    flattened
        .flatten()
        .map_or_else(|| passes(query, names, header, catalog), Ok)
}

fn passes(mut query: Query, names: Names, header: &Header, catalog: &Catalog) -> Result<Approved> {
    let written = std::mem::take(&mut query.with);
    let mut checker = Checker {
        catalog,
        header,
        waivers: [header.waivers.clone(), catalog.policy.waivers()].concat(),
        written: &written,
        outermost: outermost(&query, &written),
        names,
        generated: HashMap::new(),
        fuel: FUEL,
        plan: Plan::default(),
        pass: Pass::default(),
    };
    loop {
        let before = checker.plan.clone();
        let outcome = checker.result(&query);
        let pass = std::mem::take(&mut checker.pass);
        if outcome.is_ok() && checker.plan == before && pass.releases.len() > 1 {
            checker.plan.releases = pass.releases;
        }
        if checker.plan != before {
            continue;
        }
        let (
            Checked {
                mut query, rows, ..
            },
            outputs,
        ) = outcome?;
        let Pass {
            ctes,
            guards,
            reordering,
            boundaries,
            spare,
            ..
        } = pass;
        query.with = ctes;
        return Ok(Approved {
            parts: Parts {
                query,
                outputs,
                guards,
                removing: rows.missing,
                reordering,
                boundaries,
                spare,
            },
        });
    }
}

fn outermost<'q>(query: &'q Query, ctes: &'q [Cte]) -> Option<&'q str> {
    let [leaf] = query.leaves()[..] else {
        return None;
    };
    query
        .grouping()
        .map(|(alias, _)| alias)
        .or_else(|| match &leaf.relation {
            Relation::Derived { query, .. } => outermost(query, ctes),
            Relation::Named(parts) => outermost(
                &ctes
                    .iter()
                    .find(|cte| std::slice::from_ref(&cte.name) == &parts[..])?
                    .query,
                ctes,
            ),
            Relation::Function { .. } => None,
        })
}

impl Checker<'_> {
    /// Only public and released values leave, as a column, an order or the presence of a row.
    fn result(&mut self, query: &Query) -> Result<(Checked, Vec<Output>)> {
        let mut checked = self.select(query, true)?;
        let select = query
            .select()
            .expect("the normal form ends in a plain SELECT");
        let places: Vec<_> = select
            .items
            .iter()
            .map(|item| item.expr.span.or(select.span))
            .collect();
        if let Some(source) = checked.rows.sources.first() {
            let row = checked
                .columns
                .iter()
                .zip(&places)
                .find(|((_, fact), _)| !fact.sources.is_empty());
            return Err(refusals::private_rows(
                source,
                row.map(|((_, fact), span)| (fact, *span)),
                select,
                query.grouping(),
            ));
        }
        let mut outputs = Vec::new();
        for ((_, fact), span) in checked.columns.iter().zip(places) {
            self.leave(fact, span)?;
            let mask = match fact.masking {
                Masking::None => None,
                Masking::Column(mask) => Some(mask),
                Masking::Derived => {
                    return Err(refusals::masked(
                        span,
                        "is computed from a masked column, so it cannot leave",
                    ));
                }
            };
            outputs.push(Output {
                origin: Origin {
                    standing: fact.standing,
                    reads: fact.reads.clone(),
                },
                mask,
                blanking: fact.doubt.causes.clone(),
            });
        }
        self.leave(&checked.rows.presence, select.span)?;
        checked
            .query
            .select_mut()
            .expect("still a plain SELECT")
            .items
            .truncate(outputs.len());
        Ok((checked, outputs))
    }

    /// `fact` is about to do more than filter private rows.
    fn leave(&mut self, fact: &Fact, at: Span) -> Result<()> {
        for loose in &fact.loose {
            match &loose.cause {
                Cause::Grouping(alias) => _ = self.plan.released.insert(alias.clone()),
                cause => return Err(refusals::loose(cause, loose.span, fact, at)),
            }
        }
        Ok(())
    }

    fn spend(&mut self, at: Span) -> Result<()> {
        self.fuel = self.fuel.checked_sub(1).ok_or_else(|| too_intricate(at))?;
        Ok(())
    }

    /// A name for generated SQL, the same in every pass.
    fn name(&mut self, alias: &str, role: &str) -> String {
        let wanted = format!("{alias}_{role}");
        self.generated
            .entry(format!("{alias}\0{role}"))
            .or_insert_with(|| self.names.fresh(&wanted))
            .clone()
    }

    fn emit(&mut self, cte: Cte) {
        self.pass.ctes.retain(|known| known.name != cte.name);
        self.pass.ctes.push(cte);
    }

    fn waives(&self, rule: &Rule) -> bool {
        self.waivers.iter().any(|waiver| waiver.rule == *rule)
    }
}
