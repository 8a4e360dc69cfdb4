//! Query files and a policy in, checked tools or diagnostics out. No database is needed.
//!
//! The stages, in order: [`header`] and [`parse`] read a file, [`resolve`] gives its names their
//! meaning, [`check`] decides what may leave, [`guard`] writes the SQL that enforces it, and
//! [`print`] turns the tree back into text.

#![allow(rustdoc::private_intra_doc_links)]

mod check;
mod diagnostic;
mod guard;
mod input;
mod project;
mod resolve;
mod source;
mod syntax;

pub use check::{Origin, Standing};
pub use diagnostic::{Code, Diagnostic, Diagnostics, Severity};
pub use input::header::{Rule, Waiver};
pub use input::lock::Lock;
pub use input::policy::{Bounds, ColumnRules, Dimension, Exactness, Privacy, Rules, TableRules};
pub use project::build;
pub use project::tool::{Approximation, CheckedQuery, CheckedTool};
pub use project::{Compiled, Project, Report};
pub use source::Source;
