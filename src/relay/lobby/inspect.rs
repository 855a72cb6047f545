//! What an operator can see of a lobby, and do to it.

use serde_json::{Value, json};
use uuid::Uuid;

use super::Lobby;
use crate::relay::context::Context;
use crate::relay::peer::Location;
use crate::relay::wire::Close;

impl Lobby {
    pub(crate) fn name(&self) -> String {
        format!("{}/{}", self.meta.game, self.meta.code)
    }

    pub(crate) fn connections(&self) -> usize {
        self.players.len() + self.spectators.len()
    }

    /// The lobby as JSON, with the same keys as an authoritative room's description. It holds no password or token.
    pub(crate) fn describe(&self) -> Value {
        let present = self.players.iter().map(|player| (&player.seat, true));
        let away = self.away.iter().filter(|away| !away.kicked).map(|away| (&away.seat, false));
        let seats = present.chain(away);
        let seats = seats.map(|(seat, connected)| json!({ "id": seat.id, "name": seat.name, "connected": connected }));
        json!({
            "room": self.name(),
            "status": "relay",
            "seats": seats.collect::<Vec<_>>(),
            "spectators": self.spectators.iter().map(|spectator| spectator.info.id).collect::<Vec<_>>(),
            "state": {
                "app": self.meta.app,
                "phase": self.meta.state,
                "maxPlayers": self.meta.max_players,
                "hasPassword": self.meta.password.is_some(),
                "authority": self.authority(),
                "ready": self.ready_players(),
                "bans": self.meta.bans,
                "match": self.meta.r#match,
            },
        })
    }

    /// Returns false if there is no such player or spectator.
    pub(crate) fn kick(&mut self, cx: &mut Context, id: Uuid) -> bool {
        if let Some(spectator) = self.spectators.iter().find(|spectator| spectator.info.id == id) {
            cx.close(spectator.conn, Close::KickedByOperator);
            return true;
        }
        self.saves.now();
        self.remove_player(cx, id, Close::KickedByOperator)
    }

    /// Ends the lobby for an operator. Unlike expiry, this does not wait for a save, so it closes pending seats too.
    pub(crate) fn delete(self, cx: &mut Context) {
        for conn in self.saves.pending_seats().map(|pending| pending.reply_to.conn) {
            if let Some(peer) = cx.peers.get_mut(&conn) {
                peer.location = Location::Nowhere;
                cx.close(conn, Close::DeletedByOperator);
            }
        }
        self.close_members(cx, Close::DeletedByOperator);
    }
}
