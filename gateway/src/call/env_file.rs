//! A file of settings, which is `.env` unless `--env-file` names another.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::Path;
use std::{env, fs, io};

use anyhow::{Context, Result, bail, ensure};

pub(crate) struct EnvFile {
    name: String,
    text: String,
    is_utf8: bool,
}

/// A line with `NAME=VALUE`, as it is written.
struct Line<'a> {
    number: usize,
    name: &'a str,
    value: &'a str,
}

impl EnvFile {
    pub(crate) fn read(path: &Path) -> io::Result<Self> {
        let bytes = fs::read(path)?;
        // Without its NULs, the names in a UTF-16 file can still be seen.
        let text = String::from_utf8_lossy(&bytes).replace('\0', "");
        let text = text.trim_start_matches(['\u{feff}', '\u{fffd}']);
        Ok(Self {
            name: path.display().to_string(),
            // dotenvy ends a line only at a line feed, and fails on a space at the end of the file.
            text: text.replace("\r\n", "\n").replace('\r', "\n") + "\n",
            is_utf8: str::from_utf8(&bytes).is_ok(),
        })
    }

    /// The current folder's `.env`. A folder of that name is usually a Python environment.
    pub(crate) fn usual() -> io::Result<Option<Self>> {
        match Self::read(".env".as_ref()) {
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::IsADirectory) => {
                Ok(None)
            }
            file => file.map(Some),
        }
    }

    /// The names to which it gives a value, in capitals. The rest of the file may be anything.
    pub(crate) fn names(&self) -> impl Iterator<Item = String> {
        let is_empty =
            |line: &Line| ["", "''", "\"\""].contains(&line.value) || line.value.starts_with('#');
        (self.lines().filter(move |line| !is_empty(line)))
            .map(|line| line.name.to_ascii_uppercase())
    }

    /// Adds its variables beneath the environment, and gives those that the gateway reads, with their
    /// names in capitals. Call it before any thread starts.
    pub(crate) fn load(&self, is_ours: impl Fn(&str) -> bool) -> Result<Vec<(String, String)>> {
        let file = &self.name;
        ensure!(self.is_utf8, "cannot read {file}, which must be UTF-8 text");
        let (mut seen, mut as_written) = (BTreeSet::new(), BTreeSet::new());
        for Line {
            number,
            name,
            value,
        } in self.lines()
        {
            let (written, name) = (name, name.to_ascii_uppercase());
            let is_known = |own: &str| as_written.contains(own) || env::var_os(own).is_some();
            // `PGADMIN_EMAIL` and the like are other programs'.
            if is_ours(&name) || name.starts_with("PG") && !name.contains('_') {
                ensure!(
                    !seen.contains(&name),
                    "{file} sets {name} a second time, on line {number}; keep one of the two"
                );
                ensure!(
                    variables_in(value).all(is_known),
                    "{name}, on line {number} of {file}, has a `$` that names no variable, so a part of its value would be lost; put the value in single quotes, or write a variable as ${{NAME}}"
                );
            }
            seen.insert(name);
            as_written.insert(written);
        }
        let variables: Vec<_> = match dotenvy::from_read_iter(self.text.as_bytes()).collect() {
            // dotenvy's own message quotes the line, which may hold a password.
            Err(dotenvy::Error::LineParse(..)) => {
                bail!(
                    "{file} has a line that is not NAME=VALUE; put a value with spaces or symbols in single quotes"
                )
            }
            variables => variables?,
        };
        dotenvy::from_read(self.text.as_bytes()).with_context(|| format!("cannot read {file}"))?;
        let in_capitals = (variables.into_iter())
            .map(|(name, value): (String, _)| (name.to_ascii_uppercase(), value));
        Ok(in_capitals.filter(|(name, _)| is_ours(name)).collect())
    }

    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        (1..).zip(self.text.lines()).filter_map(|(number, line)| {
            let (before, value) = line.split_once('=')?;
            let name = before.split_whitespace().next_back()?;
            let is_comment = before.trim_start().starts_with('#');
            (!is_comment).then_some(Line {
                number,
                name,
                value: value.trim(),
            })
        })
    }
}

/// The names after each `$` that dotenvy would replace. It is empty for a `$` that begins none.
fn variables_in(value: &str) -> impl Iterator<Item = &str> {
    let (mut names, mut quote, mut letters) = (Vec::new(), None, value.char_indices());
    while let Some((at, letter)) = letters.next() {
        let rest = &value[at + letter.len_utf8()..];
        match (quote, letter) {
            (None, '\'' | '"') => quote = Some(letter),
            (Some(open), _) if open == letter => quote = None,
            (Some('\''), _) => {}
            (None, ' ' | '\t') => break,
            (_, '\\') => _ = letters.next(),
            (_, '$') => names.extend(match rest.strip_prefix('{') {
                Some(braced) => braced.split('}').next(),
                None => rest.split(|letter: char| !letter.is_alphanumeric()).next(),
            }),
            _ => {}
        }
    }
    names.into_iter()
}
