//! The gateway as an MCP server.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use jiff::tz::TimeZone;
use rmcp::model::{
    self, CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, PaginatedRequestParams, ProgressNotificationParam, ServerCapabilities,
    ServerConfig, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use tallygate_spec::Tool;

use super::message::RawArguments;
use crate::call::{Call, CallError, Gateway};
use crate::failure::Failure;
use crate::generated::Project;
use crate::json_schema;

const INSTRUCTIONS: &str = "Each tool runs one approved, read-only query, and no other SQL can be run. \
    When a result has `withheld` or `truncated` set, read its `note` before you draw conclusions.";

const PROGRESS_EVERY: Duration = Duration::from_secs(1);

pub(crate) struct Handler {
    pub gateway: Arc<Gateway>,
    pub project: &'static Project,
    pub caller: &'static str,
}

/// A tool as `tools/list` shows it.
pub(crate) fn describe(tool: &Tool, zone: &TimeZone) -> model::Tool {
    let annotations = ToolAnnotations::new()
        .read_only(true)
        .destructive(false)
        .idempotent(true)
        .open_world(false);
    model::Tool::new(
        tool.name.clone(),
        tool.description.clone(),
        json_schema::input(tool, zone),
    )
    .with_raw_output_schema(json_schema::output(tool).into())
    .with_annotations(annotations)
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
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new(self.project.name, self.project.version))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.is_some_and(|request| request.cursor.is_some_and(|cursor| !cursor.is_empty())) {
            return Err(ErrorData::invalid_params(
                "The list has one page, and so no cursor.",
                None,
            ));
        }
        let tools = self
            .gateway
            .tools()
            .map(|tool| describe(tool, self.gateway.zone()));
        Ok(ListToolsResult::with_all_items(tools.collect()))
    }

    /// The transport supplies the arguments' text, and repeats a result as `structuredContent`.
    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Some(RawArguments(arguments)) = context.extensions.get() else {
            return Err(ErrorData::internal_error(
                "The transport did not keep the arguments.",
                None,
            ));
        };
        let call = Call {
            caller: self.caller,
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
            Ok(result) => CallToolResult::success(vec![ContentBlock::text(result.json)]),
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
