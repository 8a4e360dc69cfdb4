//! A guarded plan to PostgreSQL's SQL.

mod bind;
mod expr;
mod prune;
mod reads;
mod sent;
mod session;
mod statement;
mod write;

pub use sent::sent_sql;
pub use session::{Extent, settings_sql};
pub use statement::{Draft, Statement};
