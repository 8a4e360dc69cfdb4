//! The path of a call: callers, limits, the cache, the statement and the audit log.

mod answer_limit;
pub(crate) mod audit;
mod cache;
pub(crate) mod caller;
mod env_file;
mod execute;
pub(crate) mod failure;
mod gateway;
pub(crate) mod metrics;
pub(crate) mod outlet;
pub(crate) mod project;
pub(crate) mod registry;
pub(crate) mod settings;
mod share;

pub(crate) use gateway::{Call, CallError, Gateway};

pub(crate) const MAX_REQUEST_BYTES: usize = 1 << 20;
