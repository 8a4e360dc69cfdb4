//! Query files and a policy in, checked tools or diagnostics out. No database is needed.
//!
//! Each folder uses only those before it here. [`syntax`] reads and prints SQL, and [`input`] reads
//! the header, the policy and the lock. [`resolve`] makes a [`plan`] of a query. [`analyze`] finds out
//! what is true of it, [`rules`] decides what may leave, [`enforce`] adds the guards, and [`postgres`]
//! writes the statement. [`project`] takes each file through all of them.

#![allow(rustdoc::private_intra_doc_links)]

mod analyze;
mod diagnostic;
mod enforce;
mod input;
mod plan;
mod postgres;
mod project;
mod resolve;
mod rules;
mod source;
mod syntax;

pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
pub use enforce::Approximation;
pub use input::header::{Rule, Waiver};
pub use input::lock::Lock;
pub use input::policy::{Bounds, ColumnRules, Dimension, Exactness, Privacy, Rules, TableRules};
pub use postgres::{Extent, settings_sql};
pub use project::build;
pub use project::tool::{CheckedQuery, CheckedTool, Origin, Standing};
pub use project::{Compiled, Project, Report};
pub use source::Source;
