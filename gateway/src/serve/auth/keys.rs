//! An issuer's signing keys, kept fresh by one task.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use http_body_util::{BodyExt, Limited};
use jsonwebtoken::DecodingKey;
use jsonwebtoken::jwk::{Jwk, PublicKeyUse};
use reqwest::redirect::Policy;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};
use url::Url;

use super::Denial;
use crate::db::host::is_private_channel;

/// So long can a key that the issuer has withdrawn still be believed.
const REFRESH_EVERY: Duration = Duration::from_secs(300);
/// And so long while the issuer does not answer.
const KEPT_FOR: Duration = Duration::from_secs(3600);
/// Anyone can send a token that names a new key, and must not flood the issuer that way.
const BETWEEN_FETCHES: Duration = Duration::from_secs(1);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const LARGEST_DOCUMENT: usize = 1 << 20;

const NO_KEYS: Denial = Denial::Uncheckable("The issuer's keys cannot be fetched.");

#[derive(Default)]
struct Known {
    keys: Vec<(Option<String>, DecodingKey)>,
    fetched: Option<Instant>,
    /// When the last attempt began, and whether it worked.
    tried: Option<(Instant, bool)>,
}

impl Known {
    fn named(&self, id: Option<&str>) -> Vec<DecodingKey> {
        let is_fresh = self.fetched.is_some_and(|at| at.elapsed() < KEPT_FOR);
        (self.keys.iter())
            .filter(|(own, _)| is_fresh && (id.is_none() || own.as_deref() == id))
            .map(|(_, key)| key.clone())
            .collect()
    }
}

pub(super) struct Keys {
    known: watch::Receiver<Known>,
    wanted: Arc<Notify>,
}

impl Keys {
    /// An issuer that is down delays its own callers, and not the gateway's start.
    pub(super) fn follow(issuer: String) -> Result<Self> {
        let client = reqwest::Client::builder().user_agent("tallygate");
        // Only an issuer on loopback goes without TLS, and its requests must stay there.
        let client = match Url::parse(&issuer)?.scheme() {
            "https" => client.https_only(true),
            _ => client
                .no_proxy()
                .redirect(Policy::none())
                .tls_certs_only([]),
        };
        let client = client
            .build()
            .context("cannot set up HTTPS to the issuer; are CA certificates installed?")?;
        let (publish, known) = watch::channel(Known::default());
        let wanted = Arc::new(Notify::new());
        let asked = Arc::clone(&wanted);
        tokio::spawn(async move {
            loop {
                let began = Instant::now();
                let keys = timeout(FETCH_TIMEOUT, fetch(&client, &issuer)).await;
                let keys = keys.unwrap_or_else(|_| Err(anyhow!("it did not answer in time")));
                publish.send_modify(|known| {
                    let worked_before = known.tried.is_none_or(|(_, worked)| worked);
                    known.tried = Some((began, keys.is_ok()));
                    match keys {
                        Ok(keys) => (known.keys, known.fetched) = (keys, Some(began)),
                        Err(error) if worked_before => {
                            tracing::warn!(cause = ?format!("{error:#}"), "cannot get the keys of {issuer}");
                        }
                        Err(_) => {}
                    }
                });
                sleep(BETWEEN_FETCHES).await;
                let _ = timeout(REFRESH_EVERY, asked.notified()).await;
            }
        });
        Ok(Self { known, wanted })
    }

    /// Those that a token with this key id may be signed by. A new id is looked up first.
    pub(super) async fn named(&self, id: Option<&str>) -> Result<Vec<DecodingKey>, Denial> {
        let keys = self.known.borrow().named(id);
        if !keys.is_empty() {
            return Ok(keys);
        }
        let (asked, mut known) = (Instant::now(), self.known.clone());
        self.wanted.notify_one();
        let is_settled = |known: &Known| {
            known.tried.is_some_and(|(began, _)| began >= asked) || !known.named(id).is_empty()
        };
        let Ok(Ok(known)) = timeout(FETCH_TIMEOUT, known.wait_for(is_settled)).await else {
            return Err(NO_KEYS);
        };
        match (known.named(id), known.tried) {
            (keys, Some((_, false))) if keys.is_empty() => Err(NO_KEYS),
            (keys, _) => Ok(keys),
        }
    }
}

async fn fetch(
    client: &reqwest::Client,
    issuer: &str,
) -> Result<Vec<(Option<String>, DecodingKey)>> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<serde_json::Value>,
    }

    let found = discover(client, issuer).await?;
    ensure!(
        found.issuer == issuer,
        "it calls itself {}, and --oidc-issuer must be exactly that",
        found.issuer
    );
    let set: KeySet = get(client, &found.jwks_uri).await?;
    // A key of a kind that we do not know must not cost us the others.
    let keys = set.keys.into_iter().filter_map(|key| {
        let key: Jwk = serde_json::from_value(key).ok()?;
        let signs = matches!(
            key.common.public_key_use,
            None | Some(PublicKeyUse::Signature)
        );
        let decoding = DecodingKey::from_jwk(&key).ok().filter(|_| signs)?;
        Some((key.common.key_id, decoding))
    });
    Ok(keys.collect())
}

#[derive(Deserialize)]
struct Discovery {
    issuer: String,
    jwks_uri: String,
}

/// An issuer has OpenID Connect's document, or that of RFC 8414, whose name goes before its own path.
async fn discover(client: &reqwest::Client, issuer: &str) -> Result<Discovery> {
    let url = Url::parse(issuer)?;
    let (origin, path) = (
        url.origin().ascii_serialization(),
        url.path().trim_end_matches('/'),
    );
    let mut causes = Vec::new();
    for document in [
        format!("{origin}{path}/.well-known/openid-configuration"),
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
    ] {
        match get(client, &document).await {
            Ok(found) => return Ok(found),
            Err(error) => causes.push(format!("{error:#}")),
        }
    }
    Err(anyhow!(causes.join(", and ")))
}

async fn get<T: DeserializeOwned>(client: &reqwest::Client, url: &str) -> Result<T> {
    let url = Url::parse(url)?;
    ensure!(is_private_channel(&url), "{url} is not https");
    let response = client.get(url.clone()).send().await?;
    let status = response.status();
    ensure!(status.is_success(), "{url} answers {status}");
    let body = Limited::new(reqwest::Body::from(response), LARGEST_DOCUMENT);
    let body = body.collect().await.map_err(anyhow::Error::from_boxed)?;
    serde_json::from_slice(&body.to_bytes()).with_context(|| format!("cannot read {url}"))
}
