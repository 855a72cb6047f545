//! A connection on its way to a room, a lobby or a service.

use serde::{Deserialize, Serialize};

use super::core::Session;
use super::{Asker, Host, Io, Setup};
use crate::matchmaking::find_queue;
use crate::room::names::RoomId;
use crate::room::once::{Owner, Question};
use crate::room::{Close, Connect, Profile};
use crate::service::Visit;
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
    /// Its token has been checked.
    Visit(Box<Visit>),
}

impl JoinRequest {
    pub(crate) fn slot(&self, setup: &Setup) -> u16 {
        match self {
            Self::Player { game, id, .. } => setup.room_slot(game, id),
            Self::Relay(peer_in_transit) => peer_in_transit.slot(),
            Self::Visit(visit) => setup.slot_of(&visit.owner()),
        }
    }

    /// Who it is from. The relay knows no players' ids.
    fn player(&self) -> Option<&str> {
        match self {
            Self::Player { connect, .. } => Some(&connect.player),
            Self::Relay(_) => None,
            Self::Visit(visit) => Some(visit.player()),
        }
    }

    /// What it asks for, and for whom. It is the same for two connections of which the newer replaces the older.
    pub(super) fn seat(&self) -> impl Serialize {
        (self.player(), if let Self::Player { game, id, .. } = self { Some((game, id)) } else { None })
    }

    fn needs_profile(&self, setup: &Setup) -> bool {
        match self {
            Self::Player { game, connect, .. } => {
                !connect.spectate && setup.game(game).is_some_and(|kind| kind.declared.has_profiles)
            }
            Self::Visit(visit) if let Visit::Queue(entrant) = &**visit => {
                find_queue(&setup.games.load(), &entrant.queue).is_some_and(|(kind, _)| kind.declared.has_profiles)
            }
            _ => false,
        }
    }

    pub(super) fn set_profile(&mut self, profile: Profile) {
        match self {
            Self::Player { connect, .. } => {
                connect.name = connect.name.take().or_else(|| profile.name.clone());
                connect.identity.profile = Some(profile.into());
            }
            Self::Visit(visit) => {
                if let Visit::Queue(entrant) = &mut **visit {
                    entrant.ticket.profile = profile;
                }
            }
            Self::Relay(_) => {}
        }
    }

    /// Closes the connection with a code on which clients of its protocol come back. A player is told `why`.
    pub(crate) fn turn_away(&self, io: &mut dyn Io, conn: ConnId, why: &Close) {
        let (code, reason) = match self {
            Self::Player { .. } | Self::Visit(_) => (why.code, &*why.reason),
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
        let is_here = self.serves(request.slot(&self.core.setup)) && !self.core.shutting_down;
        match request.player().filter(|_| is_here && request.needs_profile(&self.core.setup)) {
            Some(player) => {
                self.core.io.set_paused(conn, true);
                self.core.sessions.insert(conn, Session::Waiting);
                self.ask(Owner::Profile(player.into()), Question::Profile, Asker::Join(conn, request.into()));
            }
            None => self.admit(conn, request),
        }
    }

    /// Takes a request that has the player's profile, if it needs that.
    pub(super) fn admit(&mut self, conn: ConnId, request: JoinRequest) {
        if request.player().is_some_and(|player| self.is_banned(player)) {
            return request.turn_away(&mut self.core.io, conn, &Close::BANNED);
        }
        let (core, rooms, lobbies) = self.parts();
        match request {
            JoinRequest::Player { .. } | JoinRequest::Visit(_) if core.shutting_down => {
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
            JoinRequest::Visit(visit) => self.services.connect(&mut self.core, conn, visit),
            // It comes from a node that has a game, or the relay, which this one lacks.
            _ => request.turn_away(&mut core.io, conn, &Close::RESTARTING),
        }
    }
}
