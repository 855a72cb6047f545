//! How nodes know each other: each makes a key as it starts, and trusts the certificates that the database lists.

use std::sync::Arc;

use rcgen::{CertificateParams, DnType, KeyPair};
use rustls::client::Resumption;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName};
use rustls::server::WebPkiClientVerifier;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use uuid::Uuid;

use super::registry::LiveNode;
use crate::net::{crypto_provider, server_crypto_provider};

type Error = Box<dyn std::error::Error + Send + Sync>;

/// Every certificate has this name. What tells nodes apart is which certificate is trusted.
const NAME: &str = "node.tickshard.invalid";

pub(crate) struct Identity {
    pub certificate: Vec<u8>,
    key: Arc<SingleCertAndKey>,
}

impl Identity {
    pub(crate) fn new() -> Result<Self, Error> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ED25519)?;
        let mut fields = CertificateParams::new([NAME.to_owned()])?;
        fields.distinguished_name.push(DnType::CommonName, Uuid::new_v4().to_string());
        let certificate = fields.self_signed(&key)?.der().clone();
        let key = PrivatePkcs8KeyDer::from(key.serialize_der()).into();
        let key = CertifiedKey::from_der(vec![certificate.clone()], key, &crypto_provider())?;
        Ok(Self { certificate: certificate.to_vec(), key: Arc::new(key.into()) })
    }

    pub(crate) fn name() -> ServerName<'static> {
        NAME.try_into().expect("a valid name")
    }

    /// Lets in these nodes and nobody else.
    pub(crate) fn accepting(&self, nodes: &[LiveNode]) -> Result<Arc<ServerConfig>, Error> {
        let verifier = WebPkiClientVerifier::builder_with_provider(roots(nodes)?, crypto_provider());
        let mut config = ServerConfig::builder_with_provider(server_crypto_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(verifier.clear_root_hint_subjects().build()?)
            .with_cert_resolver(self.key.clone());
        config.send_tls13_tickets = 0;
        Ok(Arc::new(config))
    }

    /// Speaks only to this node.
    pub(crate) fn connecting(&self, node: &LiveNode) -> Result<Arc<ClientConfig>, Error> {
        let mut config = ClientConfig::builder_with_provider(crypto_provider())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots(std::slice::from_ref(node))?)
            .with_client_cert_resolver(self.key.clone());
        config.resumption = Resumption::disabled();
        Ok(Arc::new(config))
    }
}

fn roots(nodes: &[LiveNode]) -> Result<Arc<RootCertStore>, rustls::Error> {
    let mut roots = RootCertStore::empty();
    nodes.iter().try_for_each(|node| roots.add(CertificateDer::from_slice(&node.info.certificate)))?;
    Ok(Arc::new(roots))
}
