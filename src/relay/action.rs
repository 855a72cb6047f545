//! What a hub asks of its driver.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::enter::EnterRequest;
use super::frame::Frame;
use super::outbox::Totals;
use super::session::{ReturnAddress, Session};
use super::wire::Close;
use crate::ConnId;
use crate::limits::Permit;

/// One thing that a hub asks of its host.
pub enum Action {
    /// Call `Hub::poll_frame` until it gives nothing. If the socket falls behind first, go on once it has caught up.
    Write(ConnId),
    /// Call `Hub::poll_frame` until it gives nothing, however far behind the socket is.
    Flush(ConnId),
    /// `Hub::wants_input` said no, and would now say yes.
    Resume(ConnId),
    /// Send a WebSocket Ping with this payload.
    Probe(ConnId, [u8; 8]),
    /// Write these frames and close. The hub has forgotten the connection.
    Close {
        /// The connection.
        conn: ConnId,
        /// What to write first.
        last_frames: Vec<Rc<Frame>>,
        /// It gives the close code and reason.
        why: Close,
    },
    /// Take the connection to `Hub::handle_arrival` on the core of its slot. This hub has forgotten the connection.
    Move {
        /// The connection.
        conn: ConnId,
        /// The core of the lobby's slot.
        core: usize,
        /// What the next hub must know of it.
        peer_in_transit: Box<PeerInTransit>,
    },
    /// Store the lobby, and answer with `Hub::handle_saved`. A lobby has one save in flight.
    Save {
        /// The lobby's id.
        lobby: Uuid,
        /// The slot that it is saved under.
        slot: u16,
        /// Its saved form.
        record: Vec<u8>,
    },
    /// Remove the lobby from the store, after any save of it.
    Delete {
        /// The lobby's id.
        lobby: Uuid,
        /// The slot that it is saved under.
        slot: u16,
    },
    /// Create an authoritative room for these players alone, and answer with `Hub::handle_reserved` or
    /// `Hub::handle_refused`.
    Reserve {
        /// The id of the lobby that asks.
        lobby: Uuid,
        /// That lobby's slot.
        slot: u16,
        /// The room to create.
        room: Match,
        /// The players' ids in that room.
        players: Vec<String>,
        /// That room's options, which are an object.
        options: Value,
    },
}

/// A connection's state between two cores, or two machines.
#[derive(Serialize, Deserialize)]
pub struct PeerInTransit {
    pub(super) slot: u16,
    pub(super) session: Session,
    pub(super) totals: Totals,
    pub(super) entry: EnterRequest,
    /// Counts the connection against the limits of the machine that has its socket, and so stays on that machine.
    #[serde(skip)]
    pub(super) permit: Option<Permit>,
}

impl PeerInTransit {
    /// The slot of the lobby that the connection wants to enter.
    pub fn slot(&self) -> u16 {
        self.slot
    }

    /// What to send before closing the connection with [`Close::Shutdown`] while no hub has it.
    pub fn going_away(&self, now_ms: u64) -> Option<Rc<Frame>> {
        self.session.going_away(now_ms).map(|notice| Frame::control(&notice, now_ms))
    }

    /// Set by the node that forwards the connection. It is unset if that node is of a release that has none.
    pub fn return_address(&mut self) -> &mut Option<ReturnAddress> {
        &mut self.session.return_address
    }

    /// Takes over the permit from the state that was sent away, when another machine hands the connection back.
    pub fn take_permit_of(&mut self, left: Self) {
        self.permit = left.permit;
    }
}

/// The authoritative room that a lobby starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub game: String,
    pub id: String,
}

/// Who a player is in a match. The names of the fields are part of the stored format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Identity {
    pub player: String,
    pub name: Option<String>,
    pub claims: Option<Value>,
}
