//! One request: where it comes from, who sends it, and what it asks for.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::{Body, Bytes, Incoming};
use hyper::header::{self, HeaderValue};
use hyper::{Method, Request, StatusCode};
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use url::Url;

use super::origin::Origins;
use super::reply::{JSON, Refusal, Reply, TEXT, holding, reply, set};
use super::team::Team;
use crate::call::metrics;
use crate::call::{Gateway, MAX_REQUEST_BYTES};
use crate::serve::auth::Authenticator;
use crate::serve::mcp;

/// RFC 9728 puts the resource's own path after this.
const METADATA: &str = "/.well-known/oauth-protected-resource";
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct Routes {
    pub gateway: Arc<Gateway>,
    pub origins: Origins,
    pub auth: Authenticator,
    pub team: Team,
    pub mcp: mcp::Streamable,
    /// The URL at which callers reach `/mcp`.
    pub resource: Url,
}

/// The connection that a request came on.
pub(super) struct Link {
    pub peer: IpAddr,
    pub local: IpAddr,
    /// Fired when a caller has first been let in.
    pub proven: CancellationToken,
    /// Has a token for each request that counts against its caller.
    pub busy: TaskTracker,
}

impl Routes {
    pub(super) async fn answer(&self, request: Request<Incoming>, link: &Link) -> Reply {
        let mut reply = if request.uri().path() == "/health" {
            reply(StatusCode::OK, TEXT, "ok\n")
        } else {
            match self.origins.check(request.headers(), link.local) {
                Ok(None) => self.route_or_refuse(request, link).await,
                Ok(Some(origin)) => self.for_a_browser(request, link, origin).await,
                Err(refusal) => self.refuse(&refusal),
            }
        };
        // What one caller may see must not be kept for the next.
        set(&mut reply, header::CACHE_CONTROL, "no-store");
        set(&mut reply, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        if !link.proven.is_cancelled() {
            set(&mut reply, header::CONNECTION, "close");
        }
        reply
    }

    async fn for_a_browser(
        &self,
        request: Request<Incoming>,
        link: &Link,
        origin: HeaderValue,
    ) -> Reply {
        let mut reply = if request.method() == Method::OPTIONS {
            let mut reply = reply(StatusCode::NO_CONTENT, TEXT, "");
            // The wildcard leaves out that one header.
            set(
                &mut reply,
                header::ACCESS_CONTROL_ALLOW_HEADERS,
                "authorization, *",
            );
            set(&mut reply, header::ACCESS_CONTROL_MAX_AGE, "600");
            reply
        } else {
            self.route_or_refuse(request, link).await
        };
        set(
            &mut reply,
            header::ACCESS_CONTROL_EXPOSE_HEADERS,
            "www-authenticate",
        );
        (reply.headers_mut()).insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        reply
    }

    async fn route_or_refuse(&self, request: Request<Incoming>, link: &Link) -> Reply {
        let routed = self.route(request, link).await;
        routed.unwrap_or_else(|refusal| self.refuse(&refusal))
    }

    fn count_refusal(&self, reason: &str) {
        if let Some(metrics) = self.gateway.metrics() {
            metrics.refused(reason);
        }
    }

    fn refuse(&self, refusal: &Refusal) -> Reply {
        self.count_refusal(refusal.reason());
        let (origin, path) = (self.resource.origin(), self.resource.path());
        let metadata = format!("{}{METADATA}{path}", origin.ascii_serialization());
        refusal.reply(self.auth.metadata().map(|_| &*metadata))
    }

    async fn route(&self, request: Request<Incoming>, link: &Link) -> Result<Reply, Refusal> {
        let (head, body) = request.into_parts();
        let method = match head.uri.path() {
            "/mcp" | "/mcp/" => "POST",
            "/metrics" => "GET",
            path => return self.metadata(path).ok_or(Refusal::NotFound),
        };
        let identity = self.auth.identify(&head.headers, link.peer).await;
        let (caller, share) = self.team.seat(identity.map_err(Refusal::Denied)?);
        link.proven.cancel();
        // Held from before the body is read until the reply has left.
        let admitted = (share.admit()?, link.busy.token());
        if head.method != method {
            return Err(Refusal::Method(method));
        }
        let reply = if head.method == Method::GET {
            let text = self.gateway.metrics_text().ok_or(Refusal::NotFound)?;
            reply(StatusCode::OK, metrics::CONTENT_TYPE, text)
        } else {
            self.mcp.answer(head, read(body).await?, caller).await
        };
        if reply.status().is_client_error() {
            self.count_refusal("protocol");
        }
        Ok(holding(reply, admitted))
    }

    fn metadata(&self, path: &str) -> Option<Reply> {
        let rest = path.strip_prefix(METADATA)?;
        let document = self.auth.metadata()?;
        (rest.is_empty() || rest == self.resource.path())
            .then(|| reply(StatusCode::OK, JSON, document.to_owned()))
    }
}

async fn read(body: Incoming) -> Result<Bytes, Refusal> {
    if body.size_hint().lower() > MAX_REQUEST_BYTES as u64 {
        return Err(Refusal::TooLarge);
    }
    match timeout(
        BODY_TIMEOUT,
        Limited::new(body, MAX_REQUEST_BYTES).collect(),
    )
    .await
    {
        Ok(Ok(whole)) => Ok(whole.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(Refusal::TooLarge),
        Ok(Err(_)) => Err(Refusal::Broken),
        Err(_) => Err(Refusal::TooSlow),
    }
}
