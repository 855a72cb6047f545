//! Taking a seat, for the first time or again.
//!
//! It has two steps. A request that passes its checks becomes a pending seat, which is saved. Once that is durable,
//! the checks that depend on other players run again, and the player is seated. Until then the other members are not
//! told of the newcomer, so nobody's game data waits for the disk.

use uuid::Uuid;

use super::saving::Waiter;
use super::{Lobby, LobbyMeta, Player, Seat};
use crate::ConnId;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::peer::{Location, Receipt};
use crate::relay::secrets::Hashed;
use crate::relay::session::Capabilities;
use crate::relay::wire::{ErrorCode, Event, JoinRoom, LobbyState, Membership, OperationResult, Reconnect, RelayError};
use crate::relay::{address, names};

/// A seat that is being saved, and that the other members do not know of yet.
pub(crate) struct PendingSeat {
    pub reply_to: ReplyTo,
    pub seat: Seat,
    pub returning: bool,
    pub capabilities: Capabilities,
    pub token: Option<String>,
}

impl PendingSeat {
    pub(crate) fn failure(&self, refusal: RelayError) -> Membership {
        if self.returning { Membership::ReconnectionFailed(refusal) } else { Membership::RoomJoinFailed(refusal) }
    }
}

impl Lobby {
    /// A new room, with a pending seat for its creator.
    pub(crate) fn create(
        cx: &mut Context,
        reply_to: ReplyTo,
        request: JoinRoom,
        code: String,
    ) -> Result<Self, RelayError> {
        let (config, app_id) = (cx.config.clone(), cx.peer(reply_to.conn).session.app.clone());
        let app = config.app(app_id.as_deref());
        let most = app.and_then(|app| app.players_per_room).map_or(u8::MAX, u8::from);
        let max_players = request.max_players.unwrap_or(config.default_max_players.min(most));
        if max_players > most {
            return Err(ErrorCode::InvalidMaxPlayers.because(format!("max_players is from 1 to {most} for this app")));
        }
        let slot = address::slot_of_code(&cx.placement, &request.game_name, &code);
        let meta = LobbyMeta {
            id: address::mint_id(&cx.placement, slot, &mut cx.random),
            game: request.game_name,
            code,
            app: app_id,
            max_players,
            supports_authority: request.supports_authority.unwrap_or(true),
            password: request.password.map(|password| Hashed::new(&password, &mut cx.random)),
            state: LobbyState::Waiting,
            plan_kind: None,
            r#match: None,
            bans: Vec::new(),
            joins: 0,
        };
        let caps =
            [config.limits.rooms, config.limits.rooms_per_game, app.and_then(|app| app.rooms).unwrap_or(u32::MAX)];
        let permit = cx.admission.lobby(&meta.game, meta.app.as_deref(), caps);
        let permit = permit.ok_or_else(|| ErrorCode::MaxRoomsPerGameExceeded.because("there are too many rooms"))?;
        let mut lobby = Self::new(meta, slot, permit, cx.now_ms);
        let seat = Seat {
            authority: lobby.meta.supports_authority,
            ..new_seat(cx, reply_to, request.player_name, request.join_token)
        };
        lobby.save_pending_seat(cx, reply_to, seat, false);
        Ok(lobby)
    }

    pub(crate) fn join(&mut self, cx: &mut Context, reply_to: ReplyTo, request: JoinRoom) -> Result<(), RelayError> {
        self.check_access(cx, reply_to, request.password.as_deref())?;
        let seat = new_seat(cx, reply_to, request.player_name, request.join_token);
        self.check_vacancy(&seat, cx.peer(reply_to.conn).session.capabilities, false)?;
        self.save_pending_seat(cx, reply_to, seat, false);
        Ok(())
    }

    pub(crate) fn reconnect(
        &mut self,
        cx: &mut Context,
        reply_to: ReplyTo,
        request: &Reconnect,
    ) -> Result<(), RelayError> {
        let id = request.player_id;
        let connected = self.members().any(|(.., member)| member == id);
        ErrorCode::PlayerAlreadyConnected.unless(!connected, "that player is still connected; try again shortly")?;
        let away = self.away.iter().find(|away| away.seat.id == id).ok_or_else(Self::no_such_seat)?;
        let claimed = self.saves.pending_seats().any(|pending| pending.seat.id == id);
        ErrorCode::ReconnectionFailed.unless(!claimed, "another connection is claiming that seat")?;
        check_not_kicked(away.kicked)?;
        let token = away.seat.tokens.iter().find(|token| token.matches(&request.auth_token));
        let token = token.ok_or_else(|| ErrorCode::ReconnectionTokenInvalid.because("that is not the latest token"))?;
        ErrorCode::ReconnectionExpired.unless(away.window_left_ms(cx) > 0, "it is too late; join by code")?;
        self.check_app(cx, reply_to)?;
        let seat = Seat { epoch: away.seat.epoch + 1, tokens: vec![token.clone()], ..away.seat.clone() };
        self.check_vacancy(&seat, cx.peer(reply_to.conn).session.capabilities, true)?;
        self.save_pending_seat(cx, reply_to, seat, true);
        Ok(())
    }

    /// The player's `Reconnected` has arrived, so the token that they came back with is no longer needed.
    pub(crate) fn void_old_token(&mut self, cx: &mut Context, conn: ConnId) {
        let index = self.index_of(conn);
        self.players[index].seat.tokens.remove(0);
        self.saves.soon(cx.now_ms);
    }

    pub(crate) fn no_such_room() -> RelayError {
        ErrorCode::RoomNotFound.because("there is no such room")
    }

    pub(crate) fn no_such_seat() -> RelayError {
        ErrorCode::ReconnectionFailed.because("that room has no seat to take back; join by code")
    }

    fn check_app(&self, cx: &mut Context, reply_to: ReplyTo) -> Result<(), RelayError> {
        let foreign = self.meta.app.is_some() && self.meta.app != cx.peer(reply_to.conn).session.app;
        if foreign { Err(Self::no_such_room()) } else { Ok(()) }
    }

    /// Checks the app, the password and the bans, for a player or a spectator.
    pub(super) fn check_access(
        &self,
        cx: &mut Context,
        reply_to: ReplyTo,
        password: Option<&str>,
    ) -> Result<(), RelayError> {
        self.check_app(cx, reply_to)?;
        match (&self.meta.password, password) {
            (Some(hash), Some(password)) => {
                ErrorCode::PasswordRequired.unless(hash.matches(password), "wrong password")
            }
            (Some(_), None) => Err(ErrorCode::PasswordRequired.because("this room has a password")),
            (None, Some(_)) => Err(ErrorCode::PasswordRequired.because("this room has no password")),
            (None, None) => Ok(()),
        }?;
        let id = cx.peer(reply_to.conn).session.player_id;
        ErrorCode::Banned.unless(!self.meta.bans.contains(&id), "you are banned from this room")?;
        self.check_absent(id)
    }

    /// After a crash, two rooms may each have a seat for one id, so two connections may come to share it.
    fn check_absent(&self, id: Uuid) -> Result<(), RelayError> {
        ErrorCode::AlreadyInRoom.unless(self.members().all(|(.., member)| member != id), "this player is in the room")
    }

    fn check_vacancy(&self, seat: &Seat, capabilities: Capabilities, returning: bool) -> Result<(), RelayError> {
        let has_free_seat = self.players.len() < usize::from(self.meta.max_players);
        let name_is_free = !self.players.iter().any(|player| names::same_name(&player.seat.name, &seat.name));
        if returning {
            let away = self.away.iter().find(|away| away.seat.id == seat.id).ok_or_else(Self::no_such_seat)?;
            check_not_kicked(away.kicked)?;
            ErrorCode::RoomFull.unless(has_free_seat, "the seat has been taken")?;
            return ErrorCode::ReconnectionFailed.unless(name_is_free, "the name has been taken");
        }
        ErrorCode::RoomCreationFailed.unless(name_is_free, "a player in the room has that name")?;
        ErrorCode::RoomFull.unless(has_free_seat, "the room is full")?;
        let compatible = self.meta.plan_kind.is_none_or(|plan_kind| plan_kind.suits(capabilities));
        ErrorCode::RoomSessionIncompatible.unless(compatible, "the game runs on a transport that you lack")
    }

    fn save_pending_seat(&mut self, cx: &mut Context, reply_to: ReplyTo, mut seat: Seat, returning: bool) {
        let peer = cx.peer(reply_to.conn);
        peer.location = Location::Entering(self.meta.id);
        let capabilities = peer.session.capabilities;
        if self.meta.app.is_none() {
            self.meta.app = peer.session.app.clone();
        }
        if !returning {
            self.meta.joins += 1;
            seat.rank = self.meta.joins;
        }
        let token = capabilities.version.v3(cx.random.token());
        seat.tokens.extend(token.as_ref().map(|token| Hashed::new(token, &mut cx.random)));
        self.saves.after_next(Waiter::PendingSeat(PendingSeat { reply_to, seat, returning, capabilities, token }));
    }

    /// Seats a player whose pending seat has been saved, unless the room has meanwhile filled or kicked them.
    pub(super) fn admit(&mut self, cx: &mut Context, pending: &PendingSeat) -> Result<(), RelayError> {
        let PendingSeat { reply_to, capabilities, returning, .. } = *pending;
        let mut seat = pending.seat.clone();
        self.check_absent(seat.id)?;
        self.check_vacancy(&seat, capabilities, returning)?;
        let was_away = self.away.extract_if(.., |away| away.seat.id == seat.id).next().filter(|_| returning);
        if let Some(away) = &was_away {
            seat.ready = away.seat.ready;
            self.saves.soon(cx.now_ms);
        }
        seat.authority &= self.authority().is_none();
        let peer = cx.peer(reply_to.conn);
        peer.location = Location::Seated(self.meta.id);
        peer.receipt = returning.then_some(Receipt::ToAsk);
        (peer.session.player_id, peer.session.epoch) = (seat.id, seat.epoch);
        let regains_authority = returning && seat.authority;
        let player =
            Player { conn: reply_to.conn, capabilities, seat, seq: 0, connection_info: None, transport_status: None };
        let info = player.info();
        self.players.push(player);
        self.active_ms = cx.now_ms;

        let snapshot = self.snapshot(cx, pending);
        let (answer, event) = match was_away {
            Some(away) => (
                Membership::Reconnected(Box::new(self.add_missed_events(
                    cx,
                    snapshot,
                    capabilities.version,
                    away.missed_from,
                ))),
                Event::PlayerReconnected { player_id: info.id, epoch: info.epoch, player: info },
            ),
            None => (Membership::RoomJoined(Box::new(snapshot)), Event::PlayerJoined { player: info }),
        };
        cx.answer(reply_to, OperationResult::Membership(answer));
        self.announce(cx, event, Some(reply_to.conn));
        if self.meta.state == LobbyState::Waiting {
            self.meta.state = LobbyState::Lobby;
            self.announce_readiness(cx);
        }
        self.publish_plan(cx);
        if regains_authority {
            self.announce_authority(cx);
        }
        Ok(())
    }
}

fn new_seat(cx: &mut Context, reply_to: ReplyTo, name: String, join_token: Option<String>) -> Seat {
    let joined_ms = cx.now_ms;
    let identity = join_token.and_then(|token| (cx.read_token)(&token, cx.wall_ms())).map(Box::new);
    let session = &cx.peer(reply_to.conn).session;
    Seat {
        id: session.player_id,
        name,
        joined_ms,
        rank: 0,
        epoch: session.epoch + 1,
        tokens: Vec::new(),
        ready: false,
        authority: false,
        identity,
    }
}

fn check_not_kicked(kicked: bool) -> Result<(), RelayError> {
    ErrorCode::Kicked.unless(!kicked, "you were removed from the room")
}
