//! The settings that the team guide gives for each provider, on tokens of its shapes.

use serde_json::{Value, json};

use crate::issuer::{Issuer, signed};
use crate::oidc::now;
use crate::served::{Served, bearer};
use crate::site;

const GUIDE: &str = include_str!("../../../../docs/team.md");

/// A gateway with the flags in this provider's row of the guide, but for the issuer's address.
fn serve(provider: &str, issuer: &Issuer) -> Served {
    let row = GUIDE
        .lines()
        .find(|line| line.starts_with(&format!("| {provider} |")));
    let flags = row.unwrap().split('`').nth(1).unwrap().split(' ');
    let mut flags: Vec<_> = flags
        .chain(["--url", "https://numbers.example.com/mcp"])
        .collect();
    assert_eq!(flags[0], "--oidc-issuer");
    flags[1] = &issuer.url;
    Served::start(&site(), &flags)
}

fn header(issuer: &Issuer, claims: &Value, changes: Value) -> String {
    let mut claims = claims.as_object().unwrap().clone();
    claims.extend([
        ("iss".to_owned(), json!(issuer.url)),
        ("exp".to_owned(), json!(now() + 600)),
    ]);
    claims.extend(changes.as_object().unwrap().clone());
    claims.retain(|_, value| !value.is_null());
    bearer(&signed(1, 1, &claims.into()))
}

#[test]
fn an_access_token_with_the_scope_will_do_and_no_other() {
    let resource = "https://numbers.example.com/mcp";
    let issuer = Issuer::start(Some(vec![1]));
    for (provider, access, scope_claim, as_id_token) in [
        (
            "Entra",
            json!({"aud": "API_ID", "azp": "client", "oid": "u", "sub": "pairwise", "tid": "t", "ver": "2.0", "scp": "numbers", "roles": ["audit"]}),
            "scp",
            json!({"azp": null, "scp": null}),
        ),
        (
            "Okta",
            json!({"aud": resource, "cid": "client", "uid": "u", "sub": "u", "auth_time": 1, "scp": ["openid", "numbers"], "groups": ["audit"]}),
            "scp",
            json!({"cid": null, "scp": null, "amr": ["pwd"], "at_hash": "x"}),
        ),
        (
            "Auth0",
            json!({"aud": [resource, "https://tenant.invalid/userinfo"], "azp": "client", "sub": "u", "scope": "openid numbers", "permissions": ["audit"]}),
            "scope",
            json!({"azp": null, "scope": null, "sid": "s", "nonce": "n"}),
        ),
        (
            "Keycloak",
            json!({"aud": [resource, "account"], "azp": "client", "typ": "Bearer", "sub": "u", "sid": "s", "nonce": "n", "scope": "profile numbers", "realm_access": {"roles": ["audit"]}}),
            "scope",
            json!({"typ": "ID", "scope": null}),
        ),
    ] {
        let served = serve(provider, &issuer);
        let with = |changes| header(&issuer, &access, changes);
        served.assert_works(&with(json!({})), "restricted");
        assert_eq!(served.audited("caller"), ["u"], "{provider}");
        served
            .call(&with(as_id_token), "revenue")
            .assert_refused(401, "ID token");
        let refusal = served.call(&with(json!({scope_claim: "numbers.other"})), "revenue");
        refusal.assert_refused(403, "lacks a scope");
        assert!(
            refusal
                .head
                .contains(r#"error="insufficient_scope", scope=""#)
        );
    }
}

#[test]
fn a_token_with_too_many_groups_to_list_is_told_so() {
    let issuer = Issuer::start(Some(vec![1]));
    let flags = [
        "--oidc-issuer",
        &issuer.url,
        "--oidc-audience=api",
        "--oidc-roles-claim=groups",
    ];
    let served = Served::start(&site(), &flags);
    let claims = json!({"aud": "api", "sub": "u", "scp": "numbers"});
    served.assert_works(&header(&issuer, &claims, json!({})), "revenue");
    for overage in [
        json!({"_claim_names": {"groups": "src1"}}),
        json!({"hasgroups": true}),
    ] {
        let refusal = served.call(&header(&issuer, &claims, overage), "revenue");
        refusal.assert_refused(403, "group overage");
    }
}

#[test]
fn an_issuer_may_publish_only_the_metadata_of_rfc_8414() {
    let issuer = Issuer::start(Some(vec![1]));
    issuer.state.lock().unwrap().is_only_oauth = true;
    let served = Served::start(
        &site(),
        &["--oidc-issuer", &issuer.url, "--oidc-audience=api"],
    );
    let claims = json!({"aud": "api", "sub": "u"});
    served.assert_works(&header(&issuer, &claims, json!({})), "revenue");
}
