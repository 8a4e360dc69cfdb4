//! A result as text for a person or a spreadsheet.

use std::borrow::Cow;
use std::collections::HashMap;
use std::io::{self, Write};

use serde::Deserialize;
use serde_json::value::RawValue;
use tabwriter::TabWriter;
use tallygate_spec::{Accuracy, Column, Kind, Tool};

use super::Encoded;
use crate::result::json::printable;

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Table,
    Json,
    Csv,
}

/// Stands for the keys of `small_groups_combined` in a table.
const COMBINED: &str = "(small groups combined)";

type Row<'a> = HashMap<String, &'a RawValue>;
type Line<'a> = Vec<Cow<'a, str>>;

/// Writes a result, and returns what the format has no place for: the note, and for CSV also the
/// combined small groups, which a program would take for one more group.
pub fn render(
    out: &mut dyn Write,
    tool: &Tool,
    result: &Encoded,
    format: Format,
) -> io::Result<Option<String>> {
    #[derive(Deserialize)]
    struct Parts<'a> {
        #[serde(borrow)]
        rows: Vec<Row<'a>>,
        small_groups_combined: Option<Row<'a>>,
        note: Option<String>,
    }

    if format == Format::Json {
        return writeln!(out, "{}", printable(&result.json)).map(|()| None);
    }
    let Parts {
        rows,
        small_groups_combined: combined,
        mut note,
    } = serde_json::from_str(&result.json)?;
    if format == Format::Table {
        let header = tool.columns.iter().map(|column| Cow::from(&column.name));
        let mut lines = vec![header.collect()];
        for row in &rows {
            lines.push(table_line(tool, row)?);
        }
        if let Some(row) = &combined {
            lines.push(combined_line(tool, row)?);
        }
        table(out, &lines)?;
    } else {
        csv(out, tool, &rows)?;
        if let (Some(note), Some(row)) = (&mut note, &combined) {
            *note += &combined_sentence(tool, row)?;
        }
    }
    Ok(note.map(|note| printable(&note).into_owned()))
}

/// Writes lines of cells in aligned columns.
pub(crate) fn table(out: &mut dyn Write, lines: &[Line<'_>]) -> io::Result<()> {
    let mut out = TabWriter::new(out);
    for line in lines {
        let cells: Vec<_> = line.iter().map(|cell| printable(cell)).collect();
        writeln!(out, "{}", cells.join("\t"))?;
    }
    out.flush()
}

/// A column that the row lacks is left empty.
fn table_line<'a>(tool: &Tool, row: &Row<'a>) -> io::Result<Line<'a>> {
    let cell = |column: &Column| match row.get(&column.name) {
        Some(value) => in_words(column, value),
        None => Ok("".into()),
    };
    tool.columns.iter().map(cell).collect()
}

fn combined_line<'a>(tool: &Tool, row: &Row<'a>) -> io::Result<Line<'a>> {
    let mut line = table_line(tool, row)?;
    match tool.columns.iter().position(|column| !column.combined) {
        Some(key) => line[key] = COMBINED.into(),
        None => line.push(COMBINED.into()),
    }
    Ok(line)
}

fn combined_sentence(tool: &Tool, row: &Row<'_>) -> io::Result<String> {
    let cells = tool.columns.iter().zip(table_line(tool, row)?);
    let figures: Vec<_> = cells
        .filter(|(column, _)| column.combined)
        .map(|(column, cell)| format!("{} = {cell}", column.name))
        .collect();
    Ok(format!(
        " The CSV leaves out `small_groups_combined`, which has {}.",
        figures.join(", ")
    ))
}

/// `214`, `61400 ± 1900`, `about 1.04` or `NULL`.
fn in_words<'a>(column: &Column, value: &'a RawValue) -> io::Result<Cow<'a, str>> {
    let shown = |value| plain(value, "NULL");
    Ok(match approximate(column, value)? {
        None => shown(value),
        Some(Approximate { about, margin }) => match margin {
            Some(margin) => format!("{} ± {}", shown(about), shown(margin)).into(),
            None => format!("about {}", shown(about)).into(),
        },
    })
}

/// An approximate column `pay` becomes `pay.about`, and `pay.margin` if it has one. So each field
/// is a plain value, and a program that expects an exact `pay` does not find one.
fn csv(out: &mut dyn Write, tool: &Tool, rows: &[Row<'_>]) -> io::Result<()> {
    let mut out = csv::Writer::from_writer(out);
    for column in &tool.columns {
        for suffix in csv_suffixes(column) {
            out.write_field(csv_field(column, &format!("{}{suffix}", column.name)))?;
        }
    }
    out.write_record(None::<&str>)?;
    for row in rows {
        for column in &tool.columns {
            let value = row[&column.name];
            let parts = match approximate(column, value)? {
                Some(Approximate { about, margin }) => [Some(about), margin],
                None => [Some(value), None],
            };
            for part in &parts[..csv_suffixes(column).len()] {
                let text = part.map_or("".into(), |part| plain(part, ""));
                out.write_field(csv_field(column, &text))?;
            }
        }
        out.write_record(None::<&str>)?;
    }
    out.flush()
}

fn csv_suffixes(column: &Column) -> &'static [&'static str] {
    match column.accuracy {
        Accuracy::Exact => &[""],
        Accuracy::Margin => &[".about", ".margin"],
        Accuracy::Derived => &[".about"],
    }
}

/// Text that neither a terminal nor a spreadsheet acts on.
fn csv_field(column: &Column, cell: &str) -> String {
    // Line breaks and tabs are data that quoting carries. Other controls would reach a terminal.
    let text: String = cell
        .split_inclusive(['\n', '\r', '\t'])
        .flat_map(|piece| {
            let (text, end) = piece.split_at(piece.trim_end_matches(['\n', '\r', '\t']).len());
            [printable(text), end.into()]
        })
        .collect();
    let is_number = ![Kind::Text, Kind::Masked, Kind::Hashed].contains(&column.kind())
        && text.parse::<f64>().is_ok();
    let is_formula = text.trim_start().starts_with(['=', '+', '-', '@']) && !is_number;
    if is_formula { format!("'{text}") } else { text }
}

#[derive(Deserialize)]
struct Approximate<'a> {
    #[serde(borrow)]
    about: &'a RawValue,
    margin: Option<&'a RawValue>,
}

/// The parts of a value, unless it is exact or null.
fn approximate<'a>(column: &Column, value: &'a RawValue) -> io::Result<Option<Approximate<'a>>> {
    match column.accuracy {
        Accuracy::Exact => Ok(None),
        Accuracy::Margin | Accuracy::Derived => Ok(serde_json::from_str(value.get())?),
    }
}

/// A string without its quotes, and any other value as its JSON.
fn plain<'a>(value: &'a RawValue, null: &'a str) -> Cow<'a, str> {
    match value.get() {
        "null" => null.into(),
        json => serde_json::from_str(json).map_or(json.into(), Cow::Owned),
    }
}
