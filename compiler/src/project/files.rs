//! Finds a project's files, reads them, and names a tool after each.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use crate::diagnostic::{Code, Diagnostics, Refusal};
use crate::input::header::{NAME_RULE, is_portable_name};
use crate::source::{Source, Span};

pub(super) fn about(path: &str, code: Code, message: String, help: &str) -> Diagnostics {
    Refusal::new(code, Span::default(), message)
        .help(help)
        .in_file(&Source::new(path, ""))
        .into()
}

pub(super) fn read(root: &Path, path: &str, code: Code, help: &str) -> Result<Source, Diagnostics> {
    let text = fs::read_to_string(root.join(path));
    text.map(|text| Source::new(path, &text))
        .map_err(|error| about(path, code, format!("cannot read {path}: {error}"), help))
}

/// Finds the `.sql` files, those in subfolders too, so that none is passed over in silence.
pub(super) fn list(root: &Path, folder: &str, paths: &mut Vec<String>) -> Result<(), Diagnostics> {
    let unreadable = |error| {
        about(
            folder,
            Code::File,
            format!("cannot list {folder}: {error}"),
            "check the folder's permissions",
        )
    };
    for entry in fs::read_dir(root.join(folder)).map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{folder}/{name}");
        // Editors keep their own copies under names that begin with a dot.
        if name.starts_with('.') {
            continue;
        }
        if entry.file_type().map_err(unreadable)?.is_dir() {
            list(root, &path, paths)?;
        } else if name.to_ascii_lowercase().ends_with(".sql") {
            paths.push(path);
        }
    }
    Ok(())
}

pub(super) fn named(
    source: Source,
    taken: &mut HashSet<String>,
) -> Result<(String, Source), Diagnostics> {
    let name = Path::new(&source.path)
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let (message, help) = if source.path.matches('/').count() > 1 {
        (
            "a file in a subfolder is no tool".to_owned(),
            "move it into queries/ itself, or out of it",
        )
    } else if !is_portable_name(&name) {
        (format!("`{name}` cannot name a tool"), NAME_RULE)
    } else if !taken.insert(name.to_ascii_lowercase()) {
        (
            format!("another file is also named `{name}`, but for letter case"),
            "rename one of them",
        )
    } else {
        return Ok((name, source));
    };
    Err(Refusal::new(Code::File, Span::default(), message)
        .help(help)
        .in_file(&source)
        .into())
}
