//! The end of a guarded plan: the rows that are shown, and one status row that says what is not.

use tallygate_spec::Guard;

use super::doubt::GuardSet;
use super::effects::Approximation;
use super::release::Released;
use super::threshold::{Grouping, only_if_any, same_group};
use super::{Doubt, Enforcer, Guarded, step};
use crate::plan::build::{
    ascending, call, choose, count_rows, filter, form, group, join, not, number, one_row, ordered,
};
use crate::plan::{
    ColumnId, Columns, Definition, Expr, Form, Items, JoinKind, Limit, Node, Operator, Over, Rel,
    Type,
};
use crate::rules::Approved;
use crate::syntax::functions::Function;

pub struct GuardedPlan {
    pub columns: Columns,
    /// The rows that are shown, in their order.
    pub rows: Rel,
    pub outputs: Vec<Output>,
    pub guards: Vec<Guard>,
    /// None if there are no guards.
    pub status: Option<Status>,
    pub approximations: Vec<Approximation>,
    /// One row with one column, that says how far the bounds move each approximate figure.
    pub effects: Option<(Rel, ColumnId)>,
}

#[derive(Clone, Copy)]
pub struct Output {
    pub value: ColumnId,
    pub margin: Option<ColumnId>,
}

/// One row if anything is withheld, and otherwise none.
pub struct Status {
    pub rel: Rel,
    /// An array with a number for each guard, as [`tallygate_spec::Tool`] describes it.
    pub counts: ColumnId,
    /// For each output, its value for the small groups together, if it has one.
    pub combined: Vec<Option<Output>>,
}

/// What is withheld, and among which rows that matters.
struct Withheld {
    /// The rows that would be in the result if nothing were withheld.
    candidates: Rel,
    in_candidate: Doubt,
    /// What is the same for the whole result.
    overall: Doubt,
    /// The guards that may remove rows.
    removing: GuardSet,
}

/// `labels` are the names of the result's columns.
pub fn guard(approved: &Approved, labels: &[String]) -> GuardedPlan {
    let mut enforcer = Enforcer::new(approved);
    let plan = approved.analysis().index.plan;
    let (mut all, limit) = enforcer.up_to_final_order(&plan.root);
    let cells: Vec<_> = plan
        .outputs
        .iter()
        .map(|output| enforcer.expr(&plan.root, output).1)
        .collect();
    let outputs = plan
        .outputs
        .iter()
        .map(|output| enforcer.output(&mut all.rel, output))
        .collect();
    let blank_cell = Doubt::any(cells.iter().filter(|doubt| doubt.shown != 0).cloned());
    let (rows, withheld) = enforcer.finish(&plan.root, &mut all, &limit, blank_cell);

    let k = enforcer.k();
    let relevant = withheld.in_candidate.guards | withheld.overall.guards;
    let describe = |(bit, reason): (GuardSet, &super::reason::Reason)| {
        let blanks = labels
            .iter()
            .zip(&cells)
            .filter(|(_, doubt)| doubt.shown & bit != 0);
        reason.describe(
            k,
            withheld.removing & bit != 0,
            blanks.map(|(label, _)| label.clone()).collect(),
        )
    };
    let guards = enforcer.reasons.among(relevant).map(describe).collect();
    let status = (relevant != 0).then(|| enforcer.status(&withheld, &all));
    let (approximations, effects) = enforcer.effects();
    GuardedPlan {
        columns: enforcer.columns,
        rows,
        outputs,
        guards,
        status,
        approximations,
        effects,
    }
}

impl Enforcer<'_> {
    /// All the rows, and the final `ORDER BY` and `LIMIT`, which rank only what is reported.
    fn up_to_final_order(&mut self, root: &Rel) -> (Guarded, Limit) {
        let Operator::Limit(written) = &root.operator else {
            return (self.guard(root), ordered(root.clone(), Vec::new()));
        };
        let mut rows = self.input(root);
        if !written.distinct_on.is_empty() {
            rows = self.pick(
                root,
                rows,
                &Limit {
                    limit: None,
                    offset: None,
                    with_ties: false,
                    ..written.clone()
                },
            );
        }
        (
            rows,
            Limit {
                distinct_on: Vec::new(),
                ..written.clone()
            },
        )
    }

    fn output(&mut self, rel: &mut Rel, output: &Expr) -> Output {
        let column = output.column().expect("an output is a column");
        let (extras, hint) = (self.extras(column), self.columns.name(column).to_owned());
        let value = self.name(rel, &hint, self.shown(column));
        let margin = extras.margin.map(|margin| {
            self.add_column(
                rel,
                &format!("{hint}_margin"),
                extras.doubt.blank(margin).cast(&Type::Numeric),
            )
        });
        Output {
            value: value.column().expect("made above"),
            margin: margin.and_then(|margin| margin.column()),
        }
    }

    fn finish(
        &mut self,
        root: &Node,
        all: &mut Guarded,
        written: &Limit,
        blank_cell: Doubt,
    ) -> (Rel, Withheld) {
        let ranking = self.ranking(root, all, written);
        let blank_key = Doubt::any(
            ranking
                .key_doubts
                .iter()
                .filter(|doubt| doubt.shown != 0)
                .cloned(),
        );
        let misplaced = all.hidden.otherwise(blank_key.clone());
        if !misplaced.or(&blank_cell).is_none() {
            all.rel = step("tallygate_rows", None, all.rel.clone());
        }
        let mut order = Vec::new();
        for (sort, doubt) in ranking.limit.order.iter().zip(&ranking.key_doubts) {
            order.extend((doubt.shown != 0).then(|| ascending(doubt.holds())));
            order.push(sort.clone());
        }
        let shown = Limit {
            input: filter(all.rel.clone(), [all.hidden.is_clear()]),
            order,
            ..ranking.limit
        };
        let rows = step(
            "tallygate_result",
            None,
            if shown.picks() || !shown.order.is_empty() {
                Operator::Limit(shown).rel()
            } else {
                shown.input
            },
        );

        let removing = all.hidden.guards | all.missing.guards | self.throughout.guards;
        let mut withheld = Withheld {
            candidates: all.rel.clone(),
            in_candidate: misplaced,
            overall: all.missing.or(&self.throughout),
            removing,
        };
        if !written.picks() {
            withheld.in_candidate = all.hidden.otherwise(blank_key.or(&blank_cell));
            return (rows, withheld);
        }
        withheld.overall = withheld.overall.or(&self.anywhere(&rows, blank_cell));
        // A withheld group that ranks below the limit would not have been in the result.
        if let Some(Limit {
            limit: Some(limit),
            offset,
            order,
            with_ties,
            ..
        }) = ranking.truthful
        {
            let limit = offset.map_or(limit.clone(), |offset| {
                limit
                    .cast(&Type::Int8)
                    .infix("+", offset.or_else(number(0)))
            });
            withheld.candidates = Operator::Limit(Limit {
                limit: Some(limit),
                with_ties,
                ..ordered(all.rel.clone(), order)
            })
            .rel();
        }
        (rows, withheld)
    }

    fn status(&mut self, withheld: &Withheld, all: &Guarded) -> Status {
        let relevant: Vec<_> = self
            .reasons
            .among(withheld.in_candidate.guards | withheld.overall.guards)
            .map(|(bit, _)| bit)
            .collect();
        let has = |doubt: &Doubt, bit: GuardSet| {
            doubt.bits().infix("&", number(bit)).infix("<>", number(0))
        };
        let mut figures = Items::new();
        let in_rows = relevant.iter().map(|bit| {
            (withheld.in_candidate.guards & bit != 0).then(|| {
                self.add_figure(
                    &mut figures,
                    "rows",
                    count_rows().only(has(&withheld.in_candidate, *bit)),
                )
            })
        });
        let in_rows: Vec<_> = in_rows.collect();
        let mut rel = if figures.is_empty() {
            one_row().rel()
        } else {
            group(withheld.candidates.clone(), Items::new(), figures)
        };
        let overall = self.name_doubt(&mut rel, withheld.overall.clone());
        let count = |(bit, in_rows): (&GuardSet, Option<Expr>)| {
            let at_least = (overall.guards & bit != 0)
                .then(|| choose(has(&overall, *bit), number(1), number(0)).cast(&Type::Int8));
            in_rows
                .into_iter()
                .chain(at_least)
                .reduce(|a, b| call(Function::Greatest, [a, b]))
                .expect("the guard is relevant")
        };
        let counts = form(
            Form::Array,
            relevant.iter().zip(in_rows).map(count).collect::<Vec<_>>(),
        );
        let mut counts = self.add_column(&mut rel, "counts", counts);
        rel = filter(
            rel,
            [form(
                Form::Quantified {
                    op: "<",
                    all: false,
                },
                [number(0), counts.clone()],
            )],
        );

        let mut combined = vec![None; self.analysis.index.plan.outputs.len()];
        if let Some((together, groups, outputs)) = self.combined(all) {
            rel = join(JoinKind::Left, rel, together, Vec::new());
            counts = self.add_column(
                &mut rel,
                "counts",
                counts.infix("||", groups.or_else(number(0))),
            );
            combined = outputs;
        }
        Status {
            rel: step("tallygate_guards", Some(true), rel),
            counts: counts.column().expect("made above"),
            combined,
        }
    }

    /// One row for the small groups together if they have k entities, how many they are, and its outputs.
    fn combined(&mut self, all: &Guarded) -> Option<(Rel, Expr, Vec<Option<Output>>)> {
        let (node, columns) = self
            .approved
            .combined()
            .filter(|_| all.faithful && all.missing.is_none())?;
        let release = self.approved.release(node)?;
        let Released {
            mut rows,
            groups,
            is_small,
            true_keys,
            aggregates,
            ..
        } = self.released.get(&node.id)?.clone();
        let mut small = filter(all.rel.clone(), [is_small.clone()]);
        let mut small_keys = true_keys;
        // A join may have repeated a group.
        if !release.stands_alone {
            let keys: Items = small_keys
                .into_iter()
                .map(|key| self.columns.define("key", key))
                .collect();
            small_keys = keys.iter().map(|(column, _)| column.expr()).collect();
            small = group(small, keys, Items::new());
        }
        // One small group alone would fail the same guard again, so no row is read for it.
        let others = self.add_column(
            &mut small,
            "small_groups",
            count_rows().over(Over::default()),
        );
        let small = step(
            "tallygate_small",
            Some(true),
            filter(small, [others.infix(">", number(1))]),
        );
        let how_many = self.total(&small, count_rows());

        let of_groups = rows.grouping.clone();
        let name = format!("{}_small", of_groups.name);
        let hashed = |keys: &[Expr]| {
            if of_groups.is_joinable {
                keys.to_vec()
            } else {
                Vec::new()
            }
        };
        let is_likely = self.is_among(hashed(&of_groups.keys), &small, hashed(&small_keys));
        let likely = filter(of_groups.rows.clone(), is_likely);
        let within = join(
            JoinKind::Inner,
            likely,
            small.clone(),
            same_group(&of_groups, &of_groups.keys, &small_keys),
        );
        rows.grouping = Grouping {
            rows: step(&format!("{name}_rows"), Some(false), within),
            name,
            keys: Vec::new(),
            sets: vec![Vec::new()],
            is_joinable: true,
            parts: release.stands_alone.then_some((small.clone(), aggregates)),
        };
        rows.keys.clear();
        rows.figures.retain(|(column, ..)| columns.contains(column));

        let reported = self.total(&groups, count_rows().only(not(is_small)));
        let (mut together, Released { is_small, .. }) =
            self.guarded_groups(node, rows, release, Some(reported));
        let index = &self.analysis.index;
        for (column, home, definition) in index
            .columns()
            .filter(|(column, ..)| columns.contains(column))
        {
            if let Definition::Computed(value) = definition {
                self.define(home, &mut together, &[(column, value.clone())]);
            }
        }
        let mut rel = only_if_any(filter(together.rel, [not(is_small)]), small);
        let output = |output: &Expr| {
            columns
                .contains(&output.column()?)
                .then(|| self.output(&mut rel, output))
        };
        let outputs = index.plan.outputs.iter().map(output).collect();
        let how_many = self.add_column(&mut rel, "small_groups", how_many);
        Some((rel, how_many, outputs))
    }
}
