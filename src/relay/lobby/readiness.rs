//! From readiness to the start of the game, and the authority that may start it.

use serde_json::Value;
use uuid::Uuid;

use super::{Lobby, Player};
use crate::ConnId;
use crate::relay::context::{Context, New};
use crate::relay::frame::Frame;
use crate::relay::wire::{ErrorCode, Event, LobbyState, Notice, PeerConnection, RelayError};

impl Lobby {
    pub(crate) fn toggle_ready(&mut self, cx: &mut Context, conn: ConnId) -> Result<(), RelayError> {
        self.check_not_started()?;
        let index = self.index_of(conn);
        self.players[index].seat.ready ^= true;
        self.away.iter_mut().for_each(|away| away.seat.ready = false);
        self.announce_readiness(cx);
        self.saves.soon(cx.now_ms);
        Ok(())
    }

    pub(super) fn announce_readiness(&mut self, cx: &mut Context) {
        let ready_players = self.ready_players();
        let all_ready = ready_players.len() == self.players.len();
        self.announce(cx, Event::LobbyStateChanged { lobby_state: LobbyState::Lobby, ready_players, all_ready }, None);
    }

    fn check_not_started(&self) -> Result<(), RelayError> {
        ErrorCode::InvalidRoomState.unless(!self.is_finalized(), "the game has started")
    }

    pub(crate) fn request_authority(&mut self, cx: &mut Context, conn: ConnId, claims: bool) -> Result<(), RelayError> {
        ErrorCode::AuthorityNotSupported.unless(self.meta.supports_authority, "this room has no authority")?;
        let index = self.index_of(conn);
        if claims {
            ErrorCode::AuthorityConflict.unless(self.authority().is_none(), "authority is taken")?;
        } else {
            ErrorCode::AuthorityDenied.unless(self.players[index].seat.authority, "you do not hold authority")?;
        }
        self.players[index].seat.authority = claims;
        cx.send(conn, &Notice::AuthorityResponse { granted: true, reason: None, error_code: None });
        self.announce_authority(cx);
        self.saves.soon(cx.now_ms);
        Ok(())
    }

    pub(crate) fn start(&mut self, cx: &mut Context, conn: ConnId, options: Value) -> Result<(), RelayError> {
        self.check_start(conn)?;
        match cx.config.games.get(&self.meta.game) {
            Some(settings) if let Some(game) = settings.starts.clone() => {
                let options = settings.match_options(options).map_err(|why| ErrorCode::InvalidInput.because(why))?;
                cx.admit(New::Room, conn)?;
                self.reserve(cx, conn, game, options);
            }
            _ => self.finalize(cx, &[]),
        }
        Ok(())
    }

    pub(super) fn check_start(&self, conn: ConnId) -> Result<(), RelayError> {
        self.check_not_started()?;
        ErrorCode::InvalidRoomState.unless(self.starting.is_none(), "the game is starting")?;
        let allowed = self.players.iter().all(|player| !player.seat.authority || player.conn == conn);
        ErrorCode::GameStartForbidden.unless(allowed, "only the authority may start")?;
        let all_ready = self.players.iter().all(|player| player.seat.ready);
        ErrorCode::GameStartNotReady.unless(all_ready, "a player is not ready")
    }

    /// Starts the game. An absent player counts as a starter if a match is reserved for them.
    pub(super) fn finalize(&mut self, cx: &mut Context, reserved_for: &[Uuid]) {
        self.meta.state = LobbyState::Finalized;
        self.away.iter_mut().for_each(|away| away.seat.ready = reserved_for.contains(&away.seat.id));
        let relay_type = cx.config.relay_type_of(&self.meta.game);
        let describe = |player: &Player| PeerConnection {
            player_id: player.seat.id,
            player_name: player.seat.name.clone(),
            is_authority: player.seat.authority,
            relay_type: relay_type.to_owned(),
            connection_info: player.connection_info.clone(),
        };
        let peers: Vec<_> = self.players.iter().map(describe).collect();
        let now_ms = cx.now_ms;
        let frame =
            |r#match| Frame::control(&Notice::GameStarting { peer_connections: peers.clone(), r#match }, now_ms);
        let shared = frame(None);
        for player in &self.players {
            let own = self.match_ticket(cx, player.seat.id).map(|ticket| frame(Some(ticket)));
            cx.push(player.conn, own.unwrap_or_else(|| shared.clone()));
        }
        self.spectators.iter().for_each(|spectator| cx.push(spectator.conn, shared.clone()));
        self.meta.plan_kind = Some(self.choose_plan_kind(&cx.config));
        self.publish_plan(cx);
        self.saves.now();
    }
}
