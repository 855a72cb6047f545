use std::any::{Any, type_name};
use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use uuid::Uuid;

use super::{Declared, Dice, Effect, Effects, Game, Player, Resume, Task, TaskError};
use crate::room::history::History;
use crate::room::names::{Address, RoomId};
use crate::room::record::RoomMeta;
use crate::room::replay::ReplayId;
use crate::room::seat::Presence;
use crate::sync::write_json;

const MAX_TIMER_NAME_BYTES: usize = 256;
const MAX_RESULT_BYTES: usize = 1 << 20;

/// A value that a hook wanted to hand to the room is over its limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{what} has {bytes} bytes, over the limit of {limit_bytes}")]
pub struct TooLarge {
    what: &'static str,
    /// The size of the value, as it would be stored.
    pub bytes: usize,
    /// The most that it may have.
    pub limit_bytes: usize,
}

impl TooLarge {
    pub(super) fn check(what: &'static str, bytes: usize, limit_bytes: usize) -> Result<(), Self> {
        if bytes <= limit_bytes { Ok(()) } else { Err(Self { what, bytes, limit_bytes }) }
    }
}

/// What a hook can learn that is neither state nor seats, recorded so that the hook can be run again.
#[derive(Clone, Copy)]
pub(in crate::room) struct Moment {
    pub now_ms: u64,
    pub tick: u64,
    pub spectators: usize,
    pub dice: Dice,
    /// The seat that sent this hook's command, and the tick that its client was drawing.
    pub seen: Option<(usize, f64)>,
}

/// What hooks may use of a room that is never saved.
#[derive(Default)]
pub(in crate::room) struct Unsaved {
    pub history: History,
    pub helper: RefCell<Option<Box<dyn Any>>>,
    /// The id and the claims of whoever is asking to watch.
    pub spectator: Option<(String, Option<Value>)>,
    /// Whether the server has a game of this name. Without it, every name passes.
    pub has_game: Option<Rc<HasGame>>,
}

pub(crate) type HasGame = dyn Fn(&str) -> bool;

/// All that a hook may read of its room.
#[derive(Clone, Copy)]
pub(in crate::room) struct Surroundings<'a> {
    pub address: &'a Address,
    pub meta: &'a RoomMeta,
    pub declared: &'a Declared,
    pub unsaved: &'a Unsaved,
}

impl<'a> Surroundings<'a> {
    pub(crate) fn cx(self, moment: &'a mut Moment, effects: &'a mut Effects) -> Cx<'a> {
        let Self { address, meta, declared, unsaved } = self;
        Cx { address, meta, declared, unsaved, moment, effects }
    }
}

/// The room, as a view or a question may read it.
#[derive(Clone, Copy)]
pub(crate) struct Outlook<'a> {
    pub(in crate::room) room: Surroundings<'a>,
    pub(in crate::room) now_ms: u64,
    pub(in crate::room) spectators: usize,
}

impl Outlook<'_> {
    /// Whatever `read` asks of the room is dropped.
    pub(crate) fn with_cx<T>(self, read: impl FnOnce(Cx) -> T) -> T {
        let (Self { room, now_ms, spectators }, RoomMeta { tick, dice, .. }) = (self, self.room.meta);
        read(room.cx(&mut Moment { now_ms, tick: *tick, spectators, dice: *dice, seen: None }, &mut Effects::default()))
    }
}

/// A hook's way to the room: the time, seats and randomness, and all that it can do besides change the state.
///
/// What it asks for happens once the hook has returned, and not at all if the hook panics.
pub struct Cx<'a> {
    pub(in crate::room) address: &'a Address,
    pub(in crate::room) meta: &'a RoomMeta,
    pub(in crate::room) declared: &'a Declared,
    pub(in crate::room) unsaved: &'a Unsaved,
    pub(in crate::room) moment: &'a mut Moment,
    pub(in crate::room) effects: &'a mut Effects,
}

impl<'a> Cx<'a> {
    /// The last part of the room's address.
    pub fn room_id(&self) -> &'a RoomId {
        &self.address.id
    }

    /// A new random id, for a room that players are to be handed over to.
    pub fn new_room_id(&mut self) -> RoomId {
        self.dice().uuid().into()
    }

    /// Unix time in milliseconds.
    pub fn now_ms(&self) -> u64 {
        self.moment.now_ms
    }

    /// How many ticks the room has run, the one now running included.
    pub fn tick(&self) -> u64 {
        self.moment.tick
    }

    /// Everyone with a seat, in the order they joined.
    pub fn players(&self) -> impl ExactSizeIterator<Item = &'a Player> + use<'a> {
        self.meta.seats.values().map(|seat| &seat.player)
    }

    /// How many are watching.
    pub fn spectators(&self) -> usize {
        self.moment.spectators
    }

    /// The only players who may join, if a queue, a lobby or the backend has reserved the room.
    pub fn invited(&self) -> Option<&'a [String]> {
        self.meta.invited.as_deref()
    }

    /// The room's random numbers.
    pub fn dice(&mut self) -> &mut Dice {
        &mut self.moment.dice
    }

    /// Sends a message to one player, if they are connected. It is never sent again.
    pub fn send(&mut self, player_id: &str, message: &(impl Serialize + ?Sized)) {
        self.effects.messages.write(Some(player_id), message).expect("a message must serialise to JSON");
    }

    /// Sends a message to every connected player and spectator.
    pub fn broadcast(&mut self, message: &(impl Serialize + ?Sized)) {
        self.effects.messages.write(None, message).expect("a message must serialise to JSON");
    }

    /// Has [`Game::timer`] run once, after a restart too. It replaces a timer of the same name (256 bytes at most).
    /// Returns the due time in Unix milliseconds.
    pub fn set_timer(&mut self, name: impl Into<String>, after_ms: u64) -> u64 {
        self.add_timer(name.into(), after_ms, false)
    }

    /// Like [`Cx::set_timer`], but time does not count while the server is down, which suits a turn's clock. A restart
    /// moves its due time, so read that again in [`Game::restore`] if players are shown it.
    pub fn set_uptime_timer(&mut self, name: impl Into<String>, after_ms: u64) -> u64 {
        self.add_timer(name.into(), after_ms, true)
    }

    fn add_timer(&mut self, name: String, after_ms: u64, counts_uptime: bool) -> u64 {
        assert!(name.len() <= MAX_TIMER_NAME_BYTES, "a timer's name may have {MAX_TIMER_NAME_BYTES} bytes");
        // Never due at once, or a timer that sets itself again would hold the core for good.
        let due_ms = self.now_ms().saturating_add(after_ms.max(1));
        self.effects.list.push(Effect::SetTimer { name, due_ms, counts_uptime });
        due_ms
    }

    /// When a timer is due, in Unix milliseconds, if it is set.
    pub fn timer_due_ms(&self, name: &str) -> Option<u64> {
        let changed = self.effects.list.iter().filter_map(Effect::timer).rfind(|&(changed, _)| changed == name);
        changed.map_or_else(|| self.meta.timers.due_ms(name), |(_, due_ms)| due_ms)
    }

    /// Cancels a timer, if it is set.
    pub fn clear_timer(&mut self, name: impl Into<String>) {
        self.effects.list.push(Effect::ClearTimer(name.into()));
    }

    /// Frees a seat, and closes its connection with `reason`. [`Game::leave`] does not run.
    pub fn remove_player(&mut self, player_id: &str, reason: impl Into<String>) {
        self.effects.list.push(Effect::Remove { player: player_id.to_owned(), reason: reason.into() });
    }

    /// Records the match's result (1 MiB of JSON at most) for the webhook. The room goes on. It panics if the result
    /// is too large.
    #[track_caller]
    pub fn finish_match(&mut self, result: &(impl Serialize + ?Sized)) {
        if let Err(error) = self.try_finish_match(result) {
            panic!("{error}");
        }
    }

    /// Like [`Cx::finish_match`], but if the result is too large it does nothing, and says so. The hook can then record
    /// a shorter one.
    pub fn try_finish_match(&mut self, result: &(impl Serialize + ?Sized)) -> Result<(), TooLarge> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Finished<'a> {
            id: Uuid,
            game: &'a str,
            room: &'a RoomId,
            ended_at: u64,
            players: Vec<Presence<'a>>,
            result: &'a RawValue,
            #[serde(skip_serializing_if = "Option::is_none")]
            replay: Option<ReplayId>,
        }

        let mut json = Vec::new();
        write_json(result, &mut json).expect("a result must serialise to JSON");
        TooLarge::check("the result", json.len(), MAX_RESULT_BYTES)?;
        let finished = Finished {
            id: self.dice().uuid(),
            game: self.address.game,
            room: self.room_id(),
            ended_at: self.now_ms(),
            players: self.players().map(Presence::from).collect(),
            result: serde_json::from_slice(&json).expect("just written as JSON"),
            replay: self.meta.recording.as_ref().map(|recording| recording.id),
        };
        let json = serde_json::to_vec(&finished).expect("holds only strings, numbers and JSON");
        self.effects.list.push(Effect::Finish { id: finished.id, json });
        Ok(())
    }

    /// Runs `work`, which may block, on another thread. Its result comes back to `then` as a hook of its own.
    ///
    /// The work is not saved: after a restart `then` does not run. Pair it with a timer if it must be tried again.
    pub fn defer<G: Game, T: Send + 'static>(
        &mut self,
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce(&mut G, &mut Cx, Result<T, TaskError>) + 'static,
    ) {
        self.defer_erased(
            Task(Box::new(|| Box::new(work()))),
            Box::new(|game, cx, result| {
                let game = game.downcast_mut().unwrap_or_else(|| panic!("this room is no {}", type_name::<G>()));
                then(game, cx, result.map(|value| *value.downcast().expect("the value that the work returned")));
            }),
        );
    }

    pub(crate) fn defer_erased(&mut self, task: Task, resume: Resume) {
        self.effects.list.push(Effect::Defer(task, resume));
    }

    /// Saves this hook's change before anyone hears of it, even while the simulation runs. Without it, only the sender of
    /// a command waits for the save.
    pub fn save_now(&mut self) {
        self.effects.list.push(Effect::SaveNow);
    }

    /// Sends the last views, closes every connection and erases the room. Its id can then start a new one.
    pub fn delete_room(&mut self) {
        self.effects.list.push(Effect::Delete);
    }

    /// How many hooks have changed the state.
    pub(crate) fn seq(&self) -> u64 {
        self.meta.seq
    }

    /// The player in this seat of a [`Hook`](crate::room::rules::Hook).
    pub(crate) fn player_at(&self, seat: usize) -> &'a Player {
        &self.meta.seats[seat].player
    }

    /// Runs `part` of a hook, and takes back what it has asked of the room if it returns false.
    pub(crate) fn attempt(&mut self, part: impl FnOnce(&mut Cx) -> bool) -> bool {
        let (effects, messages, dice) = (self.effects.list.len(), self.effects.messages.len(), self.moment.dice);
        let succeeded = part(self);
        if !succeeded {
            self.effects.list.truncate(effects);
            self.effects.messages.truncate(messages);
            self.moment.dice = dice;
        }
        succeeded
    }

    /// Refuses a hook that has left the state as it was.
    pub(crate) fn refuse(self, reason: Cow<'static, str>) {
        self.effects.refusal = Some(reason);
    }

    /// Refuses a hook that may have changed the state, which the room then undoes.
    pub(crate) fn refuse_and_undo(self, reason: Cow<'static, str>) {
        (self.effects.refusal, self.effects.must_undo) = (Some(reason), true);
    }
}
