//! The runtime of a tallygate gateway, which serves a project's approved queries as MCP tools.
//!
//! A project's `src/main.rs` is one call of [`main!`]. A Rust program of your own takes [`tools!`]
//! and a [`Client`], and gets rows of the [`types`]. The other public modules are for the `tallygate`
//! command, which must read the catalog, bind arguments and encode results as a gateway does.

mod call;
mod client;
mod commands;
pub mod db;
#[doc(hidden)]
pub mod generated;
pub mod result;
mod serve;

pub use client::{Answer, Client};
pub use result::json::printable;
pub use result::schema::input as input_schema;
pub use result::types;
pub use tallygate_macros::{main, tools};
pub use tallygate_spec as spec;
