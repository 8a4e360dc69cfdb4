//! The built gateway as a process, with its log and its audit log.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::thread;

use serde_json::Value;
use tempfile::TempDir;

use super::eventually;

pub struct Process {
    pub child: Child,
    folder: TempDir,
}

pub fn command(url: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_faults-gateway"));
    command
        .env_clear()
        .env("DATABASE_URL", url)
        .current_dir("/");
    command
}

/// Whether `gateway doctor` passed, and what it printed.
pub fn doctor(url: &str) -> (bool, String) {
    let output = command(url).arg("doctor").output().unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
    )
}

pub fn signal(child: &Child, name: &str) {
    let kill = format!("kill -s {name} {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &kill])
            .status()
            .unwrap()
            .success()
    );
}

impl Process {
    pub fn start(url: &str, arguments: &[&str], settings: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let child = command(url)
            .args(arguments)
            .env("TALLYGATE_AUDIT_LOG", folder.path().join("audit"))
            .env("TALLYGATE_RATE_LIMIT", "0")
            .envs(settings.iter().copied())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        Self { child, folder }
    }

    pub fn signal(&self, name: &str) {
        signal(&self.child, name);
    }

    #[track_caller]
    pub fn await_clean_exit(&mut self) {
        eventually("the gateway ends", || {
            self.child.try_wait().unwrap().is_some()
        });
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// A thread of its own writes the log, so a line may follow its reply.
    #[track_caller]
    pub fn await_log(&self, words: &str) {
        eventually(words, || self.log().contains(words));
    }

    pub fn audit(&self) -> impl Iterator<Item = Value> + use<> {
        let lines = BufReader::new(File::open(self.folder.path().join("audit")).unwrap()).lines();
        lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap())
    }

    pub fn resident_kib(&self) -> u64 {
        let pid = self.child.id().to_string();
        let output = Command::new("ps")
            .args(["-o", "rss=", "-p", &pid])
            .output()
            .unwrap();
        String::from_utf8(output.stdout)
            .unwrap()
            .trim()
            .parse()
            .unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("the gateway's log:\n{}", self.log());
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
