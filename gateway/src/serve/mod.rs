//! Serving callers: MCP, over stdio and over HTTP, with sign-in and charts.

pub(crate) mod auth;
mod chart;
pub(crate) mod http;
pub(crate) mod mcp;
