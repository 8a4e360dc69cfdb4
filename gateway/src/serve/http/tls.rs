//! TLS, which is required off loopback.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, crypto};

#[derive(clap::Args)]
#[command(next_help_heading = "TLS (required off loopback)")]
#[group(id = "tls")]
pub(super) struct Options {
    /// The certificate and its chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// State that a proxy terminates TLS, and that only it can reach this address
    #[arg(long, conflicts_with = "tls_cert")]
    pub tls_at_proxy: bool,
}

impl Options {
    pub(super) fn acceptor(&self, on_loopback: bool) -> Result<Option<TlsAcceptor>> {
        #[allow(
            deprecated,
            reason = "it has no post-quantum keys, but sqlx has linked it already"
        )]
        let provider = crypto::ring::default_provider();
        // For requests to an issuer. It fails only if one is installed already.
        let _ = provider.clone().install_default();
        let Some((cert, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) else {
            ensure!(
                on_loopback || self.tls_at_proxy,
                "off loopback, tokens and figures would cross the network in clear. Pass --tls-cert and \
                 --tls-key, or --tls-at-proxy if a proxy in front terminates TLS"
            );
            return Ok(None);
        };
        let chain =
            chain(cert).with_context(|| format!("cannot read a certificate from {cert:?}"))?;
        let key = PrivateKeyDer::from_pem_file(key)
            .with_context(|| format!("cannot read an unencrypted private key from {key:?}"))?;
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, key)
            .context("--tls-key is not the key of --tls-cert, or of no supported kind")?;
        Ok(Some(Arc::new(config).into()))
    }
}

fn chain(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let chain: Vec<_> = CertificateDer::pem_file_iter(path)?.collect::<Result<_, _>>()?;
    ensure!(!chain.is_empty(), "it has none in PEM");
    Ok(chain)
}
