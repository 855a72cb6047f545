//! A lobby as it is stored: MessagePack with named fields. Every later release must open what this one wrote, so a
//! new field needs a default, and any other change a new `FORMAT`.

use serde::{Deserialize, Serialize};

use super::{Away, Facts, Lobby, Seat};
use crate::relay::context::Context;
use crate::relay::wire::LobbyState;

const FORMAT: u32 = 1;

/// A stored lobby that this release cannot open. It is left as it is.
#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format {0}, from a later release")]
    Newer(u32),
    #[error("it is damaged: {0}")]
    Damaged(#[from] rmp_serde::decode::Error),
}

#[derive(Deserialize)]
struct Header {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Record {
    format: u32,
    saved_ms: u64,
    facts: Facts,
    /// Of those that claim authority, the last held it last.
    seats: Vec<SavedSeat>,
    /// When the last member left. For a room with members, the latest that a crash can have ended their connections.
    empty_by_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct SavedSeat {
    seat: Seat,
    /// Unset while connected.
    left_ms: Option<u64>,
    kicked: bool,
}

impl Lobby {
    pub(super) fn record(&self, cx: &Context, refresh_ms: Option<u64>) -> Vec<u8> {
        // A ticket replaces the seat that it claims, unless a kick has overtaken it.
        let is_kicked = |id| self.away.iter().any(|away| away.seat.id == id && away.kicked);
        let tickets: Vec<_> =
            self.saves.tickets().map(|ticket| &ticket.seat).filter(|seat| !is_kicked(seat.id)).collect();
        let away = self.away.iter().filter(|away| tickets.iter().all(|seat| seat.id != away.seat.id));
        let away =
            away.map(|away| SavedSeat { seat: away.seat.clone(), left_ms: Some(away.left_ms), kicked: away.kicked });
        let present = tickets.iter().copied().chain(self.players.iter().map(|player| &player.seat));
        let present = present.map(|seat| SavedSeat { seat: seat.clone(), left_ms: None, kicked: false });
        let (mut facts, mut seats) = (self.facts.clone(), away.chain(present).collect::<Vec<_>>());
        // A match is saved as started before its players are told of it.
        if let Some(starting) = self.starting.as_ref().filter(|starting| starting.reserved) {
            facts.state = LobbyState::Finalized;
            facts.shape = Some(self.choose_shape(&cx.config));
            facts.r#match = Some(starting.room.clone());
            seats.iter_mut().for_each(|saved| saved.seat.ready = starting.players.contains(&saved.seat.id));
        }
        let record = Record {
            format: FORMAT,
            saved_ms: cx.now_ms,
            facts,
            seats,
            empty_by_ms: refresh_ms.unwrap_or(self.emptied_ms),
        };
        rmp_serde::to_vec_named(&record).expect("a Vec takes every write")
    }

    /// The lobby with every player away. Its `active_ms` is when it was saved.
    pub fn restore(cx: &Context, slot: u16, bytes: &[u8]) -> Result<Self, Unreadable> {
        let Header { format } = rmp_serde::from_slice(bytes)?;
        if format > FORMAT {
            return Err(Unreadable::Newer(format));
        }
        let Record { saved_ms, mut facts, seats, empty_by_ms, .. } = rmp_serde::from_slice(bytes)?;
        if facts.state == LobbyState::Waiting {
            facts.state = LobbyState::Lobby;
        }
        // It was admitted once, so it is counted whatever the caps are now.
        let permit = cx.admission.lobby(&facts.game, facts.app.as_deref(), [u32::MAX; 3]);
        let mut lobby = Self::new(facts, slot, permit.expect("there are fewer rooms than that"), saved_ms);
        lobby.emptied_ms = empty_by_ms.min(cx.now_ms);
        for SavedSeat { seat, left_ms, kicked } in seats {
            lobby.away.push(Away { seat, left_ms: left_ms.unwrap_or(lobby.emptied_ms), kicked, missed_from: None });
        }
        // To a returning player it looks vacant, though its holder was only cut off by the restart.
        let claimants = lobby.away.iter_mut().filter(|away| away.seat.authority && !away.kicked);
        claimants.rev().skip(1).for_each(|away| away.seat.authority = false);
        if empty_by_ms > cx.now_ms {
            // Or the next crash would open the windows afresh.
            lobby.saves.soon(cx.now_ms);
        }
        Ok(lobby)
    }
}
