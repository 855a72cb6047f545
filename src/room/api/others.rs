//! What [`Cx`] sends out of the room: players and signals to other rooms, and replies to the backend.

use serde::Serialize;
use serde_json::Value;

use super::{Cx, Data, Effect, TooLarge};
use crate::room::handover::Move;
use crate::room::json;
use crate::room::names::RoomId;
use crate::room::once::{Notice, Owner};
use crate::sync::write_json;

const MAX_CARRY_BYTES: usize = 64 << 10;
const MAX_REPLY_BYTES: usize = 64 << 10;
/// A client learns where to go from the reason of a WebSocket's close, which is this long at most.
const MAX_ADDRESS_BYTES: usize = 123;

/// A room of this game or of another. A [`RoomId`] converts to one of this game.
#[derive(Clone, Debug)]
pub struct Target {
    game: Option<String>,
    id: RoomId,
    options: Option<Value>,
}

impl Target {
    /// The room of this game with this id.
    pub fn new(game: &str, id: RoomId) -> Self {
        Self { game: Some(game.into()), id, options: None }
    }

    /// The options that the room is made with, if a player who is handed over finds that it does not exist yet.
    #[must_use]
    #[track_caller]
    pub fn options(self, options: &(impl Serialize + ?Sized)) -> Self {
        let options = json::options(serde_json::to_value(options).expect("options must serialise to JSON"));
        Self { options: Some(options.unwrap_or_else(|why| panic!("{why}"))), ..self }
    }
}

impl From<RoomId> for Target {
    fn from(id: RoomId) -> Self {
        Self { game: None, id, options: None }
    }
}

impl Cx<'_> {
    /// Hands a player over to another room of this game, whose [`Game::arrive`](super::Game::arrive) gets `carry` (64 KiB
    /// at most). Their client follows by itself. [`Game::leave`](super::Game::leave) does not run. It panics if the carry
    /// is too large.
    #[track_caller]
    pub fn move_player(&mut self, player_id: &str, to: RoomId, carry: &(impl Serialize + ?Sized)) {
        if let Err(error) = self.try_move_player(player_id, to, carry) {
            panic!("{error}");
        }
    }

    /// Like [`Cx::move_player`], but if the carry is too large it does nothing, and says so.
    pub fn try_move_player(
        &mut self,
        player_id: &str,
        to: RoomId,
        carry: &(impl Serialize + ?Sized),
    ) -> Result<(), TooLarge> {
        self.try_move_player_to(player_id, to.into(), carry)
    }

    /// Like [`Cx::move_player`], to a room of any game. It panics if the server has no such game.
    #[track_caller]
    pub fn move_player_to(&mut self, player_id: &str, to: Target, carry: &(impl Serialize + ?Sized)) {
        if let Err(error) = self.try_move_player_to(player_id, to, carry) {
            panic!("{error}");
        }
    }

    /// Like [`Cx::move_player_to`], but if the carry is too large it does nothing, and says so.
    #[track_caller]
    pub fn try_move_player_to(
        &mut self,
        player_id: &str,
        to: Target,
        carry: &(impl Serialize + ?Sized),
    ) -> Result<(), TooLarge> {
        let carry = Data::new(carry).expect("what a player carries must serialise");
        TooLarge::check("what the player carries", carry.size_bytes(), MAX_CARRY_BYTES)?;
        let Target { game, id: to, options } = self.checked(to);
        let address_bytes = game.as_ref().map_or(0, |game| game.len() + 1) + to.len();
        TooLarge::check("the address of the player's next room", address_bytes, MAX_ADDRESS_BYTES)?;
        let (id, from) = (self.dice().uuid(), self.room_id().clone());
        self.effects.list.push(Effect::Move(Move { id, player: player_id.to_owned(), from, to, carry, game, options }));
        Ok(())
    }

    /// Has [`Game::signal`](super::Game::signal) run in another room, if that exists, with `data` (64 KiB at most). The
    /// signal leaves once this hook's change is saved. It is sent once, so a crash or a deploy can lose it.
    #[track_caller]
    pub fn signal(&mut self, to: impl Into<Target>, data: &(impl Serialize + ?Sized)) {
        self.send_signal(to.into(), data, false);
    }

    /// Like [`Cx::signal`], but it waits for no save, and only a room in which someone is connected gets it. That is cheap
    /// enough for every tick, such as to show what happens across a border.
    #[track_caller]
    pub fn signal_if_watched(&mut self, to: impl Into<Target>, data: &(impl Serialize + ?Sized)) {
        self.send_signal(to.into(), data, true);
    }

    #[track_caller]
    fn send_signal(&mut self, to: Target, data: &(impl Serialize + ?Sized), only_if_watched: bool) {
        let data = Data::new(data).expect("a signal must serialise");
        TooLarge::check("the signal", data.size_bytes(), MAX_CARRY_BYTES).unwrap_or_else(|error| panic!("{error}"));
        let Target { game, id, .. } = self.checked(to);
        let to = Owner::room(game.as_deref().unwrap_or(self.address.game), &id);
        self.effects.list.push(Effect::Notify(to, Notice::Signal { data, only_if_watched }));
    }

    /// The target, without a game if that is this room's own.
    #[track_caller]
    fn checked(&self, target: Target) -> Target {
        let game = target.game.filter(|game| game != self.address.game);
        if let (Some(game), Some(has_game)) = (&game, &self.unsaved.has_game) {
            assert!(has_game(game), "this server has no game {game:?}");
        }
        Target { game, ..target }
    }

    /// Answers the [backend's call](super::Features::call) that this hook is running for, with 64 KiB of JSON at most.
    #[track_caller]
    pub fn reply(&mut self, reply: &(impl Serialize + ?Sized)) {
        let mut json = Vec::new();
        write_json(reply, &mut json).expect("a reply must serialise to JSON");
        TooLarge::check("the reply", json.len(), MAX_REPLY_BYTES).unwrap_or_else(|error| panic!("{error}"));
        self.effects.reply = Some(String::from_utf8(json).expect("JSON is UTF-8"));
    }
}
