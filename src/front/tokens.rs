//! Whose request it is, by its join token.

use super::denial::{Denial, Reason};
use super::{Front, query};
use crate::net::Request;
use crate::room::json::{self, MAX_SMALL_BYTES};
use crate::room::names::{is_display_name, is_player_id};
use crate::token::Claims;

impl Front {
    /// A token with a scope passes only if `is_in_scope` says so of that.
    pub(super) fn verify_token(
        &self,
        request: &Request,
        now_ms: u64,
        is_in_scope: impl Fn(&str) -> bool,
    ) -> Result<Claims, Denial> {
        let token = query::token(request).ok_or_else(|| Reason::TokenMissing.because("there is no join token"))?;
        // It is checked as of time 0, so that an expired token is told apart from a forged one.
        let Some(claims) = self.setup.tokens.verify(&token, 0) else {
            return Err(Reason::TokenInvalid.because("the join token is malformed, or signed with another secret"));
        };
        if claims.expires_s <= (self.setup.wall_ms)(now_ms) / 1_000 {
            Err(Reason::TokenExpired.because("the join token has expired"))
        } else if !claims.scope.as_deref().is_none_or(is_in_scope) {
            Err(Reason::TokenForAnotherRoom.because("the join token is for one room or queue, and this is not it"))
        } else if !is_player_id(&claims.player) || !claims.name.as_deref().is_none_or(is_display_name) {
            Err(Reason::BadClaims.because("the join token has a malformed player id or name"))
        } else if claims.party.is_some() != claims.party_size.is_some()
            || !claims.party.as_deref().is_none_or(is_player_id)
        {
            Err(Reason::BadClaims.because("the join token must have both a party's id and its size, or neither"))
        } else if let Some(Err(why)) =
            claims.custom.as_ref().map(|custom| json::check("the join token's claims", custom, MAX_SMALL_BYTES))
        {
            Err(Reason::BadClaims.because(why))
        } else {
            Ok(claims)
        }
    }
}
