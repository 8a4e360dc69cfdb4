//! Callers whom a proxy has signed in, and names in a header.

use std::net::IpAddr;

use anyhow::ensure;
use hyper::HeaderMap;
use hyper::header::HeaderName;
use ipnet::IpNet;

use super::{Denial, Identity, is_name, single};
use crate::call::caller::Proof;

#[derive(clap::Args)]
#[group(id = "proxied")]
pub(super) struct Options {
    /// Take the caller's name from this header, which the proxy must always overwrite
    #[arg(long, value_name = "HEADER", requires = "proxy")]
    identity_header: Option<HeaderName>,
    /// Take the caller's roles from this one, separated by commas
    #[arg(long, value_name = "HEADER", requires = "identity_header")]
    roles_header: Option<HeaderName>,
    /// Believe those headers only from these addresses or networks, such as 10.0.0.7 or 10.0.1.0/28
    #[arg(long, value_name = "ADDRESS", value_delimiter = ',', value_parser = network, requires = "identity_header")]
    proxy: Vec<IpNet>,
}

fn network(text: &str) -> Result<IpNet, &'static str> {
    let address = text.trim().parse::<IpAddr>();
    (address.map(|address| address.to_canonical().into()))
        .or_else(|_| text.trim().parse())
        .map_err(|_| "write an IP address, or a network such as 10.0.1.0/28")
}

pub(super) struct Proxy {
    name: HeaderName,
    roles: Option<HeaderName>,
    networks: Vec<IpNet>,
}

impl Proxy {
    pub(super) fn new(options: Options) -> anyhow::Result<Option<Self>> {
        let networks = IpNet::aggregate(&options.proxy);
        ensure!(
            networks.iter().all(|network| network.prefix_len() > 0),
            "--proxy covers every address, so anyone could claim any name. Name the proxy's own"
        );
        Ok(options.identity_header.map(|name| Self {
            name,
            roles: options.roles_header,
            networks,
        }))
    }

    /// None unless the proxy sent the request and named someone.
    pub(super) fn identify(
        &self,
        headers: &HeaderMap,
        peer: IpAddr,
    ) -> Result<Option<Identity>, Denial> {
        let peer = peer.to_canonical();
        if !self.networks.iter().any(|network| network.contains(&peer)) {
            return Ok(None);
        }
        let Some(name) = single(headers, &self.name)?.filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        if !is_name(name) {
            return Err(Denial::Invalid("The identity header holds no usable name."));
        }
        let roles = self.roles.as_ref().map(|roles| single(headers, roles));
        let roles = roles.transpose()?.flatten().unwrap_or_default().split(',');
        Ok(Some(Identity {
            proof: Proof::Proxy,
            name: name.to_owned(),
            roles: roles.map(|role| role.trim().to_owned()).collect(),
        }))
    }
}
