//! The runtime of a tallygate gateway, which serves a project's approved queries as MCP tools.
//!
//! A project's `src/main.rs` is one call of [`main!`]. The public modules are for the `tallygate`
//! command, which must read the catalog, bind arguments and encode results as a gateway does.

mod answer_limit;
mod audit;
mod auth;
mod cache;
mod call;
mod caller;
mod chart;
mod command;
pub mod db;
mod doctor;
mod env_file;
mod execute;
mod failure;
#[doc(hidden)]
pub mod generated;
mod host;
mod http;
mod install;
mod json;
mod json_schema;
mod lifetime;
mod listing;
mod mcp;
mod metrics;
mod outlet;
mod registry;
pub mod result;
mod settings;

pub use json::printable;
pub use json_schema::input as input_schema;
pub use tallygate_macros::main;
pub use tallygate_spec as spec;
