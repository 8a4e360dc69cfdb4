//! Rare queries: those at the stated limits, and those over tables with one oddity each.

use super::dice::Dice;
use super::draft::Draft;
use super::figures::{Class, Figure, aggregate};
use super::marks::Mode;
use super::rows::{Column, Fit, Role, Rows};
use super::tables::{Kind, table};
use super::verdict::Verdict;

pub const POLICY: &str = r#"deny = ["payroll"]

[tables."payroll_*"]
public = true
[tables.readings]
entity = "id"
exact = true
hidden = ["trace"]
"#;

/// A `real` cannot add one to 2^24, but it can add ten. So the sum of each batch's sum is the same
/// in any order, and adding up the readings at once gives another. Only one reading has an `alarm`.
pub const SCRIPT: &str = "CREATE TABLE payroll (year int4, pay int4) PARTITION BY LIST (year);
CREATE TABLE payroll_2026 PARTITION OF payroll FOR VALUES IN (2026);
CREATE TABLE payroll_grades (grade int4);
CREATE TABLE readings AS SELECT id, (id + 9) / 10 AS batch, concat('r', id, ':', id, ':1') AS trace,
    (CASE id WHEN 0 THEN 16777216 ELSE 1 END)::real AS level,
    (CASE id WHEN 7 THEN true END) AS alarm FROM generate_series(0, 30) id;
";

pub fn draft<'a>(mut rows: Rows<'a>, dice: &mut Dice) -> Draft<'a> {
    let count = vec![Figure::count_of_rows()];
    // The first three take seconds to plan.
    let form = dice.below(40);
    let mut draft = match form {
        0 => {
            rows.start(table("people"));
            let key =
                |column: &Column| column.derived(format!("({} IS NULL)", column.sql), Kind::Flag);
            let keys: Vec<_> = rows.columns[1..7].iter().map(key).collect();
            let mut draft = Draft::of(rows, keys, count);
            let keys = draft.releases[0].key_list().join(", ");
            draft.group_in_sets((format!("CUBE ({keys})"), 64));
            draft
        }
        1 => {
            rows.start(table("orders"));
            let arm =
                |index| format!("SELECT person, id«, trace» FROM orders WHERE id % 70 = {index}");
            let arms: Vec<_> = (0..70).map(arm).collect();
            rows.inner_mode = Mode::of(&rows.from);
            rows.from = format!("({}) o1", arms.join(" UNION ALL "));
            // A guard may count each branch apart, and then finds too few.
            rows.refer("'o0:0:1'".to_owned(), "orders", Role::Near);
            rows.lower_fit(Fit::Unknown);
            Draft::of(rows, Vec::new(), count)
        }
        2 => {
            rows.start(table("people"));
            let region = rows.columns[2].sql.clone();
            for index in 0..95 {
                rows.from += &format!(" JOIN regions r{index} ON r{index}.id = {region}");
            }
            rows.lower_fit(Fit::Open);
            Draft::of(rows, Vec::new(), count)
        }
        3..12 => {
            rows.from = "payroll_2026".to_owned();
            rows.expect(Verdict::Refuse);
            Draft::of(rows, Vec::new(), count)
        }
        _ => {
            rows.from = "readings".to_owned();
            rows.refer("trace".to_owned(), "readings", Role::Feeds);
            let [level, batch, alarm] = ["level", "batch", "alarm"]
                .map(|name| Column::generated(name.to_owned(), Kind::Number));
            if form < 24 {
                let sum = aggregate("sum", Class::Sum, level, None, dice);
                Draft::of(rows, vec![batch], vec![sum]).added_up(dice)
            } else {
                let any = aggregate("bool_or", Class::Extreme, alarm, None, dice);
                Draft::of(rows, Vec::new(), vec![any])
            }
        }
    };
    draft.traits.is_at_limit = form < 3;
    draft
}
