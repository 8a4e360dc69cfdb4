//! What leaves a real PostgreSQL, case by case. [`case`] describes the format of the `.sql` files.
//!
//! Each case is a test of its own, named by its file and its title:
//!
//! ```sh
//! cargo test --test disclosure -- rules/totals          # one file
//! cargo test --test disclosure -- 'A small group'       # one case
//! UPDATE_SNAPSHOTS=1 cargo test --test disclosure       # after a change to the guards' SQL
//! ```

mod answer;
mod case;
mod check;
mod expressions;
mod psql;
mod sizes;
mod snapshot;
mod threshold;
mod tpch;
mod world;

use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Trial};

use snapshot::Snapshots;
use world::World;

/// Each has a `schema.sql`, a `policy.toml`, and files of cases.
const FOLDERS: [&str; 6] = [
    "rules",
    "forms",
    "modes",
    "analytics/shop",
    "analytics/saas",
    "analytics/clinic",
];

fn main() -> ExitCode {
    let mut tests: Vec<_> = FOLDERS.into_iter().flat_map(folder).collect();
    tests.extend(tpch::tests());
    tests.extend(threshold::tests());
    tests.extend(sizes::tests());
    tests.push(expressions::test());
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn folder(name: &str) -> Vec<Trial> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/disclosure")
        .join(name);
    let read = |path: &Path| fs::read_to_string(path).unwrap();
    let schema = folder.join("schema.sql");
    let mut files: Vec<_> = fs::read_dir(&folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "sql") && *path != schema)
        .collect();
    files.sort();
    let world = World::new(&read(&folder.join("policy.toml")), move || read(&schema));
    let file = |path: &Path| {
        let group = format!("{name}/{}", path.file_stem().unwrap().display());
        tests(
            &group,
            &world,
            &read(path),
            Some(&path.with_extension("snap")),
        )
    };
    files.iter().flat_map(|path| file(path)).collect()
}

/// One test for each case in `text`. Cases that a program writes by the hundred have no snapshots.
fn tests(group: &str, world: &Arc<World>, text: &str, snapshots: Option<&Path>) -> Vec<Trial> {
    let cases = case::parse(text);
    let snapshots = snapshots.map(|path| Arc::new(Snapshots::read(path, &cases)));
    let test = |case: case::Case| {
        let (world, snapshots) = (world.clone(), snapshots.clone());
        Trial::test(format!("{group}: {}", case.title), move || {
            let statements = check::case(&world, &case)?;
            match snapshots {
                Some(snapshots) => Ok(snapshots.compare(&case.title, &statements)?),
                None => Ok(()),
            }
        })
    };
    cases.into_iter().map(test).collect()
}
