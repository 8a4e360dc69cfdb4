//! Responses other than MCP's own.

use std::convert::Infallible;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{ALLOW, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use hyper::{Response, StatusCode};

use crate::auth::Denial;
use crate::failure::Failure;

pub(crate) type Reply = Response<BoxBody<Bytes, Infallible>>;

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
pub(crate) const JSON: &str = "application/json";

pub(crate) fn reply(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()).boxed());
    *reply.status_mut() = status;
    set(&mut reply, CONTENT_TYPE, kind);
    reply
}

pub(super) fn set(reply: &mut Reply, name: HeaderName, value: &'static str) {
    (reply.headers_mut()).insert(name, HeaderValue::from_static(value));
}

/// Why a request did not reach MCP. None of these repeats anything that it held.
pub(super) enum Refusal {
    Host,
    Origin,
    Denied(Denial),
    NotFound,
    /// With the method that the path takes.
    Method(&'static str),
    TooMany,
    TooLarge,
    TooSlow,
    Broken,
}

impl Refusal {
    /// Its name in the metrics.
    pub(super) fn reason(&self) -> &'static str {
        self.parts().0
    }

    fn parts(&self) -> (&'static str, StatusCode, String) {
        use StatusCode as Status;
        let too_large = Failure::TooLarge.to_string();
        let (reason, status, words) = match self {
            Self::Host => (
                "host",
                Status::FORBIDDEN,
                "This host name is not that of the gateway's --url.",
            ),
            Self::Origin => (
                "origin",
                Status::FORBIDDEN,
                "This origin is not in the gateway's --allow-origin.",
            ),
            Self::Denied(Denial::Anonymous) => (
                "anonymous",
                Status::UNAUTHORIZED,
                "Send a token, as Authorization: Bearer TOKEN.",
            ),
            Self::Denied(Denial::Invalid(why)) => ("invalid_token", Status::UNAUTHORIZED, *why),
            Self::Denied(Denial::Uncheckable) => (
                "issuer_unavailable",
                Status::SERVICE_UNAVAILABLE,
                "The issuer's keys cannot be fetched.",
            ),
            Self::NotFound => ("not_found", Status::NOT_FOUND, "Not found. MCP is at /mcp."),
            Self::Method(_) => (
                "method",
                Status::METHOD_NOT_ALLOWED,
                "This path does not take that method.",
            ),
            Self::TooMany => (
                "too_many",
                Status::TOO_MANY_REQUESTS,
                "Too many requests. Wait a second.",
            ),
            Self::TooLarge => ("too_large", Status::PAYLOAD_TOO_LARGE, &*too_large),
            Self::TooSlow => (
                "too_slow",
                Status::REQUEST_TIMEOUT,
                "The request's body did not arrive in time.",
            ),
            Self::Broken => (
                "broken",
                Status::BAD_REQUEST,
                "The request's body cannot be read.",
            ),
        };
        (reason, status, format!("{words}\n"))
    }

    /// `metadata` is the URL at which a client learns where to get a token.
    pub(super) fn reply(&self, metadata: Option<&str>) -> Reply {
        let (_, status, words) = self.parts();
        let mut reply = reply(status, TEXT, words);
        match self {
            Self::Method(allowed) => set(&mut reply, ALLOW, allowed),
            Self::TooMany | Self::Denied(Denial::Uncheckable) => set(&mut reply, RETRY_AFTER, "1"),
            Self::Denied(denial) => {
                let mut challenge = r#"Bearer realm="tallygate""#.to_owned();
                if let Denial::Invalid(why) = denial {
                    challenge += &format!(r#", error="invalid_token", error_description="{why}""#);
                }
                challenge.extend(metadata.map(|url| format!(r#", resource_metadata="{url}""#)));
                let challenge = challenge
                    .try_into()
                    .expect("a URL is ASCII, without quotes");
                reply.headers_mut().insert(WWW_AUTHENTICATE, challenge);
            }
            _ => {}
        }
        reply
    }
}
