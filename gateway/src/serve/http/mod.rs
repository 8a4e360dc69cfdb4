//! `gateway serve --http`: one gateway for many callers.

mod listener;
mod origin;
mod reply;
mod routes;
mod team;
mod tls;

use std::net::{SocketAddr, ToSocketAddrs};
use std::num::NonZeroU32;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use url::Url;

use crate::call::Gateway;
use crate::call::project::Project;
use crate::db::host::is_private_channel;
use crate::serve::auth::{self, Authenticator};
use crate::serve::mcp;
use origin::Origins;
use routes::Routes;
use team::Team;

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Listen here, such as 127.0.0.1:8080. MCP is at /mcp
    #[arg(long, value_name = "ADDR")]
    http: String,
    /// The URL that callers use, such as https://numbers.example.com/mcp. Other host names are refused
    #[arg(long, value_parser = web_address)]
    url: Option<Url>,
    /// Let web pages from these origins call, such as https://chat.example.com
    #[arg(long, value_name = "ORIGIN", value_delimiter = ',', value_parser = web_address)]
    allow_origin: Vec<Url>,
    #[command(flatten)]
    tls: tls::Options,
    #[command(flatten)]
    auth: auth::Options,
}

/// Serves until `stop` is cancelled, and the requests in progress have ended.
pub(crate) async fn serve(
    options: Options,
    gateway: Arc<Gateway>,
    project: &'static Project,
    rate: Option<NonZeroU32>,
    stop: CancellationToken,
) -> Result<()> {
    let Options { http, url, .. } = &options;
    let addresses: Vec<_> = (http.to_socket_addrs())
        .with_context(|| format!("--http {http:?} is not an address such as 127.0.0.1:8080"))?
        .collect();
    let is_local = |address: &SocketAddr| address.ip().to_canonical().is_loopback();
    let is_local = addresses.iter().all(is_local);
    let tls = options.tls.acceptor(is_local)?;
    ensure!(
        is_local && !options.tls.tls_at_proxy || url.is_some() || !options.auth.has_oidc(),
        "--oidc-issuer needs --url, which clients ask the issuer for a token to"
    );
    let listener = TcpListener::bind(&addresses[..]).await;
    let listener = listener.with_context(|| format!("cannot listen on {http}"))?;
    let scheme = if tls.is_some() { "https" } else { "http" };
    let own = Url::parse(&format!("{scheme}://{}/mcp", listener.local_addr()?))?;
    let resource = url.clone().map_or(Ok(own.clone()), endpoint)?;
    let routes = Routes {
        origins: Origins::new(url.as_ref(), &options.allow_origin)?,
        auth: Authenticator::new(options.auth, &resource)?,
        team: Team::new(rate, gateway.connections()),
        mcp: mcp::Streamable::new(Arc::clone(&gateway), project),
        resource,
        gateway,
    };
    tracing::info!("listening on {own}");
    listener::run(listener, tls, Arc::new(routes), stop).await;
    Ok(())
}

fn web_address(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| url.origin().is_tuple() && !text.contains('*'));
    url.ok_or("write it in full and with no wildcard, such as https://numbers.example.com")
}

fn endpoint(mut url: Url) -> Result<Url> {
    let is_plain = url.username().is_empty() && url.query().or(url.fragment()).is_none();
    ensure!(
        is_private_channel(&url) && is_plain,
        "--url must be https unless it is on loopback, and have no user, query or fragment"
    );
    if url.path() == "/" {
        url.set_path("/mcp");
    }
    Ok(url)
}
