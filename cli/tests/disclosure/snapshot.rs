//! The statement of each accepted case, in a `.snap` file beside the file of cases.
//!
//! A case's outcome shows that its statement is right. The snapshot shows a reviewer which
//! statements a change to the compiler touches: read it with `git diff --word-diff`. Each statement
//! is one line. With `UPDATE_SNAPSHOTS=1`, each case that passes writes its own.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use crate::case::Case;

const UPDATE: &str = "UPDATE_SNAPSHOTS";

pub struct Snapshots {
    path: PathBuf,
    /// In the order of the cases, which is the order in which they are written.
    titles: Vec<String>,
    by_title: Mutex<HashMap<String, String>>,
}

impl Snapshots {
    pub fn read(path: &Path, cases: &[Case]) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let entries = text
            .split("--# ")
            .filter_map(|entry| entry.split_once('\n'));
        let entries = entries.map(|(title, lines)| (title.to_owned(), lines.to_owned()));
        Self {
            path: path.to_owned(),
            titles: cases.iter().map(|case| case.title.clone()).collect(),
            by_title: Mutex::new(entries.collect()),
        }
    }

    pub fn compare(&self, title: &str, statements: &[String]) -> Result<(), String> {
        let mut lines: Vec<_> = statements.iter().map(|sql| one_line(sql)).collect();
        lines.dedup();
        let got = lines.concat();
        let mut by_title = self.by_title.lock().unwrap();
        if env::var_os(UPDATE).is_some_and(|value| value == "1") {
            by_title.insert(title.to_owned(), got);
            return self.write(&by_title);
        }
        let kept = by_title.get(title).map_or("", String::as_str);
        if got == kept {
            return Ok(());
        }
        Err(format!(
            "The outcome is as expected, but the SQL differs from {}.\n\
             If that is intended, run the tests again with {UPDATE}=1.\n\nkept: {kept}\ngot:  {got}",
            self.path.display()
        ))
    }

    fn write(&self, by_title: &HashMap<String, String>) -> Result<(), String> {
        let entry = |title: &String| {
            let lines = by_title.get(title).filter(|lines| !lines.is_empty())?;
            Some(format!("--# {title}\n{lines}"))
        };
        let text: String = self.titles.iter().filter_map(entry).collect();
        fs::write(&self.path, text).map_err(|error| error.to_string())
    }
}

fn one_line(sql: &str) -> String {
    let lines: Vec<_> = sql.lines().map(str::trim).collect();
    lines.join(" ") + "\n"
}
