//! Responses other than MCP's own.

use std::convert::Infallible;
use std::sync::Arc;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Bytes};
use hyper::header::{
    ALLOW, CONTENT_LENGTH, CONTENT_TYPE, HeaderName, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE,
};
use hyper::{Response, StatusCode};

use crate::call::failure::Failure;
use crate::serve::auth::Denial;

pub(super) type Reply = Response<BoxBody<Bytes, Infallible>>;

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
pub(super) const JSON: &str = "application/json";

pub(super) fn reply(status: StatusCode, kind: &'static str, body: impl Into<Bytes>) -> Reply {
    let mut reply = Response::new(Full::new(body.into()).boxed());
    *reply.status_mut() = status;
    set(&mut reply, CONTENT_TYPE, kind);
    reply
}

pub(super) fn set(reply: &mut Reply, name: HeaderName, value: &'static str) {
    (reply.headers_mut()).insert(name, HeaderValue::from_static(value));
}

/// Drops `held` when the reply's last byte is written. hyper drops the body itself much sooner.
pub(super) fn holding(mut reply: Reply, held: impl Send + Sync + 'static) -> Reply {
    struct Piece<T> {
        bytes: Bytes,
        _held: Arc<T>,
    }

    impl<T> AsRef<[u8]> for Piece<T> {
        fn as_ref(&self) -> &[u8] {
            &self.bytes
        }
    }

    // A mapped body no longer knows it.
    if let Some(length) = reply.body().size_hint().exact() {
        reply.headers_mut().insert(CONTENT_LENGTH, length.into());
    }
    let held = Arc::new(held);
    let hold = move |bytes| {
        Bytes::from_owner(Piece {
            bytes,
            _held: Arc::clone(&held),
        })
    };
    reply.map(|body| body.map_frame(move |frame| frame.map_data(&hold)).boxed())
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
            Self::Denied(Denial::Scope(_)) => (
                "insufficient_scope",
                Status::FORBIDDEN,
                "The token lacks a scope that this gateway demands. Sign in again.",
            ),
            Self::Denied(Denial::Overage) => (
                "group_overage",
                Status::FORBIDDEN,
                "The token has a group overage: its holder is in too many groups for the issuer to list. The operator should use app roles, or have the issuer list only the groups that are assigned to this application.",
            ),
            Self::Denied(Denial::Uncheckable(why)) => {
                ("uncheckable", Status::SERVICE_UNAVAILABLE, *why)
            }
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
            Self::TooMany | Self::Denied(Denial::Uncheckable(_)) => {
                set(&mut reply, RETRY_AFTER, "1")
            }
            // Signing in again would not help.
            Self::Denied(Denial::Overage) => {}
            Self::Denied(denial) => {
                let mut challenge = r#"Bearer realm="tallygate""#.to_owned();
                challenge += &match denial {
                    Denial::Invalid(why) => {
                        format!(r#", error="invalid_token", error_description="{why}""#)
                    }
                    Denial::Scope(scopes) => {
                        format!(r#", error="insufficient_scope", scope="{scopes}""#)
                    }
                    _ => String::new(),
                };
                challenge.extend(metadata.map(|url| format!(r#", resource_metadata="{url}""#)));
                let challenge = challenge
                    .try_into()
                    .expect("a URL and a scope are ASCII, without quotes");
                reply.headers_mut().insert(WWW_AUTHENTICATE, challenge);
            }
            _ => {}
        }
        reply
    }
}
