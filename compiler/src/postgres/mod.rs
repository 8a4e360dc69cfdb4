//! A guarded plan to PostgreSQL's SQL.

mod bind;
mod expr;
mod prune;
mod reads;
mod statement;
mod write;

pub use statement::{Draft, Statement};
