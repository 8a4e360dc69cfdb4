//! `gateway install`, in temporary home folders.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

const URL: &str = "postgres://me:hunter2@localhost/sales";
const NAME: &str = env!("CARGO_PKG_NAME");
const GATEWAY: &str = env!("CARGO_BIN_EXE_gateway");
const CURSOR: &str = ".cursor/mcp.json";

struct Home(TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(file)
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    /// Its output or its error, neither of which may ever hold a secret.
    fn install(&self, arguments: &[&str]) -> Result<String, String> {
        let output = Command::new(GATEWAY)
            .arg("install")
            .args(arguments)
            .env_clear()
            .envs(["HOME", "USERPROFILE"].map(|name| (name, self.path(""))))
            .env("DATABASE_URL", URL)
            .current_dir(&self.0)
            .output()
            .unwrap();
        let [out, error] =
            [output.stdout, output.stderr].map(|text| String::from_utf8(text).unwrap());
        assert!(!format!("{out}{error}").contains("hunter2"), "{out}{error}");
        if output.status.success() {
            Ok(out)
        } else {
            Err(error)
        }
    }
}

fn application(file: &str) -> String {
    let folder = match std::env::consts::OS {
        "macos" => "Library/Application Support",
        "windows" => "AppData/Roaming",
        _ => ".config",
    };
    format!("{folder}/{file}")
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn env_of(text: &str) -> Value {
    serde_json::from_str::<Value>(text).unwrap()["mcpServers"][NAME]["env"].take()
}

fn neighbours(path: &Path) -> usize {
    fs::read_dir(path.parent().unwrap()).unwrap().count() - 1
}

#[test]
fn each_client_gets_its_own_shape() {
    let home = Home::new();
    let plain = json!({"command": GATEWAY, "env": {"DATABASE_URL": URL}});
    let mut typed = plain.clone();
    typed["type"] = "stdio".into();
    let desktop = application("Claude/claude_desktop_config.json");
    for (client, file, key, entry) in [
        ("claude-desktop", &*desktop, "mcpServers", &plain),
        ("claude-code", ".claude.json", "mcpServers", &typed),
        ("cursor", CURSOR, "mcpServers", &typed),
        (
            "vscode",
            &application("Code/User/mcp.json"),
            "servers",
            &typed,
        ),
    ] {
        home.install(&[client]).unwrap();
        let config: Value = serde_json::from_str(&read(&home.path(file))).unwrap();
        assert_eq!(config, json!({key: {NAME: entry}}), "{client}");
    }
}

#[test]
fn the_rest_of_the_text_stays_and_is_backed_up_once() {
    let home = Home::new();
    let before = "\u{feff}{\r\n\t// mine\r\n\t\"z\": [1.10, 1e400, 123456789012345678901234567890, \"\\u00e9\"],\r\n\t\"servers\": {\r\n\t\t\"other\": {\"command\": \"x\"},";
    let after = "\r\n\t},\r\n\t\"a\": null\r\n}\r\n";
    let old = format!("{before}{after}");
    let path = home.write(&application("Code/User/mcp.json"), &old);
    home.install(&["vscode"]).unwrap();
    let new = read(&path);
    assert!(
        new.starts_with(before) && new.ends_with(after) && new.contains(URL),
        "{new}"
    );

    home.install(&["vscode"]).unwrap();
    assert_eq!((read(&path), neighbours(&path)), (new.clone(), 1));
    home.install(&["vscode", "--rate-limit", "5"]).unwrap();
    assert_eq!(read(&path.with_added_extension("1.bak")), old);
    assert_eq!(read(&path.with_added_extension("2.bak")), new);
}

#[test]
fn settings_are_copied_with_absolute_paths_and_outlast_a_reinstall() {
    let home = Home::new();
    let path = home.write(CURSOR, "");
    home.write(
        ".env",
        "TALLYGATE_AUDIT_LOG=audit.jsonl\nEXPOSED_TABLES=compounds",
    );
    home.write("ca.pem", "-----BEGIN CERTIFICATE-----");
    let url = format!("{URL}?sslrootcert=ca.pem");
    home.install(&[
        "cursor",
        "--database-url",
        &url,
        "--mask-key",
        "hunter2hunter2hunter2\"\\",
        "--env-file",
        ".env",
    ])
    .unwrap();
    let mut env = env_of(&read(&path));
    let ca = home
        .path("ca.pem")
        .display()
        .to_string()
        .replace(' ', "%20");
    let expected = json!({
        "DATABASE_URL": format!("{URL}?sslrootcert={ca}"),
        "TALLYGATE_AUDIT_LOG": home.path("audit.jsonl"),
        "TALLYGATE_MASK_KEY": "hunter2hunter2hunter2\"\\",
        "EXPOSED_TABLES": "compounds",
    });
    assert_eq!(env, expected);

    home.write(".env", "");
    home.install(&["cursor"]).unwrap();
    env["DATABASE_URL"] = URL.into();
    assert_eq!(env_of(&read(&path)), env);
}

#[test]
fn a_config_that_is_not_understood_is_untouched() {
    let foreign = json!({"mcpServers": {NAME: {"command": "docker", "args": ["run"]}}}).to_string();
    for (contents, expected) in [
        (&b"{\"a\": hunter2}"[..], "line 1, column 7"),
        (b"{\"a\": 1", "not valid JSON"),
        (b"{\"a\": 1,}", "not valid JSON"),
        (b"{} {}", "not valid JSON"),
        (b"// mine\n{}", "not valid JSON"),
        (b"[]", "not a JSON object"),
        (b"{\"mcpServers\": []}", "not an object"),
        (b"{\"mcpServers\": {}, \"mcpServers\": {}}", "twice"),
        (b"\xff\xfe{\0}\0", "UTF-8"),
        (foreign.as_bytes(), "remove or rename"),
    ] {
        let home = Home::new();
        let path = home.write(CURSOR, contents);
        let error = home.install(&["cursor"]).unwrap_err();
        assert!(
            error.contains(expected) && error.contains("left as it is"),
            "{error}"
        );
        assert_eq!(fs::read(&path).unwrap(), contents);
        assert_eq!(neighbours(&path), 0);
    }
}

#[test]
fn a_bad_setting_or_print_writes_nothing_and_shows_no_secret() {
    let home = Home::new();
    for (flag, value, expected) in [
        ("--database-url", "", "is not set"),
        (
            "--database-url",
            "mysql://me:hunter2@localhost",
            "not valid",
        ),
        ("--rate-limit", "many", "whole number"),
        ("--mask-key", "${hunter2hunter2hunter2}", "variable"),
    ] {
        let error = home.install(&["cursor", flag, value]).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
    let unknown = "postgres://USER:PASSWORD@HOST/NAME";
    for (url, shown) in [
        (URL, "postgres://me:PASSWORD@localhost/sales"),
        ("postgres://localhost/x?password=hunter2", unknown),
        ("postgres://me:a@b#hunter2@localhost/x", unknown),
    ] {
        let arguments = [
            "cursor",
            "--print",
            "--mask-key=hunter2hunter2hunter2",
            "--database-url",
            url,
        ];
        let env = env_of(&home.install(&arguments).unwrap());
        assert_eq!(
            env,
            json!({"DATABASE_URL": shown, "TALLYGATE_MASK_KEY": "KEY"})
        );
    }
    assert_eq!(fs::read_dir(&home.0).unwrap().count(), 0);
}

#[cfg(unix)]
#[test]
fn links_stay_links_and_only_the_owner_can_read() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let home = Home::new();
    let (link, target) = (home.path(".claude.json"), home.path("dotfiles/claude.json"));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let set_mode = |mode| fs::set_permissions(&target, fs::Permissions::from_mode(mode)).unwrap();
    symlink("dotfiles/claude.json", &link).unwrap();
    home.install(&["claude-code"]).unwrap();
    assert_eq!(mode(&target), 0o600);

    set_mode(0o444);
    assert!(
        home.install(&["claude-code"])
            .unwrap_err()
            .contains("read-only")
    );
    set_mode(0o644);
    home.install(&["claude-code", "--rate-limit=5"]).unwrap();
    assert!(link.is_symlink());
    assert_eq!(env_of(&read(&target))["TALLYGATE_RATE_LIMIT"], "5");
    assert_eq!((mode(&target), neighbours(&target)), (0o600, 0));
    assert_eq!(mode(&link.with_added_extension("1.bak")), 0o600);
}
