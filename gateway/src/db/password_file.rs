//! libpq's password file. sqlx reads one too, but not the one that a URL's `passfile` names.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

/// The password on the first line that fits `wanted`: the host, the port, the database and the user.
pub(super) fn look_up(named: Option<&str>, wanted: [&str; 4]) -> Result<Option<String>> {
    let text = match named {
        Some(path) => {
            read(path.into()).with_context(|| format!("cannot use the password file {path:?}"))?
        }
        // As in psql, the usual one need not be there.
        None => usual().and_then(|path| read(path).ok()).unwrap_or_default(),
    };
    let lines = text.trim_start_matches('\u{feff}').lines();
    let mut entries = lines.filter(|line| !line.starts_with('#')).map(fields);
    Ok(entries.find_map(|entry| {
        let fits = |(own, wanted): (&String, &str)| own == "*" || own == wanted;
        entry
            .get(4)
            .filter(|_| entry.iter().zip(wanted).all(fits))
            .cloned()
    }))
}

fn usual() -> Option<PathBuf> {
    match cfg!(windows) {
        true => Some(PathBuf::from(env::var_os("APPDATA")?).join("postgresql/pgpass.conf")),
        false => Some(env::home_dir()?.join(".pgpass")),
    }
}

fn read(path: PathBuf) -> Result<String> {
    let text = fs::read_to_string(&path)?;
    #[cfg(unix)]
    let is_private = std::os::unix::fs::MetadataExt::mode(&path.metadata()?) & 0o077 == 0;
    #[cfg(not(unix))]
    let is_private = true;
    ensure!(is_private, "others may read it, so run `chmod 600` on it");
    Ok(text)
}

/// A backslash escapes a colon or itself.
fn fields(line: &str) -> Vec<String> {
    let (mut fields, mut field, mut letters) = (Vec::new(), String::new(), line.chars());
    while let Some(letter) = letters.next() {
        match letter {
            ':' => fields.push(std::mem::take(&mut field)),
            '\\' => field.push(letters.next().unwrap_or(letter)),
            _ => field.push(letter),
        }
    }
    fields.push(field);
    fields
}
