//! `POST /api/accounts/guest`: an identity for a player who has none.

use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::room::once::Answer;
use crate::token::{Claims, GUEST_PREFIX, Tokens};

pub(crate) const PATH: &str = "/api/accounts/guest";
const LIFETIME_S: u64 = 30 * 24 * 3_600;

#[derive(Default, Deserialize)]
struct Body {
    token: Option<String>,
}

pub(crate) fn answer(body: &[u8], tokens: &Tokens, now_s: u64) -> Answer {
    match grant(body, tokens, now_s) {
        Ok(claims) => Answer::new(
            200,
            &json!({
                "id": claims.player,
                "token": tokens.sign(&claims),
                "expiresAt": claims.expires_s * 1_000,
                "renewAt": (now_s + LIFETIME_S / 2) * 1_000,
            }),
        ),
        Err((error, message)) => Answer::error(400, error, message),
    }
}

/// A guest never chooses an id: it is random, or that of the guest token which they hold.
fn grant(body: &[u8], tokens: &Tokens, now_s: u64) -> Result<Claims, (&'static str, &'static str)> {
    let body = if body.is_empty() { Ok(Body::default()) } else { serde_json::from_slice(body) };
    let player = match body.map_err(|_| ("invalid_request", r#"send no body, or {"token": "..."} to renew"#))?.token {
        None => format!("{GUEST_PREFIX}{}", &Uuid::new_v4().simple().to_string()[8..]),
        Some(token) => {
            let held = tokens.verify(&token, now_s).filter(|claims| claims.guest);
            held.ok_or(("invalid_token", "only a guest token that is still valid can be renewed"))?.player
        }
    };
    Ok(Claims { player, expires_s: now_s + LIFETIME_S, guest: true, ..Claims::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tokens() -> Tokens {
        Tokens::new("a secret for tests").unwrap()
    }

    fn renew(claims: &Claims, now_s: u64) -> Result<Claims, &'static str> {
        let body = json!({ "token": tokens().sign(claims) }).to_string();
        grant(body.as_bytes(), &tokens(), now_s).map_err(|(error, _)| error)
    }

    #[test]
    fn renewal_keeps_the_id() {
        let guest = grant(b"", &tokens(), 100).unwrap();
        assert_eq!(renew(&guest, 200), Ok(Claims { expires_s: 200 + LIFETIME_S, ..guest.clone() }));
        assert_eq!(renew(&guest, guest.expires_s), Err("invalid_token"));
    }

    #[test]
    fn nobody_elses_id() {
        let (first, second) = (grant(b"", &tokens(), 0).unwrap(), grant(br#"{"id":"ann"}"#, &tokens(), 0).unwrap());
        assert!(second.player.starts_with(GUEST_PREFIX) && second.player != first.player);
        for player in ["ann", "lobby-1", &first.player] {
            let claims = Claims { player: player.into(), expires_s: 10, ..Claims::default() };
            assert_eq!(renew(&claims, 0), Err("invalid_token"));
        }
    }
}
