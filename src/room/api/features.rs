use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Ask, DataError, Queue, Verdict};
use crate::room::inputs;
use crate::room::names::is_word;

const MAX_HISTORY_MS: u64 = 2_000;
const MAX_DETAIL_BYTES: usize = 100;

/// What a game turns on in [`Game::features`](super::Game::features). A game pays nothing for those that it leaves off.
#[must_use]
pub struct Features<G> {
    pub(in crate::room) declared: Declared,
    pub(in crate::room) history: Option<Box<PickHistory<G>>>,
    pub(in crate::room) create: Option<Box<JsonHook<G>>>,
    pub(in crate::room) call: Option<Box<JsonHook<G>>>,
}

type PickHistory<G> = dyn Fn(&G) -> Result<Vec<u8>, DataError> + Send + Sync;

type JsonHook<G> = dyn Fn(Ask<G>, &Value) -> Verdict + Send + Sync;

/// What the server must know of a game's features, whatever its language.
#[derive(Default)]
pub(crate) struct Declared {
    /// An object with each field of an input, as it is when no control is held.
    pub neutral_input: Option<Value>,
    /// How far back a hook can look.
    pub history_ms: Option<u64>,
    pub has_creation_hook: bool,
    pub has_call_hook: bool,
    pub is_findable: bool,
    /// It has said that connecting to an address may make a room.
    pub allows_rooms_by_url: bool,
    pub has_profiles: bool,
    pub queues: Vec<Queue>,
    /// The stats that are ratings, and all those that have a leaderboard.
    pub ratings: Vec<String>,
    pub leaderboards: Vec<String>,
}

impl Declared {
    pub(crate) fn makes_rooms_by_url(&self) -> bool {
        self.allows_rooms_by_url || (!self.has_creation_hook && self.ratings.is_empty())
    }

    pub(crate) fn add_leaderboard(&mut self, stat: &str) -> Result<(), String> {
        if !is_word(stat) {
            return Err(format!("a stat's name is 1 to 64 ASCII letters, digits, _ or -, and {stat:?} is not"));
        }
        self.has_profiles = true;
        self.leaderboards.push(stat.into());
        Ok(())
    }

    pub(crate) fn add_rating(&mut self, stat: &str) -> Result<(), String> {
        if stat.len() > 50 {
            return Err(format!("a rating's name may have 50 characters, and {stat:?} has more"));
        }
        self.add_leaderboard(stat)?;
        self.ratings.push(stat.into());
        Ok(())
    }

    pub(crate) fn add_queue(&mut self, queue: Queue) -> Result<(), String> {
        queue.check()?;
        if self.queues.iter().any(|other| other.name == queue.name) {
            return Err(format!("two queues are named {:?}", queue.name));
        }
        queue.rating.iter().try_for_each(|gap| self.add_rating(&gap.stat))?;
        self.queues.push(queue);
        Ok(())
    }

    pub(crate) fn set_inputs(&mut self, neutral: Value) -> Result<(), String> {
        inputs::check_neutral(&neutral)?;
        self.neutral_input = Some(neutral);
        Ok(())
    }

    pub(crate) fn set_history(&mut self, ms: u64) -> Result<(), String> {
        if ms > MAX_HISTORY_MS {
            return Err(format!("a history may be {MAX_HISTORY_MS} ms long at most"));
        }
        self.history_ms = Some(ms);
        Ok(())
    }
}

impl<G: 'static> Features<G> {
    pub(in crate::room) fn new() -> Self {
        Self { declared: Declared::default(), history: None, create: None, call: None }
    }

    /// Has each player send an `I` for every tick, which hooks read with [`Cx::input`](super::Cx::input). Its default is
    /// the neutral input. It is a struct of up to 32 fields, each a boolean, a number, a string or an enum without data.
    #[track_caller]
    pub fn inputs<I: Default + Serialize>(mut self) -> Self {
        let neutral = serde_json::to_value(I::default()).expect("an input must serialise to JSON");
        self.declared.set_inputs(neutral).expect("the type of the inputs");
        self
    }

    /// Keeps what `pick` gives after each tick, so that [`Cx::seen_by`](super::Cx::seen_by) can look up to `ms` back.
    /// That may be 2,000 at most.
    #[track_caller]
    pub fn history<T: Serialize + 'static>(mut self, ms: u64, pick: fn(&G) -> T) -> Self {
        self.declared.set_history(ms).expect("the length of the history");
        self.history = Some(Box::new(move |game| Ok(serde_json::to_vec(&pick(game))?)));
        self
    }

    /// Runs `hook` when a room is made, before anyone joins. Options that are no `O` are refused with `invalid_options`, and
    /// no options are read as `{}`. Connecting to an address then makes no room, but for [`Features::rooms_by_url`].
    pub fn create<O: DeserializeOwned + 'static>(mut self, hook: fn(Ask<G>, O) -> Verdict) -> Self {
        self.declared.has_creation_hook = true;
        self.create = Some(typed("invalid_options", hook));
        self
    }

    /// Runs `hook` for each call of the studio's backend, which gets what the hook gives to [`Cx::reply`](super::Cx::reply).
    /// A call that is no `C` is refused with `invalid_call`.
    pub fn call<C: DeserializeOwned + 'static>(mut self, hook: fn(Ask<G>, C) -> Verdict) -> Self {
        self.declared.has_call_hook = true;
        self.call = Some(typed("invalid_call", hook));
        self
    }

    /// Lets players quick join, make public and private rooms, join by a code, and list the public rooms.
    pub fn findable(mut self) -> Self {
        self.declared.is_findable = true;
        self
    }

    /// Lets a player make a room by connecting to its address, though the game has a creation hook or a rating.
    pub fn rooms_by_url(mut self) -> Self {
        self.declared.allows_rooms_by_url = true;
        self
    }

    /// Adds a queue that makes rooms of this game. A [rated](Queue::rated) one brings its rating with it.
    #[track_caller]
    pub fn queue(mut self, queue: Queue) -> Self {
        self.declared.add_queue(queue).expect("the queue");
        self
    }

    /// Has each player's profile read when they connect, for [`Cx::profile`](super::Cx::profile) and
    /// [`Cx::award`](super::Cx::award).
    pub fn profiles(mut self) -> Self {
        self.declared.has_profiles = true;
        self
    }

    /// Ranks players by this stat, the highest first. It brings profiles with it.
    #[track_caller]
    pub fn leaderboard(mut self, stat: &str) -> Self {
        self.declared.add_leaderboard(stat).expect("the leaderboard");
        self
    }

    /// Makes this stat a rating for [`Cx::rate`](super::Cx::rate), with a leaderboard. Connecting to an address then makes
    /// no room, but for [`Features::rooms_by_url`], since two guests could play each other there for ratings.
    #[track_caller]
    pub fn rating(mut self, stat: &str) -> Self {
        self.declared.add_rating(stat).expect("the rating");
        self
    }
}

fn typed<G: 'static, T: DeserializeOwned + 'static>(
    invalid: &'static str,
    hook: fn(Ask<G>, T) -> Verdict,
) -> Box<JsonHook<G>> {
    Box::new(move |room, json| match T::deserialize(json) {
        Ok(value) => hook(room, value),
        Err(error) => room.refuse(with_detail(invalid, &error.to_string())),
    })
}

/// A reason for a refusal, with the beginning of what was wrong.
pub(crate) fn with_detail(reason: &str, detail: &str) -> String {
    format!("{reason}: {}", &detail[..detail.floor_char_boundary(MAX_DETAIL_BYTES)])
}
