//! rmcp's Streamable HTTP, without sessions. As over stdio, arguments and results pass it as text.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper::header::{ACCEPT, CONTENT_TYPE, HeaderValue};
use hyper::http::request::Parts;
use hyper::{Request, Response, StatusCode};
use rmcp::model::{GetExtensions, JsonRpcMessage};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::handler::{Exchange, Handler};
use super::message::{self, Incoming, RawArguments};
use crate::call::Gateway;
use crate::call::caller::Caller;
use crate::call::project::Project;
use crate::result::json;

const JSON: &str = "application/json";

/// What rmcp is to read, with a call's arguments taken out. An error is the reply to give instead.
fn take_arguments(body: Bytes) -> Result<(Bytes, Option<RawArguments>), Vec<u8>> {
    match message::decode(&body) {
        Incoming::Message(mut message) => {
            let arguments = match &mut message {
                JsonRpcMessage::Request(request) => request.request.extensions_mut().remove(),
                _ => None,
            };
            let mut rest = Vec::with_capacity(256);
            json::write(&mut rest, &message);
            Ok((rest.into(), arguments))
        }
        Incoming::Refused(reply) => Err(reply),
        // Over HTTP everything gets a status, and rmcp knows which.
        Incoming::Ignored => Ok((body, None)),
    }
}

/// rmcp has written a call's reply without its `result`, as a JSON body or as an event with one line
/// of data. Any other message stays as it is.
fn completed(written: Bytes, result: Option<&String>) -> Bytes {
    const DATA: &[u8] = b"data: ";
    let Some(result) = result else { return written };
    let mut out = Vec::new();
    for line in written.split_inclusive(|byte| *byte == b'\n') {
        let message = line.strip_prefix(DATA).unwrap_or(line);
        let Ok(reply) = serde_json::from_slice(message) else {
            out.extend(line);
            continue;
        };
        out.extend(&line[..line.len() - message.len()]);
        message::with_result(&mut out, reply, result).expect("a result is JSON");
        out.extend(&message[message.trim_ascii_end().len()..]);
    }
    out.into()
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

    pub(crate) async fn answer(
        &self,
        mut head: Parts,
        body: Bytes,
        caller: Caller,
    ) -> Response<BoxBody<Bytes, Infallible>> {
        let (message, arguments) = match take_arguments(body) {
            Ok(parts) => parts,
            Err(refusal) => {
                let response = Response::builder()
                    .status(StatusCode::BAD_REQUEST)
                    .header(CONTENT_TYPE, JSON);
                return response
                    .body(Full::from(refusal).boxed())
                    .expect("its parts are fixed");
            }
        };
        let exchange = Arc::new(Exchange {
            caller,
            arguments,
            result: OnceLock::new(),
        });
        // rmcp wants both types by name, where curl and some clients send a wildcard or nothing.
        let accepted = head.headers.get(ACCEPT).map(HeaderValue::to_str);
        if accepted.is_none_or(|types| types.is_ok_and(|types| types.contains("*/*"))) {
            let both = HeaderValue::from_static("application/json, text/event-stream");
            head.headers.insert(ACCEPT, both);
        }
        head.extensions.insert(Arc::clone(&exchange));
        let request = Request::from_parts(head, Full::new(message));
        let (head, body) = self.0.handle(request).await.into_parts();
        let fill_in = move |written| completed(written, exchange.result.get());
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
