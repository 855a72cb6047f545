//! What action games ask of [`Cx`]: inputs, the world as a player saw it, a helper and the replay.

use std::any::type_name;
use std::cell::RefMut;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Cx;
use crate::room::inputs::InputStream;

impl<'a> Cx<'a> {
    /// The controls that a player holds in this tick, as the type given to [`Features::inputs`](super::Features::inputs).
    /// It is the neutral input for anyone who is away or has no seat, and for an input that is no `I`.
    pub fn input<I: Default + DeserializeOwned>(&self, player_id: &str) -> I {
        I::deserialize(self.input_json(player_id)).unwrap_or_default()
    }

    pub(crate) fn input_json(&self, player_id: &str) -> &'a Value {
        let neutral = self.declared.neutral_input.as_ref().expect("inputs must be turned on in the game's features");
        self.input_stream(player_id).and_then(InputStream::current).unwrap_or(neutral)
    }

    fn input_stream(&self, player_id: &str) -> Option<&'a InputStream> {
        self.meta.seats.get(player_id)?.link.as_ref()?.inputs.as_deref()
    }

    /// What [`Features::history`](super::Features::history) has kept, as this player saw it when they sent this hook's
    /// command, or else their present input. Floats are blended between two ticks, and all else is the earlier tick's.
    ///
    /// It looks back no further than the history's length, whatever the client claims. It is `None` until a tick has run.
    pub fn seen_by<T: DeserializeOwned>(&self, player_id: &str) -> Option<T> {
        let read =
            |seen| T::deserialize(seen).unwrap_or_else(|why| panic!("the history is no {}: {why}", type_name::<T>()));
        self.seen_json(player_id).map(read)
    }

    pub(crate) fn seen_json(&self, player_id: &str) -> Option<Value> {
        assert!(self.declared.history_ms.is_some(), "a history must be turned on in the game's features");
        let of_command = self.moment.seen.filter(|&(seat, _)| self.meta.seats[seat].player.id == player_id);
        let tick = of_command.map(|(_, tick)| tick).or_else(|| self.input_stream(player_id)?.seen());
        self.unsaved.history.at(tick.unwrap_or(f64::INFINITY))
    }

    /// The room's helper: something that follows from the state but is not saved, such as a physics world. `build` runs
    /// the first time, and again after the room has been loaded or a hook undone. A room has one helper.
    pub fn helper<H: 'static>(&mut self, build: impl FnOnce() -> H) -> RefMut<'a, H> {
        RefMut::map(self.unsaved.helper.borrow_mut(), |helper| {
            let helper = helper.get_or_insert_with(|| Box::new(build())).downcast_mut();
            helper.unwrap_or_else(|| panic!("the room's helper is no {}", type_name::<H>()))
        })
    }

    /// The id under which this match's replay can be fetched once it has finished, if the game records replays.
    pub fn replay_id(&self) -> Option<String> {
        self.meta.recording.as_ref().map(|recording| recording.id.to_string())
    }
}
