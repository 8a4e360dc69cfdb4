//! Access tokens from an issuer. `tests/clients` tries each algorithm, with another library's tokens.

use std::thread;
use std::time::{Instant, UNIX_EPOCH};

use ring::hmac;
use serde_json::{Value, json};

use crate::issuer::{Issuer, public_key, signed, token};
use crate::served::{Served, bearer};
use crate::site;

const RESOURCE: &str = "https://numbers.example/mcp";

fn serve(issuer: &Issuer) -> Served {
    let url = "https://numbers.example";
    Served::start(&site(), &["--oidc-issuer", &issuer.url, "--url", url])
}

pub fn now() -> u64 {
    UNIX_EPOCH.elapsed().unwrap().as_secs()
}

fn claims(issuer: &Issuer) -> Value {
    json!({"iss": issuer.url, "aud": ["other", RESOURCE], "sub": "u-17", "exp": now() + 600, "roles": ["audit"]})
}

#[test]
fn only_a_current_token_that_the_issuer_signed_for_us_will_do() {
    let issuer = Issuer::start(Some(vec![1]));
    let served = serve(&issuer);
    let good = claims(&issuer);
    let refused = |token: &str, words| {
        let response = served.call(&bearer(token), "revenue");
        response.assert_refused(401, words);
        assert!(response.head.contains(r#"error="invalid_token""#));
    };
    for (claim, value, words) in [
        ("exp", json!(now() - 30), "expired"),
        ("exp", Value::Null, "needs exp"),
        ("exp", json!("99999999999"), "needs exp"),
        ("nbf", json!(now() + 600), "not valid yet"),
        ("aud", json!("https://numbers.example/other"), "audience"),
        ("aud", json!([]), "audience"),
        ("aud", Value::Null, "needs exp"),
        ("iss", json!(format!("{}/", issuer.url)), "another issuer"),
        ("iss", Value::Null, "needs exp"),
        ("sub", json!(""), "names its holder"),
        ("sub", json!("a\nb"), "names its holder"),
    ] {
        let mut claims = good.clone();
        claims[claim] = value;
        refused(&signed(1, 1, &claims), words);
    }
    let shared = |id: &str, secret: &[u8]| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret);
        let sign = |text: &[u8]| hmac::sign(&key, text).as_ref().to_vec();
        token(json!({"alg": "HS256", "kid": id}), &good, sign)
    };
    for forged in [
        token(json!({"alg": "none", "kid": "1"}), &good, |_| Vec::new()),
        token(json!({"alg": "EdDSA", "kid": "1"}), &good, |_| Vec::new()),
        signed(2, 1, &good),
        signed(2, 2, &good),
        shared("1", &public_key(1)),
        shared("shared", b"known to all"),
        "opaque".to_owned(),
    ] {
        refused(&forged, "that the issuer has signed");
    }
    assert_eq!(served.audited("caller"), [Value::Null; 0]);

    served.assert_works(&bearer(&signed(1, 1, &good)), "restricted");
    assert_eq!(served.audited("caller"), ["u-17"]);
    assert_eq!(served.audited("proof"), ["oidc"]);
}

#[test]
fn a_client_is_told_where_to_get_a_token() {
    let issuer = Issuer::start(Some(vec![1]));
    let served = serve(&issuer);
    let path = "/.well-known/oauth-protected-resource/mcp";
    let refusal = served.call("", "revenue");
    refusal.assert_refused(401, "Send a token");
    let challenge = format!(r#"resource_metadata="https://numbers.example{path}""#);
    assert!(refusal.head.contains(&challenge) && !refusal.head.contains("error="));
    for path in [path, path.trim_end_matches("/mcp")] {
        let metadata = served.send(&format!("GET {path}"), "", "").json();
        assert_eq!(metadata["resource"], RESOURCE);
        assert_eq!(metadata["authorization_servers"], json!([issuer.url]));
    }
}

#[test]
fn keys_follow_the_issuer_without_flooding_it() {
    let issuer = Issuer::start(None);
    let (served, started) = (serve(&issuer), Instant::now());
    let by = |key| bearer(&signed(key, key, &claims(&issuer)));
    let call = |key| served.call(&by(key), "revenue");
    call(1).assert_refused(503, "cannot be fetched");
    served.process.await_log("answers 503");

    issuer.publish(&[1]);
    served.assert_works(&by(1), "revenue");
    issuer.publish(&[2]);
    served.assert_works(&by(2), "revenue");
    thread::scope(|scope| {
        for key in [1].into_iter().chain(10..60) {
            scope.spawn(move || call(key).assert_refused(401, "has signed"));
        }
    });
    let mut state = issuer.state.lock().unwrap();
    assert!(state.fetches as u64 <= started.elapsed().as_secs() + 1);

    state.keys = None;
    drop(state);
    call(3).assert_refused(503, "cannot be fetched");
    served.assert_works(&by(2), "revenue");
}
