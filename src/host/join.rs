//! A connection on its way to a room or a lobby.

use serde::{Deserialize, Serialize};

use super::{Host, Io, Setup};
use crate::room::names::RoomId;
use crate::room::{Close, Connect};
use crate::{ConnId, relay};

/// What a connection wants. It travels with the connection between cores and between nodes, so the nodes of two
/// releases must agree on the names of its fields.
#[derive(Serialize, Deserialize)]
pub(crate) enum JoinRequest {
    /// Its token has been checked.
    Player {
        game: String,
        id: RoomId,
        connect: Connect,
    },
    Relay(Box<relay::PeerInTransit>),
}

impl JoinRequest {
    pub(crate) fn slot(&self, setup: &Setup) -> u16 {
        match self {
            Self::Player { game, id, .. } => setup.room_slot(game, id),
            Self::Relay(peer_in_transit) => peer_in_transit.slot(),
        }
    }

    /// Closes the connection with a code on which clients of its protocol come back. A player is told `why`.
    pub(crate) fn turn_away(&self, io: &mut dyn Io, conn: ConnId, why: &Close) {
        let (code, reason) = match self {
            Self::Player { .. } => (why.code, &*why.reason),
            Self::Relay(peer_in_transit) => {
                if let Some(frame) = peer_in_transit.going_away(io.now_us() / 1000) {
                    io.send(conn, frame.binary, &frame.bytes, None);
                }
                relay::Close::Shutdown.frame()
            }
        };
        io.close(conn, Some(code), reason);
    }
}

impl<I: Io + 'static> Host<I> {
    pub(super) fn join(&mut self, conn: ConnId, request: JoinRequest) {
        let (core, rooms, lobbies) = self.parts();
        match request {
            JoinRequest::Player { .. } if core.shutting_down => {
                request.turn_away(&mut core.io, conn, &Close::RESTARTING)
            }
            _ if !core.slots.contains(request.slot(&core.setup)) => core.io.hand_off(conn, request),
            JoinRequest::Player { ref game, ref id, ref connect }
                if let Some(address) = core.setup.address(game, id) =>
            {
                rooms.join(core, conn, address, connect.clone());
            }
            JoinRequest::Relay(peer_in_transit) if core.setup.relay.is_some() => {
                lobbies.join(core, conn, peer_in_transit)
            }
            // It comes from a node that has a game, or the relay, which this one lacks.
            _ => request.turn_away(&mut core.io, conn, &Close::RESTARTING),
        }
    }
}
