//! What a verified token's claims say, in the ways that issuers write them.

use serde_json::Value;
use tallygate_spec::Roles;

/// A client asks for these for its own sake, and issuers leave them out of an access token.
const CLIENTS_OWN_SCOPES: [&str; 5] = ["openid", "offline_access", "profile", "email", ".default"];

/// The claim of that very name, which may be a URL, or else the one at that path.
pub(super) fn claim<'a>(claims: &'a Value, name: &str) -> &'a Value {
    let at_path = || name.split('.').fold(claims, |object, key| &object[key]);
    claims.get(name).unwrap_or_else(at_path)
}

pub(super) fn roles(claims: &Value, name: &str) -> Roles {
    match claim(claims, name) {
        Value::Array(roles) => (roles.iter().filter_map(Value::as_str))
            .map(str::to_owned)
            .collect(),
        // Only scopes are words: the one group "sales interns" must not grant `sales`.
        Value::String(scopes) if matches!(name, "scope" | "scp") => {
            scopes.split(' ').map(str::to_owned).collect()
        }
        Value::String(role) => Roles::from([role.clone()]),
        _ => Roles::new(),
    }
}

/// Entra leaves the groups out of the token of someone who has more than 200.
pub(super) fn has_overage(claims: &Value, roles_claim: &str) -> bool {
    claims["_claim_names"].get(roles_claim).is_some()
        || roles_claim == "groups" && claims.get("hasgroups").is_some()
}

/// Entra is asked for `api://ID/numbers`, and writes `numbers` in the token.
pub(super) fn has_scope(claims: &Value, scope: &str) -> bool {
    let short = scope.rsplit_once('/').filter(|_| scope.contains("://"));
    let short = short.map_or(scope, |(_, name)| name);
    let mut granted = ["scope", "scp"]
        .into_iter()
        .flat_map(|name| roles(claims, name));
    CLIENTS_OWN_SCOPES.contains(&short) || granted.any(|own| own == scope || own == short)
}

/// An ID token tells a client who signed in, and lets nobody call anything. Where the audience is also
/// a client's id, as with Entra, only its claims tell it from an access token.
pub(super) fn is_id_token(header_type: Option<&str>, claims: &Value) -> bool {
    let has = |names: &[&str]| names.iter().any(|name| claims.get(name).is_some());
    let says_it_is =
        claims["typ"] == "ID" || claims["token_use"] == "id" || has(&["at_hash", "c_hash"]);
    let is_for_access = header_type.is_some_and(|own| own.to_ascii_lowercase().ends_with("at+jwt"))
        || claims["typ"] == "Bearer"
        || has(&["scope", "scp", "client_id", "cid", "appid"])
        // The client that asked for it is not its audience. Entra names that in no ID token.
        || has(&["azp"]) && (claims["azp"] != claims["aud"] && !claims["aud"].is_array() || has(&["tid"]));
    says_it_is || !is_for_access && has(&["nonce", "auth_time", "sid", "amr", "tid"])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn roles_are_found_as_issuers_write_them() {
        let claims = json!({
            "realm_access": {"roles": ["a", 1, "b"]},
            "https://app.example/roles": ["c"],
            "scope": "d e",
            "group": "sales interns",
        });
        for (claim, expected) in [
            ("realm_access.roles", "a|b"),
            ("https://app.example/roles", "c"),
            ("scope", "d|e"),
            ("group", "sales interns"),
            ("realm_access", ""),
            ("group.missing", ""),
        ] {
            assert_eq!(Vec::from_iter(roles(&claims, claim)).join("|"), expected);
        }
    }
}
