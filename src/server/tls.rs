//! The players' certificate, which can be replaced while the server runs.

use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use serde::Deserialize;

use super::source::read_named;
use crate::net::{crypto_provider, server_crypto_provider};

/// The `[tls]` table: two PEM files, which may be the same one.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Files {
    pub certificate_file: PathBuf,
    pub key_file: PathBuf,
}

impl Files {
    /// The error begins with the key. It quotes nothing of the files, as a PEM parser's would.
    pub(crate) fn read(&self) -> Result<CertifiedKey, String> {
        let (chain_path, key_path) = (self.certificate_file.display(), self.key_file.display());
        let pem = |path, key| match read_named(path) {
            Ok(text) => Ok(text.trim_start_matches('\u{feff}').to_owned()),
            Err(why) => Err(format!("tls.{key}: {why}")),
        };
        let chain = CertificateDer::pem_slice_iter(pem(&self.certificate_file, "certificate_file")?.as_bytes())
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|chain| !chain.is_empty())
            .ok_or_else(|| format!("tls.certificate_file: {chain_path} is not a whole PEM certificate chain"))?;
        let key = PrivateKeyDer::from_pem_slice(pem(&self.key_file, "key_file")?.as_bytes())
            .map_err(|_| format!("tls.key_file: {key_path} is not a PEM private key without a passphrase"))?;
        CertifiedKey::from_der(chain, key, &crypto_provider()).map_err(|error| match error {
            rustls::Error::InconsistentKeys(_) => {
                format!("tls.key_file: {key_path} is not the key of the first certificate in {chain_path}")
            }
            rustls::Error::InvalidCertificate(why) => format!("tls.certificate_file: cannot use {chain_path}: {why}"),
            other => format!("tls.key_file: cannot use {key_path}: {other}"),
        })
    }
}

/// Its lock is taken once for each handshake.
#[derive(Debug)]
pub(crate) struct Certificate {
    files: Files,
    current: RwLock<Arc<CertifiedKey>>,
}

impl Certificate {
    pub(crate) fn load(files: Files) -> Result<Arc<Self>, String> {
        Ok(Arc::new(Self { current: RwLock::new(Arc::new(files.read()?)), files }))
    }

    pub(crate) fn server_config(self: Arc<Self>) -> Arc<ServerConfig> {
        let mut config = ServerConfig::builder_with_provider(server_crypto_provider())
            .with_safe_default_protocol_versions()
            .expect("the provider has TLS 1.2 and 1.3")
            .with_no_client_auth()
            .with_cert_resolver(self);
        config.alpn_protocols = vec![b"http/1.1".into(), b"http/1.0".into()];
        Arc::new(config)
    }

    pub(crate) fn reload(&self) {
        match self.files.read() {
            Ok(renewed) => {
                *self.current.write().unwrap_or_else(PoisonError::into_inner) = Arc::new(renewed);
                tracing::info!("the certificate is reloaded");
            }
            Err(why) => tracing::error!(why, "the old certificate stays"),
        }
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        Some(self.current.read().unwrap_or_else(PoisonError::into_inner).clone())
    }
}
