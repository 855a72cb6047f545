//! Connect tokens: `sfct_v1.<claims>.<signature>`, signed with Ed25519 by the operator's own backend.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use ed25519_dalek::{Signature, VerifyingKey};
use serde::Deserialize;

const PREFIX: &str = "sfct_v1.";
const MAX_BYTES: usize = 2048;
/// Five minutes, and one more for the signer's clock.
const MAX_LIFETIME_S: u64 = 360;

#[derive(Deserialize)]
struct Claims {
    app_id: String,
    exp: u64,
    nonce: String,
}

/// Either base64 alphabet will do, padded or not.
pub(crate) fn parse_key(text: &str) -> Option<VerifyingKey> {
    let text = text.trim().trim_end_matches('=');
    let bytes = STANDARD_NO_PAD.decode(text).or_else(|_| URL_SAFE_NO_PAD.decode(text)).ok()?;
    VerifyingKey::from_bytes(&bytes.try_into().ok()?).ok().filter(|key| !key.is_weak())
}

pub(crate) fn is_valid(token: &str, key: &VerifyingKey, app_id: &str, now_ms: u64) -> bool {
    let now_s = now_ms / 1000;
    signed_claims(token, key).is_some_and(|claims| {
        claims.app_id == app_id
            && (now_s + 1..=now_s + MAX_LIFETIME_S).contains(&claims.exp)
            && (1..=128).contains(&claims.nonce.len())
    })
}

fn signed_claims(token: &str, key: &VerifyingKey) -> Option<Claims> {
    let (signed, signature) = token.rsplit_once('.').filter(|_| token.len() <= MAX_BYTES)?;
    let claims = URL_SAFE_NO_PAD.decode(signed.strip_prefix(PREFIX)?).ok()?;
    let signature = Signature::from_slice(&URL_SAFE_NO_PAD.decode(signature).ok()?).ok()?;
    key.verify_strict(signed.as_bytes(), &signature).ok()?;
    serde_json::from_slice(&claims).ok()
}
