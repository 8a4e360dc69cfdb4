//! How each of a tool's columns is read.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use tallygate_spec::{Accuracy, Tool};

use super::mask::{MaskKey, Masker, MissingMaskKey};
use super::types::{self, Field, Reading};
use super::{Cell, Encoded, MAX_CHARACTERS, Malformed, flags};

/// How to encode a tool's rows, worked out once for all its calls.
pub struct Layout {
    readings: Vec<Reading>,
    /// The characters that rows may take, leaving room for the longest note.
    pub(super) budget: usize,
}

/// A row whose columns are known only at run time.
pub(super) struct Members<'a, T>(pub Vec<(&'a str, T)>);

impl<T: Serialize> Serialize for Members<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

impl Layout {
    pub fn new(tool: &Tool, key: Option<&MaskKey>) -> Result<Self, MissingMaskKey> {
        let mut readings = Vec::with_capacity(tool.columns.len());
        for column in &tool.columns {
            let missing = || MissingMaskKey {
                tool: tool.name.clone(),
            };
            let masker = column
                .mask
                .map(|mask| Masker::new(mask, key).ok_or_else(missing));
            readings.push(Reading {
                masker: masker.transpose()?,
                // A box's own text holds commas.
                delimiter: if column.ty.element() == "box" {
                    b';'
                } else {
                    b','
                },
            });
        }
        let stamp = tool.cache_ms.map_or(0, |_| Encoded::STAMP);
        let budget = MAX_CHARACTERS.saturating_sub(flags::longest(tool) + stamp);
        Ok(Self { readings, budget })
    }

    /// A field of a tool's `Row`, from that of its wire row.
    pub fn read<T: Field>(
        &self,
        column: usize,
        cell: impl Into<Cell>,
        margin: Option<String>,
    ) -> Result<Option<T>, Malformed> {
        match cell.into() {
            Cell::Null => Ok(None),
            cell => T::from_cell(cell, margin.into(), &self.readings[column]).map(Some),
        }
    }

    /// The same as a `Row`, without one. `cells` holds the columns, and then their margins.
    pub(super) fn read_all<'t>(
        &self,
        tool: &'t Tool,
        mut cells: Vec<Cell>,
    ) -> Result<Members<'t, Option<Box<RawValue>>>, Malformed> {
        let mut margins = cells.split_off(tool.columns.len()).into_iter();
        let mut members = Vec::with_capacity(cells.len());
        for ((column, reading), cell) in tool.columns.iter().zip(&self.readings).zip(cells) {
            let margin = (column.accuracy == Accuracy::Margin).then(|| margins.next());
            let margin = margin.flatten().unwrap_or(Cell::Null);
            let value =
                (cell != Cell::Null).then(|| types::transcriber(column)(cell, margin, reading));
            members.push((&*column.name, value.transpose()?));
        }
        Ok(Members(members))
    }
}
