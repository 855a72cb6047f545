//! The room's dealings with other owners. Whatever a message changes is saved before its answer leaves.

use super::Room;
use crate::room::once::{Action, Handling, Maker, Message, Notice, Origin, Owner, Refused, Request, Step};
use crate::room::once::{Finder, HeldSeat};
use crate::room::rules::Hook;
use crate::room::{Award, Data, json};

impl Room {
    pub(super) fn on_message(&mut self, message: &Message) {
        let answer = match (&message.step, &message.from) {
            (Step::Question(question), _) => {
                self.answer_backend(message.id, question).map(|answer| message.answer(Step::Answer(answer)))
            }
            (Step::Notice(Notice::Signal { data, .. }), Owner::Room { game, id }) => {
                return self.on_signal(game, id, data);
            }
            (_, Owner::Room { .. }) if message.is_for_sender() => self.follow_move(message),
            _ if message.is_for_sender() => self.follow_request(message),
            _ => match self.meta.handovers.receiver.handle(message, self.now_ms) {
                Handling::Do(action) => self.act(message, action),
                Handling::Answer(step) => Some(message.answer(step)),
                Handling::Ignore => None,
            },
        };
        answer.into_iter().for_each(|answer| self.gate.out().post(answer));
    }

    /// Gives no answer if it cannot be done yet. The request then comes again.
    fn act(&mut self, request: &Message, action: &Action) -> Option<Message> {
        let done = match action {
            Action::Arrive { player, carry, options } => {
                Ok(self.meta.handovers.expect(player, carry, options.clone(), self.now_ms).then_some(())?)
            }
            Action::Reserve(players) => {
                let seat =
                    |player: &String| HeldSeat { player: player.clone(), data: Default::default(), profile: None };
                let origin = Origin { id: request.id, options: json::no_options(), maker: Maker::Lobby };
                self.hold(&players.iter().map(seat).collect::<Vec<_>>(), Some(&origin), Finder::Choice)
            }
            Action::Hold { seats, origin, finder } => self.hold(seats, origin.as_deref(), *finder),
            _ => Err(Refused::Missing),
        };
        if let Err(refused) = done {
            return Some(request.answer(Step::Refused(refused)));
        }
        self.gate.hold();
        Some(self.meta.handovers.receiver.confirm(request, self.now_ms))
    }

    fn on_signal(&mut self, game: &str, id: &str, data: &Data) {
        if self.meta.exists && self.meta.deleted_ms.is_none() {
            let from = if game == self.address.game { id.into() } else { format!("{game}/{id}") };
            _ = self.transact(Hook::Signal(&from, data));
        }
    }

    pub(super) fn send_award(&mut self, player: String, award: Award) {
        let profile = self.meta.profiles.get_mut(&player);
        let generation = profile.map(|profile| {
            award.0.iter().for_each(|edit| profile.apply(edit));
            profile.generation
        });
        let request = Request {
            id: self.meta.dice.uuid(),
            to: Owner::Profile(player),
            action: Action::Award { award, generation },
        };
        self.gate.out().post(request.message((&self.address).into()));
        self.meta.requests.add(request, self.now_ms);
    }

    /// Takes a challenge or a receipt for an award or a listing, and returns the answer.
    fn follow_request(&mut self, message: &Message) -> Option<Message> {
        let (done, answer) = self.meta.requests.handle(message);
        self.saves.unsaved |= done.is_some();
        // A directory remembers no requests, so it need not hear that it may forget one.
        let answer = answer.filter(|_| !matches!(message.from, Owner::Directory(_)))?;
        if done.is_some() {
            self.gate.want_save();
        }
        self.gate.post_after_saves(answer);
        None
    }

    /// Repeats the awards and listings that have no receipt, if it is time for that.
    pub(super) fn repeat_requests(&mut self) {
        for request in self.meta.requests.take_repeats(self.now_ms).into_iter().flatten() {
            self.gate.post_after_saves(request.message((&self.address).into()));
            // The saved wake time must follow, or the room could sleep through the next repeat.
            self.saves.unsaved = true;
        }
    }
}
