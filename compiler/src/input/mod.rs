//! What an author writes besides SQL: a file's header, the policy, and the lock.

pub mod header;
pub mod lock;
pub mod policy;
