//! A `.env` file as people save it.

use std::fs;

use crate::{hostile_server, program};

#[tokio::test]
async fn it_is_read_however_it_was_saved() {
    let server = hostile_server().await;
    let url = server.database.url();
    let clean =
        format!("# Zoë's settings\nDATABASE_URL='{url}'\nTALLYGATE_AUDIT_LOG=Prüfung.jsonl\n");
    for saved in [
        format!("\u{feff}{clean}"),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', "\t# note\n\n\t"),
        clean.replace("\nD", "\nexport D").replace("LOG=", "LOG = "),
        clean.trim_end().to_owned(),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(".env"), &saved).unwrap();
        let output = program()
            .current_dir(&folder)
            .args(["call", "shelves"])
            .output()
            .unwrap();
        assert!(output.status.success(), "{saved:?}: {output:?}");
        assert!(folder.path().join("Prüfung.jsonl").exists(), "{saved:?}");
    }
}

#[test]
fn one_that_cannot_be_read_is_explained_and_never_quoted() {
    let utf16 = "\u{feff}KEY=hunter2"
        .encode_utf16()
        .flat_map(u16::to_le_bytes);
    for (saved, advice) in [
        (utf16.collect(), "UTF-8"),
        (b"KEY=hunter2 x".to_vec(), "single quotes"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join(".env"), saved).unwrap();
        let output = program()
            .current_dir(&folder)
            .arg("tools")
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(said.contains(advice) && !said.contains("hunter2"), "{said}");
    }
}

#[test]
fn a_folder_of_that_name_is_passed_over() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join(".env")).unwrap();
    let output = program()
        .current_dir(&folder)
        .arg("tools")
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
}

/// Whether `gateway tools` passed in a folder with this `.env`, and what it said.
fn tools(saved: &str, variables: &[(&str, &str)], flags: &[&str]) -> (bool, String) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(".env"), saved).unwrap();
    let mut command = program();
    command.current_dir(&folder).envs(variables.iter().copied());
    let output = command.arg("tools").args(flags).output().unwrap();
    (
        output.status.success(),
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
    )
}

#[tokio::test]
async fn a_gateway_that_is_given_its_url_takes_nothing_from_another_programs_file() {
    let (server, folder) = (hostile_server().await, tempfile::tempdir().unwrap());
    let saved = "PGHOSTADDR=elsewhere\nPGOPTIONS=nonsense\nDATABASE_URL=mysql://theirs\nAPP_NAME=My App\nEXPOSED_TABLES=\n";
    fs::write(folder.path().join(".env"), saved).unwrap();
    let mut command = program();
    command
        .current_dir(&folder)
        .env("DATABASE_URL", server.database.url());
    let output = command.args(["call", "shelves"]).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn a_narrowing_is_never_lost_in_silence() {
    let (saved, url) = (
        "exposed_tables=nothing",
        ("DATABASE_URL", "postgres://given"),
    );
    let (passed, said) = tools(saved, &[url], &[]);
    assert!(!passed && said.contains("--env-file .env"), "{said}");
    let shelves = |variables: &[_], flags: &[_]| {
        let (passed, said) = tools(saved, variables, flags);
        assert!(passed, "{said}");
        said.contains("shelves")
    };
    assert!(!shelves(&[url], &["--env-file", ".env"]));
    assert!(!shelves(&[("EXPOSED_TABLES", "")], &[]));
    assert!(shelves(&[url], &["--no-env-file"]));
    assert!(shelves(
        &[
            url,
            ("EXPOSED_TABLES", "*"),
            ("TALLYGATE_SERVICE_HOST", "x")
        ],
        &[]
    ));
}

#[test]
fn a_setting_that_would_not_mean_what_it_says_is_refused() {
    for (saved, advice) in [
        (
            "TALLYGATE_MASK_KEY=hunter2hunter2hunter2$Zq81",
            "single quotes",
        ),
        (
            "DATABASE_URL=\"postgres://me:hunter2$x@host\"",
            "single quotes",
        ),
        (
            "EXPOSED_TABLES=\nEXPOSED_TABLES=shelves",
            "a second time, on line 2",
        ),
        (
            "TALLYGATE_AUDITLOG=hunter2",
            "there is no setting TALLYGATE_AUDITLOG",
        ),
    ] {
        let (passed, said) = tools(saved, &[], &[]);
        assert!(
            !passed && said.contains(advice) && !said.contains("hunter2"),
            "{said}"
        );
    }
    assert!(
        tools(
            "HOST=h\nDATABASE_URL=postgres://${HOST}/x\nTALLYGATE_MASK_KEY='a$b'",
            &[],
            &[]
        )
        .0
    );
    assert!(!tools("", &[("TALLYGATE_ROLE", "audit")], &[]).0);

    let mut command = program();
    command
        .env("DATABASE_URL", "postgres://given")
        .env("TALLYGATE_MASK_KEY", "k");
    let said = command.arg("--no-env-file").output().unwrap().stderr;
    assert!(String::from_utf8(said).unwrap().contains("shorter than 16"));
}
