//! What the studio's backend and other rooms do to a room, and what it does to them.

use serde::Serialize;
use serde_json::Value;

use super::TestRoom;
use crate::room::once::{Action, HeldSeat, Notice, Owner, Question, Step};
use crate::room::{Award, Data, Profile, json};

fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("the value serialises to JSON")
}

pub(super) fn options(options: impl Serialize) -> Value {
    json::options(to_json(options)).unwrap_or_else(|why| panic!("{why}"))
}

impl<G> TestRoom<G> {
    /// Makes the room with these options, as the backend would, for anyone to join.
    pub fn create(&mut self, options: impl Serialize) -> Result<(), String> {
        self.ask(self.owner(), Question::CreateRoom { options: self::options(options), seats: None }).map(drop)
    }

    /// Makes the room for these players alone, each with the data of their seat, such as `{"team": 0}`.
    pub fn reserve<'a>(
        &mut self,
        options: impl Serialize,
        seats: impl IntoIterator<Item = (&'a str, impl Serialize)>,
    ) -> Result<(), String> {
        let seat = |(player, data): (&str, _)| HeldSeat { player: player.into(), data: to_json(data), profile: None };
        let (options, seats) = (self::options(options), Some(seats.into_iter().map(seat).collect()));
        self.ask(self.owner(), Question::CreateRoom { options, seats }).map(drop)
    }

    /// A call of the backend, which gives the hook's reply.
    pub fn call(&mut self, body: impl Serialize) -> Result<Value, String> {
        self.ask(self.owner(), Question::Call { body: to_json(body), key: None })
            .map(|mut answer| answer["reply"].take())
    }

    /// Puts these claims in the token that a player connects or queues with from now on.
    pub fn set_claims(&mut self, player: &str, claims: impl Serialize) {
        self.others.claims.insert(player.into(), to_json(claims));
    }

    /// A player's profile, with every award that has been committed.
    pub fn profile(&mut self, player: &str) -> Profile {
        let shown = self.ask(Owner::Profile(player.into()), Question::Profile).expect("anyone has a profile");
        serde_json::from_value(shown).expect("the answer is a profile")
    }

    /// Changes a profile from outside the room, such as to give a player a rating before they queue.
    pub fn award(&mut self, player: &str, award: Award) {
        let edit = Question::EditProfile { award, key: None, by_player: None };
        self.ask(Owner::Profile(player.into()), edit).unwrap_or_else(|why| panic!("the award is refused: {why}"));
    }

    /// Connects a player whom another room has handed over with `carry`.
    pub fn arrive(&mut self, player: &str, carry: &impl Serialize) -> Result<(), String> {
        let carry = Data::new(carry).expect("carry serialises");
        let action = Action::Arrive { player: player.into(), carry, options: None };
        self.post(self.other_room("elsewhere"), self.owner(), Step::Request { action, nonce: None });
        self.join(player)
    }

    /// What a player carried when they were last handed over to another room.
    pub fn carried(&self, player: &str) -> Option<&Data> {
        self.others.moves.iter().rfind(|(moved, _)| moved == player).map(|(_, carry)| carry)
    }

    /// A signal from another room, which is named by its id or as `game/id`.
    pub fn signal(&mut self, from: &str, data: &impl Serialize) {
        let signal = Notice::Signal { data: Data::new(data).expect("a signal serialises"), only_if_watched: false };
        self.post(self.other_room(from), self.owner(), Step::Notice(signal));
    }

    /// The signals that the room has sent, each with the room that it is for.
    pub fn signals(&self) -> &[(String, Data)] {
        &self.others.signals
    }

    fn other_room(&self, name: &str) -> Owner {
        let (game, id) = name.split_once('/').unwrap_or((self.kind.name, name));
        Owner::room(game, &id.parse().unwrap_or_else(|why| panic!("{why}")))
    }
}
