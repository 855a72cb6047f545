//! Messages to a room, wherever it lives. One may be lost, so its sender repeats it until it is answered.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{MAX_INBOX, Rooms};
use crate::room::names::Address;
use crate::room::{Input, Move, Ticket};
use crate::shard::cluster;
use crate::shard::core::Core;
use crate::shard::mail::Mail;

#[derive(Serialize, Deserialize)]
pub enum Letter {
    Arrive(Move),
    Moved(Uuid),
    Reserve(Ticket, Vec<String>),
}

pub fn send(core: &Core, to: Address, letter: Letter) {
    let owner = core.node.core_of(core.node.slot_of(&to));
    _ = core.node.mailboxes[owner].try_post(Mail::Letter(Box::new((to, letter))));
}

impl Rooms {
    pub fn on_letter(&mut self, core: &mut Core, to: Address, letter: Letter) {
        if !core.serves(core.node.slot_of(&to)) {
            return cluster::send_letter(core, to, letter);
        }
        let Some(kind) = core.node.game(to.game).filter(|_| !self.shutting_down && !core.node.set_aside.contains(&to))
        else {
            return;
        };
        let room = self.reside(core, kind, to);
        if self.residents[room.index].inbox.len() < MAX_INBOX {
            let input = match letter {
                Letter::Arrive(arrival) => Input::Arrive(arrival),
                Letter::Moved(id) => Input::Moved(id),
                Letter::Reserve(ticket, players) => Input::Reserve(ticket, players),
            };
            self.tell(core, room, input);
        }
    }
}
