//! Who may use the admin address.
//!
//! With a token, it serves whoever shows that. Without one, it serves every user of this machine. It never serves a
//! page of another site, although the browser that runs the page is on this machine. A second token opens only the
//! backend's routes.

use std::net::{IpAddr, SocketAddr};

use hyper::http::uri::Authority;
use hyper::{HeaderMap, StatusCode};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::reply::ApiError;
use crate::front::FORWARDING_HEADERS;

const MIN_TOKEN_CHARS: usize = 16;

/// Secrets are kept as digests, which compare in the same time whatever their lengths.
pub(crate) struct Access {
    token: Option<[u8; 32]>,
    backend_token: Option<[u8; 32]>,
    backup_key: [u8; 32],
}

/// The config's `admin_token` and `backend_token`.
#[derive(Clone, Copy)]
pub(crate) struct Tokens<'a> {
    pub admin: Option<&'a str>,
    pub backend: Option<&'a str>,
}

/// Refuses a configuration that would leave the admin address open to strangers.
pub(crate) fn check_config(listen: SocketAddr, Tokens { admin, backend }: Tokens) -> Result<(), String> {
    let advice = "such as the output of `openssl rand -hex 32`";
    let is_weak = |token: &str| token.len() < MIN_TOKEN_CHARS || !token.bytes().all(|byte| byte.is_ascii_graphic());
    for (key, token) in [("admin_token", admin), ("backend_token", backend)] {
        if token.is_some_and(is_weak) {
            return Err(format!("{key} must be at least {MIN_TOKEN_CHARS} ASCII characters with no spaces, {advice}"));
        }
    }
    match admin {
        Some(_) if admin == backend => Err("backend_token must differ from admin_token, or it opens everything".into()),
        None if backend.is_some() => Err("backend_token needs an admin_token too, or no route asks for a token".into()),
        None if !listen.ip().to_canonical().is_loopback() => Err(format!(
            "admin_listen is {listen}, where others can reach it. Set admin_token to a secret, {advice}, or listen on \
             127.0.0.1"
        )),
        _ => Ok(()),
    }
}

impl Access {
    pub(crate) fn new(Tokens { admin, backend }: Tokens, backup_key: &str) -> Self {
        Self { token: admin.map(digest), backend_token: backend.map(digest), backup_key: digest(backup_key) }
    }

    /// For every request. A site can point its own name at 127.0.0.1, and the browser then takes us for that site.
    pub(crate) fn check_host(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        let is_forwarded = FORWARDING_HEADERS.iter().any(|&name| headers.contains_key(name));
        if self.token.is_some() || (text(headers, "host").is_some_and(is_loopback) && !is_forwarded) {
            return Ok(());
        }
        let why = "without admin_token, this is served only as localhost or 127.0.0.1, and not through a proxy";
        Err(ApiError::new(StatusCode::FORBIDDEN, why))
    }

    /// For all but the dashboard's own files, which are the same on every server.
    pub(crate) fn check_api(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        check_site(headers)?;
        if self.token.is_none_or(|token| has_bearer_token(headers, &token)) {
            return Ok(());
        }
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "send the admin token as `Authorization: Bearer TOKEN`"))
    }

    pub(crate) fn check_backend(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        check_site(headers)?;
        if self.token.is_none()
            || self.token.iter().chain(&self.backend_token).any(|token| has_bearer_token(headers, token))
        {
            return Ok(());
        }
        Err(ApiError::new(
            StatusCode::UNAUTHORIZED,
            "send the backend's or the admin token as `Authorization: Bearer TOKEN`",
        ))
    }

    /// A backup holds the secret that signs tokens, which other users of this machine must not have.
    pub(crate) fn check_backup(&self, headers: &HeaderMap) -> Result<(), ApiError> {
        check_site(headers)?;
        if self.token.iter().chain([&self.backup_key]).any(|secret| has_bearer_token(headers, secret)) {
            return Ok(());
        }
        Err(ApiError::new(StatusCode::UNAUTHORIZED, "a backup takes the admin token; or use the `backup` command"))
    }
}

/// Browsers send `Sec-Fetch-Site` only to HTTPS and loopback, and otherwise `Origin` on all that could do harm.
fn check_site(headers: &HeaderMap) -> Result<(), ApiError> {
    let is_ours = match (headers.get("sec-fetch-site"), headers.get("origin")) {
        (Some(site), _) => site == "same-origin" || site == "none",
        (None, Some(_)) => text(headers, "origin")
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, host)| Some(host) == text(headers, "host")),
        (None, None) => true,
    };
    is_ours.then_some(()).ok_or_else(|| ApiError::new(StatusCode::FORBIDDEN, "another site's page may not ask this"))
}

/// Any port will do, as an SSH tunnel has its own.
fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
    })
}

fn has_bearer_token(headers: &HeaderMap, secret: &[u8; 32]) -> bool {
    let credentials = text(headers, "authorization").and_then(|value| value.split_once(' '));
    credentials.is_some_and(|(scheme, shown)| {
        scheme.eq_ignore_ascii_case("bearer") && digest(shown.trim()).ct_eq(secret).into()
    })
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn digest(secret: &str) -> [u8; 32] {
    Sha256::digest(secret).into()
}
