//! Rows in, one JSON object out, within the row and character limits.

use sqlx::Row;
use sqlx::postgres::PgRow;
use tallygate_spec::{Accuracy, Tool, Wire};

use super::flags::{self, Withheld};
use super::{Layout, Malformed};

/// The most characters in a result. Clients cut or refuse much longer ones.
pub const MAX_CHARACTERS: usize = 140_000;

/// One value of a row, as it came over the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Text(&'a str),
}

/// A field of a tool's result struct.
pub trait AsCell {
    fn as_cell(&self) -> Cell<'_>;
}

impl AsCell for Option<String> {
    fn as_cell(&self) -> Cell<'_> {
        self.as_deref().map_or(Cell::Null, Cell::Text)
    }
}

macro_rules! as_cell {
    ($($ty:ty => $variant:ident),*) => {$(
        impl AsCell for Option<$ty> {
            fn as_cell(&self) -> Cell<'_> {
                self.map_or(Cell::Null, |value| Cell::$variant(value.into()))
            }
        }
    )*};
}

as_cell!(bool => Bool, i16 => Integer, i32 => Integer, i64 => Integer);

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

    /// Takes a row of data, or the status row if `status` is there. `cells` holds the columns, and
    /// then the margins of those that have one.
    pub fn push(&mut self, cells: &[Cell<'_>], status: Option<Vec<i64>>) -> sqlx::Result<()> {
        match status {
            Some(counts) => self.push_status(cells, counts),
            None => self.push_data(cells),
        }
        .map_err(|Malformed| sqlx::Error::Decode("a value is not of its column's type".into()))
    }

    /// Takes a row of the tool's statement that was run without its generated function.
    pub fn push_dynamic(&mut self, row: &PgRow) -> sqlx::Result<()> {
        let columns = &self.tool.columns;
        let cells = columns.iter().enumerate().map(|(index, column)| {
            let cell = match column.wire() {
                Wire::Bool => row.try_get::<Option<_>, _>(index)?.map(Cell::Bool),
                Wire::Int2 => row
                    .try_get::<Option<i16>, _>(index)?
                    .map(|n| Cell::Integer(n.into())),
                Wire::Int4 => row
                    .try_get::<Option<i32>, _>(index)?
                    .map(|n| Cell::Integer(n.into())),
                Wire::Int8 => row.try_get::<Option<_>, _>(index)?.map(Cell::Integer),
                Wire::Text => row.try_get::<Option<_>, _>(index)?.map(Cell::Text),
            };
            Ok(cell.unwrap_or(Cell::Null))
        });
        let mut cells = cells.collect::<sqlx::Result<Vec<_>>>()?;
        for _ in columns.iter().filter(|c| c.accuracy == Accuracy::Margin) {
            let margin: Option<_> = row.try_get(cells.len())?;
            cells.push(margin.map_or(Cell::Null, Cell::Text));
        }
        let status = if self.tool.guards.is_empty() {
            None
        } else {
            row.try_get(cells.len())?
        };
        self.push(&cells, status)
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

    fn push_status(&mut self, cells: &[Cell<'_>], mut counts: Vec<i64>) -> Result<(), Malformed> {
        let guards = self.tool.guards.len();
        let groups = counts.get(guards).copied().unwrap_or(0);
        let mut combined_groups = u64::try_from(groups).map_err(|_| Malformed)?;
        if combined_groups > 0 {
            let mut member = br#","small_groups_combined":"#.to_vec();
            self.layout.write_combined(&mut member, cells)?;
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

    fn push_data(&mut self, cells: &[Cell<'_>]) -> Result<(), Malformed> {
        self.truncated |= self.rows == self.tool.max_rows as usize;
        if self.truncated {
            return Ok(());
        }
        let start = self.out.len();
        if self.rows > 0 {
            self.out.push(b',');
        }
        self.layout.write_row(&mut self.out, cells)?;
        self.characters += characters(&self.out[start..]);
        if self.characters > self.layout.budget {
            self.out.truncate(start);
            self.truncated = true;
        } else {
            self.rows += 1;
        }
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
