//! One core's side of the door: its unfinished handshakes, and whether it keeps up.

use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use super::Door;
use crate::ConnId;
use crate::net::Net;

/// A handshake this old gives way to a new one when there is no room for both, or when the server stops.
const STALE_MS: u64 = 1_000;
/// A core is overloaded once its slow turns have taken this much more time than the rest, and it recovers within
/// a second. No one turn counts for much, so that a pause is not taken for load.
const OVERLOADED_MS: u64 = 2_000;
const MAX_BEHIND_MS: u64 = 3_000;
const MAX_TURN_MS: u64 = 500;

#[derive(Default)]
pub struct Porch {
    /// When each was accepted, by generation and so oldest first.
    waiting: BTreeMap<u32, (ConnId, u64)>,
    behind_ms: u64,
    last_turn_ms: u64,
}

impl Porch {
    /// Counts a new socket, or closes it and returns false.
    pub fn accept(&mut self, door: &Door, net: &mut Net, conn: ConnId, now_ms: u64) -> bool {
        let Some(peer) = net.peer(conn) else { return false };
        let drop_stalest = || {
            let stale = self.waiting.first_entry().filter(|oldest| oldest.get().1 + STALE_MS <= now_ms);
            stale.map(|stale| net.abort(stale.remove().0)).is_some()
        };
        let Ok(pass) = door.accept(peer.ip(), now_ms, drop_stalest) else {
            net.abort(conn);
            return false;
        };
        net.set_tag(conn, pass);
        self.waiting.insert(conn.generation, (conn, now_ms));
        true
    }

    /// It has sent its request, or has closed.
    pub fn leave(&mut self, conn: ConnId) {
        self.waiting.remove(&conn.generation);
    }

    /// Whether someone has only just connected, and deserves an answer before the server stops.
    pub fn expects_request(&self, now_ms: u64) -> bool {
        self.waiting.last_key_value().is_some_and(|(_, &(_, since_ms))| now_ms < since_ms + STALE_MS)
    }

    /// A slow turn holds up every tick and command of the core. A busy core with short turns harms nobody.
    pub fn note_turn(&mut self, door: &Door, core: usize, began_ms: u64, now_ms: u64) {
        let slow_ms = Some(now_ms - began_ms).filter(|&ms| ms > door.limits.slow_turn_ms.get().into()).unwrap_or(0);
        let calm_ms = now_ms - std::mem::replace(&mut self.last_turn_ms, now_ms) - slow_ms;
        let was_overloaded = self.behind_ms > OVERLOADED_MS;
        self.behind_ms = (self.behind_ms.saturating_sub(calm_ms) + slow_ms.min(MAX_TURN_MS)).min(MAX_BEHIND_MS);
        if was_overloaded != (self.behind_ms > OVERLOADED_MS) {
            door.overloaded[core].store(!was_overloaded, Relaxed);
        }
    }
}
