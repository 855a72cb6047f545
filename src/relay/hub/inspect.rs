//! A core's lobbies as an operator sees and handles them.

use serde_json::Value;
use uuid::Uuid;

use super::Hub;
use crate::relay::timers::Timer;

impl Hub {
    pub fn connections(&self) -> usize {
        self.cx.peers.len()
    }

    /// Each lobby's id, name and connections, in no order.
    pub fn list(&self, from: usize) -> impl ExactSizeIterator<Item = (Uuid, String, usize)> {
        self.lobbies.all().skip(from).map(|lobby| (lobby.facts.id, lobby.name(), lobby.connections()))
    }

    pub fn describe(&self, lobby: Uuid) -> Option<Value> {
        self.lobbies.get(lobby).map(|lobby| lobby.describe())
    }

    /// Returns false if there is no such lobby, or no such member of it.
    pub fn handle_kick(&mut self, lobby: Uuid, member: Uuid, now_ms: u64) -> bool {
        self.step(now_ms, |hub| hub.with_lobby(lobby, |lobby, cx| lobby.kick(cx, member))).unwrap_or(false)
    }

    /// Erasing its save is left to the caller, who may have to erase one that never loaded.
    pub fn handle_delete(&mut self, id: Uuid, now_ms: u64) {
        self.step(now_ms, |hub| {
            if let Some(lobby) = hub.lobbies.remove(id) {
                hub.cx.timers.disarm(Timer::Lobby(id), lobby.armed_ms);
                lobby.abolish(&mut hub.cx);
            }
        });
    }
}
