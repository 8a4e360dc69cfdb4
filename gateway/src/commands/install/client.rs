//! Where each MCP client keeps its user's servers, and in what shape.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Client {
    ClaudeDesktop,
    ClaudeCode,
    Cursor,
    Vscode,
}

impl Client {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::ClaudeDesktop => "Claude Desktop",
            Self::ClaudeCode => "Claude Code",
            Self::Cursor => "Cursor",
            Self::Vscode => "VS Code",
        }
    }

    pub(super) fn servers_key(self) -> &'static str {
        match self {
            Self::Vscode => "servers",
            _ => "mcpServers",
        }
    }

    pub(super) fn names_transport(self) -> bool {
        self != Self::ClaudeDesktop
    }

    pub(super) fn allows_comments(self) -> bool {
        self == Self::Vscode
    }

    pub(super) fn config(self) -> Result<PathBuf> {
        let home = env::home_dir()
            .filter(|home| home.is_absolute())
            .context("cannot tell which is your home folder; set HOME")?;
        self.config_on(env::consts::OS, &home, |name| {
            env::var_os(name)
                .map(PathBuf::from)
                .filter(|folder| folder.is_absolute())
        })
    }

    fn config_on(
        self,
        os: &str,
        home: &Path,
        variable: impl Fn(&str) -> Option<PathBuf>,
    ) -> Result<PathBuf> {
        let folder = |name, default| variable(name).unwrap_or_else(|| home.join(default));
        let applications = match os {
            "macos" => home.join("Library/Application Support"),
            "windows" => folder("APPDATA", "AppData/Roaming"),
            _ => folder("XDG_CONFIG_HOME", ".config"),
        };
        Ok(match self {
            Self::ClaudeDesktop => {
                let packaged = match os {
                    "windows" => packaged_claude(&folder("LOCALAPPDATA", "AppData/Local"))?,
                    _ => None,
                };
                packaged.unwrap_or_else(|| applications.join(CLAUDE_DESKTOP))
            }
            Self::ClaudeCode => folder("CLAUDE_CONFIG_DIR", "").join(".claude.json"),
            Self::Cursor => home.join(".cursor/mcp.json"),
            Self::Vscode => applications.join("Code/User/mcp.json"),
        })
    }
}

const CLAUDE_DESKTOP: &str = "Claude/claude_desktop_config.json";

/// An MSIX package has a private copy of `APPDATA`, and a file there hides the ordinary one.
fn packaged_claude(local: &Path) -> Result<Option<PathBuf>> {
    let packages = fs::read_dir(local.join("Packages")).into_iter().flatten();
    let mut configs: Vec<_> = packages
        .flatten()
        .filter(|package| package.file_name().to_string_lossy().starts_with("Claude_"))
        .map(|package| package.path().join("LocalCache/Roaming"))
        .map(|roaming| roaming.join(CLAUDE_DESKTOP))
        .filter(|config| config.exists())
        .collect();
    ensure!(
        configs.len() < 2,
        "Claude Desktop is installed more than once; add what --print shows to the right one of {configs:?}"
    );
    Ok(configs.pop())
}

#[cfg(test)]
mod tests {
    use super::Client::*;
    use super::*;

    #[test]
    fn each_platform_has_its_own_folders() {
        let home = tempfile::tempdir().unwrap();
        let home = home.path();
        let config = |client: Client, os| client.config_on(os, home, |_| None).unwrap();
        for (os, folder) in [
            ("linux", ".config"),
            ("macos", "Library/Application Support"),
            ("windows", "AppData/Roaming"),
        ] {
            let folder = home.join(folder);
            assert_eq!(config(ClaudeDesktop, os), folder.join(CLAUDE_DESKTOP));
            assert_eq!(config(Vscode, os), folder.join("Code/User/mcp.json"));
            assert_eq!(config(ClaudeCode, os), home.join(".claude.json"));
            assert_eq!(config(Cursor, os), home.join(".cursor/mcp.json"));
        }

        let packaged = home
            .join("AppData/Local/Packages/Claude_abc/LocalCache/Roaming")
            .join(CLAUDE_DESKTOP);
        fs::create_dir_all(packaged.parent().unwrap()).unwrap();
        fs::write(&packaged, "{}").unwrap();
        assert_eq!(config(ClaudeDesktop, "windows"), packaged);
    }

    #[test]
    fn a_variable_moves_its_folder() {
        for (client, os, expected) in [
            (Vscode, "linux", "XDG_CONFIG_HOME/Code/User/mcp.json"),
            (Vscode, "windows", "APPDATA/Code/User/mcp.json"),
            (ClaudeCode, "macos", "CLAUDE_CONFIG_DIR/.claude.json"),
        ] {
            let config = client.config_on(os, "home".as_ref(), |name| Some(name.into()));
            assert_eq!(config.unwrap(), Path::new(expected));
        }
    }
}
