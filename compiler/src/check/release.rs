//! A grouping of private rows whose values leave, and so gets guards.

use std::collections::BTreeSet;

use super::fact::Fact;
use super::figure::{Figure, Need};
use super::grouping::{Grouping, Part};
use super::released::{carried, facts};
use super::rows::{Checked, Export, Rows, SourceId};
use super::totals::Correlation;
use super::{Checker, refusals};
use crate::diagnostic::{Code, Refusal, Result};
use crate::guard::{Counted, Flags, Groups, GuardId, ROWS, Reason, Status, Unit};
use crate::input::header::Rule;
use crate::syntax::tree::build::{self, all, any, column, derived, item, named, not};
use crate::syntax::tree::{COMPARISONS, Expr, Op, Query, Select};

/// PostgreSQL's `grouping()` takes 31 arguments, and the author's keys may use 16.
const MOST_CELLS: usize = 15;

impl Checker<'_> {
    pub(super) fn release(
        &mut self,
        grouping: Grouping,
        having: &[Expr],
        correlated: Correlation,
    ) -> Result<Checked> {
        let Grouping {
            alias,
            select,
            parts,
            ..
        } = &grouping;
        let written = Query::from(select.clone());
        let outer: Vec<_> = written
            .outer_columns()
            .into_iter()
            .map(|column| self.column_fact(column))
            .collect();
        let outer = Fact::of(&outer);
        self.leave(&outer, select.span)?;
        self.leave(&grouping.rows.presence, select.span)?;
        parts
            .iter()
            .zip(&select.items)
            .try_for_each(|(part, item)| self.leave(&part.fact, item.expr.span))?;

        let probe = parts
            .iter()
            .map(|part| &part.fact)
            .chain([&grouping.rows.presence])
            .find_map(|fact| fact.probe);
        if let Some((param, probe)) = grouping.rows.picked.zip(probe) {
            return Err(refusals::picked_row_probes(param, probe));
        }

        let (mut groups, figures) = self.groups(&grouping)?;
        let mut facts = facts(&grouping, &figures, &mut groups);
        let mut gone = carried(&grouping.rows.doubt, &grouping, &mut groups);
        let names = ["rows", "quick"].map(|role| self.name(alias, role));
        let hoisted = written.outer_columns().is_empty();
        let (steps, query, flags) = groups.write(
            self.catalog.policy.min_group_size,
            hoisted.then_some(names),
            alias,
        );
        steps.into_iter().for_each(|step| self.emit(step));
        let columns = build::columns(alias, query.column_names());
        let from = if hoisted {
            let name = self.name(alias, "groups");
            self.emit(build::cte(&name, Some(true), query));
            named(&name, alias)
        } else {
            derived(query, alias)
        };

        let is_count = |name: &str| {
            figures.iter().any(|figure| {
                select.items[figure.index].name == name
                    && figure.need == Need::Nothing
                    && facts[figure.index].doubt.is_none()
            })
        };
        let early: Vec<_> = having
            .iter()
            .filter(|term| compares_counts(term, alias, &is_count))
            .cloned()
            .collect();
        let mut status = Status::new(
            self.name(alias, "status"),
            alias,
            build::select(columns, from.clone()).into(),
        );
        let small = self.doubts(&grouping, &figures, &flags, &early, &mut status, &mut facts);
        let outer_columns = written.outer_columns();
        if outer_columns.len() > correlated.ties && !self.waives(&Rule::Differencing) {
            status.overlaps = outer_columns.last().map(|column| column.span);
        }
        self.totals(
            &grouping,
            &figures,
            &flags,
            correlated.keys,
            &mut status,
            &mut facts,
        );
        self.pass.guards.register(status);

        gone.flag(flags.small.clone(), [small]);
        let view = Select {
            from: vec![from],
            filter: early,
            ..Select::default()
        };
        Ok(self.view(&grouping, view, facts, gone, &outer))
    }

    /// The keys, figures, cells and tests of the grouping, over one flat list of its rows.
    fn groups(&mut self, grouping: &Grouping) -> Result<(Groups, Vec<Figure>)> {
        let Grouping {
            select,
            parts,
            rows,
            ..
        } = grouping;
        let mut export = Export::new(Vec::new());
        let mut carried = |expr: &Expr, hint: &str| column(ROWS, &export.add(expr.clone(), hint));
        let is_key = |index: &usize| parts[*index].family.is_none();
        let keys: Vec<_> = (0..parts.len())
            .filter(is_key)
            .map(|index| {
                item(
                    carried(&select.items[index].expr, &select.items[index].name),
                    &select.items[index].name,
                )
            })
            .collect();
        let cells: Vec<_> = rows
            .cells
            .iter()
            .map(|cell| carried(&cell.expr, "cell"))
            .collect();
        if cells.len() > MOST_CELLS {
            return Err(Refusal::new(
                Code::TooLarge,
                select.span,
                format!("parameters filter more than {MOST_CELLS} dimensions"),
            )
            .help("split this into several tools"));
        }
        let sets = select
            .group
            .iter()
            .map(|set| set.iter().map(|key| carried(key, "key")).collect())
            .collect();
        let hashable = (0..parts.len())
            .filter(is_key)
            .all(|index| !parts[index].fact.unhashable);
        let mut groups = Groups::new(
            select.items.iter().map(|item| &*item.name).collect(),
            keys,
            sets,
            cells,
            hashable,
        );

        let figures: Vec<_> = (0..parts.len())
            .filter(|index| !is_key(index))
            .map(|index| self.figure(grouping, index, &mut export))
            .collect();
        let in_keys: BTreeSet<_> = (0..parts.len())
            .filter(is_key)
            .flat_map(|index| parts[index].fact.sources.clone())
            .collect();
        groups.counted = self.counted(rows, &in_keys, &mut export);
        for figure in &figures {
            let counted = self.counted(
                rows,
                &(&in_keys | &parts[figure.index].fact.sources),
                &mut export,
            );
            let own = item(figure.expr.clone(), &select.items[figure.index].name);
            let Part {
                filtered,
                value,
                exact_sum,
                ..
            } = &parts[figure.index];
            groups
                .exact
                .extend(figure.expr.args.first().cloned().zip(*exact_sum));
            let subsets = figure.subsets(
                &parts[figure.index],
                counted.len() == groups.counted.len(),
                &mut export,
            );
            if !filtered && value.part_of.is_none() {
                groups.dense = groups.dense.take().or(subsets.last().cloned());
            }
            groups.add_figure(
                own,
                counted,
                subsets,
                figure.complements(&figures, parts),
                figure.varies(),
            );
        }
        groups.rows = Select {
            items: export.items,
            group: Vec::new(),
            ..select.clone()
        };
        Ok((groups, figures))
    }

    /// The references that feed the rows, and those that `named` adds, without the ones whose
    /// entity is always another's.
    fn counted(
        &mut self,
        rows: &Rows,
        named: &BTreeSet<SourceId>,
        export: &mut Export,
    ) -> Vec<Counted> {
        let mut sources: Vec<_> = rows
            .sources
            .iter()
            .filter(|source| source.feeds || named.contains(&source.id))
            .collect();
        sources.sort_by_key(|source| matches!(source.unit, Unit::Entity { joined: true, .. }));
        let reaches = |from: SourceId, to: SourceId| rows.reached([from].into()).contains(&to);
        let (mut kept, mut counted) = (Vec::new(), Vec::new());
        for source in sources {
            if source.present.is_true() {
                if kept
                    .iter()
                    .any(|other| reaches(*other, source.id) && reaches(source.id, *other))
                {
                    continue;
                }
                kept.push(source.id);
            }
            if let Unit::Weight {
                alias,
                row: None,
                repeated: true,
                ..
            } = &source.unit
            {
                self.plan.numbered.insert(alias.clone());
            }
            let mut own = Counted {
                unit: source.unit.clone(),
                present: source.present.clone(),
            };
            own.unit
                .exprs_mut()
                .chain([&mut own.present])
                .for_each(|expr| export.carry(expr, ROWS, "entity"));
            counted.push(own);
        }
        counted
    }

    /// Registers the release's own guards, and adds them to the facts. Returns that of group size.
    fn doubts(
        &mut self,
        grouping: &Grouping,
        figures: &[Figure],
        flags: &Flags,
        early: &[Expr],
        status: &mut Status,
        facts: &mut [Fact],
    ) -> GuardId {
        let who = grouping.who();
        let mut guard = |reason: Reason, flag: Expr, reported: bool| {
            let reported = reported.then(|| not(flags.small.clone()));
            let counter = status.count(all(early.iter().cloned().chain(reported).chain([flag])));
            self.pass.guards.add(reason, vec![counter])
        };
        let small = guard(
            Reason::Group { who: who.clone() },
            flags.small.clone(),
            false,
        );
        let dimensions: BTreeSet<_> = grouping
            .rows
            .cells
            .iter()
            .filter(|cell| {
                grouping
                    .select
                    .group
                    .iter()
                    .any(|set| !set.contains(&cell.expr))
            })
            .flat_map(|cell| cell.reads.clone())
            .collect();
        let any_cell = any(flags
            .figures
            .iter()
            .filter_map(|figure| figure.cell.clone()));
        let any_total = any(flags
            .figures
            .iter()
            .filter_map(|figure| figure.total.clone()));
        for (figure, own) in figures.iter().zip(&flags.figures) {
            let (who, name) = (
                who.clone(),
                grouping.select.items[figure.index].name.clone(),
            );
            let thin = if figure.need == Need::Constant {
                Reason::Varies { name: name.clone() }
            } else {
                Reason::Figure {
                    who: who.clone(),
                    name: name.clone(),
                }
            };
            let reasons = [
                (&own.thin, own.thin.clone(), thin),
                (
                    &own.rest,
                    own.rest.clone(),
                    Reason::Complement {
                        who: who.clone(),
                        name,
                    },
                ),
                (
                    &own.cell,
                    Some(any_cell.clone()),
                    Reason::Cell {
                        who,
                        dimensions: dimensions.clone(),
                    },
                ),
                (&own.total, Some(any_total.clone()), Reason::Rollup),
            ];
            for (flag, counted, reason) in reasons {
                if let Some((flag, counted)) = flag.clone().zip(counted) {
                    facts[figure.index]
                        .doubt
                        .flag(flag, [guard(reason, counted, true)]);
                }
            }
        }
        small
    }
}

impl Grouping {
    /// What its guards count, in words.
    fn who(&self) -> String {
        let who = self.rows.sources.iter().map(|source| match &source.unit {
            Unit::Entity { .. } => "entities",
            Unit::Weight { name, .. } => name,
        });
        who.collect::<BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
            .join(" or ")
    }
}

/// Whether `term` only compares counts with literals. Such a `HAVING` tells nothing of a small group
/// but that it is small, so it may act before the guards do.
fn compares_counts(term: &Expr, alias: &str, is_count: &impl Fn(&str) -> bool) -> bool {
    let operand = |arg: &Expr| {
        arg.uncast().is_literal()
            || arg
                .column()
                .is_some_and(|(own, name)| own == alias && is_count(name))
    };
    match &term.op {
        Op::And | Op::Or | Op::Not => term
            .args
            .iter()
            .all(|part| compares_counts(part, alias, is_count)),
        Op::Infix(op) => COMPARISONS.contains(op) && term.args.iter().all(operand),
        Op::Between | Op::InList => term.args.iter().all(operand),
        _ => false,
    }
}
