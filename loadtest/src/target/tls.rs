//! Which certificates the bots trust, for their sockets and for their HTTP requests.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustls::client::Resumption;
use rustls::crypto::ring::{self, kx_group};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_rustls::TlsConnector;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

#[derive(Clone)]
pub struct Tls {
    pub sockets: TlsConnector,
    pub requests: TlsConfig,
}

impl Tls {
    /// Trusts the certificates in this PEM file, or without one the public authorities.
    pub fn trusting(file: Option<&Path>) -> Result<Self> {
        let mut roots = RootCertStore::empty();
        let root_certs = match file {
            Some(file) => {
                let own = read_certificates(file).with_context(|| format!("cannot use {}", file.display()))?;
                roots.add_parsable_certificates(own.clone());
                own.iter().map(|der| Certificate::from_der(der).to_owned()).into()
            }
            None => {
                roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
                RootCerts::WebPki
            }
        };
        #[allow(deprecated, reason = "the server has the same cryptography")]
        let mut provider = ring::default_provider();
        // Browsers lead with X25519.
        provider.kx_groups = vec![kx_group::X25519, kx_group::SECP256R1, kx_group::SECP384R1];
        let provider = Arc::new(provider);
        let sockets = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let mut sockets = sockets.with_root_certificates(roots).with_no_client_auth();
        // Real players do not share their sessions, so each bot pays for a whole handshake.
        sockets.resumption = Resumption::disabled();
        let requests = TlsConfig::builder().root_certs(root_certs).unversioned_rustls_crypto_provider(provider).build();
        Ok(Self { sockets: Arc::new(sockets).into(), requests })
    }

    /// Writes a new certificate for 127.0.0.1, and then its key, to one PEM file, and trusts it.
    pub fn make_certificate(file: &Path) -> Result<Self> {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".into()])?;
        fs::write(file, made.cert.pem() + &made.signing_key.serialize_pem())?;
        Self::trusting(Some(file))
    }
}

fn read_certificates(file: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = fs::read_to_string(file)?;
    let certificates = CertificateDer::pem_slice_iter(text.trim_start_matches('\u{feff}').as_bytes());
    let certificates = certificates.collect::<Result<Vec<_>, _>>()?;
    ensure!(!certificates.is_empty(), "it has no PEM certificate");
    Ok(certificates)
}
