//! Which certificates of the database are trusted.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, DigitallySignedStruct, Error, OtherError, RootCertStore, SignatureScheme};
use x509_cert::der::Decode;
use x509_cert::spki::ObjectIdentifier;
use x509_cert::{Certificate, TbsCertificate};

use super::DatabaseError;
use crate::net::crypto_provider;

const COMMON_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.4.3");
const SUBJECT_ALT_NAME: ObjectIdentifier = ObjectIdentifier::new_unwrap("2.5.29.17");

/// Checks a certificate as a browser would, unless it is itself in `sslrootcert`. The self-signed one of PostgreSQL's
/// manual would fail a browser's checks: it is marked as an authority, and has its host only in its common name.
#[derive(Debug)]
pub(super) struct Verifier {
    listed: Vec<CertificateDer<'static>>,
    by_authority: Arc<WebPkiServerVerifier>,
}

impl Verifier {
    /// Takes the URL's `sslrootcert`: a file, `system`, or none for the public authorities that are built in.
    pub(super) fn new(root_cert: Option<&str>) -> Result<Self, DatabaseError> {
        let bad = |cause: &dyn std::fmt::Display| DatabaseError::BadRootCertificate(cause.to_string());
        let (mut roots, mut listed) = (RootCertStore::empty(), Vec::new());
        match root_cert {
            None => roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned()),
            Some("system") => _ = roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs),
            Some(file) => {
                let pem = std::fs::read_to_string(file).map_err(|error| bad(&error))?;
                for certificate in CertificateDer::pem_slice_iter(pem.trim_start_matches('\u{feff}').as_bytes()) {
                    let certificate = certificate.map_err(|error| bad(&error))?;
                    roots.add(certificate.clone()).map_err(|error| bad(&error))?;
                    listed.push(certificate);
                }
            }
        }
        let by_authority = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto_provider()).build();
        Ok(Self { listed, by_authority: by_authority.map_err(|_| bad(&"it holds no PEM certificate"))? })
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        der: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Err(error) = self.by_authority.verify_server_cert(der, intermediates, host, ocsp, now) else {
            return Ok(ServerCertVerified::assertion());
        };
        let Ok(Certificate { tbs_certificate: certificate, .. }) = Certificate::from_der(der) else {
            return Err(error);
        };
        if self.listed.contains(der) {
            check_listed(der, &certificate, host, now).map(|()| ServerCertVerified::assertion())
        } else if certificate.issuer == certificate.subject {
            Err(explained(&error, "It is self-signed, so give that very certificate as sslrootcert"))
        } else if !has_alt_names(&certificate) {
            Err(explained(&error, &format!("It has no subjectAltName: issue it again with one for {}", host.to_str())))
        } else {
            Err(error)
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority.verify_tls12_signature(message, der, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        der: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.by_authority.verify_tls13_signature(message, der, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.by_authority.supported_verify_schemes()
    }
}

/// Checks the dates and the host of a certificate that needs no authority.
fn check_listed(
    der: &CertificateDer,
    certificate: &TbsCertificate,
    host: &ServerName,
    now: UnixTime,
) -> Result<(), Error> {
    let parsed = ParsedCertificate::try_from(der).map_err(|error| explained(&error, "It must be X.509 version 3"))?;
    let is_host = |name: &[u8]| name.eq_ignore_ascii_case(host.to_str().as_bytes());
    let mut subject = certificate.subject.0.iter().flat_map(|part| part.0.iter());
    if now.as_secs() < certificate.validity.not_before.to_unix_duration().as_secs() {
        Err(CertificateError::NotValidYet.into())
    } else if now.as_secs() > certificate.validity.not_after.to_unix_duration().as_secs() {
        Err(CertificateError::Expired.into())
    } else if has_alt_names(certificate) {
        verify_server_name(&parsed, host)
    } else if subject.any(|field| field.oid == COMMON_NAME && is_host(field.value.value())) {
        Ok(())
    } else {
        let advice = format!("It is for {}, but the URL's host is {}", certificate.subject, host.to_str());
        Err(explained(&CertificateError::NotValidForName.into(), &advice))
    }
}

fn has_alt_names(certificate: &TbsCertificate) -> bool {
    certificate.extensions.iter().flatten().any(|extension| extension.extn_id == SUBJECT_ALT_NAME)
}

fn explained(error: &Error, advice: &str) -> Error {
    Error::Other(OtherError(Arc::new(std::io::Error::other(format!("{error}. {advice}")))))
}
