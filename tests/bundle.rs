//! `tallygate bundle`, on the demo gateway. `.ci/bundle` runs what it packs.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use serde_json::Value;
use tallygate_cli::bundle::{self, Options};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");
const GATEWAY: &str = env!("CARGO_BIN_EXE_gateway");

async fn pack(root: &Path, binary: &str, output: &Path) -> Result<(), String> {
    let options = Options {
        binary: Some(binary.into()),
        output: Some(output.into()),
    };
    bundle::run(root, options)
        .await
        .map_err(|error| format!("{error:#}"))
}

#[tokio::test]
async fn it_holds_the_binary_and_asks_for_the_url_as_a_secret() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/demo.mcpb");
    pack(ROOT.as_ref(), GATEWAY, &path).await.unwrap();

    let mut zip = zip::ZipArchive::new(File::open(path).unwrap()).unwrap();
    assert_eq!(zip.len(), 2);
    let manifest: Value = serde_json::from_reader(zip.by_name("manifest.json").unwrap()).unwrap();
    assert_eq!(manifest["name"], env!("CARGO_PKG_NAME"));
    assert_eq!(manifest["user_config"]["database_url"]["sensitive"], true);
    assert_eq!(manifest["user_config"]["database_url"]["required"], true);
    let mut binary = zip
        .by_name(manifest["server"]["entry_point"].as_str().unwrap())
        .unwrap();
    assert_eq!(binary.unix_mode().unwrap() & 0o777, 0o755);
    let mut bytes = Vec::new();
    binary.read_to_end(&mut bytes).unwrap();
    assert!(bytes == fs::read(GATEWAY).unwrap());
}

/// Claude Desktop on macOS unpacks it so.
#[cfg(unix)]
#[tokio::test]
async fn it_starts_though_every_file_is_unpacked_with_mode_600() {
    use std::os::unix::fs::PermissionsExt;

    let folder = tempfile::TempDir::with_prefix("it's $HOME ").unwrap();
    let (path, folder) = (folder.path().join("demo.mcpb"), folder.path());
    pack(ROOT.as_ref(), GATEWAY, &path).await.unwrap();
    zip::ZipArchive::new(File::open(path).unwrap())
        .unwrap()
        .extract(folder)
        .unwrap();
    fs::set_permissions(
        folder.join("server/gateway"),
        fs::Permissions::from_mode(0o600),
    )
    .unwrap();
    let manifest: Value =
        serde_json::from_slice(&fs::read(folder.join("manifest.json")).unwrap()).unwrap();
    let config = &manifest["server"]["mcp_config"];
    let filled = |text: &Value| {
        text.as_str()
            .unwrap()
            .replace("${__dirname}", folder.to_str().unwrap())
    };
    let mut command = std::process::Command::new(filled(&config["command"]));
    command.args(config["args"].as_array().unwrap().iter().map(filled));
    let output = command.arg("tools").current_dir(folder).output().unwrap();
    assert!(
        String::from_utf8_lossy(&output.stdout).contains("get_metrics"),
        "{output:?}"
    );
}

#[tokio::test]
async fn a_binary_that_is_not_the_projects_replaces_no_bundle() {
    let project = tempfile::tempdir().unwrap();
    let root = project.path();
    for folder in ["queries", ".sqlx", "src"] {
        fs::create_dir(root.join(folder)).unwrap();
        for file in fs::read_dir(Path::new(ROOT).join(folder)).unwrap() {
            let file = file.unwrap();
            fs::copy(file.path(), root.join(folder).join(file.file_name())).unwrap();
        }
    }
    fs::write(
        root.join("Cargo.toml"),
        "[package]\nname = 'copy'\n[workspace]",
    )
    .unwrap();
    let path = root.join("old.mcpb");
    fs::write(&path, "old").unwrap();
    let refuses = async |binary, output: &Path, expected| {
        let error = pack(root, binary, output).await.unwrap_err();
        assert!(error.contains(expected), "{error}");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    };

    refuses("missing", &path, "cannot read").await;
    refuses("Cargo.toml", &path, "does not have").await;
    refuses(GATEWAY, &root.join("Cargo.toml"), "must end in .mcpb").await;

    let query = root.join("queries/get_metrics.sql");
    let text = fs::read_to_string(&query).unwrap();
    fs::write(&query, format!("-- Reworded.\n{text}")).unwrap();
    refuses(GATEWAY, &path, "does not have `get_metrics` as it is now").await;

    fs::remove_file(query).unwrap();
    refuses(GATEWAY, &path, "has tools that queries/ does not").await;
}
