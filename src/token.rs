//! Join tokens: `v1.<payload>.<signature>`, the only source of a player's identity.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

const MIN_SECRET_CHARS: usize = 16;

/// Player ids that begin like this are made by the server, for guests.
pub const GUEST_PREFIX: &str = "guest-";
/// Player ids that begin like this are made by the server, for the players of a lobby.
pub const LOBBY_PREFIX: &str = "lobby-";

/// What a token says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The player's id.
    #[serde(rename = "p")]
    pub player: String,
    /// Unix seconds from which the token is void.
    #[serde(rename = "e", deserialize_with = "whole_seconds")]
    pub expires_s: u64,
    /// The player's display name.
    #[serde(rename = "n", skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The one room that it opens, as `room` or `game/room`, or the one queue. Without it, any.
    #[serde(rename = "s", skip_serializing_if = "Option::is_none")]
    pub scope: Option<String>,
    /// It was given to a guest, who may renew it.
    #[serde(rename = "g", default, skip_serializing_if = "std::ops::Not::not")]
    pub guest: bool,
    /// Whatever the studio's backend wants hooks to know of the player: 2 KiB of JSON at most. The player can read it.
    #[serde(rename = "c", skip_serializing_if = "Option::is_none")]
    pub custom: Option<serde_json::Value>,
    /// The id of a party that the backend has formed, whose members a queue keeps together.
    #[serde(rename = "pa", skip_serializing_if = "Option::is_none")]
    pub party: Option<String>,
    /// How many members that party has.
    #[serde(rename = "ps", skip_serializing_if = "Option::is_none")]
    pub party_size: Option<usize>,
}

/// JavaScript's `Date.now() / 1000` has a fraction.
fn whole_seconds<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    f64::deserialize(deserializer).map(|seconds| seconds as u64)
}

impl Claims {
    /// Whether the scope allows this room.
    pub fn opens(&self, game: &str, room: &str) -> bool {
        scope_opens(self.scope.as_deref(), game, room)
    }
}

pub(crate) fn scope_opens(scope: Option<&str>, game: &str, room: &str) -> bool {
    scope.is_none_or(|scope| scope == room || scope.split_once('/') == Some((game, room)))
}

/// The secret is too short to sign with.
#[derive(Debug, thiserror::Error)]
#[error("a token secret needs at least {MIN_SECRET_CHARS} characters")]
pub struct WeakSecret;

/// Signs and checks join tokens.
#[derive(Clone)]
pub struct Tokens {
    key: Hmac<Sha256>,
    /// Their tokens are still good, but they sign no more.
    old_keys: Vec<Hmac<Sha256>>,
}

impl Tokens {
    /// `secret` has at least 16 characters.
    pub fn new(secret: &str) -> Result<Self, WeakSecret> {
        let key = Hmac::new_from_slice(secret.as_bytes()).ok().filter(|_| secret.chars().count() >= MIN_SECRET_CHARS);
        key.map(|key| Self { key, old_keys: Vec::new() }).ok_or(WeakSecret)
    }

    /// Also accepts the tokens of an earlier secret, so that it can be replaced without throwing anyone out.
    pub fn accepting(mut self, old_secret: &str) -> Result<Self, WeakSecret> {
        self.old_keys.push(Self::new(old_secret)?.key);
        Ok(self)
    }

    /// Tells whether two servers have the same secrets, and gives away no more of them than a token does. The first is
    /// that of the secret that signs.
    pub fn fingerprints(&self) -> Vec<Vec<u8>> {
        let keys = std::iter::once(&self.key).chain(&self.old_keys);
        keys.map(|key| key.clone().chain_update("fingerprint").finalize().into_bytes().to_vec()).collect()
    }

    /// Makes a token.
    pub fn sign(&self, claims: &Claims) -> String {
        let signed = format!("v1.{}", BASE64.encode(serde_json::to_vec(claims).expect("strings and numbers")));
        let signature = self.key.clone().chain_update(&signed).finalize().into_bytes();
        format!("{signed}.{}", BASE64.encode(signature))
    }

    /// What a token says, if it is ours and has not expired.
    pub fn verify(&self, token: &str, now_s: u64) -> Option<Claims> {
        let (signed, signature) = token.rsplit_once('.')?;
        let signature = BASE64.decode(signature).ok()?;
        let mut keys = std::iter::once(&self.key).chain(&self.old_keys);
        keys.find(|&key| key.clone().chain_update(signed).verify_slice(&signature).is_ok())?;
        let claims: Claims = serde_json::from_slice(&BASE64.decode(signed.strip_prefix("v1.")?).ok()?).ok()?;
        (claims.expires_s > now_s).then_some(claims)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIA: &str =
        "v1.eyJwIjoibWlhIiwiZSI6NDEwMjQ0NDgwMCwicyI6ImxvYmJ5In0.kNWFvlO-hMjp0u8rTZRNuTP1GJ-I9DEiSMzQHtA5g3U";

    fn mia(scope: &str) -> Claims {
        Claims { player: "mia".into(), expires_s: 4_102_444_800, scope: Some(scope.into()), ..Claims::default() }
    }

    #[test]
    fn known_token() {
        let tokens = Tokens::new("0123456789abcdef").unwrap();
        assert_eq!(tokens.sign(&mia("lobby")), MIA);
        assert_eq!(tokens.verify(MIA, 4_102_444_799), Some(mia("lobby")));
        assert_eq!(tokens.verify(MIA, 4_102_444_800), None);
    }

    #[test]
    fn any_changed_character_voids_it() {
        let tokens = Tokens::new("0123456789abcdef").unwrap();
        for at in 0..MIA.len() {
            let changed = format!("{}{}{}", &MIA[..at], if &MIA[at..=at] == "A" { "B" } else { "A" }, &MIA[at + 1..]);
            assert_eq!(tokens.verify(&changed, 0), None, "{changed}");
        }
    }

    #[test]
    fn old_secret_verifies_and_never_signs() {
        let new = Tokens::new("another secret, as long").unwrap();
        let both = new.clone().accepting("0123456789abcdef").unwrap();
        assert_eq!((new.verify(MIA, 0), both.verify(MIA, 0)), (None, Some(mia("lobby"))));
        assert_eq!(both.sign(&mia("lobby")), new.sign(&mia("lobby")));
    }

    #[test]
    fn scopes() {
        assert!(mia("lobby").opens("chess", "lobby"));
        assert!(mia("chess/lobby").opens("chess", "lobby"));
        assert!(!mia("chess/lobby").opens("poker", "lobby"));
        assert!(!mia("chess").opens("chess", "lobby"));
    }

    #[test]
    fn short_secret() {
        assert!(Tokens::new("0123456789abcde").is_err());
    }
}
