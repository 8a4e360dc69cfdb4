//! SQL as text and as a tree, and the names of PostgreSQL's functions.

pub mod functions;
pub mod parse;
pub mod print;
pub mod tree;
