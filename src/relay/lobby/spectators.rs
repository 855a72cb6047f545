//! Those who watch. They take no seat and are not saved.

use super::{Lobby, Spectator, timestamp};
use crate::ConnId;
use crate::relay::context::{Context, ReplyTo};
use crate::relay::peer::Location;
use crate::relay::wire::{
    Audience, ErrorCode, Event, JoinAsSpectator, Membership, OperationResult, RelayError, SpectatorInfo,
    SpectatorReason, Version,
};

impl Lobby {
    pub(crate) fn watch(
        &mut self,
        cx: &mut Context,
        reply_to: ReplyTo,
        request: JoinAsSpectator,
    ) -> Result<(), RelayError> {
        self.check_access(cx, reply_to, request.password.as_deref())?;
        let most = cx.config.limits.spectators_per_room.unwrap_or(2 * usize::from(self.meta.max_players));
        ErrorCode::TooManySpectators
            .unless(self.spectators.len() < most, "the room has all the spectators it takes")?;
        if self.is_empty() {
            self.saves.soon(cx.now_ms);
        }
        let connected_at = Some(timestamp(cx.now_ms));
        let peer = cx.peer(reply_to.conn);
        peer.location = Location::Watching(self.meta.id);
        let capabilities = peer.session.capabilities;
        let info = SpectatorInfo { id: peer.session.player_id, name: request.spectator_name, connected_at };
        self.spectators.push(Spectator { conn: reply_to.conn, capabilities, info: info.clone() });
        self.active_ms = cx.now_ms;
        let answer = Membership::SpectatorJoined {
            room_id: self.meta.id,
            room_code: self.meta.code.clone(),
            spectator_id: info.id,
            game_name: self.meta.game.clone(),
            current_players: self.player_infos(capabilities.version),
            current_spectators: self.spectator_infos(capabilities.version),
            lobby_state: self.meta.state,
            reason: SpectatorReason::Joined,
        };
        cx.answer(reply_to, OperationResult::Membership(answer));
        let event = Event::NewSpectatorJoined { spectator: info, audience: self.audience(SpectatorReason::Joined) };
        self.announce(cx, event, Some(reply_to.conn));
        Ok(())
    }

    pub(crate) fn stop_watching(&mut self, cx: &mut Context, reply_to: ReplyTo) {
        let reason = SpectatorReason::VoluntaryLeave;
        self.remove_spectator(cx, reply_to.conn, reason);
        let others = self.spectator_infos(cx.peer(reply_to.conn).session.capabilities.version);
        cx.confirm_departure(reply_to, self.spectator_left(reason, others));
    }

    pub(super) fn remove_spectator(&mut self, cx: &mut Context, conn: ConnId, reason: SpectatorReason) {
        let Some(spectator) = self.spectators.extract_if(.., |spectator| spectator.conn == conn).next() else { return };
        let event = Event::SpectatorDisconnected { spectator_id: spectator.info.id, audience: self.audience(reason) };
        self.announce(cx, event, None);
        self.emptied_ms = cx.now_ms;
        if self.is_empty() {
            self.saves.soon(cx.now_ms);
        }
    }

    pub(super) fn spectator_left(&self, reason: SpectatorReason, current_spectators: Vec<SpectatorInfo>) -> Membership {
        Membership::SpectatorLeft {
            room_id: self.meta.id,
            room_code: self.meta.code.clone(),
            reason,
            current_spectators,
        }
    }

    pub(super) fn spectator_infos(&self, version: Version) -> Vec<SpectatorInfo> {
        let mut infos: Vec<_> = self.spectators.iter().map(|spectator| spectator.info.clone()).collect();
        infos.iter_mut().for_each(|info| info.trim_for(version));
        infos
    }

    fn audience(&self, reason: SpectatorReason) -> Audience {
        let spectator_count = Some(self.spectators.len());
        Audience { reason, current_spectators: self.spectator_infos(Version::V2), spectator_count }
    }
}
