//! The gateway's folders form no cycle.

use std::fs;
use std::path::Path;

/// Each may use only itself and those before it.
const FOLDERS: [&str; 5] = ["db", "result", "call", "serve", "commands"];

fn check(path: &Path, allowed: &[&str]) {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.for_each(|entry| check(&entry.unwrap().path(), allowed));
    }
    for rest in fs::read_to_string(path).unwrap().split("crate::").skip(1) {
        let is_allowed = allowed.iter().any(|folder| rest.starts_with(folder));
        assert!(is_allowed, "{path:?} uses `crate::{rest:.20}`");
    }
}

#[test]
fn each_folder_uses_only_those_before_it() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    for (place, folder) in FOLDERS.iter().enumerate() {
        check(&source.join(folder), &FOLDERS[..=place]);
    }
}
