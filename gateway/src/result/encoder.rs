//! Rows in, one JSON object out, within the row and character limits.

use std::collections::HashMap;

use serde::Serialize;
use serde_json::value::RawValue;
use sqlx::Row;
use sqlx::postgres::PgRow;
use tallygate_spec::{Accuracy, Column, Tool, Wire};

use super::flags::{self, Withheld};
use super::layout::Members;
use super::{Cell, Layout, Malformed, json};

/// The most characters in a result. Clients cut or refuse much longer ones.
pub const MAX_CHARACTERS: usize = 140_000;

/// A finished result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Encoded {
    /// One line of JSON: all that the caller may see.
    pub json: String,
    pub rows: usize,
    pub truncated: bool,
    pub withheld: bool,
    /// How many groups each guard applied to, or empty if none did. For the author only.
    pub guard_counts: Vec<i64>,
    /// How many withheld groups `small_groups_combined` holds, or 0 if the result has none.
    pub combined_groups: u64,
    /// Another call ran its statement.
    pub cached: bool,
}

impl Encoded {
    /// The most that [`Self::computed_at`] adds.
    pub(super) const STAMP: usize = r#","computed_at":"2026-01-01T00:00:00+00:00""#.len();

    pub(crate) fn computed_at(mut self, time: &str) -> Self {
        self.json.pop();
        self.json += &format!(r#","computed_at":"{time}"}}"#);
        self.json.shrink_to_fit();
        self
    }
}

/// Takes the rows of one call.
pub struct Encoder<'a> {
    tool: &'a Tool,
    layout: &'a Layout,
    out: Vec<u8>,
    characters: usize,
    rows: usize,
    truncated: bool,
    withheld: Option<Withheld>,
    /// The member `small_groups_combined`, which comes first from the statement and follows the rows.
    combined: Vec<u8>,
}

impl<'a> Encoder<'a> {
    pub fn new(tool: &'a Tool, layout: &'a Layout) -> Self {
        const START: &[u8] = br#"{"rows":["#;
        let mut out = Vec::with_capacity(1024);
        out.extend(START);
        Self {
            tool,
            layout,
            out,
            characters: START.len(),
            rows: 0,
            truncated: false,
            withheld: None,
            combined: Vec::new(),
        }
    }

    /// Takes a row of data, or the status row if `status` is there. `row` is made only if it is needed.
    pub fn push<Row: Serialize>(
        &mut self,
        status: Option<Vec<i64>>,
        row: impl FnOnce(&Layout) -> Result<Row, Malformed>,
    ) -> sqlx::Result<()> {
        let start = self.out.len();
        if self.needs(status.as_deref()) {
            json::write(&mut self.out, &row(self.layout)?);
        }
        Ok(self.keep(start, status)?)
    }

    /// The same without a `Row`. `cells` holds the columns, and then the margins of those that have one.
    pub fn push_cells(&mut self, cells: Vec<Cell>, status: Option<Vec<i64>>) -> sqlx::Result<()> {
        let tool = self.tool;
        self.push(status, |layout| layout.read_all(tool, cells))
    }

    /// Takes a row of the tool's guarded statement that was run without its generated function.
    pub fn push_dynamic(&mut self, row: &PgRow) -> sqlx::Result<()> {
        let columns = &self.tool.columns;
        let margins = columns
            .iter()
            .filter(|own| own.accuracy == Accuracy::Margin);
        let wires = columns
            .iter()
            .map(Column::wire)
            .chain(margins.map(|_| Wire::Text));
        let cells = wires
            .enumerate()
            .map(|(index, wire)| Cell::of_row(row, index, wire));
        let cells = cells.collect::<sqlx::Result<Vec<_>>>()?;
        let status = match self.tool.guards.is_empty() {
            true => None,
            false => row.try_get(cells.len())?,
        };
        self.push_cells(cells, status)
    }

    pub fn finish(mut self) -> Encoded {
        self.out.push(b']');
        self.out.append(&mut self.combined);
        flags::write(
            &mut self.out,
            self.tool,
            self.withheld.as_ref(),
            self.truncated.then_some(self.rows),
        );
        let withheld = self.withheld.is_some();
        let Withheld {
            guard_counts,
            combined_groups,
        } = self.withheld.unwrap_or_default();
        Encoded {
            json: String::from_utf8(self.out).expect("only text was written"),
            rows: self.rows,
            truncated: self.truncated,
            withheld,
            guard_counts,
            combined_groups,
            cached: false,
        }
    }

    /// Whether the next row is to be written. If it is, what must stand before it is there.
    fn needs(&mut self, status: Option<&[i64]>) -> bool {
        if let Some(counts) = status {
            return counts
                .get(self.tool.guards.len())
                .is_some_and(|groups| *groups > 0);
        }
        self.truncated |= self.rows == self.tool.max_rows as usize;
        if self.rows > 0 && !self.truncated {
            self.out.push(b',');
        }
        !self.truncated
    }

    /// Settles what has been written from `start` on.
    fn keep(&mut self, start: usize, status: Option<Vec<i64>>) -> Result<(), Malformed> {
        if let Some(counts) = status {
            let row = self.out.split_off(start);
            return self.keep_status(&row, counts);
        }
        if !self.truncated {
            self.characters += characters(&self.out[start..]);
            self.truncated = self.characters > self.layout.budget;
            match self.truncated {
                true => self.out.truncate(start),
                false => self.rows += 1,
            }
        }
        Ok(())
    }

    fn keep_status(&mut self, row: &[u8], mut counts: Vec<i64>) -> Result<(), Malformed> {
        let guards = self.tool.guards.len();
        let groups = counts.get(guards).copied().unwrap_or(0);
        let mut combined_groups = u64::try_from(groups).map_err(|_| Malformed)?;
        if combined_groups > 0 {
            let row: HashMap<String, &RawValue> =
                serde_json::from_slice(row).map_err(|_| Malformed)?;
            let figures = self.tool.columns.iter().filter(|column| column.combined);
            let figures = figures.map(|column| (&*column.name, row.get(&column.name)));
            let mut member = br#","small_groups_combined":"#.to_vec();
            json::write(&mut member, &Members(figures.collect()));
            let characters = self.characters + characters(&member);
            if characters <= self.layout.budget {
                (self.combined, self.characters) = (member, characters);
            } else {
                combined_groups = 0;
            }
        }
        counts.truncate(guards);
        self.withheld = Some(Withheld {
            guard_counts: counts,
            combined_groups,
        });
        Ok(())
    }
}

fn characters(utf8: &[u8]) -> usize {
    if utf8.is_ascii() {
        return utf8.len();
    }
    let continues = |byte: &u8| (0x80..0xc0).contains(byte);
    utf8.iter().filter(|byte| !continues(byte)).count()
}
