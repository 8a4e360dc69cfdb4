//! Callers with an access token from an OpenID Connect issuer.

use anyhow::ensure;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Validation, decode, decode_header};
use serde_json::{Value, json};
use url::Url;

use super::claims::{claim, has_overage, has_scope, is_id_token, roles};
use super::keys::Keys;
use super::{Denial, Identity, is_name, signature};
use crate::call::caller::Proof;
use crate::db::host::is_private_channel;

/// How far the issuer's clock may differ from ours.
const LEEWAY_SECONDS: u64 = 5;

const NOT_SIGNED: Denial = Denial::Invalid("The token is not a JWT that the issuer has signed.");

#[derive(clap::Args)]
#[group(id = "oidc")]
pub(super) struct Options {
    /// Accept access tokens from this OpenID Connect issuer, spelt exactly as in their `iss`
    #[arg(long = "oidc-issuer", value_name = "URL")]
    pub issuer: Option<String>,
    /// The `aud` that they must have [default: the URL of /mcp]
    #[arg(long = "oidc-audience", value_name = "AUDIENCE", requires = "issuer")]
    audience: Option<String>,
    /// The claim that names the caller
    #[arg(
        long = "oidc-name-claim",
        value_name = "CLAIM",
        default_value = "sub",
        requires = "issuer"
    )]
    name_claim: String,
    /// The claim that lists the caller's roles, such as `groups` or `realm_access.roles`
    #[arg(
        long = "oidc-roles-claim",
        value_name = "CLAIM",
        default_value = "roles",
        requires = "issuer"
    )]
    roles_claim: String,
    /// The scopes that a token must have, and so that clients should ask the issuer for
    #[arg(
        long = "oidc-scope",
        value_name = "SCOPE",
        value_delimiter = ',',
        requires = "issuer"
    )]
    scopes: Vec<String>,
}

pub(super) struct Oidc {
    /// The protected-resource metadata of RFC 9728.
    pub metadata: String,
    keys: Keys,
    validation: Validation,
    name_claim: String,
    roles_claim: String,
    scopes: Vec<String>,
}

impl Oidc {
    pub(super) fn new(options: Options, resource: &Url) -> anyhow::Result<Option<Self>> {
        let Some(issuer) = options.issuer else {
            return Ok(None);
        };
        ensure!(
            Url::parse(&issuer).is_ok_and(|url| is_private_channel(&url)),
            "--oidc-issuer must be an https URL"
        );
        let scopes = options
            .scopes
            .iter()
            .flat_map(|list| list.split_whitespace());
        let scopes: Vec<_> = scopes.map(str::to_owned).collect();
        ensure!(
            (scopes.concat().bytes())
                .all(|byte| byte.is_ascii_graphic() && !b"\"\\".contains(&byte)),
            "an --oidc-scope is ASCII, with no quote or backslash"
        );
        // It fails only if it is installed already.
        let _ = signature::PROVIDER.install_default();
        let mut validation = Validation::default();
        validation.set_required_spec_claims(&["exp", "iss", "aud"]);
        validation.set_issuer(&[&issuer]);
        validation.set_audience(&[options.audience.as_deref().unwrap_or(resource.as_str())]);
        (validation.validate_nbf, validation.leeway) = (true, LEEWAY_SECONDS);
        let mut metadata = json!({
            "resource": resource.as_str(),
            "authorization_servers": [issuer],
            "bearer_methods_supported": ["header"],
        });
        if !scopes.is_empty() {
            metadata["scopes_supported"] = scopes.clone().into();
        }
        Ok(Some(Self {
            metadata: metadata.to_string(),
            keys: Keys::follow(issuer)?,
            validation,
            name_claim: options.name_claim,
            roles_claim: options.roles_claim,
            scopes,
        }))
    }

    pub(super) async fn identify(&self, token: &str) -> Result<Identity, Denial> {
        let claims = self.verified(token).await?;
        if !self.scopes.iter().all(|scope| has_scope(&claims, scope)) {
            return Err(Denial::Scope(self.scopes.join(" ")));
        }
        if has_overage(&claims, &self.roles_claim) {
            return Err(Denial::Overage);
        }
        let name = claim(&claims, &self.name_claim).as_str();
        let name = name.filter(|name| is_name(name));
        Ok(Identity {
            proof: Proof::Oidc,
            name: (name.ok_or(Denial::Invalid(
                "The claim that names its holder is missing from the token, or is not plain text.",
            ))?)
            .to_owned(),
            roles: roles(&claims, &self.roles_claim),
        })
    }

    async fn verified(&self, token: &str) -> Result<Value, Denial> {
        let header = decode_header(token).map_err(|_| NOT_SIGNED)?;
        // The token's own choice is safe, because `signature` holds it to the kind of the key.
        let mut validation = self.validation.clone();
        validation.algorithms = vec![header.alg];
        for key in self.keys.named(header.kid.as_deref()).await? {
            let why = match decode(token, &key, &validation).map_err(|error| error.into_kind()) {
                Ok(token) if is_id_token(header.typ.as_deref(), &token.claims) => {
                    "This is an ID token. Send an access token."
                }
                Ok(token) => return Ok(token.claims),
                Err(ErrorKind::ExpiredSignature) => "The token has expired.",
                Err(ErrorKind::ImmatureSignature) => "The token is not valid yet.",
                Err(ErrorKind::InvalidIssuer) => "The token is from another issuer.",
                Err(ErrorKind::InvalidAudience) => "The token is for another audience.",
                Err(ErrorKind::MissingRequiredClaim(_) | ErrorKind::InvalidClaimFormat(_)) => {
                    "The token needs exp, iss and aud, each of the usual type."
                }
                Err(_) => continue,
            };
            return Err(Denial::Invalid(why));
        }
        Err(NOT_SIGNED)
    }
}
