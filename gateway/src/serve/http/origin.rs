//! `Host` and `Origin`, which keep a web page from calling through its visitor's browser.
//!
//! rmcp can check them too, but only at `/mcp`, and only once the caller has been let in.

use std::net::IpAddr;

use anyhow::{Result, ensure};
use hyper::HeaderMap;
use hyper::header::{HOST, HeaderValue, ORIGIN};
use hyper::http::uri::Authority;
use url::Url;

use super::reply::Refusal;
use crate::db::host::{ip_address, is_loopback};

pub(super) struct Origins {
    host: Option<String>,
    /// As a browser writes them.
    allowed: Vec<String>,
}

impl Origins {
    pub(super) fn new(url: Option<&Url>, allowed: &[Url]) -> Result<Self> {
        let is_origin = |url: &Url| url.path() == "/";
        ensure!(
            allowed.iter().all(is_origin),
            "--allow-origin must be like https://chat.example.com, with no path"
        );
        let all = allowed.iter().chain(url);
        Ok(Self {
            host: url.and_then(Url::host_str).map(str::to_owned),
            allowed: all.map(|url| url.origin().ascii_serialization()).collect(),
        })
    }

    /// Gives the request's origin, if it has one. `local` is the address that it came to.
    pub(super) fn check(
        &self,
        headers: &HeaderMap,
        local: IpAddr,
    ) -> Result<Option<HeaderValue>, Refusal> {
        let mut hosts = headers.get_all(HOST).iter();
        let only = hosts.next().filter(|_| hosts.next().is_none());
        let authority = only.and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let authority = authority
            .filter(|authority| self.is_ours(authority.host(), local))
            .ok_or(Refusal::Host)?;
        let is_allowed = |origin: &HeaderValue| {
            let site = origin.to_str().ok().and_then(|text| text.split_once("://"));
            site.is_some_and(|(_, site)| authority == site)
                || self.allowed.iter().any(|allowed| origin == allowed)
        };
        if !headers.get_all(ORIGIN).iter().all(is_allowed) {
            return Err(Refusal::Origin);
        }
        Ok(headers.get(ORIGIN).cloned())
    }

    fn is_ours(&self, host: &str, local: IpAddr) -> bool {
        (self.host.as_ref()).is_some_and(|own| own.eq_ignore_ascii_case(host))
            || is_loopback(host)
            || ip_address(host) == Some(local.to_canonical())
    }
}
