//! JSON-RPC messages to and from bytes.
//!
//! rmcp holds a call's arguments and its structured result as `serde_json::Value`s, which round
//! long numbers and are slow to build. Here both stay text, and rmcp does everything else.

use std::borrow::Cow;

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestParams, CallToolResult, ClientJsonRpcMessage, ClientRequest,
    ContentBlock, JsonRpcMessage, JsonRpcResponse, JsonRpcVersion2_0, RequestId, RequestMetaObject,
    ServerJsonRpcMessage, ServerResult,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::call::MAX_REQUEST_BYTES;
use crate::call::failure::Failure;
use crate::result::json;

/// A call's arguments as the client wrote them.
#[derive(Clone)]
pub(super) struct RawArguments(pub String);

#[expect(clippy::large_enum_variant, reason = "the large one is the usual one")]
pub(super) enum Incoming {
    Message(ClientJsonRpcMessage),
    /// Not fit for the server. This is the reply.
    Refused(Vec<u8>),
    /// A blank line, or something malformed that JSON-RPC forbids a reply to.
    Ignored,
}

#[derive(Deserialize)]
struct Envelope<'a> {
    jsonrpc: Option<Cow<'a, str>>,
    id: Option<RequestId>,
    method: Option<Cow<'a, str>>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct CallParams<'a> {
    name: String,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    #[serde(rename = "_meta")]
    meta: Option<RequestMetaObject>,
}

pub(super) fn decode(line: &[u8]) -> Incoming {
    let line = line
        .strip_prefix("\u{feff}".as_bytes())
        .unwrap_or(line)
        .trim_ascii();
    if line.is_empty() {
        return Incoming::Ignored;
    }
    let envelope = match serde_json::from_slice::<Envelope<'_>>(line) {
        Ok(envelope) if line.starts_with(b"{") => envelope,
        Err(error) if !error.is_data() => {
            return refuse(
                ErrorData::parse_error("The message is not valid JSON.", None),
                None,
            );
        }
        _ => return invalid(None),
    };
    let id = envelope.id;
    match (envelope.method.as_deref(), id) {
        (Some(_), Some(id)) if envelope.jsonrpc.as_deref() != Some("2.0") => invalid(Some(id)),
        (Some("tools/call"), Some(id)) => call(id, envelope.params, line.len()),
        (_, id) if line.len() > MAX_REQUEST_BYTES => too_large(id),
        (method, id) => match serde_json::from_slice(line) {
            Ok(message) => Incoming::Message(message),
            Err(_) if method.is_some() && id.is_none() => Incoming::Ignored,
            Err(_) => invalid(id),
        },
    }
}

fn call(id: RequestId, params: Option<&RawValue>, length: usize) -> Incoming {
    let Ok(params) = serde_json::from_str::<CallParams<'_>>(params.map_or("null", RawValue::get))
    else {
        return refuse(
            ErrorData::invalid_params(
                "tools/call takes a `name` and an object of `arguments`.",
                None,
            ),
            Some(id),
        );
    };
    let arguments = params.arguments.map_or("{}", RawValue::get);
    // Oversized arguments go on to the call path, which refuses them with an audit line.
    if length > MAX_REQUEST_BYTES && arguments.len() <= MAX_REQUEST_BYTES {
        return too_large(Some(id));
    }
    let mut request = CallToolRequest::new(CallToolRequestParams::new(params.name));
    request
        .extensions
        .insert(RawArguments(arguments.to_owned()));
    if let Some(meta) = params.meta {
        request.extensions.insert(meta);
    }
    Incoming::Message(JsonRpcMessage::request(
        ClientRequest::CallToolRequest(request),
        id,
    ))
}

pub(super) fn too_large(id: Option<RequestId>) -> Incoming {
    refuse(
        ErrorData::invalid_request(Failure::TooLarge.to_string(), None),
        id,
    )
}

fn invalid(id: Option<RequestId>) -> Incoming {
    refuse(
        ErrorData::invalid_request("The message is not a valid JSON-RPC 2.0 request.", None),
        id,
    )
}

fn refuse(error: ErrorData, id: Option<RequestId>) -> Incoming {
    Incoming::Refused(encode(JsonRpcMessage::error(error, id)))
}

/// A reply to a call, as rmcp has made it for the client's version of the protocol.
#[derive(Deserialize, Serialize)]
pub(super) struct Reply<T> {
    jsonrpc: JsonRpcVersion2_0,
    id: RequestId,
    result: T,
}

/// Writes `reply` with `json` as its text and as its `structuredContent`.
pub(super) fn with_result(
    out: &mut Vec<u8>,
    mut reply: Reply<CallToolResult>,
    json: &str,
) -> serde_json::Result<()> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Structured<'a> {
        #[serde(flatten)]
        rest: CallToolResult,
        structured_content: &'a RawValue,
    }

    out.reserve(json.len() * 5 / 2 + 256);
    reply.result.content = vec![ContentBlock::text(json)];
    let Reply {
        jsonrpc,
        id,
        result: rest,
    } = reply;
    let result = Structured {
        rest,
        structured_content: serde_json::from_str(json)?,
    };
    serde_json::to_writer(
        out,
        &Reply {
            jsonrpc,
            id,
            result,
        },
    )
}

/// One line, with its line feed. The text of a call's result is repeated as its `structuredContent`.
pub(super) fn encode(message: ServerJsonRpcMessage) -> Vec<u8> {
    let mut out = Vec::new();
    match message {
        JsonRpcMessage::Response(JsonRpcResponse {
            jsonrpc,
            id,
            result: ServerResult::CallToolResult(mut result),
        }) if result.is_error != Some(true) => {
            let content = std::mem::take(&mut result.content);
            let text = content.first().and_then(ContentBlock::as_text);
            let json = &text.expect("a result is one text").text;
            with_result(
                &mut out,
                Reply {
                    jsonrpc,
                    id,
                    result,
                },
                json,
            )
            .expect("a result is JSON");
        }
        message => json::write(&mut out, &message),
    }
    out.push(b'\n');
    out
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn arguments_and_results_keep_every_digit() {
        let exact = r#"{"n":123456789012345678901234567890.10}"#;
        let line = format!(
            "\u{feff}{{\"method\":\"tools/call\",\"params\":{{\"name\":\"t\",\"arguments\":{exact}}},\"jsonrpc\":\"2.0\",\"id\":7}}\r"
        );
        let Incoming::Message(JsonRpcMessage::Request(request)) = decode(line.as_bytes()) else {
            panic!("not a request")
        };
        let ClientRequest::CallToolRequest(call) = request.request else {
            panic!("not a call")
        };
        assert_eq!(call.extensions.get::<RawArguments>().unwrap().0, exact);

        let result =
            ServerResult::CallToolResult(CallToolResult::success(vec![ContentBlock::text(exact)]));
        let reply =
            String::from_utf8(encode(JsonRpcMessage::response(result, request.id))).unwrap();
        assert!(reply.contains(&format!("\"structuredContent\":{exact}}}")));
        let reply: Value = serde_json::from_str(&reply).unwrap();
        assert_eq!(
            (&reply["id"], &reply["result"]["content"][0]["text"]),
            (&json!(7), &json!(exact))
        );
    }

    #[test]
    fn what_is_malformed_is_refused_under_its_id() {
        let padded = |method| {
            json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": {"name": "x".repeat(MAX_REQUEST_BYTES)}}).to_string()
        };
        let deep = format!(
            r#"{{"jsonrpc":"2.0","id":1,"method":"ping","params":{}{}}}"#,
            "[".repeat(9999),
            "]".repeat(9999)
        );
        for (line, code, id) in [
            ("{", -32700, Value::Null),
            ("[]", -32600, Value::Null),
            (r#"{"id":"a","method":"ping"}"#, -32600, json!("a")),
            (
                r#"{"jsonrpc":"2.0","id":1,"method":"tools/call"}"#,
                -32602,
                json!(1),
            ),
            (&padded("ping"), -32600, json!(1)),
            (&padded("tools/call"), -32600, json!(1)),
            (&deep, -32600, json!(1)),
        ] {
            let Incoming::Refused(reply) = decode(line.as_bytes()) else {
                panic!("{line:.60} was not refused")
            };
            let reply: Value = serde_json::from_slice(&reply).unwrap();
            assert_eq!(
                (&reply["error"]["code"], &reply["id"]),
                (&json!(code), &id),
                "{line:.60}"
            );
        }
    }
}
