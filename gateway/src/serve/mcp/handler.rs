//! The gateway as an MCP server.

use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::tz::TimeZone;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListResourcesResult, ListToolsResult, PaginatedRequestParams, ProgressNotificationParam,
    ReadResourceRequestParams, ReadResourceResponse, ReadResourceResult, ServerCapabilities,
    ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};

use super::apps;
use super::message::RawArguments;
use crate::call::caller::Caller;
use crate::call::failure::Failure;
use crate::call::project::Project;
use crate::call::registry::Registered;
use crate::call::{Call, CallError, Gateway};
use crate::result::MAX_CHARACTERS;
use crate::result::schema;

const INSTRUCTIONS: &str = "Each tool runs one approved, read-only query, and no other SQL can be run. \
    When a result has a `note`, read it before you draw conclusions: something is approximate, withheld or truncated.";

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Handler {
    pub gateway: Arc<Gateway>,
    pub project: &'static Project,
    /// None if each request brings its own.
    pub caller: Option<Caller>,
}

/// What the HTTP transport hands over with a request, besides what rmcp has read.
pub(super) struct Exchange {
    pub caller: Caller,
    pub arguments: Option<RawArguments>,
    /// Gets a call's result, for [`super::message::with_result`].
    pub result: OnceLock<String>,
}

fn exchange(context: &RequestContext<RoleServer>) -> Option<&Exchange> {
    let parts = context.extensions.get::<hyper::http::request::Parts>()?;
    parts.extensions.get::<Arc<Exchange>>().map(Arc::as_ref)
}

fn not_handed_over() -> ErrorData {
    ErrorData::internal_error("The transport lost a part of the request.", None)
}

impl Handler {
    fn caller<'a>(
        &'a self,
        context: &'a RequestContext<RoleServer>,
    ) -> Result<&'a Caller, ErrorData> {
        let brought = || exchange(context).map(|exchange| &exchange.caller);
        (self.caller.as_ref().or_else(brought)).ok_or_else(not_handed_over)
    }
}

fn one_page(request: Option<PaginatedRequestParams>) -> Result<(), ErrorData> {
    if request.is_some_and(|request| request.cursor.is_some_and(|cursor| !cursor.is_empty())) {
        return Err(ErrorData::invalid_params(
            "The list has one page, and so no cursor.",
            None,
        ));
    }
    Ok(())
}

/// A tool as `tools/list` shows it.
pub(crate) fn describe(registered: &Registered, zone: &TimeZone) -> model::Tool {
    let tool = &registered.spec;
    let annotations = ToolAnnotations::new()
        .read_only(true)
        .destructive(false)
        .idempotent(true)
        .open_world(false);
    let mut described = model::Tool::new(
        tool.name.clone(),
        tool.description.clone(),
        schema::input(tool, zone),
    )
    .with_raw_output_schema(schema::output(tool, registered.row_schema).into())
    .with_annotations(annotations);
    // Claude Code puts a path in the place of a result of over 50,000 characters, unless it is told.
    let mut meta = apps::tool_meta(tool).unwrap_or_default();
    (meta.0).insert(
        "anthropic/maxResultSizeChars".to_owned(),
        MAX_CHARACTERS.into(),
    );
    described.meta = Some(meta);
    described
}

/// Tells a client that asked that its call is alive, since some give up on a silent one.
async fn report_progress(context: &RequestContext<RoleServer>) -> Infallible {
    if let Some(token) = context.meta.get_progress_token() {
        for beat in 1..u32::MAX {
            tokio::time::sleep(PROGRESS_EVERY).await;
            let progress = ProgressNotificationParam::new(token.clone(), beat.into())
                .with_message("Waiting for the database");
            if Box::pin(context.peer.notify_progress(progress))
                .await
                .is_err()
            {
                break;
            }
        }
    }
    std::future::pending().await
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let mut capabilities = ServerCapabilities::builder().enable_tools().build();
        if self.gateway.has_charts() {
            capabilities.resources = Some(Default::default());
            capabilities.extensions =
                Some([(apps::EXTENSION.to_owned(), Default::default())].into());
        }
        ServerConfig::new(capabilities)
            .with_server_info(Implementation::new(self.project.name, self.project.version))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        one_page(request)?;
        let tools = self.gateway.tools(self.caller(&context)?);
        let tools = tools.map(|tool| describe(tool, self.gateway.zone()));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    /// A client without Apps would offer the pages to its user as documents.
    async fn list_resources(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListResourcesResult, ErrorData> {
        one_page(request)?;
        let wanted = apps::is_supported(context.client_capabilities());
        let tools = self.gateway.tools(self.caller(&context)?);
        let pages = tools
            .filter(|_| wanted)
            .filter_map(|tool| apps::resource(&tool.spec));
        Ok(ListResourcesResult::with_all_items(pages.collect()))
    }

    async fn read_resource(
        &self,
        request: ReadResourceRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<ReadResourceResponse, ErrorData> {
        let caller = self.caller(&context)?;
        let page = apps::tool_name(&request.uri)
            .and_then(|name| self.gateway.tool(name, caller))
            .and_then(apps::contents);
        let page = page.ok_or_else(|| {
            let uri = serde_json::json!({"uri": request.uri});
            ErrorData::resource_not_found("There is no such resource.", Some(uri))
        })?;
        Ok(ReadResourceResult::new(vec![page]).into())
    }

    /// The transport supplies the arguments' text, and repeats a result as `structuredContent`.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let exchange = exchange(&context);
        let RawArguments(arguments) = (context.extensions.get())
            .or_else(|| exchange?.arguments.as_ref())
            .ok_or_else(not_handed_over)?;
        let call = Call {
            caller: self.caller(&context)?,
            tool: &request.name,
            arguments,
        };
        // Boxed, because rmcp moves the handler's future many times.
        let answer = Box::pin(self.gateway.call(call, &context.ct));
        let outcome = tokio::select! {
            biased;
            outcome = answer => outcome,
            never = report_progress(&context) => match never {},
        };
        let result = match outcome {
            Ok(result) => match exchange {
                Some(exchange) => {
                    exchange.result.get_or_init(|| result.json);
                    CallToolResult::success(Vec::new())
                }
                None => CallToolResult::success(vec![ContentBlock::text(result.json)]),
            },
            Err(
                error @ CallError {
                    failure: Failure::UnknownTool,
                    ..
                },
            ) => return Err(ErrorData::invalid_params(error.to_string(), None)),
            Err(error) => CallToolResult::error(vec![ContentBlock::text(error.to_string())]),
        };
        Ok(result.into())
    }
}
