//! Who is behind an HTTP request.

mod claims;
mod keys;
mod oidc;
mod proxy;
mod signature;
pub(crate) mod token_file;
mod tokens;

use std::net::IpAddr;
use std::path::PathBuf;

use anyhow::ensure;
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName};
use tallygate_spec::Roles;
use url::Url;

use crate::call::caller::Proof;
use oidc::Oidc;
use proxy::Proxy;
use tokens::Tokens;

/// In bytes. A name is in each audit line.
pub(crate) const LONGEST_NAME: usize = 256;

#[derive(clap::Args)]
#[command(next_help_heading = "Callers (at least one way)")]
#[group(id = "callers")]
pub(crate) struct Options {
    /// Accept the bearer tokens that `token add` has put in this file
    #[arg(long, value_name = "FILE")]
    tokens: Option<PathBuf>,
    #[command(flatten)]
    oidc: oidc::Options,
    #[command(flatten)]
    proxy: proxy::Options,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Identity {
    pub proof: Proof,
    pub name: String,
    pub roles: Roles,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Denial {
    /// The request offers nothing that counts.
    Anonymous,
    /// Why, in words that are safe in a header and say nothing of the token's content.
    Invalid(&'static str),
    /// The token is good, and lacks one of these scopes, which are separated by spaces.
    Scope(String),
    /// The token is good, and does not list its holder's roles.
    Overage,
    /// The token may be good, but there is nothing to check it against.
    Uncheckable(&'static str),
}

pub(crate) struct Authenticator {
    tokens: Option<Tokens>,
    oidc: Option<Oidc>,
    proxy: Option<Proxy>,
}

impl Options {
    pub(crate) fn has_oidc(&self) -> bool {
        self.oidc.issuer.is_some()
    }
}

impl Authenticator {
    /// `resource` is the URL at which callers reach `/mcp`.
    pub(crate) fn new(options: Options, resource: &Url) -> anyhow::Result<Self> {
        let this = Self {
            tokens: options.tokens.map(Tokens::open).transpose()?,
            oidc: Oidc::new(options.oidc, resource)?,
            proxy: Proxy::new(options.proxy)?,
        };
        ensure!(
            this.tokens.is_some() || this.oidc.is_some() || this.proxy.is_some(),
            "callers must prove who they are, on loopback too. Pass --tokens FILE after \
             `gateway token add NAME --tokens FILE`, or --oidc-issuer, or --identity-header with --proxy"
        );
        Ok(this)
    }

    /// JSON that tells a client where to get a token, if there is an issuer.
    pub(crate) fn metadata(&self) -> Option<&str> {
        self.oidc.as_ref().map(|oidc| &*oidc.metadata)
    }

    pub(crate) async fn identify(
        &self,
        headers: &HeaderMap,
        peer: IpAddr,
    ) -> Result<Identity, Denial> {
        // A proxy that names the caller may also pass on a token that was meant for itself.
        if let Some(proxy) = &self.proxy
            && let Some(identity) = proxy.identify(headers, peer)?
        {
            return Ok(identity);
        }
        let credentials = single(headers, AUTHORIZATION)?.and_then(|value| value.split_once(' '));
        let bearer = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let token = bearer.ok_or(Denial::Anonymous)?.1.trim();
        match (&self.tokens, &self.oidc) {
            (Some(tokens), _) if token.starts_with(token_file::PREFIX) => tokens.identify(token),
            (_, Some(oidc)) => oidc.identify(token).await,
            _ => Err(tokens::UNKNOWN),
        }
    }
}

/// Of two, one may be the caller's own and the other a proxy's.
fn single(headers: &HeaderMap, name: impl AsHeaderName) -> Result<Option<&str>, Denial> {
    let mut values = headers.get_all(name).into_iter();
    match (values.next(), values.next()) {
        (value, None) => value
            .map(|value| str::from_utf8(value.as_bytes()))
            .transpose()
            .map_err(|_| Denial::Invalid("A header that names the caller is not UTF-8.")),
        _ => Err(Denial::Invalid(
            "A header that names the caller is repeated.",
        )),
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    let is_plain = name.trim() == name && !name.contains(char::is_control);
    is_plain && (1..=LONGEST_NAME).contains(&name.len())
}
