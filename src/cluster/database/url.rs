//! Where the database is, and how it is trusted. A URL may hold a password, so no error repeats any part of one.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, LoadBalanceHosts, SslMode, TargetSessionAttrs};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::DatabaseError;
use super::trust::Verifier;
use crate::net::crypto_provider;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);

/// How to connect to the database.
#[derive(Clone)]
pub(crate) struct Target {
    pub(in crate::cluster) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

impl Target {
    /// Reads a `postgres://` URL, and the root certificates that it names.
    pub(crate) fn parse(url: &str) -> Result<Self, DatabaseError> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(DatabaseError::BadUrl);
        }
        // tokio-postgres knows neither `verify-full` nor `sslrootcert`.
        let (base, query) = url.split_once('?').unwrap_or((url, ""));
        let (mut mode, mut root_file, mut others) = (None, None, Vec::new());
        for parameter in query.split('&').filter(|parameter| !parameter.is_empty()) {
            match parameter.split_once('=') {
                Some(("sslmode", value)) => mode = Some(value),
                Some(("sslrootcert", value)) => root_file = Some(percent_decode_str(value).decode_utf8_lossy()),
                _ => others.push(parameter),
            }
        }
        let mut config: Config = format!("{base}?{}", others.join("&")).parse().map_err(|_| DatabaseError::BadUrl)?;
        let is_local =
            config.get_hosts().iter().all(is_local) && config.get_hostaddrs().iter().all(IpAddr::is_loopback);
        config.ssl_mode(match mode {
            None if is_local && root_file.is_none() => SslMode::Disable,
            Some("disable") => SslMode::Disable,
            None | Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(DatabaseError::BadSslMode),
        });
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        // Of several hosts, find the primary. In random order, one that hangs cannot hide the others for long.
        config.target_session_attrs(TargetSessionAttrs::ReadWrite).load_balance_hosts(LoadBalanceHosts::Random);
        config.connect_timeout(CONNECT_TIMEOUT);

        let tls = ClientConfig::builder_with_provider(crypto_provider()).with_safe_default_protocol_versions();
        let tls = tls.expect("the provider has the default versions");
        let verifier = Arc::new(Verifier::new(root_file.as_deref())?);
        let tls = tls.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth();
        Ok(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

fn is_local(host: &Host) -> bool {
    match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    }
}
