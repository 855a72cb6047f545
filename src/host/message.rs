//! Messages between rooms and lobbies, wherever they live. One may be lost, so its sender repeats it until it is answered.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Host, Io, Setup};
use crate::room::names::RoomId;
use crate::room::{Input, Move, Ticket};

#[derive(Clone, Serialize, Deserialize)]
pub enum Message {
    Room { game: String, id: RoomId, letter: ToRoom },
    Reserved(Ticket),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum ToRoom {
    Arrive(Move),
    Moved(Uuid),
    Reserve(Ticket, Vec<String>),
}

impl Setup {
    /// The slot that a message is for.
    pub fn message_slot(&self, message: &Message) -> u16 {
        match message {
            Message::Room { game, id, .. } => self.room_slot(game, id),
            Message::Reserved(ticket) => ticket.slot,
        }
    }
}

impl<I: Io + 'static> Host<I> {
    pub(super) fn on_message(&mut self, message: Message) {
        let (core, rooms, lobbies) = self.parts();
        let is_taken = core.slots.contains(core.setup.message_slot(&message))
            && match message {
                Message::Room { game, id, letter } => {
                    let input = match letter {
                        ToRoom::Arrive(arrival) => Input::Arrive(arrival),
                        ToRoom::Moved(id) => Input::Moved(id),
                        ToRoom::Reserve(ticket, players) => Input::Reserve(ticket, players),
                    };
                    core.setup.address(&game, &id).and_then(|address| rooms.deliver(core, address, input)).is_some()
                }
                Message::Reserved(ticket) => {
                    lobbies.conclude_reservation(core, ticket.id, true);
                    true
                }
            };
        core.stats.dropped_messages += u64::from(!is_taken);
    }
}
