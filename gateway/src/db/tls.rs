//! How a connection is protected: at least as well as psql would protect it with the same URL.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use sqlx::postgres::PgConnectOptions;
use sqlx::postgres::PgSslMode::{self, Disable, Prefer, Require, VerifyCa, VerifyFull};
use tokio_rustls::rustls::RootCertStore;

use super::Parameters;

/// sqlx never tries TLS under `allow`, where psql does if the server insists.
const MODES: [(&str, PgSslMode); 6] = [
    ("disable", Disable),
    ("allow", Prefer),
    ("prefer", Prefer),
    ("require", Require),
    ("verify-ca", VerifyCa),
    ("verify-full", VerifyFull),
];
const BINDINGS: [(&str, bool); 3] = [("disable", false), ("prefer", false), ("require", true)];

/// How far away a server is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distance {
    Socket,
    Loopback,
    Network,
}

pub(super) fn protect(
    options: PgConnectOptions,
    given: &Parameters,
    distance: Distance,
) -> Result<PgConnectOptions> {
    let requires = given
        .get("requiressl")
        .is_some_and(|value| value.starts_with('1'));
    let chosen = match given.choice("sslmode", &MODES)? {
        None | Some(Disable | Prefer) if requires => Some(Require),
        chosen => chosen,
    };
    let is_system = given.get("sslrootcert") == Some("system");
    ensure!(
        !is_system || !matches!(chosen, Some(Disable)),
        "sslrootcert=system demands TLS, which sslmode=disable turns off. Remove one of them"
    );
    let binds_channel = given.choice("channel_binding", &BINDINGS)?.unwrap_or(false);
    if distance == Distance::Socket || matches!(chosen, Some(Disable)) {
        ensure!(
            !binds_channel,
            "{}=require needs TLS, which a socket and sslmode=disable do not have",
            given.source("channel_binding")
        );
        return Ok(options.ssl_mode(Disable));
    }

    let root = file(given, "sslrootcert", "root.crt").filter(|_| !is_system);
    let mode = match chosen {
        // sqlx has no channel binding. That proves who the server is, and so does its certificate.
        _ if binds_channel || is_system => VerifyFull,
        // The usual default, `prefer`, verifies nothing and falls back to plain text.
        None if distance == Distance::Network => VerifyFull,
        Some(Require | VerifyCa) if root.is_some() => VerifyCa,
        // Anybody can have a certificate from a public CA, so only its name means something.
        Some(VerifyCa) => VerifyFull,
        chosen => chosen.unwrap_or(Prefer),
    };
    let mut options = options.ssl_mode(mode);
    if is_system {
        options = options.ssl_root_cert_from_pem(system_roots()?);
    } else if let Some(root) = root.filter(|_| matches!(mode, VerifyCa | VerifyFull)) {
        if let Some(list) = usual("root.crl") {
            bail!(
                "psql would check the revocation list {list:?}, and the gateway cannot. Move that file away, or run the gateway as another user"
            );
        }
        options = options.ssl_root_cert_from_pem(pem("sslrootcert", &root)?);
    }
    let own = file(given, "sslcert", "postgresql.crt");
    if let Some(certificate) = own {
        let certificate = pem("sslcert", &certificate)?;
        let key = file(given, "sslkey", "postgresql.key").context("sslcert needs sslkey")?;
        options = options
            .ssl_client_cert_from_pem(certificate)
            .ssl_client_key_from_pem(pem("sslkey", &key)?);
    }
    Ok(options)
}

/// The one that `parameter` names, or else the one that psql would find.
fn file(given: &Parameters, parameter: &str, usual_name: &str) -> Option<PathBuf> {
    (given.get(parameter).map(PathBuf::from)).or_else(|| usual(usual_name))
}

fn usual(name: &str) -> Option<PathBuf> {
    let folder = match cfg!(windows) {
        true => PathBuf::from(env::var_os("APPDATA")?).join("postgresql"),
        false => env::home_dir()?.join(".postgresql"),
    };
    Some(folder.join(name)).filter(|path| path.exists())
}

fn pem(parameter: &str, path: &Path) -> Result<Vec<u8>> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {parameter}, {path:?}"))?;
    ensure!(
        text.contains("-----BEGIN "),
        "{parameter}, {path:?}, is not a PEM file"
    );
    Ok(text.trim_start_matches('\u{feff}').into())
}

/// sqlx refuses them all if it cannot read one, so such a one is left out.
fn system_roots() -> Result<Vec<u8>> {
    let mut roots = rustls_native_certs::load_native_certs().certs;
    roots.retain(|root| RootCertStore::empty().add(root.clone()).is_ok());
    ensure!(
        !roots.is_empty(),
        "sslrootcert=system finds no CA on this system. Install its CA certificates, or give sslrootcert=FILE"
    );
    let block = |root| ::pem::Pem::new("CERTIFICATE", Vec::from(AsRef::<[u8]>::as_ref(root)));
    Ok(::pem::encode_many(&Vec::from_iter(roots.iter().map(block))).into_bytes())
}
