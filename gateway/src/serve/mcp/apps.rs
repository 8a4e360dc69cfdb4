//! MCP Apps: a tool with `@chart` names a resource, which is the page that draws its results.

use rmcp::model::{ClientCapabilities, MetaObject, Resource, ResourceContents};
use serde_json::{Value, json};
use tallygate_spec::Tool;

use crate::serve::chart;

pub(super) const EXTENSION: &str = "io.modelcontextprotocol/ui";
const MIME_TYPE: &str = "text/html;profile=mcp-app";
const PREFIX: &str = "ui://tallygate/";

fn uri(tool: &Tool) -> Option<String> {
    (tool.chart.as_ref()).map(|_| format!("{PREFIX}{}", tool.name))
}

pub(super) fn tool_name(uri: &str) -> Option<&str> {
    uri.strip_prefix(PREFIX)
}

fn ui(settings: Value) -> MetaObject {
    MetaObject(FromIterator::from_iter([("ui".to_owned(), settings)]))
}

/// Given to every client, because a stateless request need not say what its client can do.
pub(super) fn tool_meta(tool: &Tool) -> Option<MetaObject> {
    Some(ui(json!({"resourceUri": uri(tool)?})))
}

pub(super) fn is_supported(client: Option<ClientCapabilities>) -> bool {
    let extensions = client.and_then(|client| client.extensions);
    extensions.is_some_and(|extensions| extensions.contains_key(EXTENSION))
}

pub(super) fn resource(tool: &Tool) -> Option<Resource> {
    Some(Resource::new(uri(tool)?, &tool.name).with_mime_type(MIME_TYPE))
}

pub(super) fn contents(tool: &Tool) -> Option<ResourceContents> {
    let page = chart::page(tool, tool.chart.as_ref()?);
    Some(
        ResourceContents::text(page, uri(tool)?)
            .with_mime_type(MIME_TYPE)
            .with_meta(ui(json!({"prefersBorder": true}))),
    )
}
