//! A core's lobbies as an operator sees and handles them.

use serde_json::Value;
use uuid::Uuid;

use super::Hub;
use crate::relay::timers::Timer;

impl Hub {
    /// How many connections this core's relay has.
    pub fn connections(&self) -> usize {
        self.cx.peers.len()
    }

    /// Each lobby's id, name and connections, in no order.
    pub fn list(&self, from: usize) -> impl ExactSizeIterator<Item = (Uuid, String, usize)> {
        self.lobbies.all().skip(from).map(|lobby| (lobby.meta.id, lobby.name(), lobby.connections()))
    }

    /// A lobby as the admin API shows it.
    pub fn describe(&self, lobby: Uuid) -> Option<Value> {
        self.lobbies.get(lobby).map(|lobby| lobby.describe())
    }

    /// Kicks a player or a spectator for an operator. Returns false if there is no such lobby, or no such member.
    pub fn handle_kick(&mut self, lobby: Uuid, member: Uuid, now_ms: u64) -> bool {
        self.step(now_ms, |hub| hub.with_lobby(lobby, |lobby, cx| lobby.kick(cx, member))).unwrap_or(false)
    }

    /// Deletes a lobby for an operator. The caller erases its record, since a record that never loaded has no lobby.
    pub fn handle_delete(&mut self, id: Uuid, now_ms: u64) {
        self.step(now_ms, |hub| {
            if let Some(lobby) = hub.lobbies.remove(id) {
                hub.cx.timers.disarm(Timer::Lobby(id), lobby.armed_ms);
                lobby.delete(&mut hub.cx);
            }
        });
    }
}
