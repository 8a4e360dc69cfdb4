//! The `gateway` binary's command line.

mod doctor;
mod install;
mod lifetime;
mod token;
mod tools;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::call::caller::Caller;
use crate::call::{Call, Gateway};

use crate::call::metrics::Metrics;
use crate::call::outlet::Outlet;
use crate::call::project::Project;
use crate::call::registry::Registry;
use crate::call::settings::Settings;
use crate::result::json::printable;
use crate::result::{self, Format};
use crate::serve::http;
use crate::serve::mcp::{self, Handler};
use install::Client;
use lifetime::{Serving, runtime, with_gateway};
use tools::{ListFormat, list};

/// Serves this project's approved queries as MCP tools. With no command, it serves over stdio.
#[derive(Parser)]
#[command(name = "gateway")]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    settings: Settings,
}

#[derive(Subcommand)]
enum Command {
    /// List the tools. This needs no database
    Tools {
        /// `json` is what an MCP client sees
        #[arg(long, default_value = "table")]
        format: ListFormat,
        /// Also those that your roles do not open
        #[arg(long)]
        all: bool,
    },
    /// Call a tool as an assistant would, with the same checks and audit line
    Call {
        tool: String,
        /// The arguments, as a JSON object
        #[arg(value_name = "JSON", default_value = "{}")]
        arguments: String,
        #[arg(long, default_value = "table")]
        format: Format,
    },
    /// Serve a team over HTTP
    Serve(Box<http::Options>),
    /// Add, revoke and list the bearer tokens for `serve`
    #[command(subcommand)]
    Token(token::Command),
    /// Check the settings, the connection, TLS, schema drift and the role's privileges
    Doctor,
    /// Add this gateway, with the settings in force, to an MCP client's config
    Install {
        client: Client,
        /// Write nothing, and show the entry with placeholders for its secrets
        #[arg(long)]
        print: bool,
    },
}

/// All that a project's `main` does.
pub fn main(project: &'static Project) -> ExitCode {
    // A reader such as `head` has taken all that it wanted.
    let is_read = |error: &anyhow::Error| {
        (error.downcast_ref::<io::Error>())
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
    };
    let (last_words, code) = match run(project) {
        Err(error) if !is_read(&error) => (
            format!("error: {}\n", printable(&format!("{error:#}"))),
            ExitCode::FAILURE,
        ),
        _ => (String::new(), ExitCode::SUCCESS),
    };
    Outlet::finish_stderr(last_words);
    code
}

fn run(project: &'static Project) -> anyhow::Result<()> {
    let matches = Cli::command().version(project.version).get_matches();
    let Cli {
        command,
        mut settings,
    } = Cli::from_arg_matches(&matches)?;
    settings.complete()?;
    anyhow::ensure!(
        !matches!(command, Some(Command::Serve(_) | Command::Token(_)))
            || matches.value_source("roles") != Some(ValueSource::CommandLine),
        "--roles is for stdio. Give a caller roles with `token add NAME --role ROLE`"
    );
    // Only the gateway's own events: those of sqlx and rmcp may quote SQL, settings or requests.
    let log = tracing_subscriber::fmt::layer()
        .with_writer(Outlet::stderr)
        .with_target(false)
        .log_internal_errors(false);
    tracing_subscriber::registry()
        .with(log)
        .with(Targets::new().with_target("tallygate", Level::INFO))
        .init();

    let registry = Registry::load(project, settings.exposed_tables())?;
    match command {
        Some(Command::Tools { format, all }) => {
            let roles = settings.roles()?;
            list(
                registry
                    .tools
                    .iter()
                    .filter(|tool| all || tool.spec.is_open_to(&roles)),
                &registry.zone,
                format,
            )
        }
        Some(Command::Token(command)) => token::run(&command, &registry),
        Some(Command::Serve(options)) => {
            let rate = settings.rate_limit()?;
            let gateway = Gateway::new(registry, &settings, Some(Metrics::new()))?;
            with_gateway(gateway, Serving::Team, async |gateway, stop| {
                gateway.warm_up();
                http::serve(*options, gateway, project, rate, stop).await
            })
        }
        Some(Command::Doctor) => {
            runtime(Serving::OneUser)?.block_on(doctor::run(&registry, &settings))
        }
        Some(Command::Install { client, print }) => {
            install::run(project.name, &registry, &settings, client, print)
        }
        Some(Command::Call {
            tool,
            arguments,
            format,
        }) => with_gateway(
            Gateway::new(registry, &settings, None)?,
            Serving::OneUser,
            async |gateway, stop| {
                let caller = &Caller::local("cli", &settings)?;
                if gateway.tool(&tool, caller).is_none() {
                    eprintln!("`gateway tools --all` also lists the tools that need --roles.");
                }
                let result = gateway
                    .call(
                        Call {
                            caller,
                            tool: &tool,
                            arguments: &arguments,
                        },
                        &stop,
                    )
                    .await?;
                let spec = gateway.tool(&tool, caller).expect("the call found it");
                if let Some(note) = result::render(&mut io::stdout().lock(), spec, &result, format)?
                {
                    // A table's reader must not miss it, and a CSV file has no place for it.
                    match format {
                        Format::Table => writeln!(io::stdout(), "\nNote: {note}")?,
                        _ => eprintln!("Note: {note}"),
                    }
                }
                Ok(())
            },
        ),
        None => with_gateway(
            Gateway::new(registry, &settings, None)?,
            Serving::OneUser,
            async |gateway, stop| {
                gateway.warm_up();
                if io::stdin().is_terminal() {
                    eprintln!(
                        "Waiting for an MCP client on standard input. See --help for the other commands."
                    );
                }
                mcp::serve_stdio(
                    Handler {
                        gateway,
                        project,
                        caller: Some(Caller::local("stdio", &settings)?),
                    },
                    stop,
                )
                .await
            },
        ),
    }
}
