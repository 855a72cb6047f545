//! Passes each message of a connection to the code that handles it.

use serde_json::Value;
use uuid::Uuid;

use super::{Hub, Inbound};
use crate::ConnId;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::enter::EnterKind;
use crate::relay::fanout::Payload;
use crate::relay::frame::json;
use crate::relay::handshake;
use crate::relay::input::{self, Input};
use crate::relay::lobby::{Lobby, Sanction};
use crate::relay::peer::{Location, Receipt};
use crate::relay::wire::{
    Class, Close, Encoding, ErrorCode, Moderation, Notice, Operation, RelayError, Request, Version,
};

impl Hub {
    pub(super) fn receive(&mut self, conn: ConnId, message: Inbound) {
        let now_ms = self.cx.now_ms;
        let Some(peer) = self.cx.peers.get_mut(&conn) else { return };
        self.cx.requester = Some(conn);
        let liveness = &mut peer.session.liveness;
        let outcome = match message {
            Inbound::Pong(payload) => {
                liveness.heard_pong(payload, now_ms);
                if peer
                    .receipt
                    .take_if(|receipt| matches!(receipt, Receipt::Asked(nonce) if nonce == payload))
                    .is_some()
                {
                    // A player who has left the room since then has no token to void.
                    _ = self.seated(conn, |lobby, cx| lobby.void_old_token(cx, conn));
                }
                return;
            }
            Inbound::Ping => return liveness.heard(true, now_ms),
            Inbound::TooLarge => {
                liveness.heard(false, now_ms);
                Err(ErrorCode::MessageTooLarge.because("the message is too large"))
            }
            Inbound::Binary(bytes) => {
                let format = peer.session.capabilities.format;
                liveness.heard(format != Encoding::Json, now_ms);
                self.relay(conn, Payload::Binary(format, bytes), None, None)
            }
            Inbound::Text(text) => {
                let input = input::parse(text);
                liveness.heard(input.is_ok(), now_ms);
                match input {
                    Ok(Input::GameData(data)) => self.relay(conn, Payload::Json(data.data.get()), data.class, data.key),
                    Ok(Input::Request(request)) => return self.request(conn, request),
                    Err(refusal) => Err(refusal),
                }
            }
        };
        if let Err(refusal) = outcome {
            self.cx.refuse(conn, refusal);
        }
    }

    /// Handles a first message that is not `Authenticate`. If the server requires that, this closes the connection and
    /// returns false.
    fn skip_handshake(&mut self, conn: ConnId) -> bool {
        if self.cx.config.must_authenticate() {
            self.cx.refuse(conn, ErrorCode::MissingAppId.because("send Authenticate first"));
            self.cx.close(conn, Close::Refused);
            return false;
        }
        self.cx.peer(conn).session.negotiated = true;
        self.cx.arm(conn);
        true
    }

    fn relay(
        &mut self,
        conn: ConnId,
        payload: Payload,
        class: Option<Class>,
        key: Option<u32>,
    ) -> Result<(), RelayError> {
        let peer = self.cx.peer(conn);
        let (location, version) = (peer.location, peer.session.capabilities.version);
        if !peer.session.negotiated && !self.skip_handshake(conn) {
            return Ok(());
        }
        let is_legal = match (class, key) {
            (None, None) => true,
            (Some(class), key) => version == Version::V3 && key.is_some() == (class == Class::Latest),
            (None, Some(_)) => false,
        };
        ErrorCode::InvalidDeliveryClass
            .unless(is_legal, "classes need v3, and key goes with latest and only with it")?;
        let is_expected = !matches!(payload, Payload::Binary(Encoding::Json, _));
        ErrorCode::InvalidInput.unless(is_expected, "binary messages need a binary game_data_format")?;
        let Location::Seated(id) = location else { return Err(not_seated()) };
        // Not through `with_lobby`: game data changes nothing that is saved or timed.
        self.lobbies.get_mut(id).ok_or_else(not_seated)?.relay(&mut self.cx, conn, payload, class, key)
    }

    pub(super) fn continue_after_answer(&mut self, conn: ConnId) {
        if let Some(request) = self.cx.peers.get_mut(&conn).and_then(|peer| peer.deferred.take()) {
            self.cx.requester = Some(conn);
            self.request(conn, *request);
        }
        self.cx.resume(conn);
    }

    fn request(&mut self, conn: ConnId, request: Request) {
        let peer = self.cx.peer(conn);
        if peer.awaits_answer {
            peer.deferred = Some(Box::new(request));
            return;
        }
        let (location, negotiated) = (peer.location, peer.session.negotiated);
        if !negotiated && !matches!(request, Request::Authenticate(_)) && !self.skip_handshake(conn) {
            return;
        }
        if let Some(lobby) = location.lobby().and_then(|id| self.lobbies.get_mut(id)) {
            lobby.active_ms = self.cx.now_ms;
        }
        if let Err(refusal) = self.apply(conn, request) {
            self.cx.refuse(conn, refusal);
        }
    }

    /// An `Err` is answered with `Error`.
    fn apply(&mut self, conn: ConnId, request: Request) -> Result<(), RelayError> {
        let reply_to = ReplyTo { conn, operation: None };
        match request {
            Request::Authenticate(request) => handshake::authenticate(&mut self.cx, conn, request),
            Request::Ping => self.cx.reply(conn, &Notice::Pong),
            Request::JoinRoom(request) => self.enter(reply_to, EnterKind::Join(request)),
            Request::JoinAsSpectator(request) => self.enter(reply_to, EnterKind::Watch(request)),
            Request::Reconnect(request) => self.enter(reply_to, EnterKind::Return(request)),
            // Without a seat, these two have no answer.
            Request::LeaveRoom => drop(self.seated(conn, |lobby, cx| lobby.leave(cx, reply_to))),
            Request::TransportStatus { transport, connected } => {
                drop(self.seated(conn, |lobby, cx| lobby.report_transport(cx, conn, transport, connected)));
            }
            Request::LeaveSpectator => self.stop_watching(reply_to)?,
            Request::PlayerReady => self.seated(conn, |lobby, cx| lobby.toggle_ready(cx, conn))??,
            Request::StartGame(start) => {
                let options = start.map(|start| start.options).unwrap_or_default();
                self.seated(conn, |lobby, cx| lobby.start(cx, conn, options))??;
            }
            Request::ProvideConnectionInfo { connection_info } => {
                self.seated(conn, |lobby, cx| lobby.provide_info(cx, conn, connection_info))??;
            }
            Request::AuthorityRequest { become_authority } => {
                let outcome = self.seated(conn, |lobby, cx| lobby.request_authority(cx, conn, become_authority));
                if let Err(RelayError { reason, error_code }) = outcome.flatten() {
                    let (reason, error_code) = (Some(reason), Some(error_code));
                    self.cx.reply(conn, &Notice::AuthorityResponse { granted: false, reason, error_code });
                }
            }
            Request::Signal { to, generation, signal } => self.signal(conn, to, generation, signal)?,
            Request::RoomOperation { operation_id, operation } => {
                let capabilities = self.cx.peer(conn).session.capabilities;
                ErrorCode::UnsupportedProtocolVersion
                    .unless(capabilities.version == Version::V3, "RoomOperation needs v3")?;
                ErrorCode::InvalidInput
                    .unless(capabilities.operations, "ask for room_operation_ids in Authenticate")?;
                let reply_to = ReplyTo { conn, operation: Some(operation_id) };
                if let Err(refusal) = self.operate(reply_to, operation) {
                    self.cx.fail_operation(reply_to, refusal);
                }
            }
            // `input::parse` has taken all game data that is well formed.
            Request::GameData(_) => return Err(ErrorCode::InvalidInput.because("not valid game data")),
        }
        Ok(())
    }

    fn seated<T>(&mut self, conn: ConnId, change: impl FnOnce(&mut Lobby, &mut Context) -> T) -> Result<T, RelayError> {
        let Location::Seated(id) = self.cx.peer(conn).location else { return Err(not_seated()) };
        self.with_lobby(id, change).ok_or_else(not_seated)
    }

    fn stop_watching(&mut self, reply_to: ReplyTo) -> Result<(), RelayError> {
        let Location::Watching(id) = self.cx.peer(reply_to.conn).location else {
            return Err(ErrorCode::NotASpectator.because("you are not a spectator"));
        };
        self.with_lobby(id, |lobby, cx| lobby.stop_watching(cx, reply_to));
        Ok(())
    }

    fn signal(&mut self, conn: ConnId, to: Uuid, generation: Uuid, signal: Value) -> Result<(), RelayError> {
        let fits = json(&signal).len() <= self.cx.config.limits.signal_bytes;
        let outcome = ErrorCode::SignalTooLarge.unless(fits, "the signal is too large");
        let outcome =
            outcome.and_then(|()| self.seated(conn, |lobby, cx| lobby.signal(cx, conn, to, generation, signal))?);
        let Err(refusal) = outcome else { return Ok(()) };
        let (budgets, now_ms) = (self.cx.config.budgets.clone(), self.cx.now_ms);
        let refused = &mut self.cx.peer(conn).session.spent.refused_signals;
        let within = refused.spend(1, budgets.refused_signals, budgets.window_ms, now_ms);
        ErrorCode::SignalRateLimited.unless(within, "too many refused signals; wait a while").and(Err(refusal))
    }

    /// An `Err` is answered with `OperationFailed`.
    fn operate(&mut self, reply_to: ReplyTo, operation: Operation) -> Result<(), RelayError> {
        match operation {
            Operation::JoinRoom(request) => self.enter(reply_to, EnterKind::Join(request)),
            Operation::JoinAsSpectator(request) => self.enter(reply_to, EnterKind::Watch(request)),
            Operation::Reconnect(request) => self.enter(reply_to, EnterKind::Return(request)),
            Operation::LeaveRoom => self.seated(reply_to.conn, |lobby, cx| lobby.leave(cx, reply_to))?,
            Operation::LeaveSpectator => self.stop_watching(reply_to)?,
            Operation::KickPlayer { player_id } => {
                self.moderate(reply_to, |lobby, cx| lobby.expel(cx, player_id, Sanction::Kick))?;
            }
            Operation::BanPlayer { player_id } => {
                self.moderate(reply_to, |lobby, cx| lobby.expel(cx, player_id, Sanction::Ban))?
            }
            Operation::UnbanPlayer { player_id } => self.moderate(reply_to, |lobby, _| Ok(lobby.unban(player_id)))?,
            Operation::TransferAuthority { player_id } => {
                self.moderate(reply_to, |lobby, cx| lobby.transfer_authority(cx, player_id))?;
            }
            Operation::SetRoomAccess { password } => {
                self.moderate(reply_to, |lobby, cx| lobby.set_access(cx, password.as_deref()))?;
            }
            Operation::RegenerateRoomCode => {
                let id = self
                    .seated(reply_to.conn, |lobby, _| lobby.check_moderator(reply_to.conn).map(|()| lobby.meta.id))??;
                let result = self.regenerate_code(reply_to.conn, id)?;
                self.moderate(reply_to, |_, _| Ok(result))?;
            }
        }
        Ok(())
    }

    fn moderate(
        &mut self,
        reply_to: ReplyTo,
        change: impl FnOnce(&mut Lobby, &mut Context) -> Result<Moderation, RelayError>,
    ) -> Result<(), RelayError> {
        self.seated(reply_to.conn, |lobby, cx| {
            lobby.check_moderator(reply_to.conn)?;
            change(lobby, cx).map(|result| lobby.confirm(cx, reply_to, result))
        })?
    }
}

fn not_seated() -> RelayError {
    ErrorCode::NotInRoom.because("this needs a seat in a room")
}
