//! The whole of a project's `build.rs`.

use std::env;
use std::path::PathBuf;

use super::Project;

/// Fails the build with the compiler's own diagnostics, before rustc can add any of its own.
pub fn build() {
    for folder in [Project::FOLDER, Project::CACHE] {
        println!("cargo::rerun-if-changed={folder}");
    }
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE");
    println!("cargo::rerun-if-env-changed=SQLX_OFFLINE_DIR");
    // Any DATABASE_URL would send sqlx online. Only `cargo sqlx prepare`, which sets both of these,
    // may do that: it writes the cache anew, and would pass on nothing if it were kept offline.
    let refreshing = env::var("SQLX_OFFLINE").is_ok_and(|value| value == "false")
        && env::var_os("SQLX_OFFLINE_DIR").is_some();
    if !refreshing {
        println!("cargo::rustc-env=SQLX_OFFLINE=true");
    }
    let root = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo runs build scripts"));
    let compile = if refreshing {
        Project::compile_uncached
    } else {
        Project::compile
    };
    if let Err(diagnostics) = Project::read(&root).and_then(|project| compile(&project)) {
        eprintln!("{diagnostics}");
        std::process::exit(1);
    }
}
