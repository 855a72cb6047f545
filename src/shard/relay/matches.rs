//! From a lobby to an authoritative room: the reservation, and the players' tokens.

use std::sync::Arc;

use uuid::Uuid;

use super::{Alarm, Letter, Relay};
use crate::relay::{Match, MintToken};
use crate::room::Ticket;
use crate::room::names::{Address, is_display_name};
use crate::shard::core::{Core, Timer};
use crate::shard::mail::Mail;
use crate::shard::node::{Node, wall_time};
use crate::shard::rooms::letters;
use crate::token::Claims;

/// Letters may be lost, so a reservation is repeated this often, and this many times.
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

pub fn minter(node: Arc<Node>) -> MintToken {
    Box::new(move |room, player, name| {
        node.tokens.sign(&Claims {
            player: player.into(),
            expires_s: wall_time().as_secs() + TOKEN_LIFETIME_S,
            name: is_display_name(name).then(|| name.into()),
            scope: Some(format!("{}/{}", room.game, room.id)),
            guest: false,
        })
    })
}

/// Tells the lobby's core that the room it asked for is durable.
pub fn confirm(core: &Core, ticket: Ticket) {
    _ = core.node.mailboxes[core.node.core_of(ticket.slot)].try_post(Mail::Relay(Box::new(Letter::Reserved(ticket))));
}

impl Relay {
    pub(super) fn reserve(&mut self, core: &mut Core, lobby: Uuid, slot: u16, room: Match, players: Vec<String>) {
        let (Some(kind), Ok(id)) = (core.node.game(&room.game), room.id.parse()) else {
            return self.hub.handle_reserved(lobby, false, core.now_ms);
        };
        let (ticket, room) = (Uuid::new_v4(), Address { game: kind.name, id });
        self.reservations.insert(ticket, Reservation { lobby, slot, room, players, attempts: 0 });
        self.pursue_reservation(core, ticket);
    }

    pub(super) fn pursue_reservation(&mut self, core: &mut Core, id: Uuid) {
        let Some(Reservation { slot, room, players, attempts, .. }) = self.reservations.get_mut(&id) else { return };
        *attempts += 1;
        if *attempts > ATTEMPTS {
            tracing::warn!(%room, "a lobby's match was not created in time");
            return self.conclude_reservation(core, id, false);
        }
        letters::send(core, room.clone(), letters::Letter::Reserve(Ticket { slot: *slot, id }, players.clone()));
        core.wheel.set(core.now_ms + REPEAT_MS, Timer::Relay(Alarm::Reservation(id)));
    }

    pub(super) fn conclude_reservation(&mut self, core: &mut Core, id: Uuid, succeeded: bool) {
        if let Some(Reservation { lobby, .. }) = self.reservations.remove(&id) {
            self.hub.handle_reserved(lobby, succeeded, core.now_ms);
            self.settle(core);
        }
    }
}
