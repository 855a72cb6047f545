//! What an operator can see of a room, and do to it.

use std::ops::AddAssign;

use serde::Serialize;

use super::Room;
use crate::room::{Close, Output};
use crate::sync::{Encoding, Viewer, Views};

/// Why a message from a player was refused. A game's own reasons are unbounded text, so they count as one.
#[derive(Clone, Copy)]
pub(crate) enum Cause {
    Game,
    Invalid,
    RateLimited,
    Fault,
}

/// What a room has done since [`Room::take_tally`].
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub applied: u64,
    refused: [u64; 4],
}

impl Tally {
    pub(super) fn refuse(&mut self, reason: &str, is_fault: bool) {
        let cause = match reason.split(':').next() {
            _ if is_fault => Cause::Fault,
            Some("rate_limited") => Cause::RateLimited,
            Some("invalid_command") => Cause::Invalid,
            _ => Cause::Game,
        };
        self.count(cause);
    }

    pub(super) fn count(&mut self, cause: Cause) {
        self.refused[cause as usize] += 1;
    }

    pub fn refusals(&self) -> impl Iterator<Item = (&'static str, u64)> + use<> {
        ["game", "invalid", "rate_limited", "fault"].into_iter().zip(self.refused)
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.applied += other.applied;
        self.refused.iter_mut().zip(other.refused).for_each(|(sum, more)| *sum += more);
    }
}

/// Whose view of a room to show.
#[derive(Clone)]
pub enum Viewpoint {
    /// The whole state, secrets included.
    Operator,
    Player(String),
    Spectator,
}

pub enum Shown {
    /// In MessagePack, as it is saved.
    State(Vec<u8>),
    /// In JSON, as it is sent.
    View(Vec<u8>),
}

#[derive(Serialize)]
pub struct Inspection {
    pub tick: u64,
    pub seq: u64,
    pub seats: Vec<Occupant>,
    pub spectators: Vec<String>,
    #[serde(skip)]
    pub shown: Result<Shown, String>,
}

#[derive(Serialize)]
pub struct Occupant {
    id: String,
    name: Option<String>,
    connected: bool,
}

impl Room {
    /// Gives the counts of commands, and starts them again from zero.
    pub fn take_tally(&mut self) -> Tally {
        std::mem::take(&mut self.tally)
    }

    /// It changes nothing, and costs what one save or one welcome does.
    pub fn inspect(&self, viewpoint: &Viewpoint) -> Inspection {
        let players = self.meta.seats.values().map(|seat| seat.player.clone());
        Inspection {
            tick: self.meta.tick,
            seq: self.meta.seq,
            seats: players.map(|who| Occupant { id: who.id, name: who.name, connected: who.connected }).collect(),
            spectators: self.conns.spectators.values().map(|spectator| spectator.id.clone()).collect(),
            shown: self.look(viewpoint),
        }
    }

    fn look(&self, viewpoint: &Viewpoint) -> Result<Shown, String> {
        let who = match viewpoint {
            Viewpoint::Operator => {
                let state = self.encode_state().map_err(|error| error.to_string())?;
                return Ok(Shown::State(state.into_bytes()));
            }
            Viewpoint::Player(id) => Some(&self.meta.seats.get(id).ok_or("this player has no seat")?.player),
            Viewpoint::Spectator if self.kind.settings.max_spectators == 0 => return Err("it has no spectators".into()),
            Viewpoint::Spectator => None,
        };
        let (mut views, mut json) = (Views::default(), Vec::new());
        views.begin_welcome();
        let view = self.capture(who, &mut views)?;
        views.welcome(&mut Viewer::new(Encoding::Json), view, &mut json);
        Ok(Shown::View(json))
    }

    pub(super) fn kick(&mut self, id: &str) {
        let is_seated = self.meta.seats.contains_key(id);
        if is_seated {
            self.gate.hold();
            self.expel(id, Close::KICKED);
        }
        let spectator = self.conns.spectators.values_mut().find(|spectator| spectator.id == id);
        let was_watching = spectator.map(|spectator| spectator.link.cut(Close::KICKED, self.gate.out())).is_some();
        self.gate.out().items.push(Output::Kicked(is_seated || was_watching));
    }
}
