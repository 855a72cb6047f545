//! A lobby as it is stored: MessagePack with named fields. Every later release must open what this one wrote, so a
//! new field needs a default, and any other change a new `FORMAT`.

use serde::{Deserialize, Serialize};

use super::{Away, Lobby, LobbyMeta, Seat};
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
    #[serde(rename = "facts")]
    meta: LobbyMeta,
    /// If several seats have `authority` set, the last of them held it most recently.
    seats: Vec<SavedSeat>,
    /// When the last member left. For a room with members, the latest that a crash can have ended their connections.
    empty_by_ms: u64,
}

#[derive(Serialize, Deserialize)]
struct SavedSeat {
    seat: Seat,
    /// When the player's connection ended. Unset if it was open.
    left_ms: Option<u64>,
    kicked: bool,
}

impl Lobby {
    pub(super) fn record(&self, cx: &Context, refresh_ms: Option<u64>) -> Vec<u8> {
        // A reconnect's pending seat replaces the player's old one, unless they have been kicked meanwhile.
        let is_kicked = |id| self.away.iter().any(|away| away.seat.id == id && away.kicked);
        let pending_seats: Vec<_> =
            self.saves.pending_seats().map(|pending| &pending.seat).filter(|seat| !is_kicked(seat.id)).collect();
        let away = self.away.iter().filter(|away| pending_seats.iter().all(|seat| seat.id != away.seat.id));
        let away =
            away.map(|away| SavedSeat { seat: away.seat.clone(), left_ms: Some(away.left_ms), kicked: away.kicked });
        let present = pending_seats.iter().copied().chain(self.players.iter().map(|player| &player.seat));
        let present = present.map(|seat| SavedSeat { seat: seat.clone(), left_ms: None, kicked: false });
        let (mut meta, mut seats) = (self.meta.clone(), away.chain(present).collect::<Vec<_>>());
        // A match is saved as started before its players are told of it.
        if let Some(starting) = self.starting.as_ref().filter(|starting| starting.reserved) {
            meta.state = LobbyState::Finalized;
            meta.plan_kind = Some(self.choose_plan_kind(&cx.config));
            meta.r#match = Some(starting.room.clone());
            seats.iter_mut().for_each(|saved| saved.seat.ready = starting.players.contains(&saved.seat.id));
        }
        let record = Record {
            format: FORMAT,
            saved_ms: cx.now_ms,
            meta,
            seats,
            empty_by_ms: refresh_ms.unwrap_or(self.emptied_ms),
        };
        rmp_serde::to_vec_named(&record).expect("a Vec takes every write")
    }

    /// Loads a record. Every player of the lobby is away, and its `active_ms` is the time of the save.
    pub(crate) fn restore(cx: &Context, slot: u16, bytes: &[u8]) -> Result<Self, Unreadable> {
        let Header { format } = rmp_serde::from_slice(bytes)?;
        if format > FORMAT {
            return Err(Unreadable::Newer(format));
        }
        let Record { saved_ms, mut meta, seats, empty_by_ms, .. } = rmp_serde::from_slice(bytes)?;
        if meta.state == LobbyState::Waiting {
            meta.state = LobbyState::Lobby;
        }
        // The lobby passed the limits when it was made, so it is counted even if they are now lower.
        let permit = cx.admission.lobby(&meta.game, meta.app.as_deref(), [u32::MAX; 3]);
        let mut lobby = Self::new(meta, slot, permit.expect("there are fewer rooms than that"), saved_ms);
        lobby.emptied_ms = empty_by_ms.min(cx.now_ms);
        for SavedSeat { seat, left_ms, kicked } in seats {
            lobby.away.push(Away { seat, left_ms: left_ms.unwrap_or(lobby.emptied_ms), kicked, missed_from: None });
        }
        // Authority is vacant now, so any earlier holder would regain it by returning first. Only the last one may.
        let claimants = lobby.away.iter_mut().filter(|away| away.seat.authority && !away.kicked);
        claimants.rev().skip(1).for_each(|away| away.seat.authority = false);
        if empty_by_ms > cx.now_ms {
            // Save when the players were cut off, or a second crash would start their reconnection windows again.
            lobby.saves.soon(cx.now_ms);
        }
        Ok(lobby)
    }
}
