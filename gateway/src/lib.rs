//! The runtime of a tallygate gateway, which serves a project's approved queries as MCP tools.
//!
//! A project's `src/main.rs` is one call of [`main!`]. The public modules are for the `tallygate`
//! command, which must read the catalog, bind arguments and encode results as a gateway does.

mod answer_limit;
mod audit;
mod auth;
pub mod bind;
mod cache;
mod call;
mod caller;
pub mod catalog;
mod chart;
mod command;
mod connection;
mod doctor;
pub mod drift;
mod execute;
mod failure;
#[doc(hidden)]
pub mod generated;
mod host;
mod http;
mod install;
mod json;
mod json_schema;
mod lanes;
mod lifetime;
mod listing;
mod mcp;
mod metrics;
mod pace;
mod pool;
mod registry;
pub mod result;
mod settings;
mod spin;
mod statements;

pub use json::printable;
pub use json_schema::input as input_schema;
pub use settings::connect_options;
pub use tallygate_macros::main;
pub use tallygate_spec as spec;
