//! The compiler's folders form no cycle, and those that decide build no SQL.

use std::fs;
use std::path::Path;

/// Each may use only itself and those before it.
const MODULES: [&str; 11] = [
    "source",
    "diagnostic",
    "syntax",
    "input",
    "plan",
    "resolve",
    "analyze",
    "rules",
    "enforce",
    "postgres",
    "project",
];

/// The path and the text of each file of a module.
fn files(module: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("src")
        .join(module);
    let mut waiting = vec![if root.is_dir() {
        root
    } else {
        root.with_extension("rs")
    }];
    let mut found = Vec::new();
    while let Some(path) = waiting.pop() {
        if path.is_dir() {
            waiting.extend(
                fs::read_dir(path)
                    .unwrap()
                    .map(|entry| entry.unwrap().path()),
            );
        } else {
            found.push((
                path.display().to_string(),
                fs::read_to_string(path).unwrap(),
            ));
        }
    }
    found
}

#[test]
fn each_module_uses_only_those_before_it() {
    for (place, module) in MODULES.iter().enumerate() {
        for (path, text) in files(module) {
            for rest in text.split("crate::").skip(1) {
                let used = rest.split(|c: char| !c.is_alphanumeric()).next().unwrap();
                assert!(
                    MODULES[..=place].contains(&used),
                    "{path} uses `crate::{used}`"
                );
            }
        }
    }
}

#[test]
fn analyses_and_rules_build_no_sql() {
    for (path, text) in ["analyze", "rules"].into_iter().flat_map(files) {
        for builder in [
            "::build",
            "syntax::print",
            "syntax::parse",
            "Node::new",
            ".rel()",
            ".infix(",
            ".through(",
        ] {
            assert!(!text.contains(builder), "{path} has `{builder}`");
        }
    }
}
