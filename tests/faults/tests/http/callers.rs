//! Who is let in: tokens from the file, callers that a proxy names, and which web pages.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::thread;

use crate::rig::command;
use crate::served::{Served, Tokens, bearer};
use crate::site;

#[test]
fn it_does_not_start_open_or_in_clear() {
    let tokens = Tokens::new();
    tokens.add("first");
    for (flags, words) in [
        ("127.0.0.1:0", "must prove who they are"),
        ("0.0.0.0:0 --tokens FILE", "--tls-at-proxy"),
        ("[::]:0 --tokens FILE", "--tls-at-proxy"),
        (
            "127.0.0.1:0 --tokens FILE --allow-origin https://*.a.invalid",
            "no wildcard",
        ),
        (
            "127.0.0.1:0 --tls-at-proxy --oidc-issuer http://127.0.0.1:1",
            "needs --url",
        ),
        ("8080 --tokens FILE", "not an address"),
        (
            "127.0.0.1:0 --tokens FILE.gone",
            "cannot read the token file",
        ),
        (
            "127.0.0.1:0 --tokens FILE --tls-cert FILE --tls-key FILE",
            "none in PEM",
        ),
        (
            "127.0.0.1:0 --tokens FILE --url http://a.invalid",
            "--url must be",
        ),
        (
            "127.0.0.1:0 --tokens FILE --allow-origin https://a.invalid/b",
            "no path",
        ),
        ("127.0.0.1:0 --oidc-issuer http://a.invalid", "https URL"),
        ("127.0.0.1:0 --identity-header x-user", "--proxy"),
        (
            "127.0.0.1:0 --identity-header x-user --proxy 0.0.0.0/1,128.0.0.0/1",
            "every address",
        ),
    ] {
        let flags = flags.replace("FILE", &tokens.path);
        let mut serve = command("postgres:///none?host=/nowhere");
        let output = serve
            .args(["serve", "--http"])
            .args(flags.split(' '))
            .output();
        let output = output.unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(
            !output.status.success() && said.contains(words),
            "{flags}: {said}"
        );
    }
}

#[test]
fn a_token_works_from_when_it_is_added_until_it_is_revoked() {
    let tokens = Tokens::new();
    let first = tokens.add("first");
    let served = Served::with(&site(), &tokens);
    let second = tokens.add("second");
    served.assert_works(&first, "revenue");
    served.assert_works(&second.replace("Bearer", "bearer"), "revenue");
    assert_eq!(served.audited("caller"), ["first", "second"]);

    let saved = fs::read_to_string(&tokens.path).unwrap();
    assert!(!saved.contains(first.trim_end().rsplit('_').next().unwrap()));
    let mode = fs::metadata(&tokens.path).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    let hash = saved.split('"').find(|part| part.len() == 64).unwrap();
    for (headers, words) in [
        (String::new(), "Send a token"),
        (first.replace("Bearer", "Basic"), "Send a token"),
        (first.replace("tg_", "tg_0"), "unknown"),
        (bearer(hash), "unknown"),
        (bearer(&format!("tg_{hash}")), "unknown"),
        (first.clone() + &second, "repeated"),
    ] {
        for target in ["POST /mcp", "GET /mcp", "GET /metrics"] {
            served.send(target, &headers, "").assert_refused(401, words);
        }
    }

    assert!(tokens.run("revoke first").status.success());
    served
        .call(&first, "revenue")
        .assert_refused(401, "revoked");
    served.assert_works(&second, "revenue");
    let listed = String::from_utf8(tokens.run("list").stdout).unwrap();
    assert!(listed.contains("second") && !listed.contains("first"));

    // A line that cannot be read may have been a revocation.
    let saved = fs::read_to_string(&tokens.path).unwrap();
    fs::write(&tokens.path, saved.replace("revoked", "revoke")).unwrap();
    served
        .call(&second, "revenue")
        .assert_refused(503, "token file");
    served.process.await_log("line 3 is not valid");
    fs::write(&tokens.path, saved.replace('\n', "\r\n").trim_end()).unwrap();
    served.assert_works(&tokens.add("first"), "revenue");
    served
        .call(&first, "revenue")
        .assert_refused(401, "revoked");
    fs::remove_file(&tokens.path).unwrap();
    served
        .call(&second, "revenue")
        .assert_refused(401, "unknown");
}

#[test]
fn the_token_commands_lose_nothing() {
    let tokens = Tokens::new();
    let added = thread::scope(|scope| {
        let add = |number| {
            let tokens = &tokens;
            scope.spawn(move || tokens.run(&format!("add caller{}", number % 8)))
        };
        let runs: Vec<_> = (0..24).map(add).collect();
        let passed = runs
            .into_iter()
            .map(|run| run.join().unwrap().status.success());
        passed.filter(|passed| *passed).count()
    });
    let saved = fs::read_to_string(&tokens.path).unwrap();
    assert_eq!((added, saved.lines().count()), (8, 8));
    for (arguments, words) in [
        ("add caller1", "has a token already"),
        ("add a\tb", "no control character"),
        ("add new --role a*", "cannot name a role"),
        ("add new --roles finance", "--role ROLE"),
        ("revoke nobody", "has no token"),
    ] {
        let output = tokens.run(arguments);
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.stdout.is_empty() && said.contains(words), "{said}");
    }
    assert_eq!(fs::read_to_string(&tokens.path).unwrap(), saved);
}

#[test]
fn an_identity_header_counts_only_from_the_proxy() {
    let (site, tokens) = (site(), Tokens::new());
    let plain = tokens.add("plain");
    let behind = |proxy| {
        let headers = ["--identity-header", "X-User", "--roles-header", "X-Groups"];
        let flags = ["--tokens", &tokens.path, "--proxy", proxy];
        Served::start(&site, &[headers, flags].concat())
    };
    let named = "X-User: clerk\r\nX-Groups: Sales Team, finance\r\n";

    let elsewhere = behind("127.0.0.2");
    let forged = format!("{named}X-Forwarded-For: 127.0.0.2\r\n");
    elsewhere
        .call(&forged, "revenue")
        .assert_refused(401, "Send a token");
    let reply = elsewhere.call(&(forged + &plain), "restricted").json();
    assert_eq!(reply["error"]["code"], -32602);
    assert_eq!(elsewhere.audited("caller"), ["plain"]);

    let here = behind("127.0.0.2,127.0.0.0/31");
    here.assert_works(named, "restricted");
    here.assert_works(&plain, "revenue");
    assert_eq!(here.audited("proof"), ["proxy", "token"]);
    for (headers, words) in [
        (
            "X-User:\r\nX-Groups: finance\r\n".to_owned(),
            "Send a token",
        ),
        (format!("X-User: other\r\n{named}"), "repeated"),
        (format!("X-Groups: audit\r\n{named}"), "repeated"),
    ] {
        here.call(&headers, "revenue").assert_refused(401, words);
    }
}

#[test]
fn a_foreign_host_or_origin_is_refused_with_a_token_or_without() {
    let tokens = Tokens::new();
    let token = tokens.add("first");
    let sites = [
        "--url",
        "https://numbers.example",
        "--allow-origin",
        "https://chat.example",
    ];
    let served = Served::start(&site(), &[&sites[..], &["--tokens", &tokens.path]].concat());
    for (header, words) in [
        ("Host: foreign.example", "host name"),
        ("Host: numbers.example.foreign.example", "host name"),
        (
            "Host: foreign.example\r\nOrigin: http://foreign.example",
            "host name",
        ),
        ("Host: localhost\r\nHost: foreign.example", "host name"),
        ("Origin: https://foreign.example", "origin"),
        ("Origin: http://chat.example", "origin"),
        ("Origin: https://chat.example:8443", "origin"),
        ("Origin: http://127.0.0.1:1", "origin"),
        ("Origin: null", "origin"),
    ] {
        for (target, token) in [
            ("POST /mcp", &*token),
            ("POST /mcp", ""),
            ("GET /metrics", &token),
        ] {
            let response = served.send(target, &format!("{header}\r\n{token}"), "");
            response.assert_refused(403, words);
            assert!(!response.head.contains("access-control"));
        }
    }
    for header in [
        "Host: NUMBERS.example:443",
        "Host: localhost:9\r\nOrigin: http://localhost:9",
        "Origin: https://chat.example",
    ] {
        served.assert_works(&format!("{header}\r\n{token}"), "revenue");
    }
    let preflight = served.send("OPTIONS /mcp", "Origin: https://chat.example\r\n", "");
    assert_eq!(preflight.status, 204);
    assert!(
        preflight
            .head
            .contains("allow-origin: https://chat.example")
    );

    let health = served.send("GET /health", "Host: balancer\r\n", "");
    assert_eq!((health.status, &*health.body), (200, "ok\n"));
}
