//! A real PostgreSQL in a temporary folder that only its owner can reach.
//!
//! A [`Server`] is gone when it is dropped, and shortly after its process ends in any other way,
//! so tests may keep one in a `static` and give each test a [`Database`] of its own.

mod binaries;
mod database;
#[cfg(feature = "download")]
mod download;
#[cfg_attr(unix, path = "folder_unix.rs")]
#[cfg_attr(windows, path = "folder_windows.rs")]
mod folder;
mod libraries;
mod script;
mod server;

use std::path::Path;

use anyhow::{Result, ensure};

use crate::terminal::progress;

pub use binaries::BINARIES_VARIABLE;
pub use database::{Database, SCHEMA_FILE, SEED_FILE};
pub use server::{Options, Server};

/// A server with one database, which holds a project's schema and sample rows.
pub struct Throwaway {
    pub server: Server,
    pub database: Database,
}

impl Throwaway {
    pub async fn of_project(root: &Path) -> Result<Self> {
        let throwaway = Self::of_schema(root).await?;
        throwaway.database.load_seed(root).await?;
        Ok(throwaway)
    }

    /// Without the sample rows.
    pub async fn of_schema(root: &Path) -> Result<Self> {
        ensure!(
            root.join(SCHEMA_FILE).exists(),
            "there is no {SCHEMA_FILE} to make a database from; \
             `tallygate prepare --database-url URL` writes one"
        );
        progress("Starting", "a throwaway PostgreSQL");
        let server = Server::start()?;
        let database = server.database().await?;
        progress("Loading", "the schema");
        database.load(root, SCHEMA_FILE).await?;
        Ok(Self { server, database })
    }
}
