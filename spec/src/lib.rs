//! What a checked tool is, as plain data.
//!
//! The compiler makes these values and the gateway serves them. They live in a crate of their own
//! so that both can use one argument validator while the gateway links no SQL parser.

mod arguments;
mod assumptions;
mod boundary;
mod chart;
mod decimal;
mod kind;
mod limits;
mod literal;
mod param;
mod roles;
mod schema;
mod session;
mod tool;
mod value;

pub use arguments::{Arguments, InvalidArguments, MAX_ITEMS, validate};
pub use assumptions::{Assumptions, Constraint, FunctionName};
pub use chart::{Chart, ChartKind, Scale};
pub use decimal::Decimal;
pub use kind::Kind;
pub use limits::Limits;
pub use param::{Boundary, Edge, Grain, Param, ParamType, Scalar};
pub use roles::{ROLE_RULE, Roles, parse_roles};
pub use schema::{
    PgType, Schema, Table, TableColumn, TableKind, TableName, quote_name, quote_text,
};
pub use session::Session;
pub use tool::{Accuracy, Column, Guard, GuardKind, Mask, Tool, Wire, columns_read};
pub use value::{Interval, Value};

/// A `SELECT` of one text, which changes when the objects in the step `watched (schemas, names)` do.
/// Each tool's statement has it, and so has the gateway's reading of the catalog.
pub const FINGERPRINT: &str = include_str!("fingerprint.sql");
