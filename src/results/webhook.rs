//! One signed POST, as the Standard Webhooks specification has it.

use std::fmt;
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use uuid::Uuid;

use crate::net::crypto_provider;

/// Where results go.
#[derive(Clone, PartialEq, Eq, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Webhook {
    /// An `http://` or `https://` address.
    pub url: String,
    /// `whsec_` and the key in base64. Any other text is itself the key.
    pub secret: String,
}

/// What is wrong with a [`Webhook`].
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadWebhook {
    /// The URL cannot be posted to.
    #[error("the webhook's URL must be a full http:// or https:// address")]
    Url,
    /// There is no key to sign with.
    #[error("the webhook's secret is empty")]
    EmptySecret,
    /// The key cannot be decoded.
    #[error("the webhook's secret begins with whsec_, but the rest is not base64")]
    SecretNotBase64,
}

impl Webhook {
    /// For refusing a bad configuration at start-up.
    pub(crate) fn check(&self) -> Result<(), BadWebhook> {
        Endpoint::new(self, Duration::ZERO).map(drop)
    }
}

/// Shows neither field, as a URL often holds a secret too.
impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Webhook").finish_non_exhaustive()
    }
}

/// A webhook whose URL and key have been checked.
#[derive(Clone)]
pub(crate) struct Endpoint {
    agent: ureq::Agent,
    url: Uri,
    mac: Hmac<Sha256>,
}

impl Endpoint {
    pub(crate) fn new(webhook: &Webhook, timeout: Duration) -> Result<Self, BadWebhook> {
        Self::trusting(RootCerts::WebPki, webhook, timeout)
    }

    pub(crate) fn trusting(roots: RootCerts, webhook: &Webhook, timeout: Duration) -> Result<Self, BadWebhook> {
        let url: Uri = webhook.url.trim().parse().map_err(|_| BadWebhook::Url)?;
        // `Uri` takes a port that is out of range, and then says that there is none.
        let has_bad_port = url
            .authority()
            .is_some_and(|at| !at.as_str().ends_with(at.host()) && at.port_u16().is_none_or(|port| port == 0));
        if !matches!(url.scheme_str(), Some("http" | "https")) || has_bad_port || url.host().is_none_or(str::is_empty) {
            return Err(BadWebhook::Url);
        }
        let secret = webhook.secret.trim();
        let key = match secret.strip_prefix("whsec_") {
            Some(key) => STANDARD_NO_PAD.decode(key.trim_end_matches('=')).map_err(|_| BadWebhook::SecretNotBase64)?,
            None => secret.into(),
        };
        let mac = Hmac::new_from_slice(&key).ok().filter(|_| !key.is_empty()).ok_or(BadWebhook::EmptySecret)?;
        let tls = TlsConfig::builder().root_certs(roots).unversioned_rustls_crypto_provider(crypto_provider());
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .timeout_global(Some(timeout))
            .max_redirects(0)
            .http_status_as_error(false)
            .proxy(None)
            .user_agent(concat!("tickshard/", env!("CARGO_PKG_VERSION")));
        Ok(Self { agent: config.build().into(), url, mac })
    }

    /// The error is fit for the log.
    pub(crate) fn post(&self, id: Uuid, now_s: u64, json: &[u8]) -> Result<(), String> {
        let id = id.to_string();
        let request = self
            .agent
            .post(&self.url)
            .content_type("application/json")
            .header("webhook-id", &id)
            .header("webhook-timestamp", now_s)
            .header("webhook-signature", self.signature(&id, now_s, json));
        match request.send(json) {
            Ok(response) if response.status().is_success() => Ok(()),
            Ok(response) => Err(format!("it answered {}", response.status())),
            // This error quotes the URL.
            Err(ureq::Error::BadUri(_)) => Err(BadWebhook::Url.to_string()),
            Err(error) => Err(error.to_string()),
        }
    }

    pub(crate) fn signature(&self, id: &str, now_s: u64, json: &[u8]) -> String {
        let mac = self.mac.clone().chain_update(format!("{id}.{now_s}.")).chain_update(json);
        format!("v1,{}", STANDARD.encode(mac.finalize().into_bytes()))
    }
}
