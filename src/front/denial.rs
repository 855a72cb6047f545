//! Telling a client why its request is refused, or its WebSocket is not opened.
//!
//! Browsers hide the answer to an upgrade. So a POST to the same address meets the same checks, and any page may read
//! its answer.

use super::response;
use crate::limits::{LimitReached, LogThrottle};
use crate::net::{Request, Response};
use crate::room::once::Answer;

#[derive(Clone, Copy)]
pub(super) enum Reason {
    BadAddress,
    NoSuchPath,
    NoSuchGame,
    DemosOff,
    RelayOff,
    OriginNotAllowed,
    TokenMissing,
    TokenInvalid,
    TokenExpired,
    TokenForAnotherRoom,
    BadClaims,
    NotEnabled,
    NoSuchQueue,
    NoSuchReplay,
    InvalidRequest,
    InvalidOptions,
    InvalidFilter,
    InvalidName,
    RateLimited,
    Unavailable,
    NotAnUpgrade,
}

/// A reason, and the words for a person.
pub(super) struct Denial(Reason, String);

/// Logs refused upgrades, at a bounded rate for each reason.
#[derive(Default)]
pub(super) struct DenialLog([LogThrottle; Reason::NotAnUpgrade as usize + 1]);

impl Reason {
    pub(crate) fn because(self, message: impl ToString) -> Denial {
        Denial(self, message.to_string())
    }

    fn status_and_code(self) -> (u16, &'static str) {
        match self {
            Self::BadAddress => (400, "bad_address"),
            Self::NoSuchPath => (404, "bad_address"),
            Self::NoSuchGame => (404, "no_such_game"),
            Self::DemosOff => (404, "demos_off"),
            Self::RelayOff => (404, "relay_off"),
            Self::OriginNotAllowed => (403, "origin_not_allowed"),
            Self::TokenMissing => (401, "token_missing"),
            Self::TokenInvalid => (401, "token_invalid"),
            Self::TokenExpired => (401, "token_expired"),
            Self::TokenForAnotherRoom => (401, "token_for_another_room"),
            Self::BadClaims => (400, "token_invalid"),
            Self::NotEnabled => (404, "not_enabled"),
            Self::NoSuchQueue => (404, "no_such_queue"),
            Self::NoSuchReplay => (404, "no_such_replay"),
            Self::InvalidRequest => (400, "invalid_request"),
            Self::InvalidOptions => (400, "invalid_options"),
            Self::InvalidFilter => (400, "invalid_filter"),
            Self::InvalidName => (400, "invalid_name"),
            Self::RateLimited => (429, "rate_limited"),
            Self::Unavailable => (503, "unavailable"),
            Self::NotAnUpgrade => (426, "upgrade_required"),
        }
    }
}

impl Denial {
    pub(crate) fn not_an_upgrade() -> Self {
        Reason::NotAnUpgrade.because("this address is reached by WebSocket")
    }
}

impl From<LimitReached> for Denial {
    fn from(reached: LimitReached) -> Self {
        if reached.is_own() { Reason::RateLimited } else { Reason::Unavailable }.because(reached.message())
    }
}

impl DenialLog {
    pub(crate) fn answer(&self, request: &Request, Denial(reason, message): Denial, now_ms: u64) -> Response {
        let (status, code) = reason.status_and_code();
        if request.is_upgrade() && self.0[reason as usize].allows(now_ms) {
            let path = &request.path[..request.path.floor_char_boundary(200)];
            tracing::warn!(reason = code, path, "a connection was refused: {message}");
        }
        let response = response(Answer::error(status, code, &message));
        if status == 426 { response.header("Upgrade", "websocket") } else { response }
    }
}
