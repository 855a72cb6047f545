use serde::Serialize;
use serde_json::Value;

use super::DataError;
use crate::room::inputs;

const MAX_HISTORY_MS: u64 = 2_000;

/// What a game turns on in [`Game::features`](super::Game::features). A game pays nothing for those that it leaves off.
#[must_use]
pub struct Features<G> {
    pub(in crate::room) declared: Declared,
    pub(in crate::room) history: Option<Box<PickHistory<G>>>,
}

type PickHistory<G> = dyn Fn(&G) -> Result<Vec<u8>, DataError> + Send + Sync;

/// What the server must know of a game's features, whatever its language.
#[derive(Default)]
pub(crate) struct Declared {
    /// An object with each field of an input, as it is when no control is held.
    pub neutral_input: Option<Value>,
    /// How far back a hook can look.
    pub history_ms: Option<u64>,
}

impl Declared {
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
        Self { declared: Declared::default(), history: None }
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
}
