//! A digest of each accepted case's statement, in a `.snap` file beside the file of cases.
//!
//! A case's outcome shows that its statement is right. Its digest shows which statements a change to
//! the compiler touches. The statements themselves come to megabytes, so each run leaves them under
//! `target/tmp/disclosure`, named by their digests, and a mismatch names the two files to compare.
//! With `UPDATE_SNAPSHOTS=1`, each case that passes writes its own line.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs};

use anyhow::{Result, ensure};
use sha2::{Digest, Sha256};

use crate::case::Case;

const UPDATE: &str = "UPDATE_SNAPSHOTS";
const STATEMENTS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/disclosure");

pub struct Snapshots {
    path: PathBuf,
    /// In the order of the cases, which is the order in which they are written.
    titles: Vec<String>,
    /// By title. A case that is refused has none.
    digests: Mutex<HashMap<String, Option<String>>>,
}

impl Snapshots {
    pub fn read(path: &Path, cases: &[Case]) -> Self {
        let text = fs::read_to_string(path).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once(' '));
        let digests = lines.map(|(digest, title)| (title.to_owned(), Some(digest.to_owned())));
        Self {
            path: path.to_owned(),
            titles: cases.iter().map(|case| case.title.clone()).collect(),
            digests: Mutex::new(digests.collect()),
        }
    }

    pub fn compare(&self, title: &str, statements: &[String]) -> Result<()> {
        let got = save(statements)?;
        let mut digests = self.digests.lock().unwrap();
        if env::var_os(UPDATE).is_some_and(|value| value == "1") {
            digests.insert(title.to_owned(), got);
            let line = |title| Some(format!("{} {title}\n", digests.get(title)?.as_ref()?));
            let text: String = self.titles.iter().filter_map(line).collect();
            return Ok(fs::write(&self.path, text)?);
        }
        let kept = digests.get(title).cloned().flatten();
        let place = |digest: Option<String>| digest.as_deref().map_or("none".to_owned(), file);
        ensure!(
            got == kept,
            "The outcome is as expected, but the SQL is not the one in {}.\n\
             before: {} (a run before the change leaves it there)\n\
             now:    {}\n\
             If that is intended, run the tests again with {UPDATE}=1.",
            self.path.display(),
            place(kept),
            place(got),
        );
        Ok(())
    }
}

/// Writes a case's statements to their file, and returns their digest.
fn save(statements: &[String]) -> Result<Option<String>> {
    if statements.is_empty() {
        return Ok(None);
    }
    let text = statements.join(";\n\n") + ";\n";
    let digest = Sha256::digest(&text);
    let digest: String = digest[..6].iter().map(|b| format!("{b:02x}")).collect();
    fs::create_dir_all(STATEMENTS)?;
    fs::write(file(&digest), text)?;
    Ok(Some(digest))
}

fn file(digest: &str) -> String {
    format!("{STATEMENTS}/{digest}.sql")
}
