//! rmcp's Streamable HTTP, without sessions. As over stdio, arguments and results pass it as text.

use std::sync::{Arc, OnceLock};

use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::CONTENT_TYPE;
use hyper::http::request::Parts;
use hyper::{Request, Response, StatusCode};
use rmcp::model::{GetExtensions, JsonRpcMessage};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::handler::{Exchange, Handler};
use super::message::{self, Incoming, RawArguments};
use crate::call::Gateway;
use crate::caller::Caller;
use crate::generated::Project;
use crate::http::{JSON, Reply, reply};
use crate::json;

/// The body of a POST.
pub(crate) struct Posted {
    /// What rmcp is to read, or else the reply to a message that is not fit for it.
    message: Result<Bytes, Vec<u8>>,
    arguments: Option<RawArguments>,
}

impl Posted {
    pub(crate) fn read(body: Bytes) -> Self {
        let mut arguments = None;
        let message = match message::decode(&body) {
            Incoming::Message(mut message) => {
                if let JsonRpcMessage::Request(request) = &mut message {
                    arguments = request.request.extensions_mut().remove();
                }
                let mut rest = Vec::with_capacity(256);
                json::write(&mut rest, &message);
                Ok(rest.into())
            }
            Incoming::Refused(reply) => Err(reply),
            // Over HTTP everything gets a status, and rmcp knows which.
            Incoming::Ignored => Ok(body),
        };
        Self { message, arguments }
    }

    pub(crate) fn is_call(&self) -> bool {
        self.arguments.is_some()
    }
}

pub(crate) struct Streamable(StreamableHttpService<Handler, NeverSessionManager>);

impl Streamable {
    pub(crate) fn new(gateway: Arc<Gateway>, project: &'static Project) -> Self {
        let handler = move || {
            Ok(Handler {
                gateway: Arc::clone(&gateway),
                project,
                caller: None,
            })
        };
        // `Host` and `Origin` have been checked, for every path.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts();
        Self(StreamableHttpService::new(handler, Arc::default(), config))
    }

    pub(crate) async fn answer(&self, mut head: Parts, posted: Posted, caller: Caller) -> Reply {
        let message = match posted.message {
            Ok(message) => message,
            Err(refusal) => return reply(StatusCode::BAD_REQUEST, JSON, refusal),
        };
        let exchange = Arc::new(Exchange {
            caller,
            arguments: posted.arguments,
            result: OnceLock::new(),
        });
        head.extensions.insert(Arc::clone(&exchange));
        let request = Request::from_parts(head, Full::new(message));
        let (head, body) = self.0.handle(request).await.into_parts();
        let fill_in = move |written: Bytes| {
            let Some(result) = exchange.result.get() else {
                return written;
            };
            let mut written = Vec::from(written);
            message::fill_in(&mut written, result);
            written.into()
        };
        let body = if head
            .headers
            .get(CONTENT_TYPE)
            .is_some_and(|kind| kind == JSON)
        {
            let Ok(whole) = body.collect().await;
            Full::new(fill_in(whole.to_bytes())).boxed()
        } else {
            // A call that reports progress is a stream, with a whole message in each frame.
            body.map_frame(move |frame| frame.map_data(&fill_in))
                .boxed()
        };
        Response::from_parts(head, body)
    }
}
