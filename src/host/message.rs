//! Finding the owner that a message is for.

use super::{Host, Io, Setup};
use crate::room::Input;
use crate::room::once::{Message, Owner};

impl Setup {
    pub(crate) fn slot_of(&self, owner: &Owner) -> u16 {
        match owner {
            Owner::Room { game, id } => self.room_slot(game, id),
            &Owner::Lobbies(slot) => slot,
        }
    }
}

impl<I: Io + 'static> Host<I> {
    pub(super) fn on_message(&mut self, message: Message) {
        let (core, rooms, lobbies) = self.parts();
        let is_taken = match &message.to {
            Owner::Room { game, id } => (core.setup.address(game, id))
                .is_some_and(|address| rooms.deliver(core, address, Input::Message(Box::new(message)))),
            &Owner::Lobbies(slot) if core.slots.contains(slot) => {
                lobbies.on_message(core, &message);
                true
            }
            Owner::Lobbies(_) => false,
        };
        core.stats.dropped_messages += u64::from(!is_taken);
    }
}
