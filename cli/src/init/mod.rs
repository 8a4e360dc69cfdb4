//! `tallygate init`: writes a new project.

mod files;
mod ownership;
mod policy;
mod source;

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use tallygate_compiler::Project;

use self::files::FILES;
use self::source::Source;
use crate::prepare;
use crate::target::Target;
use crate::terminal::{output, progress};

const MANIFEST: &str = include_str!("../../template/Cargo.toml.in");

/// Without these the project is not a gateway. Any other file that is already there is kept.
const ESSENTIAL: [&str; 3] = ["Cargo.toml", "build.rs", "src/main.rs"];

pub async fn run(dir: &Path, checkout: Option<&Path>, database_url: Option<&str>) -> Result<()> {
    let source = checkout.map_or_else(Source::of_this_command, Source::checkout)?;
    for path in ESSENTIAL.map(|path| dir.join(path)) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} already exists; choose a folder that holds no Rust project",
            path.display()
        );
    }

    let manifest = manifest(&package_name(dir)?, &source)?;
    let lock = source.lock();
    // Before any file is written, so that a wrong URL leaves nothing in the way of another try.
    let policy = match database_url {
        Some(_) => {
            let mut target = Target::open(dir, database_url).await?;
            Some(policy::suggest(&mut target.connection).await?)
        }
        None => None,
    };
    let generated = [
        ("Cargo.toml", Some(&*manifest)),
        ("Cargo.lock", lock.as_deref()),
    ];
    let generated = generated
        .into_iter()
        .filter_map(|(path, text)| Some((path, text?)));
    for (path, text) in FILES.iter().copied().chain(generated) {
        let text = policy
            .as_deref()
            .filter(|_| path == Project::POLICY_PATH)
            .unwrap_or(text);
        let path = dir.join(path);
        if path.symlink_metadata().is_ok() {
            progress("Keeping", &path.display().to_string());
            continue;
        }
        fs::create_dir_all(path.parent().unwrap_or(dir))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }

    progress("Created", &dir.display().to_string());
    let choose = format!(
        "choose one of these for each private table:\n       {}",
        policy::CHOICES.join("\n       ")
    );
    if database_url.is_some() {
        prepare::run(dir, database_url, false).await?;
        output(&format!(
            "Next, in that folder:
  1. uncomment the tables that queries may read, in queries/policy.toml
  2. {choose}
  3. write queries/NAME.sql
  4. run `tallygate prepare --database-url URL`, then `cargo build --release`",
        ));
        return Ok(());
    }
    output(&format!(
        "Next, in that folder:
  1. put your tables in schema.sql, and some sample rows in seed.sql
  2. list the tables in queries/policy.toml
  3. {choose}
  4. write queries/NAME.sql
  5. run `tallygate prepare`, then `tallygate demo`",
    ));
    Ok(())
}

/// The folder's name as cargo allows it. The suffix keeps it apart from every dependency's.
fn package_name(dir: &Path) -> Result<String> {
    let dir = std::path::absolute(dir).context("the folder's name is empty")?;
    let name = dir
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_ascii_lowercase();
    let words = name
        .trim_start_matches(|c: char| !c.is_ascii_alphabetic())
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty() && *word != "gateway");
    Ok(words.chain(["gateway"]).collect::<Vec<_>>().join("-"))
}

fn manifest(name: &str, source: &Source) -> Result<String> {
    Ok(MANIFEST
        .replace("{name}", name)
        .replace("{gateway}", &source.dependency("gateway")?)
        .replace("{compiler}", &source.dependency("compiler")?)
        + &source.patches()?)
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_folder_gives_a_valid_package_name() {
        for (folder, expected) in [
            ("a/Sales Reports", "sales-reports-gateway"),
            ("2026.q1", "q1-gateway"),
            ("shop-gateway", "shop-gateway"),
            ("tallygate", "tallygate-gateway"),
            ("مبيعات", "gateway"),
        ] {
            assert_eq!(super::package_name(folder.as_ref()).unwrap(), expected);
        }
    }
}
