//! Whether traffic to a host stays on this machine.

use std::net::IpAddr;

use url::Url;

/// The address that a URL's host spells out, if it is no name.
pub(crate) fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

pub(crate) fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || ip_address(host).is_some_and(|address| address.is_loopback())
}

/// Whether nobody on the network can read or change a request to it.
pub(crate) fn is_private_channel(url: &Url) -> bool {
    url.scheme() == "https" || url.scheme() == "http" && url.host_str().is_some_and(is_loopback)
}
