//! Why a request is refused, and why a connection is closed.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::Serialize;

/// Stock clients cannot decode a code that they do not know, so this list never grows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(crate) enum ErrorCode {
    InvalidInput,
    MessageTooLarge,
    RateLimitExceeded,
    TooManyConnections,
    MissingAppId,
    InvalidAppId,
    AuthenticationTimeout,
    ConnectTokenInvalid,
    ConnectTokenRequired,
    UnsupportedProtocolVersion,
    UnsupportedGameDataFormat,
    InvalidGameName,
    InvalidPlayerName,
    InvalidRoomCode,
    InvalidMaxPlayers,
    AlreadyInRoom,
    PasswordRequired,
    Banned,
    MaxRoomsPerGameExceeded,
    RoomSessionIncompatible,
    RoomNotFound,
    RoomFull,
    RoomCreationFailed,
    NotInRoom,
    InvalidRoomState,
    GameStartForbidden,
    GameStartNotReady,
    AuthorityNotSupported,
    AuthorityConflict,
    AuthorityDenied,
    SpectatorNotAllowed,
    SpectatorJoinFailed,
    TooManySpectators,
    NotASpectator,
    NotRoomAuthority,
    KickTargetNotFound,
    TransferTargetNotFound,
    Kicked,
    InvalidDeliveryClass,
    SignalTooLarge,
    SignalTargetNotFound,
    UnsupportedTransport,
    SignalRateLimited,
    PlayerAlreadyConnected,
    ReconnectionFailed,
    ReconnectionTokenInvalid,
    ReconnectionExpired,
    SlowConsumer,
    ActivityTimeout,
    ConnectionIdleTimeout,
    ServerDraining,
    InternalError,
}

impl ErrorCode {
    pub(crate) fn because(self, reason: impl Into<Cow<'static, str>>) -> RelayError {
        RelayError { reason: reason.into(), error_code: self }
    }

    /// Refuses unless `condition` holds.
    pub(crate) fn unless(self, condition: bool, reason: &'static str) -> Result<(), RelayError> {
        if condition { Ok(()) } else { Err(self.because(reason)) }
    }
}

/// A request that changed nothing.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Refusal")]
pub(crate) struct RelayError {
    /// For people. Programs go by `error_code`.
    pub reason: Cow<'static, str>,
    pub error_code: ErrorCode,
}

/// Why the server ends a connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Close {
    Shutdown,
    AuthTimeout,
    SlowConsumer,
    ProbeUnanswered,
    ActivityTimeout,
    IdleTimeout,
    RoomInactive,
    DeletedByOperator,
    RateLimited,
    KickedByAuthority,
    KickedByOperator,
    OutboundTooLarge,
    Refused,
    /// Its close frame has no code, which clients see as 1005.
    OverCapacity,
}

impl Close {
    /// The WebSocket close code and its reason text. The protocol fixes both, so several causes share them.
    pub fn frame(self) -> (u16, &'static str) {
        match self {
            Self::Shutdown => (4000, "server_shutdown"),
            Self::AuthTimeout => (4001, "auth_timeout"),
            Self::SlowConsumer => (4002, "slow_consumer"),
            Self::ProbeUnanswered | Self::ActivityTimeout => (4003, "activity_timeout"),
            Self::IdleTimeout => (4004, "idle_timeout"),
            Self::RoomInactive | Self::DeletedByOperator => (4005, "room_inactive"),
            Self::RateLimited => (4006, "inbound_rate_limited"),
            Self::KickedByAuthority | Self::KickedByOperator => (4007, "kicked"),
            Self::OutboundTooLarge => (1009, "outbound_message_too_large"),
            Self::Refused => (1000, "unregistered"),
            Self::OverCapacity => (1005, ""),
        }
    }

    /// The `Error` that goes before the close frame.
    pub(crate) fn last_error(self) -> Option<RelayError> {
        Some(match self {
            Self::AuthTimeout => ErrorCode::AuthenticationTimeout.because("Authenticate did not succeed in time"),
            Self::SlowConsumer => ErrorCode::SlowConsumer.because("this connection reads too slowly"),
            Self::ActivityTimeout => ErrorCode::ActivityTimeout.because("no valid message arrived in time"),
            Self::IdleTimeout => ErrorCode::ConnectionIdleTimeout.because("nothing arrived in time"),
            Self::RoomInactive => ErrorCode::RoomNotFound.because("the room was removed for inactivity"),
            Self::DeletedByOperator => ErrorCode::RoomNotFound.because("an operator deleted the room"),
            Self::RateLimited => ErrorCode::RateLimitExceeded.because("too many refused messages or pings"),
            Self::KickedByAuthority => ErrorCode::Kicked.because("the room's authority removed you"),
            Self::KickedByOperator => ErrorCode::Kicked.because("an operator removed you from the room"),
            Self::OverCapacity => ErrorCode::TooManyConnections.because("there are too many connections"),
            Self::Shutdown | Self::ProbeUnanswered | Self::OutboundTooLarge | Self::Refused => return None,
        })
    }
}
