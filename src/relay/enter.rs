//! A request to enter a room, and the checks that need no room. The rest happens on the room's core.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::context::Context;
use super::peer::Location;
use super::wire::{ErrorCode, JoinAsSpectator, JoinRoom, Membership, Reconnect, RelayError};
use super::{address, names};
use crate::ConnId;

#[derive(Serialize, Deserialize)]
pub(crate) struct EnterRequest {
    pub operation: Option<Uuid>,
    #[serde(rename = "way")]
    pub kind: EnterKind,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum EnterKind {
    Join(JoinRoom),
    Watch(JoinAsSpectator),
    Return(Reconnect),
}

impl EnterKind {
    /// The message that carries a refusal of this kind of request.
    pub(crate) fn failure(&self) -> fn(RelayError) -> Membership {
        match self {
            Self::Join(_) => Membership::RoomJoinFailed,
            Self::Watch(_) => Membership::SpectatorJoinFailed,
            Self::Return(_) => Membership::ReconnectionFailed,
        }
    }

    /// Counts the request against the budgets, checks it, puts its code in upper case, and gives the lobby's slot.
    pub(crate) fn check(&mut self, cx: &mut Context, conn: ConnId) -> Result<u16, RelayError> {
        match self {
            Self::Join(request) => check_join(cx, conn, request),
            Self::Watch(request) => check_watch(cx, conn, request),
            Self::Return(request) => {
                not_draining(cx)?;
                let peer = cx.peer(conn);
                let is_own = peer.session.player_id == request.player_id;
                ErrorCode::PlayerAlreadyConnected.unless(!is_own, "that player is this connection")?;
                ErrorCode::ReconnectionFailed.unless(peer.location == Location::Nowhere, "leave your room first")?;
                Ok(address::slot_of_id(&cx.placement, request.room_id))
            }
        }
    }
}

pub(crate) fn not_draining(cx: &Context) -> Result<(), RelayError> {
    ErrorCode::ServerDraining.unless(!cx.is_draining(), "the server is restarting; try again in a moment")
}

pub(crate) fn charge_attempt(cx: &mut Context, conn: ConnId, creates: bool) -> Result<(), RelayError> {
    let (budgets, now_ms) = (cx.config.budgets.clone(), cx.now_ms);
    let spent = &mut cx.peer(conn).session.spent;
    let within = spent.joins.spend(1, budgets.joins, budgets.window_ms, now_ms)
        && (!creates || spent.creations.spend(1, budgets.creations, budgets.window_ms, now_ms));
    ErrorCode::RateLimitExceeded.unless(within, "too many attempts; wait a while")
}

fn check_join(cx: &mut Context, conn: ConnId, request: &mut JoinRoom) -> Result<u16, RelayError> {
    let join_only = request.join_only == Some(true);
    if request.room_code.is_none() && !join_only {
        not_draining(cx)?;
    }
    charge_attempt(cx, conn, request.room_code.is_none())?;
    names::check_game(&request.game_name, &cx.config)?;
    names::check_player(&request.player_name, &cx.config.names)?;
    let most = cx.config.limits.players_per_room;
    if request.max_players.is_some_and(|seats| !(1..=most).contains(&seats)) {
        return Err(ErrorCode::InvalidMaxPlayers.because(format!("max_players is from 1 to {most}")));
    }
    ErrorCode::InvalidInput.unless(!join_only || request.room_code.is_some(), "join_only needs a room_code")?;
    names::check_password(request.password.as_deref())?;
    ErrorCode::AlreadyInRoom.unless(cx.peer(conn).location == Location::Nowhere, "leave your room first")?;
    let Some(code) = &mut request.room_code else {
        // Any slot will do. Its core mints a code that leads there.
        return Ok(address::random_slot(&mut cx.random));
    };
    *code = names::normal_code(code, &cx.config)?;
    Ok(address::slot_of_code(&cx.placement, &request.game_name, code))
}

fn check_watch(cx: &mut Context, conn: ConnId, request: &mut JoinAsSpectator) -> Result<u16, RelayError> {
    not_draining(cx)?;
    charge_attempt(cx, conn, false)?;
    let location = cx.peer(conn).location;
    ErrorCode::SpectatorNotAllowed.unless(!matches!(location, Location::Seated(_)), "leave your seat first")?;
    ErrorCode::SpectatorJoinFailed.unless(location == Location::Nowhere, "you are already a spectator")?;
    names::check_player(&request.spectator_name, &cx.config.names)?;
    names::check_game(&request.game_name, &cx.config)?;
    request.room_code = names::normal_code(&request.room_code, &cx.config)?;
    names::check_password(request.password.as_deref())?;
    Ok(address::slot_of_code(&cx.placement, &request.game_name, &request.room_code))
}
