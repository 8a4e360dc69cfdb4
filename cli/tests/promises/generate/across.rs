//! Outputs that are computed after release, from one group or across several.

use super::dice::Dice;
use super::draft::{Draft, Reach};
use super::figures::Class;
use super::marks::clause;
use super::shapes::computed;

impl Draft<'_> {
    /// Adds one such output.
    pub fn compute(&mut self, dice: &mut Dice) {
        let (Some((a, first)), Some((b, second))) = (self.number(dice), self.number(dice)) else {
            return;
        };
        let own = |sql| computed(sql, &[first], Reach::Own);
        let output = match dice.below(20) {
            0 => {
                let ratio = format!("round({a}::numeric / nullif({b}, 0), 3)");
                computed(ratio, &[first, second], Reach::Own)
            }
            1 | 2 => computed(format!("coalesce({a}, 0)"), &[first], Reach::FigureOrZero),
            3 => own(format!("CASE WHEN {a} > 100 THEN 'high' ELSE 'low' END")),
            // This fails if a guard leaves a zero where the author's SQL has none.
            4 => own(format!("1000 / ({a} + 0.000001)")),
            5 | 6 => {
                let total = self.total();
                let select = format!("(SELECT {} {})", total.figures[first].sql, total.body());
                self.reach = total.link();
                self.releases.push(total);
                computed(
                    format!("{a}::numeric / nullif({select}, 0)"),
                    &[first],
                    Reach::Neighbour,
                )
            }
            _ => {
                let (sql, reach) = self.window(&a, first, dice);
                computed(sql, &[first], reach)
            }
        };
        self.outputs.push(output);
    }

    fn window(&mut self, sql: &str, figure: usize, dice: &mut Dice) -> (String, Reach) {
        let keys = self.tiebreak.clone().unwrap();
        let release = &self.releases[0];
        // Before version 18, PostgreSQL does not sort by a key that `WHERE` fixes, though a grouping
        // set makes it NULL. So the reference hides its keys from the planner.
        let hidden = |key: String| match release.sets {
            Some(_) => format!("«(ARRAY[»{key}«])[1]»"),
            None => key,
        };
        let keys: Vec<_> = keys.into_iter().map(hidden).collect();
        let in_order = clause("ORDER BY", &keys, ", ");
        let partition = clause("PARTITION BY", &keys[..keys.len().min(dice.below(2))], "");
        let adds_up = matches!(release.figures[figure].class, Class::Count | Class::Sum);
        let total = if adds_up && release.sets.is_none() {
            Reach::Total
        } else {
            Reach::Open
        };
        let link = &self.link;
        let frame = |over: &str| format!("string_agg({link}, '|') OVER ({over})");
        let (window, reach, links) = match dice.below(14) {
            0 | 1 => (
                format!("sum({sql}) OVER ({partition})"),
                total,
                frame(&partition),
            ),
            2 => {
                let share = format!("{sql}::numeric / nullif(sum({sql}) OVER ({partition}), 0)");
                (share, total, frame(&partition))
            }
            3 | 4 => (
                format!("sum({sql}) OVER ({in_order})"),
                total,
                frame(&in_order),
            ),
            5 => {
                let function = dice.pick(&["max", "min", "avg"]);
                (
                    format!("{function}({sql}) OVER ({partition})"),
                    Reach::Each,
                    frame(&partition),
                )
            }
            6 => {
                let over = format!("{in_order} ROWS BETWEEN 1 PRECEDING AND 1 PRECEDING");
                (
                    format!("sum({sql}) OVER ({over})"),
                    Reach::Each,
                    frame(&over),
                )
            }
            7 => {
                let few = format!("sum(CASE WHEN {sql} < 30 THEN {sql} END) OVER ({partition})");
                (few, Reach::Each, frame(&partition))
            }
            8 => {
                let first = |sql: &str| format!("first_value({sql}) OVER ({in_order})");
                (first(sql), Reach::Each, first(link))
            }
            9 => {
                let rank = format!("rank() OVER ({partition} ORDER BY {sql} DESC)");
                (rank, Reach::Rank, frame(&partition))
            }
            _ => {
                let function = dice.pick(&["lag", "lead"]);
                let beside = |sql: &str| format!("{function}({sql}) OVER ({in_order})");
                let window = dice.pick(&[beside(sql), format!("{sql} - {}", beside(sql))]);
                (window, Reach::Neighbour, beside(link))
            }
        };
        self.reach = links;
        (window, reach)
    }
}
