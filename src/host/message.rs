//! Finding the owner that a message is for.

use super::{Host, Io, Setup, replays};
use crate::placement::SLOTS;
use crate::room::Input;
use crate::room::once::{Answer, Message, Notice, Owner, Step};

impl Setup {
    /// Records are saved under these slots, so the names that are hashed must never change.
    pub(crate) fn slot_of(&self, owner: &Owner) -> u16 {
        // No game has a space in its name, so no room has these parts.
        let service = |kind: &str, name: &str| self.placement.slot(&[b"service ", kind.as_bytes(), name.as_bytes()]);
        match owner {
            Owner::Room { game, id } => self.room_slot(game, id),
            Owner::Lobbies(slot) | Owner::Replays(slot) | Owner::Askers(slot) => slot % SLOTS,
            Owner::Directory(game) => service("directory", game),
            Owner::Queues => service("queues", ""),
            Owner::Profile(player) => service("profile", player),
            Owner::Leaderboard(stat) => service("leaderboard", stat),
            Owner::Bans => service("bans", ""),
        }
    }
}

impl<I: Io + 'static> Host<I> {
    pub(super) fn on_message(&mut self, message: Message) {
        let (core, rooms, lobbies) = self.parts();
        let is_taken = match (&message.to, &message.step) {
            (Owner::Room { game, id }, step) if let Some(address) = core.setup.address(game, id) => {
                let needs_watchers = matches!(step, Step::Notice(Notice::Signal { only_if_watched: true, .. }));
                (needs_watchers && !rooms.is_watched(&address))
                    || rooms.deliver(core, address, Input::Message(Box::new(message)))
            }
            (&Owner::Askers(slot), Step::Question(_)) if core.slots.contains(slot) => {
                return core.post(message.answer(Step::Answer(Answer::CONTINUE)));
            }
            (Owner::Askers(_), Step::Answer(answer)) => return self.on_answer(message.id, answer.clone()),
            (&Owner::Lobbies(slot), _) if core.slots.contains(slot) => return lobbies.on_message(core, &message),
            (&Owner::Replays(slot), _) if core.slots.contains(slot) => replays::on_message(core, message),
            _ => self.services.deliver(&mut self.core, message),
        };
        self.core.stats.dropped_messages += u64::from(!is_taken);
    }
}
