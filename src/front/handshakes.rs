//! One core's sockets that have not sent their request yet.

use std::collections::BTreeSet;

use super::Front;
use crate::ConnId;
use crate::conn::ConnMap;
use crate::net::Net;

/// How long a socket may take to send a whole request.
const TIMEOUT_MS: u64 = 10_000;
/// A handshake this old gives way to a new one when the server is full, and is not waited for when it stops.
const STALE_MS: u64 = 1_000;

pub(crate) struct PendingHandshakes {
    accepted_ms: ConnMap<u64>,
    oldest_first: BTreeSet<(u64, ConnId)>,
}

impl PendingHandshakes {
    pub(crate) fn new() -> Self {
        Self { accepted_ms: ConnMap::new(), oldest_first: BTreeSet::new() }
    }

    /// Takes a new socket, or closes it if a limit says so.
    pub(crate) fn add(&mut self, front: &Front, net: &mut Net, conn: ConnId, now_ms: u64) {
        let Some(peer) = net.peer(conn) else { return };
        let admission = &front.setup.admission;
        let client = front.proxies.client_of_socket(admission, peer.ip());
        let Ok(permit) = admission.handshake(client, now_ms, || self.evict_oldest(net, STALE_MS, now_ms)) else {
            return net.abort(conn);
        };
        net.set_tag(conn, permit);
        self.accepted_ms.insert(conn, now_ms);
        self.oldest_first.insert((now_ms, conn));
    }

    pub(crate) fn contains(&mut self, conn: ConnId) -> bool {
        self.accepted_ms.get(conn).is_some()
    }

    /// The socket has sent its request, or has closed.
    pub(crate) fn remove(&mut self, conn: ConnId) {
        if let Some(accepted_ms) = self.accepted_ms.remove(conn) {
            self.oldest_first.remove(&(accepted_ms, conn));
        }
    }

    /// When [`Self::expire`] next has work to do.
    pub(crate) fn deadline_ms(&self) -> Option<u64> {
        self.oldest_first.first().map(|&(accepted_ms, _)| accepted_ms + TIMEOUT_MS)
    }

    /// Closes the sockets whose time is up.
    pub(crate) fn expire(&mut self, net: &mut Net, now_ms: u64) {
        while self.evict_oldest(net, TIMEOUT_MS, now_ms) {}
    }

    /// Whether someone has only just connected, and deserves an answer before the server stops.
    pub(crate) fn expects_request(&self, now_ms: u64) -> bool {
        self.oldest_first.last().is_some_and(|&(accepted_ms, _)| now_ms < accepted_ms + STALE_MS)
    }

    /// Closes the oldest socket if it has reached this age, and returns whether it has.
    fn evict_oldest(&mut self, net: &mut Net, age_ms: u64, now_ms: u64) -> bool {
        let oldest = self.oldest_first.first().filter(|&&(accepted_ms, _)| accepted_ms + age_ms <= now_ms);
        let Some(&(_, conn)) = oldest else { return false };
        self.remove(conn);
        net.abort(conn);
        true
    }
}
