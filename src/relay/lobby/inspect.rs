//! What an operator can see of a lobby, and do to it.

use serde_json::{Value, json};
use uuid::Uuid;

use super::Lobby;
use crate::relay::context::Context;
use crate::relay::peer::Place;
use crate::relay::wire::Close;

impl Lobby {
    pub fn name(&self) -> String {
        format!("{}/{}", self.facts.game, self.facts.code)
    }

    pub fn connections(&self) -> usize {
        self.players.len() + self.spectators.len()
    }

    /// It has the shape of an authoritative room's description, and neither password nor tokens.
    pub fn describe(&self) -> Value {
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
                "app": self.facts.app,
                "phase": self.facts.state,
                "maxPlayers": self.facts.max_players,
                "hasPassword": self.facts.password.is_some(),
                "authority": self.authority(),
                "ready": self.ready_players(),
                "bans": self.facts.bans,
                "match": self.facts.r#match,
            },
        })
    }

    /// Returns false if there is no such player or spectator.
    pub fn kick(&mut self, cx: &mut Context, id: Uuid) -> bool {
        if let Some(spectator) = self.spectators.iter().find(|spectator| spectator.info.id == id) {
            cx.close(spectator.conn, Close::KickedByOperator);
            return true;
        }
        self.saves.now();
        self.throw_out(cx, id, Close::KickedByOperator)
    }

    /// Unlike expiry, this does not wait for a save, so some may still be on their way in.
    pub fn abolish(self, cx: &mut Context) {
        for conn in self.saves.tickets().map(|ticket| ticket.asker.conn) {
            if let Some(peer) = cx.peers.get_mut(&conn) {
                peer.place = Place::Nowhere;
                cx.close(conn, Close::DeletedByOperator);
            }
        }
        self.dissolve(cx, Close::DeletedByOperator);
    }
}
