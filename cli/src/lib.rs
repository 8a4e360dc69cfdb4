//! The `tallygate` command, for authors and reviewers. It is never linked into a gateway.

pub mod approximation;
pub mod bundle;
pub mod cargo;
pub mod check;
pub mod client;
pub mod demo;
pub mod describe;
pub mod explain;
pub mod grants;
pub mod init;
pub mod prepare;
pub mod report;
pub mod review;
pub mod target;
pub mod terminal;
pub mod throwaway;
pub mod trial;
pub mod try_tool;
