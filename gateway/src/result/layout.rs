//! How each of a tool's columns is written as JSON.

use tallygate_spec::{Accuracy, Column, Tool};

use super::mask::{MaskKey, Masker, MissingMaskKey};
use super::value::{self, Kind};
use super::{Cell, Encoded, MAX_CHARACTERS, Malformed, array, flags};
use crate::json;

/// How to encode a tool's rows, worked out once for all its calls.
pub struct Layout {
    fields: Vec<Field>,
    /// The characters that rows may take, leaving room for the longest note.
    pub(super) budget: usize,
}

/// One column, as a member of a row's object.
struct Field {
    /// `"name":`
    name: Vec<u8>,
    encoding: Encoding,
    approximate: bool,
    /// Which of a row's cells holds its margin.
    margin: Option<usize>,
    combined: bool,
}

enum Encoding {
    Scalar(Kind),
    Array { element: Kind, delimiter: u8 },
    Masked(Masker),
}

impl Layout {
    pub fn new(tool: &Tool, key: Option<&MaskKey>) -> Result<Self, MissingMaskKey> {
        let mut fields = Vec::with_capacity(tool.columns.len());
        let mut margins = tool.columns.len()..;
        for column in &tool.columns {
            let mut name = Vec::new();
            json::write(&mut name, &column.name);
            name.push(b':');
            fields.push(Field {
                name,
                encoding: Encoding::new(column, key).ok_or_else(|| MissingMaskKey {
                    tool: tool.name.clone(),
                })?,
                approximate: column.accuracy != Accuracy::Exact,
                margin: column.margin_field().and_then(|_| margins.next()),
                combined: column.combined,
            });
        }
        Ok(Self {
            fields,
            budget: MAX_CHARACTERS
                .saturating_sub(flags::longest(tool) + tool.cache_ms.map_or(0, |_| Encoded::STAMP)),
        })
    }

    pub(super) fn write_row(&self, out: &mut Vec<u8>, cells: &[Cell<'_>]) -> Result<(), Malformed> {
        write_object(out, self.fields.iter().zip(cells), cells)
    }

    /// Writes the columns that `small_groups_combined` has.
    pub(super) fn write_combined(
        &self,
        out: &mut Vec<u8>,
        cells: &[Cell<'_>],
    ) -> Result<(), Malformed> {
        let members = self.fields.iter().zip(cells);
        write_object(out, members.filter(|(field, _)| field.combined), cells)
    }
}

fn write_object<'a>(
    out: &mut Vec<u8>,
    members: impl Iterator<Item = (&'a Field, &'a Cell<'a>)>,
    cells: &[Cell<'_>],
) -> Result<(), Malformed> {
    out.push(b'{');
    for (index, (field, &cell)) in members.enumerate() {
        if index > 0 {
            out.push(b',');
        }
        out.extend(&field.name);
        if !field.approximate || cell == Cell::Null {
            field.encoding.write(out, cell)?;
            continue;
        }
        out.extend(br#"{"about":"#);
        field.encoding.write(out, cell)?;
        if let Some(at) = field.margin {
            // A figure whose margin is unknown must not leave.
            let Some(&margin @ Cell::Text(_)) = cells.get(at) else {
                return Err(Malformed);
            };
            out.extend(br#","margin":"#);
            field.encoding.write(out, margin)?;
        }
        out.push(b'}');
    }
    out.push(b'}');
    Ok(())
}

impl Encoding {
    /// `None` if the column's mask needs a key and there is none.
    fn new(column: &Column, key: Option<&MaskKey>) -> Option<Self> {
        let kind = Kind::of(&column.ty);
        Some(match column.mask {
            Some(mask) => Self::Masked(Masker::new(mask, key)?),
            None if column.ty.is_array() => Self::Array {
                element: kind,
                delimiter: array::delimiter(&column.ty),
            },
            None => Self::Scalar(kind),
        })
    }

    fn write(&self, out: &mut Vec<u8>, cell: Cell<'_>) -> Result<(), Malformed> {
        match (cell, self) {
            (Cell::Null, _) => out.extend(b"null"),
            (Cell::Text(text), Self::Masked(masker)) => json::write(out, &masker.apply(text)),
            (Cell::Text(text), Self::Scalar(kind)) => kind.write(out, text)?,
            (Cell::Text(text), Self::Array { element, delimiter }) => {
                array::write(out, text, *element, *delimiter)?
            }
            (Cell::Bool(value), Self::Scalar(_)) => json::write(out, &value),
            (Cell::Integer(value), Self::Scalar(_)) => value::write_integer(out, value),
            _ => return Err(Malformed),
        }
        Ok(())
    }
}
