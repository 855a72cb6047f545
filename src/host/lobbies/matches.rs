//! From a lobby to an authoritative room: the reservation, and the players' tokens.

use std::sync::Arc;

use uuid::Uuid;

use super::{Lobbies, Timer};
use crate::host::core::{self, Core};
use crate::host::message::ToRoom;
use crate::host::{Message, Setup};
use crate::relay::{Match, MintToken};
use crate::room::Ticket;
use crate::room::names::{Address, is_display_name};
use crate::token::Claims;

/// Messages may be lost, so a reservation is repeated this often, and this many times.
const REPEAT_MS: u64 = 1_000;
const ATTEMPTS: u32 = 10;
/// Clients reconnect with the same token, so it must outlast the match.
const TOKEN_LIFETIME_S: u64 = 24 * 3_600;

pub struct Reservation {
    lobby: Uuid,
    pub(super) slot: u16,
    room: Address,
    players: Vec<String>,
    attempts: u32,
}

pub fn minter(setup: Arc<Setup>) -> MintToken {
    Box::new(move |room, player, name, wall_ms| {
        setup.tokens.sign(&Claims {
            player: player.into(),
            expires_s: wall_ms / 1_000 + TOKEN_LIFETIME_S,
            name: is_display_name(name).then(|| name.into()),
            scope: Some(format!("{}/{}", room.game, room.id)),
            guest: false,
        })
    })
}

impl Lobbies {
    pub(super) fn reserve(&mut self, core: &mut Core, lobby: Uuid, slot: u16, room: Match, players: Vec<String>) {
        let Some(room) = core.setup.address(&room.game, &room.id) else {
            return self.hub.handle_reserved(lobby, false, core.now_ms);
        };
        let id = core.random.uuid();
        self.reservations.insert(id, Reservation { lobby, slot, room, players, attempts: 0 });
        self.pursue_reservation(core, id);
    }

    pub(super) fn pursue_reservation(&mut self, core: &mut Core, id: Uuid) {
        let Some(Reservation { slot, room, players, attempts, .. }) = self.reservations.get_mut(&id) else { return };
        *attempts += 1;
        if *attempts > ATTEMPTS {
            tracing::warn!(%room, "a lobby's match was not created in time");
            return self.conclude_reservation(core, id, false);
        }
        let letter = ToRoom::Reserve(Ticket { slot: *slot, id }, players.clone());
        core.post(Message::Room { game: room.game.into(), id: room.id.clone(), letter });
        core.wheel.set(core.now_ms + REPEAT_MS, core::Timer::Lobby(Timer::Reservation(id)));
    }

    pub fn conclude_reservation(&mut self, core: &mut Core, id: Uuid, succeeded: bool) {
        if let Some(Reservation { lobby, .. }) = self.reservations.remove(&id) {
            self.with_hub(core, |hub, now_ms| hub.handle_reserved(lobby, succeeded, now_ms));
        }
    }
}
