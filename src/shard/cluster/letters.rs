//! Letters for the rooms and lobbies of other nodes.

use serde::{Deserialize, Serialize};

use crate::cluster::{decode, encode};
use crate::room::Ticket;
use crate::room::names::{Address, RoomId};
use crate::shard::core::Core;
use crate::shard::{Shard, relay, rooms};

#[derive(Serialize, Deserialize)]
enum Letter {
    Room { game: String, id: RoomId, letter: rooms::Letter },
    Reserved(Ticket),
}

pub fn send_letter(core: &Core, to: Address, letter: rooms::Letter) {
    send(core, core.node.slot_of(&to), &Letter::Room { game: to.game.into(), id: to.id, letter });
}

pub fn send_receipt(core: &Core, ticket: Ticket) {
    send(core, ticket.slot, &Letter::Reserved(ticket));
}

fn send(core: &Core, slot: u16, letter: &Letter) {
    if let Some(cluster) = &core.node.cluster {
        cluster.send_letter(slot, encode(letter));
    }
}

impl Shard {
    /// One whose slot has just left is dropped, not passed on.
    pub(super) fn on_foreign_letter(&mut self, letter: &[u8]) {
        let core = &mut self.core;
        match decode(letter) {
            Some(Letter::Room { game, id, letter }) => {
                let to = core.node.game(&game).map(|kind| Address { game: kind.name, id });
                if let Some(to) = to.filter(|to| core.serves(core.node.slot_of(to))) {
                    self.rooms.on_letter(core, to, letter);
                }
            }
            Some(Letter::Reserved(ticket)) if core.serves(ticket.slot) => {
                self.relay.on_letter(core, relay::Letter::Reserved(ticket));
            }
            Some(Letter::Reserved(_)) | None => {}
        }
    }
}
