//! The figures, as a Markdown table.

use std::collections::BTreeMap;

use crate::servers::NAMES;

pub const COLUMNS: [&str; 5] = [
    NAMES[0],
    NAMES[1],
    NAMES[2],
    "pgbench, no guard",
    "pgbench, guarded",
];

/// For each row of the table and each column, one figure a round.
#[derive(Default)]
pub struct Table(Vec<(String, BTreeMap<&'static str, Vec<f64>>)>);

impl Table {
    pub fn add(&mut self, row: &str, column: &'static str, figure: f64) {
        let at = self
            .0
            .iter()
            .position(|(own, _)| *own == row)
            .unwrap_or_else(|| {
                self.0.push((row.to_owned(), BTreeMap::new()));
                self.0.len() - 1
            });
        self.0[at].1.entry(column).or_default().push(figure);
    }

    pub fn print(&self) {
        println!(
            "| | {} |\n|{}",
            COLUMNS.join(" | "),
            "---|".repeat(COLUMNS.len() + 1)
        );
        for (row, columns) in &self.0 {
            let cell = |column| {
                let [middle, low, high] = [0.5, 0., 1.]
                    .map(|share| columns.get(column).map(|figures| quantile(figures, share)));
                let digits = match middle? {
                    ..1. => 3,
                    ..10. => 2,
                    ..100. => 1,
                    _ => 0,
                };
                Some(format!(
                    "{:.digits$} ({:.digits$}–{:.digits$})",
                    middle?, low?, high?
                ))
            };
            println!(
                "| {row} | {} |",
                COLUMNS
                    .map(|column| cell(column).unwrap_or_default())
                    .join(" | ")
            );
        }
    }
}

pub fn quantile(figures: &[f64], share: f64) -> f64 {
    let mut sorted = figures.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
