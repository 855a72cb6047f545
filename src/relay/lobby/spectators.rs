//! Those who watch. They take no seat and are not saved.

use super::{Lobby, Spectator, timestamp};
use crate::ConnId;
use crate::relay::context::{Asker, Context};
use crate::relay::peer::Place;
use crate::relay::wire::{
    Audience, ErrorCode, Event, JoinAsSpectator, Membership, OperationResult, Refusal, SpectatorInfo, SpectatorReason,
    Version,
};

impl Lobby {
    pub fn watch(&mut self, cx: &mut Context, asker: Asker, request: JoinAsSpectator) -> Result<(), Refusal> {
        self.check_access(cx, asker, request.password.as_deref())?;
        let most = cx.config.limits.spectators_per_room.unwrap_or(2 * usize::from(self.facts.max_players));
        ErrorCode::TooManySpectators
            .unless(self.spectators.len() < most, "the room has all the spectators it takes")?;
        if self.is_empty() {
            self.saves.soon(cx.now_ms);
        }
        let connected_at = Some(timestamp(cx.now_ms));
        let peer = cx.peer(asker.conn);
        peer.place = Place::Watching(self.facts.id);
        let profile = peer.session.profile;
        let info = SpectatorInfo { id: peer.session.player_id, name: request.spectator_name, connected_at };
        self.spectators.push(Spectator { conn: asker.conn, profile, info: info.clone() });
        self.active_ms = cx.now_ms;
        let answer = Membership::SpectatorJoined {
            room_id: self.facts.id,
            room_code: self.facts.code.clone(),
            spectator_id: info.id,
            game_name: self.facts.game.clone(),
            current_players: self.player_infos(profile.version),
            current_spectators: self.spectator_infos(profile.version),
            lobby_state: self.facts.state,
            reason: SpectatorReason::Joined,
        };
        cx.answer(asker, OperationResult::Membership(answer));
        let event = Event::NewSpectatorJoined { spectator: info, audience: self.audience(SpectatorReason::Joined) };
        self.announce(cx, event, Some(asker.conn));
        Ok(())
    }

    pub fn stop_watching(&mut self, cx: &mut Context, asker: Asker) {
        let reason = SpectatorReason::VoluntaryLeave;
        self.remove_spectator(cx, asker.conn, reason);
        let others = self.spectator_infos(cx.peer(asker.conn).session.profile.version);
        cx.see_off(asker, self.spectator_left(reason, others));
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
            room_id: self.facts.id,
            room_code: self.facts.code.clone(),
            reason,
            current_spectators,
        }
    }

    pub(super) fn spectator_infos(&self, version: Version) -> Vec<SpectatorInfo> {
        let mut infos: Vec<_> = self.spectators.iter().map(|spectator| spectator.info.clone()).collect();
        infos.iter_mut().for_each(|info| info.narrow(version));
        infos
    }

    fn audience(&self, reason: SpectatorReason) -> Audience {
        let spectator_count = Some(self.spectators.len());
        Audience { reason, current_spectators: self.spectator_infos(Version::V2), spectator_count }
    }
}
