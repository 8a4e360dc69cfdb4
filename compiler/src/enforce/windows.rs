//! Windows.
//!
//! Over released groups, a rank and a total of an exact figure count the withheld groups too, and so
//! are psql's. Any other window is blank in the rows where it reads something withheld:
//!
//! ```sql
//! SELECT month, sum(revenue) OVER (ORDER BY month),  -- psql's, though July is withheld
//!        lag(revenue) OVER (ORDER BY month)          -- blank for August alone
//! FROM months
//! ```

use super::{Doubt, Enforcer, Extras, Guarded, Tally};
use crate::analyze::entities::Unit;
use crate::plan::build::{all, compute, text, when};
use crate::plan::{Call, ColumnId, Expr, Items, Node, Over, Sort};
use crate::syntax::functions::{Function, Kind};

struct GuardedWindow {
    value: Expr,
    doubt: Doubt,
    /// Whether the value is psql's even where the doubt holds, as a rank or a total is.
    is_psqls: bool,
}

impl Enforcer<'_> {
    pub(super) fn windows(&mut self, node: &Node, items: &Items) -> Guarded {
        let mut rows = self.input(node);
        let mut settled = Vec::new();
        for (column, written) in items {
            let (mut window, mut doubts) = (written.clone(), Vec::new());
            for child in window.children_mut() {
                let doubt;
                (*child, doubt) = self.settle(node, &mut rows, child);
                doubts.push(doubt);
            }
            settled.push((*column, written, window, doubts));
        }
        // All windows stand in one `SELECT`, so that they sort the rows as psql does.
        let (mut values, mut finished) = (Items::new(), Vec::new());
        for (column, written, window, doubts) in settled {
            if self.is_before_release(node) {
                self.window_of_private_rows(&mut rows, column, &window, doubts);
                values.push((column, window));
                continue;
            }
            let GuardedWindow {
                value,
                doubt,
                is_psqls,
            } = self.window_of_groups(&rows, written, window, &doubts);
            values.push(
                self.columns
                    .define(self.columns.name(column).to_owned().as_str(), value),
            );
            let value = values[values.len() - 1].0.expr();
            let doubt = doubt.map(|bits| {
                values.push(self.columns.define("withheld_by", bits));
                values[values.len() - 1].0.expr()
            });
            finished.push((column, doubt.blank(value.clone())));
            self.extras.insert(
                column,
                Extras {
                    doubt,
                    truth: is_psqls.then_some(value),
                    is_blanked: true,
                    ..Extras::default()
                },
            );
        }
        rows.rel = compute(compute(rows.rel, values), finished);
        rows
    }

    fn window_of_private_rows(
        &mut self,
        rows: &mut Guarded,
        column: ColumnId,
        window: &Expr,
        doubts: Vec<Doubt>,
    ) {
        let partition = over(window).partition.clone();
        let value = self.analysis.privacy.column(column);
        for unit in &value.units {
            if let Unit::Behind(own, source) = unit
                && *own == column
                && let Some(tally) = rows.tallies.get(source).cloned()
            {
                let has_key = all(partition.iter().map(|key| key.clone().test("IS NOT NULL")));
                let value = self.name(&mut rows.rel, "entity", when(has_key, tally.value.clone()));
                rows.tallies.insert(unit.clone(), Tally { value, ..tally });
            }
        }
        let doubt = if value.borrowed.is_empty() {
            Doubt::none()
        } else {
            Doubt::any(doubts).in_any_row_of(Over {
                partition,
                ..Over::default()
            })
        };
        let doubt = self.name_doubt(&mut rows.rel, doubt);
        self.extras.insert(
            column,
            Extras {
                doubt,
                ..Extras::default()
            },
        );
    }

    /// `window` is `written` over blanked values, and `doubts` are those of its parts. They stand in the
    /// order of [`Expr::children`]: first what it reads, and then what places a row in it.
    fn window_of_groups(
        &mut self,
        rows: &Guarded,
        written: &Expr,
        window: Expr,
        doubts: &[Doubt],
    ) -> GuardedWindow {
        let call = written.call().expect("a window is a call");
        let (of_arguments, of_place) = doubts
            .split_at(written.args.len() + call.order.len() + usize::from(call.filter.is_some()));
        let read = rows.hidden.or(&Doubt::any(of_arguments.iter().cloned()));
        let own = Doubt::any(of_place.iter().cloned())
            .or(&rows.missing.clone().spread())
            .or(&rows.hidden.clone().unshown());

        let Some(true_window) = self
            .true_window(over(written))
            .filter(|_| rows.faithful || rows.hidden.is_none())
        else {
            // Where the withheld rows stand is unknown, so they may be anywhere in the partition.
            let is_sure = |(_, doubt): &(&Expr, &Doubt)| doubt.is_none();
            let partition = over(&window)
                .partition
                .iter()
                .zip(of_place)
                .filter(is_sure)
                .map(|(key, _)| key.clone())
                .collect();
            let anywhere = read
                .or(&Doubt::any(of_place.iter().cloned()))
                .in_any_row_of(Over {
                    partition,
                    ..Over::default()
                });
            return GuardedWindow {
                value: window,
                doubt: own.or(&anywhere),
                is_psqls: false,
            };
        };
        let value = window.clone().over(true_window.clone());
        let (value, doubt, is_psqls) = match (call.kind, self.true_total(written)) {
            (Kind::Rank, _) => (
                value,
                own.or(&Doubt::any(of_arguments.iter().cloned())),
                true,
            ),
            (Kind::Neighbour, _) => {
                let of_neighbour = rows.hidden.or(&doubts[0]).spread().map(|bits| {
                    let mut neighbour = value.clone();
                    neighbour.args.truncate(2);
                    neighbour.args[0] = bits;
                    neighbour
                });
                (
                    value,
                    Doubt::any(
                        of_arguments[1..]
                            .iter()
                            .cloned()
                            .chain([own, of_neighbour.or_clear()]),
                    ),
                    false,
                )
            }
            (_, Some(total)) => {
                // One shown figure that is not zero has k entities, unless its group is empty. Then so has the total.
                let doubt = match window.args.first() {
                    Some(figure) => {
                        let has_somebody = self.bare_figure(&written.args[0]);
                        let is_not_zero = figure.clone().infix("<>", text("0"));
                        let has_none = when(
                            read.is_clear(),
                            all(has_somebody.into_iter().chain([is_not_zero])),
                        )
                        .through(Function::BoolOr)
                        .over(true_window.clone())
                        .test("IS NOT TRUE");
                        read.in_any_row_of(true_window.clone()).only_where(has_none)
                    }
                    None => Doubt::none(),
                };
                (total.over(true_window), own.or(&doubt), true)
            }
            _ => (value, own.or(&read.in_any_row_of(true_window)), false),
        };
        GuardedWindow {
            value,
            doubt,
            is_psqls,
        }
    }

    /// The window that puts every row, withheld or not, where psql does.
    fn true_window(&self, written: &Over) -> Option<Over> {
        // A range of the caller's choosing would measure how far a withheld value is from a shown one.
        if let Some(("RANGE", edges)) = &written.frame {
            let is_fixed = edges
                .iter()
                .flat_map(|(offset, _)| offset)
                .all(|offset| offset.uncast().is_literal());
            let is_withheld = |sort: &Sort| !self.doubt_in(&sort.expr.columns()).is_none();
            if !is_fixed && written.order.iter().any(is_withheld) {
                return None;
            }
        }
        let mut over = written.clone();
        let offsets = over
            .frame
            .iter_mut()
            .flat_map(|(_, edges)| edges)
            .flat_map(|(offset, _)| offset);
        for place in over
            .partition
            .iter_mut()
            .chain(over.order.iter_mut().map(|sort| &mut sort.expr))
            .chain(offsets)
        {
            *place = self.truth(place)?;
        }
        Some(over)
    }

    /// The same call over true values, if it is a total that may count withheld groups.
    fn true_total(&self, written: &Expr) -> Option<Expr> {
        let Call {
            function: Function::Sum | Function::Count,
            filter: None,
            ..
        } = written.call()?
        else {
            return None;
        };
        let leaves_out_own_row = |[(start, start_words), (end, end_words)]: &[(Option<Expr>, &str);
                                       2]| {
            let is_zero =
                |offset: &Option<Expr>| offset.as_ref().and_then(Expr::number) == Some(0.);
            (start_words.ends_with("FOLLOWING") && !is_zero(start))
                || (end_words.ends_with("PRECEDING") && !is_zero(end))
        };
        let mut total = written.clone();
        for figure in &mut total.args {
            *figure = self
                .truth(figure)
                .filter(|_| self.bare_figure(figure).is_some())?;
        }
        Some(total).filter(|_| {
            over(written)
                .frame
                .as_ref()
                .is_none_or(|(_, edges)| !leaves_out_own_row(edges))
        })
    }
}

fn over(window: &Expr) -> &Over {
    window
        .call()
        .and_then(|call| call.over.as_ref())
        .expect("a window has `OVER`")
}
