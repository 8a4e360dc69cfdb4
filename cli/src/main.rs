use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory, Parser, Subcommand};
use tallygate_cli::report::{self, Format};
use tallygate_cli::trial::OneCall;
use tallygate_cli::{
    bundle, check, demo, explain, grants, init, prepare, review, target, try_tool,
};

const EXAMPLE: &str = "\
From your database to a tool:
  tallygate init sales --database-url URL && cd sales
  (in queries/policy.toml uncomment tables and choose `exact`, then write queries/NAME.sql)
  tallygate prepare --database-url URL
  tallygate grants --role gateway | psql URL
  cargo build --release";

/// Turns .sql files into checked MCP tools. Acts on the project in the current folder.
#[derive(Parser)]
#[command(name = "tallygate", version, after_help = EXAMPLE)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Build the gateway and call its tools as an MCP client, on a throwaway database
    Demo {
        /// Keep the database up until Ctrl-C, and print the client config
        #[arg(long)]
        serve: bool,
    },
    /// Write a new project
    Init {
        /// The project's folder. No file in it is overwritten
        dir: PathBuf,
        /// The tallygate checkout to depend on [default: wherever this command came from]
        #[arg(long, value_name = "CHECKOUT")]
        tallygate_path: Option<PathBuf>,
        /// Suggest a policy from this database's catalog, with every table commented out
        #[arg(long, value_name = "URL")]
        database_url: Option<String>,
    },
    /// Write queries/schema.lock and .sqlx, which let the project build without a database
    ///
    /// With --database-url it also writes schema.sql, for the policy's tables and with no data.
    /// After that no command needs the real database.
    Prepare {
        /// Write nothing, and fail if they are stale
        #[arg(long)]
        check: bool,
        #[command(flatten)]
        database: Database,
    },
    /// Check every query against the policy, with no database and no build
    Check {
        /// How to show what is wrong
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Run one file's guarded SQL without a build, and see what is withheld or approximate, and why
    Try(Call),
    /// Show one tool's plan, its sequential scans, and indexes that could spare them
    Explain {
        #[command(flatten)]
        call: Call,
        /// Run the statement too, and show its real times
        #[arg(long)]
        analyze: bool,
    },
    /// Write the Markdown report for a pull request, with no database
    Review {
        /// The branch or commit that the change goes into [default: none, so all is new]
        #[arg(long, value_name = "REF")]
        base: Option<String>,
    },
    /// Print SQL for a read-only role that may read exactly the columns that the tools read
    Grants {
        /// The role that the gateway will log in as. It is made if need be
        #[arg(long, value_name = "NAME")]
        role: String,
    },
    /// Pack the gateway as a .mcpb, which Claude Desktop installs when it is opened
    Bundle(bundle::Options),
    /// Print a shell's completions, as in `source <(tallygate completions bash)`
    Completions { shell: clap_complete::Shell },
}

#[derive(Args)]
struct Call {
    /// The tool's name, or its file
    tool: String,
    /// Its arguments, as one JSON object [default: its first @example]
    json: Option<String>,
    #[command(flatten)]
    database: Database,
}

impl Call {
    async fn open(&self, root: &Path) -> Result<OneCall> {
        OneCall::open(
            root,
            &self.tool,
            self.json.as_deref(),
            self.database.url.as_deref(),
        )
        .await
    }
}

#[derive(Args)]
struct Database {
    /// Read this database, instead of a throwaway one made from schema.sql and seed.sql
    #[arg(long = "database-url", value_name = "URL")]
    url: Option<String>,
}

impl Command {
    async fn run(self) -> Result<()> {
        let root = env::current_dir().context("cannot read the current folder")?;
        match self {
            Self::Demo { serve } => demo::run(&root, serve).await,
            Self::Init {
                dir,
                tallygate_path,
                database_url,
            } => init::run(&dir, tallygate_path.as_deref(), database_url.as_deref()).await,
            Self::Completions { shell } => {
                // Into memory first, because clap panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "tallygate", &mut script);
                Ok(std::io::Write::write_all(&mut std::io::stdout(), &script)?)
            }
            Self::Prepare { check, database } => {
                prepare::run(&root, database.url.as_deref(), check).await
            }
            Self::Try(call) => try_tool::run(call.open(&root).await?).await,
            Self::Explain { call, analyze } => {
                explain::run(
                    call.open(&root).await?,
                    analyze,
                    call.database.url.is_none(),
                )
                .await
            }
            Self::Review { base } => review::run(&root, base.as_deref()),
            Self::Grants { role } => grants::run(&root, &role),
            Self::Bundle(options) => bundle::run(&root, options).await,
            Self::Check { .. } => check::run(&root),
        }
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let format = match command {
        Command::Check { format } => format,
        _ => Format::Human,
    };
    // A signal drops the command where it stands, so its database is gone before this process is.
    let outcome = tokio::select! {
        biased;
        Ok(code) = interruption() => Err(code),
        outcome = command.run() => Ok(outcome),
    };
    match outcome {
        Err(interrupted) => {
            target::stop_query().await;
            interrupted
        }
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            report::failure(&error, format);
            ExitCode::FAILURE
        }
    }
}

/// Waits for a signal, and gives the status that a shell reports for it.
#[cfg(unix)]
async fn interruption() -> std::io::Result<ExitCode> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(tokio::select! {
        _ = hangup.recv() => ExitCode::from(129),
        _ = interrupt.recv() => ExitCode::from(130),
        _ = terminate.recv() => ExitCode::from(143),
    })
}

#[cfg(not(unix))]
async fn interruption() -> std::io::Result<ExitCode> {
    tokio::signal::ctrl_c().await.map(|()| ExitCode::from(130))
}
