//! The room as a player finds it on taking a seat.

use super::admission::PendingSeat;
use super::{Away, Lobby, Player};
use crate::relay::context::Context;
use crate::relay::frame::json;
use crate::relay::ice;
use crate::relay::wire::{AwayPlayer, Event, Reconnected, Replay, Snapshot, Topology, Version, Watermark};

/// Enough for the `RoomOperationResult` around a snapshot.
const WRAPPER_BYTES: usize = 192;

impl Lobby {
    pub(super) fn snapshot(&self, cx: &Context, pending: &PendingSeat) -> Snapshot {
        let (meta, config, capabilities, id) = (&self.meta, &cx.config, pending.capabilities, pending.seat.id);
        let ceiling = config.topology_of(&meta.game);
        let may_gather = config.p2p.webrtc && config.p2p.ice_at_join && !self.is_finalized();
        let gathers =
            may_gather && ceiling != Topology::Relay && capabilities.webrtc && capabilities.has_topology(ceiling);
        let describe = |away: &Away| AwayPlayer {
            id: away.seat.id,
            name: away.seat.name.clone(),
            reconnect_within_ms: away.window_left_ms(cx),
        };
        Snapshot {
            room_id: meta.id,
            room_code: meta.code.clone(),
            player_id: id,
            game_name: meta.game.clone(),
            max_players: meta.max_players,
            supports_authority: meta.supports_authority,
            current_players: self.player_infos(capabilities.version),
            is_authority: self.authority() == Some(id),
            lobby_state: meta.state,
            ready_players: self.ready_players(),
            relay_type: config.relay_type_of(&meta.game).to_owned(),
            current_spectators: self.spectator_infos(capabilities.version),
            away_players: self.expected_back(cx).into_iter().map(describe).collect(),
            reconnection_token: pending.token.clone(),
            ice_servers: gathers.then(|| ice::servers(&config.p2p, id, cx.wall_ms())).flatten(),
        }
    }

    pub(super) fn add_missed_events(
        &self,
        cx: &Context,
        snapshot: Snapshot,
        version: Version,
        missed_from: Option<u64>,
    ) -> Reconnected {
        let (id, authority) = (snapshot.player_id, self.authority());
        let watermark =
            |Player { seat, seq, .. }: &Player| Watermark { player_id: seat.id, epoch: seat.epoch, seq: *seq };
        let mut answer = Reconnected {
            r#match: snapshot.ready_players.contains(&id).then(|| self.match_ticket(cx, id)).flatten(),
            snapshot,
            missed_events: Vec::new(),
            replay: version.v3(Replay::Unavailable),
            sender_watermarks: version.v3(self.players.iter().map(watermark).collect()),
        };
        if cx.config.limits.replay_events == 0 {
            return answer;
        }
        let (events, complete) = self.history.since(missed_from.unwrap_or(0));
        let events = events.filter(|event| match event {
            Event::PlayerJoined { player } => player.id != id,
            Event::PlayerLeft { player_id, .. } | Event::PlayerReconnected { player_id, .. } => *player_id != id,
            Event::AuthorityChanged { authority_player, .. } => *authority_player == authority,
            _ => true,
        });
        let mut events: Vec<_> = events.map(|event| event.clone().seen_by(version, id)).collect();
        let mut size_bytes = json(&answer).len() + WRAPPER_BYTES;
        let cut = events.iter().rposition(|event| {
            size_bytes += json(event).len() + 1;
            size_bytes > cx.config.limits.outbound_message_bytes
        });
        answer.missed_events = events.split_off(cut.map_or(0, |index| index + 1));
        let complete = complete && missed_from.is_some() && cut.is_none();
        answer.replay = version.v3(if complete { Replay::Complete } else { Replay::Truncated });
        answer
    }
}
